/* What can be said of a search before it runs. */
#include "core/mcmc/listing.h"
#include "core/mcmc/minimize.h"
#include "core/mcmc/passes.h"
#include "core/mcmc/tempered_search.h"

enum { MOST_SOLUTION_NUMBERS = 1 << 24 };

minimize_method minimize_method_of(const minimize_options *o) {
    bool steered = o->schedule.kind != SCHEDULE_AUTO || o->schedule.factor != 0;
    return o->method == MINIMIZE_AUTO && steered ? MINIMIZE_ANNEAL : o->method;
}

bool minimize_lists_states(const target *t, const minimize_options *o) {
    return minimize_method_of(o) == MINIMIZE_AUTO && listing_suits(t, o, 0);
}

bool minimize_check(const target *t, const minimize_options *o, fault *f) {
    if (t->fixed_law) {
        return fault_invalid(f, "/target/transitions",
                             "a chain that is run as given has no energy to minimize; give "
                             "weights or energies");
    }
    if (o->max_solutions > 1 &&
        (size_t)o->max_solutions * t->state_length > MOST_SOLUTION_NUMBERS) {
        return fault_invalid(f, "/max_solutions", "at most %.0f solutions of this size can be kept",
                             fmax(1, floor(MOST_SOLUTION_NUMBERS / (double)t->state_length)));
    }
    const schedule *s = &o->schedule;
    bool is_range = s->factor == 0 && (s->kind == SCHEDULE_AUTO || s->kind == SCHEDULE_GEOMETRIC);
    if (o->method == MINIMIZE_PARALLEL_TEMPERING &&
        (!is_range || s->initial == 0 || s->final == 0)) {
        return fault_invalid(f, "/schedule",
                             "parallel tempering does not cool; it takes only \"initial\" and "
                             "\"final\", both above 0, as the ends of its ladder");
    }
    return true;
}

solver_estimate minimize_estimate(const target *t, const minimize_options *o) {
    double sweeps = t->anneal_sweeps;
    int replicas = 1, threads = 1;
    if (minimize_lists_states(t, o)) {
        sweeps = listing_seconds(t, o) / t->sweep_seconds;
    } else if (minimize_method_of(o) == MINIMIZE_AUTO) {
        replicas = pass_replicas(&(pass){.sweeps = sweeps}, t, 1);
        threads = sweeps * t->sweep_seconds > 0.01 ? 16 : 1;
    } else if (o->method == MINIMIZE_PARALLEL_TEMPERING) {
        sweeps = tempered_search_sweeps(t);
        threads = replicas = tempered_search_rungs(t);
    } else if (o->schedule.factor != 0) {
        schedule guess = schedule_resolve(o->schedule, 100, 1);
        sweeps = (double)schedule_length(&guess) / fmax(1, (double)t->state_length);
    }
    size_t states = (2 * (size_t)o->max_solutions + 1) * t->state_length * sizeof(double);
    return (solver_estimate){.seconds = sweeps * replicas * t->sweep_seconds,
                             .bytes =
                                 (size_t)replicas * t->replica_bytes + t->shared_bytes + states,
                             .useful_threads = threads};
}
