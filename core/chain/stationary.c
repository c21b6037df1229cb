/* The stationary distribution pi = pi P of each recurrent class. A reversible class gets it from
 * detailed balance (subchain.h). For any other, solve_class picks the cheapest accurate method. */
#include "core/base/costs.h"
#include "core/base/rng.h"
#include "core/chain/sparse.h"

/* Flows that balance this well differ by rounding alone. */
static const double ROUNDING = 1e-12;

static void scale_to_one(double *dist, int32_t count) {
    long double total = 0;
    for (int32_t i = 0; i < count; i++) total += dist[i];
    for (int32_t i = 0; i < count; i++) dist[i] = (double)(dist[i] / total);
}

static int32_t most_probable(const double *dist, int32_t count) {
    int32_t best = 0;
    for (int32_t i = 1; i < count; i++) best = dist[i] > dist[best] ? i : best;
    return best;
}

static outcome by_gth(const subchain *s, arena *memory, double *dist) {
    dense_block factors;
    long double *work = ARENA_ARRAY(memory, long double, s->members.count);
    outcome o = subchain_factor(s, -1, 0, memory, &factors);
    if (o != OUTCOME_FOUND) return o;
    return dense_gth_stationary(factors, work, dist) ? OUTCOME_FOUND : OUTCOME_IMPRECISE;
}

/* One step of the lazy chain, on a distribution and on a test function. Returns the range of the
 * function, which it also centres to keep its precision. */
static double step_both(const subchain *s, double *dist, double *values, double *next_dist,
                        double *next_values) {
    const double moving = 0.75;
    const chain_matrix *m = s->analysis->matrix;
    int32_t n = s->members.count;
    for (int32_t i = 0; i < n; i++) next_dist[i] = 0;
    for (int32_t i = 0; i < n; i++) {
        double mean = 0;
        FOR_TRANSITIONS(k, m, s->members.states[i]) {
            int32_t j = n == m->count ? m->to[k] : s->place[m->to[k]];
            next_dist[j] += dist[i] * m->probability[k];
            mean += m->probability[k] * values[j];
        }
        next_values[i] = mean;
    }
    double low = INFINITY, high = -INFINITY, centre = values[0];
    for (int32_t i = 0; i < n; i++) {
        dist[i] = (1 - moving) * dist[i] + moving * next_dist[i];
        values[i] = (1 - moving) * values[i] + moving * next_values[i] - centre;
        low = values[i] < low ? values[i] : low;
        high = values[i] > high ? values[i] : high;
    }
    return high - low;
}

/* Power iteration, for chains that mix fast, which are those whose factors fill in. A distribution
 * that stops changing may only be metastable, so the test of convergence is that a random function
 * has become constant. On failure, `dist` is still a guess at where the mass lies. */
static outcome by_power_iteration(const subchain *s, double most_steps, arena *memory,
                                  double *dist) {
    const double level = 1e-18;
    int32_t n = s->members.count;
    double *values = ARENA_ARRAY(memory, double, 3 * (size_t)n), spread = 1;
    if (!values) return OUTCOME_STOPPED;
    rng random = rng_new(0, 0);
    for (int32_t i = 0; i < n; i++) {
        dist[i] = 1.0 / n;
        values[i] = rng_uniform(&random);
    }
    for (int64_t steps = STRETCH; spread > level; steps += STRETCH) {
        double before = spread;
        for (int i = 0; i < STRETCH; i++) {
            spread = step_both(s, dist, values, values + n, values + 2 * (size_t)n);
            if (run_has_ended(s->analysis->run)) return OUTCOME_STOPPED;
        }
        if (spread > level && (double)steps + steps_to_go(before, spread, level) >= most_steps) {
            return OUTCOME_TOO_COSTLY;
        }
    }
    scale_to_one(dist, n);
    return OUTCOME_FOUND;
}

/* pi is proportional to the expected visits between two returns to any one state. These overflow
 * if that state is far too seldom visited, and a failed try reveals a better one. */
static outcome by_regeneration(const subchain *s, double *dist) {
    enum { TRIES = 3 };
    const chain_matrix *m = s->analysis->matrix;
    int32_t n = s->members.count, home = -1;
    outcome o = OUTCOME_IMPRECISE;
    for (int try = 0; try < TRIES && o == OUTCOME_IMPRECISE && most_probable(dist, n) != home;
         try++) {
        home = most_probable(dist, n);
        sparse_system *system;
        o = sparse_factor(s, home, INFINITY, 1, &system);
        if (o == OUTCOME_FOUND || o == OUTCOME_IMPRECISE) {
            for (int32_t i = 0; i < n; i++)
                dist[i] = chain_matrix_at(m, s->members.states[home], s->members.states[i]);
            sparse_solve_visits(system, dist);
        }
        sparse_free(system);
    }
    if (o == OUTCOME_FOUND) scale_to_one(dist, n);
    return o;
}

