/* splice.h: a trial rewiring of a ring, which may part it into loops, and Karp's patching of those
 * into one ring again. The ring itself is not touched until the splice is carried out. */
#pragma once

#include "core/tsp/symmetric/repair.h"

typedef struct {
    const ring *ring;
    double gain;

    /* Cut i is the edge after place cuts[i]. Its ends are 2i at that place and 2i + 1 after it, and
     * each is tied to a mate. */
    int count;
    int32_t cuts[MOST_CUTS];
    int32_t node[2 * MOST_CUTS];
    int mate[2 * MOST_CUTS];
    float leg[2 * MOST_CUTS];
    uint8_t *cut_after; /* by place: the cut's number plus 1, or 0 */

    /* The cuts by place. Piece j lies between the jth and the next. */
    int32_t places[MOST_CUTS + 1];
    int sorted[MOST_CUTS], rank[MOST_CUTS];
    int loop_of[MOST_CUTS];
} splice;

/* Check the arena for failure. */
splice *splice_new(const costs *c, arena *memory);
/* Starts from a cycle of at most MOST_CUTS pairs of nodes: removes the edge within each pair, and
 * ties the second node to the next pair's first. */
void splice_begin(splice *s, const ring *g, const int32_t *cycle, int pairs);
/* Joins the smallest loop to another by the cheapest exchange of two edges, until one is left.
 * Gives up, returning false, when the gain would fall to `least_gain`. */
bool splice_patch(splice *s, double least_gain);
/* After patching: rewires the repairer's ring, and puts the nodes concerned in line. */
void splice_carry_out(const splice *s, repairer *r);
