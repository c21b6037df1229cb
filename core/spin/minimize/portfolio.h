/* portfolio.h: MINIMIZE_AUTO on a spin model, as turns of several searches.
 *
 * The annealing solver always runs, and keeps the answer: the others offer it their states. It goes
 * first, since it needs no preparation. Then a sparse model also gets the memetic search, and
 * whichever of the two holds the lowest state gets most of the time. Where the terms may be
 * penalties, penalty_search.h steps the annealing solver. */
#pragma once

#include "core/mcmc/solvers/minimize.h"

typedef struct spin_portfolio spin_portfolio;

/* Whether the target is a spin model, and the options leave the method to us. */
bool spin_portfolio_suits(const target *t, const minimize_options *o);
/* The memory that it may add to the annealing solver's. */
size_t spin_portfolio_bytes(const target *t, const budget *b);
/* Borrows all of these. `annealer` is a solver of the same target, options and run, and
 * must be `silent`. */
spin_portfolio *spin_portfolio_new(const target *t, const minimize_options *o,
                                   minimize_solver *annealer, run *r, fault *f);
/* Call it in place of the annealer's step. */
bool spin_portfolio_step(spin_portfolio *s, fault *f);
/* The annealer's answer, with the runs of all the searches. */
minimize_answer spin_portfolio_answer(spin_portfolio *s);
/* Does not include the annealer. */
void spin_portfolio_serialize(spin_portfolio *s, archive *a);
void spin_portfolio_free(spin_portfolio *s); /* accepts NULL */
