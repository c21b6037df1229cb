#include "core/mcmc/passes.h"

static const double FEWEST_SWEEPS = 8;

/* In a hunt for `stop_at`, a pass much longer than was needed is the greater waste. */
static double growth(const minimize_options *o) {
    return o->stop_at > -INFINITY ? 2 : 4;
}

static double first_sweeps(const target *t, const minimize_options *o) {
    double sweeps = t->anneal_sweeps;
    while (sweeps >= FEWEST_SWEEPS * growth(o)) sweeps /= growth(o);
    return sweeps;
}

/* A given start is polished before it is melted, and on a smooth energy that may be enough. */
pass pass_first(const target *t, const minimize_options *o) {
    return (pass){.sweeps = o->init || t->continuous ? 0 : first_sweeps(t, o)};
}

bool pass_next(pass *p, const target *t, const minimize_options *o, const run *r) {
    pass last = *p;
    *p = (pass){last.number + 1, last.sweeps * growth(o), run_fraction(r, 0), false};
    if (last.sweeps == 0) {
        p->sweeps = first_sweeps(t, o);
        return true;
    }
    if (!budget_is_limited(run_budget(r))) return last.sweeps < t->anneal_sweeps;
    /* When the next but one would not fit, the next takes all the room that is left. */
    double room = (1 - p->began) / fmax(p->began - last.began, 1e-12);
    p->fills = room < growth(o) * (1 + growth(o));
    if (p->fills) p->sweeps = fmax(1, last.sweeps * room);
    return true;
}

int pass_replicas(const pass *p, const target *t, int threads) {
    if (p->sweeps == 0) return 1;
    if (!t->type->annealing_replicas) return threads;
    return t->type->annealing_replicas(t, p->sweeps, threads);
}

double pass_fraction(const pass *p, const target *t, const minimize_options *o, double within) {
    return fmin(1, p->sweeps / t->anneal_sweeps * (1 + (growth(o) - 1) * within) / growth(o));
}
