#include "core/model/moves/gradient_free.h"

#include "core/base/linear_algebra.h"
#include "core/model/random.h"

enum { MOST_WIDENINGS = 24, MOST_NARROWINGS = 100 };
static const double SLICE_WIDTH = 4; /* standard deviations */

static double decide(acceptance_rule rule, double delta, rng *r, position *here, position *trial) {
    double chance = acceptance_probability(rule, delta);
    if (rng_uniform(r) < chance) position_swap(here, trial);
    return chance;
}

double gradient_free_random_walk(tempered_density *l, const mass_matrix *metric, double step,
                                 acceptance_rule rule, rng *r, position *here, position *trial) {
    int n = l->model->dimension;
    position_copy(l->model, trial, here);
    random_normals(r, n, l->scratch);
    mass_matrix_stretch(metric, l->scratch, l->scratch);
    add_scaled(n, trial->point, step, l->scratch);
    density_value(l, trial);
    return decide(rule, here->log_prob - trial->log_prob, r, here, trial);
}

double gradient_free_independence(tempered_density *l, const mixture *proposal, rng *r,
                                  position *here, position *trial) {
    position_copy(l->model, trial, here);
    mixture_draw(proposal, r, false, trial->point);
    density_value(l, trial);
    double before = here->log_prob - mixture_log_density(proposal, here->point, false, l->scratch);
    double after = trial->log_prob - mixture_log_density(proposal, trial->point, false, l->scratch);
    return decide(ACCEPT_METROPOLIS, before - after, r, here, trial);
}

static bool is_above(tempered_density *l, position *trial, int which, double value, double level) {
    trial->point[which] = value;
    density_value(l, trial);
    return trial->log_prob > level;
}

double gradient_free_slice(tempered_density *l, double scale, int which, rng *r, position *here,
                           position *trial) {
    position_copy(l->model, trial, here);
    double start = here->point[which], width = SLICE_WIDTH * scale;
    double level = here->log_prob + log(rng_uniform(r));
    double left = start - width * rng_uniform(r), right = left + width;
    int to_left = rng_below(r, MOST_WIDENINGS), to_right = MOST_WIDENINGS - 1 - to_left;
    while (to_left-- > 0 && is_above(l, trial, which, left, level)) left -= width;
    while (to_right-- > 0 && is_above(l, trial, which, right, level)) right += width;
    for (int tries = 0; tries < MOST_NARROWINGS; tries++) {
        double value = left + (right - left) * rng_uniform(r);
        if (is_above(l, trial, which, value, level)) {
            position_swap(here, trial);
            return 1;
        }
        *(value < start ? &left : &right) = value;
    }
    return 0;
}
