/* state.h: the routes that one thread works on, and trial changes to them, which can be undone.
 * Only for search.simd.c. */
#pragma once

#include "core/vrp/insertion.h"
#include "core/vrp/search.h"

/* What `route_of` holds for a task that is on no route of this part. */
enum { SLOT_FOREIGN, SLOT_ABSENT, SLOT_REMOVED, FIRST_SLOT };
/* Ruin never passes these. */
enum { MOST_REMOVED = 64, MOST_TOUCHED = 2 * MOST_REMOVED };

typedef struct {
    int32_t request, slot; /* where it was */
} removed_request;

struct vrp_search {
    vrp_model model;
    vrp_scratch scratch;
    vrp_part *part;
    rng random;
    double blink_rate;
    bool out_of_memory;

    search_route *routes;
    double *spare; /* [slot * dimensions + d]: capacity less the deliveries */
    int32_t slot_count, slot_limit, route_count;
    int32_t *free_slots, free_count;
    int32_t *route_of;
    int32_t *tasks, task_count; /* of the part */
    int32_t *absent, *absent_at, absent_count;
    int32_t overloaded_count;
    int32_t wanted_count; /* absent requests that add to the shortfall, and fit an empty vehicle */
    vrp_score score;      /* without the penalty for overloads */

    /* The trial. */
    removed_request removed[MOST_REMOVED];
    int32_t removed_count, touched[MOST_TOUCHED], touched_count;
    search_route saved[MOST_TOUCHED];
    double *saved_spare;
    bool *is_touched;
    vrp_score change; /* as the floats have it, with the penalty for overloads */
    double overload_weight;
    int careful; /* for so many more trials, each insertion is checked against the rules */
    bool moved_tails, is_inserting;

    /* Slots that changed since the best state was written. */
    int32_t *stale, stale_count;
    bool *is_stale;

    /* Space for evaluating insertions. */
    int32_t *candidates, *slot_of_vector, *row_of_vector, *sequences[2];
    uint32_t *seen, stamp;
    float *costs;
    detour_columns ends[2];
};

VRP_INLINE int32_t dimensions_of(const vrp_search *s, unsigned uses) {
    return uses & USES_DIMENSIONS ? s->model.dimensions : 1;
}

VRP_INLINE double *spare_of(const vrp_search *s, unsigned uses, int32_t slot) {
    return &s->spare[(size_t)slot * (size_t)dimensions_of(s, uses)];
}

VRP_INLINE const double *demand_of(const vrp_search *s, unsigned uses, int32_t task) {
    return &s->model.demand[(size_t)task * (size_t)dimensions_of(s, uses)];
}

VRP_INLINE bool is_shipment(const vrp_search *s, unsigned uses, int32_t request) {
    return uses & USES_SHIPMENTS && s->model.rules.problem->tasks[request].kind == VRP_PICKUP;
}

VRP_INLINE int32_t request_of(const vrp_search *s, unsigned uses, int32_t task) {
    return uses & USES_SHIPMENTS ? s->model.request_of[task] : task;
}

VRP_INLINE void set_slot(vrp_search *s, unsigned uses, int32_t request, int32_t slot) {
    s->route_of[request] = s->route_of[request + is_shipment(s, uses, request)] = slot;
}

VRP_INLINE int32_t *tasks_of(const search_route *r) {
    return (int32_t *)index_column(r, COLUMN_TASK) + 1;
}

/* The overload of a route if it also had `task`, or with VRP_NONE as it is. */
VRP_INLINE double overload_with(const vrp_search *s, unsigned uses, int32_t slot, int32_t task) {
    double overload = 0;
    for (int32_t d = 0; d < dimensions_of(s, uses); d++) {
        double above =
            (task == VRP_NONE ? 0 : demand_of(s, uses, task)[d]) - spare_of(s, uses, slot)[d];
        overload += above > 0 ? above : 0;
    }
    return overload;
}

VRP_INLINE void add_demand(vrp_search *s, unsigned uses, int32_t slot, int32_t task, double sign) {
    for (int32_t d = 0; d < dimensions_of(s, uses); d++) {
        spare_of(s, uses, slot)[d] -= sign * demand_of(s, uses, task)[d];
    }
}

static inline vrp_verdict check_tasks(vrp_search *s, const vrp_class *c, const int32_t *tasks,
                                      int32_t count) {
    return vrp_check_route(&s->scratch, c->vehicle, tasks, count);
}

