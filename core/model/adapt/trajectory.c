#include "core/model/adapt/trajectory.h"

enum { EARLY_DEPTH = 5, NUTS_ONE_IN = 8 };
/* Until its tuning has turned back this often, a step may diverge just by being too long. */
enum { SETTLED_REVERSALS = 16 };

/* The settings of NUTS after 0, 1 and 2 retries for divergences. Level 0 has a fixed step, and its
 * divergences show when the adaptive steps of the others are needed. */
static const struct {
    double acceptance;
    leapfrog_settings leapfrog_settings;
    int most_shortenings;
} NUTS_LEVELS[] = {
    {0.89, {.tolerance = 1000}, 0},
    {0.86, {.tolerance = 2, .most_halvings = 7}, 2},
    {0.95, {.tolerance = 2, .most_halvings = 10}, 6},
};
/* Where a step is too long for the curvature, the trajectory often makes a U-turn before its energy
 * error has grown to Stan's 1000, so chains keep out of that region with no divergence. A tuned
 * step errs by about 1, and a point that errs by this much has no weight. Chains that are still
 * climbing make larger errors harmlessly, so this limit applies only once they have settled. */
static const double UNSTABLE_ENERGY = 30;

/* The fitted leapfrog errs less at a given step, so it needs a higher rate to stay as far from
 * divergence. */
static const double WHITENED_ACCEPTANCE = 0.93;
/* A step of 2 is unstable at unit curvature, and on a nearly normal posterior the acceptance rate
 * gives no warning of that. This one leaves room for over three times the curvature. */
static const double LONGEST_STEP = 1.1;
/* On a standard normal, a time of pi / 2 gives an independent draw. A longer one is better for
 * means and worse for variances, and this one treats both about as NUTS does. */
static const double STRAIGHT_TIME = 1.9;
/* Edges and steps in the density reject a straight trajectory whole, where NUTS keeps a part. */
static const double LEAST_END_ACCEPTANCE = 0.7;

static int nuts_level(const adaptation *t) {
    return (int)fmax(t->at.is_stiff, fmin(2, t->setup.divergence_retries));
}

static bool is_whitened(const adaptation *t) {
    return t->histories && t->at.done > 0;
}

static bool is_normalizing_ladder(const adaptation *t) {
    return t->setup.purpose == PURPOSE_NORMALIZE && t->setup.tempered;
}

double trajectory_wanted_acceptance(const adaptation *t) {
    double metropolis = 0.234 + 0.21 / fmax(1, t->model->dimension);
    if (kernel_is_by_rule(t->setup.kernel))
        return (1 - 0.35 * ensemble_rule(&t->setup)) * metropolis;
    double usual = NUTS_LEVELS[nuts_level(t)].acceptance, asked = t->model->nuts.wanted_acceptance;
    if (nuts_level(t) == 0 && is_whitened(t)) usual = WHITENED_ACCEPTANCE;
    if (asked > 0) return t->setup.divergence_retries > 0 ? fmax(asked, usual) : asked;
    return usual;
}

int trajectory_most_depth(const adaptation *t) {
    if (!t->histories || t->at.inherited || t->at.nearly_done || t->at.has_time)
        return NUTS_MOST_DEPTH;
    return (int)fmax(EARLY_DEPTH, ceil(log2((double)(t->at.done + t->at.window))));
}

leapfrog_settings trajectory_settings(const adaptation *t, double step, rng *r) {
    leapfrog_settings s = NUTS_LEVELS[nuts_level(t)].leapfrog_settings;
    s.step = step;
    s.is_whitened = is_whitened(t);
    bool may_retry = t->setup.purpose == PURPOSE_SAMPLE && t->setup.seek_modes;
    if ((may_retry && t->at.nearly_done) || is_normalizing_ladder(t))
        s.tolerance = fmin(s.tolerance, UNSTABLE_ENERGY);
    for (int left = NUTS_LEVELS[nuts_level(t)].most_shortenings; left > 0 && rng_bits(r) & 1;
         left--) {
        s.step /= 2;
    }
    return s;
}

void trajectory_learn(const adaptation *t, step_size *s, const move_report *last) {
    s->window.moves++;
    s->window.time += last->step * last->leapfrogs;
    s->window.end_acceptance += last->end_acceptance;
    s->window.divergences += last->divergent && s->reversals >= SETTLED_REVERSALS;
    if (last->step != s->step) return;
    step_size_learn(s, last->acceptance, trajectory_wanted_acceptance(t),
                    is_whitened(t) ? LONGEST_STEP : INFINITY);
}

/* Chains that keep out of a funnel's neck lose its mass from Z, which is several times the share of
 * their moves that diverge. */
bool trajectory_needs_adaptive_steps(const adaptation *t) {
    double divergences = 0;
    for (int chain = 1; chain <= t->setup.chains && is_normalizing_ladder(t); chain++)
        divergences += t->steps[chain * t->setup.rungs - 1].window.divergences;
    return divergences > 1;
}

/* The worst misfit is about the variance that the metric leaves in the slowest coordinate. It is a
 * rough estimate, so the trajectories of NUTS bound the result. */
double trajectory_straight_time(const adaptation *t) {
    if (!is_whitened(t) || t->model->nuts.is_pure) return 0;
    double moves = 0, time = 0, accepted = 0;
    for (int chain = 0; chain < t->setup.chains; chain++) {
        moves += t->steps[chain].window.moves;
        time += t->steps[chain].window.time;
        accepted += t->steps[chain].window.end_acceptance;
    }
    if (!(accepted > LEAST_END_ACCEPTANCE * moves)) return 0;
    return fmin(time / moves, STRAIGHT_TIME * t->at.worst_misfit);
}

int trajectory_straight_steps(const adaptation *t, double *step, int most_depth, rng *r) {
    if (t->at.straight_time == 0 || rng_below(r, NUTS_ONE_IN) == 0) return 0;
    double time = t->at.straight_time * (0.5 + rng_uniform(r)), steps = ceil(time / *step);
    if (steps >= 1 << most_depth) return 0;
    *step = time / steps;
    return (int)steps;
}
