#include "core/tsp/directed/shortlist.h"

void shortlist_init(shortlist *s, const directed_graph *g, arena *memory) {
    int32_t count = g->count;
    *s = (shortlist){
        .count = count,
        .graph = g,
        .out = ARENA_ARRAY(memory, ranking, count),
        .in = ARENA_ARRAY(memory, ranking, count),
        .in_cutoff = ARENA_ARRAY(memory, double, count),
    };
}

void shortlist_clear(shortlist *s) {
    ranking empty;
    for (int i = 0; i < SHORTLIST_WIDTH; i++) {
        empty.node[i] = NO_NODE;
        empty.price[i] = INFINITY;
    }
    for (int32_t node = 0; node < s->count; node++) {
        s->out[node] = s->in[node] = empty;
        s->in_cutoff[node] = INFINITY;
    }
}

/* The place that a node must win to get on the list. */
static int displaced(const ranking *r, const int32_t *site, int32_t node) {
    for (int at = 0; at < SHORTLIST_WIDTH && r->node[at] != NO_NODE; at++) {
        if (site[r->node[at]] == site[node]) return at;
    }
    return SHORTLIST_WIDTH - 1;
}

/* Returns the price to beat from now on. */
static inline double rank(ranking *r, const int32_t *site, int32_t node, double price) {
    int at = site ? displaced(r, site, node) : SHORTLIST_WIDTH - 1;
    if (price >= r->price[at]) return r->price[SHORTLIST_WIDTH - 1];
    for (; at > 0 && price < r->price[at - 1]; at--) {
        r->node[at] = r->node[at - 1];
        r->price[at] = r->price[at - 1];
    }
    r->node[at] = node;
    r->price[at] = price;
    return r->price[SHORTLIST_WIDTH - 1];
}

void shortlist_offer_row(shortlist *s, int32_t from, const double *prices) {
    double cutoff = INFINITY, *in_cutoff = s->in_cutoff;
    const int32_t *site = s->graph->has_shared_sites ? s->graph->site : NULL;
    /* Each row starts at its own node, or ties would all go to the same few nodes. */
    const int32_t spans[2][2] = {{from + 1, s->count}, {0, from}};
    for (int span = 0; span < 2; span++) {
        for (int32_t to = spans[span][0]; to < spans[span][1]; to++) {
            double price = prices[to];
            if (price < cutoff) cutoff = rank(&s->out[from], site, to, price);
            if (price < in_cutoff[to]) in_cutoff[to] = rank(&s->in[to], site, from, price);
        }
    }
}

void shortlist_transfer(shortlist *s, archive *a) {
    for (int32_t node = 0; node < s->count; node++) {
        ranking *both[] = {&s->out[node], &s->in[node]};
        for (int i = 0; i < 2; i++) {
            directed_transfer_nodes(a, both[i]->node, SHORTLIST_WIDTH, NO_NODE, s->count);
            ARCHIVE_VALUE(a, both[i]->price);
        }
    }
    ARCHIVE_ARRAY(a, s->in_cutoff, s->count);
}
