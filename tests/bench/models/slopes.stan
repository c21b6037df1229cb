// Counts with correlated intercepts and slopes by group, and predictions for every row.
data {
  int<lower=1> N;
  int<lower=1> J;
  array[N] int<lower=1, upper=J> group;
  vector[N] x;
  array[N] int<lower=0> y;
}
parameters {
  vector[2] beta;
  vector<lower=0>[2] tau;
  cholesky_factor_corr[2] L;
  matrix[2, J] z;
}
transformed parameters {
  matrix[J, 2] u = (diag_pre_multiply(tau, L) * z)';
}
model {
  beta ~ normal(0, 2);
  tau ~ normal(0, 1);
  L ~ lkj_corr_cholesky(2);
  to_vector(z) ~ std_normal();
  y ~ poisson_log(beta[1] + u[group, 1] + (beta[2] + u[group, 2]) .* x);
}
generated quantities {
  vector[N] log_lik;
  array[N] int y_rep;
  for (n in 1:N) {
    real eta = beta[1] + u[group[n], 1] + (beta[2] + u[group[n], 2]) * x[n];
    log_lik[n] = poisson_log_lpmf(y[n] | eta);
    y_rep[n] = poisson_log_rng(eta);
  }
}
