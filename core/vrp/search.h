/* search.h: simulated annealing over ruin and recreate (SISR; see search.simd.c), on some or all of
 * a solution's routes. */
#pragma once

#include "core/base/rng.h"
#include "core/base/simd.h"
#include "core/vrp/model.h"

enum { VRP_LAST = -1, VRP_ABSENT = -2 };

/* Routes as linked lists. A route is named by its first task, so threads that work on different
 * tasks can write to one solution. */
typedef struct {
    int32_t next;  /* a task, VRP_LAST or VRP_ABSENT */
    int32_t class; /* for the first task of a route; otherwise VRP_NONE */
} vrp_link;

/* One call's work. */
typedef struct {
    const int32_t *heads; /* the routes and the absent requests that it may change */
    int32_t head_count;
    const int32_t *seeds; /* the tasks at which ruins begin; with a count of 0, all of its tasks */
    int32_t seed_count;
    int32_t *idle; /* by class: the unused vehicles that it may take */
    /* It reads `current` and leaves its last state there. `best` gets its best state that breaks no
     * rule, or has VRP_NO_SCORE. */
    vrp_link *current, *best;
    vrp_score current_score, best_score;
    float *alone; /* by request: the least cost on a vehicle of its own; NAN until it is known */
    /* By request: how often it was tried while absent, which multiplies its shortfall. NULL unless
     * the search is making room. */
    int32_t *retries;
    rng random;
    run *run;
    bool inserts; /* whether it first puts each absent request at its cheapest place, in order */
    int64_t iterations, accepted, overloaded;
    int32_t
        wanted; /* absent requests at its end that add to the shortfall and fit an empty vehicle */
    double penalty; /* for the overloads at its end */
    double temperature;
    double overload_weight; /* the penalty for a unit of load; INFINITY forbids overloads */
} vrp_part;

typedef struct vrp_search vrp_search;

typedef struct {
    /* Space for one thread. Check the arena for failure. */
    vrp_search *(*create)(const vrp_model *m, arena *memory);
    /* False when out of memory. It lowers `iterations` if the run ends first. */
    bool (*improve)(vrp_search *s, vrp_part *part);
    void (*release)(vrp_search *s);
} vrp_search_functions;

SIMD_DECLARE(const vrp_search_functions, vrp_search_path);
