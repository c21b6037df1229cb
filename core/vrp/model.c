#include "core/vrp/model.h"

#include "core/base/compare.h"
#include "core/geometry/globe.h"
#include "core/geometry/nearest.h"

#include <stdlib.h>
#include <string.h>

static const double LOOSE = 1 + 4e-6; /* a few dozen roundings of a float */

static bool same_items(const void *a, const void *b, int32_t count, size_t size) {
    return count == 0 || a == b || (a && b && memcmp(a, b, (size_t)count * size) == 0);
}

static bool same_breaks(const vrp_vehicle *a, const vrp_vehicle *b, int32_t dimensions) {
    bool same = a->break_count == b->break_count;
    for (int32_t i = 0; same && i < a->break_count; i++) {
        const vrp_break *x = &a->breaks[i], *y = &b->breaks[i];
        same =
            x->service == y->service && x->windows.count == y->windows.count &&
            same_items(x->windows.items, y->windows.items, x->windows.count, sizeof(vrp_window)) &&
            same_items(x->max_load, y->max_load, dimensions, sizeof(double));
    }
    return same;
}

static bool are_alike(const vrp_problem *p, const vrp_vehicle *a, const vrp_vehicle *b) {
    return a->start == b->start && a->end == b->end && a->shift.start == b->shift.start &&
           a->shift.end == b->shift.end && a->profile == b->profile && a->type == b->type &&
           a->fixed == b->fixed && a->per_hour == b->per_hour && a->per_km == b->per_km &&
           a->per_task_hour == b->per_task_hour && a->speed_factor == b->speed_factor &&
           a->max_tasks == b->max_tasks && a->max_travel_time == b->max_travel_time &&
           a->max_distance == b->max_distance && a->max_duration == b->max_duration &&
           a->skills.count == b->skills.count &&
           same_items(a->skills.items, b->skills.items, a->skills.count, sizeof(int32_t)) &&
           same_items(a->capacity, b->capacity, p->dimensions, sizeof(double)) &&
           same_breaks(a, b, p->dimensions);
}

static unsigned find_uses(const vrp_rules *r) {
    const vrp_problem *p = r->problem;
    unsigned uses = (r->has_times ? USES_TIMES : 0) | (r->skill_words ? USES_SKILLS : 0) |
                    (r->has_pickups ? USES_PICKUPS : 0) | (p->dimensions > 1 ? USES_DIMENSIONS : 0);
    /* Shipments are evaluated together with their times. */
    if (r->has_shipments) uses |= USES_SHIPMENTS | USES_TIMES;
    for (int32_t i = 0; i < p->task_count; i++) {
        if (p->tasks[i].windows.count > 1) uses |= USES_WINDOW_LISTS;
        if (r->places && r->places[p->tasks[i].location].z != 0) uses |= USES_ANY_POINTS;
    }
    for (int32_t i = 0; i < p->vehicle_count; i++) {
        const vrp_vehicle *v = &p->vehicles[i];
        if (p->profiles[v->profile].durations) {
            uses |= USES_MATRICES | USES_ANY_POINTS;
        } else if (v->start == VRP_NONE || v->end == VRP_NONE || p->whole_durations ||
                   p->metric != METRIC_EUCLIDEAN || !r->places || r->places[v->start].z != 0 ||
                   r->places[v->end].z != 0) {
            uses |= USES_ANY_POINTS;
        }
        double limit =
            fmin(fmin(v->max_tasks, v->max_distance), fmin(v->max_travel_time, v->max_duration));
        if (limit < INFINITY || v->break_count) uses |= USES_LIMITS;
        if (v->per_task_hour > 0) uses |= USES_TASK_COSTS;
    }
    return uses;
}

static const vrp_profile *first_profile(const vrp_problem *p) {
    return &p->profiles[p->vehicles[0].profile];
}

static double round_trip(const vrp_model *m, int32_t a, int32_t b) {
    const vrp_profile *profile = first_profile(m->rules.problem);
    vrp_leg there = vrp_leg_between(&m->rules, profile, a, b);
    vrp_leg back = vrp_leg_between(&m->rules, profile, b, a);
    return fmin(profile->costs ? there.cost + back.cost : there.time + back.time, 1e30);
}

