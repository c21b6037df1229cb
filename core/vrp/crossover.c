#include "core/vrp/crossover.h"

/* The more routes a child takes, the less likely it is to be repaired. */
enum { MOST_TAKEN = 15 };

typedef struct {
    int32_t head, size;
    int32_t taken;  /* for the receiver: its tasks that the donor's routes have taken */
    float affinity; /* for the donor: the sum over its tasks of that share of their routes */
} parent_route;

typedef struct {
    const vrp_link *links;
    parent_route *routes;
    int32_t route_count;
    int32_t *route_of; /* by task; or VRP_NONE */
    int32_t *previous;
} parent_plan;

struct vrp_crossover {
    const vrp_model *model;
    vrp_scratch scratch;
    parent_plan receiver, donor;
    int32_t *tasks, *idle;
};

static parent_plan parent_new(const vrp_model *m, arena *memory) {
    return (parent_plan){.routes = ARENA_ARRAY(memory, parent_route, m->most_routes),
                         .route_of = ARENA_ARRAY(memory, int32_t, m->task_count),
                         .previous = ARENA_ARRAY(memory, int32_t, m->task_count)};
}

vrp_crossover *vrp_crossover_new(const vrp_model *m, arena *memory) {
    vrp_crossover *x = ARENA_ARRAY(memory, vrp_crossover, 1);
    if (!x) return NULL;
    *x = (vrp_crossover){m,
                         vrp_scratch_new(&m->rules, memory),
                         parent_new(m, memory),
                         parent_new(m, memory),
                         ARENA_ARRAY(memory, int32_t, m->task_count),
                         ARENA_ARRAY(memory, int32_t, m->class_count)};
    return x;
}

static void read_parent(const vrp_model *m, const vrp_link *links, parent_plan *p) {
    p->links = links;
    p->route_count = 0;
    for (int32_t head = 0; head < m->task_count; head++) {
        if (links[head].next == VRP_ABSENT) p->route_of[head] = p->previous[head] = VRP_NONE;
        if (links[head].class == VRP_NONE) continue;
        int32_t size = 0;
        for (int32_t t = head, last = VRP_LAST; t != VRP_LAST; last = t, t = links[t].next) {
            p->route_of[t] = p->route_count;
            p->previous[t] = last;
            size++;
        }
        p->routes[p->route_count++] = (parent_route){head, size};
    }
}

vrp_differences vrp_compare(vrp_crossover *x, const vrp_link *a, const vrp_link *b) {
    read_parent(x->model, a, &x->receiver);
    read_parent(x->model, b, &x->donor);
    const int32_t *before_a = x->receiver.previous, *before_b = x->donor.previous;
    int32_t count = 0;
    for (int32_t t = 0; t < x->model->task_count; t++) {
        bool same = (a[t].next == b[t].next) & (before_a[t] == before_b[t]);
        bool reversed = (a[t].next == before_b[t]) & (before_a[t] == b[t].next);
        x->tasks[count] = t;
        count += !same & !reversed;
    }
    return (vrp_differences){x->tasks, count};
}

/* Gives the child a route without the tasks that it has already, if the rules allow what is left
 * and a vehicle is idle. */
static void inherit(vrp_crossover *x, const vrp_link *parent, parent_route route, vrp_link *child) {
    int32_t class = parent[route.head].class, count = 0, *tasks = x->tasks;
    for (int32_t t = route.head; t != VRP_LAST; t = parent[t].next) {
        if (child[t].next == VRP_ABSENT) tasks[count++] = t;
    }
    int32_t vehicle = x->model->classes[class].vehicle;
    bool is_allowed =
        count == route.size || vrp_is_allowed(vrp_check_route(&x->scratch, vehicle, tasks, count));
    if (!is_allowed || !x->idle[class]) return;
    x->idle[class]--;
    for (int32_t k = 0; k < count; k++) {
        child[tasks[k]] = (vrp_link){k + 1 < count ? tasks[k + 1] : VRP_LAST, k ? VRP_NONE : class};
    }
}

/* The donor's route to take next, or VRP_NONE if no route of the receiver is taken in part. */
static int32_t next_route(vrp_crossover *x, const vrp_link *child) {
    const parent_plan *receiver = &x->receiver, *donor = &x->donor;
    for (int32_t k = 0; k < receiver->route_count; k++) {
        parent_route r = receiver->routes[k];
        for (int32_t t = r.head; r.taken && t != VRP_LAST; t = receiver->links[t].next) {
            if (child[t].next == VRP_ABSENT && donor->route_of[t] != VRP_NONE)
                donor->routes[donor->route_of[t]].affinity += (float)r.taken / (float)r.size;
        }
    }
    int32_t chosen = VRP_NONE;
    float most = 0;
    for (int32_t k = 0; k < donor->route_count; k++) {
        float mean = donor->routes[k].affinity / (float)donor->routes[k].size;
        if (mean > most) most = mean, chosen = k;
        donor->routes[k].affinity = 0;
    }
    return chosen;
}

void vrp_cross(vrp_crossover *x, const vrp_link *receiver, const vrp_link *donor, rng *random,
               vrp_link *child) {
    const vrp_model *m = x->model;
    vrp_differences d = vrp_compare(x, receiver, donor);
    int32_t next = d.count ? x->donor.route_of[d.tasks[rng_below(random, d.count)]] : VRP_NONE;
    for (int32_t t = 0; t < m->task_count; t++) child[t] = (vrp_link){VRP_ABSENT, VRP_NONE};
    for (int32_t c = 0; c < m->class_count; c++) x->idle[c] = m->classes[c].count;
    int32_t most = (int32_t)fmax(1, fmin(MOST_TAKEN, x->donor.route_count / 2.0));
    for (int32_t left = 1 + rng_below(random, most); left > 0 && next != VRP_NONE; left--) {
        parent_route route = x->donor.routes[next];
        inherit(x, donor, route, child);
        for (int32_t t = route.head; t != VRP_LAST; t = donor[t].next) {
            int32_t own = x->receiver.route_of[t];
            if (own != VRP_NONE) x->receiver.routes[own].taken++;
        }
        next = next_route(x, child);
    }
    for (int32_t k = 0; k < x->receiver.route_count; k++) {
        parent_route route = x->receiver.routes[k];
        if (2 * route.taken < route.size) inherit(x, receiver, route, child);
    }
}
