#include "core/tsp/nearest.h"

enum { ANY_QUADRANT = -1, NO_QUADRANT = QUADRANTS };
/* More would leave only the very outermost stops of a cluster a way out of it. */
enum { FIRST_GUIDES = 3 };

typedef struct {
    const tsp_atlas *atlas;
    const stop_set *among;
    int32_t from;
    tsp_point at;
    int quadrant, axes[2];
    int wanted, found;
    double reach; /* of the farthest stop that is kept, once there are enough */
    double ranks[NEAREST_MAX];
    int32_t *stops;
} query;

stop_set stop_set_new(const tsp_atlas *a, arena *memory) {
    return (stop_set){a, ARENA_ARRAY(memory, bool, a->problem.count),
                      ARENA_ARRAY(memory, int32_t, 2 * a->tree.leaves)};
}

void stop_set_put(stop_set *set, int32_t stop, bool present) {
    if (set->has[stop] == present) return;
    set->has[stop] = present;
    if (set->atlas->problem.matrix || !set->held) return;
    for (int32_t box = kdtree_leaf_of(&set->atlas->tree, stop); box > 0; box /= 2) {
        set->held[box] += present ? 1 : -1;
    }
}

/* Orders steps as the metric does, at less cost. */
static inline double rank_of(tsp_metric metric, tsp_point step) {
    if (metric == METRIC_MANHATTAN || metric == METRIC_CHEBYSHEV) return tsp_norm(metric, step);
    return step.x * step.x + step.y * step.y + step.z * step.z;
}

static inline void keep(query *q, int32_t stop, double rank) {
    int i = q->found < q->wanted ? q->found++ : q->found - 1;
    for (; i > 0 && q->ranks[i - 1] > rank; i--) {
        q->ranks[i] = q->ranks[i - 1];
        q->stops[i] = q->stops[i - 1];
    }
    q->ranks[i] = rank;
    q->stops[i] = stop;
    if (q->found == q->wanted) q->reach = q->ranks[q->found - 1];
}

/* On the globe, quadrants are taken on the two axes that lie closest to the ground. */
static void choose_axes(const tsp_problem *p, tsp_point at, int axes[2]) {
    bool on_globe = p->metric == METRIC_HAVERSINE || p->metric == METRIC_TSPLIB_GEO;
    double x = fabs(at.x), y = fabs(at.y), z = fabs(at.z);
    int up = !on_globe || (z >= x && z >= y) ? 2 : x >= y ? 0 : 1;
    axes[0] = (up + 1) % 3;
    axes[1] = (up + 2) % 3;
}

/* Each quadrant owns one of its two borders, so that a row of points fills two of them. */
static inline bool reaches_quadrant(const query *q, const tsp_point *low, const tsp_point *high) {
    double x = point_axis(&q->at, q->axes[0]), y = point_axis(&q->at, q->axes[1]);
    switch (q->quadrant) {
    case 0: return point_axis(high, q->axes[0]) > x && point_axis(high, q->axes[1]) >= y;
    case 1: return point_axis(low, q->axes[0]) <= x && point_axis(high, q->axes[1]) > y;
    case 2: return point_axis(low, q->axes[0]) < x && point_axis(low, q->axes[1]) <= y;
    case 3: return point_axis(high, q->axes[0]) >= x && point_axis(low, q->axes[1]) < y;
    default: return true;
    }
}

static inline double rank_of_box(const query *q, int32_t index) {
    const kd_box *box = &q->atlas->tree.boxes[index];
    if (q->among && q->among->held[index] == 0) return INFINITY;
    if (!reaches_quadrant(q, &box->low, &box->high)) return INFINITY;
    return rank_of(q->atlas->problem.metric, kd_gap(box, q->at));
}

static void search_box(query *q, int32_t index) {
    const tsp_problem *p = &q->atlas->problem;
    if (index < q->atlas->tree.leaves) {
        double ranks[2] = {rank_of_box(q, 2 * index), rank_of_box(q, 2 * index + 1)};
        int nearer = ranks[1] < ranks[0];
        if (ranks[nearer] < q->reach) search_box(q, 2 * index + nearer);
        if (ranks[!nearer] < q->reach) search_box(q, 2 * index + !nearer);
        return;
    }
    const kd_box *box = &q->atlas->tree.boxes[index];
    for (int32_t stop = box->begin; stop < box->end; stop++) {
        const tsp_point *place = &p->places[stop];
        double rank = rank_of(p->metric, tsp_step(q->at, *place));
        if (rank >= q->reach || stop == q->from || (q->among && !q->among->has[stop])) continue;
        if (reaches_quadrant(q, place, place)) keep(q, stop, rank);
    }
}

