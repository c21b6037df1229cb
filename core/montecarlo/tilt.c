#include "core/montecarlo/tilt.h"

#include <math.h>
#include <string.h>

enum { FITTING_ROUNDS = 10 };
static const double ORIGINAL_SHARE = 0.05, WIDE_SHARE = 0.2;

tilt tilt_new(int dimension, arena *memory) {
    return (tilt){.dimension = dimension,
                  .means = ARENA_ARRAY(memory, double, TILT_PARTS *dimension),
                  .sds = ARENA_ARRAY(memory, double, TILT_PARTS *dimension)};
}

void tilt_transfer(tilt *t, archive *a) {
    ARCHIVE_VALUE(a, t->count);
    if (!archive_require(a, t->count >= 0 && t->count <= TILT_PARTS)) return;
    ARCHIVE_VALUE(a, t->shares);
    ARCHIVE_ARRAY(a, t->means, t->count * t->dimension);
    ARCHIVE_ARRAY(a, t->sds, t->count * t->dimension);
}

void tilt_move(const tilt *t, const double *choices, double *scores) {
    for (int lane = 0; lane < DRAW_LANES; lane++) {
        int part = 0;
        double below = 0;
        for (int k = 0; k + 1 < t->count; k++) {
            below += t->shares[k];
            part += below < choices[lane];
        }
        for (int i = 0, at = part * t->dimension; i < t->dimension; i++, at++) {
            double *z = lane_row(scores, i) + lane;
            *z = t->means[at] + t->sds[at] * *z;
        }
    }
}

/* Of a part with its share, without the constant that all normal laws have. */
static double log_height(const tilt *t, int part) {
    double sum = log(t->shares[part]);
    for (int i = 0; i < t->dimension; i++) sum -= log(t->sds[part * t->dimension + i]);
    return sum;
}

void tilt_log_weights(const tilt *t, const draw_kernel_table *kernels, const double *scores,
                      double *out) {
    double ratios[TILT_PARTS][DRAW_LANES], peaks[DRAW_LANES], totals[DRAW_LANES] = {0};
    for (int lane = 0; lane < DRAW_LANES; lane++) peaks[lane] = -INFINITY;
    for (int part = 0; part < t->count; part++) {
        double height = log_height(t, part), *ratio = ratios[part];
        for (int lane = 0; lane < DRAW_LANES; lane++) ratio[lane] = height;
        for (int i = 0, at = part * t->dimension; i < t->dimension; i++, at++) {
            const double *z = scores + (ptrdiff_t)i * DRAW_LANES;
            double mean = t->means[at], sharpness = 1 / t->sds[at];
            for (int lane = 0; lane < DRAW_LANES; lane++) {
                double apart = (z[lane] - mean) * sharpness;
                ratio[lane] += 0.5 * (z[lane] * z[lane] - apart * apart);
            }
        }
        for (int lane = 0; lane < DRAW_LANES; lane++) {
            peaks[lane] = ratio[lane] > peaks[lane] ? ratio[lane] : peaks[lane];
        }
    }
    for (int part = 0; part < t->count; part++) {
        kernels->blend(DRAW_LANES, 1, ratios[part], -1, peaks, 0, ratios[part]);
        kernels->exponentials(DRAW_LANES, ratios[part], ratios[part]);
        kernels->blend(DRAW_LANES, 1, ratios[part], 1, totals, 0, totals);
    }
    for (int lane = 0; lane < DRAW_LANES; lane++) out[lane] = -peaks[lane] - log(totals[lane]);
}

/* Clusters are fitted by expectation and maximisation, and kept in a tilt of their own. */
typedef struct {
    const double *points;
    int count;
    double worth;
    double *belonging; /* [point][cluster] */
    double *spreads;   /* the variance of all points, by coordinate */
} fitting;

static const double *point_at(const fitting *data, int dimension, int k) {
    return data->points + (ptrdiff_t)k * dimension;
}

/* One independent point's worth of the overall spread keeps a cluster from collapsing. */
static void fit_cluster(const fitting *data, tilt *t, int cluster) {
    int d = t->dimension;
    double *mean = t->means + (ptrdiff_t)cluster * d, *sd = t->sds + (ptrdiff_t)cluster * d;
    double total = 1e-9, prior = data->count / data->worth;
    memset(mean, 0, (size_t)d * sizeof *mean);
    for (int k = 0; k < data->count; k++) {
        double share = data->belonging[k * TILT_CLUSTERS + cluster];
        total += share;
        for (int i = 0; i < d; i++) mean[i] += share * point_at(data, d, k)[i];
    }
    for (int i = 0; i < d; i++) {
        mean[i] /= total;
        sd[i] = prior * data->spreads[i];
    }
    for (int k = 0; k < data->count; k++) {
        double share = data->belonging[k * TILT_CLUSTERS + cluster];
        const double *x = point_at(data, d, k);
        for (int i = 0; i < d; i++) sd[i] += share * (x[i] - mean[i]) * (x[i] - mean[i]);
    }
    for (int i = 0; i < d; i++) sd[i] = fmax(sqrt(sd[i] / (total + prior)), 1e-9);
    t->shares[cluster] = total / data->count;
}

