#include "core/montecarlo/findings.h"

#include <float.h>
#include <math.h>

enum {
    LEAST_DRAWS = 30,
    /* The draws that an error must rest on: more when few values stand out at all. */
    LEAST_SUPPORT = 3,
    LEAST_HITS = 10,
    AMPLE_HITS = 100,
    AMPLE_SUPPORT = 50,   /* which a tail with no variance all but never has */
    ERRORS_TO_ACCUSE = 6, /* before a stated mean is called wrong */
};

static pooled pool(const drawing *d, int series) {
    return tally_pool(d->tallies[d->tallies[series] ? series : SERIES_VALUE], &d->p->strata);
}

findings findings_of(const evidence *e) {
    const drawing *d = e->drawing;
    const integral *p = d->p;
    findings found = {.value = pool(d, SERIES_VALUE)};
    pooled plain = d->tallies[SERIES_PLAIN] ? pool(d, SERIES_PLAIN) : found.value;
    double mean = found.value.mean, size = fabs(mean), draws = (double)d->count;
    if (integral_is_weighted(p)) {
        double variance = plain.mean - mean * mean;
        found.plain_sd = variance <= 1e-12 * plain.mean ? 0 : sqrt(variance);
        size = fmax(size, pool(d, SERIES_SINGLE).spread);
    } else {
        found.plain_sd = plain.spread;
        size = fmax(size, plain.spread);
    }
    for (int k = 0; k < p->control_count; k++) {
        size = fmax(size, fabs(e->tuning->coefficients[k] * p->control_means[k]));
    }
    found.rounding = 1e-13 * size;
    found.is_constant = found.value.error * sqrt(draws) <= found.rounding;
    /* Rounding errors do not average out. */
    bool is_rounded = found.value.error > 0 || integral_is_weighted(p) || p->control_count > 0;
    found.standard_error = is_rounded ? fmax(found.value.error, 16 * DBL_EPSILON * size) : 0;
    if (found.is_constant && found.value.spread > found.rounding) {
        /* A step may lie inside a stratum, too near its edge for any draw: the rule of three. */
        found.standard_error = 1.5 * (found.value.most - found.value.least) / draws;
    }
    return found;
}

static bool is_covered(const evidence *e, warnings *w) {
    const integral *p = e->drawing->p;
    if (e->scouts->gap.variable < 0) return true;
    const char *name = p->variables[e->scouts->gap.variable].name;
    warn_user(w, "importance_misses_region",
              "the importance law of %s never gives %s = %.9g, where %s is not zero, so the "
              "estimate leaves that region out; use a law that covers it",
              name, name, e->scouts->gap.at, e->scouts->gap.term ? "a control" : "the integrand");
    return false;
}

/* Whether a series is clearly off its stated mean, by enough to move the estimate. */
static bool contradicts(const findings *found, const pooled *series, double stated, double factor,
                        double draws) {
    double apart = fabs(series->mean - stated);
    bool is_gross = apart * draws > AMPLE_HITS * (series->most - series->least);
    bool is_sure = series->support >= (is_gross ? LEAST_HITS : AMPLE_SUPPORT) ||
                   (series->error * sqrt(draws) < 1e-13 * fabs(series->mean));
    return is_sure && apart > ERRORS_TO_ACCUSE * series->error &&
           apart * fabs(factor) > fmax(found->standard_error, found->rounding);
}

static bool are_means_right(const evidence *e, const findings *found, warnings *w) {
    const drawing *d = e->drawing;
    double draws = (double)d->count;
    int before = w->count;
    for (int k = 0; k < d->p->control_count; k++) {
        pooled control = pool(d, SERIES_CONTROLS + k);
        double stated = d->p->control_means[k];
        if (!contradicts(found, &control, stated, e->tuning->coefficients[k], draws)) continue;
        warn_user(w, "wrong_control_mean",
                  "the control at %s is said to have mean %.9g, but its draws have %.9g with a "
                  "standard error of %.2g; the estimate is only as right as that mean",
                  d->p->term_pointers[1 + k], stated, control.mean, control.error);
    }
    if (d->tallies[SERIES_GAP]) {
        pooled gap = pool(d, SERIES_GAP);
        /* A rare event that has not come up yet is no evidence against its probability. */
        bool has_hits = pool(d, SERIES_PLAIN).support >= LEAST_HITS;
        if (has_hits && contradicts(found, &gap, 0, 1, draws)) {
            warn_user(w, "wrong_conditional",
                      "conditional is not the integrand's conditional mean: its own mean is %.9g, "
                      "and the integrand's is %.9g with a standard error of %.2g",
                      found->value.mean, found->value.mean + gap.mean, gap.error);
        }
    }
    return w->count == before;
}

