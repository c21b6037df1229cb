#include "core/qap/memetic.h"

#include "core/base/costs.h"
#include "core/mcmc/drivers/temperature.h"

#include <math.h>
#include <string.h>

enum { MOST_RISES = 1024, TABLES = 4 };
/* In the first run an improvement lasts as long as this many tabu moves for each item. It doubles
 * in each further run. */
static const double FIRST_LENGTH = 3;
/* A run ends after this many children for each member, of which none entered the better half. */
enum { PATIENCE = 3 };
/* Annealing goes from accepting this share of the uphill swaps at a local minimum to accepting one
 * of them. A child starts cooler, so that it keeps what its parents share. */
static const double HOT_ACCEPTANCE = 0.03, CHILD_TEMPERATURE_RATIO = 0.5;
/* States are close if they differ in at most this share of the positions. */
static const double CLOSE = 0.1;
/* Each method keeps a share of the improvements, in case it does better later. */
static const double LEAST_SHARE = 0.15, SUCCESS_DECAY = 0.9;

void qap_memetic_init(qap_memetic *m, const qap_problem *q, const float *thresholds, rng r,
                      arena *memory) {
    size_t table = (size_t)q->size * q->stride;
    *m = (qap_memetic){{q, thresholds, .at = {.rng = r, .best_cost = INFINITY}},
                       SIMD_CHOOSE(qap_local_search)};
    qap_search *s = &m->search;
    s->p = ARENA_ARRAY(memory, int32_t, q->size);
    s->best = ARENA_ARRAY(memory, int32_t, q->size);
    s->placed = ARENA_ARRAY(memory, double, table);
    s->free_at = ARENA_ARRAY(memory, double, table);
    s->changes = ARENA_ARRAY(memory, double, table);
    s->allowed_at = ARENA_ARRAY(memory, double, table);
    double **vectors[] = {&s->own, &s->u[0], &s->u[1], &s->v[0], &s->v[1], &s->w[0], &s->w[1]};
    for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++)
        *vectors[k] = ARENA_ARRAY(memory, double, q->stride);
    m->members = ARENA_ARRAY(memory, int32_t, (size_t)QAP_MEMBERS * q->size);
    m->scratch = ARENA_ARRAY(memory, int32_t, 2 * (size_t)q->size);
    m->rises = ARENA_ARRAY(memory, double, MOST_RISES);
}

size_t qap_memetic_bytes(const qap_problem *q) {
    return ((size_t)(TABLES * q->size + 2 * QAP_MEMBERS) * q->stride + MOST_RISES) * sizeof(double);
}

static int32_t *member(const qap_memetic *m, int index) {
    return m->members + (size_t)index * m->search.q->size;
}

/* Each position takes the item of one parent or the other, and a random one if that is in use. */
static void cross(qap_memetic *m) {
    qap_search *s = &m->search;
    int32_t size = s->q->size, *is_used = m->scratch, *left = m->scratch + size, count = 0;
    int first = rng_below(&s->at.rng, QAP_MEMBERS),
        second = (first + 1 + rng_below(&s->at.rng, QAP_MEMBERS - 1)) % QAP_MEMBERS;
    memset(is_used, 0, (size_t)size * sizeof *is_used);
    for (int32_t i = 0; i < size; i++) {
        int32_t item = member(m, rng_bits(&s->at.rng) & 1 ? first : second)[i];
        s->p[i] = is_used[item] ? -1 : item;
        is_used[item] = true;
    }
    for (int32_t item = 0; item < size; item++) {
        if (!is_used[item]) left[count++] = item;
    }
    rng_shuffle(&s->at.rng, left, count);
    for (int32_t i = 0; i < size; i++) {
        if (s->p[i] < 0) s->p[i] = left[--count];
    }
}

/* The temperatures come from the swaps' changes at a state that a tabu search has reached. */
static void choose_temperatures(qap_memetic *m) {
    const qap_search *s = &m->search;
    int32_t size = s->q->size;
    int count = 0;
    for (int k = 0; k < MOST_RISES; k++) {
        int32_t r = rng_below(&m->search.at.rng, size), t = rng_below(&m->search.at.rng, size);
        double change =
            r == t ? 0 : s->changes[r < t ? r * s->q->stride + t : t * s->q->stride + r];
        if (change > 1e-12 * fabs(s->at.cost) && change < s->q->penalty / 2)
            m->rises[count++] = change;
    }
    if (count == 0) m->rises[count++] = 1;
    m->at.hot = temperature_for_acceptance(m->rises, count, HOT_ACCEPTANCE);
    m->at.cold = fmin(m->at.hot, temperature_for_acceptance(m->rises, count, 2.0 / size / size));
}

static qap_method choose_method(qap_memetic *m) {
    if (m->at.hot == 0) return QAP_TABU;
    const double *successes = m->at.successes;
    double tabu = successes[QAP_TABU], both = tabu + successes[QAP_ANNEALING];
    double share = LEAST_SHARE + (1 - 2 * LEAST_SHARE) * (both > 0 ? tabu / both : 0.5);
    return rng_uniform(&m->search.at.rng) < share ? QAP_TABU : QAP_ANNEALING;
}

