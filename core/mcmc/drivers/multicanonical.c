#include "core/mcmc/drivers/multicanonical.h"

#include "core/base/log_add.h"
#include "core/base/rng.h"
#include "core/mcmc/acceptance.h"
#include "core/mcmc/drivers/tempering.h"

#include <string.h>

enum { KNOTS = 4097, BISECTIONS = 30, SHORTEST_SPAN = 128 };
static const double FINE_SPACING = 0.5; /* times the temperature */
/* For gradient kernels, the cost is made linear over this many knots at a time. */
enum { SMOOTH_KNOTS = 64 };
/* The known range ends where fewer visits than this lie beyond. */
static const double TRUSTED_VISITS = 12;
/* Beyond that range, log k is extrapolated with the slope of its first SLOPE_BASE, by at most
 * MOST_GUESS. A stronger pull would take chains out of equilibrium and bias the histogram. */
static const double SLOPE_BASE = 3, MOST_GUESS = 4;
/* Each window discounts the earlier ones by this factor: they were shorter and had worse
 * weights. */
static const double MEMORY = 0.8;
/* A chain on its way to equilibrium can make a level look so crowded that the weights bar it, and
 * no later window corrects that. So visits are dropped once they have been discounted below this.
 */
static const double FORGOTTEN_VISITS = 0.1;
/* A round trip runs between this quantile of the visited energies and its complement. */
static const double END_SHARE = 0.03;

/* The visits to the energies nearest one knot. */
typedef struct {
    double count, energy_sum;
} histogram_bin;

typedef struct {
    _Alignas(64) rng random;
    round_trip trip;
    int64_t round_trips;
    histogram_bin window[KNOTS];
} multicanonical_chain;

typedef struct {
    double steepest;
    bool two_sided, frozen;
    int windows;
    int low, high;         /* the known range, in knots */
    int cold_end, hot_end; /* of a round trip */
    double costs[KNOTS];
    histogram_bin visits[KNOTS];
    /* The log of WHAM's denominator, the sum over windows i of n_i * w_i(E) / Z_i, for n_i visits
     * under the weight w_i with normaliser Z_i. The estimate of g(E) is visits / exposure. */
    double log_exposure[KNOTS];
} wham_estimate;

struct multicanonical {
    arena memory;
    ensemble *ensemble;
    energy_table table;
    double heights[KNOTS]; /* the energy of each knot, less that of the first */
    multicanonical_chain *chains;
    wham_estimate wham;
    double log_share[KNOTS], from_below[KNOTS], from_above[KNOTS]; /* scratch */
};

/* In units of the first spacing. */
static double knot_height(int knot, int span) {
    return span == 0 || knot < span ? knot : ldexp(span + knot % span, knot / span - 1);
}

/* A table that starts near the target's energies has its finest knots there, and others as far
 * apart as it needs to reach the rest. */
static void place_knots(multicanonical *m) {
    const ensemble *e = m->ensemble;
    double range = e->levels.ceiling - e->levels.floor;
    bool may_spread = !e->target->continuous && e->levels.floor > e->energies.floor &&
                      e->levels.ceiling == e->energies.ceiling;
    int span = may_spread ? (KNOTS - 1) / 2 : 0;
    while (span > SHORTEST_SPAN &&
           e->setup.beta * range > FINE_SPACING * knot_height(KNOTS - 1, span))
        span /= 2;
    double density = knot_height(KNOTS - 1, span) / (range > 1e-290 ? range : 1);
    m->table = (energy_table){e->levels.floor, density, KNOTS, m->wham.costs, span};
    for (int k = 0; k < KNOTS; k++) m->heights[k] = knot_height(k, span) / density;
}

static double energy_between(const multicanonical *m, int knot, int other) {
    return fabs(m->heights[knot] - m->heights[other]);
}

