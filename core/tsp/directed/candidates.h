/* candidates.h: the few arcs out of each node that a search tries to bring into a tour. */
#pragma once

#include "core/tsp/directed/shortlist.h"

enum { CANDIDATES_MAX = 16 };

typedef struct {
    int32_t to;
    double cost, cost_back; /* reduced, of the arc and of its opposite */
} candidate;

typedef struct {
    int32_t count;
    candidate arcs[CANDIDATES_MAX]; /* cheapest first */
} candidate_list;

/* Fills one list for each node. The cheapest few that a list already has stay on it. */
void candidates_choose(candidate_list *lists, const directed_graph *g, const shortlist *s);
void candidates_transfer(candidate_list *lists, const directed_graph *g, archive *a);
