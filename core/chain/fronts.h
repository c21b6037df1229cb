/* fronts.h: the symbolic analysis for multifrontal elimination of a subchain (Duff and Reid, 1983).
 *
 * The members are ordered by class, so that no class leads to a later one, and within a class by
 * SuiteSparse's approximate minimum degree (Amestoy, Davis and Duff, 1996). A member's number is
 * its place in that order. A front is a run of members that are eliminated together, its pivots,
 * and the later ones that they are then joined to, its boundary. Its parent is the front that
 * eliminates the first of those. So each class has one tree, whose root has no boundary. */
#pragma once

#include "core/chain/subchain.h"

typedef struct {
    int32_t first, pivots;  /* the pivots' numbers are consecutive */
    int32_t size;           /* the pivots and the boundary */
    int32_t child, sibling; /* or -1 */
    size_t start;           /* of its boundary in `boundaries` */
} front;

/* A transition within a class, listed under whichever of its ends is eliminated first. */
typedef struct {
    int32_t other;
    bool is_inward; /* from `other` */
    double probability;
} front_link;

typedef struct {
    int32_t *order, *number; /* a number's index among the members, and the inverse */
    int32_t count;
    front *fronts; /* each after its children */
    int32_t *boundaries;
    size_t *link_starts; /* for each number, and then their end */
    front_link *links;   /* in `scratch` */
} assembly_tree;

/* OUTCOME_TOO_COSTLY if the factors would be too large or take more than `most_flops`, or if making
 * them and solving for `sides` right-hand sides would exceed the work budget. */
outcome fronts_find(const subchain *s, double most_flops, double sides, arena *memory,
                    arena *scratch, assembly_tree *out);

static inline const int32_t *front_boundary(const assembly_tree *t, const front *f) {
    return t->boundaries + f->start;
}