double vrp_model_separation(const vrp_model *m, int32_t a, int32_t b) {
    return round_trip(m, m->stops[a].location, m->stops[b].location);
}

/* Floats cannot tell the seconds of a Unix time apart, so times count from the first deadline. */
static void choose_units(vrp_model *m) {
    const vrp_problem *p = m->rules.problem;
    double first = INFINITY;
    for (int32_t i = 0; i < p->task_count; i++) {
        const vrp_task *t = &p->tasks[i];
        if (t->windows.count) first = fmin(first, t->windows.items[0].end);
        int32_t other = p->tasks[(i + p->task_count / 2) % p->task_count].location;
        double time = vrp_leg_between(&m->rules, first_profile(p), t->location, other).time;
        /* A route is about as long as some trips across the map, with their service. */
        if (time < INFINITY) m->time_scale += 16 * (time + t->service) / p->task_count;
    }
    for (int32_t i = 0; i < p->vehicle_count; i++) first = fmin(first, p->vehicles[i].shift.end);
    m->origin = first < INFINITY ? first : 0;
    m->rounds = p->rounding != VRP_ROUND_NONE;
    m->unit = p->rounding == VRP_ROUND_DIMACS ? 0.1f : 1;
    m->round_down = p->rounding == VRP_ROUND_DIMACS ? 0.4995f : 0;
}

static vrp_stop make_stop(const vrp_model *m, int32_t location, vrp_window window) {
    const vrp_problem *p = m->rules.problem;
    vrp_stop stop = {.location = location == VRP_NONE ? p->location_count : location,
                     .open = (float)(window.start - m->origin),
                     .close = vrp_model_deadline(m, window.end)};
    if (!m->rules.places || location == VRP_NONE) return stop;
    double scale = (p->metric == METRIC_HAVERSINE ? EARTH_RADIUS_METRES : 1) *
                   (p->rounding == VRP_ROUND_DIMACS ? 10 : 1);
    int32_t centre = p->task_count ? p->tasks[0].location : location;
    point3 at = point_step(m->rules.places[centre], m->rules.places[location]);
    stop.x = (float)(at.x * scale);
    stop.y = (float)(at.y * scale);
    stop.z = (float)(at.z * scale);
    return stop;
}

static vrp_table make_table(const vrp_model *m, const vrp_profile *profile, const double *matrix,
                            arena *memory) {
    enum { BLOCK = 32 }; /* of rows, so that the columns are written while they are in the cache */
    size_t size = m->table_size, n = size - 1;
    float *rows = matrix ? ARENA_ARRAY(memory, float, 2 * size * size) : NULL;
    if (!rows) return (vrp_table){0};
    float *columns = rows + size * size;
    double longest = 1;
    for (size_t i = 0; i < n * n; i++) {
        if (matrix[i] > longest && matrix[i] < INFINITY) longest = matrix[i];
    }
    for (size_t top = 0; top < n; top += BLOCK) {
        for (size_t to = 0; to < n; to++) {
            for (size_t from = top; from < top + BLOCK && from < n; from++) {
                vrp_leg leg = vrp_leg_between(&m->rules, profile, (int32_t)from, (int32_t)to);
                bool exists = leg.time + leg.distance + leg.cost < INFINITY;
                rows[from * size + to] = columns[to * size + from] =
                    (float)(exists ? matrix[from * n + to] : -4 * longest);
            }
        }
    }
    return (vrp_table){rows, columns};
}

/* `visits` counts the tasks and starts at each location. */
static const float *make_work(const vrp_problem *p, int32_t type, const int32_t *visits,
                              arena *memory) {
    float *work = ARENA_ARRAY(memory, float, p->task_count);
    for (int32_t i = 0; work && i < p->task_count; i++) {
        work[i] = (float)vrp_work(&p->tasks[i], type, visits[p->tasks[i].location] == 1);
    }
    return work;
}

