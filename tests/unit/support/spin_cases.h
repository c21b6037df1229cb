/* spin_cases.h: seeded spin problems, with their energies worked out apart from core/spin. */
#pragma once

#include "core/mcmc/ensemble.h"
#include "core/spin/spin.h"

typedef struct {
    spin_description description;
    target *target;
} spin_case;

/* Terms fall on random pairs, so some are repeats or loops. Biases are whole or real, up to 2. */
spin_case spin_case_new(spin_values values, int32_t count, size_t term_count, bool whole,
                        uint64_t seed);
double spin_case_energy(const spin_case *c, const double *state);
void spin_case_free(spin_case *c);

/* Chains at `beta` with one rung, placed at random. Free its `run` after it. */
ensemble *spin_chains_new(const target *t, kernel_kind kernel, int replicas, double beta,
                          const energy_table *table);
void spin_chains_sweep(ensemble *e, int sweeps);
void spin_chains_free(ensemble *e);
