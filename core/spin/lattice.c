#include "core/base/arena.h"
#include "core/spin/order.h"

target *spin_lattice_new(const spin_lattice *lattice, fault *f) {
    double sites = 1;
    for (int axis = 0; axis < lattice->axes; axis++) sites *= lattice->sides[axis];
    if (sites > SPIN_MAX_VARIABLES) {
        fault_raise(f, FAULT_TOO_LARGE, "too_large", "the lattice has %.0f sites; the most is %d",
                    sites, SPIN_MAX_VARIABLES);
        return NULL;
    }
    int32_t count = (int32_t)sites;
    arena memory = {0};
    double *linear = ARENA_ARRAY(&memory, double, count);
    spin_term *bonds = ARENA_ARRAY(&memory, spin_term, (size_t)count * (size_t)lattice->axes);
    spin_description d = {SPIN_PLUS_MINUS, count, 0, linear, bonds, .watch = lattice->watch};
    for (int32_t i = 0; i < count && !memory.failed && !spin_is_canceled(&d, (size_t)i); i++) {
        linear[i] = -lattice->field;
        for (int32_t axis = lattice->axes - 1, stride = 1; axis >= 0; axis--) {
            int32_t side = lattice->sides[axis], place = i / stride % side;
            if (place + 1 < side) {
                bonds[d.term_count++] = (spin_term){i, i + stride, -lattice->coupling};
            } else if (lattice->periodic && side > 1) {
                bonds[d.term_count++] = (spin_term){i, i - place * stride, -lattice->coupling};
            }
            stride *= side;
        }
    }
    target *t = memory.failed ? NULL : spin_target_new(&d, f);
    if (memory.failed) fault_no_memory(f);
    arena_free(&memory);
    return t;
}
