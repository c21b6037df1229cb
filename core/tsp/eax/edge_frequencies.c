#include "core/tsp/eax/edge_frequencies.h"

#include <string.h>

edge_frequencies edge_frequencies_new(const edge_costs *c, int32_t members, arena *memory) {
    size_t cells = (size_t)c->nodes * FREQUENCY_CELLS;
    edge_frequencies made = {c->nodes,
                             members,
                             c->unit,
                             ARENA_ARRAY(memory, uint16_t, cells),
                             ARENA_ARRAY(memory, _Atomic uint16_t, cells),
                             ARENA_ARRAY(memory, float, members + 1)};
    double before = 0;
    for (int32_t count = 1; !memory->failed && count <= members; count++) {
        double entropy = -count * log(count);
        made.loss[count] = (float)(entropy - before);
        before = entropy;
    }
    /* A count of 0 is an edge that the member gained since the counts were published. */
    if (!memory->failed) made.loss[0] = made.loss[1];
    return made;
}

static inline void count_links(edge_frequencies *f, int32_t node, const tour_links *links,
                               uint16_t change) {
    for (int side = 0; side < 2; side++) {
        if (links->to[side] < node) continue;
        atomic_fetch_add_explicit(&f->pending[frequency_cell(node, links->to[side])], change,
                                  memory_order_relaxed);
    }
}

void edge_frequencies_add(edge_frequencies *f, const array_tour *member) {
    for (int32_t node = 0; node < f->nodes; node++) count_links(f, node, &member->links[node], 1);
}

void edge_frequencies_update(edge_frequencies *f, const array_tour *member) {
    const tour_undo_log *log = member->log;
    for (const struct saved_links *was = log->saved; was < log->saved + log->saved_count; was++) {
        count_links(f, was->node, &was->links, UINT16_MAX);
        count_links(f, was->node, &member->links[was->node], 1);
    }
}

void edge_frequencies_publish(edge_frequencies *f) {
    memcpy(f->counts, (const void *)f->pending,
           (size_t)f->nodes * FREQUENCY_CELLS * sizeof *f->counts);
}
