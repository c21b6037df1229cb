/* known.h: the means that can be had without sampling, to audit chains by. */
#pragma once

#include "core/mcmc/target.h"

/* As target_type has it: all of them for a few variables, and otherwise what symmetry gives. */
void spin_known_means(const target *t, double beta, known_mean *known);
