#include "core/spin/spin.h"

#include "core/base/costs.h"

#include "core/spin/minimize/temperatures.h"
#include "core/spin/model/build.h"
#include "core/spin/model/quantized.h"
#include "core/spin/problem.h"

#include <stdlib.h>

static const char *const quantity_names[] = {"energy", "magnetization", "abs_magnetization"};

void spin_quantities(double energy, double magnetization, double *values) {
    values[SPIN_ENERGY] = energy;
    values[SPIN_MAGNETIZATION] = magnetization;
    values[SPIN_ABS_MAGNETIZATION] = fabs(magnetization);
}

static double energy_of(const target *t, const double *state) {
    const spin_model *m = spin_model_of(t);
    int8_t few[4 * SPIN_PADDING], *values = m->count <= (int)sizeof few ? few : malloc(m->count);
    if (!values) return INFINITY;
    spin_values_fill(m, values, state, NULL);
    double energy = spin_energy(m, values);
    if (values != few) free(values);
    return energy;
}

static ensemble *create(const target *t, const ensemble_setup *setup, const ensemble *predecessor,
                        run *r, fault *f) {
    const ensemble_type *type = &spin_samplers;
    if (setup->purpose == PURPOSE_MINIMIZE) {
        type = &spin_annealers;
    } else if (replica_parallel_suits(spin_model_of(t), setup, run_budget(r)->threads)) {
        type = &spin_replica_parallel;
    }
    return type->create(t, setup, predecessor, r, f);
}

void *spin_ensemble_init(size_t size, const ensemble_type *type, const target *t,
                         const ensemble_setup *setup, uint64_t sweep_moves, run *r, fault *f) {
    ensemble *e = ensemble_init(size, t, setup, sweep_moves, r, f);
    if (!e) return NULL;
    e->calls = type;
    temperature_range range = spin_range_by_couplings(spin_model_of(t));
    e->hot = range.hot;
    e->cold = range.cold;
    e->multimodal = setup->seek_modes && spin_is_multimodal(e);
    return e;
}

void spin_ensemble_draw_base(ensemble *e, int index) {
    ensemble_calls(e)->initialize(e, index, NULL, NULL);
}

bool spin_ensemble_prepare(ensemble *e, bool *ready, fault *f) {
    if (!((spin_ensemble *)e)->pilots.at.done) pilot_chains_run(e, ready, f);
    return !((spin_ensemble *)e)->pilots.at.done || mode_moves_prepare(e, ready, f);
}

bool spin_ensemble_misses_modes(const ensemble *e) {
    const phase_search *search = &((const spin_ensemble *)e)->mode_moves.search;
    return pilot_chains_saw_more(e) || phases_are_missed(&search->phases);
}

void spin_ensemble_destroy(ensemble *e) {
    phase_search_free(&((spin_ensemble *)e)->mode_moves.search);
}

void spin_ensemble_serialize(spin_ensemble *e, archive *a) {
    uint8_t given = e->start_was_given;
    ARCHIVE_VALUE(a, given);
    e->start_was_given = given != 0;
    pilot_chains_serialize(&e->pilots, &e->ensemble, a);
    mode_moves_serialize(&e->ensemble, a);
}

static const target_type spin_type = {.energy_of = energy_of,
                                      .choose_kernel = spin_choose_kernel,
                                      .known_means = spin_known_means,
                                      .state_at = spin_state_at,
                                      .list_block = spin_list_block,
                                      .superblock_goes_below = spin_superblock_goes_below,
                                      .list_transitions = spin_list_transitions};
static const ensemble_type spin_ensembles = {.create = create};