static void begin_improvement(qap_memetic *m) {
    qap_search *s = &m->search;
    int32_t size = s->q->size;
    bool is_first = m->at.hot == 0;
    if (m->at.member_count == QAP_MEMBERS) {
        cross(m);
    } else {
        for (int32_t i = 0; i < size; i++)
            s->p[i] = is_first && m->init ? (int32_t)m->init[i] - 1 : i;
        if (!is_first || !m->init) rng_shuffle(&s->at.rng, s->p, size);
    }
    m->kernels->start(s);
    m->at.method = choose_method(m);
    if (m->at.method == QAP_TABU) m->kernels->start_tabu(s);
    double tabu_move = size * (2 * NANOSECONDS_QAP_ENTRY * size + 5 * NANOSECONDS_QAP_SWAP);
    m->at.length = size * tabu_move * (is_first ? 1 : ldexp(FIRST_LENGTH, m->at.runs));
    m->at.began = s->at.nanoseconds;
    m->at.is_improving = true;
}

/* The member that the search's best state competes with: the closest if it is close, or else the
 * worst. */
static int member_to_replace(const qap_memetic *m) {
    int32_t size = m->search.q->size, least = (int32_t)(CLOSE * size) + 1;
    int worst = 0, closest = -1;
    for (int k = 0; k < QAP_MEMBERS; k++) {
        int32_t distance = 0;
        for (int32_t i = 0; i < size; i++) distance += member(m, k)[i] != m->search.best[i];
        if (distance < least) least = distance, closest = k;
        if (m->at.costs[k] > m->at.costs[worst]) worst = k;
    }
    return closest >= 0 ? closest : worst;
}

static double best_member_cost(const qap_memetic *m) {
    double least = INFINITY;
    for (int k = 0; k < m->at.member_count; k++) least = fmin(least, m->at.costs[k]);
    return least;
}

static qap_event end_improvement(qap_memetic *m) {
    const qap_search *s = &m->search;
    m->at.is_improving = false;
    if (m->at.hot == 0) choose_temperatures(m);
    double cost = qap_cost(s->q, s->best);
    int better = 0;
    for (int k = 0; k < m->at.member_count; k++) better += cost < m->at.costs[k];
    double *success = &m->at.successes[m->at.method];
    *success = SUCCESS_DECAY * *success + (double)better / fmax(1, m->at.member_count);

    bool is_new = m->at.member_count < QAP_MEMBERS;
    int place = is_new ? m->at.member_count++ : member_to_replace(m);
    m->at.stale++;
    if (is_new || cost < m->at.costs[place]) {
        if (is_new || 2 * better > QAP_MEMBERS) m->at.stale = 0;
        m->at.costs[place] = cost;
        memcpy(member(m, place), s->best, (size_t)s->q->size * sizeof *s->best);
    }
    if (m->at.stale < PATIENCE * QAP_MEMBERS) return QAP_IMPROVED;
    m->at.run_cost = best_member_cost(m);
    m->at.runs++;
    m->at.member_count = m->at.stale = 0;
    return QAP_RUN_ENDED;
}

qap_event qap_memetic_advance(qap_memetic *m, double nanoseconds, uint64_t swaps, double stop_at) {
    qap_search *s = &m->search;
    if (!m->at.is_improving) begin_improvement(m);
    double hot = m->at.hot * (m->at.member_count == QAP_MEMBERS ? CHILD_TEMPERATURE_RATIO : 1);
    while (s->at.nanoseconds < nanoseconds && s->at.swaps < swaps && s->at.best_cost > stop_at) {
        double done = (s->at.nanoseconds - m->at.began) / m->at.length;
        if (done >= 1) return end_improvement(m);
        if (m->at.method == QAP_TABU) {
            m->kernels->tabu_move(s);
        } else {
            /* The inverse temperature rises evenly. */
            m->kernels->anneal_row(s, 1 / ((1 - done) / hot + done / m->at.cold));
        }
    }
    return QAP_PAUSED;
}

static void serialize_items(int32_t *items, size_t count, int32_t size, archive *a) {
    ARCHIVE_ARRAY(a, items, count);
    for (size_t i = 0; i < count; i++) archive_require(a, items[i] >= 0 && items[i] < size);
}

void qap_memetic_serialize(qap_memetic *m, archive *a) {
    qap_search *s = &m->search;
    int32_t size = s->q->size;
    ARCHIVE_VALUE(a, m->at);
    ARCHIVE_VALUE(a, s->at);
    serialize_items(s->p, size, size, a);
    serialize_items(s->best, size, size, a);
    serialize_items(m->members, (size_t)QAP_MEMBERS * size, size, a);
    ARCHIVE_ARRAY(a, s->own, size);
    double *tables[TABLES] = {s->placed, s->free_at, s->changes, s->allowed_at};
    for (int k = 0; k < TABLES; k++) ARCHIVE_ARRAY(a, tables[k], (size_t)size * s->q->stride);
    archive_require(
        a, (unsigned)m->at.member_count <= QAP_MEMBERS && (unsigned)m->at.method < QAP_METHODS &&
               (uint32_t)s->at.row < (uint32_t)size && (uint32_t)s->at.r < (uint32_t)size &&
               (uint32_t)s->at.s < (uint32_t)size);
}
