#include "core/tsp/eax/subtours.h"

#include <string.h>

/* A long slice is searched for a join only near its ends. */
enum { SEARCHED_AT_EACH_END = 300 };
enum { NO_SUBTOUR = -1 };

/* Two edges to remove, each given by a position and a direction. Those two are then joined. */
typedef struct {
    double delta;
    int32_t positions[2];
    bool forwards[2];
} subtour_join;

subtours *subtours_new(const edge_costs *c, arena *memory) {
    subtours *s = ARENA_ARRAY(memory, subtours, 1);
    if (s) s->cut_after = ARENA_ARRAY(memory, uint16_t, c->nodes);
    return s;
}

static inline void link_to(subtours *s, int a, int b, float leg) {
    s->partner[a] = b;
    s->partner[b] = a;
    s->leg[a] = s->leg[b] = leg;
}

static inline void add_edge(subtours *s, int a, int b) {
    link_to(s, a, b, edge_cost(s->tour->costs, s->node[a], s->node[b]));
    s->gain -= s->leg[a];
}

/* The number of cuts before a position. */
static inline int cuts_before(const subtours *s, int32_t position) {
    int at = 0;
    for (int left = s->count; left > 1; left -= left / 2) {
        at += s->sorted[at + left / 2].position < position ? left / 2 : 0;
    }
    return at + (at < s->count && s->sorted[at].position < position);
}

/* Cuts the uncut edge beside a position, and returns the end there, which has no partner yet. */
static int cut_at(subtours *s, int32_t position, bool forwards) {
    const array_tour *t = s->tour;
    int32_t at = forwards ? position : tour_wrap(t, position - 1);
    int rank = cuts_before(s, at), cut = s->count++, end = 2 * cut;
    memmove(s->sorted + rank + 1, s->sorted + rank, (size_t)(cut - rank) * sizeof *s->sorted);
    s->sorted[rank] = (struct sorted_cut){at, cut};
    s->cut_after[at] = (uint16_t)(cut + 1);
    s->node[end] = t->order[at];
    s->node[end + 1] = tour_node(t, at + 1);
    return end + !forwards;
}

/* The same for an edge that may be cut already. If it was not, its two ends are partners. */
static int open_end(subtours *s, int32_t position, bool forwards) {
    int32_t at = forwards ? position : tour_wrap(s->tour, position - 1);
    if (s->cut_after[at]) return 2 * (s->cut_after[at] - 1) + !forwards;
    int end = cut_at(s, position, forwards);
    link_to(s, end, end ^ 1, *tour_leg(s->tour, s->node[end], s->node[end ^ 1]));
    return end;
}

void subtours_begin(subtours *s, const array_tour *t) {
    subtours_truncate(s, 0, 0);
    s->tour = t;
}

void subtours_add_ab_cycle(subtours *s, const ab_cycle *cycle) {
    const array_tour *t = s->tour;
    int first = 0, last = 0;
    for (int i = 0; i < cycle->pairs; i++) {
        const int32_t *pair = cycle->nodes + 2 * (size_t)i;
        int32_t position = t->position[pair[0]];
        int end = cut_at(s, position, tour_node(t, position + 1) == pair[1]);
        if (i > 0) link_to(s, last ^ 1, end, cycle->b_legs[i]);
        first = i == 0 ? end : first;
        last = end;
    }
    link_to(s, last ^ 1, first, cycle->b_legs[0]);
    s->gain += cycle->gain;
}

void subtours_truncate(subtours *s, int count, double gain) {
    for (int rank = 0, kept = 0; rank < s->count && s->count > count; rank++) {
        struct sorted_cut cut = s->sorted[kept] = s->sorted[rank];
        s->cut_after[cut.position] = (uint16_t)(cut.number < count ? cut.number + 1 : 0);
        kept += cut.number < count;
    }
    s->count = count;
    s->gain = gain;
}

static inline int slice_at_end(const subtours *s, int end) {
    int rank = s->rank[end / 2];
    return end % 2 ? rank : (rank ? rank : s->count) - 1;
}

/* Given the end by which a slice is entered, returns the end by which the next is. */
static inline int pass_through(const subtours *s, int end, int part) {
    int last = 2 * s->sorted[part + 1 == s->count ? 0 : part + 1].number;
    return s->partner[end % 2 ? last : 2 * s->sorted[part].number + 1];
}