/* Whether values well past all that were drawn hold more variance than those did, and enough of the
 * mean to matter beside the error. */
static bool hides_a_tail(const scout_party *party, const pooled *seen, const findings *found,
                         double draws) {
    double reach = 2 * fmax(seen->most - seen->mean, seen->mean - seen->least) + found->rounding;
    double sd = fmax(fmax(found->standard_error * sqrt(draws), found->rounding), DBL_MIN);
    unseen tail = scouts_beyond(party, seen->mean, reach, sd);
    return tail.variance > 1 && tail.mean * sqrt(draws) > 0.02;
}

static bool are_tails_light(const evidence *e, const findings *found, warnings *w) {
    const drawing *d = e->drawing;
    double draws = (double)d->count;
    if (integral_is_weighted(d->p)) {
        pooled single = pool(d, SERIES_SINGLE);
        if (hides_a_tail(&e->scouts->original, &single, found, draws)) {
            warn_user(w, "heavy_tails",
                      "the weighted integrand has heavy tails: a region that the importance law "
                      "hardly ever reaches holds more variance than all the draws show; use a "
                      "wider law, if the mean and variance exist at all");
            return false;
        }
    }
    if (!found->is_constant && found->value.support < AMPLE_SUPPORT &&
        extremes_lack_variance(&d->extremes[WATCH_VALUES], draws)) {
        warn_user(w, "heavy_tails",
                  "the largest values fall off like a power law that has no variance, so the "
                  "interval is too narrow and the mean may not exist");
        return false;
    }
    if (extremes_lack_mean(&d->extremes[WATCH_SINGLES], draws)) {
        warn_user(w, "heavy_tails",
                  "the integrand's largest values fall off so slowly that its mean may not exist, "
                  "though %s",
                  d->tallies[SERIES_GAP] ? "conditional leaves them out"
                                         : "they cancel in antithetic pairs");
        return false;
    }
    if (!hides_a_tail(&e->scouts->tails, &found->value, found, draws)) return true;
    warn_user(
        w, "heavy_tails",
        "values too rare to have been drawn hold more variance than all the draws show, so "
        "the interval is too narrow and the mean may not exist; try \"importance\": \"auto\"");
    return false;
}

static bool has_varied(const evidence *e, const findings *found, warnings *w) {
    if (e->drawing->p->is_constant || !found->is_constant || found->plain_sd > found->rounding) {
        return true;
    }
    warn_user(w, "too_few_hits",
              "all %lld draws gave %.9g, so they say nothing of rare values that differ; make more "
              "draws, or try \"importance\": \"auto\"",
              (long long)e->drawing->count, found->value.mean);
    return false;
}

static bool has_support(const evidence *e, const findings *found, warnings *w) {
    double draws = (double)e->drawing->count;
    int hits = extremes_near_top(&e->drawing->extremes[WATCH_VALUES], 0.02);
    double needed = hits < AMPLE_HITS ? fmin(LEAST_HITS, draws / 12) : LEAST_SUPPORT;
    if (found->is_constant || found->value.support >= needed) return true;
    warn_user(w, "too_few_hits",
              "the standard error rests on about %.0f of the %.0f draws, as with a rare event or a "
              "heavy tail; make more draws, or try \"importance\": \"auto\"",
              found->value.support, draws);
    return false;
}

trust findings_judge(const evidence *e, const findings *found, warnings *w) {
    if (!is_covered(e, w) || !are_means_right(e, found, w)) return TRUST_NEVER;
    if (e->drawing->count < LEAST_DRAWS) {
        warn_user(w, "too_few_draws", "an interval needs at least %d draws", LEAST_DRAWS);
        return TRUST_NOT_YET;
    }
    if (e->unresolved * fabs(found->value.mean) > found->standard_error || e->unresolved > 0.1) {
        warn_user(w, "beyond_precision",
                  "%.2g%% of the mean lies so far out in a tail that double precision cannot draw "
                  "from it exactly; the mean may not exist",
                  100 * e->unresolved);
        return TRUST_NEVER;
    }
    bool sound =
        has_varied(e, found, w) && are_tails_light(e, found, w) && has_support(e, found, w);
    return sound ? TRUST_FULL : TRUST_NOT_YET;
}
