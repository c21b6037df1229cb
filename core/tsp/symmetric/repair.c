/* Removing the first edge leaves a path, whose places count from its loose end. A step ties the
 * loose end to a candidate and removes an edge there, which makes a new loose end. Steps are never
 * carried out: each adds reversals to a list, through which a node's place can be followed. Only an
 * exchange that gains is written to the ring. */
#include "core/tsp/symmetric/repair.h"

/* An exchange has to close at the anchor in the end, so steps towards it are preferred. Without
 * this, the loose end of a long edge wanders and the edge stays. */
static const double HOMESICKNESS = 0.3;

typedef struct {
    int32_t first, span; /* places first .. first + span */
} reversal;

typedef struct {
    repairer *owner;
    const costs *costs;
    slot *slots;
    const int32_t *position;
    int32_t size;
    int32_t anchor;            /* the node at the end that stays put */
    int32_t origin, backwards; /* the slot at place 0, and -1 if places count down the array */
    reversal reversals[MOST_CUTS];
    struct {
        int32_t slot;
        float leg;
    } cuts[MOST_CUTS]; /* while an edge is removed, its slot says PINNED */
    int reversal_count, cut_count;
    double best_gain;
    int best_reversals, best_cuts;
    reach reach;
} exchange;

/* A candidate, and the edge there that would be removed. */
typedef struct {
    double gain, way_back; /* the scaled distance from the new loose end to the anchor */
    int32_t place, cut, loose;
    bool after; /* the edge on the candidate's far side from the loose end */
} option;

repairer repairer_new(const costs *c, arena *memory) {
    return (repairer){.ring = ring_new(c, memory),
                      .waiting = ARENA_ARRAY(memory, int32_t, c->nodes),
                      .is_waiting = ARENA_ARRAY(memory, bool, c->nodes)};
}

void repair_later(repairer *r, int32_t node) {
    if (r->is_waiting[node]) return;
    r->is_waiting[node] = true;
    if (r->waiting_count++ == 0) r->head = r->tail = 0;
    r->waiting[r->tail] = node;
    r->tail = ring_wrap(&r->ring, r->tail + 1);
}

static int32_t next_in_line(repairer *r) {
    int32_t node = r->waiting[r->head];
    r->head = ring_wrap(&r->ring, r->head + 1);
    r->waiting_count--;
    r->is_waiting[node] = false;
    return node;
}

void repair_nothing(repairer *r) {
    while (r->waiting_count > 0) next_in_line(r);
}

/* The place of a slot after the first `count` reversals, and whether places now count down the
 * array there. */
static inline int32_t place_of(const exchange *x, int32_t at, int count, bool *backwards) {
    int32_t place = ((at - x->origin) ^ x->backwards) - x->backwards, turned = x->backwards;
    place += x->size & (place >> 31);
    for (int i = 0; i < count; i++) {
        reversal r = x->reversals[i];
        int32_t offset = place - r.first, inside = -(int32_t)((uint32_t)offset <= (uint32_t)r.span);
        place += (r.span - 2 * offset) & inside;
        turned ^= inside;
    }
    *backwards = turned;
    return place;
}

/* Removing the edge from a slot to the next in the array, or to the one before. */
static inline option remove_edge(const exchange *x, double gain, int32_t at, bool forwards) {
    int32_t other = at + (forwards ? 1 : -1);
    other += (x->size & (other >> 31)) - (other == x->size ? x->size : 0);
    int32_t cut = forwards ? at : other;
    return (option){gain + x->slots[cut].leg, .cut = cut, .loose = x->slots[other].node};
}

static inline void cut_edge(exchange *x, int32_t at) {
    x->cuts[x->cut_count].slot = at;
    x->cuts[x->cut_count++].leg = x->slots[at].leg;
    x->slots[at].leg = PINNED;
}

static inline void mend_edge(exchange *x) {
    x->cut_count--;
    x->slots[x->cuts[x->cut_count].slot].leg = x->cuts[x->cut_count].leg;
}

static inline void reverse(exchange *x, int32_t first, int32_t last) {
    x->reversals[x->reversal_count++] = (reversal){first, last - first};
}

static inline double merit(const option *o) {
    return o->gain - HOMESICKNESS * o->way_back;
}

static inline void measure_ways_back(const exchange *x, option *options, int count) {
    for (int i = 0; i < count; i++) {
        options[i].way_back = scaled_distance(x->costs, options[i].loose, x->anchor);
    }
}

static inline bool take_best(option *options, int *count, option *best) {
    if (*count == 0) return false;
    int top = 0;
    double top_merit = merit(options);
    for (int i = 1; i < *count; i++) {
        double other = merit(&options[i]);
        top = other > top_merit ? i : top;
        top_merit = other > top_merit ? other : top_merit;
    }
    *best = options[top];
    options[top] = options[--*count];
    return true;
}

static bool extend(exchange *x, int level, int32_t loose, double gain);

/* Removes the option's edge and goes on from there. Once anything has gained, leaves all as it is.
 */
static inline bool follow(exchange *x, int level, option o) {
    cut_edge(x, o.cut);
    double closed = o.gain - cost_at_distance(x->costs, o.loose, x->anchor, o.way_back);
    if (closed > x->best_gain) {
        x->best_gain = closed;
        x->best_reversals = x->reversal_count;
        x->best_cuts = x->cut_count;
    }
    if (level + 1 < x->reach.depth) extend(x, level + 1, o.loose, o.gain);
    if (x->best_cuts) return true;
    mend_edge(x);
    return false;
}

/* Removing the edge after the candidate leaves a loop over the places up to it. A second new edge
 * opens the loop again: together an Or-opt move, which no pair of plain steps can make. */
