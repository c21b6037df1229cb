#include "core/constrained/local/penalized.h"

#include <math.h>

static bool is_pair(const constrained_problem *p, int32_t product) {
    return product < p->product_start[1] && p->products[product].degree == 2;
}

/* Whether the d-th factor of a product is the first of its variable. */
static bool is_first_use(const constrained_factor *factors, int32_t d) {
    return d == 0 || factors[d] >> 1 != factors[d - 1] >> 1;
}

static void sum_starts(int32_t *start, int32_t count) {
    for (int32_t j = 0; j < count; j++) start[j + 2] += start[j + 1];
}

/* Lists the pairs by variable, and then lists those by partner. That sorts them, as they are
 * symmetric. */
static void list_pairs(penalized_state *s, saved_memory *memory) {
    const constrained_problem *p = s->problem;
    int32_t n = p->variable_count, *start = s->pair_start;
    for (int32_t t = 0; t < p->product_start[1]; t++) {
        const constrained_factor *f = p->factors + p->products[t].first;
        if (!is_pair(p, t) || !is_first_use(f, 1)) continue;
        for (int d = 0; d < 2; d++) start[(f[d] >> 1) + 2]++;
    }
    sum_starts(start, n);
    arena scratch = {0};
    constrained_entry *unsorted = ARENA_ARRAY(&scratch, constrained_entry, start[n + 1]);
    int32_t *filled = ARENA_ARRAY(&scratch, int32_t, n);
    s->pairs = FIXED_ARRAY(memory, constrained_entry, start[n + 1]);
    memory->arena.failed |= scratch.failed;
    for (int32_t t = 0; t < p->product_start[1] && !memory->arena.failed; t++) {
        const constrained_factor *f = p->factors + p->products[t].first;
        double q = ((f[0] ^ f[1]) & 1 ? -1 : 1) * p->products[t].coefficient;
        if (!is_pair(p, t)) continue;
        if (!is_first_use(f, 1)) s->square[f[0] >> 1] += q;
        for (int d = 0; d < 2 && is_first_use(f, 1); d++) {
            unsorted[start[(f[d] >> 1) + 1]++] = (constrained_entry){f[1 - d] >> 1, q};
        }
    }
    for (int32_t j = 0; j < n && !memory->arena.failed; j++) {
        for (int32_t k = start[j]; k < start[j + 1]; k++) {
            int32_t other = unsorted[k].index;
            s->pairs[start[other] + filled[other]++] = (constrained_entry){j, unsorted[k].value};
        }
    }
    arena_free(&scratch);
}

static void list_uses(penalized_state *s, saved_memory *memory) {
    const constrained_problem *p = s->problem;
    for (int pass = 0; pass < 2 && !memory->arena.failed; pass++) {
        for (int32_t i = 0; i < p->row_count; i++) {
            for (int32_t t = p->product_start[i]; t < p->product_start[i + 1]; t++) {
                const constrained_factor *f = p->factors + p->products[t].first;
                for (int32_t d = 0; d < p->products[t].degree && !is_pair(p, t); d++) {
                    if (!is_first_use(f, d)) continue;
                    int32_t place = s->use_start[(f[d] >> 1) + 2 - pass]++;
                    if (pass) s->uses[place] = (product_use){t, i}; /* until list_entries */
                }
            }
        }
        if (pass) break;
        sum_starts(s->use_start, p->variable_count);
        s->uses = FIXED_ARRAY(memory, product_use, s->use_start[p->variable_count + 1]);
    }
}

/* Merges each column with the rows of the variable's products. */
static void list_entries(penalized_state *s, const constrained_columns *c, const bool *left_out) {
    int32_t count = 0;
    for (int32_t j = 0; j < s->problem->variable_count; j++) {
        int32_t k = c->start[j], u = s->use_start[j];
        while (k < c->start[j + 1] || u < s->use_start[j + 1]) {
            int32_t row = u < s->use_start[j + 1] ? s->uses[u].entry : INT32_MAX;
            constrained_entry entry = {row, 0};
            if (k < c->start[j + 1] && c->entries[k].index <= row) entry = c->entries[k++];
            for (; u < s->use_start[j + 1] && s->uses[u].entry == entry.index; u++) {
                s->uses[u].entry = entry.index == CONSTRAINED_OBJECTIVE ? -1 : count;
            }
            if (entry.index != CONSTRAINED_OBJECTIVE && !left_out[entry.index]) {
                s->entries[count++] = entry;
            }
        }
        s->start[j + 1] = count;
    }
}

