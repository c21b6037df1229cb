#include "core/spin/known.h"

#include "core/mcmc/moments.h"
#include "core/spin/problem.h"

#include <string.h>

enum { MOST_TO_LIST = 16 }; /* variables: a few milliseconds */
/* Beta times the range of energies, above which the rounding of a running sum shifts weights. */
static const double MOST_CONTRAST = 1e9;
/* The log of a weight that does not count beside the heaviest. */
static const double NEGLIGIBLE = -40;

/* In the order of a Gray code, so that each state is one flip from the last. */
static void list_all(const spin_model *m, double beta, known_mean *known) {
    int8_t values[SPIN_PADDING] = {0};
    memset(values, m->low, (size_t)m->count);
    double first = spin_energy(m, values), change = 0, lowest = 0, sum = m->low * m->count;
    moments all[SPIN_QUANTITIES] = {0};
    for (uint32_t next = 1;; next++) {
        double quantities[SPIN_QUANTITIES];
        spin_quantities(first + change, sum, quantities);
        lowest = fmin(lowest, change);
        for (int k = 0; k < SPIN_QUANTITIES && beta * (lowest - change) > NEGLIGIBLE; k++) {
            moments_add(&all[k], -beta * change, quantities[k]);
        }
        int i = __builtin_ctz(next);
        if (i == m->count) break;
        int step = spin_step(m, values[i]);
        change += step * spin_field(m, values, i);
        sum += step;
        values[i] = (int8_t)(values[i] + step);
    }
    for (int k = 0; k < SPIN_QUANTITIES; k++) {
        known[k] = (known_mean){all[k].mean, sqrt(moments_variance(&all[k]))};
    }
}

void spin_known_means(const target *t, double beta, known_mean *known) {
    const spin_model *m = spin_model_of(t);
    if (m->count <= MOST_TO_LIST && beta * (m->positive - m->negative) <= MOST_CONTRAST) {
        list_all(m, beta, known);
    } else if (spin_is_symmetric(m)) {
        known[SPIN_MAGNETIZATION].mean = 0;
    }
}
