#include "core/model/adapt/adaptation.h"

#include "core/base/linear_algebra.h"
#include "core/model/adapt/trajectory.h"

#include <string.h>

enum {
    FIRST_WINDOW = 8,
    LAST_WINDOW = 25,
    LONGEST_WINDOW = 400,
    EARLY = 40,     /* draws, in which a chain may still be far from the mass */
    PATIENCE = 200, /* after which chains at different log densities are taken as they are */
    MOST_DRAWS = 700,
    MOST_COMPARED = 7,
    FEWEST_KEPT = 16,
    MOST_KEPT = 160,
    FEW_INTEGERS = 16,
};
static const double HISTORY_NUMBERS = 4e6, WINDOW_GROWTH = 1.5;
/* Fitting may take this share of the time that the chains have spent. */
static const double FITTING_SHARE = 0.15;
/* A window's fits cannot be interrupted, so their Lanczos iterations share this many seconds. */
static const double LONGEST_PAUSE = 0.5;
/* A new metric counts as unchanged within these factors, of fisher_misfit and of each scale. */
static const double SAME_MISFIT = 1.1, SAME_SCALE = 1.5;
/* A chain is moved to another if its region has this much less log mass, beyond the estimate's
 * error. */
static const double HOPELESS = 15;
static const double NEARLY_NORMAL = 0.08, FAR_FROM_NORMAL = 0.6;

/* At this fisher_stiffness, chains may keep out of a funnel's neck without ever diverging. */
static const double STIFF = 50;

/* For a standard normal: 2.4 / sqrt(n) for a random walk (Roberts, Gelman and Gilks, 1997), and in
 * proportion to n^(-1/4) for leapfrog steps. */
static double usual_step(const adaptation *t) {
    double n = fmax(1, t->model->dimension);
    return kernel_is_by_rule(t->setup.kernel) ? 2.4 / sqrt(n) : 1.2 / pow(n, 0.25);
}

adaptation adaptation_new(const model *m, const ensemble_setup *setup, arena *memory) {
    adaptation t = {.model = m, .setup = *setup, .at.window = FIRST_WINDOW};
    t.thin = kernel_is_by_rule(setup->kernel) ? 4 + 2 * (int64_t)fmin(m->dimension, 100)
             : setup->kernel == KERNEL_GIBBS  ? 3
                                              : 1;
    t.steps = ARENA_ARRAY(memory, step_size, setup->chains * setup->rungs);
    for (int i = 0; t.steps && i < setup->chains * setup->rungs; i++) {
        t.steps[i].step = usual_step(&t) / 4;
    }
    if (m->facts->effect_seconds > 0)
        t.noncentrings = ARENA_ARRAY(memory, noncentring, setup->chains);
    for (int chain = 0; t.noncentrings && chain < setup->chains; chain++)
        t.noncentrings[chain] = noncentring_new(m, memory);
    if (setup->tempered || setup->tables) return t;
    t.metrics = ARENA_ARRAY(memory, mass_matrix, setup->chains);
    t.histories = ARENA_ARRAY(memory, history, setup->chains);
    double fitting = HISTORY_NUMBERS / setup->chains / (m->length + m->dimension + 1);
    for (int chain = 0; chain < setup->chains && !memory->failed; chain++) {
        t.metrics[chain] = mass_matrix_new(m->dimension, memory);
        t.histories[chain] =
            history_new(m, (int)fmax(FEWEST_KEPT, fmin(MOST_KEPT, fitting)), memory);
    }
    return t;
}

const noncentring *adaptation_agree_on_noncentring(adaptation *t) {
    int users = 0, chosen = 0;
    for (int chain = 0; t->noncentrings && chain < t->setup.chains; chain++)
        users += t->noncentrings[chain].in_use;
    while (users && t->noncentrings[chosen].in_use != (2 * users >= t->setup.chains)) chosen++;
    for (int chain = 0; users && chain < t->setup.chains; chain++) {
        if (chain != chosen) noncentring_copy(&t->noncentrings[chain], &t->noncentrings[chosen]);
    }
    return adaptation_noncentring(t, 0);
}

static void choose_path(adaptation *t, const adaptation *old) {
    bool is_cheap = t->setup.tables || t->model->facts->integer_count <= FEW_INTEGERS;
    t->at.path_is_noncentred = old->histories ? is_cheap && adaptation_agree_on_noncentring(t)
                                              : old->at.path_is_noncentred;
    bool by_trajectory =
        !t->at.path_is_noncentred && !t->setup.tables && t->setup.kernel == KERNEL_NUTS;
    for (int chain = 0; chain < t->setup.chains; chain++)
        t->noncentrings[chain].in_use &= by_trajectory;
}

