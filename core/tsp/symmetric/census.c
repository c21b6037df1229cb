#include "core/tsp/symmetric/census.h"

#include <string.h>

census census_new(const costs *c, int32_t members, arena *memory) {
    size_t cells = (size_t)c->nodes * CENSUS_CELLS;
    census made = {c->nodes, members, ARENA_ARRAY(memory, uint16_t, cells),
                   ARENA_ARRAY(memory, _Atomic uint16_t, cells),
                   ARENA_ARRAY(memory, float, members + 1)};
    double before = 0;
    for (int32_t count = 1; !memory->failed && count <= members; count++) {
        double entropy = -count * log(count);
        made.loss[count] = (float)(entropy - before);
        before = entropy;
    }
    /* An edge that the member took up since the census was published. */
    if (!memory->failed) made.loss[0] = made.loss[1];
    return made;
}

static inline void count_ties(census *c, int32_t node, const ties *t, uint16_t change) {
    for (int side = 0; side < 2; side++) {
        if (t->to[side] < node) continue;
        atomic_fetch_add_explicit(&c->pending[census_cell(node, t->to[side])], change,
                                  memory_order_relaxed);
    }
}

void census_add(census *c, const ring *member) {
    for (int32_t node = 0; node < c->nodes; node++) count_ties(c, node, &member->ties[node], 1);
}

void census_update(census *c, const ring *member) {
    const journal *j = member->journal;
    for (const struct former_ties *was = j->former; was < j->former + j->former_count; was++) {
        count_ties(c, was->node, &was->ties, UINT16_MAX);
        count_ties(c, was->node, &member->ties[was->node], 1);
    }
}

void census_publish(census *c) {
    memcpy(c->counts, (const void *)c->pending,
           (size_t)c->nodes * CENSUS_CELLS * sizeof *c->counts);
}
