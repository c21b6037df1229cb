#include "core/geometry/quadrant_neighbors.h"

#include "core/base/vector.h"

/* A key is a rank whose low half is replaced by |4 (to - from) + 1|. Keys are distinct, and sort as
 * doubles do. A point's key for itself is the least. */
static const int64_t LOW_HALF = UINT32_MAX;

typedef struct {
    const nearest_index *index;
    int axes[3], wanted;
    f64v at[3], number;
    f64v nearest[NEAREST_MAX + 1], in_quadrant[QUADRANTS]; /* keys; the point itself is first */
} vector_query;

/* How a box, or a point, lies from each lane's point. */
typedef struct {
    f64v key; /* at most that of any point in it */
    i64v reaches[QUADRANTS];
} box_view;

static inline f64v gap(f64v below, f64v above) {
    return vector_greater(vector_greater(below, -above), (f64v){0});
}

/* Sorts vectors as their lengths do. */
static inline f64v rank_of(point_metric metric, f64v x, f64v y, f64v z) {
    if (metric == METRIC_MANHATTAN) return x + y + z;
    if (metric == METRIC_CHEBYSHEV) return vector_greater(vector_greater(x, y), z);
    return x * x + y * y + z * z;
}

static inline __attribute__((always_inline)) box_view
view(const vector_query *q, const point3 *low, const point3 *high, int32_t first, int32_t last) {
    f64v from[3], to[3], apart[3];
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        from[i] = point_axis(low, q->axes[i]) - q->at[i];
        to[i] = point_axis(high, q->axes[i]) - q->at[i];
        apart[i] = low == high ? (f64v)((i64v)from[i] & INT64_MAX) : gap(from[i], to[i]);
    }
    f64v rank = rank_of(q->index->metric, apart[0], apart[1], apart[2]);
    f64v tie = gap(4.0 * first + 1 - q->number, 4.0 * last + 1 - q->number) + 0x1p52;
    /* Each quadrant owns one of its two borders, as in nearest_quadrant. */
    return (box_view){(f64v)(((i64v)rank & ~LOW_HALF) | ((i64v)tie & LOW_HALF)),
                      {(to[0] > 0) & (to[1] >= 0), (from[0] <= 0) & (to[1] > 0),
                       (from[0] < 0) & (from[1] <= 0), (to[0] >= 0) & (from[1] < 0)}};
}

static inline f64v key_where(i64v mask, f64v key) {
    return (f64v)((mask & (i64v)key) | (~mask & (i64v)((f64v){0} + INFINITY)));
}

static void search_leaf(vector_query *q, const kd_box *leaf) {
    for (int32_t point = leaf->begin; point < leaf->end; point++) {
        const point3 *place = &q->index->places[point];
        box_view v = view(q, place, place, point, point);
#pragma GCC unroll 4
        for (int i = 0; i < QUADRANTS; i++)
            q->in_quadrant[i] = vector_lesser(q->in_quadrant[i], key_where(v.reaches[i], v.key));
        for (int i = q->wanted; i > 0; i--)
            q->nearest[i] = vector_lesser(q->nearest[i], vector_greater(q->nearest[i - 1], v.key));
        q->nearest[0] = vector_lesser(q->nearest[0], v.key);
    }
}

static void search_box(vector_query *q, int32_t id) {
    const kdtree *t = &q->index->tree;
    const kd_box *box = &t->boxes[id];
    box_view v = view(q, &box->low, &box->high, box->begin, box->end - 1);
    f64v radius = q->nearest[q->wanted];
#pragma GCC unroll 4
    for (int i = 0; i < QUADRANTS; i++)
        radius = vector_greater(radius, (f64v)(v.reaches[i] & (i64v)q->in_quadrant[i]));
    if (!vector_less_bits(v.key, radius)) return;
    if (id >= t->leaves) {
        search_leaf(q, box);
        return;
    }
    point3 at = q->index->places[(int32_t)(q->number[0] / 4)];
    point3 left = kd_gap(&t->boxes[2 * id], at), right = kd_gap(&t->boxes[2 * id + 1], at);
    double lead = (left.x + left.y + left.z) - (right.x + right.y + right.z);
    int nearer = lead > 0 || (lead == 0 && q->number[0] >= 4.0 * box->end);
    search_box(q, 2 * id + nearer);
    search_box(q, 2 * id + !nearer);
}

static inline int32_t point_of(const vector_query *q, f64v keys, int lane) {
    int64_t tie = ((i64v)keys)[lane] & LOW_HALF;
    return (int32_t)(((int64_t)q->number[lane] + (tie % 4 == 1 ? tie : -tie) - 1) / 4);
}

static void write_list(const vector_query *q, int lane, int32_t *list) {
    int count = 0;
    for (int i = 1; i <= q->wanted && q->nearest[i][lane] < INFINITY; i++)
        list[count++] = point_of(q, q->nearest[i], lane);
    for (int i = 0; i < QUADRANTS; i++) {
        double key = q->in_quadrant[i][lane];
        list[count] = point_of(q, q->in_quadrant[i], lane);
        count += (key > q->nearest[q->wanted][lane]) & (key < INFINITY);
    }
    while (count < q->wanted + QUADRANTS) list[count++] = -1;
}

void SIMD_NAME(quadrant_neighbors)(const nearest_index *index, int32_t leaf, int wanted,
                                   int32_t *lists) {
    const kd_box *own = &index->tree.boxes[leaf];
    vector_query q;
    q.index = index;
    q.wanted = wanted;
    for (int32_t first = own->begin; first < own->end; first += VECTOR_DOUBLES) {
        nearest_axes(index, index->places[own->begin], q.axes);
        for (int lane = 0; lane < VECTOR_DOUBLES; lane++) {
            int32_t point = first + lane < own->end ? first + lane : first;
            for (int i = 0; i < 3; i++)
                q.at[i][lane] = point_axis(&index->places[point], q.axes[i]);
            q.number[lane] = 4.0 * point;
        }
        for (int i = 0; i <= wanted; i++) q.nearest[i] = (f64v){0} + INFINITY;
        for (int i = 0; i < QUADRANTS; i++) q.in_quadrant[i] = (f64v){0} + INFINITY;
        search_leaf(&q, own);
        for (int32_t box = leaf; box > 1; box /= 2) search_box(&q, box ^ 1);
        for (int lane = 0; lane < VECTOR_DOUBLES && first + lane < own->end; lane++)
            write_list(&q, lane, lists + (size_t)(first + lane) * (size_t)(wanted + QUADRANTS));
    }
}