static vrp_class make_class(const vrp_model *m, int32_t vehicle) {
    const vrp_vehicle *v = &m->rules.problem->vehicles[vehicle];
    const vrp_profile *profile = &m->rules.problem->profiles[v->profile];
    double busy = fmin(v->max_duration, v->shift.end - v->shift.start) * LOOSE;
    for (int32_t b = 0; b < v->break_count; b++) busy -= v->breaks[b].service;
    return (vrp_class){.vehicle = vehicle,
                       .start = make_stop(m, v->start, v->shift),
                       .end = make_stop(m, v->end, v->shift),
                       .time_factor = (float)m->rules.time_factors[vehicle],
                       .slowness = profile->durations ? 0 : (float)(1 / profile->speed),
                       .per_time = (float)(v->per_hour / 3600),
                       .per_distance = (float)(v->per_km / 1000),
                       .per_work = (float)(v->per_task_hour / 3600),
                       .fixed = (float)v->fixed,
                       .max_tasks = (float)v->max_tasks,
                       .max_travel = (float)(v->max_travel_time * LOOSE),
                       .max_distance = (float)(v->max_distance * LOOSE),
                       .max_busy = (float)busy};
}

/* A vehicle with a warm start is a class of its own, so that its route stays its own. */
static void merge_vehicles(vrp_model *m) {
    const vrp_problem *p = m->rules.problem;
    int64_t routes = 0;
    for (int32_t i = 0; i < p->vehicle_count; i++) {
        int32_t c = m->class_count - 1;
        bool repeats = false;
        for (; c >= 0; c--) {
            const vrp_vehicle *a = &p->vehicles[m->classes[c].vehicle], *b = &p->vehicles[i];
            if (!are_alike(p, a, b)) continue;
            repeats = true;
            if (b->warm_start_count || !a->warm_start_count) break;
        }
        if (c < 0 || p->vehicles[i].warm_start_count) {
            m->classes[c = m->class_count++] = make_class(m, i);
            m->classes[c].repeats = repeats;
        }
        m->class_of[i] = c;
        m->classes[c].count =
            (int32_t)fmin(p->task_count, (double)m->classes[c].count + p->vehicles[i].count);
        routes += p->vehicles[i].count;
    }
    m->most_routes = (int32_t)fmin((double)routes, p->task_count);
}

/* Each table is made once, and only if a vehicle needs it. */
static void attach_tables(vrp_model *m, arena *memory) {
    const vrp_problem *p = m->rules.problem;
    vrp_table *tables = ARENA_ARRAY(memory, vrp_table, 3 * p->profile_count);
    const float **work = ARENA_ARRAY(memory, const float *, p->type_count + 1);
    int32_t *visits = ARENA_ARRAY(memory, int32_t, m->table_size);
    if (memory->failed) return;
    for (int32_t c = 0; c < m->class_count; c++) visits[m->classes[c].start.location]++;
    for (int32_t i = 0; i < p->task_count; i++) visits[p->tasks[i].location]++;
    for (vrp_class *c = m->classes; c < m->classes + m->class_count; c++) {
        const vrp_vehicle *v = &p->vehicles[c->vehicle];
        const vrp_profile *profile = &p->profiles[v->profile];
        bool measures = v->per_km > 0 || v->max_distance < INFINITY;
        const double *matrices[3] = {profile->durations, measures ? profile->distances : NULL,
                                     profile->costs};
        vrp_table *made = &tables[3 * v->profile], *own[3] = {&c->times, &c->distances, &c->costs};
        for (int k = 0; k < 3; k++) {
            if (!made[k].rows) made[k] = make_table(m, profile, matrices[k], memory);
            if (matrices[k]) *own[k] = made[k];
        }
        if (!work[v->type + 1]) work[v->type + 1] = make_work(p, v->type, visits, memory);
        c->work = work[v->type + 1];
    }
}

static vrp_window hull_of(vrp_windows windows) {
    if (!windows.count) return (vrp_window){0, INFINITY};
    return (vrp_window){windows.items[0].start, windows.items[windows.count - 1].end};
}

