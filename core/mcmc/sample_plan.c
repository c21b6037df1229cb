#include "core/mcmc/sample_plan.h"

#include "core/mcmc/pairing.h"
#include "core/mcmc/recorder.h"
#include "core/mcmc/warmup.h"

#include <inttypes.h>

static const double MOST_STORE_BYTES = 1 << 30;

bool sample_choose_kernel(const target *t, const sample_options *o, sample_method method,
                          kernel_kind *kernel, fault *f) {
    weighting under = method <= SAMPLE_PLAIN            ? UNDER_ONE_BETA
                      : method == SAMPLE_MULTICANONICAL ? UNDER_TABLE
                                                        : UNDER_LADDER;
    return pairing_choose(t, under, o->kernel, 1 / o->temperature, kernel, f);
}

static double store_bytes(const target *t, const sample_options *o) {
    double columns = (double)recorder_columns(t, o);
    double kept = (double)draws_capacity(o->chains, (int)fmin(columns, INT32_MAX));
    if (o->draws >= 0) kept = fmin(kept, (double)o->draws);
    return kept * o->chains * columns * sizeof(double);
}

bool sample_check(const target *t, const sample_options *o, fault *f) {
    kernel_kind kernel;
    if (!sample_choose_kernel(t, o, o->method, &kernel, f)) return false;
    if (t->fixed_law && o->temperature != 1) {
        return fault_invalid(
            f, "/temperature",
            "a chain that is run as given has no temperature; give weights and a proposal");
    }
    if (store_bytes(t, o) > MOST_STORE_BYTES) {
        return fault_invalid(
            f, o->save_states ? "/save_states" : "/draws",
            "draws of %zu numbers each would take over 1 GiB; ask for fewer draws or chains",
            recorder_columns(t, o));
    }
    int64_t most = o->chains * draws_capacity(o->chains, (int)recorder_columns(t, o));
    if (o->min_ess <= (double)most) return true;
    return fault_invalid(f, "/min_ess",
                         "min_ess cannot be above the %" PRId64 " draws that are kept", most);
}

/* The store with its copies for a checkpoint and a reader, each thread's room to summarise one
 * column, and each column's name and summary. */
static double recording_bytes(const target *t, const sample_options *o) {
    const double copies = 3, bytes_to_rank_a_draw = 48, bytes_a_column = 1000;
    double columns = (double)recorder_columns(t, o), store = store_bytes(t, o);
    double one_column = store / sizeof(double) / fmax(1, columns);
    return copies * store + fmin(o->chains, columns) * one_column * bytes_to_rank_a_draw +
           columns * bytes_a_column;
}

static double replicas_of(const target *t, const sample_options *o, bool tempers) {
    return o->chains * (tempers ? warmup_likely_rungs(t, o->chains) : 1);
}

static double bytes_of(const target *t, const sample_options *o, bool tempers) {
    return replicas_of(t, o, tempers) * (double)t->replica_bytes +
           o->chains * (double)t->state_length * sizeof(double) + recording_bytes(t, o);
}

bool sample_may_temper(const target *t, const sample_options *o) {
    return o->method == SAMPLE_AUTO && !t->fixed_law &&
           (o->most_bytes == 0 || bytes_of(t, o, true) <= (double)o->most_bytes);
}

/* The time is that of the likely case, and the memory that of the hard one. */
solver_estimate sample_estimate(const target *t, const sample_options *o) {
    bool tempers = o->method != SAMPLE_PLAIN && o->method != SAMPLE_AUTO;
    double replicas = replicas_of(t, o, tempers);
    double count = o->draws >= 0 ? (double)o->draws : 10 * fmax(o->min_ess, 400);
    double warmup = (double)(o->warmup >= 0 ? o->warmup : t->warmup_sweeps);
    double seconds = replicas * (warmup + count * (double)o->thin) * t->sweep_seconds;
    return (solver_estimate){
        .seconds = seconds,
        .bytes = (size_t)bytes_of(t, o, tempers || sample_may_temper(t, o)),
        .useful_threads = seconds < 2e-3 ? 1 : o->chains,
    };
}
