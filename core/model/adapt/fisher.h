/* fisher.h: the low-rank mass matrix that minimises the Fisher divergence, which is nutpie's
 * method (Seyboldt, Carlson and Carpenter, 2026).
 *
 * With X the covariance of the draws and G that of their gradients, the inverse mass matrix S
 * solves
 *
 *     S G S = X
 *
 * so it is the geometric mean of X and G^-1. For a normal posterior that is exact from a few
 * more draws than dimensions, wherever they lie. Ours keeps only the directions that stand out
 * from the sampling noise, and limits the rank by the time that the fit may take. */
#pragma once

#include "core/model/adapt/lanczos.h"

typedef struct {
    int dimension, count;
    double *points, *gradients; /* one to a row */
} fisher_sample;

fisher_sample fisher_new(int dimension, int capacity, arena *memory);
void fisher_add(fisher_sample *c, const double *point, const double *gradient);
/* Takes their means from the rows from `first` on. All rows must be centred so before a fit. */
void fisher_centre(fisher_sample *c, int first);

typedef struct {
    /* The most by which a fitted variance may exceed that of the draws. Gradients predict the
     * spread beyond the draws, but not the edges of the support. */
    double most_growth;
    double seconds; /* to spend, roughly: more buys more directions */
    /* If not NULL, gives the directions to look in where the draws are too few to show them. */
    const lanczos_problem *hessian;
} fit_limits;

/* Keeps only those directions that stand out from the noise of the estimate, so a metric is as near
 * to diagonal as the posterior allows. Out of memory, it is diagonal. */
void fisher_fit(const fisher_sample *c, fit_limits limits, mass_matrix *m);
/* Whether the points are spread over a standard deviation or so of each coordinate, as far as the
 * gradients tell. */
bool fisher_spans_the_mass(const fisher_sample *c);
/* The largest ratio, over coordinates, of the variance of the draws to the conditional variance
 * that the gradients imply. It is 1 for a normal distribution under its own mass matrix, and in a
 * funnel about the autocorrelation time of the scale. `scratch` has room for two points. */
double fisher_stiffness(const fisher_sample *c, const mass_matrix *m, double *scratch);
/* How badly a mass matrix fits, whatever its overall size: one over the correlation of the whitened
 * draws with minus their gradients. It is 1 only if the posterior is then a standard normal. */
double fisher_misfit(const fisher_sample *c, const mass_matrix *m, double *scratch);
/* The same for the coordinate that fits worst. Unlike the stiffness, it has no sampling noise where
 * the posterior is normal. `scratch` has room for three points. */
double fisher_worst_misfit(const fisher_sample *c, const mass_matrix *m, double *scratch);
