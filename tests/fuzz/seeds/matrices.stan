parameters {
  array[2] simplex[3] theta;
  cholesky_factor_corr[3] L;
  cov_matrix[2] S;
  unit_vector[2] u;
  sum_to_zero_vector[3] w;
}
transformed parameters {
  corr_matrix[3] R = L * L';
  matrix[2, 2] A = S \ [[1, 2], [3, 4]];
  A[:, 1] = A[{2, 1}, 2] .* u;
}
model {
  theta[1] ~ dirichlet(rep_vector(2, 3));
  L ~ lkj_corr_cholesky(2);
  w ~ multi_normal_cholesky(theta[2], diag_pre_multiply(theta[1], L));
  target += log_sum_exp(to_vector(append_row(A, u'))) + sum(cumulative_sum(softmax(w)));
}
