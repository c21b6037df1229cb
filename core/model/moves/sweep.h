/* sweep.h: one sampling replica and its sweep: one move of all the reals, or with Gibbs one for
 * each, and then one move for each integer. */
#pragma once

#include "core/model/adapt/adaptation.h"
#include "core/model/hmc/nuts.h"

typedef struct {
    _Alignas(64) struct {
        rng moves, generated;
        int site;             /* of the next move */
        double gradient_beta; /* the beta for which `here` has its gradient; NAN for none */
        move_report last;
    } at;
    position here, trial;
    tempered_density density;
    nuts *tree;
    bool has_widths; /* the density's `effects` are those of `here`; a cache within one advance */
} sweep_state;

/* The kernel and the tuning for a sweep. */
typedef struct {
    kernel_kind kernel;
    acceptance_rule rule;
    const mass_matrix *metric;      /* NULL to take it from the density's base */
    const noncentring *noncentring; /* NULL, or in use and the owner of the metric */
    const mixture *proposal;        /* for KERNEL_INDEPENDENT */
    step_size *step;
    const adaptation *adaptation;
    bool learning;
    bool jumps; /* between modes, so that a trajectory need only cross one */
} move_plan;

sweep_state sweep_new(const ensemble *e, int index, arena *memory);
int sweep_real_sites(const model *m, kernel_kind kernel);
/* Makes up to `most` moves, within one sweep, under the density as it is set. Returns how many:
 * none if the run has ended. */
uint64_t sweep_advance(sweep_state *w, const move_plan *plan, uint64_t most, replica *counts);
/* A Metropolis-Hastings move to an independent draw from the reference. */
void sweep_jump(sweep_state *w);
/* Gives `here` its gradient under the density. */
void sweep_refresh(sweep_state *w);
void sweep_serialize(sweep_state *w, archive *a);