static double squared_distance(const tilt *t, int cluster, const double *x) {
    double sum = 0;
    for (int i = 0, at = cluster * t->dimension; i < t->dimension; i++, at++) {
        double apart = (x[i] - t->means[at]) / t->sds[at];
        sum += apart * apart;
    }
    return sum;
}

/* Returns the mean log likelihood. */
static double assign_points(const fitting *data, const tilt *t) {
    double heights[TILT_CLUSTERS], sum = 0;
    for (int c = 0; c < t->count; c++) heights[c] = log_height(t, c);
    for (int k = 0; k < data->count; k++) {
        double *shares = data->belonging + (ptrdiff_t)k * TILT_CLUSTERS;
        double peak = -INFINITY, total = 0;
        for (int c = 0; c < t->count; c++) {
            shares[c] = heights[c] - 0.5 * squared_distance(t, c, point_at(data, t->dimension, k));
            peak = fmax(peak, shares[c]);
        }
        for (int c = 0; c < t->count; c++) total += shares[c] = exp(shares[c] - peak);
        for (int c = 0; c < t->count; c++) shares[c] /= total;
        sum += peak + log(total);
    }
    return sum / data->count;
}

/* Halves the cluster and coordinate with the most spread, at its mean. */
static void split_widest(const fitting *data, tilt *t) {
    int d = t->dimension, widest = 0, added = t->count++;
    for (int at = 1; at < added * d; at++) {
        if (t->shares[at / d] * t->sds[at] * t->sds[at] >
            t->shares[widest / d] * t->sds[widest] * t->sds[widest]) {
            widest = at;
        }
    }
    for (int k = 0; k < data->count; k++) {
        double *shares = data->belonging + (ptrdiff_t)k * TILT_CLUSTERS;
        shares[added] =
            point_at(data, d, k)[widest % d] > t->means[widest] ? shares[widest / d] : 0;
        shares[widest / d] -= shares[added];
    }
}

/* A narrow part alone would give heavy-tailed weights. What is within noise of the standard law is
 * left as that, so that variables that do not matter cost nothing. */
static void adopt_clusters(tilt *t, const tilt *clusters, double worth) {
    int d = t->dimension;
    t->count = 2 * clusters->count + 1;
    for (int c = 0; c < clusters->count; c++) {
        double share = (1 - ORIGINAL_SHARE) * (0.9 * clusters->shares[c] + 0.1 / clusters->count);
        double noise = 2 / sqrt(worth * clusters->shares[c]);
        int narrow = 2 * c, wide = narrow + 1;
        t->shares[narrow] = share * (1 - WIDE_SHARE);
        t->shares[wide] = share * WIDE_SHARE;
        for (int i = 0; i < d; i++) {
            double mean = clusters->means[c * d + i], sd = clusters->sds[c * d + i];
            if (fabs(mean) < noise * sd) mean = 0;
            if (fabs(sd - 1) < noise) sd = 1;
            t->means[narrow * d + i] = t->means[wide * d + i] = mean;
            t->sds[narrow * d + i] = sd;
            t->sds[wide * d + i] = fmax(sd, 1);
        }
    }
    t->shares[t->count - 1] = ORIGINAL_SHARE;
    for (int at = (t->count - 1) * d; at < t->count * d; at++) {
        t->means[at] = 0;
        t->sds[at] = 1;
    }
}

/* Keeps the number of clusters with the best Bayesian information criterion. */
static void choose_clusters(tilt *t, fitting *data, tilt *clusters) {
    int d = t->dimension;
    for (int k = 0; k < data->count; k++) data->belonging[(ptrdiff_t)k * TILT_CLUSTERS] = 1;
    for (int i = 0; i < d; i++) data->spreads[i] = data->worth < 4; /* too few to have a spread */
    clusters->count = 1;
    fit_cluster(data, clusters, 0);
    for (int i = 0; i < d; i++) data->spreads[i] = clusters->sds[i] * clusters->sds[i];
    double best = assign_points(data, clusters);
    double price = (2 * d + 1) * log(data->worth + 2) / (2 * data->worth);
    adopt_clusters(t, clusters, data->worth);
    while (clusters->count < TILT_CLUSTERS) {
        split_widest(data, clusters);
        double merit = 0;
        for (int round = 0; round < FITTING_ROUNDS; round++) {
            for (int c = 0; c < clusters->count; c++) fit_cluster(data, clusters, c);
            merit = assign_points(data, clusters) - price * (clusters->count - 1);
        }
        if (!(merit > best)) continue;
        best = merit;
        adopt_clusters(t, clusters, data->worth);
    }
}

bool tilt_fit(tilt *t, const double *points, int count, double worth) {
    arena memory = {0};
    tilt clusters = tilt_new(t->dimension, &memory);
    fitting data = {points, count, worth, ARENA_ARRAY(&memory, double, count *TILT_CLUSTERS),
                    ARENA_ARRAY(&memory, double, t->dimension)};
    bool has_room = !memory.failed;
    if (has_room) choose_clusters(t, &data, &clusters);
    arena_free(&memory);
    return has_room;
}
