/* The stationary law of each recurrent class, by the cheapest method that is accurate for it. */
#include "core/base/rng.h"
#include "core/chain/sparse.h"

/* Flows that balance this well differ by rounding alone. */
static const double ROUNDING = 1e-12;

static void scale_to_one(double *law, int32_t count) {
    long double total = 0;
    for (int32_t i = 0; i < count; i++) total += law[i];
    for (int32_t i = 0; i < count; i++) law[i] = (double)(law[i] / total);
}

static int32_t heaviest(const double *law, int32_t count) {
    int32_t best = 0;
    for (int32_t i = 1; i < count; i++) best = law[i] > law[best] ? i : best;
    return best;
}

static outcome by_elimination(const subchain *s, arena *memory, double *law) {
    block factors;
    long double *work = ARENA_ARRAY(memory, long double, s->members.count);
    outcome o = subchain_factor(s, -1, 0, memory, &factors);
    if (o != OUTCOME_FOUND) return o;
    return gth_law(factors, work, law) ? OUTCOME_FOUND : OUTCOME_IMPRECISE;
}

/* One lazy step of a law, and of values that it averages. Returns the spread of the values, which
 * it centres so that they keep their digits. */
static double step_both(const subchain *s, double *law, double *values, double *next_law,
                        double *next_values) {
    const double moving = 0.75;
    const chain_matrix *m = s->analysis->matrix;
    int32_t n = s->members.count;
    for (int32_t i = 0; i < n; i++) next_law[i] = 0;
    for (int32_t i = 0; i < n; i++) {
        double mean = 0;
        FOR_MOVES(k, m, s->members.states[i]) {
            int32_t j = n == m->count ? m->to[k] : s->place[m->to[k]];
            next_law[j] += law[i] * m->chance[k];
            mean += m->chance[k] * values[j];
        }
        next_values[i] = mean;
    }
    double low = INFINITY, high = -INFINITY, centre = values[0];
    for (int32_t i = 0; i < n; i++) {
        law[i] = (1 - moving) * law[i] + moving * next_law[i];
        values[i] = (1 - moving) * values[i] + moving * next_values[i] - centre;
        low = values[i] < low ? values[i] : low;
        high = values[i] > high ? values[i] : high;
    }
    return high - low;
}

/* Chains that mix fast are the ones whose factors fill up. That a law has stopped changing does not
 * show that it is stationary; that random values have become level does. On failure the law is
 * still a guess at where the mass lies. */
static outcome by_iteration(const subchain *s, double most_steps, arena *memory, double *law) {
    enum { STRETCH = 16 };
    const double level = 1e-18;
    int32_t n = s->members.count;
    double *values = ARENA_ARRAY(memory, double, 3 * (size_t)n), spread = 1;
    if (!values) return OUTCOME_STOPPED;
    rng random = rng_new(0, 0);
    for (int32_t i = 0; i < n; i++) {
        law[i] = 1.0 / n;
        values[i] = rng_uniform(&random);
    }
    for (int64_t steps = STRETCH; spread > level; steps += STRETCH) {
        double before = spread;
        for (int i = 0; i < STRETCH; i++) {
            spread = step_both(s, law, values, values + n, values + 2 * (size_t)n);
            if (run_has_ended(s->analysis->run)) return OUTCOME_STOPPED;
        }
        double to_go = STRETCH * log(spread / level) / log(before / spread);
        if (spread > level && !(spread < before && (double)steps + to_go < most_steps)) {
            return OUTCOME_TOO_COSTLY;
        }
    }
    scale_to_one(law, n);
    return OUTCOME_FOUND;
}

/* The law is in proportion to the visits between two to any one state. That is well conditioned
 * only for a state that is often visited, and a failed try shows where there is one. */
static outcome by_regeneration(const subchain *s, arena *memory, double *law) {
    enum { TRIES = 3 };
    const chain_matrix *m = s->analysis->matrix;
    int32_t n = s->members.count, home = -1;
    outcome o = OUTCOME_IMPRECISE;
    for (int try = 0; try < TRIES && o == OUTCOME_IMPRECISE && heaviest(law, n) != home; try++) {
        home = heaviest(law, n);
        double *first_step = ARENA_ARRAY(memory, double, n);
        if (!first_step) return OUTCOME_STOPPED;
        FOR_MOVES(k, m, s->members.states[home]) first_step[s->place[m->to[k]]] = m->chance[k];
        sparse_system *system;
        o = sparse_factor(s, home, 1, &system);
        if (o == OUTCOME_FOUND || o == OUTCOME_IMPRECISE) {
            o = sparse_solve_visits(system, first_step, law);
        }
        sparse_free(system);
    }
    if (o == OUTCOME_FOUND) scale_to_one(law, n);
    return o;
}

