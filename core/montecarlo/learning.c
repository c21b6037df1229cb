#include "core/montecarlo/learning.h"

#include "core/montecarlo/scouts.h"

#include <math.h>

enum {
    PILOT = 16 * DRAW_LANES,
    FITTED_POINTS = 512,
    WANTED_WORTH = 256,
    STEADY_LESSONS = 2,
    MOST_LESSONS = 20,
};

typedef struct {
    double *scores;      /* [point][coordinate] */
    double *values;      /* of what is averaged; 0 where a point was dropped */
    double *log_weights; /* the original law over the pilot's */
    double *log_masses;  /* of |value| * weight, less the largest */
    double *masses;
    double peak;
    int hits;
} pilot;

/* Doubles the scores, for an event beyond the reach of the scouts. */
static void reach_further(sampler *s, double *log_weights) {
    for (int i = 0; i < s->p->coordinate_count; i++) {
        double *z = lane_row(s->scores, i);
        for (int lane = 0; lane < DRAW_LANES; lane++) {
            log_weights[lane] += M_LN2 - 1.5 * z[lane] * z[lane];
            z[lane] *= 2;
        }
    }
}

static bool draw_pilot(const learning *l, sampler *s, pilot *out) {
    int d = s->p->coordinate_count;
    bool tilted = s->tuning->tilt.count > 0;
    s->lenient = true;
    out->peak = -INFINITY;
    for (int first = 0; first < PILOT; first += DRAW_LANES) {
        if (tilted) {
            sampler_fill_uniforms(s);
        } else {
            scouts_scatter(s, out->log_weights + first);
            if (l->lessons % 2) reach_further(s, out->log_weights + first);
        }
        if (sampler_must_stop(s) || !sampler_evaluate(s, tilted ? POINTS_SAMPLED : POINTS_ORIGINAL))
            return false;
        for (int lane = 0, k = first; lane < DRAW_LANES; lane++, k++) {
            out->values[k] = sampler_has_dropped(s, lane) ? 0 : s->terms[lane];
            out->log_weights[k] += s->log_weights[lane];
            out->log_masses[k] = log(fabs(out->values[k])) + out->log_weights[k];
            out->peak = fmax(out->peak, out->log_masses[k]);
            out->hits += out->values[k] != 0;
            for (int i = 0; i < d; i++) out->scores[k * d + i] = lane_row(s->scores, i)[lane];
        }
    }
    for (int k = 0; k < PILOT && out->hits > 0; k++) out->log_masses[k] -= out->peak;
    return true;
}

/* Sets the masses to a power of the true ones, with a sum of 1. Returns how many equal points they
 * are worth. */
static double temper(const sampler *s, pilot *data, double power) {
    double sum = 0, squares = 0;
    for (int k = 0; k < PILOT; k++) data->masses[k] = power * data->log_masses[k];
    s->kernels->exponentials(PILOT, data->masses, data->masses);
    for (int k = 0; k < PILOT; k++) {
        sum += data->masses[k];
        squares += data->masses[k] * data->masses[k];
    }
    for (int k = 0; k < PILOT; k++) data->masses[k] /= sum;
    return sum * sum / squares;
}

/* A fit to a few heavy points would lose every other region, so it goes only part of the way. */
static double temper_to(const sampler *s, pilot *data, double wanted) {
    double low = -40, high = 0; /* logs of the power */
    for (int halving = 0; halving < 10; halving++) {
        double middle = (low + high) / 2;
        *(temper(s, data, exp(middle)) >= wanted ? &low : &high) = middle;
    }
    return temper(s, data, exp(low));
}

static void resample(const pilot *data, int d, double *points) {
    double passed = 0;
    for (int k = 0, taken = 0; k < PILOT; k++) {
        passed += data->masses[k] * FITTED_POINTS;
        for (; taken < FITTED_POINTS && taken + 0.5 < passed; taken++) {
            for (int i = 0; i < d; i++) points[taken * d + i] = data->scores[k * d + i];
        }
    }
}

/* Whether the tilt that drew this pilot has less variance than plain sampling. */
static bool tilt_pays(const pilot *data) {
    double sum = 0, squares = 0, weights = 0, plain = 0;
    for (int k = 0; k < PILOT; k++) {
        double value = copysign(exp(data->log_masses[k]), data->values[k]);
        sum += value;
        squares += value * value;
        weights += exp(data->log_weights[k]);
    }
    for (int k = 0; k < PILOT; k++) {
        double root = exp(data->log_weights[k] / 2);
        if (root == 0) continue;
        double apart = copysign(exp(data->log_masses[k]), data->values[k]) / root;
        apart -= root * sum / weights;
        plain += apart * apart;
    }
    return !((squares - sum * sum / PILOT) / PILOT >= plain / weights);
}

static double unresolved_share(const integral *p, const pilot *data) {
    const double lowest_score = -36, highest_score = 7.9; /* near those of the last uniforms */
    double share = 0;
    for (int k = 0; k < PILOT; k++) {
        bool is_out = false;
        for (const random_variable *v = p->variables; v < p->variables + p->variable_count; v++) {
            if (v->coordinate < 0 || v->law.from_score) continue;
            double z = data->scores[k * p->coordinate_count + v->coordinate];
            is_out |= z < lowest_score || z > highest_score;
        }
        share += is_out ? data->masses[k] : 0;
    }
    return share;
}

static bool learn_from(learning *l, sampler *s, tilt *t, pilot *data, double *points) {
    l->done = ++l->lessons == MOST_LESSONS || l->steady == STEADY_LESSONS;
    if (data->hits == 0) return true;
    double worth = temper(s, data, 1), wanted = fmin(WANTED_WORTH, data->hits / 2.0);
    if (l->done) {
        if (!tilt_pays(data)) t->count = 0;
        l->unresolved = t->count > 0 ? unresolved_share(s->p, data) : 0;
        return true;
    }
    l->steady = worth >= WANTED_WORTH ? l->steady + 1 : 0;
    if (worth < wanted) worth = temper_to(s, data, wanted);
    resample(data, t->dimension, points);
    return tilt_fit(t, points, FITTED_POINTS, fmin(worth, FITTED_POINTS)) ||
           fault_no_memory(&s->fault);
}

bool learning_step(learning *l, sampler *s, tilt *t) {
    arena memory = {0};
    pilot data = {
        .scores = ARENA_ARRAY(&memory, double, PILOT * t->dimension),
        .values = ARENA_ARRAY(&memory, double, PILOT),
        .log_weights = ARENA_ARRAY(&memory, double, PILOT),
        .log_masses = ARENA_ARRAY(&memory, double, PILOT),
        .masses = ARENA_ARRAY(&memory, double, PILOT),
    };
    double *points = ARENA_ARRAY(&memory, double, FITTED_POINTS * t->dimension);
    bool sound = memory.failed ? fault_no_memory(&s->fault)
                               : draw_pilot(l, s, &data) && learn_from(l, s, t, &data, points);
    arena_free(&memory);
    return sound;
}