static bool has_only_clauses(const penalized_state *s) {
    const constrained_problem *p = s->problem;
    for (int32_t j = 0; j < p->variable_count; j++) {
        if (s->use_start[j] < s->use_start[j + 1] && !constrained_is_binary(p, j)) return false;
    }
    return s->use_start[p->variable_count] > 0 &&
           p->product_start[1] == p->product_start[p->row_count];
}

void penalized_init(penalized_state *s, const constrained_columns *columns, double *state,
                    const bool *left_out, run *r, saved_memory *memory) {
    const constrained_problem *p = columns->problem;
    int32_t n = p->variable_count, m = p->row_count;
    *s = (penalized_state){p, .term_count = -1};
    s->state = state;
    s->rows = SAVED_ARRAY(memory, penalized_row, m);
    s->field = SAVED_ARRAY(memory, double, n);
    s->opaque = SAVED_ARRAY(memory, double, m);
    saved_add(memory, &s->at, sizeof s->at);
    s->square = FIXED_ARRAY(memory, double, n);
    s->start = FIXED_ARRAY(memory, int32_t, n + 1);
    s->pair_start = FIXED_ARRAY(memory, int32_t, n + 2);
    s->use_start = FIXED_ARRAY(memory, int32_t, n + 2);
    s->touched = FIXED_ARRAY(memory, int32_t, m);
    s->terms = FIXED_ARRAY(memory, constrained_entry, m);
    s->row_changes = FIXED_ARRAY(memory, constrained_entry, m);
    if (p->opaque) s->evaluator = p->opaque->new_evaluator(p->opaque, r, &memory->arena);
    if (!memory->arena.failed) list_pairs(s, memory);
    list_uses(s, memory);
    if (memory->arena.failed) return;
    if (has_only_clauses(s)) s->slope = SAVED_ARRAY(memory, double, n);
    s->entries = FIXED_ARRAY(memory, constrained_entry, columns->start[n] + s->use_start[n]);
    if (memory->arena.failed) return;
    list_entries(s, columns, left_out);
    for (int32_t i = 0; i < m; i++) {
        const constrained_row *row = &p->rows[i];
        s->rows[i] = (penalized_row){.lower = left_out[i] ? -INFINITY : row->lower - row->tolerance,
                                     .upper = left_out[i] ? INFINITY : row->upper + row->tolerance,
                                     .weight = {1, 1},
                                     .old_penalty = -1};
    }
}

static double finite_part(double term) {
    return isfinite(term) ? term : 0;
}

/* Adds to the slopes those of a product of binaries, times `scale`, and without the factor of the
 * variable `skipped`. A factor has a slope only if every other is 1. */
static void add_slopes(penalized_state *s, int32_t product, double scale, int32_t skipped) {
    const constrained_product *t = &s->problem->products[product];
    const constrained_factor *f = s->problem->factors + t->first;
    double zeros = 0;
    for (int32_t d = 0; d < t->degree; d++) {
        if (f[d] >> 1 != skipped) {
            zeros += 1 - constrained_factor_value(f[d], s->state);
        } else if (f[d] & 1) {
            scale = -scale;
        }
    }
    for (int32_t d = 0; d < t->degree && zeros < 2; d++) {
        if (f[d] >> 1 == skipped || zeros + constrained_factor_value(f[d], s->state) > 1) continue;
        s->slope[f[d] >> 1] += (f[d] & 1 ? -scale : scale) * t->coefficient;
    }
    s->work += 4 * t->degree;
}