/* Whether the search may keep a route, if with a penalty. */
static inline bool is_tolerated(const vrp_search *s, vrp_verdict v) {
    return v.broken == VRP_SERVED && (v.overload == 0 || s->overload_weight < INFINITY);
}

static inline double overload_cost(const vrp_search *s, double overload) {
    return overload != 0 ? overload * s->overload_weight : 0;
}

static inline bool reserve(vrp_search *s, search_route *r, int32_t count) {
    s->out_of_memory |= !route_reserve(&s->model, r, count);
    return !s->out_of_memory;
}

/* Call before changing a route. False when out of memory. */
VRP_INLINE bool touch(vrp_search *s, unsigned uses, int32_t slot) {
    if (s->is_touched[slot]) return true;
    search_route *saved = &s->saved[s->touched_count];
    if (!reserve(s, saved, s->routes[slot].count)) return false;
    route_copy(&s->model, uses, saved, &s->routes[slot]);
    int32_t dimensions = dimensions_of(s, uses);
    memcpy(&s->saved_spare[s->touched_count * dimensions], spare_of(s, uses, slot),
           (size_t)dimensions * sizeof(double));
    s->touched[s->touched_count++] = slot;
    return s->is_touched[slot] = true;
}

/* Gives a slot these tasks. False when out of memory. */
static bool assign(vrp_search *s, int32_t slot, const int32_t *tasks, int32_t count) {
    const vrp_model *m = &s->model;
    search_route *r = &s->routes[slot];
    if (!reserve(s, r, count)) return false;
    route_assign(m, m->uses, r, tasks, count);
    const double *capacity = m->rules.problem->vehicles[r->class->vehicle].capacity;
    for (int32_t d = 0; d < m->dimensions; d++) {
        bool limited = capacity && d < m->rules.problem->dimensions;
        spare_of(s, m->uses, slot)[d] =
            limited ? capacity[d] + vrp_tolerance(capacity[d]) / 2 : INFINITY;
    }
    for (int32_t i = 0; i < count; i++) {
        add_demand(s, m->uses, slot, tasks[i], 1);
        s->route_of[tasks[i]] = slot;
    }
    return true;
}

/* An empty route of this class, or VRP_NONE when out of memory. */
static int32_t take_slot(vrp_search *s, const vrp_class *c) {
    int32_t slot = s->free_count ? s->free_slots[--s->free_count] : s->slot_count++;
    search_route *r = &s->routes[slot];
    r->class = c;
    r->cost = r->overload = 0;
    s->route_count++;
    return assign(s, slot, NULL, 0) ? slot : VRP_NONE;
}

/* The same for an idle vehicle, within a trial. */
static int32_t open_route(vrp_search *s, int32_t class) {
    s->part->idle[class]--;
    int32_t slot = take_slot(s, &s->model.classes[class]);
    return slot != VRP_NONE && touch(s, s->model.uses, slot) ? slot : VRP_NONE;
}

/* Opens a route for an idle vehicle of a random class, or returns VRP_NONE. */
static int32_t open_any_route(vrp_search *s) {
    int32_t count = s->model.class_count, first = rng_below(&s->random, count);
    for (int32_t k = 0; k < count; k++) {
        if (s->part->idle[(first + k) % count]) return open_route(s, (first + k) % count);
    }
    return VRP_NONE;
}

static void close_route(vrp_search *s, int32_t slot) {
    s->part->idle[s->routes[slot].class - s->model.classes]++;
    s->routes[slot].class = NULL;
    *spare_of(s, s->model.uses, slot) = -INFINITY;
    s->free_slots[s->free_count++] = slot;
    s->route_count--;
}

/* The least cost of a request on a vehicle of its own, idle or not. */
static float find_cost_alone(vrp_search *s, int32_t request) {
    double least = INFINITY;
    for (int32_t c = 0; c < s->model.class_count; c++) {
        if (s->model.classes[c].repeats) continue;
        vrp_verdict v = vrp_check_alone(&s->scratch, s->model.classes[c].vehicle, request);
        if (vrp_is_allowed(v) && v.cost < least) least = v.cost;
    }

    return s->part->alone[request] = (float)least;
}

static inline float cost_alone(vrp_search *s, int32_t request) {
    float known = s->part->alone[request];
    return isnan(known) ? find_cost_alone(s, request) : known;
}

