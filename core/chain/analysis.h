/* analysis.h: an analysis from the inside, as its parts see it. */
#pragma once

#include "core/chain/solver.h"

/* The most states of a dense matrix: 512 MiB. */
enum { MOST_DENSE_STATES = 8192 };

/* What work costs on a usual core. */
static const double FLOP_SECONDS = 2e-11, MOVE_SECONDS = 1e-9;

typedef struct analysis {
    const chain_problem *problem;
    run *run;
    const chain_matrix *matrix;
    chain_answer answer;
    arena memory;
    chain_matrix kernel_matrix;
    chain_part next_part;

    /* For the part that is under way. */
    chain_effort effort;
    double allowance; /* in seconds, by the costs above */
    arena scratch;    /* freed when it ends; it is a fault if this or `memory` has failed */
    fault fault;      /* any other */
} analysis;

/* A part returns the outcome of those of its figures that it has left pending. */
typedef outcome analysis_part(analysis *a);

analysis_part find_stationary, find_absorption, find_distribution, find_n_step, find_potential,
    find_hitting_times, find_conductance, find_mixing, find_spectrum, find_cover_time;

/* Zeroed room for a figure's numbers. NULL when out of memory, or if they are too many: the figure
 * then has that outcome. */
double *figure_room(analysis *a, figure_name name, double count);
/* Gives a figure of one number its value. */
void figure_set(analysis *a, figure_name name, double value);
/* Gives an outcome to a figure that has none yet. */
void figure_settle(analysis *a, figure_name name, outcome o);

/* OUTCOME_FOUND if the chain has one recurrent class and, if that is asked, it is aperiodic. */
outcome analysis_has_one_law(const analysis *a, bool aperiodic);
/* The same, with that law, if PART_STATIONARY found it. */
outcome analysis_law(analysis *a, bool aperiodic, const double **law);
/* Whether a call that is of no use until it is done would end before any time limit. */
bool analysis_has_time(const analysis *a, double seconds);
/* A square of zeros in scratch space, or NULL. */
double *analysis_square(analysis *a, int32_t count);
/* Adds a matrix on the chain's states to one on the user's: rows are averaged, columns summed. */
void analysis_project(const analysis *a, const double *square, double *out);

static inline int32_t user_state(const analysis *a, int32_t state) {
    return state >> (a->answer.copies - 1);
}
