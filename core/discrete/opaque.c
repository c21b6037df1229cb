#include "core/discrete/opaque.h"

#include "core/discrete/evaluator.h"

typedef struct {
    constrained_opaque opaque;
    const discrete_model *model;
} tape_opaque;

static void *new_evaluator(const constrained_opaque *o, run *r, arena *memory) {
    return discrete_evaluator_new(((const tape_opaque *)o)->model, r, memory);
}

static void evaluate(void *context, const double *state, double *terms) {
    tape_evaluator *e = context;
    const tape *t = e->tape;
    evaluator_reset(e, state);
    for (int32_t row = 0; row < t->row_count; row++) {
        if (t->steps[tape_row(t, row)].count) terms[row] = evaluator_rows(e)[row];
    }
}

static int32_t propose(void *context, const double *state, const int32_t *changed, int32_t count,
                       constrained_entry *terms) {
    tape_evaluator *e = context;
    for (int32_t k = 0; k < count; k++) {
        if (changed[k] < e->tape->variable_count) evaluator_set(e, changed[k], state[changed[k]]);
    }
    evaluator_propagate(e);
    int32_t written = 0;
    for (int32_t k = 0; k < e->trail_count; k++) {
        int32_t row = e->trail[k].step - tape_row(e->tape, 0);
        if (row >= 0) terms[written++] = (constrained_entry){row, evaluator_rows(e)[row]};
    }
    return written;
}

static void settle(void *context, bool accept) {
    if (!accept) evaluator_undo(context);
    evaluator_keep(context);
}

/* The mean cost of changing one variable at a random state. */
static double typical_nanoseconds(const discrete_model *m) {
    enum { TRIALS = 16 };
    arena memory = {0};
    int length = m->facts.state_length, trials = 0;
    double *state = ARENA_ARRAY(&memory, double, length), nanoseconds = NAN;
    tape_evaluator *e = discrete_evaluator_new(m, m->tape_memory.sandbox->run, &memory);
    if (e) {
        rng r = rng_new(0, 0);
        for (int k = 0; k < length; k++) state[k] = NAN;
        discrete_complete_state(m, &r, state);
        evaluator_reset(e, state);
        for (; length > 0 && trials < TRIALS && e->nanoseconds < 1e7; trials++) {
            int32_t k = rng_below(&r, length);
            integer_range range = m->facts.integer_ranges[k];
            evaluator_set(e, k, state[k] < range.upper ? state[k] + 1 : range.lower);
            evaluator_propagate(e);
            evaluator_undo(e);
        }
        nanoseconds = 10 + (double)e->nanoseconds / fmax(1, trials);
    }
    arena_free(&memory);
    return nanoseconds;
}

constrained_opaque *discrete_opaque_new(discrete_model *m) {
    const tape *t = m->tape;
    int32_t *rows = SCRATCH_ARRAY(&m->tape_memory, int32_t, t->row_count), count = 0;
    for (int32_t row = 0; row < t->row_count; row++) {
        if (t->steps[tape_row(t, row)].count) rows[count++] = row;
    }
    tape_opaque *o = SCRATCH_ARRAY(&m->tape_memory, tape_opaque, 1);
    *o = (tape_opaque){{.row_count = count,
                        .rows = rows,
                        .work = typical_nanoseconds(m),
                        .evaluator_bytes = discrete_evaluator_bytes(t),
                        .new_evaluator = new_evaluator,
                        .evaluate = evaluate,
                        .propose = propose,
                        .settle = settle},
                       m};
    if (isnan(o->opaque.work)) sandbox_no_memory(m->tape_memory.sandbox);
    return &o->opaque;
}