/* A kernel is built to keep its target's law, so a large chain need only be checked against that.
 */
static bool has_target_law(const subchain *s, arena *memory, double *law) {
    const analysis *a = s->analysis;
    const chain_kernel *kernel = &a->problem->kernel;
    const target *t = kernel->target;
    if (!t || t->fixed_law) return false;
    int32_t n = s->members.count;
    double *state = ARENA_ARRAY(memory, double, t->state_length), least = INFINITY;
    double *inflow = ARENA_ARRAY(memory, double, n);
    if (memory->failed) return false;
    for (int32_t i = 0; i < n; i++) {
        if (i % 1024 == 0 && run_has_ended(a->run)) return false;
        t->type->state_at(t, user_state(a, s->members.states[i]), state);
        least = fmin(least, law[i] = t->type->energy_of(t, state));
    }
    for (int32_t i = 0; i < n; i++) {
        law[i] = exp(kernel->beta * (least - law[i]));
        FOR_MOVES(k, a->matrix, s->members.states[i]) {
            inflow[s->place[a->matrix->to[k]]] += law[i] * a->matrix->chance[k];
        }
    }
    for (int32_t i = 0; i < n; i++) {
        if (!(fabs(inflow[i] - law[i]) <= BALANCE_TOLERANCE * law[i] + GTH_LEAST_PIVOT))
            return false;
    }
    scale_to_one(law, n);
    return true;
}

static bool is_settled(outcome o) {
    return o == OUTCOME_FOUND || o == OUTCOME_STOPPED;
}

static outcome solve_class(const subchain *s, arena *memory, double *law) {
    enum { QUICK_STEPS = 400 };
    if (subchain_is_dense(s)) return by_elimination(s, memory, law);
    if (has_target_law(s, memory, law)) return OUTCOME_FOUND;
    outcome o = by_iteration(s, QUICK_STEPS, memory, law);
    if (!is_settled(o)) o = by_regeneration(s, memory, law);
    if (!is_settled(o) && s->members.count <= MOST_DENSE_STATES) {
        return by_elimination(s, memory, law);
    }
    if (o != OUTCOME_TOO_COSTLY) return o;
    double step_seconds = 4 * MOVE_SECONDS * subchain_moves(s);
    return by_iteration(s, s->analysis->allowance / 4 / step_seconds, memory, law);
}

static outcome find_shares(analysis *a, double *shares) {
    const chain_classes *c = &a->answer.classes;
    double *law = ARENA_ARRAY(&a->scratch, double, a->matrix->count);
    if (!law) return OUTCOME_STOPPED;
    bool reversible = true;
    outcome o = OUTCOME_FOUND;
    for (int32_t index = 0; index < c->count && o != OUTCOME_STOPPED; index++) {
        if (c->classes[index].law < 0) continue;
        subchain s = subchain_of_class(a, index);
        arena memory = {0};
        double imbalance = subchain_imbalance(&s, &memory, law);
        reversible &= imbalance <= BALANCE_TOLERANCE;
        if (o == OUTCOME_FOUND && imbalance > ROUNDING) o = solve_class(&s, &memory, law);
        for (int32_t i = 0; i < s.members.count; i++) shares[s.members.states[i]] = law[i];
        if (memory.failed) fault_no_memory(&a->fault);
        if (memory.failed || run_has_ended(a->run)) o = OUTCOME_STOPPED;
        arena_free(&memory);
    }
    if (o != OUTCOME_STOPPED) figure_set(a, FIGURE_REVERSIBLE, reversible);
    return o;
}

outcome find_stationary(analysis *a) {
    const chain_classes *c = &a->answer.classes;
    int32_t count = a->answer.count;
    double *shares = figure_room(a, FIGURE_CLASS_SHARES, a->matrix->count);
    double *laws = figure_room(a, FIGURE_STATIONARY, (double)c->recurrent_count * count);
    double *returns = figure_room(a, FIGURE_MEAN_RETURN_TIME, count);
    outcome o = a->memory.failed ? OUTCOME_STOPPED : find_shares(a, shares);
    if (o != OUTCOME_FOUND) return o;
    for (int32_t i = 0; i < a->matrix->count; i++) {
        int32_t law = chain_law_of(c, i), state = user_state(a, i);
        if (laws && law >= 0) laws[(size_t)law * (size_t)count + (size_t)state] += shares[i];
        returns[state] += shares[i];
    }
    for (int32_t i = 0; i < count; i++) returns[i] = 1 / returns[i];
    return OUTCOME_FOUND;
}