static multicanonical *allocate(ensemble *e) {
    multicanonical *m = ARENA_OWNER(multicanonical);
    if (m) m->chains = ARENA_ARRAY(&m->memory, multicanonical_chain, e->setup.replicas);
    if (!m || m->memory.failed) {
        multicanonical_free(m);
        return NULL;
    }
    m->ensemble = e;
    place_knots(m);
    for (int i = 0; i < e->setup.replicas; i++) {
        m->chains[i].random = rng_new(e->setup.seed, ~(uint64_t)i);
        e->replicas[i].weight.table = &m->table;
    }
    return m;
}

multicanonical *multicanonical_new(ensemble *e, double steepest, bool two_sided, fault *f) {
    multicanonical *m = allocate(e);
    if (!m) return fault_no_memory_null(f);
    m->wham.steepest = steepest;
    m->wham.two_sided = two_sided;
    m->wham.low = KNOTS;
    m->wham.high = m->wham.cold_end = -1;
    for (int k = 0; k < KNOTS; k++) m->wham.log_exposure[k] = -INFINITY;
    /* A chain that starts at high energies would find neither a separate phase nor a table that
     * spans only the lowest energies. In those cases the first window runs at the target's beta. */
    bool is_partial = !e->target->continuous && e->levels.ceiling < e->energies.ceiling;
    for (int k = 0; (e->has_phases || is_partial) && k < KNOTS; k++)
        m->wham.costs[k] = e->setup.beta * m->heights[k];
    return m;
}

static double in_knots(const multicanonical *m, double energy) {
    return fmin(KNOTS - 1, fmax(0, energy_table_offset(&m->table, energy)));
}

/* The argument of the table: E, or V for a continuous target (weight.h). */
static double level_of(const multicanonical *m, int chain) {
    const ensemble *e = m->ensemble;
    const replica *at = &e->replicas[chain];
    if (!e->target->continuous) return at->energy;
    return fmin(at->energy + at->log_base / e->setup.beta, e->levels.ceiling);
}

void multicanonical_observe(multicanonical *m, int chain) {
    multicanonical_chain *c = &m->chains[chain];
    double energy = level_of(m, chain);
    if (energy == INFINITY) return;
    int knot = (int)(in_knots(m, energy) + 0.5);
    c->round_trips +=
        round_trip_update(&c->trip, knot >= m->wham.hot_end, knot <= m->wham.cold_end);
    if (m->wham.frozen) return;
    c->window[knot].count++;
    c->window[knot].energy_sum += energy;
}

/* The cost at the mean energy of the visits to a knot. */
static double bin_cost(const multicanonical *m, int knot) {
    histogram_bin b = m->wham.visits[knot];
    return b.count > 0 ? energy_table_cost(&m->table, b.energy_sum / b.count) : m->wham.costs[knot];
}

/* log(n / Z) for the newest window. Solves WHAM's self-consistency equation by bisection: the
 * window's share of the exposure must account for exactly its own n visits. */
static double window_log_scale(multicanonical *m, double count) {
    const wham_estimate *wham = &m->wham;
    if (wham->windows == 0) return log(count);
    double *odds = m->from_below, *visits = m->from_above;
    int seen = 0;
    for (int k = 0; k < KNOTS; k++) {
        if (wham->visits[k].count == 0) continue;
        visits[seen] = wham->visits[k].count;
        odds[seen++] = wham->log_exposure[k] + bin_cost(m, k);
    }
    double low = log(count) - 60, high = log(count) + 60;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2, explained = 0;
        for (int k = 0; k < seen; k++) explained += visits[k] / (1 + exp(odds[k] - middle));
        *(explained < count ? &low : &high) = middle;
    }
    return low;
}

/* The first knot from one end at which the cumulative visits reach `enough`. */
static int trusted_end(const wham_estimate *wham, int from, int step, double enough) {
    int knot = from;
    for (double visits = 0; knot + step >= 0 && knot + step < KNOTS; knot += step) {
        visits += wham->visits[knot].count;
        if (visits >= enough) break;
    }
    return knot;
}

