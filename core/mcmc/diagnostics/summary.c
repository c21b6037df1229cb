/* The split chains are filled in turn with the draws themselves, the two tail indicators, the
 * normal scores, and the normal scores of the folded draws. One sort serves all five. */
#include "core/mcmc/diagnostics/summary.h"

#include "core/base/normal.h"
#include "core/mcmc/diagnostics/pareto.h"
#include "core/mcmc/diagnostics/ranks.h"
#include "core/mcmc/moments.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    FEWEST_FOR_RHAT = 2, /* draws in half a chain */
    FEWEST_FOR_ESS = 6,
    FIRST_DRAWS = 32,
    FEWEST_FOR_THREADS = 8192, /* draws of all columns */
};

/* The index of the middle draw of a chain of odd length, which is in neither half. */
static const uint32_t NO_INDEX = UINT32_MAX;

typedef struct {
    arena memory;
    int chains;
    size_t kept;               /* by each chain */
    size_t count, split_count; /* draws in all the chains, and in all the halves */
    ranked *sorted, *spare;
    double *excesses;
    double *scores; /* by twice the rank; 0 until first needed */
    autocovariance halves;
} summary_workspace;

/* W and V of summary.h. */
typedef struct {
    double within, overall;
} variance_estimates;

static bool workspace_init(summary_workspace *w, const draws *d) {
    w->chains = draws_chains(d);
    w->kept = (size_t)draws_kept(d);
    size_t count = w->count = w->kept * (size_t)w->chains;
    w->split_count = w->kept / 2 * 2 * (size_t)w->chains;
    w->sorted = ARENA_ARRAY(&w->memory, ranked, count);
    w->spare = ARENA_ARRAY(&w->memory, ranked, count);
    w->scores = ARENA_ARRAY(&w->memory, double, 2 * count);
    w->excesses = ARENA_ARRAY(&w->memory, double, count / 2);
    w->halves = autocovariance_new(2 * w->chains, w->kept / 2, &w->memory);
    return !w->memory.failed;
}

/* Subtracts each half's mean from it. A constant half becomes exactly zero. */
static variance_estimates centre_halves(autocovariance *halves) {
    size_t length = halves->length;
    int count = halves->series_count;
    double squares = 0, mean_of_means = 0, between = 0;
    for (int half = 0; half < count; half++) {
        double *x = autocovariance_series(halves, half);
        series_sums own = halves->loops->sums_about(x, length, x[0], 1);
        squares += own.squares - own.sum * own.sum / (double)length;
        double mean = x[0] + own.sum / (double)length, step = mean - mean_of_means;
        halves->loops->shift(x, x, length, mean, 1);
        mean_of_means += step / (half + 1);
        between += step * (mean - mean_of_means);
    }
    autocovariance_reset(halves);
    double variance = squares / count / (double)length;
    return (variance_estimates){variance * (double)length / (double)(length - 1),
                                variance + between / (count - 1)};
}

static double rhat_of(variance_estimates s) {
    return s.within > 0 ? sqrt(s.overall / s.within) : s.overall > 0 ? INFINITY : NAN;
}

static double correlation_at(autocovariance *halves, variance_estimates s, size_t lag) {
    return 1 - (s.within - autocovariance_at(halves, lag)) / s.overall;
}

/* Geyer's initial monotone sequence: adds up rho(2t) + rho(2t + 1) while that is positive, capping
 * each pair at the one before. */
static double ess_of(autocovariance *halves, variance_estimates s) {
    if (halves->length < FEWEST_FOR_ESS || !(s.within > 0)) return NAN;
    double even = 1, odd = correlation_at(halves, s, 1), least = INFINITY, sum = 0;
    for (size_t lag = 2; lag + 2 < halves->length && even + odd > 0; lag += 2) {
        least = fmin(least, even + odd);
        sum += least;
        even = correlation_at(halves, s, lag);
        odd = correlation_at(halves, s, lag + 1);
    }
    double time = 2 * sum - 1 + (even > 0 || even + odd >= 0 ? even : 0);
    double count = (double)halves->length * halves->series_count;
    return count / fmax(time, 1 / log10(count));
}

double summary_ess_of_halves(autocovariance *halves) {
    return ess_of(halves, centre_halves(halves));
}

/* The normal score of the average of the tied ranks from `start` to before `end`, counted from
 * 0. */