/* One whose cost alone is not known yet counts as wanted. */
static inline bool is_wanted(const vrp_search *s, int32_t request) {
    return s->model.absence[request].shortfall > 0 && s->part->alone[request] != INFINITY;
}

/* What a trial counts for leaving a request out. While making room, one that has long been absent
 * is worth several others, so the requests that are hard to place get in first. */
static inline vrp_score weighted_absence(const vrp_search *s, int32_t request) {
    vrp_score absence = s->model.absence[request];
    if (s->part->retries) absence.shortfall *= 1 + s->part->retries[request];
    return absence;
}

static void set_absent(vrp_search *s, int32_t request, bool absent) {
    s->wanted_count += is_wanted(s, request) ? (absent ? 1 : -1) : 0;
    if (absent) {
        s->absent_at[request] = s->absent_count;
        s->absent[s->absent_count++] = request;
    } else {
        int32_t last = s->absent[--s->absent_count];
        s->absent[s->absent_at[last] = s->absent_at[request]] = last;
    }
}

VRP_INLINE void end_trial(vrp_search *s) {
    for (int32_t k = 0; k < s->touched_count; k++) {
        int32_t slot = s->touched[k];
        s->is_touched[slot] = false;
        if (s->routes[slot].count == 0) close_route(s, slot);
    }
    s->touched_count = s->removed_count = 0;
    s->change = (vrp_score){0};
    s->moved_tails = false;
}

VRP_INLINE void undo_trial(vrp_search *s, unsigned uses) {
    int32_t dimensions = dimensions_of(s, uses);
    for (int32_t k = 0; k < s->touched_count; k++) {
        int32_t slot = s->touched[k];
        search_route tried = s->routes[slot], *r = &s->routes[slot];
        *r = s->saved[k];
        s->saved[k] = tried;
        memcpy(spare_of(s, uses, slot), &s->saved_spare[k * dimensions],
               (size_t)dimensions * sizeof(double));
        for (int32_t i = 0; s->moved_tails && i < r->count; i++) s->route_of[tasks_of(r)[i]] = slot;
    }
    for (int32_t k = 0; k < s->removed_count; k++) {
        set_slot(s, uses, s->removed[k].request, s->removed[k].slot);
    }
    end_trial(s);
}

static void write_route(const vrp_search *s, const search_route *r, vrp_link *links) {
    const int32_t *tasks = tasks_of(r);
    for (int32_t i = 0; i < r->count; i++) {
        links[tasks[i]] = (vrp_link){i + 1 < r->count ? tasks[i + 1] : VRP_LAST,
                                     i ? VRP_NONE : (int32_t)(r->class - s->model.classes)};
    }
}

static void write_absent(const vrp_search *s, vrp_link *links) {
    for (int32_t k = 0; k < s->absent_count; k++) {
        int32_t request = s->absent[k];
        links[request] = links[request + is_shipment(s, s->model.uses, request)] =
            (vrp_link){VRP_ABSENT, VRP_NONE};
    }
}

static inline void mark_stale(vrp_search *s, int32_t slot) {
    if (!s->is_stale[slot]) s->stale[s->stale_count++] = slot;
    s->is_stale[slot] = true;
}

static void keep_if_best(vrp_search *s) {
    if (s->overloaded_count || !vrp_score_is_better(s->score, s->part->best_score)) return;
    s->part->best_score = s->score;
    while (s->stale_count) {
        int32_t slot = s->stale[--s->stale_count];
        s->is_stale[slot] = false;
        write_route(s, &s->routes[slot], s->part->best);
    }
    write_absent(s, s->part->best);
}

static inline void record_verdict(vrp_search *s, int32_t slot, vrp_verdict v) {
    search_route *r = &s->routes[slot];
    s->score.cost += v.cost - r->cost;
    s->overloaded_count += (v.overload > 0) - (r->overload > 0);
    r->cost = v.cost;
    r->overload = v.overload;
    mark_stale(s, slot);
}

/* Checks the changed routes against the rules, and keeps the trial if the exact cost rises by less
 * than `allowance`, or the shortfall falls. Otherwise it is still to be undone. */
