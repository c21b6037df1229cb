#include "core/tsp/directed/assignment.h"

#include <string.h>

enum { ENTRIES_PER_STEP = 1 << 20 };
/* When to give up: after reading so many entries, or this share of the time that was left. */
static const double MOST_ENTRIES = 5e9, TIME_SHARE = 0.6;

void assignment_init(assignment *a, directed_graph *g, arena *memory) {
    int32_t n = g->count;
    *a = (assignment){
        .graph = g,
        .next = ARENA_ARRAY(memory, int32_t, n),
        .previous = ARENA_ARRAY(memory, int32_t, n),
        .distance = ARENA_ARRAY(memory, double, n),
        .open_toll = ARENA_ARRAY(memory, double, n),
        .row = ARENA_ARRAY(memory, double, n),
        .reached_from = ARENA_ARRAY(memory, int32_t, n),
        .settled = ARENA_ARRAY(memory, int32_t, n),
        .vacant = ARENA_ARRAY(memory, int32_t, n),
        .settled_distance = ARENA_ARRAY(memory, double, n),
    };
    if (memory->failed) return;
    for (int32_t node = 0; node < n; node++) {
        a->next[node] = a->previous[node] = NO_NODE;
        g->enter_toll[node] = INFINITY;
    }
}

static int32_t site_of(const directed_graph *g, int32_t from, const double *row) {
    size_t bytes = (size_t)g->problem->count * sizeof *row;
    for (int32_t to = 0; to < from && from < g->count - 1; to++) {
        if (row[to] == 0 && g->site[to] == to && memcmp(g->rows[to], g->rows[from], bytes) == 0)
            return to;
    }
    return from;
}

/* The first tolls: each row's minimum, then each column's minimum of what is left. */
static void survey_row(assignment *a, int32_t from) {
    directed_graph *g = a->graph;
    const double *row = directed_row(g, from, a->row);
    double least = INFINITY, *enter = g->enter_toll, own = enter[from];
    for (int32_t to = 0; to < g->count; to++) {
        if (row[to] < least && to != from) least = row[to];
    }
    for (int32_t to = 0; to < g->count; to++) {
        double rest = row[to] - least;
        enter[to] = rest < enter[to] ? rest : enter[to];
    }
    enter[from] = own;
    g->leave_toll[from] = least;
    g->site[from] = least <= 0 ? site_of(g, from, row) : from;
    g->has_shared_sites |= g->site[from] != from;
    a->scans++;
}

/* Relaxes the arcs out of `from`, and returns the nearest node that is not settled. */
static int32_t scan_row(assignment *a, int32_t from, double reached_at) {
    const directed_graph *g = a->graph;
    const double *row = directed_row(g, from, a->row);
    double *distance = a->distance, *toll = a->open_toll;
    double base = reached_at - g->leave_toll[from], least = INFINITY, own = toll[from];
    int32_t nearest = NO_NODE, n = g->count;
    toll[from] = -INFINITY;
    for (int32_t to = 0; to < n; to++) {
        double through = row[to] - toll[to] + base;
        if (through < distance[to]) {
            distance[to] = through;
            a->reached_from[to] = from;
        }
        if (__builtin_expect_with_probability(distance[to] < least, 0, 0.999)) {
            least = distance[to];
            nearest = to;
        }
    }
    toll[from] = own;
    a->scans++;
    return nearest;
}

/* Dijkstra's search from an unmatched node to one that nothing enters yet. */
static void augment(assignment *a, int32_t source, run *r) {
    directed_graph *g = a->graph;
    int32_t settled = 0, vacancies = 0, end;
    for (int32_t node = 0; node < g->count; node++) {
        a->distance[node] = INFINITY;
        a->open_toll[node] = g->enter_toll[node];
        a->vacant[vacancies] = node;
        vacancies += a->previous[node] == NO_NODE;
    }
    double reach = 0;
    for (int32_t from = source;; from = a->previous[end]) {
        end = scan_row(a, from, reach);
        reach = a->distance[end];
        /* Among ties, a vacancy ends the search. */
        for (int32_t i = 0; i < vacancies && a->previous[end] != NO_NODE; i++) {
            if (a->distance[a->vacant[i]] == reach) end = a->vacant[i];
        }
        if (a->previous[end] == NO_NODE) break;
        a->settled[settled] = end;
        a->settled_distance[settled++] = reach;
        a->distance[end] = INFINITY;
        a->open_toll[end] = -INFINITY;
        if (settled % 256 == 0 && run_has_ended(r)) return;
    }
    g->leave_toll[source] += reach;
    for (int32_t i = 0; i < settled; i++) {
        double shift = reach - a->settled_distance[i];
        g->enter_toll[a->settled[i]] -= shift;
        g->leave_toll[a->previous[a->settled[i]]] += shift;
    }
    while (end != NO_NODE) {
        int32_t from = a->reached_from[end], displaced = a->next[from];
        a->next[from] = end;
        a->previous[end] = from;
        end = displaced;
    }
}

bool assignment_step(assignment *a, run *r) {
    int32_t n = a->graph->count;
    int64_t pause = a->scans + ENTRIES_PER_STEP / n + 1;
    double limit = run_budget(r)->time_limit, now = run_elapsed(r);
    if (a->scans == 0) a->deadline = limit > 0 ? now + TIME_SHARE * (limit - now) : INFINITY;
    if (a->surveyed == n && (now > a->deadline || (double)a->scans * n > MOST_ENTRIES))
        a->matched = n;
    while (a->surveyed < n && a->scans < pause) survey_row(a, a->surveyed++);
    while (a->matched < n && a->scans < pause) {
        augment(a, a->matched, r);
        if (a->next[a->matched] == NO_NODE) return false;
        a->matched++;
    }
    return a->matched == n;
}

void assignment_transfer(assignment *a, archive *saved) {
    int32_t n = a->graph->count;
    directed_transfer_nodes(saved, a->next, (size_t)n, NO_NODE, n);
    directed_transfer_nodes(saved, a->previous, (size_t)n, NO_NODE, n);
    directed_transfer_nodes(saved, &a->surveyed, 1, 0, n + 1);
    directed_transfer_nodes(saved, &a->matched, 1, 0, n + 1);
    ARCHIVE_VALUE(saved, a->scans);
    ARCHIVE_VALUE(saved, a->deadline);
    ARCHIVE_ARRAY(saved, a->graph->site, n);
    ARCHIVE_VALUE(saved, a->graph->has_shared_sites);
    ARCHIVE_ARRAY(saved, a->graph->leave_toll, n);
    ARCHIVE_ARRAY(saved, a->graph->enter_toll, n);
}
