/* ruin.h: adjacent string removal (Christiaens and Vanden Berghe, 2020). From each of the k routes
 * nearest to a seed it removes a string of l tasks:
 *
 *     L = min(LONGEST_STRING, the mean number of tasks in a route)
 *     k = floor(uniform(1, 4 MEAN_REMOVED / (1 + L)))
 *     l = floor(uniform(1, 1 + min(L, the route's tasks)))
 *
 * 2-opt* (Potvin and Rousseau, 1995) may follow, in which two routes exchange their tails. A mixed
 * fleet sometimes empties whole routes instead, to fill a larger vehicle.
 * Only for search.simd.c. */
#pragma once

#include "core/vrp/recreate.h"

static const double MEAN_REMOVED = 10; /* tasks in one ruin */
static const double LONGEST_STRING = 10;
/* The chance that a string is split, and then that it spans its whole route. */
static const double SPLIT_RATE = 0.5;
static const double WHOLE_SPLIT_RATE = 0.5;
/* The chance that a ruin is followed by 2-opt*, and then that the second route is an empty one. */
static const double TAIL_RATE = 0.2;
static const double OPEN_RATE = 0.1;
/* The chance of trying merge_routes, and the most routes that it empties. */
static const double MERGE_RATE = 0.02;
enum { MOST_MERGED = 6 };

enum { MOST_RETRIES = 1 << 26 }; /* so that no weighted shortfall overflows */

/* A gap that a ruin left: so many of the route's tasks come before it. */
typedef struct {
    int32_t slot, before;
} route_cut;

VRP_INLINE int32_t smaller(int32_t a, int32_t b) {
    return a < b ? a : b;
}

VRP_INLINE void note_removed(vrp_search *s, unsigned uses, int32_t request) {
    s->removed[s->removed_count++] = (removed_request){request, s->route_of[request]};
    set_slot(s, uses, request, SLOT_REMOVED);
}

VRP_INLINE void retry_absent(vrp_search *s, unsigned uses, int32_t request) {
    note_removed(s, uses, request);
    int32_t *retries = s->part->retries;
    if (retries && retries[request] < MOST_RETRIES) retries[request]++;
    s->change.shortfall -= weighted_absence(s, request).shortfall;
    s->change.cost -= s->model.absence[request].cost;
}

VRP_INLINE void remove_rows(vrp_search *s, unsigned uses, int32_t slot, int32_t first,
                            int32_t count) {
    search_route *r = &s->routes[slot];
    double overload = overload_with(s, uses, slot, VRP_NONE);
    for (int32_t row = first; row < first + count; row++) {
        int32_t task = tasks_of(r)[row - 1];
        add_demand(s, uses, slot, task, -1);
        if (!(uses & USES_SHIPMENTS) || s->route_of[task] == slot) {
            note_removed(s, uses, request_of(s, uses, task));
        }
    }
    s->change.cost -= route_cost(uses, r, first, first + count);
    route_erase(&s->model, uses, r, first, count);
    s->change.cost += route_cost(uses, r, first, first);
    if (overload > 0 && s->overload_weight < INFINITY) {
        s->change.cost += s->overload_weight * (overload_with(s, uses, slot, VRP_NONE) - overload);
    }
}

/* Removes a string that holds `task`. A split string leaves some tasks in its middle. */
VRP_INLINE route_cut remove_string(vrp_search *s, unsigned uses, int32_t task, double longest) {
    int32_t slot = s->route_of[task];
    search_route *r = &s->routes[slot];
    int32_t row = route_row_of(r, task), kept = 0;
    int32_t length =
        1 + (int32_t)(rng_uniform(&s->random) * (r->count < longest ? r->count : longest));
    if (length > 1 && length < r->count && chance(s, SPLIT_RATE)) {
        kept = 1 + rng_below(&s->random, r->count - length);
        if (chance(s, WHOLE_SPLIT_RATE)) kept = r->count - length;
    }
    int32_t span = length + kept, lowest = row - span + 1 > 1 ? row - span + 1 : 1;
    int32_t first = lowest + rng_below(&s->random, smaller(row, r->count - span + 1) - lowest + 1);
    int32_t front = kept ? 1 + rng_below(&s->random, length - 1) : length;
    if (kept) remove_rows(s, uses, slot, first + front + kept, length - front);
    remove_rows(s, uses, slot, first, front);
    /* The other ends of the shipments. */
    for (row = r->count; uses & USES_SHIPMENTS && row > 0; row--) {
        if (s->route_of[tasks_of(r)[row - 1]] == slot) continue;
        remove_rows(s, uses, slot, row, 1);
        first -= row < first;
    }
    return (route_cut){slot, first - 1};
}

