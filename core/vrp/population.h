/* population.h: a memetic algorithm, which is a genetic algorithm with local search. Annealing
 * settles the shape of the routes early, and differently each time. So several short coolings found
 * a population, whose members then trade routes (crossover.h):
 *
 *     choose a receiver among the better members, who become fewer as the budget runs out
 *     repeat: cross it with a random donor, repair and anneal the child, and keep the better
 *     let the result replace the member that is most like it (crowding), if it is better
 *
 * A child is annealed only where it differs from the receiver, in stages of doubling length, and is
 * dropped after any stage that leaves it too far behind. */
#pragma once

#include "core/vrp/chain.h"
#include "core/vrp/crossover.h"

enum { VRP_MOST_MEMBERS = 64 };

typedef struct {
    vrp_link *links;
    vrp_score score;
} vrp_member;

typedef struct {
    int32_t task_count;
    int count;
    vrp_member members[VRP_MOST_MEMBERS]; /* the best first */
} vrp_population;

/* With room for so many members. Check the arena for failure. */
vrp_population vrp_population_new(int32_t task_count, int most, arena *memory);
void vrp_population_serialize(vrp_population *p, archive *a);
/* There must be room. */
void vrp_population_add(vrp_population *p, vrp_member member);
/* Replaces the most similar member if that is worse, or becomes the first. */
void vrp_population_offer(vrp_population *p, vrp_crossover *x, vrp_member member);
/* The mean number of tasks in which two members differ. */
double vrp_population_diversity(const vrp_population *p, vrp_crossover *x);

/* Improves one receiver for `whole->iterations`, as the chain's best. Threads may do so at once,
 * each with its own chain. The worst `fraction` of the members are not chosen. False when out of
 * memory. */
bool vrp_population_breed(const vrp_population *p, vrp_crossover *x, vrp_chain *c, double fraction,
                          vrp_part *whole);
