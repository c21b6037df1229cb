#include "core/vrp/savings.h"

#include "core/base/compare.h"

#include <stdlib.h>

enum { PAIRED_NEIGHBORS = 20, PAIRS_BETWEEN_CHECKS = 256 };

typedef struct {
    double key; /* minus the saving */
    int32_t from, to;
} task_pair;

/* Routes are paths with no direction, so that either end can be joined. */
typedef struct {
    int32_t sides[2]; /* the tasks next to it, or VRP_NONE */
    int32_t far_end;  /* for an end of a route: its other end; otherwise VRP_NONE */
    bool is_head;     /* for an end: whether the route starts here */
    double cost;      /* for an end: that of its route */
    int32_t class;    /* that would serve it alone */
} path_node;

typedef struct {
    const vrp_model *model;
    vrp_scratch scratch;
    path_node *nodes;
    int32_t *tasks;
    int32_t *idle; /* by class */
} savings;

typedef struct {
    double cost; /* INFINITY if there is none */
    int32_t class;
} vehicle_choice;

/* The cheapest idle vehicle that may serve these tasks. */
static vehicle_choice choose_vehicle(savings *s, const int32_t *tasks, int32_t count) {
    vehicle_choice best = {INFINITY, VRP_NONE};
    for (int32_t c = 0; c < s->model->class_count; c++) {
        if (!s->idle[c]) continue;
        vrp_verdict v = vrp_check_route(&s->scratch, s->model->classes[c].vehicle, tasks, count);
        if (vrp_is_allowed(v) && v.cost < best.cost) best = (vehicle_choice){v.cost, c};
    }
    return best;
}

/* Appends the route that has this end to the first `count` tasks, and returns their new number. */
static int32_t append_route(savings *s, int32_t end, int32_t count) {
    for (int32_t task = end, last = VRP_NONE; task != VRP_NONE;) {
        const int32_t *sides = s->nodes[task].sides;
        s->tasks[count++] = task;
        int32_t next = sides[sides[0] == last];
        last = task;
        task = next;
    }
    return count;
}

static void join(savings *s, int32_t from, int32_t to) {
    path_node *a = &s->nodes[from], *b = &s->nodes[to];
    int32_t head = a->far_end, tail = b->far_end;
    if (head == VRP_NONE || tail == VRP_NONE || head == to) return;
    int32_t count = append_route(s, to, append_route(s, head, 0));
    double cost = choose_vehicle(s, s->tasks, count).cost;
    if (cost > a->cost + b->cost) return;
    a->sides[a->sides[0] != VRP_NONE] = to;
    b->sides[b->sides[0] != VRP_NONE] = from;
    a->far_end = b->far_end = VRP_NONE;
    path_node *first = &s->nodes[head], *last = &s->nodes[tail];
    first->far_end = tail, last->far_end = head;
    first->is_head = true, last->is_head = false;
    first->cost = last->cost = cost;
}

/* The savings of a task are reckoned for the vehicle that would serve it alone. */
static size_t list_pairs(const savings *s, task_pair *pairs) {
    const vrp_model *m = s->model;
    size_t count = 0;
    for (int32_t i = 0; i < m->task_count; i++) {
        if (s->nodes[i].class == VRP_NONE) continue;
        int32_t from = m->stops[i].location, vehicle = m->classes[s->nodes[i].class].vehicle;
        const vrp_vehicle *v = &m->rules.problem->vehicles[vehicle];
        double home = vrp_leg_cost(&m->rules, vehicle, from, v->end);
        for (int32_t k = 0; k < m->neighbor_count && k < PAIRED_NEIGHBORS; k++) {
            int32_t j = m->neighbors[(size_t)i * VRP_NEIGHBORS + (size_t)k];
            int32_t to = m->stops[j].location;
            double saving = home + vrp_leg_cost(&m->rules, vehicle, v->start, to) -
                            vrp_leg_cost(&m->rules, vehicle, from, to);
            if (isfinite(saving)) pairs[count++] = (task_pair){-saving, i, j};
        }
    }
    qsort(pairs, count, sizeof *pairs, compare_doubles);
    return count;
}

static bool is_head(const savings *s, int32_t task) {
    return s->nodes[task].far_end != VRP_NONE && s->nodes[task].is_head;
}

/* False if a route finds no vehicle. */
static bool write_routes(savings *s, vrp_link *links) {
    for (int32_t t = 0; t < s->model->task_count; t++) {
        if (!is_head(s, t)) continue;
        int32_t count = append_route(s, t, 0), class = choose_vehicle(s, s->tasks, count).class;
        if (class == VRP_NONE) return false;
        s->idle[class]--;
        for (int32_t k = 0; k < count; k++) {
            links[s->tasks[k]] =
                (vrp_link){k + 1 < count ? s->tasks[k + 1] : VRP_LAST, k ? VRP_NONE : class};
        }
    }
    return true;
}

bool vrp_link_by_savings(const vrp_model *m, run *r, vrp_link *links) {
    if (run_has_ended(r)) return true;
    arena memory = {0};
    size_t n = (size_t)m->task_count;
    savings s = {m, vrp_scratch_new(&m->rules, &memory), ARENA_ARRAY(&memory, path_node, n),
                 ARENA_ARRAY(&memory, int32_t, n), ARENA_ARRAY(&memory, int32_t, m->class_count)};
    task_pair *pairs = ARENA_ARRAY(&memory, task_pair, n * PAIRED_NEIGHBORS);
    bool has_memory = !memory.failed;
    if (has_memory) {
        for (int32_t c = 0; c < m->class_count; c++) s.idle[c] = m->classes[c].count;
        for (int32_t t = 0; t < m->task_count; t++) {
            vehicle_choice alone = choose_vehicle(&s, &t, 1);
            bool takes_part = alone.class != VRP_NONE && m->absence[t].shortfall;
            s.nodes[t] = (path_node){
                {VRP_NONE, VRP_NONE}, takes_part ? t : VRP_NONE, true, alone.cost, alone.class};
        }
        size_t count = list_pairs(&s, pairs), k = 0;
        for (; k < count && (k % PAIRS_BETWEEN_CHECKS || !run_has_ended(r)); k++) {
            join(&s, pairs[k].from, pairs[k].to);
        }
        bool is_whole = k == count && write_routes(&s, links);
        for (size_t t = 0; !is_whole && t < n; t++) links[t] = (vrp_link){VRP_ABSENT, VRP_NONE};
    }
    arena_free(&memory);
    return has_memory;
}
