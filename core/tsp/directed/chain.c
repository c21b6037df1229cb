#include "core/tsp/directed/chain.h"

#include <string.h>

enum { CUTS = 4 };
enum { WALK_STEPS = 6 };

void kick_chain_start(kick_chain *c, const descent *d) {
    size_t bytes = (size_t)d->tour.count * sizeof *c->best;
    memcpy(c->current, d->tour.next, bytes);
    memcpy(c->best, d->tour.next, bytes);
    c->best_length = d->tour.length;
}

/* Half the time any node; else one drawn roughly in proportion to its arc's cost, which sends
 * kicks to where the tour still uses a missing road. */
static int32_t first_cut(const directed_tour *t, rng *random) {
    int32_t node = rng_below(random, t->count);
    if (rng_uniform(random) < 0.5) return node;
    double left = 4 * rng_uniform(random) * t->length / t->count;
    for (int32_t steps = 0; steps < t->count && (left -= t->cost[node]) > 0; steps++) {
        node = t->next[node];
    }
    return node;
}

/* A node that competes with this one for a successor. */
static int32_t rival(const descent *d, int32_t node, rng *random) {
    const directed_tour *t = &d->tour;
    const candidate_list *list = &d->candidates[node];
    int32_t wanted = list->arcs[rng_below(random, list->count)].to;
    return t->order[directed_tour_wrap(t, t->position[wanted] + t->count - 1)];
}

static void kick(descent *d, rng *random) {
    const directed_tour *t = &d->tour;
    int32_t node = first_cut(t, random), n = t->count;
    trial_path p = {.origin = t->position[t->next[node]], .count = CUTS};
    int32_t cuts[CUTS] = {n - 1}; /* offsets, from high to low */
    for (int count = 1, tries = 0; count < CUTS; tries++) {
        for (int i = 0; i < WALK_STEPS; i++) node = rival(d, node, random);
        if (tries > 2 * CUTS) node = rng_below(random, n);
        int32_t offset = directed_tour_wrap(t, t->position[node] + n - p.origin);
        int at = 0;
        while (at < count && cuts[at] > offset) at++;
        if (at < count && cuts[at] == offset) continue;
        for (int i = count++; i > at; i--) cuts[i] = cuts[i - 1];
        cuts[at] = offset;
    }
    /* The four parts in the opposite order, each in its own direction. */
    for (int i = 0; i < CUTS; i++) {
        p.stretches[i] = (stretch){i + 1 < CUTS ? cuts[i + 1] + 1 : 0, cuts[i]};
    }
    descent_apply(d, &p);
}

bool kick_chain_propose(kick_chain *c, descent *d, acceptance_rule rule, double temperature,
                        run *r) {
    directed_tour *t = &d->tour;
    kick(d, &c->random);
    descent_run(d, r);
    if (t->length < c->best_length - 1e-12 * fabs(c->best_length)) {
        c->best_length = t->length;
        memcpy(c->best, t->next, (size_t)t->count * sizeof *c->best);
    }
    if (t->length - t->kept_length <= temperature * acceptance_threshold(rule, &c->random)) {
        directed_tour_keep(t);
        return true;
    }
    directed_tour_revert(t);
    return false;
}
