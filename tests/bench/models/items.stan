// Two-parameter item response, in the centred form.
data {
  int<lower=1> I;
  int<lower=1> J;
  array[I, J] int<lower=0, upper=1> y;
}
parameters {
  vector[J] ability;
  real typical;
  real<lower=0> spread;
  real<lower=0> slope_spread;
  vector[I] difficulty;
  vector<lower=0>[I] slope;
}
model {
  typical ~ normal(0, 3);
  spread ~ normal(0, 2);
  slope_spread ~ normal(0, 1);
  ability ~ std_normal();
  difficulty ~ normal(typical, spread);
  slope ~ lognormal(0, slope_spread);
  for (i in 1:I) {
    y[i] ~ bernoulli_logit(slope[i] * (ability - difficulty[i]));
  }
}
