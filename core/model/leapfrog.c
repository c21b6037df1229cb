#include "core/model/leapfrog.h"

#include "core/model/motion.h"

/* A whole step may overshoot into overflow. If steps this fine leave the support, it is an edge. */
enum { HALVINGS_AT_AN_EDGE = 2 };

phase_point phase_point_new(const model *m, arena *memory) {
    return (phase_point){.at = position_new(m, memory),
                         .momentum = ARENA_ARRAY(memory, double, m->dimension),
                         .force = ARENA_ARRAY(memory, double, m->dimension)};
}

/* `to` may be `from`. */
static void leapfrog(law *l, const metric *frame, double step, const phase_point *from,
                     phase_point *to) {
    frame->loops->drift(frame, step, from->force, from->momentum, from->at.point, to->momentum,
                        to->at.point);
    law_gradient(l, &to->at);
    double square = frame->loops->kick(frame, step, to->at.gradient, to->force, to->momentum);
    to->hamiltonian = square / 2 - to->at.height;
}

static bool keeps_energy(law *l, const stride *s, double step, int halvings,
                         const phase_point *from, phase_point *to) {
    double lowest = from->hamiltonian, highest = lowest;
    for (int left = 1 << halvings; left > 0; left--, from = to) {
        leapfrog(l, s->frame, step / (1 << halvings), from, to);
        lowest = to->hamiltonian < lowest ? to->hamiltonian : lowest;
        highest = to->hamiltonian <= highest ? highest : to->hamiltonian;
        if (!(highest - lowest <= s->tolerance)) return false;
    }
    return true;
}

/* The fewest halvings, up to `most`, that keep the energy; `most` + 1 if none do; -1 at an edge. */
static int find_halvings(law *l, const stride *s, double step, int most, const phase_point *from,
                         phase_point *to) {
    int halvings = 0;
    for (; halvings <= most && !keeps_energy(l, s, step, halvings, from, to); halvings++) {
        bool is_fine = halvings >= HALVINGS_AT_AN_EDGE || s->most_halvings == 0;
        if (is_fine && to->at.height == -INFINITY) return -1;
    }
    return halvings;
}

leap_outcome leap(law *l, const stride *s, phase_point *from, phase_point *spares) {
    int halvings = find_halvings(l, s, s->step, s->most_halvings, from, &spares[0]);
    if (halvings > s->most_halvings) return LEAP_DIVERGED;
    if (halvings < 0 ||
        find_halvings(l, s, -s->step, halvings - 1, &spares[0], &spares[1]) != halvings) {
        return LEAP_BLOCKED;
    }
    phase_point kept = *from;
    *from = spares[0];
    spares[0] = kept;
    return halvings ? LEAP_HALVED : LEAP_WHOLE;
}
