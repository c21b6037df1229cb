/* known.h: what can be had exactly, without a chain. The calls are as target_type has them. */
#pragma once

#include "core/mcmc/target.h"

double spin_list_block(const target *t, int64_t first, double *energies);
bool spin_slab_goes_below(const target *t, int64_t first, double energy);
/* All of them for a few variables, and otherwise what symmetry gives. */
void spin_known_means(const target *t, double beta, known_mean *known);
