/* eax.h: edge assembly crossover (EAX; Nagata and Kobayashi 2013) on symmetric tours.
 *
 *     surplus(E-set) = its gain - temperature * (edge entropy that the population loses)
 *
 *     for each AB-cycle of parents A and B that has a surplus
 *         E-set = that cycle
 *         while the E-set splits A into subtours
 *             add the best of the cycles that touch the smallest subtour and another, by
 *                 surplus - (the usual cost of a merge) * subtours, as long as a surplus remains
 *         child = A with the best of those E-sets, and its subtours merged (subtours.h)
 *         if the child has a surplus, A = child
 *
 * The original grows E-sets by their shape alone, and replaces A by the best of about 30 children.
 * Here they grow under a gain criterion, like Lin-Kernighan's exchanges, and every child that
 * passes replaces A at once. So one mating makes many changes. */
#pragma once

#include "core/tsp/eax/edge_frequencies.h"
#include "core/tsp/eax/subtours.h"

/* One thread's scratch space. */
typedef struct {
    subtours *subtours;
    ab_cycles cycles;
    ab_cycle **bridging;
} eax_workspace;

typedef struct {
    const array_tour *parent_b;
    const edge_frequencies *frequencies; /* NULL to accept every child that gains */
    double temperature;
    rng random;
    uint64_t most_children;

    uint64_t children, accepted;
    double gain;
} eax_mating;

eax_workspace eax_workspace_new(const edge_costs *c, arena *memory);
/* Parent A is the tour of `lk`. It is changed in place, and the changed nodes are queued. */
void eax_crossover(eax_workspace *w, lk_search *lk, eax_mating *m, run *watch);
