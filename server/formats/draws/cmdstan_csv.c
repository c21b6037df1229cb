/* One chain of packed draws as CmdStan's CSV. */
#include "core/base/version.h"
#include "server/formats/draws/layout.h"
#include "server/formats/number.h"

#include <assert.h>
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* `L[2,1]` is L.2.1, and a program's `t[3].2[1]` is t.3:2.1. A user's name cannot break the row, or
 * become a formula in a spreadsheet. */
static void append_dotted_name(buffer *out, const char *name, bool indexed, bool of_program) {
    for (const char *c = name; *c; c++) {
        bool plain = isalnum((unsigned char)*c) || (unsigned char)*c >= 0x80;
        if (*c == ']' && (!c[1] || of_program)) continue;
        bool is_member = of_program && *c == '.',
             is_index = (indexed || of_program) && (*c == '[' || *c == ',');
        buffer_append(out, plain ? c : is_member ? ":" : is_index ? "." : "_", 1);
    }
}

static int64_t statistic_named(const unpacked_draws *u, const char *name) {
    for (int64_t column = 0; column < u->h.statistics; column++) {
        if (strcmp(u->names[column], name) == 0) return column;
    }
    return -1;
}

/* CmdStan says that it ran NUTS even on no parameters, and its callers rely on that. */
static bool describes_nuts(const draws_origin *o, const cmdstan_call *call) {
    return o->dimension > 0 || (call && o->most_depth > 0);
}

/* Readers expect num_samples / thin rows. They know only a diagonal or a dense metric, so a remark
 * says where ours has more than the diagonal that is listed. */
static void append_sampler(buffer *out, const unpacked_draws *u, const cmdstan_call *call) {
    const draws_header *h = &u->h;
    const draws_origin *o = &u->origin;
    int64_t warmup = call ? call->warmup : h->warmup;
    buffer_printf(out,
                  "#     num_samples = %" PRId64 "\n#     num_warmup = %" PRId64 "\n"
                  "#     save_warmup = 0\n#     thin = %" PRId64 "\n",
                  h->kept * h->thin, warmup, h->thin);
    if (warmup != h->warmup)
        buffer_printf(out, "#     The warm-up in fact took %" PRId64 " iterations.\n", h->warmup);
    if (o->is_tempered) buffer_append_text(out, "#     The chain was tempered.\n");
    if (!describes_nuts(o, call)) {
        buffer_printf(out, "#     algorithm = %s\n", o->algorithm);
        return;
    }
    buffer_printf(out, "#     adapt\n#       engaged = %d\n", h->warmup > 0);
    if (o->dimension > 0)
        buffer_printf(out, "#       The acceptance aimed for was %.3g.\n", o->wanted_acceptance);
    buffer_printf(out,
                  "#     algorithm = hmc\n#       hmc\n#         engine = nuts\n#           nuts\n"
                  "#             max_depth = %d\n#         metric = diag_e\n",
                  o->most_depth);
    if (o->dimension == 0)
        buffer_append_text(out, "#           There are no parameters to move.\n");
    if (o->has_effects)
        buffer_append_text(out,
                           "#           Its coordinates for random effects may be non-centred.\n");
    if (o->metric_rank > 0) {
        buffer_printf(out,
                      "#           It also has a part of rank up to %d, which is not listed.\n",
                      o->metric_rank);
    }
}

static void append_configuration(buffer *out, const unpacked_draws *u, int chain,
                                 const cmdstan_call *call) {
    static const char *const methods[] = {[DRAWS_SAMPLED] = "sample",
                                          [DRAWS_OPTIMIZED] = "optimize",
                                          [DRAWS_LAPLACE] = "laplace",
                                          [DRAWS_GENERATED] = "generate_quantities",
                                          [DRAWS_LOG_PROB] = "log_prob"};
    const draws_origin *o = &u->origin;
    buffer_printf(out,
                  "# Written by anneald " ANNEALD_VERSION
                  ", in the format of this version of CmdStan:\n"
                  "# stan_version_major = %d\n# stan_version_minor = %d\n# stan_version_patch = 0\n"
                  "# model = %s_model\n# method = %s\n#   %s\n",
                  CMDSTAN_MAJOR, CMDSTAN_MINOR, call ? call->model : "anneald", methods[o->method],
                  methods[o->method]);
    if (o->method == DRAWS_SAMPLED) append_sampler(out, u, call);
    if (o->method == DRAWS_OPTIMIZED)
        buffer_append_text(out, "#     algorithm = lbfgs\n#     save_iterations = 0\n");
    if (o->method == DRAWS_LAPLACE) buffer_printf(out, "#     draws = %" PRId64 "\n", u->h.kept);
    if (o->method != DRAWS_SAMPLED && o->method != DRAWS_GENERATED)
        buffer_printf(out, "#     jacobian = %d\n", o->jacobian);
    buffer_printf(out, "%s# id = %" PRId64 "\n# random\n#   seed = %" PRIu64 "\n%s",
                  call ? call->method_lines : "", (int64_t)o->chain_id + chain, u->h.seed,
                  call ? call->other_lines : "");
}

/* Draws that version 0.1.0 stored have a step size, but no metric. */
static void append_adaptation(buffer *out, const unpacked_draws *u, int chain,
                              const cmdstan_call *call) {
    int64_t step_size = statistic_named(u, "stepsize__"), dimension = u->origin.dimension;
    if (step_size < 0) return;
    double tuned = 0; /* some trajectories shorten it */
    for (int64_t i = 0; i < u->h.kept; i++)
        tuned = fmax(tuned, draws_value(u, step_size, chain, i));
    buffer_printf(out, "# Adaptation terminated\n# Step size = %g\n", tuned);
    if (!describes_nuts(&u->origin, call)) return;
    buffer_append_text(out, "# Diagonal elements of inverse mass matrix:\n# ");
    for (int64_t i = 0; i < dimension; i++) {
        double element;
        memcpy(&element, u->metrics + (chain * dimension + i) * sizeof element, sizeof element);
        buffer_printf(out, "%s%g", i ? ", " : "", element);
    }
    buffer_append_text(out, "\n");
}