/* A kernel should preserve its target distribution, so it is enough to verify pi = pi P for
 * that. */
static bool matches_target(const subchain *s, arena *memory, double *dist) {
    analysis *a = s->analysis;
    const chain_kernel *kernel = &a->problem->kernel;
    const target *t = kernel->target;
    if (!t || t->given_matrix) return false;
    int32_t n = s->members.count;
    const double *energies = analysis_energies(a);
    double *inflow = ARENA_ARRAY(memory, double, n), least = INFINITY;
    if (!energies || !inflow) return false;
    for (int32_t i = 0; i < n; i++)
        least = fmin(least, dist[i] = energies[user_state(a, s->members.states[i])]);
    for (int32_t i = 0; i < n; i++) {
        dist[i] = exp(kernel->beta * (least - dist[i]));
        FOR_TRANSITIONS(k, a->matrix, s->members.states[i]) {
            inflow[s->place[a->matrix->to[k]]] += dist[i] * a->matrix->probability[k];
        }
    }
    for (int32_t i = 0; i < n; i++) {
        if (!(fabs(inflow[i] - dist[i]) <= BALANCE_TOLERANCE * dist[i] + GTH_LEAST_PIVOT))
            return false;
    }
    scale_to_one(dist, n);
    return true;
}

static outcome solve_class(const subchain *s, arena *memory, double *dist) {
    if (subchain_is_dense(s)) return by_gth(s, memory, dist);
    if (matches_target(s, memory, dist)) return OUTCOME_FOUND;
    outcome o = by_power_iteration(s, QUICK_STEPS, memory, dist);
    if (o == OUTCOME_TOO_COSTLY) o = by_regeneration(s, dist);
    if (o == OUTCOME_IMPRECISE && s->members.count <= MOST_DENSE_STATES) {
        return by_gth(s, memory, dist);
    }
    if (o != OUTCOME_TOO_COSTLY) return o;
    double step_seconds = 4 * COST_SPARSE_ENTRY * subchain_entries(s);
    return by_power_iteration(s, s->analysis->work_budget / 4 / step_seconds, memory, dist);
}

static outcome solve_classes(analysis *a, double *shares) {
    const chain_classes *c = &a->answer.classes;
    double *dist = ARENA_ARRAY(&a->scratch, double, a->matrix->count);
    if (!dist) return OUTCOME_STOPPED;
    bool reversible = true;
    outcome o = OUTCOME_FOUND;
    for (int32_t index = 0; index < c->count && o != OUTCOME_STOPPED; index++) {
        if (c->classes[index].recurrent_index < 0) continue;
        subchain s = subchain_of_class(a, index);
        SCOPED_ARENA(memory);
        double imbalance = subchain_imbalance(&s, &memory, dist);
        reversible &= imbalance <= BALANCE_TOLERANCE;
        if (o == OUTCOME_FOUND && imbalance > ROUNDING) o = solve_class(&s, &memory, dist);
        for (int32_t i = 0; i < s.members.count; i++) shares[s.members.states[i]] = dist[i];
        if (memory.failed) fault_no_memory(&a->fault);
        if (memory.failed || run_has_ended(a->run)) o = OUTCOME_STOPPED;
    }
    if (o != OUTCOME_STOPPED) analysis_set(a, OUTPUT_REVERSIBLE, reversible);
    return o;
}

outcome chain_find_stationary(analysis *a) {
    const chain_classes *c = &a->answer.classes;
    int32_t count = a->answer.count;
    double *shares = analysis_allocate(a, OUTPUT_CLASS_STATIONARY, a->matrix->count);
    double *dists = analysis_allocate(a, OUTPUT_STATIONARY, (double)c->recurrent_count * count);
    double *returns = analysis_allocate(a, OUTPUT_MEAN_RETURN_TIME, count);
    outcome o = a->memory.failed ? OUTCOME_STOPPED : solve_classes(a, shares);
    if (o != OUTCOME_FOUND) return o;
    for (int32_t i = 0; i < a->matrix->count; i++) {
        int32_t row = chain_recurrent_index(c, i), state = user_state(a, i);
        if (dists && row >= 0) dists[(size_t)row * (size_t)count + (size_t)state] += shares[i];
        returns[state] += shares[i];
    }
    for (int32_t i = 0; i < count; i++) returns[i] = 1 / returns[i];
    return OUTCOME_FOUND;
}
