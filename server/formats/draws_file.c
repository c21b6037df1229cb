#include "server/formats/draws_file.h"

#include "core/base/arena.h"
#include "server/formats/json_writer.h"
#include "server/formats/number_text.h"

#include <assert.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_AXES = 8 };

/* Then come the values, as [column][chain][draw], and each column's name with its NUL. The
 * statistics are first, and the first of them is lp__. */
typedef struct {
    int64_t chains, kept, columns, statistics;
    int64_t thin, warmup;
    uint64_t seed;
    double elapsed;
} header;

static const char LOG_DENSITY[] = "lp__";

static void pack_column(const draws *d, int column, buffer *out) {
    size_t bytes = (size_t)draws_kept(d) * sizeof(double);
    for (int chain = 0; chain < draws_chains(d); chain++) {
        buffer_append(out, draws_column(d, chain, column), bytes);
    }
}

static void pack_log_density(const draws_description *d, buffer *out) {
    int64_t kept = draws_kept(d->draws);
    for (int chain = 0; chain < draws_chains(d->draws); chain++) {
        double *to = (double *)buffer_reserve(out, (size_t)kept * sizeof *to);
        if (!to) return;
        const double *energy =
            d->energy_column < 0 ? NULL : draws_column(d->draws, chain, d->energy_column);
        for (int64_t i = 0; i < kept; i++) to[i] = energy ? -energy[i] / d->temperature : 0;
        buffer_commit(out, (size_t)kept * sizeof *to);
    }
}

static void pack_name(buffer *names, const char *name) {
    buffer_append(names, name, strlen(name) + 1);
}

void draws_pack(const draws_description *d, buffer *out) {
    int own_density = -1, columns = draws_columns(d->draws);
    for (int i = 0; i < d->statistic_count; i++) {
        if (strcmp(d->statistic_names[i], LOG_DENSITY) == 0) own_density = i;
    }
    header h = {
        .chains = draws_chains(d->draws),
        .kept = draws_kept(d->draws),
        .columns = columns + (own_density < 0),
        .statistics = d->statistic_count + (own_density < 0),
        .thin = d->thin * draws_stride(d->draws),
        .warmup = d->warmup,
        .seed = d->seed,
        .elapsed = d->elapsed,
    };
    buffer names = {0};
    buffer_reserve(out, sizeof h + (size_t)(h.columns * (h.chains * h.kept + 2)) * sizeof(double));
    buffer_append(out, &h, sizeof h);
    pack_name(&names, LOG_DENSITY);
    if (own_density < 0) {
        pack_log_density(d, out);
    } else {
        pack_column(d->draws, d->variable_count + own_density, out);
    }
    for (int i = 0; i < d->statistic_count; i++) {
        if (i == own_density) continue;
        pack_name(&names, d->statistic_names[i]);
        pack_column(d->draws, d->variable_count + i, out);
    }
    for (int i = 0; i < d->variable_count; i++) {
        pack_name(&names, d->names[i]);
        pack_column(d->draws, i, out);
    }
    for (int first = d->variable_count + d->statistic_count, i = first; i < columns; i++) {
        buffer_printf(&names, "state[%d]%c", i - first + 1, '\0');
        pack_column(d->draws, i, out);
    }
    buffer_append(out, names.data, names.size);
    out->failed |= names.failed;
    buffer_free(&names);
}

/* Neighbouring columns that fill an array; or one column, with no axes. */
typedef struct {
    int64_t first, count;
    int axes;
    int64_t shape[MOST_AXES];
} variable;

typedef struct {
    arena memory;
    header h;
    int64_t first_chain, last_chain; /* that were asked for */
    const double *values;
    const char **names;
    variable *variables;
    int64_t variable_count;
    /* The columns, with those of each variable in order: the last index, or the first, fastest. */
    int64_t *by_rows, *by_columns;
} unpacked;

/* The indices of `name[2,1]`; 0 for any other name. */
static int indices_of(const char *name, int64_t indices[MOST_AXES]) {
    char *at = strchr(name, '[');
    int axes = 0;
    while (at && axes < MOST_AXES && *at == (axes ? ',' : '[') && isdigit((unsigned char)at[1])) {
        indices[axes] = strtoll(at + 1, &at, 10);
        if (indices[axes++] < 1) return 0;
    }
    return at && strcmp(at, "]") == 0 ? axes : 0;
}

static variable run_from(const unpacked *u, int64_t first) {
    variable v = {.first = first};
    int64_t indices[MOST_AXES];
    v.axes = indices_of(u->names[first], indices);
    size_t stem = strcspn(u->names[first], "[") + 1;
    for (int64_t i = first; v.axes > 0 && i < u->h.columns; i++, v.count++) {
        if (strncmp(u->names[i], u->names[first], stem) != 0) break;
        if (indices_of(u->names[i], indices) != v.axes) break;
        for (int axis = 0; axis < v.axes; axis++) {
            if (indices[axis] > v.shape[axis]) v.shape[axis] = indices[axis];
        }
    }
    return v;
}

