#include "core/discrete/assignment.h"

#include "core/discrete/small_term.h"

#include <stdlib.h>
#include <string.h>

/* A smaller permutation is searched exhaustively. */
enum { LEAST_SIZE = 8, MOST_FORMULAS = 8 };

typedef struct {
    const tape *t;
    qap_problem *q;
    double *values;
    int formula_count;
    struct {
        uint64_t hash;
        bool is_transposed;
    } formulas[MOST_FORMULAS];
    bool is_sequence; /* every pair so far is of neighbouring positions */
} assignment_reader;

static double pair_value(const assignment_reader *r, const small_term *term, int32_t x, int32_t y) {
    return small_term_value(r->t, term, (double[]){x + 1, y + 1}, r->values);
}

static bool matches_table(const assignment_reader *r, const small_term *term, bool transposed) {
    for (int32_t x = 0; x < r->q->size; x++) {
        for (int32_t y = 0; y < r->q->size; y++) {
            double entry = r->q->b[transposed ? y * r->q->stride + x : x * r->q->stride + y];
            if (x != y && !(isfinite(entry) && pair_value(r, term, x, y) == entry)) return false;
        }
    }
    return true;
}

/* The first formula is tabulated as b, and any other must give b or its transpose. */
static bool read_pair(assignment_reader *r, const small_term *term, double factor) {
    qap_problem *q = r->q;
    int k = 0;
    while (k < r->formula_count && r->formulas[k].hash != term->formula) k++;
    if (k == MOST_FORMULAS) return false;
    for (int32_t x = 0; r->formula_count == 0 && x < q->size; x++) {
        for (int32_t y = 0; y < q->size; y++)
            q->b[x * q->stride + y] = x == y ? 0 : pair_value(r, term, x, y);
    }
    if (k == r->formula_count) {
        r->formulas[r->formula_count++].hash = term->formula;
        r->formulas[k].is_transposed = !matches_table(r, term, false);
        if (r->formulas[k].is_transposed && !matches_table(r, term, true)) return false;
    }
    int32_t i = term->variables[r->formulas[k].is_transposed],
            j = term->variables[!r->formulas[k].is_transposed];
    q->a[i * q->stride + j] += factor;
    r->is_sequence &= abs(i - j) == 1 || abs(i - j) == q->size - 1;
    return true;
}

static bool read_term(assignment_reader *r, scalar x) {
    qap_problem *q = r->q;
    small_term term;
    if (!isfinite(x.factor) || !small_term_of(r->t, x.node, &term) || term.variable_count > 2)
        return false;
    if (term.variable_count == 2) return read_pair(r, &term, x.factor);
    for (int32_t item = 0; item < (term.variable_count ? q->size : 1); item++) {
        double *entry =
            term.variable_count ? &q->linear[term.variables[0] * q->stride + item] : &q->constant;
        *entry += x.factor * small_term_value(r->t, &term, (double[]){item + 1}, r->values);
        if (!isfinite(*entry)) *entry = INFINITY;
    }
    return isfinite(q->constant);
}

/* A row that depends on one position forbids the items that break it there. `sums` has room for
 * each item. */
static bool read_constraint(assignment_reader *r, const discrete_model *m, int32_t row,
                            double *sums) {
    qap_problem *q = r->q;
    int32_t step = tape_row(r->t, row), position = -1;
    memset(sums, 0, (size_t)q->size * sizeof *sums);
    for (int32_t k = 0; k < r->t->steps[step].count; k++) {
        scalar x = tape_operands(r->t, step)[k];
        small_term term;
        if (!small_term_of(r->t, x.node, &term) || term.variable_count > 1) return false;
        if (term.variable_count && position >= 0 && position != term.variables[0]) return false;
        if (term.variable_count) position = term.variables[0];
        for (int32_t item = 0; item < q->size; item++)
            sums[item] += x.factor * small_term_value(r->t, &term, (double[]){item + 1}, r->values);
    }
    for (int32_t item = 0; item < q->size; item++) {
        if (discrete_violation(&m->rows[row], sums[item]) == 0) continue;
        if (position < 0) return false;
        q->linear[position * q->stride + item] = INFINITY;
    }
    return true;
}

/* No cost, nor any sum on the way to one, may overflow. */
static bool is_moderate(const qap_problem *q) {
    const double *tables[] = {q->a, q->b, q->linear};
    for (int k = 0; k < 3; k++) {
        for (int32_t i = 0; i < q->size * q->stride; i++) {
            bool is_forbidden = tables[k] == q->linear && tables[k][i] == INFINITY;
            if (!is_forbidden && !(fabs(tables[k][i]) < 1e100)) return false;
        }
    }
    return true;
}

bool discrete_find_assignment(const discrete_model *m, qap_problem **found) {
    const tape *t = m->tape;
    int size = m->facts.state_length;
    *found = NULL;
    if (m->variable_count != 1 || m->permutation_count != 1 || size < LEAST_SIZE ||
        size > QAP_MOST_SIZE) {
        return true;
    }
    assignment_reader r = {t, qap_new(size), malloc((size_t)t->step_count * sizeof(double)),
                           .is_sequence = true};
    double *sums = malloc((size_t)size * sizeof *sums);
    bool has_memory = r.q && r.values && sums, fits = has_memory;
    for (int32_t row = 1; fits && row < m->row_count; row++)
        fits = read_constraint(&r, m, row, sums);
    int32_t energy = tape_row(t, 0);
    for (int32_t k = 0; fits && k < t->steps[energy].count; k++)
        fits = read_term(&r, tape_operands(t, energy)[k]);
    free(r.values);
    free(sums);
    /* A tour gains most from reversals, which the assignment search does not make. */
    fits = fits && !(r.is_sequence && r.formula_count > 0) && is_moderate(r.q);
    if (fits) has_memory = qap_finish(r.q);
    if (fits && has_memory) *found = r.q;
    if (!*found) qap_free(r.q);
    return has_memory;
}
