/* Candidates go by Helsgaun's alpha-nearness: how much heavier the lightest tree gets if it has to
 * use the edge. */
#include "core/tsp/symmetric/costs.h"

#include "core/tsp/bound/ascent.h"
#include "core/tsp/nearest.h"

#include <string.h>

enum { MOST_ISLAND_ROUNDS = 20, MOST_RANKED = 32, ALWAYS_CHOSEN = 4, STOPS_BETWEEN_CHECKS = 4096 };

costs costs_new(const tsp_atlas *a, arena *memory) {
    const tsp_problem *p = &a->problem;
    costs c = {*a, p->count + !p->round_trip, p->round_trip ? NO_GAP : p->count};
    c.penalty = ARENA_ARRAY(memory, double, c.nodes);
    c.unit = ARENA_ARRAY(memory, float, c.nodes);
    c.cheapest = ARENA_ARRAY(memory, float, c.nodes);
    c.candidates = arena_take(memory, (size_t)c.nodes, sizeof *c.candidates);
    return c;
}

bool costs_widen(costs *c, run *r, arena *memory) {
    c->is_wide = true;
    return tsp_atlas_widen(&c->atlas, 4, r, memory);
}

/* Even points need few rounds. The more water there is between islands, the more rounds pay. */
static int rounds_for_islands(const ascent *climb) {
    double moats = 0, units = 0;
    for (int32_t i = 0; i < climb->islands.count; i++) moats += climb->islands.list[i].moat;
    for (int32_t stop = 0; stop < climb->stops; stop++) units += climb->unit[stop];
    return units > 0 ? (int)fmin(MOST_ISLAND_ROUNDS, 200 * moats / units) : 0;
}

/* So few rounds need a step that shrinks by plan, and faster whenever it overshoots at first. */
static void learn_penalties(ascent *climb, const tsp_atlas *a, int rounds, bool fresh, run *r) {
    double step = fresh ? 0.25 : 0.2, decay = pow(fresh ? 0.15 : 0.08, 1 / fmax(rounds, 1));
    double highest = -INFINITY, first = NAN;
    for (int round = 0; round < rounds && !run_has_ended(r); round++) {
        double value = ascent_span(climb, a->edges, a->edge_count, -1);
        if (round == 0) first = value;
        if (fresh && value < highest) step *= 0.85;
        highest = fmax(highest, value);
        ascent_climb(climb, (float)step, !fresh ? 0.7F : round > 0 ? 0.5F : 0);
        step *= decay;
    }
    /* On a plain lattice none at all are best. */
    if (fresh && highest == first) memset(climb->penalty, 0, (size_t)climb->stops * sizeof(double));
    if (!run_has_ended(r)) spanning_find(&climb->tree, a->edges, a->edge_count, climb->penalty, -1);
}

/* Each stop's edges in a row of their own, and the alpha of each edge. */
typedef struct {
    int32_t *row_end, *rows;
    float *alpha;
} ranking;

/* Sets the penalties and units, and ranks the edges by them. The ascent is the largest thing that
 * the search ever holds, so it is gone before the candidates take their room. */
static bool rank_edges(costs *c, int rounds, bool fresh, float *alpha, run *r) {
    const tsp_atlas *a = &c->atlas;
    size_t stops = (size_t)a->problem.count;
    arena memory = {0};
    ascent climb = ascent_new(a, a->edge_count, r, &memory);
    bool done = !memory.failed;
    if (done) {
        if (!fresh) memcpy(climb.penalty, c->penalty, stops * sizeof *c->penalty);
        if (fresh && rounds > 0) rounds += rounds_for_islands(&climb);
        learn_penalties(&climb, a, rounds, fresh, r);
        memcpy(c->penalty, climb.penalty, stops * sizeof *c->penalty);
        memcpy(c->unit, climb.unit, stops * sizeof *c->unit);
        c->typical_unit = climb.typical;
    }
    for (int32_t i = 0; done && i < a->edge_count; i++) {
        if (i % (16 * STOPS_BETWEEN_CHECKS) == 0 && run_has_ended(r)) break;
        const tsp_edge *edge = &a->edges[i];
        alpha[i] =
            penalized(edge, c->penalty) - spanning_bottleneck(&climb.tree, edge->from, edge->to);
    }
    arena_free(&memory);
    return done;
}