static void flush_to_file(buffer *out, const cmdstan_call *call) {
    if (!call || out->failed) return;
    fwrite(out->data, 1, out->size, call->file);
    out->size = 0;
}

/* The columns of a draw lie far apart, so a few draws are gathered at a time. */
static void append_rows(buffer *out, unpacked_draws *u, int chain, int64_t columns,
                        const cmdstan_call *call) {
    enum { BLOCK = 16 };
    int digits = call ? call->digits : 0;
    double *rows = ARENA_ARRAY(&u->memory, double, BLOCK *columns);
    out->failed |= !rows;
    for (int64_t first = 0; rows && first < u->h.kept; first += BLOCK) {
        int64_t count = u->h.kept - first < BLOCK ? u->h.kept - first : BLOCK;
        for (int64_t i = 0; i < columns; i++) {
            for (int64_t k = 0; k < count; k++)
                rows[k * columns + i] = draws_value(u, u->by_columns[i], chain, first + k);
        }
        for (int64_t k = 0; k < count * columns; k++) {
            if (digits > 0 && isfinite(rows[k]) && rows[k] != floor(rows[k])) {
                buffer_printf(out, "%.*g", digits, rows[k]);
            } else {
                number_append(out, rows[k]);
            }
            buffer_append(out, (k + 1) % columns ? "," : "\n", 1);
        }
        flush_to_file(out, call);
    }
}

typedef struct {
    const char *name;
    int64_t column;
} tuple_column;

/* By each member's number and each list of indices in turn. A list's last index counts most. */
static int compare_tuple_columns(const void *left, const void *right) {
    char *a = strpbrk(((const tuple_column *)left)->name, "[."),
         *b = strpbrk(((const tuple_column *)right)->name, "[.");
    int order = 0;
    for (; a && b && (order == 0 || *a == ','); a = strpbrk(a, "[.,"), b = strpbrk(b, "[.,")) {
        long long i = strtoll(a + 1, &a, 10), j = strtoll(b + 1, &b, 10);
        if (i != j) order = i < j ? -1 : 1;
    }
    return order;
}

/* CmdStan writes an array of tuples one tuple after another. */
static void interleave_tuples(unpacked_draws *u) {
    for (int64_t first = 0, end = 0; first < u->h.columns; first = end) {
        size_t stem = strcspn(u->names[first], ".") + 1;
        bool is_array = false;
        for (; end < u->h.columns && strncmp(u->names[end], u->names[first], stem) == 0; end++)
            is_array |= u->names[end] != u->stored_names[end];
        tuple_column *all = is_array ? ARENA_ARRAY(&u->memory, tuple_column, end - first) : NULL;
        if (!all) continue;
        for (int64_t i = first; i < end; i++)
            all[i - first] = (tuple_column){u->stored_names[i], i};
        qsort(all, (size_t)(end - first), sizeof *all, compare_tuple_columns);
        for (int64_t i = first; i < end; i++) u->by_columns[i] = all[i - first].column;
    }
}

static void append_csv(buffer *out, unpacked_draws *u, int chain, const cmdstan_call *call) {
    assert(u->names);
    int64_t columns = u->h.columns - (call && u->origin.ends_in_energy);
    /* A gradient stays in the order of the unconstrained parameters. */
    for (int64_t i = 0; u->origin.method == DRAWS_LOG_PROB && i < columns; i++)
        u->by_columns[i] = i;
    interleave_tuples(u);
    out->failed |= u->memory.failed;
    append_configuration(out, u, chain, call);
    for (const draws_variable *v = u->variables; v < u->variables + u->variable_count; v++) {
        for (int64_t i = v->first; i < v->first + v->count && i < columns; i++) {
            append_dotted_name(out, u->stored_names[u->by_columns[i]], v->axes > 0,
                               u->origin.is_of_program);
            buffer_append(out, i + 1 < columns ? "," : "\n", 1);
        }
    }
    append_adaptation(out, u, chain, call);
    append_rows(out, u, chain, columns, call);
    if (u->origin.method != DRAWS_SAMPLED) return;
    buffer_printf(out,
                  "# \n#  Elapsed Time: %.3f seconds (Warm-up)\n#                %.3f seconds "
                  "(Sampling)\n#                %.3f seconds (Total)\n# \n",
                  u->warmup_seconds, u->h.elapsed - u->warmup_seconds, u->h.elapsed);
}

static bool write_csv(text_span packed, int chain, const cmdstan_call *call, buffer *out,
                      fault *f) {
    unpacked_draws u = {0};
    bool ok = draws_unpack(packed, chain, &u, f);
    if (ok) append_csv(out, &u, chain, call);
    arena_free(&u.memory);
    return ok && (!out->failed || fault_no_memory(f));
}

bool draws_write_csv(text_span packed, int chain, buffer *out, fault *f) {
    return write_csv(packed, chain, NULL, out, f);
}

bool draws_write_cmdstan(text_span packed, int chain, const cmdstan_call *call, fault *f) {
    SCOPED_BUFFER(text);
    if (!write_csv(packed, chain, call, &text, f)) return false;
    flush_to_file(&text, call);
    return true;
}
