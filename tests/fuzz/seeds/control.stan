functions {
  real soft(real x, int depth) {
    if (depth == 0 || x < -1) return x;
    return 0.5 * soft(x ^ 2, depth - 1);
  }
  real tilt_lpdf(vector v, real by) { return -dot_self(v) * by; }
  void check_lp(real x) { if (x > 9) reject("x is ", x); target += x; }
}
parameters {
  array[3] int<lower=1, upper=2> z;
  array[9] int<lower=1, upper=2> label;
  ordered[2] mu;
}
transformed parameters {
  vector[3] m = mu[z];
  m[z[1]] += soft(mu[1], 3);
}
model {
  real t = exp(m[2]);
  m ~ tilt(2);
  mu[label] ~ normal(t, 2);
  check_lp(t);
  for (e in m[2:]) target += e > 0 && z[2] != 1 ? -e : e;
}
generated quantities {
  int n = 0;
  while (uniform_rng(0, 1) < 0.5) { n += 1; if (n % 3 == 0) break; else continue; }
}
