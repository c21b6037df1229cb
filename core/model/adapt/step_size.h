/* step_size.h: step size adaptation by stochastic approximation (Robbins and Monro, 1951), where
 * Stan uses dual averaging.
 *
 *     log step += gain * (acceptance - wanted)
 *
 * The gain falls only when the error changes sign (Kesten, 1958), so a step that is far off is
 * corrected in a few moves. */
#pragma once

#include <math.h>
#include <stdbool.h>

/* Sums over the current window of the warm-up. */
typedef struct {
    double log_sum, count;                           /* of the steps */
    double moves, time, end_acceptance, divergences; /* of NUTS */
} step_size_window;

typedef struct {
    _Alignas(64) double step;
    step_size_window window;
    double reversals;
    bool rising;
} step_size;

static inline void step_size_learn(step_size *s, double acceptance, double wanted, double most) {
    static const double FIRST_GAIN = 0.5, LARGEST_CHANGE = 1.2;
    double error = (acceptance - wanted) / fmin(wanted, 1 - wanted);
    s->reversals += s->rising != (error > 0);
    s->rising = error > 0;
    double change = FIRST_GAIN * error / sqrt(1 + s->reversals);
    double step = s->step * exp(fmax(-LARGEST_CHANGE, fmin(LARGEST_CHANGE, change)));
    s->step = fmax(1e-12, fmin(fmin(1e10, most), step));
    s->window.log_sum += log(s->step);
    s->window.count++;
}

/* Moves to the average of the steps in the window. */
static inline void step_size_average(step_size *s) {
    if (s->window.count > 0) s->step = exp(s->window.log_sum / s->window.count);
}
