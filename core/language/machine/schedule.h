/* schedule.h: orders the nodes of a graph so that like operations can run as vectors.
 *
 * This is superword-level parallelism (Larsen and Amarasinghe, 2000): isomorphic, independent
 * scalar operations of unrolled code are packed together. Ours finds the packs by their position in
 * the source, not by adjacent memory references, and they can have any length.
 *
 * Nodes with the same site and opcode form a kind. Each strongly connected component of the
 * dependencies between kinds is a stage, and stages run in topological order. So a recurrence is
 * one stage, and everything before or after it is fully vectorised. Within a stage, nodes run by
 * level: the length of the longest path to them inside the stage. */
#pragma once

#include "core/language/graph/graph.h"

typedef struct {
    /* All nodes but the constant and the inputs, sorted by stage, level, kind and number. */
    int32_t *order;
    int32_t count;
    int32_t *kind, *level; /* indexed by node; the constant and the inputs have kind 0 */
    int32_t *stage;        /* indexed by kind */
    int32_t kind_count;
} node_schedule;

/* `g` must come from optimize_simplify. */
node_schedule schedule_graph(const graph *g, scratch *memory);

/* A stable counting sort of the items by keys[item], which must be below `key_count`. */
void schedule_sort(int32_t *items, int32_t count, const int32_t *keys, int32_t key_count,
                   scratch *memory);
