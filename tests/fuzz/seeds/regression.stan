data {
  int<lower=0> N, K;
  array[N] int<lower=1> g;
  vector[N] y;
  matrix[N, K] X;
}
transformed data {
  vector[N] centred = y - mean(y);
}
parameters {
  vector[K] b;
  real<lower=0> sigma;
  vector<offset=b[1], multiplier=sigma>[9] a;
}
model {
  b ~ student_t(3, 0, 2);
  sigma ~ normal(0, 1) T[0, 5];
  centred ~ normal(a[g] + X * b, sigma);
  for (n in 2:N) g[n] ~ poisson_log(a[g[n - 1]] + X[n, :] * b);
}
generated quantities {
  array[N] real again = normal_rng(X * b, sigma);
}