static void describe(spin_problem *p) {
    const spin_model *m = &p->model;
    unsigned single_flips = KERNELS_BY_RULE | KERNEL_BIT(KERNEL_GIBBS) | KERNEL_BIT(KERNEL_LIFTED);
    unsigned tables = single_flips | KERNEL_BIT(KERNEL_INDEPENDENT);
    /* Swendsen-Wang uses the +-1 form, in which an ill-scaled QUBO would lose its small biases. */
    bool clusters = m->low != 0 || !spin_is_ill_scaled(m);
    double offset = m->offset.total + m->offset.dropped, total = m->positive - m->negative;
    double slack = m->exact ? 0 : 0x1p-40 * (total + fabs(offset));
    double sweep_seconds = COST_SPIN_SWEEP + m->count * spin_visit_seconds(m);
    p->target = (target){
        .type = &spin_type,
        .ensembles = &spin_ensembles,
        .state_length = (size_t)m->count,
        .quantity_count = SPIN_QUANTITIES,
        .quantity_names = quantity_names,
        .kernels = tables | (clusters ? KERNEL_BIT(KERNEL_CLUSTER) : 0),
        .ramp_kernels = single_flips,
        .table_kernels = tables,
        .single_state = m->count == 0,
        .log_base_mass = m->count * M_LN2,
        .energy_floor = offset + (m->low == 0 ? m->negative : -total) - slack,
        .energy_ceiling = offset + (m->low == 0 ? m->positive : total) + slack,
        .state_count = m->count <= SPIN_MOST_LISTED ? (int64_t)1 << m->count : 0,
        .lists_blocks = m->count <= SPIN_MOST_LISTED && !spin_is_ill_scaled(m),
        .recombines = true,
        .sweep_seconds = sweep_seconds,
        .replica_bytes = 4096 + 24 * (size_t)m->count,
        .lane_bytes = 512 + sizeof(float) * (size_t)m->count,
        .shared_bytes = m->quantized ? spin_rows_bytes(&m->quantized->source) : 0,
        .anneal_sweeps = fmin(1000.0 * m->count + 1, fmax(500, 1 / sweep_seconds)),
        .warmup_sweeps = 500,
    };
}

target *spin_target_new(const spin_description *d, fault *f) {
    spin_problem *p = calloc(1, sizeof *p);
    if (!p) return fault_no_memory_null(f);
    if (!quantized_build(&p->model, d) && !spin_model_build(&p->model, d, f)) {
        spin_target_free(&p->target);
        return NULL;
    }
    describe(p);
    return &p->target;
}

bool spin_is_target(const target *t) {
    return t->type == &spin_type;
}

bool spin_borrows_terms(const target *t) {
    return spin_model_of(t)->quantized != NULL;
}

size_t spin_target_bytes(const target *t) {
    return spin_model_of(t)->memory.bytes;
}

void spin_target_free(target *t) {
    if (!t) return;
    arena_free(&((spin_problem *)t)->model.memory);
    free(t);
}

target *spin_lattice_new(const spin_lattice *lattice, fault *f) {
    double sites = 1;
    for (int axis = 0; axis < lattice->axes; axis++) sites *= lattice->sides[axis];
    if (sites > SPIN_MAX_VARIABLES) {
        fault_raise(f, FAULT_TOO_LARGE, "too_large", "the lattice has %.0f sites; the most is %d",
                    sites, SPIN_MAX_VARIABLES);
        return NULL;
    }
    int32_t count = (int32_t)sites;
    SCOPED_ARENA(memory);
    double *linear = ARENA_ARRAY(&memory, double, count);
    spin_term *bonds = ARENA_ARRAY(&memory, spin_term, (size_t)count * (size_t)lattice->axes);
    spin_description d = {SPIN_PLUS_MINUS, count, 0, linear, bonds, .watch = lattice->watch};
    for (int32_t i = 0; i < count && !memory.failed && !spin_is_canceled(&d, (size_t)i); i++) {
        linear[i] = -lattice->field;
        for (int32_t axis = lattice->axes - 1, stride = 1; axis >= 0; axis--) {
            int32_t side = lattice->sides[axis], place = i / stride % side;
            if (place + 1 < side) {
                bonds[d.term_count++] = (spin_term){i, i + stride, -lattice->coupling};
            } else if (lattice->periodic && side > 1) {
                bonds[d.term_count++] = (spin_term){i, i - place * stride, -lattice->coupling};
            }
            stride *= side;
        }
    }
    return memory.failed ? fault_no_memory_null(f) : spin_target_new(&d, f);
}
