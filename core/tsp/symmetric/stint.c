#include "core/tsp/symmetric/stint.h"

#include "core/tsp/symmetric/kick.h"

#include <string.h>

enum { MOST_STEPS_FOR_A_KICK = 50000, DEEPER_AFTER_LARGE_KICK = 30 };

/* Many shallow repairs gain more than few deep ones, but long edges need depth to settle. */
static const reach AFTER_KICK = {2, 10};

void stint_descend(stint *s, repairer *r, const int32_t *order, run *watch) {
    ring *g = &r->ring;
    ring_load(g, order, s->begin, s->size);
    r->reach = s->reach;
    /* By number is by place, which is kind to the cache. */
    for (int32_t node = s->first_node; node < s->end_node; node++) {
        if (g->position[node] != OUTSIDE) repair_later(r, node);
    }
    while (r->waiting_count > 0 && s->change > s->enough && !run_has_ended(watch)) {
        s->change -= repair(r, STEPS_BETWEEN_CHECKS, NAN) / g->costs->atlas.scale;
    }
    repair_nothing(r);
}

static bool accepts(stint *s, const costs *c, double rise, int32_t node) {
    if (rise <= 0 && (s->rule == ACCEPT_METROPOLIS || s->temperature == 0)) return true;
    double temperature = s->temperature;
    if (s->local_temperature && c->typical_unit > 0) temperature *= c->unit[node] / c->typical_unit;
    return rise < temperature * acceptance_threshold(s->rule, &s->random);
}

static void keep_record(stint *s, const ring *g) {
    memcpy(s->best, g->journal->order, (size_t)g->size * sizeof *s->best);
    s->record = s->change;
    s->broke_record = true;
}

static void propose(stint *s, repairer *r, const long_edges *longest) {
    ring *g = &r->ring;
    bool large = rng_uniform(&s->random) < s->large_share;
    r->reach = AFTER_KICK;
    if (large) r->reach.depth += rng_below(&s->random, DEEPER_AFTER_LARGE_KICK);
    kicked blow = kick(r, large ? longest : NULL, &s->random);
    if (isnan(blow.rise)) return;
    double rise = (blow.rise - repair(r, MOST_STEPS_FOR_A_KICK, blow.rise)) / g->costs->atlas.scale;
    repair_nothing(r);
    if (!accepts(s, g->costs, rise, blow.node)) {
        journal_undo(g);
        return;
    }
    if (rise > 0 && s->best && s->change < s->record) keep_record(s, g);
    journal_accept(g);
    s->change += rise;
    s->kicks_accepted += rise != 0;
}

void stint_anneal(stint *s, repairer *r, journal *j, const int32_t *order, run *watch) {
    ring_load(&r->ring, order, s->begin, s->size);
    journal_begin(j, &r->ring);
    uint64_t steps_before = r->steps;
    long_edges longest;
    find_long_edges(&r->ring, &s->random, &longest);
    for (; s->kicks_made < s->kicks && s->change > s->enough; s->kicks_made++) {
        if (s->kicks_made % 4 == 0 && run_has_ended(watch)) break;
        propose(s, r, &longest);
    }
    r->ring.journal = NULL;
    s->repair_steps = r->steps - steps_before;
}