void adaptation_inherit(adaptation *t, const adaptation *old) {
    int rungs = t->setup.rungs, old_rungs = old->setup.rungs;
    for (int chain = 0; chain < t->setup.chains; chain++) {
        int from = chain % old->setup.chains;
        if (t->metrics && old->metrics) mass_matrix_copy(&t->metrics[chain], &old->metrics[from]);
        if (t->noncentrings && old->noncentrings)
            noncentring_copy(&t->noncentrings[chain], &old->noncentrings[from]);
        for (int rung = 0; rung < rungs && t->setup.kernel == old->setup.kernel; rung++) {
            int nearest = ((rung + 1) * old_rungs - 1) / rungs;
            t->steps[chain * rungs + rung].step = old->steps[from * old_rungs + nearest].step;
        }
    }
    if (t->noncentrings && !t->histories) choose_path(t, old);
    t->at.window = EARLY;
    t->at.inherited = true;
    t->at.is_stiff = old->at.is_stiff;
}

void adaptation_suggest(adaptation *t, int chain, const mass_matrix *metric) {
    mass_matrix_copy(&t->metrics[chain], metric);
    t->steps[chain].step = usual_step(t) * 0.7;
}

const noncentring *adaptation_noncentring(const adaptation *t, int chain) {
    return t->noncentrings && t->noncentrings[chain].in_use ? &t->noncentrings[chain] : NULL;
}

const noncentring *adaptation_path_noncentring(const adaptation *t) {
    return t->at.path_is_noncentred ? t->noncentrings : NULL;
}

adaptation adaptation_standardized(const adaptation *t, tempered_density *l, arena *memory) {
    const model *m = t->model;
    adaptation view = *t;
    view.metrics = ARENA_ARRAY(memory, mass_matrix, t->setup.chains);
    view.histories = ARENA_ARRAY(memory, history, t->setup.chains);
    position at = position_new(m, memory);
    for (int chain = 0; chain < t->setup.chains && !memory->failed; chain++) {
        const history *h = &t->histories[chain];
        view.metrics[chain] = l->noncentring->metric;
        view.histories[chain] = history_new(m, h->capacity, memory);
        for (int age = history_span(h, h->capacity) - 1; age >= 0 && !memory->failed; age--) {
            const double *point = history_point(h, age);
            memcpy(at.point, point, (size_t)m->length * sizeof *point);
            noncentring_standardize(l->noncentring, l, point, at.point);
            noncentring_gradient(l->noncentring, l, point, point + m->length, at.gradient);
            history_add(&view.histories[chain], &at);
        }
    }
    return view;
}

const mass_matrix *adaptation_metric(const adaptation *t, int chain) {
    const noncentring *r = adaptation_noncentring(t, chain);
    return r ? &r->metric : t->metrics ? &t->metrics[chain] : NULL;
}

/* How far the log density ranges over a normal posterior. */
static double log_prob_spread(const adaptation *t) {
    return 1 + sqrt(t->model->dimension / 2.0);
}

typedef struct {
    int span;    /* the draws of each chain that count */
    int *leader; /* for each chain, the first of those that it pools with */
    fisher_sample fisher_sample;
    mass_matrix metric;
    noncentring noncentring;
    const double **draws; /* of a group */
    tempered_density *density;
    double *scratch;
    position probe;
    bool is_standardized; /* the sample is, by `noncentring` */

    int groups;
    bool changed, climbing;
    double worst_misfit;
    double misfit; /* above 1, and scaled so that a few odd coordinates among many still show */
} metric_refit;

static void group_chains(const adaptation *t, metric_refit *r) {
    for (int chain = 0; chain < t->setup.chains; chain++) {
        double own = history_mean_log_prob(&t->histories[chain], 0, r->span);
        int first = 0;
        while (first < chain && (r->leader[first] != first ||
                                 fabs(history_mean_log_prob(&t->histories[first], 0, r->span) -
                                      own) > 4 * log_prob_spread(t))) {
            first++;
        }
        r->leader[chain] = first;
        r->groups += first == chain;
    }
}

