#include "core/tsp/eax/eax.h"

/* Some cuts are left for merging subtours. */
enum { MOST_PAIRS = MOST_SUBTOUR_CUTS - 40, MOST_CYCLES = 16, CHILDREN_BETWEEN_CHECKS = 16 };
/* In pairs. A long cycle bridges most subtours and is slow to try, so it joins only an E-set of
 * about its own size, or begins one. */
enum { SHORT_CYCLE = 20 };
/* What merging two subtours usually costs, in typical edges. */
static const double MERGE_COST = 0.3;

/* An E-set is the first so many cuts of the subtours. */
typedef struct {
    int cuts, subtours;
    double gain, entropy_lost;
    double score; /* the surplus that merging is expected to leave */
} e_set;

eax_workspace eax_workspace_new(const edge_costs *c, arena *memory) {
    return (eax_workspace){subtours_new(c, memory), ab_cycles_new(c->nodes, memory),
                           ARENA_ARRAY(memory, ab_cycle *, c->nodes / 2 + 1)};
}

static double entropy_lost_by_cycle(const edge_frequencies *f, const ab_cycle *c) {
    double lost = 0;
    for (int i = 0, before = 2 * c->pairs - 1; i < 2 * c->pairs; before = i + 1, i += 2)
        lost += entropy_lost_at(f, c->nodes[i], c->nodes[i + 1], c->nodes[before]);
    return lost;
}

static double entropy_lost_by_child(const edge_frequencies *f, const subtours *s) {
    double lost = 0;
    for (int end = 0; end < 2 * s->count; end++)
        lost += entropy_lost_at(f, s->node[end], s->node[end ^ 1], s->node[s->partner[end]]);
    return lost / 2; /* each edge was met from both of its ends */
}

/* The gain that a child must exceed. One that adds entropy may be up to a typical edge longer. */
static inline double least_gain(const eax_mating *m, double lost, double unit) {
    return fmax(m->temperature * lost, -unit);
}

static inline double surplus_with(const e_set *set, const ab_cycle *c, const eax_mating *m,
                                  double unit) {
    return set->gain + c->gain - least_gain(m, set->entropy_lost + c->entropy_lost, unit);
}

/* Adds a cycle to the subtours, and labels them. */
static e_set add_cycle(subtours *s, const e_set *set, const ab_cycle *c, const eax_mating *m,
                       double unit) {
    subtours_add_ab_cycle(s, c);
    int count = subtours_label(s);
    return (e_set){s->count, count, s->gain, set->entropy_lost + c->entropy_lost,
                   surplus_with(set, c, m, unit) - MERGE_COST * unit * (count - 1)};
}

/* Lists the cycles that have edges both inside and outside the smallest subtour. */
static int list_bridging(eax_workspace *w) {
    const subtours *s = w->subtours;
    ab_cycle **end = w->bridging;
    for (int slice = s->smallest; slice < s->count; slice++) {
        if (s->subtour_of[slice] != s->smallest) continue;
        int32_t last = s->sorted[slice + 1].position, size = s->tour->size;
        end = ab_cycles_meet(&w->cycles, s->sorted[slice].position + 1, last < size ? last : size,
                             end);
        end = ab_cycles_meet(&w->cycles, 0, last - size, end);
    }
    int count = 0;
    for (ab_cycle **at = w->bridging; at < end; at++) {
        ab_cycle *c = w->bridging[count] = *at;
        count += !c->is_spent && c->edges_met < c->pairs;
        c->edges_met = 0;
    }
    return count;
}

/* The cycle that gives the best score, of those that leave a surplus; or NULL. */
static ab_cycle *choose_cycle(eax_workspace *w, const e_set *set, const eax_mating *m,
                              double unit) {
    ab_cycle *chosen = NULL;
    double best = -INFINITY;
    for (int i = 0, count = list_bridging(w); i < count; i++) {
        ab_cycle *c = w->bridging[i];
        if (surplus_with(set, c, m, unit) <= fmax(best, 0) || set->cuts + c->pairs > MOST_PAIRS)
            continue;
        if (c->pairs > set->cuts + SHORT_CYCLE) continue;
        double score = add_cycle(w->subtours, set, c, m, unit).score;
        subtours_truncate(w->subtours, set->cuts, set->gain);
        chosen = score > best ? c : chosen;
        best = fmax(best, score);
    }
    return chosen;
}

/* Leaves the best E-set from `first` on in the subtours, and returns it. */
static e_set grow_e_set(eax_workspace *w, ab_cycle *first, const eax_mating *m, double unit) {
    ab_cycle *added[MOST_CYCLES];
    int count = 0;
    e_set set = {0}, best = {.score = -INFINITY};
    for (ab_cycle *next = first; next;) {
        set = add_cycle(w->subtours, &set, next, m, unit);
        added[count++] = next;
        next->is_spent = true;
        if (set.subtours == 1 || set.score > best.score) best = set;
        next = set.subtours > 1 && count < MOST_CYCLES ? choose_cycle(w, &set, m, unit) : NULL;
    }
    while (count > 0) added[--count]->is_spent = false;
    subtours_truncate(w->subtours, best.cuts, best.gain);
    return best;
}

static void try_child(eax_workspace *w, lk_search *lk, eax_mating *m, ab_cycle *first) {
    double unit = lk->tour.costs->unit[first->nodes[0]];
    if (first->is_spent || first->pairs > MOST_PAIRS) return;
    if (first->gain <= least_gain(m, first->entropy_lost, unit)) return;
    subtours *s = w->subtours;
    subtours_begin(s, &lk->tour);
    e_set set = grow_e_set(w, first, m, unit);
    if (set.score <= 0 || !subtours_merge(s, least_gain(m, set.entropy_lost, unit))) return;
    if (m->frequencies && set.subtours > 1 &&
        s->gain <= least_gain(m, entropy_lost_by_child(m->frequencies, s), unit))
        return;
    subtours_commit(s, lk);
    ab_cycles_locate(&w->cycles, &lk->tour);
    m->gain += s->gain;
    m->accepted++;
}

void eax_crossover(eax_workspace *w, lk_search *lk, eax_mating *m, run *watch) {
    ab_cycles_find(&w->cycles, &lk->tour, m->parent_b, &m->random);
    ab_cycle *list = w->cycles.list;
    for (int32_t i = 0; i < w->cycles.count && m->frequencies; i++)
        list[i].entropy_lost = entropy_lost_by_cycle(m->frequencies, &list[i]);
    for (int32_t i = 0; i < w->cycles.count && m->children < m->most_children; i++) {
        if (++m->children % CHILDREN_BETWEEN_CHECKS == 0 && run_has_ended(watch)) return;
        try_child(w, lk, m, &list[i]);
    }
}
