/* ising_form.h: a spin model as a reduced graph with no fields. Its values become +-1, and its
 * fields become edges to one more vertex, whose spin stands for +1. */
#pragma once

#include "core/spin/minimize/memetic/elimination.h"
#include "core/spin/model/model.h"

typedef struct {
    const spin_model *model;
    reduced_graph reduced;
    int8_t *spins; /* scratch space */
} ising_form;

/* How many edges the graph has before it is reduced, at most. */
size_t ising_form_edges(const spin_model *m);
/* Borrows the model. False when out of memory. */
bool ising_form_build(ising_form *form, const spin_model *m, arena *memory);
/* Writes the user's state for one lane of the core. */
void ising_form_read(const ising_form *form, const lane_bits *states, int lane, double *state);