static void adopt(adaptation *t, metric_refit *r, int chain, double gain) {
    const mass_matrix *own = adaptation_metric(t, chain);
    const mass_matrix *next = r->noncentring.in_use ? &r->noncentring.metric : &r->metric;
    for (int i = 0; i < own->dimension; i++) {
        double ratio = next->scales[i] / own->scales[i];
        r->changed |= ratio > SAME_SCALE || ratio < 1 / SAME_SCALE;
    }
    if (r->noncentring.in_use != (adaptation_noncentring(t, chain) != NULL)) gain = INFINITY;
    r->changed |= gain > SAME_MISFIT;
    mass_matrix_copy(&t->metrics[chain], &r->metric);
    if (t->noncentrings) noncentring_copy(&t->noncentrings[chain], &r->noncentring);
    step_size *s = &t->steps[chain];
    if (gain > 2) *s = (step_size){.step = sqrt(s->step * usual_step(t))};
    s->reversals = gain > SAME_MISFIT ? fmin(s->reversals, 3) : s->reversals;
}

/* The misfit of a metric before a fit to the sample, and after it. */
typedef struct {
    double before, after;
} misfits;

/* In the coordinates of the sample. */
static bool gradient_at(void *context, const double *point, double *out) {
    metric_refit *r = context;
    position *at = &r->probe;
    size_t bytes = (size_t)r->metric.dimension * sizeof *point;
    memcpy(at->point, point, bytes);
    if (r->is_standardized) noncentring_restore(&r->noncentring, r->density, point, at->point);
    density_gradient(r->density, at);
    memcpy(out, at->gradient, bytes);
    if (r->is_standardized)
        noncentring_gradient(&r->noncentring, r->density, at->point, at->gradient, out);
    return at->log_prob > -INFINITY;
}

/* The mean of the first chain's draws. The chains may be in different modes. */
static const double *find_centre(metric_refit *r) {
    const model *m = r->density->model;
    memcpy(r->probe.point, r->draws[0], (size_t)m->length * sizeof(double));
    memcpy(r->scratch, r->draws[0], (size_t)m->dimension * sizeof(double));
    if (r->is_standardized)
        noncentring_standardize(&r->noncentring, r->density, r->draws[0], r->scratch);
    add_scaled(m->dimension, r->scratch, -1, r->fisher_sample.points);
    return r->scratch;
}

static misfits improve(metric_refit *r, fit_limits limits, mass_matrix *metric) {
    double before = fisher_misfit(&r->fisher_sample, metric, r->scratch);
    int fits = 2 * r->groups; /* with non-centring and without */
    limits.hessian = &(lanczos_problem){find_centre(r), gradient_at, r,
                                        fmin(limits.seconds, LONGEST_PAUSE / fits),
                                        r->density->model->gradient_seconds};
    fisher_fit(&r->fisher_sample, limits, metric);
    return (misfits){before, fisher_misfit(&r->fisher_sample, metric, r->scratch)};
}

/* Refills the sample with the same draws, standardised. */
static void standardize_sample(metric_refit *r, int count) {
    const model *m = r->density->model;
    double *z = r->scratch, *slope = r->scratch + m->dimension;
    r->fisher_sample.count = 0;
    r->is_standardized = true;
    for (int k = 0; k < count; k++) {
        noncentring_standardize(&r->noncentring, r->density, r->draws[k], z);
        noncentring_gradient(&r->noncentring, r->density, r->draws[k], r->draws[k] + m->length,
                             slope);
        fisher_add(&r->fisher_sample, z, slope);
        if ((k + 1) % r->span == 0) fisher_centre(&r->fisher_sample, k + 1 - r->span);
    }
}

/* After the plain fit. Replaces its misfits and its stiffness if the non-centring is to be used. */
static void try_noncentring(const adaptation *t, metric_refit *r, fit_limits limits, misfits *found,
                            double *stiffness) {
    const model *m = t->model;
    double cost = 1 + noncentring_seconds(m) / m->gradient_seconds;
    bool is_favoured = r->noncentring.in_use || t->setup.divergence_retries > 0 ||
                       t->setup.purpose == PURPOSE_NORMALIZE;
    /* With few effects their scale is uncertain enough to have a neck. Centred chains keep out of
     * it, and so understate their own stiffness. */
    static const double UNDERSTATEMENT = 1.3, CLEAR_GAIN = 0.95, FEW_EFFECTS = 100;
    double allowance = fmin(CLEAR_GAIN, (m->dimension <= FEW_EFFECTS ? UNDERSTATEMENT : 1) / cost);
    if (is_favoured) allowance = SAME_SCALE / cost;
    double bar = *stiffness * allowance;
    if (m->facts->effects_have_edges) bar = INFINITY; /* gradients do not show such a funnel */
    r->noncentring.in_use = false;
    if (bar < SAME_SCALE || !noncentring_fit(&r->noncentring, r->density, t->setup.beta, r->draws,
                                             r->fisher_sample.count)) {
        return;
    }
    standardize_sample(r, r->fisher_sample.count);
    misfits noncentred = improve(r, limits, &r->noncentring.metric);
    double left = fisher_stiffness(&r->fisher_sample, &r->noncentring.metric, r->scratch);
    r->noncentring.in_use =
        m->facts->effects_have_edges || (isfinite(noncentred.after) && left < bar);
    if (r->noncentring.in_use) *found = noncentred, *stiffness = left;
}