/* Cumulative log counts of states from one end, extrapolated beyond `edge`, where the known range
 * ends on that side. */
static void count_states(const multicanonical *m, int from, int step, int edge, int far_edge,
                         double *log_k) {
    double total = -INFINITY, steepest = m->wham.steepest;
    for (int k = from; k >= 0 && k < KNOTS; k += step)
        log_k[k] = total = log_add(total, m->log_share[k]);
    int base = edge;
    while (base != far_edge && log_k[base] < log_k[edge] + SLOPE_BASE) base += step;
    double slope =
        base == edge ? steepest : (log_k[base] - log_k[edge]) / energy_between(m, base, edge);
    for (int k = from; k != edge; k += step) {
        log_k[k] =
            log_k[edge] - fmin(MOST_GUESS, fmin(slope, steepest) * energy_between(m, edge, k));
    }
}

static void set_costs(multicanonical *m) {
    wham_estimate *wham = &m->wham;
    double *costs = wham->costs, steepest = wham->steepest;
    count_states(m, 0, 1, wham->low, wham->high, m->from_below);
    if (wham->two_sided) count_states(m, KNOTS - 1, -1, wham->high, wham->low, m->from_above);
    for (int k = 0; k < KNOTS; k++) {
        costs[k] =
            wham->two_sided ? -log_add(-m->from_below[k], -m->from_above[k]) : m->from_below[k];
    }
    for (int k = 1; k < KNOTS; k++)
        costs[k] = fmax(costs[k], costs[k - 1] - steepest * energy_between(m, k, k - 1));
    for (int k = KNOTS - 2; k >= 0; k--)
        costs[k] = fmax(costs[k], costs[k + 1] - steepest * energy_between(m, k, k + 1));
    for (int k = 0; m->ensemble->target->continuous && k < KNOTS - 1; k++) {
        int first = k - k % SMOOTH_KNOTS;
        costs[k] = costs[first] +
                   (costs[first + SMOOTH_KNOTS] - costs[first]) * (k - first) / SMOOTH_KNOTS;
    }
}

/* Sets the ends of a round trip, and shifts the costs so that the next window's expected normaliser
 * is 1. */
static void set_ends(multicanonical *m) {
    double *expected = m->from_below, total = -INFINITY;
    for (int k = 0; k < KNOTS; k++)
        expected[k] = total = log_add(total, m->log_share[k] - bin_cost(m, k));
    int knot = 0;
    while (knot < KNOTS - 1 && expected[knot] < total + log(END_SHARE)) knot++;
    m->wham.cold_end = knot;
    while (knot < KNOTS - 1 && expected[knot] < total + log1p(-END_SHARE)) knot++;
    m->wham.hot_end = knot;
    for (int k = 0; k < KNOTS; k++) m->wham.costs[k] += total;
}

