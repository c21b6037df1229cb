#include "core/spin/sketch.h"

#include "core/spin/build.h"

#include <math.h>
#include <string.h>

/* The largest coupling in units: at most, and where it is rounded. */
enum { MOST_UNITS = 8191, ROUNDED_UNITS = 1023 };
/* Rows whose distance is a power of 2 would compete for a few lines of the cache. */
enum { STAGGER = 32, PAGE_ENTRIES = 2048 };
/* Counts of terms: in a sample, in a piece that is surveyed and then used while it is in the cache,
 * and in a plain sum. */
enum { SAMPLED = 64, PIECE = 1024, PLAIN_TERMS = 64 };

typedef struct {
    spin_model *model;
    spin_sketch *sketch;
    const spin_description *source;
    term_survey survey;
    int32_t degree; /* the most couplings of a variable */
} sketcher;

/* The unit in which these couplings lose nothing, or 0. */
static double lossless_unit(const term_survey *s) {
    double grain = SPIN_GRAIN * (double)(s->grains & -s->grains);
    return !s->off_grain && s->largest < 0x1p40 && s->largest <= MOST_UNITS * grain ? grain : 0;
}

static double unit_for(const term_survey *s) {
    return lossless_unit(s) > 0 ? lossless_unit(s) : s->largest / ROUNDED_UNITS;
}

/* Surveys the piece that starts at `first`, and returns where it ends. */
static size_t survey_piece(sketcher *k, size_t first) {
    const spin_description *d = k->source;
    size_t count = d->term_count - first < PIECE ? d->term_count - first : PIECE;
    k->sketch->calls->survey(&k->survey, d->terms + first, count, spin_term_scale(d));
    return first + count;
}

static inline int32_t rounded(double units) {
    units += 0x1.8p52;
    int64_t bits;
    memcpy(&bits, &units, sizeof bits);
    return (int32_t)bits;
}

/* Returns bits above the lowest 15 if an entry has grown too large. */
static uint32_t add_to_matrix(const sketcher *k, size_t first, size_t end) {
    int16_t *matrix = k->sketch->matrix;
    const size_t stride = k->sketch->stride;
    const double scale = spin_term_scale(k->source), to_units = scale / k->sketch->unit;
    uint32_t spilled = 0;
    for (const spin_term *t = k->source->terms + first, *last = t + (end - first); t < last; t++) {
        __builtin_prefetch((const void *)((uintptr_t)t + PIECE * sizeof *t), 0, 2); // NOLINT
        if (t->u == t->v) {
            spin_add_loop(k->model, t->u, scale * t->bias);
            continue;
        }
        int16_t *entry = &matrix[(size_t)t->u * stride + (size_t)t->v];
        uint32_t sum = (uint32_t)*entry + (uint32_t)rounded(to_units * t->bias);
        spilled |= sum + 0x4000;
        *entry = (int16_t)sum;
    }
    return spilled;
}

/* Reading the terms takes most of the time, so this goes by a guess at the unit. */
static bool fill_matrix(sketcher *k) {
    spin_model *m = k->model;
    spin_sketch *s = k->sketch;
    size_t size = (size_t)m->padded;
    s->stride = size + STAGGER;
    s->matrix = ARENA_ARRAY(&m->memory, int16_t, size * s->stride);
    m->dense = SIMD_CHOOSE(dense_rows);
    if (m->memory.failed) return false;
    /* A page that is read before it is written would fault twice. */
    for (size_t at = 0; at < size * s->stride; at += PAGE_ENTRIES) {
        if (spin_is_canceled(k->source, at)) return false;
        s->matrix[at] = 0;
    }
    uint32_t spilled = 0;
    for (size_t first = 0; first < k->source->term_count; first += PIECE) {
        if (spin_is_canceled(k->source, first)) return false;
        spilled |= add_to_matrix(k, first, survey_piece(k, first));
    }
    double lossless = lossless_unit(&k->survey);
    if (spilled >= 0x8000 || !(k->survey.largest <= MOST_UNITS * s->unit) ||
        s->unit > (lossless > 0 ? lossless : unit_for(&k->survey))) {
        return false;
    }
    int32_t largest = s->calls->symmetrize(s->matrix, s->stride, size);
    s->batch = INT16_MAX / ((1 - m->low) * largest + !largest);
    k->degree = m->count;
    return s->batch > 0;
}

static bool count_lists(sketcher *k) {
    int32_t *starts = k->sketch->starts;
    const spin_term *terms = k->source->terms;
    for (size_t at = 0; at < k->source->term_count;) {
        if (spin_is_canceled(k->source, at)) return false;
        for (size_t end = survey_piece(k, at); at < end; at++) {
            __builtin_prefetch((const void *)((uintptr_t)&terms[at] + PIECE * sizeof *terms), 0,
                               2); // NOLINT
            if (terms[at].u == terms[at].v) continue;
            starts[terms[at].u]++;
            starts[terms[at].v]++;
        }
    }
    for (int32_t i = 0, end = 0; i <= k->model->count; i++) {
        if (starts[i] > k->degree) k->degree = starts[i];
        starts[i] = end += starts[i];
    }
    return true;
}

