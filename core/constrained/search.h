/* search.h: what the local searches and branch and bound have in common.
 *
 * Work is counted from the terms that a search visits, and scaled to be about a nanosecond a unit
 * while they fit the cache. So it stands in for time, yet a seed repeats a run. */
#pragma once

#include "core/base/rng.h"
#include "core/constrained/columns.h"
#include "core/constrained/saved.h"

/* The arrays are read only while the search is being made, apart from the columns and the bounds.
 */
typedef struct {
    const constrained_columns *columns;
    const double *lower, *upper; /* finite */
    const double *start;         /* within them, or NULL for a random state */
    const double *duals;         /* of the rows, or NULL */
    double temperature;          /* at which annealing is expected to do best; 0 if unknown */
    bool stays_near;             /* whether the start is good, and should be improved on */
    double effort;               /* the work to plan for */
    uint64_t seed;
    run *run; /* interrupts slow opaque terms; may be NULL */
} search_plan;

/* Plain data. */
typedef struct {
    rng rng;
    double effort, work;
    uint64_t moves;
    double cutoff;  /* the owner wants only energies of at most this, and keeps it up to date */
    double energy;  /* of `best`, as a running sum */
    int32_t broken; /* how many rows `best` breaks */
    bool improved;  /* `best` has changed since the owner cleared this */
    bool ended;
    double temperature; /* annealing: at which `best` was found */
    double closed; /* branch and bound: the share of the tree that is ruled out, 1 for a proof */
    int32_t stale_count;
} search_progress;

typedef struct constrained_search constrained_search;
struct constrained_search {
    /* Goes on until it has ended, or `work` or `moves` reaches these totals. It may return sooner,
     * with a better state. */
    void (*advance)(constrained_search *s, double work, uint64_t moves);
    search_progress at;
    double *state, *best;
    int32_t *stale; /* the variables in which the two may differ */
    bool *is_stale;
};

/* Allocates `size` bytes that begin with a search. NULL when out of memory. */
void *search_new(size_t size, const search_plan *plan, saved_memory *memory);

static inline bool search_goes_on(const constrained_search *s, double work, uint64_t moves) {
    return !s->at.ended && s->at.work < work && s->at.moves < moves;
}

static inline void search_note_change(constrained_search *s, int32_t variable) {
    if (s->is_stale[variable]) return;
    s->is_stale[variable] = true;
    s->stale[s->at.stale_count++] = variable;
}

/* Copies `state` to `best`, in time proportional to the changes. */
void search_keep(constrained_search *s, double energy, int32_t broken);

static inline bool search_is_better(const constrained_search *s, double energy, int32_t broken) {
    return broken < s->at.broken || (broken == 0 && energy < s->at.energy);
}
