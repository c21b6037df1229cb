/* The kind `maxcut`: a weighted graph, from a list of edges or a Gset file. */
#include "server/formats/gset.h"
#include "server/jobs/targets/spins.h"

const option maxcut_fields[] = {
    {"edges", TAKES_TABLE, "[[u, v, weight], ...]; the weight is 1 if absent.",
     .flags = REQUIRED | LOOSE},
    {0},
};

static bool read_edges(spins_target *s, const target_request *r, gset_graph *graph, fault *f) {
    static const term_list edges = {"edges", "[u, v] or [u, v, weight]", .labels = 2,
                                    .bias_is_optional = true};
    if (!r->job->input) {
        return spins_read_terms(s, r, &edges, &graph->edges, f) &&
               spins_sort_labels(s, &graph->edges, f);
    }
    if (!gset_read(r->job->file, r->job->watch, graph, f)) return false;
    labels_count_from(&s->labels, 1, graph->vertices);
    return spins_afford(r, graph->vertices, 0, "", f);
}

static bool read_target(job_target *t, const target_request *r, fault *f) {
    spins_target *s = (spins_target *)t;
    gset_graph graph = {0};
    if (read_edges(s, r, &graph, f)) {
        const spin_term *edges = (const spin_term *)graph.edges.data;
        size_t count = graph.edges.size / sizeof *edges;
        spins_finish(s, spin_maxcut_new(s->labels.count, edges, count, f), count);
    }
    buffer_free(&graph.edges);
    return t->target != NULL;
}

const target_kind maxcut_kind = {SPINS_KIND, .read = read_target, .score = "cut"};
