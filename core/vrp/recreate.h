/* recreate.h: greedy insertion with blinks (Christiaens and Vanden Berghe, 2020). Each place is
 * overlooked with a small probability b, so a request goes to its k-th cheapest with probability
 *
 *     (1 - b) b^(k - 1).
 *
 * Only for search.simd.c. */
#pragma once

#include "core/vrp/state.h"

#include <float.h>

/* A request is tried on the ruined routes, and on the routes of so many of its neighbours. */
static const int NEAR_TASKS = 20;
/* With so few routes, it is quicker to try them all. */
static const int FEW_ROUTES = 8;
/* The rules may refuse so many places before a request is given up. */
enum { MOST_REFUSALS = 24 };

/* A place for a request. The legs are those of the route before either end is put in. */
typedef struct {
    float cost;
    int32_t slot, leg, delivery_leg;
} placement;

VRP_INLINE bool chance(vrp_search *s, double probability) {
    return (double)(int64_t)(rng_bits(&s->random) >> 11) < probability * 0x1p53;
}

VRP_INLINE bool blinks(vrp_search *s) {
    return !s->is_inserting && chance(s, s->blink_rate);
}

/* Adds a slot to the candidates, unless it was seen or has less spare capacity than `needed`. */
VRP_INLINE int32_t offer_slot(vrp_search *s, unsigned uses, int32_t slot, double needed,
                              uint32_t stamp, int32_t count) {
    s->candidates[count] = slot;
    count += (s->seen[slot] != stamp) & (*spare_of(s, uses, slot) >= needed);
    s->seen[slot] = stamp;
    return count;
}

/* The nearby routes, or with `others` the rest of them. */
VRP_INLINE int32_t list_candidates(vrp_search *s, unsigned uses, int32_t request, float bound,
                                   bool others) {
    const vrp_model *m = &s->model;
    double needed = *demand_of(s, uses, request);
    if (s->overload_weight < INFINITY)
        needed =
            needed * s->overload_weight < bound ? -DBL_MAX : needed - bound / s->overload_weight;
    int32_t count = 0;
    uint32_t stamp = others ? s->stamp : ++s->stamp;
    if (others || s->slot_count - FIRST_SLOT <= FEW_ROUTES) {
        for (int32_t slot = FIRST_SLOT, end = s->slot_count; slot < end; slot++) {
            count = offer_slot(s, uses, slot, needed, stamp, count);
        }
        return count;
    }
    for (int32_t k = 0, end = s->touched_count; k < end; k++) {
        count = offer_slot(s, uses, s->touched[k], needed, stamp, count);
    }
    int32_t near = m->neighbor_count < NEAR_TASKS ? m->neighbor_count : NEAR_TASKS;
    for (int32_t task = request; task <= request + is_shipment(s, uses, request); task++) {
        const int32_t *neighbors = &m->neighbors[(size_t)task * VRP_NEIGHBORS];
        for (int32_t k = 0; k < near; k++) {
            count = offer_slot(s, uses, s->route_of[neighbors[k]], needed, stamp, count);
        }
    }
    return count;
}

/* What a request costs on a route wherever it goes, or INFINITY if it cannot take it. */
VRP_INLINE float base_cost(const vrp_search *s, unsigned uses, int32_t slot, int32_t request) {
    const search_route *r = &s->routes[slot];
    const vrp_class *c = r->class;
    int32_t last = request + is_shipment(s, uses, request);
    if (uses & USES_SKILLS && !vrp_has_skills(&s->model.rules, c->vehicle, request))
        return INFINITY;
    if (uses & USES_LIMITS && (float)(r->count + 1 + last - request) > c->max_tasks)
        return INFINITY;
    double overload =
        overload_with(s, uses, slot, request) - overload_with(s, uses, slot, VRP_NONE);
    float cost = (float)(overload * (s->overload_weight < 1e30 ? s->overload_weight : 1e30));
    if (uses & USES_DIMENSIONS && overload > 0 && s->overload_weight == INFINITY) return INFINITY;
    if (r->count == 0) cost += c->fixed + column(r, COLUMN_COST)[1];
    for (int32_t task = request; uses & USES_TASK_COSTS && task <= last; task++) {
        cost += c->per_work * c->work[task];
    }
    return cost;
}

static bool rules_allow(vrp_search *s, int32_t request, placement at) {
    const search_route *r = &s->routes[at.slot];
    int32_t *tasks = s->sequences[0], count = 0;
    for (int32_t leg = 1; leg <= r->count + 1; leg++) {
        if (leg == at.leg) tasks[count++] = request;
        if (leg == at.delivery_leg) tasks[count++] = request + 1;
        if (leg <= r->count) tasks[count++] = tasks_of(r)[leg - 1];
    }
    return is_tolerated(s, check_tasks(s, r->class, tasks, count));
}

/* The cheapest place among the candidates, if it beats `best`. Blinking at every place, as SISR
 * does, comes to the same as passing over the cheapest now and then. */
