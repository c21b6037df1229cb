#include "core/geometry/nearest.h"

enum { NO_QUADRANT = QUADRANTS };
/* The neighbours whose directions count as covered. With more, only the outermost stops of a
 * cluster would get an edge out of it. */
enum { FIRST_DIRECTIONS = 3 };

typedef struct {
    const nearest_index *index;
    const nearest_subset *among;
    int32_t from;
    point3 at;
    int wanted, found;
    double radius; /* of the farthest stop that is kept, once there are enough */
    double *ranks;
    int32_t *stops;
} nearest_query;

nearest_subset nearest_subset_new(const nearest_index *index, arena *memory) {
    return (nearest_subset){index, ARENA_ARRAY(memory, bool, index->count),
                            ARENA_ARRAY(memory, int32_t, 2 * index->tree.leaves)};
}

void nearest_subset_put(nearest_subset *set, int32_t stop, bool present) {
    if (set->has[stop] == present) return;
    set->has[stop] = present;
    if (set->index->matrix || !set->held) return;
    for (int32_t box = kdtree_leaf_of(&set->index->tree, stop); box > 0; box /= 2) {
        set->held[box] += present ? 1 : -1;
    }
}

/* A cheaper key that sorts vectors as their lengths do. */
static inline double rank_of(point_metric metric, point3 step) {
    if (metric == METRIC_MANHATTAN || metric == METRIC_CHEBYSHEV) return point_norm(metric, step);
    return step.x * step.x + step.y * step.y + step.z * step.z;
}

static inline void keep(nearest_query *q, int32_t stop, double rank) {
    int i = q->found < q->wanted ? q->found++ : q->found - 1;
    for (; i > 0 && q->ranks[i - 1] > rank; i--) {
        q->ranks[i] = q->ranks[i - 1];
        q->stops[i] = q->stops[i - 1];
    }
    q->ranks[i] = rank;
    q->stops[i] = stop;
    if (q->found == q->wanted) q->radius = q->ranks[q->found - 1];
}

static inline double rank_of_box(const nearest_query *q, int32_t box_id) {
    const kd_box *box = &q->index->tree.boxes[box_id];
    if (q->among && q->among->held[box_id] == 0) return INFINITY;
    return rank_of(q->index->metric, kd_gap(box, q->at));
}

static void search_box(nearest_query *q, int32_t box_id) {
    const nearest_index *p = q->index;
    if (box_id < q->index->tree.leaves) {
        double ranks[2] = {rank_of_box(q, 2 * box_id), rank_of_box(q, 2 * box_id + 1)};
        int nearer = ranks[1] < ranks[0];
        if (ranks[nearer] < q->radius) search_box(q, 2 * box_id + nearer);
        if (ranks[!nearer] < q->radius) search_box(q, 2 * box_id + !nearer);
        return;
    }
    const kd_box *box = &q->index->tree.boxes[box_id];
    for (int32_t stop = box->begin; stop < box->end; stop++) {
        double rank = rank_of(p->metric, point_step(q->at, p->places[stop]));
        if (rank >= q->radius || stop == q->from || (q->among && !q->among->has[stop])) continue;
        keep(q, stop, rank);
    }
}

static void search_tree(nearest_query *q) {
    int32_t box = kdtree_leaf_of(&q->index->tree, q->from);
    search_box(q, box);
    for (; box > 1; box /= 2) {
        if (rank_of_box(q, box ^ 1) < q->radius) search_box(q, box ^ 1);
    }
}

/* Begins after `from`, so that on ties the stops do not all choose the same neighbours. */
static void search_row(nearest_query *q) {
    const nearest_index *p = q->index;
    const double *row = &p->matrix[(size_t)q->from * (size_t)p->count],
                 *node_offset = q->index->node_offset;
    for (int32_t i = 1, stop = q->from + 1; i < p->count; i++, stop++) {
        if (stop == p->count) stop = 0;
        double rank = node_offset ? row[stop] - node_offset[stop] : row[stop];
        if (rank >= q->radius && q->found == q->wanted) continue;
        if (!q->among || q->among->has[stop]) keep(q, stop, rank);
    }
}

int nearest_neighbors(const nearest_index *index, const nearest_subset *among, int32_t from,
                      int wanted, int32_t *out) {
    double ranks[NEAREST_MAX];
    nearest_query q = {index, among, from, .wanted = wanted, .radius = INFINITY, ranks, out};
    if (!index->matrix) q.at = index->places[from];
    if (index->matrix) {
        search_row(&q);
    } else {
        search_tree(&q);
    }
    return q.found;
}

int nearest_quadrant(const nearest_index *index, int32_t from, int32_t to) {
    int axes[3];
    nearest_axes(index, index->places[from], axes);
    point3 step = point_step(index->places[from], index->places[to]);
    double x = point_axis(&step, axes[0]), y = point_axis(&step, axes[1]);
    return ((x <= 0) & (y > 0)) + 2 * ((x < 0) & (y <= 0)) + 3 * ((x >= 0) & (y < 0)) +
           NO_QUADRANT * ((x == 0) & (y == 0));
}

static double reduced_entry(const nearest_index *index, int32_t from, int32_t to) {
    const double *offset = index->node_offset;
    return nearest_entry(index, from, to) - (offset ? offset[from] + offset[to] : 0);
}

/* Removes `via`, and the stops that it leads towards. Returns how many are left. */
static int32_t drop_beyond(const nearest_index *index, int32_t from, int32_t via, int32_t *stops,
                           int32_t count) {
    int32_t kept = 0;
    for (int32_t i = 0; i < count; i++) {
        int32_t stop = stops[kept] = stops[i];
        kept += (stop != via) & !nearest_leads_to(index, from, via, stop);
    }
    return kept;
}

int nearest_add_directions(const nearest_index *index, int32_t from, int32_t *list, int count,
                           int32_t *spare) {
    int32_t left = 0;
    /* Begins after `from`, as search_row does, to spread ties. */
    for (int32_t i = 1, stop = from + 1; i < index->count; i++, stop++) {
        if (stop == index->count) stop = 0;
        spare[left] = stop;
        left += nearest_entry(index, from, stop) < INFINITY;
    }
    for (int i = 0; i < count && i < FIRST_DIRECTIONS; i++)
        left = drop_beyond(index, from, list[i], spare, left);
    for (int listed = count; left > 0 && count < listed + QUADRANTS;) {
        int32_t nearest = spare[0];
        for (int32_t i = 1; i < left; i++) {
            if (reduced_entry(index, from, spare[i]) < reduced_entry(index, from, nearest))
                nearest = spare[i];
        }
        bool is_new = true;
        for (int i = 0; i < listed; i++) is_new &= list[i] != nearest;
        if (is_new) list[count++] = nearest;
        left = drop_beyond(index, from, nearest, spare, left);
    }
    return count;
}
