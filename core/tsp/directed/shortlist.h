/* shortlist.h: the lowest-priced few arcs out of and into each node, gathered a row at a time.
 * A list has one node of a site at most, or many stops at one address would crowd out all others.
 */
#pragma once

#include "core/tsp/directed/graph.h"

enum { SHORTLIST_WIDTH = 8 };

/* Lowest price first. A place that is not filled holds NO_NODE. */
typedef struct {
    int32_t node[SHORTLIST_WIDTH];
    double price[SHORTLIST_WIDTH];
} ranking;

typedef struct {
    int32_t count;
    const directed_graph *graph;
    ranking *out, *in;
    double *in_cutoff; /* the last price of each `in`, side by side */
} shortlist;

void shortlist_init(shortlist *s, const directed_graph *g, arena *memory);
void shortlist_clear(shortlist *s);
/* An infinite price keeps an arc off the lists. */
void shortlist_offer_row(shortlist *s, int32_t from, const double *prices);
void shortlist_transfer(shortlist *s, archive *a);
