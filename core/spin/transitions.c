#include "core/spin/transitions.h"

#include "core/spin/lifted.h"
#include "core/spin/problem.h"

void spin_state_at(const target *t, int64_t index, double *state) {
    const spin_model *m = spin_model_of(t);
    for (int32_t i = 0; i < m->count; i++) state[i] = index >> i & 1 ? 1 : m->low;
}

static double rise_of_flip(const spin_model *m, int64_t from, int32_t i, double beta) {
    int8_t values[SPIN_PADDING] = {0};
    spin_values_at(m, from, values);
    i = m->order.places[i];
    return weight_rise(NULL, beta, 0, spin_step(m, values[i]) * spin_field(m, values, i));
}

static void list_lifted(const spin_model *m, double beta, int64_t from, transition_sink *sink,
                        void *context) {
    int64_t state = from / 2, heading_down = from % 2;
    int32_t ones = __builtin_popcountll((uint64_t)state);
    int32_t movable = heading_down ? ones : m->count - ones;
    double turn = lifted_turn_probability(m->count), rejected = movable == 0;
    for (int32_t i = 0; i < m->count; i++) {
        if ((state >> i & 1) != heading_down) continue;
        double rise = rise_of_flip(m, state, i, beta) + lifted_correction(m->count, movable);
        double chance = acceptance_probability(ACCEPT_METROPOLIS, rise);
        int64_t to = from ^ (int64_t)2 << i;
        sink(context, to, chance / movable * (1 - turn));
        sink(context, to ^ 1, chance / movable * turn);
        rejected += (1 - chance) / movable;
    }
    sink(context, from ^ 1, rejected * (1 - turn));
    sink(context, from, rejected * turn);
}

bool spin_list_transitions(const target *t, kernel_kind kernel, double beta, int64_t from,
                           transition_sink *sink, void *context) {
    const spin_model *m = spin_model_of(t);
    if (kernel == KERNEL_INDEPENDENT || kernel == KERNEL_CLUSTER) return false;
    if (kernel == KERNEL_LIFTED) {
        list_lifted(m, beta, from, sink, context);
        return true;
    }
    double rejected = m->count == 0;
    for (int32_t i = 0; i < m->count; i++) {
        double chance =
            acceptance_probability(spin_rule_of(kernel), rise_of_flip(m, from, i, beta));
        sink(context, from ^ (int64_t)1 << i, chance / m->count);
        rejected += (1 - chance) / m->count;
    }
    sink(context, from, rejected);
    return true;
}
