#include "core/chain/sparse.h"

#include "core/base/lapack.h"
#include "core/chain/fronts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Every state also exits with probability GTH_LEAST_PIVOT, so that no solution overflows. That and
 * underflow are lost in rounding if the mean time to exit is below this. */
static const double LONGEST_EXIT_TIME = 1e270;

struct sparse_system {
    arena memory;
    subchain subchain;
    assembly_tree tree;
    /* For each front, from malloc: the pivots' rows, and then the boundary's rows of L. Until its
     * parent has taken the rest of those, they are whole. */
    double **factors;
    double *x;     /* a solution, by number */
    double *local; /* a front's part of it, or of the exits */
};

static int32_t boundary_size(const front *f) {
    return f->size - f->pivots;
}

/* From a vector by number to one in the order of the front's rows, and back. */
static void gather(const assembly_tree *t, const front *f, const double *all, double *local) {
    const int32_t *boundary = front_boundary(t, f);
    for (int32_t i = 0; i < f->pivots; i++) local[i] = all[f->first + i];
    for (int32_t i = 0; i < boundary_size(f); i++) local[f->pivots + i] = all[boundary[i]];
}

static void scatter(const assembly_tree *t, const front *f, const double *local, double *all) {
    const int32_t *boundary = front_boundary(t, f);
    for (int32_t i = 0; i < f->pivots; i++) all[f->first + i] = local[i];
    for (int32_t i = 0; i < boundary_size(f); i++) all[boundary[i]] = local[f->pivots + i];
}

typedef struct {
    sparse_system *system;
    int32_t stop; /* its number, or -1 */
    double *exits;
    int32_t *row_of;  /* each number's in the present front */
    int32_t *columns; /* of a child's boundary there */
} elimination;

static void find_exits(const subchain *s, const assembly_tree *t, double *exits) {
    const chain_matrix *m = s->analysis->matrix;
    const int32_t *class_of = s->analysis->answer.classes.class_of;
    for (int32_t i = 0; i < s->members.count; i++) {
        int32_t state = s->members.states[i];
        double exit = GTH_LEAST_PIVOT;
        FOR_TRANSITIONS(k, m, state) {
            if (class_of[m->to[k]] != class_of[state]) exit += m->probability[k];
        }
        exits[t->number[i]] = exit;
    }
}

static void add_transitions(const elimination *e, const front *f, dense_block square) {
    const assembly_tree *t = &e->system->tree;
    for (int32_t pivot = f->first; pivot < f->first + f->pivots; pivot++) {
        for (size_t k = t->link_starts[pivot]; k < t->link_starts[pivot + 1]; k++) {
            front_link link = t->links[k];
            int32_t from = link.is_inward ? link.other : pivot;
            int32_t to = link.is_inward ? pivot : link.other;
            if (from != e->stop)
                block_row(square, e->row_of[from])[e->row_of[to]] -= link.probability;
        }
    }
}

/* Moves the child's Schur complement into `square`, and closes the gaps that this leaves. */
static void add_child(const elimination *e, int32_t child, dense_block square) {
    sparse_system *y = e->system;
    const front *c = &y->tree.fronts[child];
    int32_t rest = boundary_size(c);
    dense_block whole = block_of(y->factors[child], c->size, c->size);
    dense_block lower = block_of(block_row(whole, c->pivots), rest, c->pivots);
    for (int32_t i = 0; i < rest; i++) e->columns[i] = e->row_of[front_boundary(&y->tree, c)[i]];
    for (int32_t i = 0; i < rest; i++) {
        const double *row = block_row(whole, c->pivots + i);
        double *sums = block_row(square, e->columns[i]);
        for (int32_t j = 0; j < rest; j++) sums[e->columns[j]] += row[c->pivots + j];
        memmove(block_row(lower, i), row, (size_t)c->pivots * sizeof *row);
    }
    double *kept = realloc(whole.at, (size_t)(block_row(lower, rest) - whole.at) * sizeof *kept);
    if (kept) y->factors[child] = kept;
}

static outcome eliminate(const elimination *e, int32_t index) {
    sparse_system *y = e->system;
    analysis *a = y->subchain.analysis;
    const assembly_tree *t = &y->tree;
    const front *f = &t->fronts[index];
    y->factors[index] = calloc((size_t)f->size * (size_t)f->size, sizeof(double));
    if (!y->factors[index]) return analysis_no_memory(a);
    dense_block square = block_of(y->factors[index], f->size, f->size);
    for (int32_t i = 0; i < f->size; i++)
        e->row_of[i < f->pivots ? f->first + i : front_boundary(t, f)[i - f->pivots]] = i;
    add_transitions(e, f, square);
    for (int32_t child = f->child; child >= 0; child = t->fronts[child].sibling)
        add_child(e, child, square);
    gather(t, f, e->exits, y->local);
    if (!dense_gth_eliminate(a->run, square, f->pivots, y->local)) return OUTCOME_STOPPED;
    scatter(t, f, y->local, e->exits);
    return OUTCOME_FOUND;
}

/* Row i of the front's factors. Only a pivot's has U. */
static const double *factor_row(const sparse_system *y, const front *f, int32_t i) {
    size_t whole = (size_t)MIN(i, f->pivots), narrow = (size_t)i - whole;
    return y->factors[f - y->tree.fronts] + whole * (size_t)f->size + narrow * (size_t)f->pivots;
}

/* These four take a front's part of x. They make it L^-1 x, U^-1 x, x U^-1 and x L^-1. */
typedef void substitution(const sparse_system *y, const front *f, double *x);

