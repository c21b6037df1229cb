#include "core/tsp/directed/kick.h"

static const double BRIDGE_SHARE = 0.1;
enum { MOST_MOVES = 7, CUTS = 4 };
enum { WALK_STEPS = 6 };
enum { LONGEST_REVERSAL = 30 };

/* Half the time any node; else one drawn roughly in proportion to its arc's cost, which sends
 * kicks to where the tour still uses a missing road. */
static int32_t first_cut(const directed_tour *t, rng *random) {
    int32_t node = rng_below(random, t->count);
    if (rng_below(random, 2)) return node;
    double left = 4 * rng_uniform(random) * t->length / t->count;
    for (int32_t steps = 0; steps < t->count && left > t->cost[node]; steps++) {
        left -= t->cost[node];
        node = t->next[node];
    }
    return node;
}

static int32_t rival(const descent *d, int32_t node, rng *random) {
    const directed_tour *t = &d->tour;
    const candidate_list *list = &d->candidates[node];
    int32_t wanted = list->arcs[rng_below(random, list->count)].to;
    return t->order[directed_tour_wrap(t, t->position[wanted] + t->count - 1)];
}

static void double_bridge(descent *d, int32_t node, rng *random) {
    const directed_tour *t = &d->tour;
    int32_t n = t->count;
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
    /* The four parts, in the opposite order. Short ones may be turned round as well. */
    for (int i = 0; i < CUTS; i++) {
        stretch s = {i + 1 < CUTS ? cuts[i + 1] + 1 : 0, cuts[i]};
        bool reversed = s.last - s.first < LONGEST_REVERSAL && rng_below(random, 2);
        p.stretches[i] = reversed ? (stretch){s.last, s.first} : s;
    }
    descent_apply(d, &p);
}

void directed_kick(descent *d, rng *random) {
    int32_t node = first_cut(&d->tour, random);
    bool wandered = rng_uniform(random) >= BRIDGE_SHARE &&
                    descent_wander(d, node, 1 + rng_below(random, MOST_MOVES), random);
    if (!wandered) double_bridge(d, node, random);
}
