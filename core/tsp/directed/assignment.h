/* assignment.h: the cheapest way to give each node a successor of its own, cycles allowed, by
 * shortest augmenting paths. Its dual solution becomes the graph's tolls. */
#pragma once

#include "core/base/run.h"
#include "core/tsp/directed/graph.h"

typedef struct {
    directed_graph *graph;
    int32_t *next, *previous;  /* NO_NODE where there is none */
    int32_t surveyed, matched; /* rows done in each of the two passes */
    int64_t scans;
    double deadline;

    double *distance, *open_toll, *row;
    int32_t *reached_from, *settled, *vacant;
    double *settled_distance;
} assignment;

void assignment_init(assignment *a, directed_graph *g, arena *memory);
/* Returns whether it is done. If it would take too long, some nodes are left unmatched; no
 * reduced cost is negative even then. */
bool assignment_step(assignment *a, run *r);
void assignment_transfer(assignment *a, archive *saved);