static void list_by_stop(const tsp_atlas *a, const ranking *k) {
    for (int32_t i = 0; i < a->edge_count; i++) {
        k->row_end[a->edges[i].from + 1]++;
        k->row_end[a->edges[i].to + 1]++;
    }
    for (int32_t stop = 0; stop < a->problem.count; stop++)
        k->row_end[stop + 1] += k->row_end[stop];
    for (int32_t i = 0; i < a->edge_count; i++) {
        k->rows[k->row_end[a->edges[i].from]++] = i;
        k->rows[k->row_end[a->edges[i].to]++] = i;
    }
}

/* The nearest few, and the nearest in each quadrant or direction that those leave empty. */
static void choose_for(costs *c, int32_t stop, const ranking *k, int32_t begin, int32_t end) {
    const tsp_atlas *a = &c->atlas;
    candidate ranked[MOST_RANKED], *chosen = c->candidates[stop];
    int ranked_count = 0, count = 0;
    for (int32_t at = begin; at < end; at++) {
        const tsp_edge *edge = &a->edges[k->rows[at]];
        candidate other = {edge->from ^ edge->to ^ stop, k->alpha[k->rows[at]]};
        ranked_count = keep_cheapest(ranked, ranked_count, MOST_RANKED, other);
    }
    unsigned covered = 0;
    int always = ALWAYS_CHOSEN + 2 * c->is_wide;
    for (int i = 0; i < ranked_count && count < CANDIDATES; i++) {
        int32_t other = ranked[i].node;
        unsigned quadrant = a->problem.matrix ? 0 : 1U << tsp_quadrant(a, stop, other);
        bool is_covered = covered & quadrant;
        for (int j = 0; a->problem.matrix && j < count; j++) {
            is_covered |= tsp_leads_to(a, stop, chosen[j].node, other);
        }
        if (i >= always && is_covered) continue;
        covered |= quadrant;
        count =
            keep_cheapest(chosen, count, CANDIDATES, (candidate){other, cost_of(c, stop, other)});
    }
    while (count < CANDIDATES) chosen[count++] = (candidate){stop, INFINITY};
    c->cheapest[stop] = chosen[0].cost;
}

/* Any stop may end a path, so the gap has no candidates, unless long spurs make some the best. */
static void price_gap(costs *c) {
    const tsp_atlas *a = &c->atlas;
    int32_t stops = a->problem.count;
    double penalties = 0, best_end = 0;
    for (int32_t stop = 0; stop < stops; stop++) {
        penalties += c->penalty[stop];
        best_end = fmin(best_end, tsp_scaled_end(a, stop));
    }
    /* Any penalty would do, but leaving the gap must gain enough to pay for a new edge. */
    c->penalty[c->gap] = 1.7 * c->typical_unit + penalties / stops - best_end;
    c->unit[c->gap] = (float)c->typical_unit;
    c->cheapest[c->gap] = INFINITY;
    candidate *chosen = c->candidates[c->gap];
    for (int i = 0; i < CANDIDATES; i++) chosen[i] = (candidate){c->gap, INFINITY};
    for (int32_t stop = 0; stop < stops; stop++) {
        candidate end = {stop, cost_of(c, stop, c->gap)};
        if (a->spur) keep_cheapest(chosen, CANDIDATES, CANDIDATES, end);
        c->cheapest[stop] = fminf(c->cheapest[stop], end.cost);
        c->cheapest[c->gap] = fminf(c->cheapest[c->gap], end.cost);
    }
}

bool costs_refine(costs *c, int rounds, bool fresh, run *r) {
    const tsp_atlas *a = &c->atlas;
    int32_t stops = a->problem.count;
    arena memory = {0};
    ranking k = {ARENA_ARRAY(&memory, int32_t, stops + 1),
                 ARENA_ARRAY(&memory, int32_t, 2 * (size_t)a->edge_count),
                 ARENA_ARRAY(&memory, float, a->edge_count)};
    if (memory.failed || !rank_edges(c, rounds, fresh, k.alpha, r)) {
        arena_free(&memory);
        return false;
    }
    if (!run_has_ended(r)) list_by_stop(a, &k);
    for (int32_t stop = 0, begin = 0; stop < stops; begin = k.row_end[stop++]) {
        if (stop % STOPS_BETWEEN_CHECKS == 0 && run_has_ended(r)) break;
        choose_for(c, stop, &k, begin, k.row_end[stop]);
    }
    if (c->gap != NO_GAP) price_gap(c);
    arena_free(&memory);
    return true;
}
