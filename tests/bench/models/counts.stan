// Counts in groups, each with an intercept of its own.
data {
  int<lower=0> N;
  int<lower=1> J;
  array[N] int<lower=1, upper=J> group;
  vector[N] x;
  array[N] int<lower=0> y;
}
parameters {
  real mu;
  real beta;
  real<lower=0> tau;
  vector[J] z;
}
model {
  vector[J] intercept = mu + tau * z;
  mu ~ normal(0, 2);
  beta ~ normal(0, 2);
  tau ~ normal(0, 1);
  z ~ std_normal();
  y ~ poisson_log(intercept[group] + beta * x);
}
