#include "core/tsp/search.h"

#include "core/tsp/start.h"
#include "core/tsp/symmetric/kick.h"

#include <string.h>

typedef struct {
    arena memory;
    const tsp_atlas *atlas;
    const tsp_options *options;
    run *run;
    costs costs;
    repairer worker;
    bool ready, descended;
    int32_t *order;
    double length;
    rng random;
} search;

static uint64_t planned_kicks(const tsp_problem *p) {
    return 600 + 4 * (uint64_t)p->count;
}

static void estimate(const tsp_problem *p, const tsp_options *o, double *seconds, size_t *bytes) {
    (void)o;
    *seconds = 20e-6 * (double)planned_kicks(p);
    *bytes = 120 * (size_t)p->count;
}

static void destroy(void *state) {
    arena_free(&((search *)state)->memory);
}

static void *create(const tsp_problem *p, const tsp_options *o, const int32_t *route, run *r,
                    fault *f) {
    arena memory = {0};
    search *s = ARENA_ARRAY(&memory, search, 1);
    if (s) {
        *s = (search){.atlas = (const tsp_atlas *)((const char *)p - offsetof(tsp_atlas, problem)),
                      .options = o,
                      .run = r,
                      .random = rng_new(o->seed, 0)};
        s->costs = costs_new(s->atlas, &memory);
        s->worker = repairer_new(&s->costs, &memory);
        s->order = ARENA_ARRAY(&memory, int32_t, p->count + 1);
        s->memory = memory;
    }
    if (!s || memory.failed) {
        arena_free(&memory);
        fault_no_memory(f);
        return NULL;
    }
    memcpy(s->order, route, (size_t)p->count * sizeof *route);
    s->order[p->count] = p->count;
    s->length = tsp_route_cost(p, route);
    return s;
}

static void best_route(void *state, int32_t *route) {
    search *s = state;
    const tsp_problem *p = &s->atlas->problem;
    int32_t nodes = s->costs.nodes, at = 0, direction = 1;
    if (!p->round_trip) {
        while (s->order[at] != s->costs.gap) at++;
        if (s->order[(at + 1) % nodes] == p->end || s->order[(at + nodes - 1) % nodes] == p->start)
            direction = nodes - 1;
    }
    for (int32_t i = 0; i < p->count; i++) route[i] = s->order[at = (at + direction) % nodes];
}

static bool step(void *state, fault *f) {
    search *s = state;
    if (!s->ready && !costs_choose_candidates(&s->costs, s->atlas, s->run))
        return fault_no_memory(f);
    s->ready = true;
    if (run_has_ended(s->run)) return true;
    repairer *w = &s->worker;
    ring_load(&w->ring, s->order, 0, s->costs.nodes);
    w->depth = s->descended ? 10 : 25;
    for (int32_t node = 0; !s->descended && node < s->costs.nodes; node++) repair_later(w, node);
    while (w->waiting_count > 0 && !run_has_ended(s->run)) repair(w, 10000);
    repair_nothing(w);
    ring_accept(&w->ring);
    for (int32_t k = 0; s->descended && k < 50 + s->costs.nodes / 100 && !run_has_ended(s->run);
         k++) {
        double rise = kick(w, &s->random);
        rise -= repair(w, 100000);
        repair_nothing(w);
        (rise <= 0 ? ring_accept : ring_undo)(&w->ring);
        run_count(s->run, 1);
    }
    s->descended = true;
    ring_store(&w->ring, s->order, 0);
    ring_clear(&w->ring);
    best_route(s, w->waiting);
    s->length = tsp_route_cost(&s->atlas->problem, w->waiting);
    if (!run_has_ended(s->run) && run_fraction(s->run, planned_kicks(&s->atlas->problem)) >= 1) {
        run_end(s->run, STOP_COMPLETED);
    }
    return true;
}

static tsp_search_status status(const void *state) {
    const search *s = state;
    progress now = progress_in("searching");
    now.fraction = run_fraction(s->run, planned_kicks(&s->atlas->problem));
    now.best = now.current = s->length;
    return (tsp_search_status){now, NAN, NAN, s->options->schedule};
}

static void transfer(void *state, archive *a) {
    search *s = state;
    ARCHIVE_VALUE(a, s->descended);
    ARCHIVE_VALUE(a, s->length);
    ARCHIVE_VALUE(a, s->random);
    ARCHIVE_ARRAY(a, s->order, s->costs.nodes);
}

const tsp_search tsp_symmetric_search = {estimate,   create,   step,   status,
                                         best_route, transfer, destroy};
