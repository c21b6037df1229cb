/* trajectory.h: the settings of each trajectory, from what the warm-up has learned.
 *
 * NUTS doubles its path in random directions, so it moves about half as far as it computes, and it
 * turns back with the many quick directions before the few slow ones have moved. After warm-up,
 * most trajectories therefore run straight for a random time that suits the slowest coordinate, as
 * in randomised Hamiltonian Monte Carlo (Bou-Rabee and Sanz-Serna, 2017). The rest stay with NUTS,
 * whose length adapts to regions that the warm-up did not see. */
#pragma once

#include "core/model/adapt/adaptation.h"

/* Also for the kernels that follow no gradient. */
double trajectory_wanted_acceptance(const adaptation *t);
/* How long trajectories may be for now. Long ones would be wasted on a poor metric, so they have
 * about as many steps as the warm-up has had draws. */
int trajectory_most_depth(const adaptation *t);
/* All but the mass matrix. After divergences, some trajectories get a shorter step at random, which
 * lets them through narrow regions. */
leapfrog_settings trajectory_settings(const adaptation *t, double step, rng *r);
/* Tunes the step size after a move of NUTS in warm-up. */
void trajectory_learn(const adaptation *t, step_size *s, const move_report *last);
/* At the end of the last window: whether the coldest rung of a ladder for log Z has diverged. */
bool trajectory_needs_adaptive_steps(const adaptation *t);
/* At the end of the last window: the mean time of a straight trajectory, or 0 to have none. */
double trajectory_straight_time(const adaptation *t);
/* The steps of the next trajectory if it is straight; 0 if it is left to NUTS. Shortens `step`
 * to fit its time. */
int trajectory_straight_steps(const adaptation *t, double *step, int most_depth, rng *r);