static bool commit_trial(vrp_search *s, double allowance) {
    vrp_verdict verdicts[MOST_TOUCHED];
    vrp_score absence = {0};
    int64_t weighted = 0;
    double rise = 0;
    bool differs = false, overloads = s->overloaded_count > 0;
    for (int32_t k = 0; k < s->touched_count; k++) {
        const search_route *r = &s->routes[s->touched[k]], *old = &s->saved[k];
        verdicts[k] = (vrp_verdict){.cost = old->cost, .overload = old->overload};
        if (r->count == old->count &&
            !memcmp(tasks_of(r), tasks_of(old), (size_t)r->count * sizeof(int32_t))) {
            continue;
        }
        differs = true;
        verdicts[k] = check_tasks(s, r->class, tasks_of(r), r->count);
        overloads |= verdicts[k].overload > 0;
        if (!is_tolerated(s, verdicts[k])) {
            s->careful = 32; /* so that such failures waste at most one trial in 32 */
            return false;
        }
        rise +=
            verdicts[k].cost - old->cost + overload_cost(s, verdicts[k].overload - old->overload);
    }
    if (!differs) return false;
    int moves[MOST_REMOVED]; /* 1 if it is newly absent, and -1 if it is newly served */
    for (int32_t k = 0; k < s->removed_count; k++) {
        removed_request it = s->removed[k];
        moves[k] = (s->route_of[it.request] == SLOT_ABSENT) - (it.slot == SLOT_ABSENT);
        /* A request that got in by an overload would never be left out again. A child of two plans
         * may take that risk, since it is dropped if it fails. */
        bool may_overload = s->is_inserting && is_wanted(s, it.request);
        if (overloads && moves[k] < 0 && s->model.absence[it.request].shortfall && !may_overload)
            return false;
        absence.shortfall += moves[k] * s->model.absence[it.request].shortfall;
        weighted += moves[k] * weighted_absence(s, it.request).shortfall;
        absence.cost += moves[k] * s->model.absence[it.request].cost;
    }
    if (weighted ? weighted > 0 : rise + absence.cost >= allowance) return false;
    for (int32_t k = 0; k < s->removed_count; k++) {
        if (moves[k]) set_absent(s, s->removed[k].request, moves[k] > 0);
    }
    for (int32_t k = 0; k < s->touched_count; k++) record_verdict(s, s->touched[k], verdicts[k]);
    s->score = vrp_score_add(s->score, absence);
    end_trial(s);
    return true;
}

static bool load_part(vrp_search *s, vrp_part *part) {
    const vrp_model *m = &s->model;
    s->part = part;
    s->random = part->random;
    s->overload_weight = part->overload_weight;
    for (int32_t i = 0; i < s->task_count; i++) s->route_of[s->tasks[i]] = SLOT_FOREIGN;
    while (s->stale_count) s->is_stale[s->stale[--s->stale_count]] = false;
    s->slot_count = FIRST_SLOT;
    s->route_count = s->free_count = s->task_count = s->absent_count = 0;
    s->overloaded_count = s->wanted_count = s->careful = 0;
    s->score = (vrp_score){0};
    for (int32_t k = 0; k < part->head_count; k++) {
        int32_t head = part->heads[k], *tasks = &s->tasks[s->task_count], count = 0;
        if (part->current[head].next == VRP_ABSENT) {
            tasks[count++] = head;
            if (is_shipment(s, m->uses, head)) tasks[count++] = head + 1;
            set_slot(s, m->uses, head, SLOT_ABSENT);
            set_absent(s, head, true);
            s->score = vrp_score_add(s->score, m->absence[head]);
        } else {
            for (int32_t t = head; t != VRP_LAST; t = part->current[t].next) tasks[count++] = t;
            const vrp_class *c = &m->classes[part->current[head].class];
            int32_t slot = take_slot(s, c);
            if (slot == VRP_NONE || !assign(s, slot, tasks, count)) return false;
            record_verdict(s, slot, check_tasks(s, c, tasks, count));
        }
        s->task_count += count;
    }
    part->best_score = VRP_NO_SCORE;
    keep_if_best(s);
    return true;
}

static void store_part(vrp_search *s) {
    for (int32_t slot = FIRST_SLOT; slot < s->slot_count; slot++) {
        write_route(s, &s->routes[slot], s->part->current);
        s->part->penalty += overload_cost(s, s->routes[slot].overload);
    }
    write_absent(s, s->part->current);
    s->part->current_score = s->score;
    s->part->wanted = s->wanted_count;
}