void penalized_recount(penalized_state *s) {
    const constrained_problem *p = s->problem;
    if (p->opaque) p->opaque->evaluate(s->evaluator, s->state, s->opaque);
    s->at.broken = s->at.undefined = 0;
    for (int32_t i = 0; i < p->row_count; i++) {
        penalized_row *row = &s->rows[i];
        row->value = constrained_row_value(p, i, s->state) + finite_part(s->opaque[i]);
        row->penalty = penalized_row_penalty(row, row->value);
        s->at.broken += row->penalty > 0;
        s->at.undefined += !isfinite(s->opaque[i]);
    }
    s->at.objective = s->rows[CONSTRAINED_OBJECTIVE].value;
    memset(s->field, 0, (size_t)p->variable_count * sizeof *s->field);
    for (int32_t k = 0; k < p->linear_start[1]; k++) {
        s->field[p->linear[k].index] = p->linear[k].value;
    }
    if (s->slope) memset(s->slope, 0, (size_t)p->variable_count * sizeof *s->slope);
    for (int32_t t = 0; t < p->product_start[1]; t++) {
        const constrained_factor *f = p->factors + p->products[t].first;
        if (s->slope && !is_pair(p, t)) add_slopes(s, t, 1, -1);
        for (int d = 0; d < 2 && is_pair(p, t); d++) {
            s->field[f[d] >> 1] += (f[d] & 1 ? -1 : 1) * p->products[t].coefficient *
                                   constrained_factor_value(f[1 - d], s->state);
        }
    }
    s->work += 2 * constrained_size(p);
}

static double pair_coefficient(const penalized_state *s, int32_t j, int32_t other) {
    const constrained_entry *at = s->pairs + s->pair_start[j],
                            *end = s->pairs + s->pair_start[j + 1];
    for (int32_t count = (int32_t)(end - at); count > 1; count -= count / 2) {
        at += at[count / 2 - 1].index < other ? count / 2 : 0;
    }
    double sum = 0;
    for (; at < end && at->index == other; at++) sum += at->value;
    return sum;
}

static double product_change(const penalized_state *s, int32_t product, int32_t j, double step) {
    const constrained_product *t = &s->problem->products[product];
    const constrained_factor *f = s->problem->factors + t->first;
    double before = t->coefficient, after = before;
    for (int32_t d = 0; d < t->degree; d++) {
        double value = constrained_factor_value(f[d], s->state);
        before *= value;
        after *= value + (f[d] >> 1 != j ? 0 : f[d] & 1 ? -step : step);
    }
    return after - before;
}

/* A step changes the objective by `objective`, and row entries[k].index by scale * its value. */
typedef struct {
    const constrained_entry *entries;
    int32_t count;
    double scale, objective;
} step_effect;

static void add_products(penalized_state *s, int32_t j, double step, step_effect *e) {
    for (int32_t k = 0; k < e->count; k++) {
        s->row_changes[k] = (constrained_entry){e->entries[k].index, step * e->entries[k].value};
    }
    for (int32_t u = s->use_start[j]; u < s->use_start[j + 1]; u++) {
        int32_t entry = s->uses[u].entry;
        double *sum = entry < 0 ? &e->objective : &s->row_changes[entry - s->start[j]].value;
        *sum += product_change(s, s->uses[u].product, j, step);
        s->work += 3 * s->problem->products[s->uses[u].product].degree;
    }
    e->entries = s->row_changes;
    e->scale = 1;
}

static inline step_effect effect_of(penalized_state *s, int32_t j, double step) {
    step_effect e = {s->entries + s->start[j], s->start[j + 1] - s->start[j], step,
                     step * (s->field[j] + step * s->square[j])};
    for (int32_t k = 0; k < s->change_count && s->pair_start[j] < s->pair_start[j + 1]; k++) {
        e.objective += step * s->steps[k] * pair_coefficient(s, j, s->changed[k]);
        s->work += 15;
    }
    if (s->slope && s->change_count == 0) {
        e.objective += step * s->slope[j];
    } else if (s->use_start[j] < s->use_start[j + 1]) {
        add_products(s, j, step, &e);
    }
    return e;
}

double penalized_delta(penalized_state *s, int32_t j, double step, double *penalty) {
    step_effect e = effect_of(s, j, step);
    double sum = 0;
    for (int32_t k = 0; k < e.count; k++) {
        const penalized_row *row = &s->rows[e.entries[k].index];
        sum += penalized_row_penalty(row, row->value + e.scale * e.entries[k].value) - row->penalty;
    }
    s->work += 8 + 1.5 * e.count;
    *penalty = sum;
    return e.objective + sum;
}