/* False unless each place of the array has one column. */
static bool order_columns(unpacked *u, const variable *v) {
    double places = 1;
    for (int axis = 0; axis < v->axes; axis++) places *= (double)v->shape[axis];
    if (places != (double)v->count) return false;
    for (int64_t column = v->first; column < v->first + v->count; column++) {
        int64_t indices[MOST_AXES] = {0}, by_rows = 0, by_columns = 0;
        indices_of(u->names[column], indices);
        for (int axis = 0, back = v->axes - 1; axis < v->axes; axis++, back--) {
            by_rows = by_rows * v->shape[axis] + indices[axis] - 1;
            by_columns = by_columns * v->shape[back] + indices[back] - 1;
        }
        if (u->by_rows[v->first + by_rows] != 0) return false;
        u->by_rows[v->first + by_rows] = u->by_columns[v->first + by_columns] = column;
    }
    return true;
}

static void find_variables(unpacked *u) {
    for (int64_t column = 0; column < u->h.columns;) {
        variable v = run_from(u, column);
        if (v.count > 0 && order_columns(u, &v)) {
            u->variables[u->variable_count++] = v;
            column += v.count;
            continue;
        }
        for (int64_t end = column + (v.count > 0 ? v.count : 1); column < end; column++) {
            u->variables[u->variable_count++] = (variable){.first = column, .count = 1};
            u->by_rows[column] = u->by_columns[column] = column;
        }
    }
}

static bool fault_damaged(fault *f) {
    return fault_raise(f, FAULT_STORE, "damaged_result", "the stored draws are damaged");
}

/* Free the arena whether or not this succeeds. */
static bool unpack(text_span packed, int chain, unpacked *u, fault *f) {
    header *h = &u->h;
    if (packed.size < sizeof *h) return fault_damaged(f);
    memcpy(h, packed.data, sizeof *h);
    double bytes = (double)h->chains * (double)h->kept * (double)h->columns * sizeof(double);
    if (h->chains < 1 || h->kept < 1 || h->statistics < 1 || h->columns < h->statistics ||
        bytes > (double)(packed.size - sizeof *h) || h->thin < 1 || h->thin > INT64_MAX / h->kept) {
        return fault_damaged(f);
    }
    if (chain >= h->chains) {
        return fault_raise(f, FAULT_INVALID, "invalid_parameter",
                           "chain must be from 0 to %" PRId64, h->chains - 1);
    }
    u->first_chain = chain < 0 ? 0 : chain;
    u->last_chain = chain < 0 ? h->chains - 1 : chain;
    u->values = (const double *)(packed.data + sizeof *h);
    u->names = ARENA_ARRAY(&u->memory, const char *, h->columns);
    u->variables = ARENA_ARRAY(&u->memory, variable, h->columns);
    u->by_rows = ARENA_ARRAY(&u->memory, int64_t, h->columns);
    u->by_columns = ARENA_ARRAY(&u->memory, int64_t, h->columns);
    if (u->memory.failed) return fault_no_memory(f);
    const char *name = packed.data + sizeof *h + (size_t)bytes;
    for (int64_t i = 0; i < h->columns; i++, name += strlen(name) + 1) {
        if (name >= packed.data + packed.size) return fault_damaged(f);
        u->names[i] = name;
    }
    find_variables(u);
    return true;
}

static double value_at(const unpacked *u, int64_t column, int64_t chain, int64_t draw) {
    return u->values[(column * u->h.chains + chain) * u->h.kept + draw];
}

static const char *arviz_name(const char *statistic) {
    static const char *const names[][2] = {
        {"lp__", "lp"},
        {"accept_stat__", "acceptance_rate"},
        {"stepsize__", "step_size"},
        {"treedepth__", "tree_depth"},
        {"n_leapfrog__", "n_steps"},
        {"divergent__", "diverging"},
        {"energy__", "energy"},
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (strcmp(statistic, names[i][0]) == 0) return names[i][1];
    }
    return statistic;
}

typedef struct {
    json_writer *writer;
    const unpacked *from;
    const variable *variable;
    bool is_flag;
    int64_t chain, draw, next;
} draw_writer;

static void write_axis(draw_writer *d, int axis) {
    if (axis == d->variable->axes) {
        double value = value_at(d->from, d->from->by_rows[d->next++], d->chain, d->draw);
        if (d->is_flag) {
            write_bool(d->writer, NULL, value != 0);
        } else {
            write_number(d->writer, NULL, value);
        }
        return;
    }
    write_array(d->writer, NULL);
    for (int64_t i = 0; i < d->variable->shape[axis]; i++) write_axis(d, axis + 1);
    write_array_end(d->writer);
}

