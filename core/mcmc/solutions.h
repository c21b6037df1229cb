/* solutions.h: the lowest distinct states that a search has come across. */
#pragma once

#include "core/base/archive.h"
#include "core/base/arena.h"
#include "core/mcmc/target.h"

typedef struct {
    double energy;
    double *state;
} solution;

typedef struct {
    const target *target;
    int count, capacity;
    solution *items; /* best first; of equals, the first found */
} solutions;

/* Check the arena afterwards. */
solutions solutions_new(const target *t, int capacity, arena *memory);
/* Whether a state of this energy could get in; if not, it need not even be read. */
bool solutions_want(const solutions *s, double energy);
/* The energy that a state has to be below for that. */
double solutions_bar(const solutions *s);
/* Copies the state in if it is good enough. It replaces a worse copy of itself. */
void solutions_offer(solutions *s, const double *state, double energy);
void solutions_copy(solutions *to, const solutions *from);
void solutions_transfer(solutions *s, archive *a);