static bool fill_lists(sketcher *k) {
    spin_model *m = k->model;
    spin_sketch *s = k->sketch;
    const spin_description *d = k->source;
    m->entries = 2 * d->term_count;
    int32_t *starts = s->starts = ARENA_ARRAY(&m->memory, int32_t, m->count + 1);
    sketch_entry *entries = s->entries = ARENA_ARRAY(&m->memory, sketch_entry, m->entries);
    if (m->memory.failed || !count_lists(k)) return false;
    s->unit = unit_for(&k->survey);
    const double scale = spin_term_scale(d), to_units = scale / s->unit;
    for (size_t at = 0, count = d->term_count; at < count; at++) {
        if (spin_is_canceled(d, at)) return false;
        spin_term t = d->terms[at];
        if (t.u == t.v) {
            spin_add_loop(m, t.u, scale * t.bias);
            continue;
        }
        int16_t bias = (int16_t)rounded(to_units * t.bias);
        entries[--starts[t.u]] = (sketch_entry){(uint16_t)t.v, bias};
        entries[--starts[t.v]] = (sketch_entry){(uint16_t)t.u, bias};
    }
    return true;
}

static bool finish(sketcher *k) {
    spin_model *m = k->model;
    spin_sketch *s = k->sketch;
    const spin_description *d = k->source;
    const term_survey *all = &k->survey;
    m->positive = all->positive;
    m->negative = all->negative;
    m->largest = all->largest;
    m->exact = s->unit == lossless_unit(all);
    m->small = spin_small_among(&d->terms->bias, d->term_count, sizeof(spin_term));
    m->small *= spin_term_scale(d);
    s->blur = m->exact ? 0 : s->unit * sqrt((double)d->term_count);
    fault ignored;
    if (!isnormal(s->unit) || !spin_model_finish(m, d, k->degree, &ignored)) return false;
    s->may_soften = m->low == 0 && all->negative == 0 && m->linear_size < all->largest * m->count;
    return !spin_is_ill_scaled(m);
}

/* *known is what is known of the terms, before and after. */
static bool try_sketch(spin_model *m, const spin_description *d, term_survey *known) {
    spin_model_start(m, d);
    spin_sketch *s = ARENA_ARRAY(&m->memory, spin_sketch, 1);
    double *linear = ARENA_ARRAY(&m->memory, double, m->count);
    sketcher k = {m, s, d};
    if (!m->memory.failed) {
        if (d->linear) memcpy(linear, d->linear, (size_t)m->count * sizeof *linear);
        *s = (spin_sketch){.source = *d, SIMD_CHOOSE(sketch_vectors), .unit = unit_for(known)};
        s->source.linear = linear;
        s->source.watch = NULL;
        m->sketch = s;
        if ((spin_suits_dense(d) ? fill_matrix : fill_lists)(&k) && finish(&k)) return true;
    }
    *known = k.survey;
    arena_free(&m->memory);
    return false;
}

bool sketch_build(spin_model *m, const spin_description *d) {
    if (!spin_suits_sketch(d)) return false;
    spin_term sample[SAMPLED];
    for (size_t k = 0; k < SAMPLED; k++) sample[k] = d->terms[d->term_count / SAMPLED * k];
    term_survey known = {0};
    SIMD_CHOOSE(sketch_vectors)->survey(&known, sample, SAMPLED, spin_term_scale(d));
    double guess = unit_for(&known);
    return try_sketch(m, d, &known) || (unit_for(&known) != guess && try_sketch(m, d, &known));
}

/* A term of a cut is its weight times (the product - 1) / 2. */
static inline double term_energy(const spin_term *t, const int8_t *values, int less) {
    return t->bias * (values[t->u] * values[t->v] - less);
}

double sketch_true_energy(const spin_model *m, const int8_t *values) {
    const spin_description *d = &m->sketch->source;
    const spin_term *t = d->terms, *end = t + d->term_count;
    const int less = d->is_cut;
    careful_sum sum = {d->offset, 0};
    for (int32_t i = 0; i < m->count; i++) careful_add(&sum, d->linear[i] * values[i]);
    while (!spin_needs_care(m) && end - t >= PLAIN_TERMS) {
        double even = 0, odd = 0;
        for (const spin_term *last = t + PLAIN_TERMS; t < last; t += 2) {
            even += term_energy(t, values, less);
            odd += term_energy(t + 1, values, less);
        }
        careful_add(&sum, even + odd);
    }
    for (; t < end; t++) careful_add(&sum, term_energy(t, values, less));
    return spin_term_scale(d) * (sum.total + sum.dropped);
}

void sketch_fields(const spin_model *m, const int8_t *values, double *fields) {
    const spin_sketch *s = m->sketch;
    memcpy(fields, m->linear, (size_t)m->count * sizeof *fields);
    for (int32_t first = 0; first < m->count; first += SPIN_PADDING) {
        int32_t rows[SPIN_PADDING], count = 0;
        int16_t steps[SPIN_PADDING];
        for (int32_t i = first; i < first + SPIN_PADDING; i++) {
            rows[count] = i;
            steps[count] = (int16_t)values[i];
            count += values[i] != 0;
        }
        if (s->matrix) s->calls->add_rows(m, rows, steps, count, fields);
        for (int k = 0; !s->matrix && k < count; k++) sketch_add_list(s, rows[k], steps[k], fields);
    }
}

double sketch_row_size(const spin_model *m, int32_t i) {
    const spin_sketch *s = m->sketch;
    int64_t squares = 0;
    int32_t count = s->matrix ? m->count : s->starts[i + 1] - s->starts[i];
    for (int32_t k = 0; k < count; k++) {
        int64_t bias =
            s->matrix ? s->matrix[(size_t)i * s->stride + k] : s->entries[s->starts[i] + k].bias;
        squares += bias * bias;
    }
    return s->unit * sqrt((double)squares);
}
