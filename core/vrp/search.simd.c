/* Slack induction by string removals (SISR; Christiaens and Vanden Berghe, 2020):
 *
 *     repeat
 *         draw the rise in cost that Metropolis's rule would accept: -T log uniform(0, 1)
 *         ruin: remove a few strings of tasks from neighbouring routes
 *         recreate: put each back at its cheapest place, overlooking a few places
 *         keep the result if it is within that rise, or else undo it
 *
 * Ours evaluates a vector of places at a time, tries only nearby routes, gives up once the rise is
 * exceeded, and sometimes exchanges the tails of two ruined routes. It may also relax capacities,
 * with an adaptive penalty (Gendreau, Hertz and Laporte, 1994):
 *
 *     penalized cost = cost + overload_weight * (the sum of the loads above capacity). */
#include "core/vrp/search.h"

#include "core/mcmc/acceptance.h"
#include "core/vrp/ruin.h"

enum { TRIALS_BETWEEN_CHECKS = 256 };
static const double EAGER_RATE = 0.1;

VRP_INLINE recreate_mode choose_mode(vrp_search *s, unsigned uses) {
    if (uses & USES_MATRICES) {
        bool fits_alone = s->part->alone[s->removed[0].request] != INFINITY;
        if (chance(s, fits_alone ? 2.0 / (s->task_count + 2) : 0.5)) return RECREATE_RANDOM;
    }
    bool eager = s->absent_count > s->wanted_count && chance(s, EAGER_RATE);
    return eager ? RECREATE_EAGER : RECREATE_GREEDY;
}

VRP_INLINE void anneal(vrp_search *s, unsigned uses) {
    vrp_part *part = s->part;
    for (int64_t i = 0; i < part->iterations && !s->out_of_memory; i++) {
        if (i % TRIALS_BETWEEN_CHECKS == TRIALS_BETWEEN_CHECKS - 1 && run_has_ended(part->run)) {
            part->iterations = i;
            break;
        }

        double allowance = part->temperature * acceptance_threshold(ACCEPT_METROPOLIS, &s->random);
        s->careful -= s->careful > 0;
        ruin(s, uses);
        recreate_mode mode = choose_mode(s, uses);
        int careful = s->careful;
        if (mode == RECREATE_RANDOM) s->careful = 0;
        if (recreate(s, uses, allowance, mode) && commit_trial(s, allowance)) {
            part->accepted++;
            keep_if_best(s);
        } else {
            undo_trial(s, uses);
        }
        if (mode == RECREATE_RANDOM) s->careful = careful; /* its failures are expected */
        part->overloaded += s->overloaded_count;
    }
}

static void anneal_plain(vrp_search *s) {
    anneal(s, 0);
}

static void anneal_timed(vrp_search *s) {
    anneal(s, USES_TIMES);
}

static void anneal_any(vrp_search *s) {
    anneal(s, s->model.uses);
}

/* A job that ends meanwhile still gets this long to finish its first plan. */
static const double GRACE_SECONDS = 0.4;

static void insert_absent(vrp_search *s) {
    const vrp_part *part = s->part;
    unsigned uses = s->model.uses;
    double deadline = INFINITY;

    s->is_inserting = true;
    for (int32_t k = 0; k < part->head_count && !s->out_of_memory; k++) {
        int32_t request = part->heads[k];
        if (s->route_of[request] != SLOT_ABSENT) continue;
        if (deadline == INFINITY && run_has_ended(part->run)) {
            deadline = run_elapsed(part->run) + GRACE_SECONDS;
        }
        if (deadline < INFINITY && run_elapsed(part->run) > deadline) break;
        s->careful = 1;
        retry_absent(s, uses, request);
        if (!recreate(s, uses, 0, RECREATE_GREEDY) || !commit_trial(s, 0)) undo_trial(s, uses);
    }
    s->is_inserting = false;
    keep_if_best(s);
}

static bool improve(vrp_search *s, vrp_part *part) {
    if (!load_part(s, part)) return false;
    if (part->inserts) insert_absent(s);
    if (s->task_count) {
        unsigned uses = s->model.uses;
        (uses == 0 ? anneal_plain : uses == USES_TIMES ? anneal_timed : anneal_any)(s);
    }
    if (s->out_of_memory) return false;
    store_part(s);
    return true;
}

static vrp_search *create(const vrp_model *m, arena *memory) {
    vrp_search *s = ARENA_ARRAY(memory, vrp_search, 1);
    if (!s) return NULL;
    s->model = *m;
    /* SISR's 1%, and more where there are too few orders of insertion to lead to every plan. */
    s->blink_rate = fmax(0.01, 1 / (m->task_count + 1.0));
    s->scratch = vrp_scratch_new(&s->model.rules, memory);
    /* Routes that a trial has emptied keep their slots until it ends. */
    size_t n = (size_t)m->task_count, slots = FIRST_SLOT + (size_t)m->most_routes + MOST_TOUCHED;
    size_t legs = n + slots * (BLOCK_FLOATS + 1);
    s->routes = ARENA_ARRAY(memory, search_route, slots);
    s->slot_limit = s->routes ? (int32_t)slots : 0;
    s->spare = ARENA_ARRAY(memory, double, slots *(size_t)m->dimensions);
    s->saved_spare = ARENA_ARRAY(memory, double, MOST_TOUCHED * m->dimensions);
    s->is_touched = ARENA_ARRAY(memory, bool, slots);
    s->is_stale = ARENA_ARRAY(memory, bool, slots);
    s->seen = ARENA_ARRAY(memory, uint32_t, slots);
    s->costs = ARENA_ARRAY(memory, float, legs);
    s->slot_of_vector = ARENA_ARRAY(memory, int32_t, legs / VECTOR_FLOATS + 1);
    s->row_of_vector = ARENA_ARRAY(memory, int32_t, legs / VECTOR_FLOATS + 1);
    int32_t **by_slot[] = {&s->free_slots, &s->stale, &s->candidates};
    for (size_t k = 0; k < sizeof by_slot / sizeof *by_slot; k++) {
        *by_slot[k] = ARENA_ARRAY(memory, int32_t, slots);
    }
    int32_t **by_task[] = {&s->route_of,  &s->tasks,        &s->absent,
                           &s->absent_at, &s->sequences[0], &s->sequences[1]};
    for (size_t k = 0; k < sizeof by_task / sizeof *by_task; k++) {
        *by_task[k] = ARENA_ARRAY(memory, int32_t, n);
    }
    size_t rows = m->uses & USES_SHIPMENTS ? n + 2 + BLOCK_FLOATS : 0;
    for (int end = 0; end < 2; end++) {
        float *c = ARENA_ARRAY(memory, float, 5 * rows);
        if (!c) return s;
        s->ends[end] = (detour_columns){c, c + rows, c + 2 * rows, c + 3 * rows, c + 4 * rows};
    }
    for (int32_t slot = 0; slot < FIRST_SLOT && !memory->failed; slot++) {
        *spare_of(s, m->uses, slot) = -INFINITY;
    }
    return s;
}

static void release(vrp_search *s) {
    for (int32_t slot = 0; slot < s->slot_limit; slot++) free(s->routes[slot].cells);
    for (int32_t k = 0; k < MOST_TOUCHED; k++) free(s->saved[k].cells);
}

const vrp_search_functions SIMD_NAME(vrp_search_path) = {create, improve, release};