static void refit_group(adaptation *t, metric_refit *r, int leader) {
    double evaluations = 0, increase = 0, members = 0;
    r->fisher_sample.count = 0;
    r->is_standardized = false;
    for (int chain = leader; chain < t->setup.chains; chain++) {
        if (r->leader[chain] != leader) continue;
        const history *h = &t->histories[chain];
        for (int age = 0; age < r->span; age++)
            r->draws[r->fisher_sample.count + age] = history_point(h, age);
        history_add_to_sample(h, r->span, &r->fisher_sample);
        evaluations += h->at.evaluations;
        increase += history_mean_log_prob(h, 0, r->span / 2) -
                    history_mean_log_prob(h, r->span / 2, r->span);
        members++;
    }
    /* Early draws may span a small part of the mass, but gradients do not show where it ends. */
    bool may_grow = t->at.done <= EARLY && !t->model->facts->effects_have_edges;
    fit_limits limits = {may_grow ? 1e4 : 16,
                         FITTING_SHARE * evaluations * t->model->gradient_seconds};
    mass_matrix_copy(&r->metric, &t->metrics[leader]);
    misfits found = improve(r, limits, &r->metric);
    bool is_watched = t->setup.purpose == PURPOSE_NORMALIZE && t->at.done > 2 * (int64_t)EARLY;
    double stiffness = t->noncentrings || is_watched
                           ? fisher_stiffness(&r->fisher_sample, &r->metric, r->scratch)
                           : 1;
    double worst = fisher_worst_misfit(&r->fisher_sample, &r->metric, r->scratch);
    if (t->noncentrings) {
        noncentring_copy(&r->noncentring, &t->noncentrings[leader]);
        try_noncentring(t, r, limits, &found, &stiffness);
    }
    if (r->noncentring.in_use)
        worst = fisher_worst_misfit(&r->fisher_sample, &r->noncentring.metric, r->scratch);
    t->at.is_stiff |= is_watched && stiffness > STIFF;
    r->worst_misfit = fmax(r->worst_misfit, worst);
    r->climbing |= fabs(increase) / members > log_prob_spread(t);
    r->misfit = fmax(r->misfit, (found.after - 1) * sqrt(t->model->dimension));
    for (int chain = leader; chain < t->setup.chains; chain++) {
        if (r->leader[chain] == leader) adopt(t, r, chain, found.before / found.after);
    }
}

/* The further a posterior is from normal, the more a short warm-up can miss. */
static double fewest_draws(const adaptation *t, double misfit) {
    bool wants_a_reference =
        t->setup.purpose == PURPOSE_NORMALIZE || t->setup.kernel == KERNEL_INDEPENDENT;
    if (t->setup.divergence_retries > 0 || t->model->facts->integer_count > 0 || wants_a_reference)
        return 3 * EARLY;
    return misfit < NEARLY_NORMAL ? EARLY / 2.0 : misfit < FAR_FROM_NORMAL ? EARLY : 3 * EARLY;
}

/* Returns whether there is nothing more to learn. */
static bool refit_metrics(adaptation *t, tempered_density *l) {
    int chains = t->setup.chains, n = t->model->dimension;
    int64_t wanted = t->at.window > t->at.done / 2 ? t->at.window : t->at.done / 2;
    arena memory = {0};
    metric_refit r = {.span = history_span(&t->histories[0], wanted),
                      .leader = ARENA_ARRAY(&memory, int, chains),
                      .metric = mass_matrix_new(n, &memory),
                      .density = l,
                      .probe = position_new(t->model, &memory),
                      .scratch = ARENA_ARRAY(&memory, double, 3 * (size_t)n)};
    for (int chain = 0; chain < chains; chain++) {
        r.span = history_span(&t->histories[chain], r.span);
    }
    r.fisher_sample = fisher_new(n, chains * r.span, &memory);
    r.draws = ARENA_ARRAY(&memory, const double *, chains *r.span);
    if (t->noncentrings) r.noncentring = noncentring_new(t->model, &memory);
    if (n > 0 && r.span > 1 && !memory.failed) {
        group_chains(t, &r);
        for (int chain = 0; chain < chains; chain++) {
            if (r.leader[chain] == chain) refit_group(t, &r, chain);
        }
    }
    arena_free(&memory);

    t->at.worst_misfit = r.worst_misfit;
    return !r.changed && !r.climbing && (r.groups <= 1 || t->at.done >= PATIENCE) &&
           (double)t->at.done >= fewest_draws(t, r.misfit);
}