static int32_t append(int32_t *list, int32_t count, const int32_t *tasks, int32_t length,
                      bool reversed) {
    for (int32_t i = 0; i < length; i++) list[count + i] = tasks[reversed ? length - 1 - i : i];
    return count + length;
}

/* 2-opt*: each route goes on with the other's tail. With `reversed`, the heads are joined, and so
 * are the tails. It does nothing if the rules refuse either route. */
static void exchange_tails(vrp_search *s, route_cut a, route_cut b, bool reversed) {
    const search_route *x = &s->routes[a.slot], *y = &s->routes[b.slot];
    const int32_t *x_tail = tasks_of(x) + a.before, *y_tail = tasks_of(y) + b.before;
    int32_t x_rest = x->count - a.before, y_rest = y->count - b.before;
    int32_t *first = s->sequences[0], *second = s->sequences[1];
    int32_t first_count =
        append(first, append(first, 0, tasks_of(x), a.before, false),
               reversed ? tasks_of(y) : y_tail, reversed ? b.before : y_rest, reversed);
    int32_t second_count =
        reversed ? append(second, append(second, 0, x_tail, x_rest, true), y_tail, y_rest, false)
                 : append(second, append(second, 0, tasks_of(y), b.before, false), x_tail, x_rest,
                          false);
    if (!is_tolerated(s, check_tasks(s, x->class, first, first_count)) ||
        !is_tolerated(s, check_tasks(s, y->class, second, second_count))) {
        return;
    }
    s->moved_tails = true;
    s->change.cost -= penalized_cost(s, a.slot) + penalized_cost(s, b.slot);
    if (!assign(s, a.slot, first, first_count) || !assign(s, b.slot, second, second_count)) return;
    s->change.cost += penalized_cost(s, a.slot) + penalized_cost(s, b.slot);
}

/* False if the head of one route surely ends too late for the tail of the other. */
static bool is_in_time(const vrp_search *s, route_cut head, route_cut tail) {
    const search_route *x = &s->routes[head.slot], *y = &s->routes[tail.slot];
    if (!(s->model.uses & USES_TIMES) || x->class != y->class) return true;
    return column(x, COLUMN_LEAVE)[head.before] <= column(y, COLUMN_LATEST)[tail.before + 1];
}

/* Strings alone cannot move a long tail, split a route or change its vehicle. An exchange of tails
 * does all three: with an idle vehicle as the other route, or with the cuts at the start. */
static void reconnect(vrp_search *s, const route_cut cuts[2], int32_t cut_count) {
    const vrp_model *m = &s->model;
    route_cut a = cuts[0], b = cuts[cut_count > 1];
    if (cut_count == 1 || chance(s, OPEN_RATE)) {
        if (cut_count == 1 && !chance(s, OPEN_RATE)) return;
        b = (route_cut){open_any_route(s), 0};
        if (b.slot == VRP_NONE) return;
    }
    if (s->routes[a.slot].class != s->routes[b.slot].class && chance(s, 0.5))
        a.before = b.before = 0;
    if (!is_in_time(s, a, b) || !is_in_time(s, b, a)) return;
    exchange_tails(s, a, b, !m->rules.has_times && !m->rules.has_shipments && chance(s, 0.5));
}

static bool carries_more(const vrp_problem *p, const vrp_class *a, const vrp_class *b) {
    const double *x = p->vehicles[a->vehicle].capacity, *y = p->vehicles[b->vehicle].capacity;
    for (int32_t d = 0; y && d < p->dimensions; d++) {
        if (!x || x[d] > y[d]) return true;
    }
    return false;
}

/* A larger vehicle may pay only once it replaces several others, and strings move too few tasks for
 * that. So this gives the seed's route such a vehicle, and empties some routes near it. False if it
 * did nothing. */