static double normal_score(summary_workspace *w, size_t start, size_t end) {
    size_t twice = start + end - 1, mirrored = 2 * (w->split_count - 1) - twice;
    if (w->scores[twice] != 0) return w->scores[twice];
    double lower = (double)(mirrored < twice ? mirrored : twice) / 2;
    double score = normal_quantile((lower + 0.625) / ((double)w->split_count + 0.25));
    if (mirrored < twice) score = -score;
    w->scores[mirrored] = -score;
    return w->scores[twice] = score;
}

static variance_estimates rank_normalize(summary_workspace *w, const ranked *sorted) {
    double *series = w->halves.series;
    const double *scores = w->scores;
    for (size_t start = 0, count = w->split_count; start < count;) {
        for (; start + 1 < count && sorted[start + 1].key != sorted[start].key &&
               scores[2 * start] != 0;
             start++) {
            series[sorted[start].index] = scores[2 * start];
        }
        size_t end = start + 1;
        while (end < count && sorted[end].key == sorted[start].key) end++;
        double score = normal_score(w, start, end);
        for (; start < end; start++) series[sorted[start].index] = score;
    }
    return centre_halves(&w->halves);
}

/* How many of the sorted draws have a key below this one. */
static size_t count_below(const summary_workspace *w, uint64_t key) {
    size_t low = 0, high = w->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (w->sorted[middle].key < key) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* Folding: sorts the draws by their distance from the median, by merging inward from both ends.
 * Overwrites their sorted keys. */
static const ranked *fold(summary_workspace *w, double median) {
    ranked *sorted = w->sorted, *folded = w->spare;
    size_t count = w->split_count;
    for (size_t i = 0; i < count; i++) {
        double distance = fabs(rank_value(sorted[i].key) - median);
        uint64_t bits;
        memcpy(&bits, &distance, sizeof bits);
        sorted[i].key = bits;
    }
    for (size_t low = 0, high = count - 1; count > 0;) {
        size_t is_low = sorted[low].key > sorted[high].key;
        folded[--count] = sorted[high ^ ((low ^ high) & (0 - is_low))]; /* branch-free */
        low += is_low;
        high += is_low - 1;
    }
    return folded;
}

/* The ESS of the indicator that a draw is among the `lowest` smallest; NAN if all are, or none. */
static double ess_of_tail(summary_workspace *w, size_t lowest) {
    if (lowest == 0 || lowest == w->count) return NAN;
    memset(w->halves.series, 0, (size_t)w->halves.series_count * w->halves.pitch * sizeof(double));
    /* An indicator and its complement have the same ESS, so only the rarer is written. */
    bool rare = lowest < w->count / 2;
    for (size_t i = rare ? 0 : lowest; i < (rare ? lowest : w->count); i++) {
        if (w->sorted[i].index != NO_INDEX) w->halves.series[w->sorted[i].index] = 1;
    }
    return summary_ess_of_halves(&w->halves);
}

/* Draw number `depth` from one end, with the sign that makes that end the upper one. */
static double from_end(const summary_workspace *w, bool upper, size_t depth) {
    return upper ? rank_value(w->sorted[w->count - 1 - depth].key)
                 : -rank_value(w->sorted[depth].key);
}

/* Ties at the threshold, as in counts or indicators, would make the tail look heavy. So the fit
 * uses only the draws beyond them. If there are none, it measures from the opposite extreme. */
static double tail_shape(summary_workspace *w, bool upper, size_t length) {
    double threshold = from_end(w, upper, length);
    size_t beyond = length;
    while (beyond > 0 && from_end(w, upper, beyond - 1) == threshold) beyond--;
    if (beyond == 0) {
        threshold = from_end(w, upper, w->count - 1);
    } else if (beyond < length - length / 8) {
        length = beyond;
    }
    for (size_t i = 0; i < length; i++)
        w->excesses[i] = from_end(w, upper, length - 1 - i) / 2 - threshold / 2;
    return pareto_fit(w->excesses, length).shape;
}

static void find_tail_figures(summary_workspace *w, summary *out) {
    size_t low = count_below(w, rank_key(out->q5) + 1);
    size_t high = count_below(w, rank_key(out->q95) + 1);
    /* Where nearly all draws have the greatest value, the tail is those that have not. */
    if (low == w->count) low = count_below(w, rank_key(out->q5));
    out->ess_tail = fmin(ess_of_tail(w, low), high == low ? NAN : ess_of_tail(w, high));
    size_t length = pareto_tail_length(w->count, out->ess_tail / (double)w->count);
    out->pareto_k = fmax(tail_shape(w, false, length), tail_shape(w, true, length));
}

static void find_rhat_and_bulk_ess(summary_workspace *w, summary *out) {
    size_t count = 0;
    for (size_t i = 0; w->kept % 2 && i < w->count; i++) {
        if (w->sorted[i].index != NO_INDEX) w->sorted[count++] = w->sorted[i];
    }
    variance_estimates bulk = rank_normalize(w, w->sorted);
    out->ess_bulk = ess_of(&w->halves, bulk);
    out->rhat = fmax(rhat_of(bulk), rhat_of(rank_normalize(w, fold(w, out->q50))));
}

static void gather(summary_workspace *w, const draws *d, int column) {
    size_t length = w->halves.length, second = w->kept - length, pitch = w->halves.pitch;
    for (int chain = 0; chain < w->chains; chain++) {
        const double *x = draws_column(d, chain, column);
        ranked *to = w->sorted + (size_t)chain * w->kept;
        size_t index = 2 * (size_t)chain * pitch;
        if (second > length) to[length] = (ranked){rank_key(x[length]), NO_INDEX};
        for (size_t i = 0; i < length; i++, index++) {
            to[i] = (ranked){rank_key(x[i]), (uint32_t)index};
            to[second + i] = (ranked){rank_key(x[second + i]), (uint32_t)(index + pitch)};
        }
    }
}

static bool is_constant(const summary_workspace *w) {
    for (size_t i = 1; i < w->count; i++) {
        if (w->sorted[i].key != w->sorted[0].key) return false;
    }
    return true;
}

/* By linear interpolation between the two nearest draws, as R and numpy do by default. */
static double quantile(const summary_workspace *w, double p) {
    size_t last = w->count - 1;
    double at = p * (double)last;
    size_t index = (size_t)at;
    double below = rank_value(w->sorted[index].key);
    double above = rank_value(w->sorted[index < last ? index + 1 : last].key);
    double share = at - (double)index;
    return below == above ? below
           : share == 0.5 ? (below + above) / 2
                          : below + share * (above - below);
}

/* The sums are taken about the median and in units of the range, so that neither a large offset nor
 * a scale such as 1e-200 costs any digits. */
static void find_moments(summary_workspace *w, const draws *d, int column, summary *out) {
    size_t count = w->count, length = w->halves.length;
    double least = rank_value(w->sorted[0].key), most = rank_value(w->sorted[count - 1].key);
    double range = most / 2 - least / 2;
    double scale = ldexp(1, -ilogb(fmax(range, 0x1p-1000))), sum = 0, squares = 0, cubes = 0;
    for (int chain = 0; chain < w->chains; chain++) {
        const double *x = draws_column(d, chain, column), *late = x + w->kept - length;
        series_sums own = w->halves.loops->sums_about(x, w->kept, out->q50, scale);
        sum += own.sum;
        squares += own.squares;
        cubes += own.cubes;
        w->halves.loops->shift(autocovariance_series(&w->halves, 2 * chain), x, length, out->q50,
                               scale);
        w->halves.loops->shift(autocovariance_series(&w->halves, 2 * chain + 1), late, length,
                               out->q50, scale);
    }
    out->mean = out->q50 + sum / (double)count / scale;
    out->sd = sqrt((squares - sum * sum / (double)count) / (double)(count - 1)) / scale;
    out->reach = fmax(most - out->mean, out->mean - least) / out->sd;
    double mean = sum / (double)count, variance = squares / (double)count - mean * mean;
    out->skewness =
        (cubes / (double)count - mean * (3 * variance + mean * mean)) / (variance * sqrt(variance));
    if (length >= FEWEST_FOR_ESS)
        out->mcse_mean = out->sd / sqrt(summary_ess_of_halves(&w->halves));
}

static summary summarize(summary_workspace *w, const draws *d, int column) {
    summary s = NO_SUMMARY;
    size_t count = w->count;
    if (count == 0) return s;
    gather(w, d, column);
    s.constant = is_constant(w);
    if (!s.constant) ranks_sort(w->sorted, w->spare, count);
    /* The key of a NAN lies beyond that of an infinity. */
    if (w->sorted[0].key <= rank_key(-INFINITY) || w->sorted[count - 1].key >= rank_key(INFINITY))
        return s;
    if (s.constant) {
        s.mean = s.q5 = s.q50 = s.q95 = rank_value(w->sorted[0].key);
        s.sd = count > 1 ? 0 : NAN;
        return s;
    }
    s.q5 = quantile(w, 0.05);
    s.q50 = quantile(w, 0.5);
    s.q95 = quantile(w, 0.95);
    find_moments(w, d, column, &s);
    if (w->halves.length >= FEWEST_FOR_RHAT) {
        find_tail_figures(w, &s);
        find_rhat_and_bulk_ess(w, &s);
    }
    s.autocorrelation_time = (double)count * (double)draws_stride(d) / s.ess_bulk;
    return s;
}

typedef struct {
    const draws *draws;
    summary_workspace *workspaces; /* by member */
    int first;
    const int *originals;
    summary *out;
    atomic_bool failed;
} summary_work;

static void summarize_piece(void *context, int piece, int member) {
    summary_work *b = context;
    summary_workspace *w = &b->workspaces[member];
    int column = b->first + piece;
    if (b->originals && b->originals[column] != column) return;
    if (w->chains == 0) workspace_init(w, b->draws);
    if (w->memory.failed) {
        atomic_store(&b->failed, true);
    } else {
        b->out[column] = summarize(w, b->draws, column);
    }
}

bool summary_of_columns(const draws *d, int first, int count, const int *originals, team *threads,
                        summary *out) {
    bool shared = threads && draws_kept(d) * draws_chains(d) * count >= FEWEST_FOR_THREADS;
    int members = shared ? team_size(threads) : 1;
    summary_work b = {d, calloc((size_t)members, sizeof(summary_workspace)), first, originals, out};
    if (!b.workspaces) return false;
    if (shared) {
        team_for(threads, count, summarize_piece, &b);
    } else {
        for (int column = 0; column < count; column++) summarize_piece(&b, column, 0);
    }
    for (int member = 0; member < members; member++) arena_free(&b.workspaces[member].memory);
    free(b.workspaces);
    for (int i = first; originals && i < first + count; i++) out[i] = out[originals[i]];
    return !atomic_load(&b.failed);
}

static bool are_equal(const draws *d, int one, int other) {
    size_t bytes = (size_t)draws_kept(d) * sizeof(double);
    for (int chain = 0; chain < draws_chains(d); chain++) {
        if (memcmp(draws_column(d, chain, one), draws_column(d, chain, other), bytes)) return false;
    }
    return true;
}

/* Only columns that begin alike are compared, each with the first of them. */
bool summary_find_originals(const draws *d, int count, int *originals) {
    SCOPED_ARENA(memory);
    ranked *order = ARENA_ARRAY(&memory, ranked, 2 * (size_t)count);
    if (memory.failed) return false;
    int64_t length = draws_kept(d) < FIRST_DRAWS ? draws_kept(d) : FIRST_DRAWS;
    for (int i = 0; i < count; i++)
        order[i] = (ranked){draws_fingerprint(draws_column(d, 0, i), (size_t)length), (uint32_t)i};
    ranks_sort(order, order + count, (size_t)count);
    for (int k = 0, leader = 0; k < count; k++) {
        if (order[k].key != order[leader].key) leader = k;
        int column = (int)order[k].index, first = (int)order[leader].index;
        originals[column] =
            k > leader && length > 0 && are_equal(d, first, column) ? first : column;
    }
    return true;
}

double summary_batch_means_mcse(const draws *d, int column) {
    enum { BATCHES = 12 };
    int chains = draws_chains(d), each = (BATCHES + chains - 1) / chains;
    int64_t length = draws_kept(d) / each;
    moments means = {0};
    for (int k = 0; length > 0 && k < chains * each; k++) {
        const double *batch = draws_column(d, k / each, column) + k % each * length;
        double sum = 0;
        for (int64_t i = 0; i < length; i++) sum += batch[i];
        moments_add(&means, 0, sum / (double)length);
    }
    /* With the variance of Student's t. */
    return sqrt(moments_variance(&means) / (chains * each - 3));
}
