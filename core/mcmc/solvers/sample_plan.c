#include "core/mcmc/solvers/sample_plan.h"

#include "core/mcmc/drivers/warmup.h"
#include "core/mcmc/solvers/recorder.h"

#include <inttypes.h>

static const double MOST_STORE_BYTES = 1 << 30;
static const double STORE_COPIES = 3; /* the store itself, a checkpoint's and a reader's */

bool sample_plan_kernel(const target *t, const sample_options *o, sample_method method,
                        kernel_kind *kernel, solver_blame *blame, fault *f) {
    weighting under = method <= SAMPLE_PLAIN            ? UNDER_ONE_BETA
                      : method == SAMPLE_MULTICANONICAL ? UNDER_TABLE
                                                        : UNDER_LADDER;
    return solver_choose_kernel(t, under, o->kernel, 1 / o->temperature, kernel, blame, f);
}

static double bytes_to_store(const sample_options *o, size_t columns) {
    double kept = (double)recorder_capacity(o, columns);
    if (o->draws >= 0) kept = fmin(kept, (double)o->draws);
    return kept * o->chains * (double)columns * sizeof(double);
}

static double store_bytes(const target *t, const sample_options *o) {
    return bytes_to_store(o, recorder_columns(t, o));
}

int sample_most_stored(const sample_options *o) {
    if (o->stores_all) return INT32_MAX;
    double room = o->most_bytes ? (double)o->most_bytes / (STORE_COPIES + 1) : INFINITY;
    room = fmax(DRAWS_MAX_BYTES, fmin(MOST_STORE_BYTES, room));
    /* So many columns get the fewest draws. */
    return (int)(room * INT32_MAX / bytes_to_store(o, INT32_MAX));
}

bool sample_check(const target *t, const sample_options *o, solver_blame *blame, fault *f) {
    kernel_kind kernel;
    if (!sample_plan_kernel(t, o, o->method, &kernel, blame, f)) return false;
    if (t->given_matrix && o->temperature != 1) {
        return SOLVER_REFUSE(
            blame, BLAME_TEMPERATURE, f,
            "a chain that is run as given has no temperature; give weights and a proposal");
    }
    if (!o->stores_all && store_bytes(t, o) > MOST_STORE_BYTES) {
        return SOLVER_REFUSE(
            blame, o->save_states ? BLAME_SAVE_STATES : BLAME_DRAWS, f,
            "draws of %zu numbers each would take over 1 GiB; ask for fewer draws or chains",
            recorder_columns(t, o));
    }
    int64_t most = o->chains * recorder_capacity(o, recorder_columns(t, o));
    if (o->min_ess <= (double)most || o->stores_all) return true;
    return SOLVER_REFUSE(blame, BLAME_MIN_ESS, f,
                         "min_ess cannot be above the %" PRId64 " draws that are kept", most);
}

/* Most runs that choose their own length end long before the store is full. */
static double likely_store_bytes(const target *t, const sample_options *o) {
    if (o->draws >= 0) return store_bytes(t, o);
    double count = fmax(2.0 * SAMPLE_USUAL_FIRST_GOAL * o->chains, 10 * o->min_ess);
    return fmin(store_bytes(t, o), count * (double)recorder_columns(t, o) * sizeof(double));
}

/* The stores with their copies, each thread's room to summarise one column, and each column's name
 * and summary. */
static double recording_bytes(const target *t, const sample_options *o) {
    const double bytes_to_rank_a_draw = 56, bytes_a_column = 1000;
    double columns = (double)recorder_columns(t, o), store = likely_store_bytes(t, o);
    double one_column = store / sizeof(double) / fmax(1, columns);
    return STORE_COPIES * store + 2 * recorder_side_bytes(o) +
           fmin(o->chains, columns) * one_column * bytes_to_rank_a_draw +
           fmax(columns, o->columns.checked) * bytes_a_column;
}

static double replicas_of(const target *t, const sample_options *o, bool tempers) {
    return o->chains * (tempers ? warmup_likely_rungs(t, o->chains) : 1);
}

static double bytes_of(const target *t, const sample_options *o, bool tempers) {
    double replicas =
        tempers ? warmup_likely_rungs(t, o->chains) * warmup_likely_rung_bytes(t, o->chains)
                : o->chains * (double)t->replica_bytes;
    return replicas + o->chains * (double)t->state_length * sizeof(double) + recording_bytes(t, o);
}

bool sample_plan_may_temper(const target *t, const sample_options *o) {
    return o->method == SAMPLE_AUTO && !t->given_matrix &&
           (o->most_bytes == 0 || bytes_of(t, o, true) <= (double)o->most_bytes);
}

/* For the method that it starts with. */
solver_estimate sample_estimate(const target *t, const sample_options *o) {
    bool tempers = o->method != SAMPLE_PLAIN && o->method != SAMPLE_AUTO;
    double replicas = replicas_of(t, o, tempers);
    double count = o->draws >= 0 ? (double)o->draws : 10 * fmax(o->min_ess, 400);
    double warmup = (double)(o->warmup >= 0 ? o->warmup : t->warmup_sweeps);
    double seconds = replicas * (warmup + count * (double)o->thin) * t->sweep_seconds;
    return (solver_estimate){
        .seconds = seconds,
        .bytes = (size_t)bytes_of(t, o, tempers),
        .useful_threads = seconds < 2e-3 ? 1 : o->chains * (t->pieces > 1 ? t->pieces : 1),
    };
}