static bool open_loop(exchange *x, int level, option loop) {
    option options[2 * CANDIDATES], o;
    int count = 0, reversals = x->reversal_count;
    cut_edge(x, loop.cut);
    x->owner->steps++;
    const candidate *c = x->costs->candidates[loop.loose];
    for (const candidate *end = c + CANDIDATES; c < end && loop.gain - c->cost > 0; c++) {
        int32_t at = x->position[c->node];
        if (at == OUTSIDE) continue;
        bool backwards = false;
        int32_t place = place_of(x, at, reversals, &backwards);
        if (place >= loop.place) continue;
        for (int after = 0; after < 2; after++) {
            option *added = &options[count];
            *added = remove_edge(x, loop.gain - c->cost, at, after != backwards);
            added->place = place;
            added->after = after;
            count += added->gain > PINNED / 2;
        }
    }
    measure_ways_back(x, options, count);
    for (int tries = x->reach.breadth[1]; tries > 0 && take_best(options, &count, &o); tries--) {
        reverse(x, 0, o.place - !o.after);
        reverse(x, o.place + o.after, loop.place);
        if (o.after) reverse(x, 0, loop.place);
        if (follow(x, level + 1, o)) return true;
        x->reversal_count = reversals;
    }
    mend_edge(x);
    return false;
}

static bool extend(exchange *x, int level, int32_t loose, double gain) {
    option options[CANDIDATES], loops[CANDIDATES], o;
    int count = 0, loop_count = 0, reversals = x->reversal_count;
    bool with_loops = level == 0;
    x->owner->steps++;
    const candidate *c = x->costs->candidates[loose];
    for (const candidate *end = c + CANDIDATES; c < end && gain - c->cost > x->best_gain; c++) {
        int32_t at = x->position[c->node];
        if (at == OUTSIDE) continue;
        bool backwards = false;
        int32_t place = place_of(x, at, reversals, &backwards);
        bool free_to_join = (uint32_t)(place - 2) < (uint32_t)(x->size - 3);
        options[count] = remove_edge(x, gain - c->cost, at, backwards);
        options[count].place = place;
        count += free_to_join & (options[count].gain > PINNED / 2);
        if (!with_loops) continue;
        loops[loop_count] = remove_edge(x, gain - c->cost, at, !backwards);
        loops[loop_count].place = place;
        loop_count += free_to_join & (loops[loop_count].gain > PINNED / 2) & (place < x->size - 2);
    }
    measure_ways_back(x, options, count);
    int breadth = level < 2 ? x->reach.breadth[level] : 1;
    for (int tries = breadth; tries > 0 && take_best(options, &count, &o); tries--) {
        reverse(x, 0, o.place - 1);
        if (follow(x, level, o)) return true;
        x->reversal_count = reversals;
    }
    measure_ways_back(x, loops, loop_count);
    for (int tries = breadth; tries > 0 && take_best(loops, &loop_count, &o); tries--) {
        if (open_loop(x, level, o)) return true;
    }
    return false;
}

/* The best cuts part the ring into pieces, and the reversals say where each of them goes. */
static void carry_out(exchange *x) {
    repairer *r = x->owner;
    int32_t cuts[MOST_CUTS], places[MOST_CUTS];
    piece pieces[MOST_CUTS];
    int count = x->best_cuts;
    for (int i = 0; i < count; i++) {
        int32_t at = x->cuts[i].slot;
        repair_later(r, x->slots[at].node);
        repair_later(r, x->slots[ring_wrap(&r->ring, at + 1)].node);
        int j = i;
        for (; j > 0 && cuts[j - 1] > at; j--) cuts[j] = cuts[j - 1];
        cuts[j] = at;
    }
    for (int i = 0; i < count; i++) {
        int32_t end = i + 1 < count ? cuts[i + 1] : cuts[0] + x->size;
        piece p = {ring_wrap(&r->ring, cuts[i] + 1), end - cuts[i]};
        int32_t place = place_of(x, p.begin, x->best_reversals, &p.reversed);
        int j = i;
        for (; j > 0 && places[j - 1] > place; j--) {
            places[j] = places[j - 1];
            pieces[j] = pieces[j - 1];
        }
        places[j] = place;
        pieces[j] = p;
    }
    while (x->cut_count > 0) mend_edge(x);
    ring_rearrange(&r->ring, pieces, count);
}

static double improve_at(exchange *x, int32_t node) {
    int32_t at = x->position[node];
    for (int forwards = 0; forwards < 2; forwards++) {
        option first = remove_edge(x, 0, at, forwards);
        if (is_pinned(x->slots[first.cut])) continue;
        x->anchor = node;
        x->origin = x->position[first.loose];
        x->backwards = forwards ? 0 : -1;
        x->reversal_count = x->best_cuts = 0;
        /* Above the rounding that sums of very unequal costs can bring. */
        x->best_gain = 0x1p-40 * fabs(first.gain);
        cut_edge(x, first.cut);
        if (extend(x, 0, first.loose, first.gain)) {
            carry_out(x);
            return x->best_gain;
        }
        mend_edge(x);
    }
    return 0;
}

double repair(repairer *r, uint64_t steps, double rise) {
    exchange x;
    x.owner = r;
    x.costs = r->ring.costs;
    x.slots = r->ring.slots;
    x.position = r->ring.position;
    x.size = r->ring.size;
    x.cut_count = 0;
    x.reach = r->reach;
    double gain = 0;
    for (uint64_t until = r->steps + steps; r->waiting_count > 0 && r->steps < until;) {
        gain += improve_at(&x, next_in_line(r));
        if (gain == rise && gain != 0) break;
    }
    return gain;
}
