#include "core/model/moves/sweep.h"

#include "core/base/linear_algebra.h"
#include "core/mcmc/acceptance.h"
#include "core/model/adapt/trajectory.h"
#include "core/model/moves/gradient_free.h"
#include "core/model/moves/integers.h"

/* The streams of generated quantities lie above those of all replicas. */
static const uint64_t GENERATED_STREAMS = (uint64_t)1 << 32;

enum { FEW_DIMENSIONS = 8, DEPTH_BETWEEN_JUMPS = 4 };

sweep_state sweep_new(const ensemble *e, int index, arena *memory) {
    const model *m = (const model *)e->target;
    return (sweep_state){
        .at = {.moves = rng_new(e->setup.seed, (uint64_t)index),
               .generated = rng_new(e->setup.seed, GENERATED_STREAMS + (uint64_t)index),
               .gradient_beta = NAN},
        .here = position_new(m, memory),
        .trial = position_new(m, memory),
        .density = density_new(m, e->run, memory),
        .tree = nuts_new(m, memory)};
}

int sweep_real_sites(const model *m, kernel_kind kernel) {
    return kernel == KERNEL_GIBBS ? m->dimension : m->dimension > 0;
}

void sweep_refresh(sweep_state *w) {
    if (w->at.gradient_beta == w->density.beta && w->density.part == NO_PART && !w->density.table)
        return;
    density_gradient(&w->density, &w->here);
    w->at.gradient_beta = w->density.part == NO_PART ? w->density.beta : NAN;
}

static bool move_by_gradient(sweep_state *w, const move_plan *plan, const mass_matrix *metric) {
    sweep_refresh(w);
    int most_depth = w->density.model->nuts.most_depth;
    int depth = plan->learning ? trajectory_most_depth(plan->adaptation) : most_depth;
    if (plan->jumps && w->density.model->dimension <= FEW_DIMENSIONS) depth = DEPTH_BETWEEN_JUMPS;
    if (depth > most_depth) depth = most_depth;
    leapfrog_settings s = trajectory_settings(plan->adaptation, plan->step->step, &w->at.moves);
    s.metric = metric;
    s.noncentring = plan->noncentring;
    int steps = trajectory_straight_steps(plan->adaptation, &s.step, depth, &w->at.moves);
    if (steps > 0)
        return nuts_move_straight(w->tree, &w->density, s, steps, &w->at.moves, &w->here,
                                  &w->at.last);
    return nuts_move(w->tree, &w->density, s, depth, &w->at.moves, &w->here, &w->at.last);
}

static double move_by_value(sweep_state *w, const move_plan *plan, const mass_matrix *metric,
                            double width) {
    tempered_density *l = &w->density;
    rng *r = &w->at.moves;
    w->at.gradient_beta = NAN;
    density_reweigh(l, &w->here);
    switch (plan->kernel) {
    case KERNEL_GIBBS:
        return gradient_free_slice(l, width * metric->scales[w->at.site], w->at.site, r, &w->here,
                                   &w->trial);
    case KERNEL_INDEPENDENT:
        return gradient_free_independence(l, plan->proposal, r, &w->here, &w->trial);
    default:
        return gradient_free_random_walk(l, metric, plan->step->step, plan->rule, r, &w->here,
                                         &w->trial);
    }
}

/* An effect with none below it is linear in its own z and moves nothing else, so Gibbs can update
 * it as it is, on the scale of its width. Returns that width, or 0 for any other move. */
static double width_of_lone_effect(sweep_state *w, const move_plan *plan) {
    tempered_density *l = &w->density;
    const model *m = l->model;
    if (plan->kernel != KERNEL_GIBBS || !plan->noncentring || m->facts->has_nested_effects)
        return 0;
    if (!w->has_widths || w->at.site == 0)
        noncentring_standardize(plan->noncentring, l, w->here.point, l->gradient);
    w->has_widths = matrix_row(l->effects.rows, EFFECT_MULTIPLIER, m->dimension)[w->at.site] != 0;
    return w->has_widths ? l->effects.widths[w->at.site] : 0;
}

static bool move_reals(sweep_state *w, const move_plan *plan, replica *counts) {
    const mass_matrix *metric = plan->metric;
    if (!metric && plan->kernel != KERNEL_INDEPENDENT) {
        metric = density_choose_part(&w->density, &w->here, &w->at.moves);
        if (w->density.part != NO_PART) w->at.gradient_beta = NAN;
    }
    double width = width_of_lone_effect(w, plan);
    if (width > 0 && width < INFINITY) {
        w->at.last = (move_report){.acceptance = move_by_value(w, plan, metric, width)};
    } else if (plan->kernel != KERNEL_NUTS) {
        w->has_widths = false;
        if (plan->noncentring) density_set_noncentring(&w->density, plan->noncentring, &w->here);
        w->at.last = (move_report){.acceptance = move_by_value(w, plan, metric, 1)};
        if (plan->noncentring) {
            density_set_noncentring(&w->density, NULL, &w->here);
            density_reweigh(&w->density, &w->here);
        }
    } else if (!move_by_gradient(w, plan, metric)) {
        return false;
    }
    counts->accepted += w->at.last.acceptance;
    counts->divergences += w->at.last.divergent;
    if (!plan->learning) return true;
    if (plan->kernel == KERNEL_NUTS) {
        trajectory_learn(plan->adaptation, plan->step, &w->at.last);
    } else if (kernel_is_by_rule(plan->kernel)) {
        step_size_learn(plan->step, w->at.last.acceptance,
                        trajectory_wanted_acceptance(plan->adaptation), INFINITY);
    }
    return true;
}

uint64_t sweep_advance(sweep_state *w, const move_plan *plan, uint64_t most, replica *counts) {
    const model *m = w->density.model;
    int reals = sweep_real_sites(m, plan->kernel), sites = reals + m->facts->integer_count;
    int made = 1;
    if (w->at.site < reals) {
        if (!move_reals(w, plan, counts)) return 0;
    } else {
        int first = w->at.site - reals;
        made = most < (uint64_t)(sites - w->at.site) ? (int)most : sites - w->at.site;
        double accepted = integers_move(&w->density, plan->kernel, plan->rule, first, first + made,
                                        1, &w->at.moves, &w->here);
        counts->accepted += accepted;
        if (reals == 0) w->at.last.acceptance = accepted / made;
        w->at.gradient_beta = NAN;
    }
    w->at.site = w->at.site + made < sites ? w->at.site + made : 0;
    return (uint64_t)made;
}

void sweep_jump(sweep_state *w) {
    tempered_density *l = &w->density;
    l->part = NO_PART;
    mixture_draw(l->base, &w->at.moves, true, w->trial.point);
    density_value(l, &w->trial);
    density_reweigh(l, &w->here);
    double before =
        w->here.log_prob - mixture_log_density(l->base, w->here.point, true, l->scratch);
    double after =
        w->trial.log_prob - mixture_log_density(l->base, w->trial.point, true, l->scratch);
    if (acceptance_test(ACCEPT_METROPOLIS, before - after, &w->at.moves)) {
        position_swap(&w->here, &w->trial);
        w->at.gradient_beta = NAN;
    }
}

void sweep_serialize(sweep_state *w, archive *a) {
    ARCHIVE_VALUE(a, w->at);
    position_serialize(w->density.model, &w->here, a);
}
