/* penalty_search.h: the search of a spin model whose terms may be penalties for constraints.
 *
 *   anneal for a tenth of the budget
 *   if rows can be recovered (penalty_rows.h), search the constrained problem for up to half of it
 *   anneal for the rest
 *
 * The constrained states are offered to the annealing solver, which evaluates them by the model
 * itself and keeps the answer. A model without rows loses only the time to look for them. */
#pragma once

#include "core/mcmc/solvers/minimize.h"
#include "core/mcmc/solvers/run_tally.h"

typedef struct penalty_search penalty_search;

/* Whether a spin target may be such a model. */
bool penalty_search_suits(const target *t);
/* The memory that it may add to the annealing solver's. */
size_t penalty_search_bytes(const target *t);
/* Borrows all of these. `annealer` is a solver of the same target, options and run. */
penalty_search *penalty_search_new(const target *t, const minimize_options *o,
                                   minimize_solver *annealer, run *r, fault *f);
/* Call it in place of the annealer's step. It makes no report. */
bool penalty_search_step(penalty_search *s, fault *f);
/* Whether the constrained search is under way. Its clock runs on between steps. */
bool penalty_search_is_on_rows(const penalty_search *s);
/* Those of the constrained search. */
run_tally penalty_search_runs(const penalty_search *s);
/* Does not include the annealer. */
void penalty_search_serialize(penalty_search *s, archive *a);
void penalty_search_free(penalty_search *s); /* accepts NULL */
