/* subtours.h: EAX's intermediate solution, and subtour merging. Applying AB-cycles to a tour may
 * split it into subtours, which 2-opt exchanges then join. All is done on a list of cuts: the tour
 * itself changes only in subtours_commit. */
#pragma once

#include "core/tsp/eax/ab_cycles.h"
#include "core/tsp/lk/lin_kernighan.h"

enum { MOST_SUBTOUR_CUTS = 2048 };

typedef struct {
    const array_tour *tour;
    double gain;

    /* Cut i has the ends 2i, at its position, and 2i + 1, after it. Each end is joined to the end
     * that is its `partner`. */
    int count;
    int32_t node[2 * MOST_SUBTOUR_CUTS];
    int partner[2 * MOST_SUBTOUR_CUTS];
    float leg[2 * MOST_SUBTOUR_CUTS];
    uint16_t *cut_after; /* by position: the cut's number plus 1, or 0 */

    /* The cuts in order of position. Slice j lies between the jth and the next. */
    struct sorted_cut {
        int32_t position;
        int number;
    } sorted[MOST_SUBTOUR_CUTS + 1];
    /* Set by subtours_label. A subtour is named by its first slice. */
    int rank[MOST_SUBTOUR_CUTS], subtour_of[MOST_SUBTOUR_CUTS], smallest;
} subtours;

subtours *subtours_new(const edge_costs *c, arena *memory);
/* Starts from the tour, with no cuts. */
void subtours_begin(subtours *s, const array_tour *t);
/* Swaps the cycle's A-edges for its B-edges. There must be room for a cut for each pair. */
void subtours_add_ab_cycle(subtours *s, const ab_cycle *cycle);
/* Before merging: takes back the last cycles, to when it had this count and gain. */
void subtours_truncate(subtours *s, int count, double gain);
/* Finds the subtours, and returns how many there are. */
int subtours_label(subtours *s);
/* Joins the smallest subtour to another by the cheapest exchange of two edges, until one is left.
 * Gives up, returning false, when the gain would fall to `least_gain`. */
bool subtours_merge(subtours *s, double least_gain);
/* After merging: writes the child to the tour of `lk`, and queues the changed nodes. */
void subtours_commit(const subtours *s, lk_search *lk);
