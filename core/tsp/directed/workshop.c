#include "core/tsp/directed/workshop.h"

void workshop_init(workshop *w, const directed_graph *g, const candidate_list *candidates,
                   arena *memory) {
    descent_init(&w->descent, g, candidates, memory);
    cycle_cover_init(&w->cover, g, candidates, memory);
    if (g->problem->missing_roads) backtrack_init(&w->backtrack, g, candidates, memory);
    w->nodes = ARENA_ARRAY(memory, int32_t, g->count);
    w->tour = ARENA_ARRAY(memory, int32_t, g->count);
    w->seen = ARENA_ARRAY(memory, bool, g->count);
}

const int32_t *workshop_complete(workshop *w, const int32_t *partial, int32_t thorough, rng *random,
                                 run *r) {
    const int32_t *tour = w->descent.tour.next;
    cycle_cover_load(&w->cover, partial);
    cycle_cover_patch(&w->cover, thorough, INFINITY);
    descent_from(&w->descent, w->cover.next, r);
    if (directed_is_stranded(w->cover.graph, tour) &&
        backtrack_search(&w->backtrack, tour, random, r)) {
        descent_from(&w->descent, w->backtrack.next, r);
    }
    return tour;
}
