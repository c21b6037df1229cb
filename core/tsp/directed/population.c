#include "core/tsp/directed/population.h"

#include <string.h>

/* How often a founder's walk passes over the cheapest arc that is free. */
static const double WHIM = 0.2;
/* In units of the usual reduced cost of a tour's arc. */
static const double SLACK = 5;

bool population_reset(population *p, const directed_graph *g, int32_t size) {
    population_free(p);
    size_t cells = (size_t)size * (size_t)g->count;
    p->graph = g;
    p->tours = ARENA_ARRAY(&p->memory, int32_t, cells);
    p->census = ARENA_ARRAY(&p->memory, int32_t, cells);
    p->mate = ARENA_ARRAY(&p->memory, int32_t, size);
    p->length = ARENA_ARRAY(&p->memory, double, size);
    p->entropy = ARENA_ARRAY(&p->memory, double, size + 2);
    if (p->memory.failed) return false;
    p->size = size;
    for (int32_t holders = 1; holders <= size + 1; holders++) {
        double share = (double)holders / size;
        p->entropy[holders] = -share * log(share);
    }
    return true;
}

void population_free(population *p) {
    arena_free(&p->memory);
    *p = (population){0};
}

void population_set(population *p, int32_t member, const int32_t *next) {
    memcpy(population_tour(p, member), next, (size_t)p->graph->count * sizeof *next);
    p->length[member] = directed_length(p->graph, next);
}

void population_found(population *p, int32_t member, workshop *w, rng *random, run *r) {
    int32_t n = p->graph->count;
    for (int32_t node = 0; node < n; node++) {
        w->nodes[node] = node;
        w->tour[node] = NO_NODE;
        w->seen[node] = false;
    }
    rng_shuffle(random, w->nodes, n);
    /* Walks from random nodes, each to a cheap candidate that nothing enters yet. */
    for (int32_t i = 0; i < n; i++) {
        for (int32_t node = w->nodes[i]; node != NO_NODE && w->tour[node] == NO_NODE;) {
            const candidate_list *list = &w->cover.candidates[node];
            int32_t to = NO_NODE;
            for (int k = 0; k < list->count; k++) {
                if (w->seen[list->arcs[k].to] || list->arcs[k].to == w->nodes[i]) continue;
                to = list->arcs[k].to;
                if (rng_uniform(random) >= WHIM) break;
            }
            if (to != NO_NODE) w->seen[to] = true;
            node = w->tour[node] = to;
        }
    }
    population_set(p, member, workshop_complete(w, w->tour, 0, random, r));
}

void population_begin_generation(population *p, rng *random) {
    for (int32_t member = 0; member < p->size; member++) {
        const int32_t *next = population_tour(p, member);
        for (int32_t node = 0; node < p->graph->count; node++) {
            p->census[(size_t)node * (size_t)p->size + (size_t)member] = next[node];
        }
        p->mate[member] = member;
    }
    /* Sattolo's shuffle leaves no member to itself. */
    for (int32_t i = p->size - 1; i > 0; i--) {
        int32_t j = rng_below(random, i), held = p->mate[i];
        p->mate[i] = p->mate[j];
        p->mate[j] = held;
    }
}

static const int32_t *successors(const population *p, int32_t node) {
    return p->census + (size_t)node * (size_t)p->size;
}

static double entropy_lost(const population *p, const cycle_cover *child) {
    double lost = 0;
    for (int32_t i = 0; i < child->replaced_count; i++) {
        replaced_arc old = child->replaced[i];
        int32_t to = child->next[old.from], had = 0, have = 0;
        if (to == old.to) continue;
        const int32_t *all = successors(p, old.from);
        for (int32_t member = 0; member < p->size; member++) {
            had += all[member] == old.to;
            have += all[member] == to;
        }
        lost += p->entropy[had] - p->entropy[had - 1] + p->entropy[have] - p->entropy[have + 1];
    }
    return lost;
}

/* Lists one node of each alternating cycle of the cover's tour and the mate. */
static int32_t list_cycles(const population *p, int32_t mate, workshop *w) {
    const cycle_cover *c = &w->cover;
    int32_t n = p->graph->count, count = 0;
    memset(w->seen, 0, (size_t)n * sizeof *w->seen);
    for (int32_t first = 0; first < n; first++) {
        if (w->seen[first] || successors(p, first)[mate] == c->next[first]) continue;
        w->nodes[count++] = first;
        for (int32_t node = first; !w->seen[node]; node = c->previous[successors(p, node)[mate]]) {
            w->seen[node] = true;
        }
    }
    return count;
}

/* Returns false if the child was given up for rising by more than `slack`. */
static bool make_child(const population *p, int32_t mate, int32_t first, double slack,
                       cycle_cover *c) {
    int32_t node = first;
    do {
        int32_t to = successors(p, node)[mate], displaced = c->previous[to];
        cycle_cover_link(c, node, to);
        node = displaced;
    } while (node != first);
    return cycle_cover_patch(c, 0, slack);
}

/* A longer child ranks below any shorter one, but a descent may yet make it pay. */
static double merit(const population *p, const cycle_cover *child, double noise) {
    double gain = -cycle_cover_rise(child);
    if (fabs(gain) <= noise) return -INFINITY;
    return gain > 0 ? gain / fmax(entropy_lost(p, child), 1e-9) : gain;
}

int population_breed(population *p, int32_t member, int children, workshop *w, rng *random,
                     run *r) {
    cycle_cover *c = &w->cover;
    int32_t mate = p->mate[member];
    cycle_cover_load(c, population_tour(p, member));
    int32_t cycles = list_cycles(p, mate, w), chosen = NO_NODE;
    rng_shuffle(random, w->nodes, cycles);
    if (cycles < children) children = cycles;
    double slack = SLACK * directed_usual(c->cost, p->graph->count), best = -INFINITY;
    for (int i = 0; i < children; i++) {
        bool made = make_child(p, mate, w->nodes[i], slack, c);
        double score = made ? merit(p, c, 1e-9 * slack) : -INFINITY;
        if (score > best) {
            best = score;
            chosen = w->nodes[i];
        }
        cycle_cover_undo(c);
    }
    if (chosen == NO_NODE) return children;
    make_child(p, mate, chosen, slack, c);
    descent *d = &w->descent;
    directed_tour_load(&d->tour, c->next);
    for (int32_t i = 0; i < c->replaced_count; i++) descent_wake(d, c->replaced[i].from);
    descent_run(d, r);
    if (directed_length(p->graph, d->tour.next) < p->length[member]) {
        population_set(p, member, d->tour.next);
    }
    return children;
}

void population_transfer(population *p, int32_t founded, archive *a) {
    size_t n = (size_t)p->graph->count;
    for (int32_t member = 0; member < founded; member++) {
        directed_transfer_tour(a, p->graph, population_tour(p, member));
    }
    ARCHIVE_ARRAY(a, p->length, founded);
    if (founded < p->size) return;
    directed_transfer_nodes(a, p->census, n * (size_t)p->size, 0, p->graph->count);
    directed_transfer_nodes(a, p->mate, (size_t)p->size, 0, p->size);
}
