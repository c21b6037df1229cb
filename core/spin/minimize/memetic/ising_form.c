#include "core/spin/minimize/memetic/ising_form.h"

#include "core/spin/model/build.h"
#include "core/spin/model/quantized.h"

#include <math.h>

typedef struct {
    ising_edge *edges; /* the fields come first, if there are any */
    int32_t count;
    double scale;
    bool is_zero_one;
} edge_list;

static int32_t field_count(const spin_model *m) {
    return spin_is_symmetric(m) ? 0 : m->count;
}

size_t ising_form_edges(const spin_model *m) {
    return (size_t)field_count(m) + spin_coupling_count(m);
}

/* With x = (s + 1) / 2, a term adds to the fields too. Loops are in the model's linear biases. */
static void add_term(edge_list *l, int32_t u, int32_t v, double bias) {
    if (u == v) return;
    double weight = l->scale * bias;
    l->edges[l->count++] = (ising_edge){{u, v}, weight};
    if (!l->is_zero_one) return;
    l->edges[u].weight += weight;
    l->edges[v].weight += weight;
}

bool ising_form_build(ising_form *form, const spin_model *m, arena *memory) {
    SCOPED_ARENA(scratch);
    /* Weights near 1 have squares that neither overflow nor vanish. */
    double unit = ldexp(1, -ilogb(fmax(m->largest, 0x1p-1000))), half = spin_half_gap(m);
    edge_list l = {ARENA_ARRAY(&scratch, ising_edge, ising_form_edges(m)), field_count(m),
                   unit * half * half, m->low == 0};
    *form = (ising_form){m, .spins = ARENA_ARRAY(memory, int8_t, m->count + 1)};
    if (!l.edges) return false;
    for (int32_t i = 0; i < field_count(m); i++)
        l.edges[i] = (ising_edge){{i, m->count}, unit * half * m->linear[i]};
    if (m->quantized) {
        const spin_description *d = &m->quantized->source;
        for (const spin_term *t = d->terms; t < d->terms + d->term_count; t++)
            add_term(&l, t->u, t->v, t->bias * spin_term_scale(d));
    }
    for (int32_t i = 0; !m->quantized && i < m->count; i++) {
        spin_row row = spin_row_of(m, i);
        for (int32_t k = 0; k < row.earlier; k++) add_term(&l, i, row.neighbours[k], row.biases[k]);
    }
    return elimination_reduce(&form->reduced, m->count + 1, l.edges, l.count, memory);
}

void ising_form_read(const ising_form *form, const lane_bits *states, int lane, double *state) {
    const spin_model *m = form->model;
    elimination_lift(&form->reduced, states, lane, form->spins);
    for (int32_t i = 0; i < m->count; i++)
        state[i] =
            m->low + (1 - m->low) * (form->spins[m->order.places[i]] == form->spins[m->count]);
}
