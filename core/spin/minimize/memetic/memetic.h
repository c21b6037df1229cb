/* memetic.h: a memetic algorithm (Moscato, 1989) for sparse spin models. The model is first reduced
 * by elimination.h. The population is made of banks of 32 members, which share the lanes of a
 * vector, and each generation is that of one bank.
 *
 *     anneal random states
 *     until half of the members tie for the lowest energy:
 *         give each member of a bank a child by uniform crossover with any other, and anneal them
 *         let each member take the best parts of its child, by partition crossover
 *         on a plane lattice, improve a member by renormalisation with others
 *         replace the worst member by a copy of a better one
 *     improve the best state so far by renormalisation with the last few runs' winners
 *     begin another run, with more banks and slower annealing
 *
 * Each thread gives every member a child, so that with two a generation does the work of two. */
#pragma once

#include "core/base/run.h"
#include "core/spin/model/model.h"

typedef struct memetic_search memetic_search;

typedef struct {
    double seconds;  /* of estimated work, on all threads */
    bool has_record; /* the best state is new */
    bool is_optimal; /* elimination left nothing to search */
    bool ended_generation, ended_run;
} memetic_news;

/* The estimated time of a sweep of one bank, or INFINITY if the model does not suit the search. */
double memetic_sweep_seconds(const spin_model *m);
size_t memetic_bytes(const spin_model *m, int threads);
/* Borrows the model and the run, whose threads it uses. NULL when out of memory. */
memetic_search *memetic_new(const spin_model *m, uint64_t seed, run *r);
/* About how long it only anneals, before its first crossover. */
double memetic_opening_seconds(const memetic_search *s);
/* Works for a few milliseconds, or until a generation ends. */
memetic_news memetic_step(memetic_search *s);
/* These write a local minimum in the user's terms: the best state so far, the winner of the last
 * run, and a random member of the first bank. */
void memetic_read_best(memetic_search *s, double *state);
void memetic_read_winner(memetic_search *s, double *state);
void memetic_read_member(memetic_search *s, double *state);
void memetic_serialize(memetic_search *s, archive *a);
void memetic_free(memetic_search *s); /* accepts NULL */
