#include "core/tsp/symmetric/splice.h"

_Static_assert(MOST_CUTS < UINT8_MAX, "a cut's number must fit in a byte");
/* A long piece has many places for a patch, and one near its ends will do. */
enum { SEARCHED_AT_EACH_END = 300 };
enum { NO_LOOP = -1 };

/* Two edges to remove, each by a place and the way from it; the two places are then tied. */
typedef struct {
    double rise;
    int32_t places[2];
    bool forwards[2];
} patch;

splice *splice_new(const costs *c, arena *memory) {
    splice *s = ARENA_ARRAY(memory, splice, 1);
    if (s) s->cut_after = ARENA_ARRAY(memory, uint8_t, c->nodes);
    return s;
}

static inline void tie(splice *s, int a, int b, float leg) {
    s->mate[a] = b;
    s->mate[b] = a;
    s->leg[a] = s->leg[b] = leg;
}

static inline void tie_anew(splice *s, int a, int b) {
    tie(s, a, b, cost_of(s->ring->costs, s->node[a], s->node[b]));
    s->gain -= s->leg[a];
}

/* Cuts beside a place unless that is done, and returns the end at the place. */
static int open_end(splice *s, int32_t place, bool forwards) {
    const ring *g = s->ring;
    int32_t at = forwards ? place : ring_wrap(g, place - 1);
    if (s->cut_after[at]) return 2 * (s->cut_after[at] - 1) + !forwards;
    int cut = s->count++, rank = cut, end = 2 * cut;
    s->cuts[cut] = at;
    s->cut_after[at] = (uint8_t)(cut + 1);
    s->node[end] = g->order[at];
    s->node[end + 1] = ring_node(g, at + 1);
    tie(s, end, end + 1, *ring_leg(g, s->node[end], s->node[end + 1]));
    for (; rank > 0 && s->places[rank - 1] > at; rank--) {
        s->places[rank] = s->places[rank - 1];
        s->sorted[rank] = s->sorted[rank - 1];
    }
    s->places[rank] = at;
    s->sorted[rank] = cut;
    return end + !forwards;
}

void splice_begin(splice *s, const ring *g, const int32_t *cycle, int pairs) {
    while (s->count > 0) s->cut_after[s->cuts[--s->count]] = 0;
    s->ring = g;
    s->gain = 0;
    int firsts[MOST_CUTS];
    for (int i = 0; i < pairs; i++, cycle += 2) {
        int32_t place = g->position[cycle[0]];
        firsts[i] = open_end(s, place, ring_node(g, place + 1) == cycle[1]);
        s->gain += s->leg[firsts[i]];
    }
    for (int i = 0, before = pairs - 1; i < pairs; before = i++) {
        tie_anew(s, firsts[before] ^ 1, firsts[i]);
    }
}

static inline int piece_at_end(const splice *s, int end) {
    int rank = s->rank[end / 2];
    return end % 2 ? rank : (rank ? rank : s->count) - 1;
}

/* From the end by which a piece is entered, to that by which the next one is. */
static inline int pass_through(const splice *s, int end, int part) {
    int last = 2 * s->sorted[part + 1 == s->count ? 0 : part + 1];
    return s->mate[end % 2 ? last : 2 * s->sorted[part] + 1];
}

/* Returns the smallest loop, or NO_LOOP if there is only one. */
static int find_loops(splice *s) {
    int smallest = NO_LOOP;
    int32_t least = s->ring->size;
    s->places[s->count] = s->places[0] + s->ring->size;
    for (int i = 0; i < s->count; i++) {
        s->rank[s->sorted[i]] = i;
        s->loop_of[i] = NO_LOOP;
    }
    for (int first = 0; first < s->count; first++) {
        if (s->loop_of[first] != NO_LOOP) continue;
        int32_t size = 0;
        for (int end = 2 * s->sorted[first] + 1, at = first; s->loop_of[at] == NO_LOOP;) {
            s->loop_of[at] = first;
            size += s->places[at + 1] - s->places[at];
            end = pass_through(s, end, at);
            at = piece_at_end(s, end);
        }
        smallest = size < least ? first : smallest;
        least = size < least ? size : least;
    }
    return smallest;
}

