/* adaptation.h: warm-up: the adaptation of step sizes, mass matrices and non-centring, and the
 * decision to end it.
 *
 * Each chain and rung has a step size. Untempered chains also have a mass matrix each, which is
 * refitted after every window to the later half of the warm-up so far. Chains with similar log
 * densities pool their draws. Unlike Stan's fixed windows, the warm-up ends when a new fit is no
 * better than the last, after one more window to settle the step size.
 *
 * A hierarchical model is also fitted with non-centring, which is kept while it saves more than
 * it costs. Tempered chains take their mass matrices from the reference distribution, and use
 * the non-centring that the untempered warm-up chose. With many integers, only the trajectories
 * near the posterior are non-centred, since it makes integer moves expensive. */
#pragma once

#include "core/model/adapt/history.h"
#include "core/model/adapt/step_size.h"
#include "core/model/hmc/nuts.h"

typedef struct {
    const model *model;
    ensemble_setup setup;
    step_size *steps;
    mass_matrix *metrics; /* NULL when tempered, as is the next */
    history *histories;
    noncentring *noncentrings; /* NULL unless the chains may move under them */
    int64_t thin;              /* sweeps for each draw that is learned from */

    struct {
        int64_t window, done; /* in thinned draws */
        double worst_misfit;  /* see fisher_worst_misfit; that of the latest fit */
        double straight_time; /* see trajectory.h; 0 until the warm-up has ended */
        bool inherited, nearly_done, path_is_noncentred;
        bool is_stiff; /* steps are adaptive without a retry */
        bool has_time; /* the warm-up was asked to continue after it was nearly done */
    } at;
} adaptation;

adaptation adaptation_new(const model *m, const ensemble_setup *setup, arena *memory);
void adaptation_inherit(adaptation *t, const adaptation *old);
/* Starts a chain from a fit that was made elsewhere. */
void adaptation_suggest(adaptation *t, int chain, const mass_matrix *metric);
/* The current non-centring and mass matrix of a chain. Each may be NULL. */
const noncentring *adaptation_noncentring(const adaptation *t, int chain);
const mass_matrix *adaptation_metric(const adaptation *t, int chain);
/* Gives every chain the non-centring that most have, or none, and returns it. */
const noncentring *adaptation_agree_on_noncentring(adaptation *t);
/* NULL, or that of every density on the path from the reference. */
const noncentring *adaptation_path_noncentring(const adaptation *t);
/* A view of a plain warm-up with its histories and metrics in the non-centring of `l`. */
adaptation adaptation_standardized(const adaptation *t, tempered_density *l, arena *memory);
/* Ends a window, and plans the next. The density is scratch. */
void adaptation_adapt(adaptation *t, tempered_density *l, bool last);
/* After that: a chain that this one should copy, because its own region has next to no mass; or
 * else the chain itself. Its tuning is then replaced, and the caller must move it. */
int adaptation_rescue(adaptation *t, int chain);
void adaptation_serialize(adaptation *t, archive *a);
