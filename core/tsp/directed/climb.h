/* climb.h: raises the penalties of a sparse 1-arborescence towards the Held-Karp value, by
 * Barahona and Anbil's volume algorithm: from the best penalties so far, along a running mean of
 * the nodes' excess degrees.
 *
 * Node by node, the penalties of a far-off cluster would take thousands of steps to move together.
 * So each of the arborescence's nested sets also moves as one, in proportion to its price. */
#pragma once

#include "core/tsp/directed/arborescence.h"

typedef struct {
    arborescence *tree;
    double *penalty;   /* the best found */
    double *pull;      /* the running mean */
    nested_sets reach; /* how far each node and set moves for a unit of pull */
    struct {
        double height; /* the bound that `penalty` would give if there were no other arcs */
        double stride; /* the share of the gap that a step aims to close */
        double widest_gap;
        int failures;
    } state;
    double *trial, *excess, *direction;
} climb;

void climb_init(climb *a, arborescence *tree, arena *memory);
/* Solves the tree under `penalty`, and sets `height`. */
void climb_evaluate(climb *a);
/* Call after climb_evaluate whenever the tree's arcs have changed. */
void climb_rescale(climb *a, double upper);
/* One step. Returns false if none can help. */
bool climb_step(climb *a, double upper);
void climb_transfer(climb *a, archive *saved);