VRP_INLINE placement place_job(vrp_search *s, unsigned uses, int32_t task, int32_t candidates,
                               placement best) {
    f32v least = floats_all(INFINITY);
    int32_t vectors = 0;
    float *costs = s->costs;
    for (int32_t k = 0; k < candidates; k++) {
        int32_t slot = s->candidates[k];
        float base = base_cost(s, uses, slot, task);
        if (uses & ~USES_TIMES && base == INFINITY) continue;
        const search_route *r = &s->routes[slot];
        least = floats_min(
            least, evaluate_job(&s->model, uses, r, task, base, &costs[vectors * VECTOR_FLOATS]));
        for (int32_t row = 0; row < r->count + 2; row += VECTOR_FLOATS) {
            s->slot_of_vector[vectors] = slot;
            s->row_of_vector[vectors++] = row;
        }
    }
    for (int refusals = 0; refusals < MOST_REFUSALS; refusals++) {
        float cost = floats_least(least);
        if (!(cost < best.cost)) break;
        int32_t v = 0;
        unsigned bits;
        while (!(bits = floats_bits(((f32v *)costs)[v] == cost))) v++;
        int lane = __builtin_ctz(bits);
        placement at = {cost, s->slot_of_vector[v], s->row_of_vector[v] + lane, VRP_NONE};
        if (!blinks(s) && (!s->careful || rules_allow(s, task, at))) {
            return at;
        }
        costs[v * VECTOR_FLOATS + lane] = INFINITY;
        least = floats_all(INFINITY);
        for (v = 0; v < vectors; v++) least = floats_min(least, ((f32v *)costs)[v]);
    }
    return best;
}

typedef struct {
    vrp_search *search;
    int32_t request, slot;
    int refusals;
    bool checks;
    placement best;
} shipment_choice;

static inline float consider_shipment(void *context, int32_t leg, int32_t delivery_leg,
                                      float cost) {
    shipment_choice *c = context;
    placement at = {cost, c->slot, leg, delivery_leg};
    if (blinks(c->search)) return c->best.cost;
    if (!c->checks || rules_allow(c->search, c->request, at)) {
        c->best = at;
    } else if (++c->refusals >= MOST_REFUSALS) {
        return -INFINITY;
    }
    return c->best.cost;
}

/* If the rules refuse the cheapest place, a second pass checks each one that would be cheapest. */
static placement place_shipment(vrp_search *s, int32_t request, int32_t candidates,
                                placement best) {
    for (bool checks = false;; checks = true) {
        shipment_choice c = {.search = s, .request = request, .checks = checks, .best = best};
        for (int32_t k = 0; k < candidates; k++) {
            c.slot = s->candidates[k];
            c.refusals = 0;
            float base = base_cost(s, s->model.uses, c.slot, request);
            if (base >= c.best.cost) continue;
            evaluate_shipment(&s->model, &s->routes[c.slot], request, base, c.best.cost, s->ends,
                              consider_shipment, &c);
        }
        if (checks || !s->careful || c.best.cost == best.cost || rules_allow(s, request, c.best)) {
            return c.best;
        }
    }
}

/* Opens the cheapest idle vehicle for a request, if that beats `best`. */
static placement place_alone(vrp_search *s, int32_t request, placement best) {
    const vrp_model *m = &s->model;
    int32_t chosen = VRP_NONE;
    for (int32_t c = 0; c < m->class_count; c++) {
        if (!s->part->idle[c] || m->classes[c].fixed >= best.cost) continue;
        vrp_verdict v = vrp_check_alone(&s->scratch, m->classes[c].vehicle, request);
        if (!vrp_is_allowed(v) || (float)v.cost >= best.cost) continue;
        best.cost = (float)v.cost;
        chosen = c;
    }
    if (chosen != VRP_NONE) best = (placement){best.cost, open_route(s, chosen), 1, 1};
    return best;
}

/* The cheapest place below `bound`, or one whose slot is VRP_NONE. */
VRP_INLINE placement find_place(vrp_search *s, unsigned uses, int32_t request, float bound) {
    placement best = {bound, VRP_NONE};
    float alone = cost_alone(s, request);
    for (bool others = false;; others = true) {
        int32_t candidates = list_candidates(s, uses, request, best.cost, others);
        best = is_shipment(s, uses, request) ? place_shipment(s, request, candidates, best)
                                             : place_job(s, uses, request, candidates, best);
        /* Far routes are only worth a look if the request might otherwise need a vehicle. */
        if (others || (best.cost <= alone && best.cost < FLT_MAX)) break;
    }
    return alone < best.cost ? place_alone(s, request, best) : best;
}

/* False when out of memory. */
VRP_INLINE bool insert(vrp_search *s, unsigned uses, int32_t request, placement at) {
    search_route *r = &s->routes[at.slot];
    bool shipment = is_shipment(s, uses, request);
    if (!touch(s, uses, at.slot) || !reserve(s, r, r->count + 1 + shipment)) return false;
    for (int end = shipment; end >= 0; end--) {
        route_insert(&s->model, uses, r, end ? at.delivery_leg : at.leg, request + end);
    }
    add_demand(s, uses, at.slot, request, 1);
    set_slot(s, uses, request, at.slot);
    s->change.cost += at.cost;
    return true;
}

