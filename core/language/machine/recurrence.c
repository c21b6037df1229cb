/* First-order linear recurrences with one coefficient: autoregressions, GARCH, running sums. */
#include "core/language/machine/building.h"

enum { FEWEST_STEPS = 8 };
static const double NANOSECONDS_A_STEP = 0.8;

static bool ends_in_steps(const machine *m, int32_t out, int32_t factor, int32_t pulls) {
    if (!m->forward.count || !m->reverse.count) return false;
    const instruction *forward = &m->forward.at[m->forward.count - 1];
    const instruction *reverse = &m->reverse.at[m->reverse.count - 1];
    bool alike = forward->kind == DO_STEPS && forward->count >= FEWEST_STEPS &&
                 reverse->kind == UNDO_STEPS && reverse->count >= pulls && out > FEWEST_STEPS;
    for (int32_t back = 1; alike && back <= FEWEST_STEPS; back++) {
        step s = m->steps.at[m->steps.count - back];
        alike = s.kind == STEP_CHAIN && s.out == out - back && s.c == s.out && s.a == factor &&
                s.b == s.out - 1 && factor != s.out && factor != s.b;
    }
    return alike && m->pulls.at[m->pulls.count - pulls].from == out - FEWEST_STEPS;
}

static bool start(builder *b, int32_t out, int32_t factor) {
    machine *m = b->m;
    int32_t pulls = FEWEST_STEPS * (1 + (factor >= 0)), first = out - FEWEST_STEPS;
    if (!ends_in_steps(m, out, factor, pulls)) return false;
    m->steps.count -= FEWEST_STEPS;
    m->forward.at[m->forward.count - 1].count -= FEWEST_STEPS;
    m->pulls.count -= pulls;
    m->reverse.at[m->reverse.count - 1].count -= pulls;
    if (m->pulls.count) m->pulls.at[m->pulls.count - 1].kind = PULL_LOADS;
    instruction i = {DO_RECURRENCE, FEWEST_STEPS, first, {{factor}}};
    emit(b, i, 0);
    emit_pulls(b, i.count, (source){first, true}, (source){factor}, (source){first - 1, true}, 1);
    i.kind = UNDO_RECURRENCE;
    emit_reverse(b, i);
    return true;
}

static bool goes_on(const machine *m, int32_t out, int32_t factor) {
    if (!m->forward.count) return false;
    const instruction *i = &m->forward.at[m->forward.count - 1];
    return i->kind == DO_RECURRENCE && i->out + i->count == out && i->in[0].slot == factor &&
           m->reverse.at[m->reverse.count - 1].kind == UNDO_RECURRENCE;
}

bool join_recurrence(builder *b, int32_t out, int32_t factor) {
    machine *m = b->m;
    if (factor == out || !(goes_on(m, out, factor) || start(b, out, factor))) return false;
    m->forward.at[m->forward.count - 1].count++;
    m->reverse.at[m->reverse.count - 1].count++;
    if (factor >= 0) m->reverse.at[m->reverse.count - 2].count++;
    m->nanoseconds += NANOSECONDS_A_STEP;
    return true;
}