static void describe_tasks(vrp_model *m) {
    const vrp_problem *p = m->rules.problem;
    for (int32_t i = 0; i < p->task_count; i++) {
        const vrp_task *t = &p->tasks[i];
        bool required = t->penalty == INFINITY;
        int64_t worth = (int64_t)t->priority * (p->task_count + 1) + required;
        m->stops[i] = make_stop(m, t->location, hull_of(t->windows));
        m->request_of[i] = i - (t->kind == VRP_DELIVERY);
        m->absence[i] =
            (vrp_score){t->kind == VRP_JOB ? worth : 2 * worth, required ? 0 : t->penalty};
        for (int32_t d = 0; t->delivery && !m->rules.has_pickups && d < p->dimensions; d++) {
            m->demand[(size_t)i * (size_t)m->dimensions + (size_t)d] = t->delivery[d];
        }
    }
}

static double order_key(const vrp_model *m, int order, int32_t task) {
    const vrp_problem *p = m->rules.problem;
    const vrp_task *t = &p->tasks[task];
    vrp_window hull = hull_of(t->windows);
    double key = 0;
    switch (order) {
    case BY_DEMAND:
        for (int32_t d = 0; d < p->dimensions; d++) {
            key -= (t->delivery ? t->delivery[d] : 0) + (t->pickup ? t->pickup[d] : 0);
        }
        return key;
    case BY_FAR:
    case BY_NEAR:
        key = INFINITY;
        /* A sample of the depots is enough to order by. */
        for (int32_t c = 0; c < m->class_count; c += 1 + m->class_count / 16) {
            const vrp_vehicle *v = &p->vehicles[m->classes[c].vehicle];
            key = fmin(key, round_trip(m, v->start == VRP_NONE ? v->end : v->start, t->location));
        }
        return order == BY_FAR ? -key : key;
    case BY_WIDTH: return hull.end - hull.start;
    case BY_OPEN: return hull.start;
    case BY_CLOSE: return -hull.end;
    default:
        return -(double)m->absence[task].shortfall - t->priority -
               m->absence[task].cost / VRP_LARGEST;
    }
}

typedef struct {
    double key;
    int32_t task;
} keyed_task;

/* Equal keys get equal ranks. */
static void rank_tasks(vrp_model *m, arena *memory) {
    keyed_task *sorted = ARENA_ARRAY(memory, keyed_task, m->task_count);
    for (int order = 0; order < VRP_ORDERS; order++) {
        m->ranks[order] = ARENA_ARRAY(memory, float, m->task_count);
        if (memory->failed) return;
        for (int32_t i = 0; i < m->task_count; i++)
            sorted[i] = (keyed_task){order_key(m, order, i), i};
        qsort(sorted, (size_t)m->task_count, sizeof *sorted, compare_doubles);
        for (int32_t i = 0, rank = 0; i < m->task_count; i++) {
            if (sorted[i].key != sorted[rank].key) rank = i;
            m->ranks[order][sorted[i].task] = (float)rank / (float)m->task_count;
        }
    }
}

static void find_neighbors_in_matrix(vrp_model *m, arena *memory) {
    int32_t n = m->task_count;
    double *row = ARENA_ARRAY(memory, double, n);
    if (memory->failed) return;
    const vrp_class *c = &m->classes[0];
    vrp_table table = c->costs.rows ? c->costs : c->times;
    /* An index of one row, which is turned so that the task itself comes first. */
    nearest_index index = {.count = n, .metric = METRIC_MATRIX, .matrix = row};
    for (int32_t i = 0; i < n; i++) {
        size_t first = (size_t)m->stops[i].location * m->table_size;
        for (int32_t k = 0; k < n; k++) {
            size_t at = first + (size_t)m->stops[i + k < n ? i + k : i + k - n].location;
            row[k] = fminf(table.rows[at], table.columns[at]);
        }
        int32_t *list = &m->neighbors[(size_t)i * VRP_NEIGHBORS];
        nearest_neighbors(&index, NULL, 0, m->neighbor_count, list);
        for (int32_t k = 0; k < m->neighbor_count; k++) list[k] = (i + list[k]) % n;
    }
}

