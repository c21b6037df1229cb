#include "core/montecarlo/tally.h"

#include "core/montecarlo/strata.h"

#include <math.h>

static double gain_for(double range) {
    return range > 0 && range < INFINITY ? ldexp(1, -ilogb(fmax(range, 0x1p-1000))) : 1;
}

static void set_gain(tally *t, double gain) {
    double ratio = gain / t->gain;
    for (int first = 0; first < 4; first++) {
        for (int power = first; power < 4; power++) t->of.sums[power] *= ratio;
    }
    t->gain = gain;
}

/* By the binomial theorem. */
static void set_centre(tally *t, double centre) {
    double d = (t->centre - centre) * t->gain, *s = t->of.sums, n = t->count;
    s[3] += d * (4 * s[2] + d * (6 * s[1] + d * (4 * s[0] + d * n)));
    s[2] += d * (3 * s[1] + d * (3 * s[0] + d * n));
    s[1] += d * (2 * s[0] + d * n);
    s[0] += d * n;
    t->centre = centre;
}

static double mean_of(const tally *t) {
    return t->centre + t->of.sums[0] / t->count / t->gain;
}

static double widen(tally *t, const power_sums *more) {
    if (more->least < t->of.least) t->of.least = more->least;
    if (more->most > t->of.most) t->of.most = more->most;
    return t->of.most - t->of.least;
}

static void absorb(tally *t, const power_sums *more, double count) {
    for (int power = 0; power < 4; power++) t->of.sums[power] += more->sums[power];
    t->count += count;
}

bool tally_add(tally *t, const draw_kernel_table *kernels, const double *x, int count) {
    if (t->count == 0) *t = (tally){.centre = x[0], .gain = 1, .of = {.least = x[0], .most = x[0]}};
    power_sums more = kernels->sum_powers(count, x, t->centre, t->gain);
    double range = widen(t, &more), scaled = range * t->gain;
    if (!isfinite(range)) more.sums[0] = NAN;
    if (isfinite(range) && (scaled > 0x1p100 || (range > 0 && scaled < 0x1p-100))) {
        set_gain(t, gain_for(range));
        more = kernels->sum_powers(count, x, t->centre, t->gain);
    }
    absorb(t, &more, count);
    t->last_least = more.least;
    t->last_most = more.most;
    return !isnan(more.sums[0]);
}

void tally_merge(tally *into, tally other) {
    if (into->count == 0 || other.count == 0) {
        if (other.count > 0) *into = other;
        return;
    }
    double gain = gain_for(widen(into, &other.of)), mean = mean_of(into);
    mean += (mean_of(&other) - mean) * (other.count / (into->count + other.count));
    set_gain(into, gain);
    set_gain(&other, gain);
    set_centre(into, mean);
    set_centre(&other, mean);
    absorb(into, &other.of, other.count);
}

/* About the mean, with no sum below 0 by rounding. */
static tally centred(tally t, double gain) {
    set_gain(&t, gain);
    set_centre(&t, mean_of(&t));
    t.of.sums[1] = fmax(0, t.of.sums[1] - t.of.sums[0] * t.of.sums[0] / t.count);
    t.of.sums[3] = fmax(0, t.of.sums[3]);
    return t;
}

double tally_sd(const tally *t) {
    return sqrt(centred(*t, t->gain).of.sums[1] / (t->count - 1)) / t->gain;
}

pooled tally_pool(const tally *tallies, const partition *strata) {
    tally all = tallies[0];
    double first = mean_of(&tallies[0]), offset = 0;
    for (int k = 1; k < strata->count; k++) {
        widen(&all, &tallies[k].of);
        offset += stratum_mass(strata, k) * (mean_of(&tallies[k]) - first);
    }
    pooled out = {.mean = first + offset, .least = all.of.least, .most = all.of.most};
    double gain = gain_for(out.most - out.least), squares = 0, fourths = 0, variance = 0;
    for (int k = 0; k < strata->count; k++) {
        tally t = centred(tallies[k], gain);
        double mass = stratum_mass(strata, k), apart = (t.centre - out.mean) * gain;
        double factor = mass * mass / (t.count * (t.count - 1));
        squares += factor * t.of.sums[1];
        fourths += factor * factor * t.of.sums[3];
        variance += mass * (t.of.sums[1] / (t.count - 1) + apart * apart);
    }
    out.error = sqrt(squares) / gain;
    out.spread = sqrt(variance) / gain;
    out.support = fourths > 0 ? squares * squares / fourths : 0;
    return out;
}
