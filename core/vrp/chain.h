/* chain.h: one solution as it is annealed, step by step. A step splits its routes into parts,
 * searches every part at one temperature, and joins them again. Between steps the whole state is
 * two linked solutions and a few numbers. */
#pragma once

#include "core/vrp/partition.h"

enum { VRP_PART_TASKS = 2000, VRP_LEAST_PART_ROUTES = 4, VRP_MOST_PARTS = 256 };

/* What the chains of a job share. */
typedef struct {
    const vrp_model *model;
    run *run;
    const vrp_search_functions *search;
    vrp_search **searches; /* by member of the team */
} vrp_workers;

typedef struct {
    const vrp_workers *workers;
    int member; /* of the team: the one that is stepping it */
    vrp_partition partition;
    int most_parts;
    vrp_part *parts;
    bool *part_failed;
    vrp_link *current, *best, *found;
    float *alone;
    struct {
        rng random;
        vrp_score best;
        double leg_cost; /* the unit of temperature */
        /* The weight of overloads, and what it was before it rose at the end of the cooling. */
        double overload_weight, steady_weight;
        int overloaded_steps; /* in a row, with more overloaded routes than the target */
        bool from_savings;
    } at;
} vrp_chain;

/* Check the arena for failure. */
vrp_chain vrp_chain_new(const vrp_workers *w, rng random, arena *memory);
void vrp_chain_serialize(vrp_chain *c, archive *a);

/* In the functions below, `whole` has the settings of a step, and gets the sum of its parts. They
 * return false when out of memory. A team's task must ask for one part. */

/* Starts afresh, with the warm starts or savings, and then the other requests by priority. Among
 * equals the farthest go first, unless they are `shuffled`. */
bool vrp_chain_construct(vrp_chain *c, bool shuffled, vrp_part *whole);
/* Makes this the current solution, for a new cooling. */
void vrp_chain_start_from(vrp_chain *c, const vrp_link *links);
/* Searches in at most so many parts, and updates the best. */
bool vrp_chain_search(vrp_chain *c, int most_parts, vrp_part *whole);
/* The same at the temperature and weight that suit this fraction of a cooling. */
bool vrp_chain_cool(vrp_chain *c, int most_parts, double fraction, vrp_part *whole);