static void search_tree(query *q) {
    int32_t box = kdtree_leaf_of(&q->atlas->tree, q->from);
    search_box(q, box);
    for (; box > 1; box /= 2) {
        if (rank_of_box(q, box ^ 1) < q->reach) search_box(q, box ^ 1);
    }
}

/* Begins after `from`, so that on ties the stops do not all choose the same neighbours. */
static void search_row(query *q) {
    const tsp_problem *p = &q->atlas->problem;
    const double *row = &p->matrix[(size_t)q->from * (size_t)p->count], *spur = q->atlas->spur;
    for (int32_t i = 1, stop = q->from + 1; i < p->count; i++, stop++) {
        if (stop == p->count) stop = 0;
        double rank = spur ? row[stop] - spur[stop] : row[stop];
        if (rank >= q->reach && q->found == q->wanted) continue;
        if (!q->among || q->among->has[stop]) keep(q, stop, rank);
    }
}

static void begin_query(query *q, const tsp_atlas *a, int32_t from, int wanted, int32_t *out) {
    q->atlas = a;
    q->among = NULL;
    q->from = from;
    q->quadrant = ANY_QUADRANT;
    q->wanted = wanted;
    q->found = 0;
    q->reach = INFINITY;
    q->stops = out;
    q->at = a->problem.matrix ? (tsp_point){0} : a->problem.places[from];
    choose_axes(&a->problem, q->at, q->axes);
}

int tsp_nearest(const tsp_atlas *a, const stop_set *among, int32_t from, int wanted, int32_t *out) {
    query q;
    begin_query(&q, a, from, wanted, out);
    q.among = among;
    if (a->problem.matrix) {
        search_row(&q);
    } else {
        search_tree(&q);
    }
    return q.found;
}

int tsp_quadrant(const tsp_atlas *a, int32_t from, int32_t to) {
    int axes[2];
    choose_axes(&a->problem, a->problem.places[from], axes);
    tsp_point step = tsp_step(a->problem.places[from], a->problem.places[to]);
    double x = point_axis(&step, axes[0]), y = point_axis(&step, axes[1]);
    return ((x <= 0) & (y > 0)) + 2 * ((x < 0) & (y <= 0)) + 3 * ((x >= 0) & (y < 0)) +
           NO_QUADRANT * ((x == 0) & (y == 0));
}

int tsp_cover_quadrants(const tsp_atlas *a, int32_t from, int32_t *list, int count) {
    bool covered[NO_QUADRANT + 1] = {false};
    for (int i = 0; i < count; i++) covered[tsp_quadrant(a, from, list[i])] = true;
    for (int quadrant = 0; quadrant < QUADRANTS; quadrant++) {
        if (covered[quadrant]) continue;
        query q;
        begin_query(&q, a, from, 1, &list[count]);
        q.quadrant = quadrant;
        search_tree(&q);
        count += q.found;
    }
    return count;
}

/* Keeps those of the stops that are not `via`, and to which it does not lead. */
static int32_t drop_beyond(const tsp_atlas *a, int32_t from, int32_t via, int32_t *stops,
                           int32_t count) {
    int32_t kept = 0;
    for (int32_t i = 0; i < count; i++) {
        int32_t stop = stops[kept] = stops[i];
        kept += (stop != via) & !tsp_leads_to(a, from, via, stop);
    }
    return kept;
}

int tsp_cover_directions(const tsp_atlas *a, int32_t from, int32_t *list, int count,
                         int32_t *spare) {
    int32_t left = 0;
    /* In the order of search_row, and for the same reason. */
    for (int32_t i = 1, stop = from + 1; i < a->problem.count; i++, stop++) {
        if (stop == a->problem.count) stop = 0;
        spare[left] = stop;
        left += tsp_distance(&a->problem, from, stop) < INFINITY;
    }
    for (int i = 0; i < count && i < FIRST_GUIDES; i++)
        left = drop_beyond(a, from, list[i], spare, left);
    for (int listed = count; left > 0 && count < listed + QUADRANTS;) {
        int32_t nearest = spare[0];
        for (int32_t i = 1; i < left; i++) {
            if (tsp_scaled_length(a, from, spare[i]) < tsp_scaled_length(a, from, nearest))
                nearest = spare[i];
        }
        bool is_new = true;
        for (int i = 0; i < listed; i++) is_new &= list[i] != nearest;
        if (is_new) list[count++] = nearest;
        left = drop_beyond(a, from, nearest, spare, left);
    }
    return count;
}