static bool merge_routes(vrp_search *s, int32_t seed) {
    const vrp_model *m = &s->model;
    int32_t own = s->route_of[seed], class = rng_below(&s->random, m->class_count);
    if (own < FIRST_SLOT || !s->part->idle[class]) return false;
    const search_route *r = &s->routes[own];
    if (!carries_more(m->rules.problem, &m->classes[class], r->class) ||
        !is_tolerated(s, check_tasks(s, &m->classes[class], tasks_of(r), r->count))) {
        return false;
    }
    int32_t left = 1 + rng_below(&s->random, MOST_MERGED);
    for (int32_t k = 0; k < m->neighbor_count && left > 0; k++) {
        int32_t slot = s->route_of[m->neighbors[(size_t)seed * VRP_NEIGHBORS + (size_t)k]];
        if (slot < FIRST_SLOT || slot == own || s->routes[slot].class == &m->classes[class])
            continue;
        if (s->removed_count + s->routes[slot].count > MOST_REMOVED) break;
        if (!touch(s, m->uses, slot)) break;
        remove_rows(s, m->uses, slot, 1, s->routes[slot].count);
        left--;
    }
    if (s->removed_count == 0) return false;
    int32_t larger = touch(s, m->uses, own) ? open_route(s, class) : VRP_NONE;
    if (larger != VRP_NONE) exchange_tails(s, (route_cut){own, 0}, (route_cut){larger, 0}, false);
    return true;
}

static inline int32_t choose_seed(vrp_search *s) {
    if (s->wanted_count && chance(s, 0.5)) return s->absent[rng_below(&s->random, s->absent_count)];
    if (s->part->seed_count) return s->part->seeds[rng_below(&s->random, s->part->seed_count)];
    return s->tasks[rng_below(&s->random, s->task_count)];
}

/* Removes strings from the routes nearest to a seed, and takes up the absent requests there. */
VRP_INLINE void ruin(vrp_search *s, unsigned uses) {
    const vrp_model *m = &s->model;
    double longest = (double)(s->task_count - s->absent_count) / (s->route_count + !s->route_count);
    longest = longest > LONGEST_STRING ? LONGEST_STRING : longest < 1 ? 1 : longest;
    int32_t strings =
        1 + (int32_t)(rng_uniform(&s->random) * (4 * MEAN_REMOVED / (1 + longest) - 1));
    int32_t seed = choose_seed(s), cut_count = 0;
    if (m->class_count > 1 && chance(s, MERGE_RATE) && merge_routes(s, seed)) return;
    int32_t retries = s->absent_count ? 1 + rng_below(&s->random, (int32_t)MEAN_REMOVED) : 0;
    const int32_t *neighbors = &m->neighbors[(size_t)seed * VRP_NEIGHBORS];
    route_cut cuts[MOST_REMOVED];
    for (int32_t k = -1; k < m->neighbor_count && cut_count < strings; k++) {
        int32_t task = k < 0 ? seed : neighbors[k], slot = s->route_of[task];
        if (s->removed_count + LONGEST_STRING + 2 > MOST_REMOVED) break;
        if (slot >= FIRST_SLOT && !s->is_touched[slot]) {
            if (!touch(s, uses, slot)) return;
            cuts[cut_count++] = remove_string(s, uses, task, longest);
        } else if (slot == SLOT_ABSENT && retries > 0) {
            int32_t request = request_of(s, uses, task);
            if (k >= 0 && s->part->alone[request] == INFINITY && chance(s, 0.5)) continue;
            retry_absent(s, uses, request);
            retries--;
        }
    }
    /* The room that was made may suit a request from further away. */
    if (s->wanted_count) {
        int32_t request = s->absent[rng_below(&s->random, s->absent_count)];
        if (s->route_of[request] == SLOT_ABSENT && is_wanted(s, request))
            retry_absent(s, uses, request);
    }
    /* Where roads are missing, requests may fit a vehicle together though none does alone. */
    if (uses & USES_MATRICES && s->part->alone[request_of(s, uses, seed)] == INFINITY)
        open_any_route(s);
    if (cut_count && chance(s, TAIL_RATE)) reconnect(s, cuts, cut_count);
}