static double penalized_cost(const vrp_search *s, int32_t slot) {
    const search_route *r = &s->routes[slot];
    return route_cost(s->model.uses, r, 1, r->count + 1) +
           overload_cost(s, overload_with(s, s->model.uses, slot, VRP_NONE));
}

/* Puts a request anywhere on a nearby or idle route, whatever the rules say. False if it found no
 * route. */
static bool insert_at_random(vrp_search *s, int32_t request) {
    int32_t count = list_candidates(s, s->model.uses, request, FLT_MAX, false);
    int32_t pick = rng_below(&s->random, count + 1);
    int32_t slot = pick < count ? s->candidates[pick] : open_any_route(s);
    if (slot == VRP_NONE || base_cost(s, s->model.uses, slot, request) == INFINITY) return false;
    int32_t legs = s->routes[slot].count + 1, leg = rng_below(&s->random, legs);
    placement at = {0, slot, 1 + leg, 1 + leg + rng_below(&s->random, legs - leg)};
    double before = penalized_cost(s, slot);
    if (!insert(s, s->model.uses, request, at)) return false;
    s->change.cost += penalized_cost(s, slot) - before;
    return true;
}

/* Writes the removed requests in one of SISR's orders, chosen at random. */
VRP_INLINE void order_removed(vrp_search *s, unsigned uses, int32_t *requests) {
    enum { RANDOM = VRP_ORDERS, PLAIN_CHOICES = 11, TIMED_CHOICES = 16 };
    static const int CHOICES[TIMED_CHOICES] = {
        RANDOM, RANDOM, RANDOM,  RANDOM,   BY_DEMAND, BY_DEMAND, BY_DEMAND, BY_DEMAND,
        BY_FAR, BY_FAR, BY_NEAR, BY_WIDTH, BY_WIDTH,  BY_OPEN,   BY_CLOSE,  RANDOM};
    int order = CHOICES[rng_below(&s->random, uses & USES_TIMES ? TIMED_CHOICES : PLAIN_CHOICES)];
    if (s->absent_count && chance(s, 0.25)) order = BY_PRIORITY;
    /* Each key is the rank, then random bits to break ties, then the index to make it unique. */
    int32_t keys[MOST_REMOVED] = {0}, count = s->removed_count;
    const float *ranks = s->model.ranks[order == RANDOM ? 0 : order];
    float weight = order == RANDOM ? 0 : 0x1p15f;
    /* While making room, those that were absent longest often go first. */
    const int32_t *retries = s->part->retries && chance(s, 0.5) ? s->part->retries : NULL;
    for (int32_t k = 0; k < count; k++) {
        int32_t request = s->removed[k].request;
        float rank =
            retries ? 0x1p15f / sqrtf(sqrtf(2 + (float)retries[request])) : ranks[request] * weight;
        keys[k] =
            ((int32_t)rank << 15 | (int32_t)(rng_bits(&s->random) >> 55) << 6 | k) - INT32_MAX;
    }
    for (int32_t k = 0; k < count; k++) {
        int32_t before = 0;
        for (int32_t i = 0; i < count; i += VECTOR_FLOATS) {
            before += __builtin_popcount(floats_bits(*(i32v *)&keys[i] < keys[k]));
        }
        requests[before] = s->removed[k].request;
    }
}

typedef enum {
    RECREATE_GREEDY,
    /* Optional requests go in even at a loss: a group may pay for a trip that none would alone. */
    RECREATE_EAGER,
    /* Some go in anywhere. Where a detour can be shorter than the direct road, a route may be dear
     * or forbidden until its last task is in. */
    RECREATE_RANDOM,
} recreate_mode;

/* Puts the removed requests back. False as soon as the trial cannot be accepted. */
VRP_INLINE bool recreate(vrp_search *s, unsigned uses, double allowance, recreate_mode mode) {
    int32_t requests[MOST_REMOVED];
    order_removed(s, uses, requests);
    /* Insertions cost something, unless the ruin itself took a detour away or left a gap. */
    bool prunes = s->change.cost < allowance && mode != RECREATE_RANDOM;
    for (int32_t k = 0; k < s->removed_count; k++) {
        int32_t request = requests[k];
        if (mode == RECREATE_RANDOM && chance(s, 0.5) && insert_at_random(s, request)) continue;
        vrp_score absence = weighted_absence(s, request);
        double bound = absence.shortfall || mode == RECREATE_EAGER ? FLT_MAX : absence.cost;
        if (prunes && s->change.shortfall == 0 && allowance - s->change.cost < bound) {
            bound = allowance - s->change.cost;
        }
        placement at = find_place(s, uses, request, (float)bound);
        if (at.slot != VRP_NONE) {
            if (!insert(s, uses, request, at)) return false;
            continue;
        }
        set_slot(s, uses, request, SLOT_ABSENT);
        s->change = vrp_score_add(s->change, absence);
        if (s->change.shortfall > 0 || s->out_of_memory) return false;
        if (prunes && s->change.shortfall == 0 && s->change.cost >= allowance) return false;
    }
    return s->change.shortfall < 0 || s->change.cost < allowance;
}
