/* stochastic_matrix.h: the matrix of a Markov chain or of a proposal, from a request. */
#pragma once

#include "server/jobs/job_type.h"

/* Reads the TAKES_TABLE field at `pointer`: square, with nothing negative, and rows that sum to 1.
 * Rows that miss only by rounding, such as 0.3333333 three times, are rescaled. Returns *size rows
 * of as many numbers, from malloc, or NULL. */
double *stochastic_matrix_read(job_request *request, const json_t *list, const char *pointer,
                               int32_t *size, fault *f);
/* Whether a sum of probabilities misses 1 by no more than rounding. */
bool is_about_one(double sum);
/* Raises the fault, with no place, for a `row` such as "row 2 of matrix" whose sum is not. */
bool fault_row_sum(fault *f, const char *row, double sum, bool columns_sum_to_one);
/* Refuses a table that is not square or holds a null. */
bool check_square_table(const number_table *t, const char *pointer, fault *f);