/* Chains with similar step sizes are in similar regions, so their geometric mean is a better
 * estimate for each. */
static void pool_steps(adaptation *t, int rung) {
    int chains = t->setup.chains, rungs = t->setup.rungs;
    double log_sum = 0;
    for (int chain = 0; chain < chains; chain++)
        log_sum += log(t->steps[chain * rungs + rung].step);
    double mean = exp(log_sum / chains);
    for (int chain = 0; chain < chains; chain++) {
        double *step = &t->steps[chain * rungs + rung].step;
        if (*step > mean / 2) *step = mean;
    }
}

void adaptation_adapt(adaptation *t, tempered_density *l, bool last) {
    t->at.straight_time = last ? trajectory_straight_time(t) : 0;
    t->at.is_stiff |= last && trajectory_needs_adaptive_steps(t);
    for (int i = 0; i < t->setup.chains * t->setup.rungs; i++) {
        if (last) step_size_average(&t->steps[i]);
        t->steps[i].window = (step_size_window){0};
    }
    for (int rung = 0; last && rung < t->setup.rungs; rung++) pool_steps(t, rung);
    if (last || !t->histories) return;
    t->at.done += t->at.window;
    t->at.has_time |= t->at.nearly_done;
    t->at.nearly_done = refit_metrics(t, l) || t->at.done >= MOST_DRAWS;
    double half = (double)t->at.done / 2, next = fmax(half, WINDOW_GROWTH * FIRST_WINDOW);
    if (t->at.nearly_done) next = t->at.has_time ? 2 * half : fmax(LAST_WINDOW, half / 2);
    t->at.window = (int64_t)(t->at.has_time ? next : fmin(next, LONGEST_WINDOW));
}

/* A high or a low estimate of the log mass around a chain. One takes each coordinate's width from
 * the latest gradients, because deep in a funnel the mass matrix lags behind the narrowing. */
static double log_mass_near(const adaptation *t, int chain, bool lower) {
    const history *h = &t->histories[chain];
    int span = history_span(h, FIRST_WINDOW);
    double log_volume = mass_matrix_log_determinant(&t->metrics[chain]), by_gradients = 0;
    for (int i = 0; i < t->model->dimension; i++) {
        double square = 0;
        for (int age = 0; age < span; age++)
            square += pow(history_point(h, age)[t->model->length + i], 2);
        by_gradients += square > 0 ? -log(square / span) / 2 : log(t->metrics[chain].scales[i]);
    }
    return history_mean_log_prob(h, 0, span) + (lower ? fmin : fmax)(log_volume, by_gradients);
}

int adaptation_rescue(adaptation *t, int chain) {
    if (!t->histories || t->at.nearly_done || t->at.inherited) return chain;
    double margin = HOPELESS + 4 * log_prob_spread(t) + t->model->dimension / 10.0;
    double own = log_mass_near(t, chain, false);
    for (int offset = 1; offset < t->setup.chains && offset <= MOST_COMPARED; offset++) {
        int other = (chain + offset) % t->setup.chains;
        if (log_mass_near(t, other, true) > own + margin) {
            mass_matrix_copy(&t->metrics[chain], &t->metrics[other]);
            if (t->noncentrings) noncentring_copy(&t->noncentrings[chain], &t->noncentrings[other]);
            history_copy(&t->histories[chain], &t->histories[other]);
            t->steps[chain] = t->steps[other];
            return other;
        }
    }
    return chain;
}

void adaptation_serialize(adaptation *t, archive *a) {
    ARCHIVE_VALUE(a, t->at);
    ARCHIVE_ARRAY(a, t->steps, t->setup.chains * t->setup.rungs);
    for (int chain = 0; t->histories && chain < t->setup.chains; chain++) {
        mass_matrix_serialize(&t->metrics[chain], a);
        history_serialize(&t->histories[chain], a);
    }
    for (int chain = 0; t->noncentrings && chain < t->setup.chains; chain++)
        noncentring_serialize(&t->noncentrings[chain], a);
}
