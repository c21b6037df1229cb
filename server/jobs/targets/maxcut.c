/* The kind `maxcut`: a weighted graph, from a list of edges or a Gset file. */
#include "server/formats/gset.h"
#include "server/jobs/targets/spins.h"

const option maxcut_fields[] = {
    {"edges", TAKES_TABLE, "[[u, v, weight], ...]; the weight is 1 if absent.",
     .flags = REQUIRED | LOOSE},
    {0},
};

static bool read_edges(spins_target *s, const target_request *r, fault *f) {
    static const term_list edges = {"edges", "[u, v] or [u, v, weight]", .labels = 2,
                                    .bias_is_optional = true};
    if (!r->job->input) return spins_read_terms(s, r, &edges, f) && spins_sort_labels(s, f);
    gset_graph graph = {0};
    bool ok = gset_read(r->job->file, r->job->watch, &graph, f);
    s->terms = graph.edges;
    if (!ok) return false;
    labels_count_from(&s->labels, 1, graph.vertices);
    return spins_afford(r, graph.vertices, 0, "", f);
}

static bool read_target(job_target *t, const target_request *r, fault *f) {
    spins_target *s = (spins_target *)t;
    if (!read_edges(s, r, f)) return false;
    spin_description d = {.terms = (const spin_term *)s->terms.data,
                          .term_count = s->terms.size / sizeof(spin_term),
                          .is_cut = true};
    return spins_build(s, r, d, f);
}

const target_kind maxcut_kind = {SPINS_KIND, .read = read_target, .score = "cut"};
