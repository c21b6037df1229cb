#include "core/constrained/enumeration.h"

typedef struct {
    constrained_search search;
    search_plan plan;
    void *evaluator;
    double *values;
} state_enumeration;

static double state_work(const constrained_problem *p) {
    return 20 + 1.5 * constrained_size(p) + (p->opaque ? 4 * p->opaque->work : 0);
}

double enumeration_work(const constrained_problem *p, const double *lower, const double *upper) {
    double work = state_work(p);
    for (int32_t j = 0; j < p->variable_count; j++) work *= upper[j] - lower[j] + 1;
    return work;
}

/* Counts upwards, as an odometer does. False after the last state. */
static bool next_state(state_enumeration *e) {
    for (int32_t j = 0; j < e->plan.columns->problem->variable_count; j++) {
        bool carries = e->search.state[j] >= e->plan.upper[j];
        e->search.state[j] = carries ? e->plan.lower[j] : e->search.state[j] + 1;
        search_note_change(&e->search, j);
        if (!carries) return true;
    }
    return false;
}

static void advance(constrained_search *s, double work, uint64_t moves) {
    state_enumeration *e = (state_enumeration *)s;
    const constrained_problem *p = e->plan.columns->problem;
    for (; search_goes_on(s, work, moves) && !s->at.improved; s->at.moves++) {
        if (constrained_evaluate(p, e->evaluator, s->state, e->values) == 0 &&
            e->values[0] <= s->at.cutoff) {
            search_keep(s, e->values[0], 0);
        }
        s->at.work += state_work(p);
        /* A state whose evaluation may have been cut short is not ruled out. */
        if (e->evaluator && e->plan.run && run_stop_reason(e->plan.run) != STOP_NONE) return;
        s->at.closed = s->at.ended = !next_state(e);
    }
}

constrained_search *enumeration_search_new(const search_plan *plan, saved_memory *memory) {
    const constrained_problem *p = plan->columns->problem;
    search_plan from_first = *plan;
    from_first.start = plan->lower;
    state_enumeration *e = search_new(sizeof *e, &from_first, memory);
    if (!e) return NULL;
    e->search.advance = advance;
    e->plan = from_first;
    e->values = FIXED_ARRAY(memory, double, p->row_count);
    if (p->opaque) e->evaluator = p->opaque->new_evaluator(p->opaque, plan->run, &memory->arena);
    return memory->arena.failed ? NULL : &e->search;
}