static void divide_by_l(const sparse_system *y, const front *f, double *x) {
    for (int32_t i = 0; i < f->size; i++) {
        const double *row = factor_row(y, f, i);
        x[i] -= cblas_ddot(MIN(i, f->pivots), row, 1, x, 1);
        if (i < f->pivots) x[i] /= row[i];
    }
}

static void divide_by_u(const sparse_system *y, const front *f, double *x) {
    for (int32_t i = f->pivots - 1; i >= 0; i--)
        x[i] -= cblas_ddot(f->size - i - 1, factor_row(y, f, i) + i + 1, 1, x + i + 1, 1);
}

static void divide_by_u_from_right(const sparse_system *y, const front *f, double *x) {
    for (int32_t i = 0; i < f->pivots; i++)
        cblas_daxpy(f->size - i - 1, -x[i], factor_row(y, f, i) + i + 1, 1, x + i + 1, 1);
}

static void divide_by_l_from_right(const sparse_system *y, const front *f, double *x) {
    for (int32_t i = f->size - 1; i >= 0; i--) {
        const double *row = factor_row(y, f, i);
        if (i < f->pivots) x[i] /= row[i];
        cblas_daxpy(MIN(i, f->pivots), -x[i], row, 1, x, 1);
    }
}

static void substitute(sparse_system *y, int32_t index, substitution *step) {
    const front *f = &y->tree.fronts[index];
    gather(&y->tree, f, y->x, y->local);
    step(y, f, y->local);
    scatter(&y->tree, f, y->local, y->x);
}

/* Adds to the pivots' sides what they gain from earlier classes, which are solved already. */
static void add_earlier_classes(sparse_system *y, const front *f, int32_t class_start) {
    const subchain *s = &y->subchain;
    const chain_matrix *m = s->analysis->matrix;
    for (int32_t pivot = f->first; pivot < f->first + f->pivots; pivot++) {
        FOR_TRANSITIONS(k, m, s->members.states[y->tree.order[pivot]]) {
            int32_t j = subchain_place(s, m->to[k]);
            if (j >= 0 && y->tree.number[j] < class_start)
                y->x[pivot] += m->probability[k] * y->x[y->tree.number[j]];
        }
    }
}

static void solve(sparse_system *y, substitution *forward, substitution *backward, double *x) {
    const assembly_tree *t = &y->tree;
    int32_t n = y->subchain.members.count;
    for (int32_t i = 0; i < n; i++) y->x[t->number[i]] = x[i];
    for (int32_t index = 0, first = 0; index < t->count; index++) {
        if (first > 0) add_earlier_classes(y, &t->fronts[index], t->fronts[first].first);
        substitute(y, index, forward);
        if (boundary_size(&t->fronts[index]) > 0) continue;
        for (int32_t back = index; back >= first; back--) substitute(y, back, backward);
        first = index + 1;
    }
    for (int32_t i = 0; i < n; i++) x[i] = y->x[t->number[i]];
}

void sparse_solve(sparse_system *y, double *x) {
    solve(y, divide_by_l, divide_by_u, x);
}

void sparse_solve_visits(sparse_system *y, double *x) {
    solve(y, divide_by_u_from_right, divide_by_l_from_right, x);
}

static bool exits_in_time(sparse_system *y, double *times) {
    int32_t n = y->subchain.members.count;
    for (int32_t i = 0; i < n; i++) times[i] = 1;
    sparse_solve(y, times);
    for (int32_t i = 0; i < n; i++) {
        if (!(times[i] < LONGEST_EXIT_TIME)) return false;
    }
    return true;
}

outcome sparse_factor(const subchain *s, int32_t stop, double most_flops, double sides,
                      sparse_system **out) {
    enum { FRONTS_PER_POLL = 256 };
    analysis *a = s->analysis;
    int32_t n = s->members.count;
    SCOPED_ARENA(scratch);
    sparse_system *y = *out = ARENA_OWNER(sparse_system);
    if (!y) return analysis_no_memory(a);
    y->subchain = *s;
    outcome o = fronts_find(s, most_flops, sides, &y->memory, &scratch, &y->tree);
    if (o != OUTCOME_FOUND) return o;
    y->factors = ARENA_ARRAY(&y->memory, double *, y->tree.count);
    y->x = ARENA_ARRAY(&y->memory, double, n);
    y->local = ARENA_ARRAY(&y->memory, double, n);
    elimination e = {y, stop < 0 ? -1 : y->tree.number[stop], ARENA_ARRAY(&scratch, double, n),
                     ARENA_ARRAY(&scratch, int32_t, n), ARENA_ARRAY(&scratch, int32_t, n)};
    if (y->memory.failed || scratch.failed) return analysis_no_memory(a);
    find_exits(s, &y->tree, e.exits);
    if (stop >= 0) e.exits[e.stop] = 1;
    for (int32_t index = 0; index < y->tree.count && o == OUTCOME_FOUND; index++) {
        bool has_ended = index % FRONTS_PER_POLL == 0 && run_has_ended(a->run);
        o = has_ended ? OUTCOME_STOPPED : eliminate(&e, index);
    }
    return o == OUTCOME_FOUND && !exits_in_time(y, e.exits) ? OUTCOME_IMPRECISE : o;
}

void sparse_free(sparse_system *y) {
    if (!y) return;
    for (int32_t i = 0; y->factors && i < y->tree.count; i++) free(y->factors[i]);
    arena_free(&y->memory);
}
