#include "core/model/hmc/leapfrog.h"

/* A whole step may overshoot into overflow. If steps this fine leave the support, it is an edge. */
enum { HALVINGS_AT_AN_EDGE = 2 };
static const double LEAST_JUMP = 0.05, LEAST_C_SQUARED = 0.5;

phase_point leapfrog_new_point(const model *m, arena *memory) {
    return (phase_point){.at = position_new(m, memory),
                         .before = position_new(m, memory),
                         .momentum = ARENA_ARRAY(memory, double, m->dimension),
                         .force = ARENA_ARRAY(memory, double, m->dimension),
                         .z = ARENA_ARRAY(memory, double, m->dimension)};
}

/* The gradient with respect to the coordinates that the trajectory moves. It may be left in
 * `force`. */
static const double *slope_at(tempered_density *l, const leapfrog_settings *s, phase_point *p) {
    if (!s->noncentring) return p->at.gradient;
    noncentring_gradient(s->noncentring, l, p->at.point, p->at.gradient, p->force);
    return p->force;
}

void leapfrog_start(tempered_density *l, const leapfrog_settings *s, phase_point *p) {
    double log_volume =
        s->noncentring ? noncentring_standardize(s->noncentring, l, p->at.point, p->z) : 0;
    double square = s->metric->loops->kick(s->metric, 0, slope_at(l, s, p), p->force, p->momentum);
    p->hamiltonian = square / 2 - p->at.log_prob - log_volume;
    p->jumps = 0;
}

/* `to` may be `from`. */
static void plain_leapfrog(tempered_density *l, const leapfrog_settings *s, double step,
                           const phase_point *from, phase_point *to) {
    const mass_matrix *metric = s->metric;
    const noncentring *r = s->noncentring;
    double c = s->is_whitened ? sqrt(fmax(LEAST_C_SQUARED, 1 - step * step / 4)) : 1,
           kick = step / c;
    metric->loops->drift(metric, kick, step * c, from->force, from->momentum,
                         r ? from->z : from->at.point, to->momentum, r ? to->z : to->at.point);
    double log_volume = r ? noncentring_restore(r, l, to->z, to->at.point) : 0;
    density_gradient(l, &to->at);
    double square = metric->loops->kick(metric, kick, slope_at(l, s, to), to->force, to->momentum);
    to->hamiltonian = square / 2 - to->at.log_prob - log_volume;
}

/* The change in log density that the slopes at two points cannot explain. Between points of a
 * convex or concave stretch, it lies between what either slope alone predicts. */
static double jump_between(int n, const position *a, const position *b) {
    double first = 0, second = 0, increase = b->log_prob - a->log_prob;
    for (int i = 0; i < n; i++) {
        first += a->gradient[i] * (b->point[i] - a->point[i]);
        second += b->gradient[i] * (b->point[i] - a->point[i]);
    }
    double unexplained = increase - (first + second) / 2;
    bool is_jump = isfinite(unexplained) && fabs(unexplained) > LEAST_JUMP + fabs(first - second);
    return is_jump ? unexplained : 0;
}

static bool keeps_energy(tempered_density *l, const leapfrog_settings *s, double step, int halvings,
                         const phase_point *from, phase_point *to) {
    const model *m = l->model;
    bool may_jump = m->roughness & ROUGH_STEPS || !m->facts->compiled;
    double lowest = from->hamiltonian - from->jumps, highest = lowest;
    for (int left = 1 << halvings; left > 0; left--, from = to) {
        if (halvings > 0 && density_is_interrupted(l)) return false;
        if (may_jump) position_copy(m, &to->before, &from->at);
        plain_leapfrog(l, s, step / (1 << halvings), from, to);
        to->jumps = from->jumps - (may_jump ? jump_between(m->dimension, &to->before, &to->at) : 0);
        double energy = to->hamiltonian - to->jumps;
        lowest = energy < lowest ? energy : lowest;
        highest = energy <= highest ? highest : energy;
        if (!(highest - lowest <= s->tolerance)) return false;
    }
    return true;
}

/* The fewest halvings, up to `most`, that keep the energy; `most` + 1 if none do; -1 at an edge. */
static int find_halvings(tempered_density *l, const leapfrog_settings *s, double step, int most,
                         const phase_point *from, phase_point *to) {
    int halvings = 0;
    for (; halvings <= most && !keeps_energy(l, s, step, halvings, from, to); halvings++) {
        bool is_fine = halvings >= HALVINGS_AT_AN_EDGE || s->most_halvings == 0;
        if (is_fine && to->at.log_prob == -INFINITY) return -1;
    }
    return halvings;
}

leapfrog_outcome leapfrog_step(tempered_density *l, const leapfrog_settings *s, phase_point *from,
                               phase_point *spares) {
    int halvings = find_halvings(l, s, s->step, s->most_halvings, from, &spares[0]);
    if (halvings > s->most_halvings) return LEAPFROG_DIVERGED;
    if (halvings < 0 ||
        find_halvings(l, s, -s->step, halvings - 1, &spares[0], &spares[1]) != halvings) {
        return LEAPFROG_BLOCKED;
    }
    phase_point kept = *from;
    *from = spares[0];
    spares[0] = kept;
    return halvings ? LEAPFROG_HALVED : LEAPFROG_WHOLE;
}
