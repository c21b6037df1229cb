#include "server/formats/gset.h"

#include "server/formats/number.h"

#include <math.h>
#include <string.h>

enum { MOST_FIELDS = 3, LONGEST_QUOTE = 40, EDGES_BETWEEN_CHECKS = 256 };

typedef struct {
    const char *at, *end;
    int line; /* of the fields below */
    int count;
    double fields[MOST_FIELDS];
    fault *fault;
} gset_reader;

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static bool ends_line(const gset_reader *r, const char *at) {
    return *at == '\n' || *at == '\r' || *at == '#' || *at == '%' || at == r->end;
}

static bool refuse_word(const gset_reader *r, const char *line, const char *word) {
    int size = (int)strcspn(word, " \t\r\n");
    if (word == line && size == 1 && (*word == 'c' || *word == 'p')) {
        return fault_in_line(r->fault, r->line, 1,
                             "this looks like a DIMACS or qbsolv file; a Gset file has only "
                             "numbers: `vertices edges`, and then `u v weight` on each line");
    }
    return fault_in_line(r->fault, r->line, (int)(word - line) + 1,
                         "expected a number, not \"%.*s\"; a Gset file has `vertices edges` and "
                         "then `u v weight` on each line, with spaces between and decimal points",
                         size < LONGEST_QUOTE ? size : LONGEST_QUOTE, word);
}

/* Reads the next line that is neither blank nor a comment. At the end, `count` is 0. */
static bool read_line(gset_reader *r) {
    for (r->count = 0; r->count == 0 && r->at < r->end;) {
        const char *line = r->at, *at = line;
        r->line++;
        for (;; r->count++) {
            while (is_blank(*at)) at++;
            if (ends_line(r, at)) break;
            if (r->count == MOST_FIELDS) {
                return fault_in_line(r->fault, r->line, (int)(at - line) + 1,
                                     "too much on this line: an edge is `u v weight`");
            }
            const char *after = number_scan(at, &r->fields[r->count]);
            if (!after || !(is_blank(*after) || ends_line(r, after))) {
                return refuse_word(r, line, at);
            }
            at = after;
        }
        while (at < r->end && *at != '\n' && *at != '\r') at++;
        r->at = at + (at < r->end) + (at[0] == '\r' && at[1] == '\n');
    }
    return true;
}

static inline bool is_whole(double x, double least, double most) {
    return x >= least && x <= most && x == (double)(int64_t)x;
}

static bool read_header(gset_reader *r, gset_graph *out, size_t *edges) {
    if (!read_line(r)) return false;
    if (r->count != 2 || !is_whole(r->fields[0], 0, 0x1p53) || !is_whole(r->fields[1], 0, 0x1p53)) {
        return fault_in_line(r->fault, r->line ? r->line : 1, 0,
                             "a Gset file begins with two whole numbers: its vertices and edges");
    }
    /* An edge takes at least four bytes, which bounds the memory that a header can claim. */
    double possible = fmin(r->fields[1], (double)(r->end - r->at) / 4 + 1);
    double most = fmin(fmax(GSET_MOST_VERTICES, 2 * possible), SPIN_MAX_VARIABLES);
    if (r->fields[0] > most) {
        return fault_in_line(r->fault, r->line, 0,
                             "%.0f vertices are too many: a file of this size may have %.0f",
                             r->fields[0], floor(most));
    }
    out->vertices = (int32_t)r->fields[0];
    *edges = (size_t)r->fields[1];
    return buffer_reserve(&out->edges, (size_t)possible * sizeof(spin_term)) ||
           fault_no_memory(r->fault);
}

static bool add_edge(const gset_reader *r, gset_graph *out) {
    if (r->count < 2) return fault_in_line(r->fault, r->line, 0, "an edge is `u v weight`");
    for (int i = 0; i < 2; i++) {
        if (is_whole(r->fields[i], 1, out->vertices)) continue;
        return fault_in_line(r->fault, r->line, 0,
                             "there is no vertex %.15g: they are numbered from 1 to %d",
                             r->fields[i], out->vertices);
    }
    spin_term edge = {(int32_t)r->fields[0] - 1, (int32_t)r->fields[1] - 1,
                      r->count > 2 ? r->fields[2] : 1};
    if (edge.u == edge.v && edge.bias != 0) {
        return fault_in_line(r->fault, r->line, 0,
                             "vertex %d is joined to itself, which no cut can count, so this looks "
                             "like a QUBO or an Ising model and not a graph; send its terms as a "
                             "target of kind qubo or ising",
                             edge.u + 1);
    }
    buffer_append(&out->edges, &edge, sizeof edge);
    return !out->edges.failed || fault_no_memory(r->fault);
}

bool gset_read(text_span text, const run *watch, gset_graph *out, fault *f) {
    gset_reader r = {.at = text.data, .end = text.data + text.size, .fault = f};
    size_t promised = 0, found = 0;
    if (!read_header(&r, out, &promised)) return false;
    int header_line = r.line, width = 0;
    for (;; found++) {
        if (found % EDGES_BETWEEN_CHECKS == 0 && !watch_allows(watch, f)) return false;
        if (!read_line(&r)) return false;
        if (r.count == 0) break;
        if (!add_edge(&r, out)) return false;
        if (found == 0) width = r.count;
        if (r.count == width) continue;
        return fault_in_line(f, r.line, 0, "this edge has %s weight, but those before it have %s",
                             width == 2 ? "a" : "no", width == 2 ? "none" : "one");
    }
    if (found == promised) return true;
    return fault_in_line(f, header_line, 0, "this line promises %zu edges, but the file has %zu%s",
                         promised, found, found < promised ? "; was it cut short?" : "");
}