static void write_variable(json_writer *w, const unpacked *u, const variable *v) {
    const char *name = u->names[v->first];
    bool is_statistic = v->first < u->h.statistics;
    draw_writer d = {w, u, v, is_statistic && strcmp(name, "divergent__") == 0};
    char *stem = strndup(name, v->axes ? strcspn(name, "[") : strlen(name));
    w->out->failed |= !stem;
    write_array(w, is_statistic ? arviz_name(name) : stem);
    free(stem);
    for (d.chain = u->first_chain; d.chain <= u->last_chain; d.chain++) {
        write_array(w, NULL);
        for (d.draw = 0; d.draw < u->h.kept; d.draw++) {
            d.next = v->first;
            write_axis(&d, 0);
        }
        write_array_end(w);
    }
    write_array_end(w);
}

static void write_group(json_writer *w, const char *key, const unpacked *u, bool statistics) {
    write_object(w, key);
    for (const variable *v = u->variables; v < u->variables + u->variable_count; v++) {
        if ((v->first < u->h.statistics) == statistics) write_variable(w, u, v);
    }
    write_object_end(w);
}

bool draws_write_json(text_span packed, int chain, buffer *out, fault *f) {
    unpacked u = {0};
    bool ok = unpack(packed, chain, &u, f);
    if (ok) {
        json_writer w = {.out = out};
        write_object(&w, NULL);
        write_integer(&w, "thin", u.h.thin);
        write_group(&w, "draws", &u, false);
        write_group(&w, "sample_stats", &u, true);
        write_object_end(&w);
        buffer_append_text(out, "\n");
    }
    arena_free(&u.memory);
    return ok && (!out->failed || fault_no_memory(f));
}

/* `L[2,1]` is L.2.1. A user's name cannot break the row, or become a formula in a spreadsheet. */
static void append_dotted_name(buffer *out, const char *name, bool indexed) {
    for (const char *c = name; *c; c++) {
        bool plain = isalnum((unsigned char)*c) || (unsigned char)*c >= 0x80;
        if (*c == ']' && !c[1]) break;
        buffer_append(out, plain ? c : indexed && (*c == '[' || *c == ',') ? "." : "_", 1);
    }
}

static int64_t statistic_named(const unpacked *u, const char *name) {
    for (int64_t column = 0; column < u->h.statistics; column++) {
        if (strcmp(u->names[column], name) == 0) return column;
    }
    return -1;
}

/* Readers pick their parser by Stan's version, and expect num_samples / thin rows. */
static void append_configuration(buffer *out, const unpacked *u, int chain, bool is_nuts) {
    const header *h = &u->h;
    buffer_printf(out,
                  "# stan_version_major = 2\n# stan_version_minor = 32\n# stan_version_patch = 0\n"
                  "# model = anneald_model\n# method = sample (Default)\n#   sample\n"
                  "#     num_samples = %" PRId64 "\n#     num_warmup = %" PRId64 "\n"
                  "#     save_warmup = 0 (Default)\n#     thin = %" PRId64 "\n"
                  "#     adapt\n#       engaged = %d\n#     algorithm = %s\n"
                  "# id = %d\n# random\n#   seed = %" PRIu64 "\n",
                  h->kept * h->thin, h->warmup, h->thin, is_nuts,
                  is_nuts ? "hmc\n#       hmc\n#         engine = nuts" : "fixed_param", chain + 1,
                  h->seed);
}

static void append_csv(buffer *out, const unpacked *u, int chain) {
    assert(u->names);
    int64_t step_size = statistic_named(u, "stepsize__");
    append_configuration(out, u, chain, step_size >= 0);
    for (const variable *v = u->variables; v < u->variables + u->variable_count; v++) {
        for (int64_t i = v->first; i < v->first + v->count; i++) {
            append_dotted_name(out, u->names[u->by_columns[i]], v->axes > 0);
            buffer_append(out, i + 1 < u->h.columns ? "," : "\n", 1);
        }
    }
    if (step_size >= 0) {
        buffer_printf(out, "# Adaptation terminated\n# Step size = %g\n",
                      value_at(u, step_size, chain, 0));
    }
    for (int64_t draw = 0; draw < u->h.kept; draw++) {
        for (int64_t i = 0; i < u->h.columns; i++) {
            buffer_append_number(out, value_at(u, u->by_columns[i], chain, draw));
            buffer_append(out, i + 1 < u->h.columns ? "," : "\n", 1);
        }
    }
    /* The two phases are not timed apart, so the time is shared out by their sweeps. */
    double sampling = (double)(u->h.kept * u->h.thin), warmup = (double)u->h.warmup;
    double per_sweep = u->h.elapsed / (sampling + warmup);
    buffer_printf(out,
                  "# \n#  Elapsed Time: %.3f seconds (Warm-up)\n#                %.3f seconds "
                  "(Sampling)\n#                %.3f seconds (Total)\n# \n",
                  warmup * per_sweep, sampling * per_sweep, u->h.elapsed);
}

bool draws_write_csv(text_span packed, int chain, buffer *out, fault *f) {
    unpacked u = {0};
    bool ok = unpack(packed, chain, &u, f);
    if (ok) append_csv(out, &u, chain);
    arena_free(&u.memory);
    return ok && (!out->failed || fault_no_memory(f));
}