/* Returns the change in the row's penalty. */
static inline double shift_row(penalized_state *s, int32_t i, double change) {
    penalized_row *row = &s->rows[i];
    double before = row->penalty;
    if (row->old_penalty < 0) {
        row->old_value = row->value;
        row->old_penalty = before;
        s->touched[s->touched_count++] = i;
    }
    row->value += change;
    row->penalty = penalized_row_penalty(row, row->value);
    return row->penalty - before;
}

void penalized_change(penalized_state *s, int32_t j, double step) {
    step_effect e = effect_of(s, j, step);
    double delta = e.objective;
    for (int32_t k = 0; k < e.count; k++) {
        delta += shift_row(s, e.entries[k].index, e.scale * e.entries[k].value);
    }
    s->delta += delta;
    s->objective_delta += e.objective;
    s->state[j] += step;
    s->changed[s->change_count] = j;
    s->steps[s->change_count++] = step;
    s->work += 12 + 4 * e.count;
}

void penalized_evaluate_opaque(penalized_state *s) {
    const constrained_opaque *o = s->problem->opaque;
    s->term_count = o->propose(s->evaluator, s->state, s->changed, s->change_count, s->terms);
    for (int32_t k = 0; k < s->term_count; k++) {
        double before = s->opaque[s->terms[k].index], after = s->terms[k].value;
        double change = finite_part(after) - finite_part(before);
        s->undefined_delta += !isfinite(after) - !isfinite(before);
        if (s->terms[k].index == CONSTRAINED_OBJECTIVE) {
            s->objective_delta += change;
            s->delta += change;
        } else {
            s->delta += shift_row(s, s->terms[k].index, change);
        }
    }
    if (s->undefined_delta != 0) s->delta = s->undefined_delta > 0 ? INFINITY : -INFINITY;
    s->work += o->work;
}

static void end_move(penalized_state *s, bool accepted) {
    if (s->term_count >= 0) s->problem->opaque->settle(s->evaluator, accepted);
    s->delta = s->objective_delta = 0;
    s->change_count = s->touched_count = s->undefined_delta = 0;
    s->term_count = -1;
}

/* Makes the move again, one change at a time. */
static void update_slopes(penalized_state *s) {
    for (int32_t k = 0; k < s->change_count; k++) s->state[s->changed[k]] -= s->steps[k];
    for (int32_t k = 0; k < s->change_count; k++) {
        int32_t j = s->changed[k];
        for (int32_t u = s->use_start[j]; u < s->use_start[j + 1]; u++) {
            add_slopes(s, s->uses[u].product, s->steps[k], j);
        }
        s->state[j] += s->steps[k];
    }
}

void penalized_accept(penalized_state *s) {
    if (s->slope) update_slopes(s);
    for (int32_t k = 0; k < s->touched_count; k++) {
        penalized_row *row = &s->rows[s->touched[k]];
        s->at.broken += (row->penalty > 0) - (row->old_penalty > 0);
        row->old_penalty = -1;
    }
    for (int32_t k = 0; k < s->change_count; k++) {
        int32_t j = s->changed[k];
        double step = s->steps[k];
        s->field[j] += 2 * step * s->square[j];
        for (int32_t t = s->pair_start[j]; t < s->pair_start[j + 1]; t++) {
            s->field[s->pairs[t].index] += step * s->pairs[t].value;
        }
        s->work += s->pair_start[j + 1] - s->pair_start[j];
    }
    for (int32_t k = 0; k < s->term_count; k++) s->opaque[s->terms[k].index] = s->terms[k].value;
    s->at.objective += s->objective_delta;
    s->at.undefined += s->undefined_delta;
    end_move(s, true);
}

void penalized_reject(penalized_state *s) {
    for (int32_t k = 0; k < s->touched_count; k++) {
        penalized_row *row = &s->rows[s->touched[k]];
        row->value = row->old_value;
        row->penalty = row->old_penalty;
        row->old_penalty = -1;
    }
    for (int32_t k = 0; k < s->change_count; k++) s->state[s->changed[k]] -= s->steps[k];
    end_move(s, false);
}