double multicanonical_learn(multicanonical *m) {
    wham_estimate *wham = &m->wham;
    double count = 0, outside = 0, all = 0;
    for (int i = 0; i < m->ensemble->setup.replicas; i++) {
        multicanonical_chain *c = &m->chains[i];
        for (int k = 0; k < KNOTS; k++) {
            wham->visits[k].count += c->window[k].count;
            wham->visits[k].energy_sum += c->window[k].energy_sum;
            count += c->window[k].count;
            if (k < wham->low || k > wham->high) outside += c->window[k].count;
        }
        memset(c->window, 0, sizeof c->window);
        c->round_trips = 0;
    }
    if (count == 0) return 1;
    double scale = window_log_scale(m, count);
    for (int k = 0; k < KNOTS; k++) {
        double visits = wham->visits[k].count;
        wham->log_exposure[k] = log_add(wham->log_exposure[k], scale - bin_cost(m, k));
        m->log_share[k] = visits > 0 ? log(visits) - wham->log_exposure[k] : -INFINITY;
        all += visits;
    }
    wham->windows++;
    int low = trusted_end(wham, 0, 1, fmin(TRUSTED_VISITS, all / 4));
    int high = trusted_end(wham, KNOTS - 1, -1, fmin(TRUSTED_VISITS, all / 4));
    if (low < wham->low) wham->low = low;
    if (high > wham->high) wham->high = high;
    set_costs(m);
    set_ends(m);
    for (int k = 0; k < KNOTS; k++) {
        wham->visits[k] =
            (histogram_bin){MEMORY * wham->visits[k].count, MEMORY * wham->visits[k].energy_sum};
        if (k > wham->low && wham->visits[k].count < FORGOTTEN_VISITS)
            wham->visits[k] = (histogram_bin){0};
        wham->log_exposure[k] += log(MEMORY);
    }
    double highest = wham->costs[wham->low];
    for (int k = wham->low; k <= wham->high; k++) highest = fmax(highest, wham->costs[k]);
    return outside / count * (1 + highest - wham->costs[wham->low]);
}

double multicanonical_log_z(const multicanonical *m, double beta) {
    double at_beta = -INFINITY, at_zero = -INFINITY;
    for (int k = 0; k < KNOTS; k++) {
        histogram_bin b = m->wham.visits[k];
        if (b.count == 0) continue;
        double log_share = log(b.count) - m->wham.log_exposure[k];
        at_zero = log_add(at_zero, log_share);
        at_beta = log_add(at_beta, log_share - beta * b.energy_sum / b.count);
    }
    return at_beta - at_zero;
}

/* For sampling, the table gets the slope `steepest` below the lowest known energy. The importance
 * weight then peaks at an energy that chains do visit, which keeps rejection sampling efficient. */
void multicanonical_freeze(multicanonical *m) {
    wham_estimate *wham = &m->wham;
    wham->frozen = true;
    if (m->ensemble->setup.purpose != PURPOSE_SAMPLE) return;
    int from = KNOTS - 1;
    if (wham->windows > 0) {
        histogram_bin lowest = wham->visits[wham->low];
        from = (int)ceil(in_knots(m, lowest.energy_sum / lowest.count) - 1e-6);
        /* The first segment is extrapolated below the table, so it needs that slope too. */
        if (from == 0 && m->ensemble->levels.floor > m->ensemble->energies.floor) from = 1;
    }
    for (int k = from - 1; k >= 0; k--)
        wham->costs[k] = wham->costs[k + 1] - wham->steepest * energy_between(m, k, k + 1);
}

double multicanonical_log_factor(const multicanonical *m, int chain, double beta) {
    const ensemble *e = m->ensemble;
    double level = level_of(m, chain);
    if (level == INFINITY) return -INFINITY;
    return energy_table_cost(&m->table, level) + ensemble_log_weight(e, chain, beta) -
           e->replicas[chain].log_base;
}

bool multicanonical_keeps(multicanonical *m, int chain) {
    double beta = m->wham.steepest, greatest = m->wham.costs[0] - beta * m->table.first_energy;
    double delta = greatest - multicanonical_log_factor(m, chain, beta);
    return acceptance_test(ACCEPT_METROPOLIS, delta, &m->chains[chain].random);
}

int64_t multicanonical_round_trips(const multicanonical *m, int chain) {
    return m->chains[chain].round_trips;
}

void multicanonical_serialize(multicanonical **slot, ensemble *e, archive *a) {
    if (!archive_has_part(a, *slot != NULL)) return;
    if (archive_is_restoring(a)) *slot = allocate(e);
    multicanonical *m = *slot;
    if (!archive_require(a, m != NULL)) return;
    ARCHIVE_VALUE(a, m->wham);
    ARCHIVE_ARRAY(a, m->chains, e->setup.replicas);
}

void multicanonical_free(multicanonical *m) {
    if (m) arena_free(&m->memory);
}
