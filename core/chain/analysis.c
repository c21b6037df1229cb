#include "core/chain/analysis.h"

void figure_settle(analysis *a, figure_name name, outcome o) {
    figure *g = &a->answer.figures[name];
    if (g->outcome == OUTCOME_PENDING) g->outcome = o;
}

double *figure_room(analysis *a, figure_name name, double count) {
    /* There is always room for a number for each state. */
    if (count > fmax(FIGURE_MOST_NUMBERS, a->matrix->count)) {
        figure_settle(a, name, OUTCOME_TOO_LARGE);
        return NULL;
    }
    figure *g = &a->answer.figures[name];
    g->count = (size_t)count;
    return g->values = ARENA_ARRAY(&a->memory, double, g->count);
}

void figure_set(analysis *a, figure_name name, double value) {
    double *room = figure_room(a, name, 1);
    if (!room) return;
    *room = value;
    figure_settle(a, name, OUTCOME_FOUND);
}

outcome analysis_has_one_law(const analysis *a, bool aperiodic) {
    const chain_classes *c = &a->answer.classes;
    if (c->recurrent_count > 1) return OUTCOME_SEVERAL_LAWS;
    const chain_class *class = c->classes;
    while (class->law < 0) class ++;
    return aperiodic && class->period > 1 ? OUTCOME_PERIODIC : OUTCOME_FOUND;
}

outcome analysis_law(analysis *a, bool aperiodic, const double **law) {
    const figure *stationary = &a->answer.figures[FIGURE_STATIONARY];
    outcome o = analysis_has_one_law(a, aperiodic);
    *law = stationary->values;
    return o == OUTCOME_FOUND ? stationary->outcome : o;
}

bool analysis_has_time(const analysis *a, double seconds) {
    const double unnoticed = 0.05;
    double limit = run_budget(a->run)->time_limit;
    return limit == 0 || run_elapsed(a->run) + seconds < limit + unnoticed;
}

double *analysis_square(analysis *a, int32_t count) {
    return ARENA_ARRAY(&a->scratch, double, (size_t)count *(size_t)count);
}

void analysis_project(const analysis *a, const double *square, double *out) {
    int32_t n = a->matrix->count;
    for (int32_t i = 0; i < n; i++, square += n) {
        double *row = out + (size_t)user_state(a, i) * (size_t)a->answer.count;
        for (int32_t j = 0; j < n; j++) row[user_state(a, j)] += square[j] / a->answer.copies;
    }
}