static inline int loop_at(const splice *s, int32_t place) {
    place += place <= s->places[0] ? s->ring->size : 0;
    int at = 0;
    for (int left = s->count; left > 1; left -= left / 2) {
        at += s->places[at + left / 2] < place ? left / 2 : 0;
    }
    return s->loop_of[at];
}

static inline candidate edge_at(const splice *s, int32_t place, bool forwards) {
    const ring *g = s->ring;
    int32_t beside = ring_wrap(g, forwards ? place + 1 : place - 1);
    int cut = s->cut_after[forwards ? place : beside] - 1, end = 2 * cut + !forwards;
    if (cut >= 0) return (candidate){s->node[s->mate[end]], s->leg[end]};
    return (candidate){g->order[beside], *ring_leg(g, g->order[place], g->order[beside])};
}

static void try_patches(const splice *s, int32_t here, int32_t there, float cost, patch *best) {
    const costs *c = s->ring->costs;
    candidate ours[2] = {edge_at(s, here, false), edge_at(s, here, true)};
    candidate theirs[2] = {edge_at(s, there, false), edge_at(s, there, true)};
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        candidate a = ours[i % 2], b = theirs[i / 2];
        double rise = (double)cost - a.cost - b.cost + cost_of(c, a.node, b.node);
        if (rise < best->rise) *best = (patch){rise, {here, there}, {i % 2, i / 2}};
    }
}

static void search_piece(const splice *s, int part, patch *best) {
    const ring *g = s->ring;
    int32_t begin = s->places[part] + 1, length = s->places[part + 1] - s->places[part];
    for (int32_t i = 0; i < length; i++) {
        if (i == SEARCHED_AT_EACH_END && length > 2 * i) i = length - i;
        int32_t here = ring_wrap(g, begin + i);
        const candidate *list = g->costs->candidates[g->order[here]];
        unsigned elsewhere = 0;
#pragma GCC unroll 8
        for (int k = 0; k < CANDIDATES; k++) {
            int32_t offset = g->position[list[k].node] - begin;
            elsewhere |= (unsigned)(offset + (g->size & (offset >> 31)) >= length) << k;
        }
        for (; elsewhere; elsewhere &= elsewhere - 1) {
            candidate other = list[__builtin_ctz(elsewhere)];
            int32_t there = g->position[other.node];
            if (loop_at(s, there) != s->loop_of[part])
                try_patches(s, here, there, other.cost, best);
        }
    }
}

bool splice_patch(splice *s, double least_gain) {
    for (int loop = find_loops(s); loop != NO_LOOP; loop = find_loops(s)) {
        patch best = {s->gain - least_gain, {OUTSIDE}};
        if (s->count + 2 > MOST_CUTS) return false;
        for (int part = loop; part < s->count; part++) {
            if (s->loop_of[part] == loop) search_piece(s, part, &best);
        }
        if (best.places[0] == OUTSIDE) return false;
        int a = open_end(s, best.places[0], best.forwards[0]), a_mate = s->mate[a];
        int b = open_end(s, best.places[1], best.forwards[1]), b_mate = s->mate[b];
        s->gain += (double)s->leg[a] + s->leg[b];
        tie_anew(s, a, b);
        tie_anew(s, a_mate, b_mate);
    }
    return s->gain > least_gain;
}

void splice_carry_out(const splice *s, repairer *r) {
    piece pieces[MOST_CUTS];
    for (int i = 0, end = 2 * s->sorted[0] + 1; i < s->count; i++) {
        int at = piece_at_end(s, end);
        pieces[i] = (piece){ring_wrap(s->ring, s->places[at] + 1),
                            s->places[at + 1] - s->places[at], end % 2 == 0};
        end = pass_through(s, end, at);
    }
    for (int end = 0; end < 2 * s->count; end++) repair_later(r, s->node[end]);
    ring_rearrange(&r->ring, pieces, s->count, r->spare);
}
