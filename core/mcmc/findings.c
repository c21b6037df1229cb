#include "core/mcmc/findings.h"

enum { GLEANING_SWEEPS = 64 };

findings findings_new(const target *t, int capacity, arena *memory) {
    findings f = {.found = solutions_new(t, capacity, memory)};
    f.shown = solutions_new(t, capacity, memory);
    f.state = ARENA_ARRAY(memory, double, t->state_length);
    return f;
}

static void offer_replica(findings *f, solutions *to, ensemble *e, int index, state_choice which) {
    const target *t = e->target;
    const replica *at = &e->replicas[index];
    double energy = which == STATE_LOWEST ? at->lowest : at->energy;
    if (!solutions_want(to, energy)) return;
    ensemble_calls(e)->read(e, index, which, f->state);
    bool is_true = which == STATE_LOWEST && at->lowest_is_true;
    if (!is_true && t->type->energy_of) energy = t->type->energy_of(t, f->state);
    solutions_offer(to, f->state, energy);
}

static int lowest_replica(const ensemble *e, int placed) {
    int best = 0;
    for (int i = 1; i < placed; i++) {
        if (e->replicas[i].lowest < e->replicas[best].lowest) best = i;
    }
    return best;
}

/* Points of a continuous space are all distinct, so but for the best only minima are solutions. */
static void harvest(findings *f, solutions *to, ensemble *e, int placed) {
    if (placed == 0) return;
    offer_replica(f, to, e, lowest_replica(e, placed), STATE_LOWEST);
    for (int i = 0; i < placed && to->capacity > 1; i++) {
        bool discrete = !e->target->continuous;
        if (discrete) offer_replica(f, to, e, i, STATE_LOWEST);
        if (discrete || e->replicas[i].settled) offer_replica(f, to, e, i, STATE_CURRENT);
    }
}

void findings_harvest(findings *f, ensemble *e, int placed) {
    harvest(f, &f->found, e, placed);
}

void findings_glean(findings *f, ensemble *e) {
    uint64_t moves = e->replicas[0].proposed;
    if (f->found.capacity == 1 || e->target->continuous || moves < f->next_gleaning) return;
    f->next_gleaning = moves + GLEANING_SWEEPS * e->sweep_moves;
    harvest(f, &f->found, e, e->setup.replicas);
}

double findings_best(const findings *f, const ensemble *e, int placed) {
    double best = f->found.count ? f->found.items[0].energy : INFINITY;
    return placed ? fmin(best, e->replicas[lowest_replica(e, placed)].lowest) : best;
}

const solutions *findings_show(findings *f, ensemble *e, int placed) {
    solutions_copy(&f->shown, &f->found);
    harvest(f, &f->shown, e, placed);
    return &f->shown;
}

void findings_transfer(findings *f, archive *a) {
    ARCHIVE_VALUE(a, f->next_gleaning);
    solutions_transfer(&f->found, a);
}