int subtours_label(subtours *s) {
    int found = 0;
    int32_t least = INT32_MAX;
    s->sorted[s->count].position = s->sorted[0].position + s->tour->size;
    for (int i = 0; i < s->count; i++) {
        s->rank[s->sorted[i].number] = i;
        s->subtour_of[i] = NO_SUBTOUR;
    }
    for (int first = 0; first < s->count; first++) {
        if (s->subtour_of[first] != NO_SUBTOUR) continue;
        int32_t size = 0;
        for (int end = 2 * s->sorted[first].number + 1, at = first;
             s->subtour_of[at] == NO_SUBTOUR;) {
            s->subtour_of[at] = first;
            size += s->sorted[at + 1].position - s->sorted[at].position;
            end = pass_through(s, end, at);
            at = slice_at_end(s, end);
        }
        s->smallest = size < least ? first : s->smallest;
        least = size < least ? size : least;
        found++;
    }
    return found;
}

static inline int subtour_at(const subtours *s, int32_t position) {
    int before = cuts_before(s, position);
    return s->subtour_of[(before ? before : s->count) - 1];
}

static inline candidate_edge edge_at(const subtours *s, int32_t position, bool forwards) {
    const array_tour *t = s->tour;
    int32_t beside = tour_wrap(t, forwards ? position + 1 : position - 1);
    int cut = s->cut_after[forwards ? position : beside] - 1, end = 2 * cut + !forwards;
    if (cut >= 0) return (candidate_edge){s->node[s->partner[end]], s->leg[end]};
    return (candidate_edge){t->order[beside], *tour_leg(t, t->order[position], t->order[beside])};
}

static void try_joins(const subtours *s, int32_t here, int32_t there, float cost,
                      subtour_join *best) {
    const edge_costs *c = s->tour->costs;
    candidate_edge ours[2] = {edge_at(s, here, false), edge_at(s, here, true)};
    candidate_edge theirs[2] = {edge_at(s, there, false), edge_at(s, there, true)};
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        candidate_edge a = ours[i % 2], b = theirs[i / 2];
        double delta = (double)cost - a.cost - b.cost + edge_cost(c, a.node, b.node);
        if (delta < best->delta) *best = (subtour_join){delta, {here, there}, {i % 2, i / 2}};
    }
}

static void search_slice(const subtours *s, int part, subtour_join *best) {
    const array_tour *t = s->tour;
    int32_t begin = s->sorted[part].position + 1,
            length = s->sorted[part + 1].position - s->sorted[part].position;
    for (int32_t i = 0; i < length; i++) {
        if (i == SEARCHED_AT_EACH_END && length > 2 * i) i = length - i;
        int32_t here = tour_wrap(t, begin + i);
        const candidate_edge *list = t->costs->candidates[t->order[here]];
        unsigned elsewhere = 0;
#pragma GCC unroll 8
        for (int k = 0; k < CANDIDATES; k++) {
            int32_t offset = t->position[list[k].node] - begin;
            elsewhere |= (unsigned)(offset + (t->size & (offset >> 31)) >= length) << k;
        }
        for (; elsewhere; elsewhere &= elsewhere - 1) {
            candidate_edge other = list[__builtin_ctz(elsewhere)];
            int32_t there = t->position[other.node];
            if (subtour_at(s, there) != s->subtour_of[part])
                try_joins(s, here, there, other.cost, best);
        }
    }
}

bool subtours_merge(subtours *s, double least_gain) {
    while (subtours_label(s) > 1) {
        int subtour = s->smallest;
        subtour_join best = {s->gain - least_gain, {OUTSIDE}};
        if (s->count + 2 > MOST_SUBTOUR_CUTS) return false;
        for (int part = subtour; part < s->count; part++) {
            if (s->subtour_of[part] == subtour) search_slice(s, part, &best);
        }
        if (best.positions[0] == OUTSIDE) return false;
        int a = open_end(s, best.positions[0], best.forwards[0]), a_partner = s->partner[a];
        int b = open_end(s, best.positions[1], best.forwards[1]), b_partner = s->partner[b];
        s->gain += (double)s->leg[a] + s->leg[b];
        add_edge(s, a, b);
        add_edge(s, a_partner, b_partner);
    }
    return s->gain > least_gain;
}

void subtours_commit(const subtours *s, lk_search *lk) {
    tour_slice slices[MOST_SUBTOUR_CUTS];
    for (int i = 0, end = 2 * s->sorted[0].number + 1; i < s->count; i++) {
        int at = slice_at_end(s, end);
        slices[i] = (tour_slice){tour_wrap(s->tour, s->sorted[at].position + 1),
                                 s->sorted[at + 1].position - s->sorted[at].position, end % 2 == 0};
        end = pass_through(s, end, at);
    }
    for (int end = 0; end < 2 * s->count; end++) dont_look_push(&lk->queue, s->node[end]);
    tour_reconnect(&lk->tour, slices, s->count, lk->spare);
}