static void find_neighbors_of_points(vrp_model *m, arena *memory) {
    int32_t n = m->task_count;
    point3 *places = ARENA_ARRAY(memory, point3, n);
    int32_t *tasks = ARENA_ARRAY(memory, int32_t, n);
    /* A run of its own, since even a job that has ended needs a first plan. */
    run *unlimited = run_new();
    memory->failed |= !unlimited;
    for (int32_t i = 0; i < n && !memory->failed; i++) {
        places[i] = m->rules.places[m->stops[i].location];
        tasks[i] = i;
    }
    nearest_index index = {.count = n, .metric = m->rules.problem->metric, .places = places};
    if (!memory->failed) index.tree = kdtree_build(places, tasks, n, memory, unlimited);
    run_free(unlimited);
    for (int32_t i = 0; i < n && !memory->failed; i++) {
        int32_t *list = &m->neighbors[(size_t)tasks[i] * VRP_NEIGHBORS];
        nearest_neighbors(&index, NULL, i, m->neighbor_count, list);
        for (int32_t k = 0; k < m->neighbor_count; k++) list[k] = tasks[list[k]];
    }
}

/* How poorly `b` follows `a`: the travel, plus the least lateness, plus a share of the least wait
 * (Vidal, Crainic, Gendreau and Prins, 2013). */
static double remoteness(const vrp_model *m, int32_t a, int32_t b) {
    const double WAIT_SHARE = 0.05;
    const vrp_stop *from = &m->stops[a], *to = &m->stops[b];
    const vrp_profile *profile = first_profile(m->rules.problem);
    double travel =
        fmin(1e30, vrp_leg_between(&m->rules, profile, from->location, to->location).time);
    double taken = m->classes[0].work[a] + travel;
    return travel + fmax(0, from->open + taken - to->close) +
           WAIT_SHARE * fmax(0, to->open - from->close - taken);
}

/* A neighbour whose window is far off can seldom trade places, so it goes further down the list. */
static void sort_neighbors_by_windows(vrp_model *m) {
    for (int32_t i = 0; i < m->task_count; i++) {
        keyed_task sorted[VRP_NEIGHBORS];
        int32_t *list = &m->neighbors[(size_t)i * VRP_NEIGHBORS];
        for (int32_t k = 0; k < m->neighbor_count; k++) {
            double key = fmin(remoteness(m, i, list[k]), remoteness(m, list[k], i));
            sorted[k] = (keyed_task){key, list[k]};
        }
        qsort(sorted, (size_t)m->neighbor_count, sizeof *sorted, compare_doubles);
        for (int32_t k = 0; k < m->neighbor_count; k++) list[k] = sorted[k].task;
    }
}

void vrp_model_build(vrp_model *m, const vrp_problem *p, arena *memory) {
    size_t n = (size_t)p->task_count;
    *m = (vrp_model){.rules = vrp_rules_new(p, memory),
                     .task_count = p->task_count,
                     .dimensions = p->dimensions ? p->dimensions : 1,
                     .neighbor_count = n > VRP_NEIGHBORS ? VRP_NEIGHBORS : p->task_count - 1,
                     .table_size = (size_t)p->location_count + 1};
    m->classes = ARENA_ARRAY(memory, vrp_class, p->vehicle_count);
    m->class_of = ARENA_ARRAY(memory, int32_t, p->vehicle_count);
    m->stops = ARENA_ARRAY(memory, vrp_stop, n);
    m->request_of = ARENA_ARRAY(memory, int32_t, n);
    m->absence = ARENA_ARRAY(memory, vrp_score, n);
    m->demand = ARENA_ARRAY(memory, double, n *(size_t)m->dimensions);
    m->neighbors = ARENA_ARRAY(memory, int32_t, n * VRP_NEIGHBORS);
    if (memory->failed) return;
    m->uses = find_uses(&m->rules);
    choose_units(m);
    merge_vehicles(m);
    describe_tasks(m);
    attach_tables(m, memory);
    rank_tasks(m, memory);
    if (memory->failed || n < 2) return;
    if (first_profile(p)->durations) {
        find_neighbors_in_matrix(m, memory);
    } else {
        find_neighbors_of_points(m, memory);
    }
    bool has_windows = false;
    for (size_t i = 0; i < n; i++) has_windows |= p->tasks[i].windows.count > 0;
    if (has_windows && !memory->failed) sort_neighbors_by_windows(m);
}
