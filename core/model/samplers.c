/* The ensemble that samples a model, plainly or along the path from its reference. */
#include "core/base/costs.h"
#include "core/model/adapt/trajectory.h"
#include "core/model/explore/mode_search.h"
#include "core/model/explore/starts.h"
#include "core/model/moves/radial.h"
#include "core/model/random.h"
#include "core/model/reference/reference.h"

#include <string.h>

/* Chains start further out than the mode's own density, so that R-hat can detect slow mixing. */
static const double OVERDISPERSION = 1.5, COST_MEMORY = 0.9;
/* From this beta on, a hierarchy with one mode has nearly the funnel that the untempered warm-up
 * saw. This matters where the path as a whole is not non-centred. */
static const double NEAR_POSTERIOR = 0.5;
enum { TRIES_AT_A_MODE = 10, STATISTICS_OF_ANY_KERNEL = 2 };

static const char *const statistic_names[] = {
    "lp__", "accept_stat__", "stepsize__", "treedepth__", "n_leapfrog__", "divergent__", "energy__",
};

typedef struct {
    ensemble ensemble;
    const model *model;
    sweep_state *sweeps;
    mode_search mode_search;
    adaptation adaptation;
    radial_plan radial;
    mixture reference; /* the reference, or what plain independent chains propose from */
} sampler_set;

static void plan_window(sampler_set *s) {
    s->ensemble.next_window = s->adaptation.at.window * s->adaptation.thin;
    s->ensemble.nearly_warm = s->adaptation.at.nearly_done;
}

static void fit_reference(sampler_set *s, const sampler_set *source) {
    SCOPED_ARENA(memory);
    const double **points = ARENA_ARRAY(&memory, const double *, source->ensemble.setup.chains);
    s->ensemble.memory.failed |= memory.failed;
    for (int chain = 0; points && chain < source->ensemble.setup.chains; chain++) {
        points[chain] = source->sweeps[chain].here.point;
    }
    if (points)
        reference_fit(&s->reference, &s->sweeps[0].density, &source->adaptation,
                      &source->mode_search, points);
}

static void share_noncentring(sampler_set *s) {
    for (int i = 0; i < s->ensemble.setup.replicas; i++)
        s->sweeps[i].density.noncentring = adaptation_path_noncentring(&s->adaptation);
}

static void inherit(sampler_set *s, const sampler_set *old) {
    mode_search_copy(&s->mode_search, &old->mode_search);
    adaptation_inherit(&s->adaptation, &old->adaptation);
    share_noncentring(s);
    radial_copy(s->model, &s->radial, &old->radial);
    if (s->ensemble.setup.base_fades_at == 0) return;
    if (old->ensemble.setup.base_fades_at > 0) {
        mixture_append(&s->reference, &old->reference, old->reference.count);
    } else {
        fit_reference(s, old);
    }
}

/* Gives a replica its share of the run's threads, when so many replicas are at work. */
static bool share_threads(sampler_set *s, int index, int replicas) {
    int threads = budget_running_threads(run_budget(s->ensemble.run)) / replicas;
    return evaluator_set_threads(s->sweeps[index].density.evaluator, threads);
}

static ensemble *create(const target *t, const ensemble_setup *setup, const ensemble *predecessor,
                        run *r, fault *f) {
    const model *m = (const model *)t;
    int sites = sweep_real_sites(m, setup->kernel) + m->facts->integer_count;
    sampler_set *s = ensemble_init(sizeof *s, t, setup, (uint64_t)sites, r, f);
    if (!s) return NULL;
    ensemble *e = &s->ensemble;
    s->model = m;
    s->mode_search = mode_search_new(m, &e->memory);
    s->mode_search.run_seconds = setup->sweeps * setup->chains * t->sweep_seconds;
    s->adaptation = adaptation_new(m, setup, &e->memory);
    s->radial = radial_new(m, &e->memory);
    s->reference = (mixture){.model = m, .memory = &e->memory};
    s->sweeps = ARENA_ARRAY(&e->memory, sweep_state, setup->replicas);
    for (int i = 0; i < setup->replicas && !e->memory.failed; i++) {
        s->sweeps[i] = sweep_new(e, i, &e->memory);
        s->sweeps[i].density.base = &s->reference;
        if (!e->memory.failed) e->memory.failed = !share_threads(s, i, setup->replicas);
    }
    if (predecessor && !e->memory.failed) inherit(s, (const sampler_set *)predecessor);
    if (predecessor && setup->tables && !e->memory.failed)
        reference_find_table_range(e, s->sweeps, ((const sampler_set *)predecessor)->sweeps,
                                   predecessor->setup.replicas);
    e->fresh_at_zero = true;
    e->statistic_names = statistic_names;
    /* As in Stan, a program with no parameters has those of NUTS, with trajectories of no steps. */
    e->statistic_count = setup->kernel == KERNEL_NUTS || e->target->single_state
                             ? (int)(sizeof statistic_names / sizeof *statistic_names)
                             : STATISTICS_OF_ANY_KERNEL;
    return ensemble_finish(e, f);
}

static void destroy(ensemble *e) {
    sampler_set *s = (sampler_set *)e;
    mode_search_free(&s->mode_search);
    for (int i = 0; s->sweeps && i < e->setup.replicas; i++) density_free(&s->sweeps[i].density);
}

static void set_density(const sampler_set *s, tempered_density *l, double beta) {
    l->beta = beta;
    l->share = weight_base_share(beta, s->ensemble.setup.base_fades_at);
    l->jacobian = 1 - l->share;
    l->part = NO_PART;
    l->table = NULL;
}

static bool prepare(ensemble *e, bool *ready, fault *f) {
    sampler_set *s = (sampler_set *)e;
    sweep_state *w = &s->sweeps[0];
    set_density(s, &w->density, e->setup.beta);
    bool whole_integral = e->setup.purpose == PURPOSE_NORMALIZE;
    if (!share_threads(s, 0, 1)) return fault_no_memory(f);
    if (s->mode_search.at.stage != MODE_SEARCH_DONE &&
        !mode_search_step(&s->mode_search, &w->density, whole_integral, &w->at.moves, f)) {
        return false;
    }
    *ready = s->mode_search.at.stage == MODE_SEARCH_DONE;
    if (*ready && !share_threads(s, 0, e->setup.replicas)) return fault_no_memory(f);
    e->unseen_modes = s->mode_search.at.is_unfinished;
    e->exhaustive_search = s->mode_search.at.is_proved;
    e->improper = *s->mode_search.at.improper ? s->mode_search.at.improper : NULL;
    e->multimodal =
        modes_heavy_count(&s->mode_search.modes) > 1 && e->setup.kernel != KERNEL_INDEPENDENT;
    plan_window(s);
    return true;
}

static void publish(sampler_set *s, int index) {
    sweep_state *w = &s->sweeps[index];
    replica *at = &s->ensemble.replicas[index];
    at->energy = position_energy(&w->here);
    if (s->ensemble.setup.base_fades_at == 0) return;
    at->log_base = mixture_log_density(&s->reference, w->here.point, true, w->density.scratch);
    if (at->energy < INFINITY) at->log_base -= w->here.value.log_jacobian;
}

static void start_at_mode(sweep_state *w, const mixture_part *mode) {
    const model *m = w->density.model;
    double radius = OVERDISPERSION;
    for (int tries = 1; tries <= TRIES_AT_A_MODE; tries++) {
        memcpy(w->here.point, mode->centre, (size_t)m->length * sizeof(double));
        random_normals(&w->at.moves, m->dimension, w->density.scratch);
        mass_matrix_stretch(&mode->metric, w->density.scratch, w->density.scratch);
        for (int i = 0; i < m->dimension && tries < TRIES_AT_A_MODE; i++) {
            w->here.point[i] += radius * w->density.scratch[i];
        }
        density_value(&w->density, &w->here);
        if (w->here.log_prob > -INFINITY) return;
        radius /= 2;
    }
}

static bool initialize(ensemble *e, int index, const double *state, fault *f) {
    sampler_set *s = (sampler_set *)e;
    sweep_state *w = &s->sweeps[index];
    int chain = index / (e->setup.replicas / e->setup.chains);
    bool is_first_ensemble = !s->adaptation.at.inherited;
    const mixture_part *mode = mode_search_start(&s->mode_search, chain);
    const double *anchor = s->mode_search.at.has_anchor ? s->mode_search.anchor : NULL;
    set_density(s, &w->density, e->setup.beta);
    w->density.noncentring = NULL;
    bool initialized = state && start_find(&w->density, state, anchor, &w->at.moves, &w->here, f);
    /* A state from an earlier ensemble may have been rounded onto the edge of its support. */
    if (state && !initialized && is_first_ensemble) return false;
    if (!initialized && mode) start_at_mode(w, mode);
    if (!initialized && !mode) {
        if (!start_find(&w->density, NULL, anchor, &w->at.moves, &w->here, f)) return false;
        if (!mode_search_is_skipped(&s->mode_search) && !e->improper)
            start_approach(&w->density, &w->here);
        if (is_first_ensemble && !e->improper)
            axis_search_jump(&s->mode_search.lines, &w->density, &w->here, &w->at.moves);
    }
    density_set_noncentring(&w->density, adaptation_path_noncentring(&s->adaptation), &w->here);
    if (mode && is_first_ensemble && s->adaptation.metrics)
        adaptation_suggest(&s->adaptation, chain, &mode->metric);
    w->at.gradient_beta = NAN;
    w->density.undefined = 0;
    publish(s, index);
    return true;
}

static void draw_base(ensemble *e, int index) {
    sampler_set *s = (sampler_set *)e;
    sweep_state *w = &s->sweeps[index];
    if (s->reference.count == 0) return; /* there are no parameters */
    mixture_draw(&s->reference, &w->at.moves, true, w->here.point);
    density_evaluate(&w->density, &w->here);
    w->density.evaluations++;
    w->at.gradient_beta = NAN;
    publish(s, index);
}

static move_plan plan_moves(sampler_set *s, int index) {
    ensemble *e = &s->ensemble;
    int tuning = ensemble_tuning(e, index), chain = tuning / e->setup.rungs;
    double beta = e->replicas[index].weight.beta;
    bool is_learned = !e->setup.tempered || (beta >= NEAR_POSTERIOR && beta <= 1 && !e->multimodal);
    /* Until there is a proposal, the quickest way to learn one is by NUTS. */
    bool waits = e->setup.kernel == KERNEL_INDEPENDENT && s->reference.count == 0;
    return (move_plan){
        .kernel = waits ? KERNEL_NUTS : e->setup.kernel,
        .rule = ensemble_rule(&e->setup),
        .metric = is_learned ? adaptation_metric(&s->adaptation, chain) : NULL,
        .noncentring = is_learned ? adaptation_noncentring(&s->adaptation, chain) : NULL,
        .proposal = &s->reference,
        .step = &s->adaptation.steps[tuning],
        .adaptation = &s->adaptation,
        .jumps = e->setup.tempered && e->multimodal &&
                 (s->reference.count > 1 || s->model->length <= REFERENCE_FEW_DIMENSIONS),
        .learning = e->replicas[index].weight.warmup_left > 0};
}

static void remember_sweep(const sampler_set *s, sweep_state *w, history *h) {
    if (++h->at.skipped < s->adaptation.thin) return;
    h->at.skipped = 0;
    sweep_refresh(w);
    history_add(h, &w->here);
}

static void update_move_cost(const sampler_set *s, const move_plan *plan, replica *at,
                             double evaluations, uint64_t moves) {
    const model *m = s->model;
    double each = s->ensemble.setup.kernel == KERNEL_NUTS ? m->gradient_seconds : m->value_seconds;
    if (plan->noncentring || adaptation_path_noncentring(&s->adaptation))
        each += noncentring_seconds(m);
    each += mixture_seconds(&s->reference);
    double sweep = m->facts->output_seconds + (m->length - m->dimension) * COST_INTEGER_UPDATE;
    double seconds = evaluations * each / (double)moves + sweep / (double)s->ensemble.sweep_moves;
    at->move_seconds = COST_MEMORY * at->move_seconds + (1 - COST_MEMORY) * seconds;
}

static uint64_t advance(ensemble *e, int index, uint64_t moves) {
    sampler_set *s = (sampler_set *)e;
    sweep_state *w = &s->sweeps[index];
    replica *at = &e->replicas[index];
    /* The density counts only its own work, and the outputs of a draw may take far longer. */
    if (run_has_ended(e->run)) return 0;
    if (at->weight.beta == 0) {
        draw_base(e, index);
        at->accepted += (double)moves;
        at->move_seconds = s->model->value_seconds / (double)e->sweep_moves;
        return moves;
    }
    move_plan plan = plan_moves(s, index);
    history *h = plan.learning && s->adaptation.histories ? &s->adaptation.histories[index] : NULL;
    uint64_t made = 0, before = w->density.evaluations;
    set_density(s, &w->density, at->weight.beta);
    w->density.table = at->weight.table;
    w->density.undefined = 0;
    w->has_widths = false;
    for (uint64_t last = 1; made < moves && last > 0; made += last) {
        if (w->at.site == 0) radial_move(&s->radial, w);
        last = density_is_interrupted(&w->density) ? 0 : sweep_advance(w, &plan, moves - made, at);
        if ((plan.jumps || w->density.table) && last > 0 && w->at.site == 0) sweep_jump(w);
        if (h && last > 0 && w->at.site == 0) remember_sweep(s, w, h);
    }
    double evaluations = (double)(w->density.evaluations - before);
    if (h) h->at.evaluations += evaluations;
    if (made > 0) update_move_cost(s, &plan, at, evaluations, made);
    at->undefined += w->density.undefined;
    publish(s, index);
    return made;
}

/* A user who names both a method and a kernel other than NUTS may be studying that kernel, so no
 * moves are added. */
static void fit_radial_moves(sampler_set *s) {
    ensemble *e = &s->ensemble;
    const ensemble_setup *setup = &e->setup;
    if (!s->adaptation.histories || (setup->kernel != KERNEL_NUTS && !setup->seek_modes)) return;
    e->memory.failed |= !radial_fit(&s->radial, s->adaptation.histories, s->sweeps, setup->chains);
    /* In a heavy tail, no one length suits a trajectory. */
    if (s->radial.at.single_count + s->radial.at.joint_count + s->radial.at.ridge_count > 0)
        s->adaptation.at.straight_time = 0;
}

static void adapt(ensemble *e, bool last) {
    sampler_set *s = (sampler_set *)e;
    set_density(s, &s->sweeps[0].density, e->setup.beta);
    adaptation_adapt(&s->adaptation, &s->sweeps[0].density, last);
    plan_window(s);
    for (int chain = 0; chain < e->setup.chains && !last; chain++) {
        int other = adaptation_rescue(&s->adaptation, chain);
        if (other == chain) continue;
        position_copy(s->model, &s->sweeps[chain].here, &s->sweeps[other].here);
        s->sweeps[chain].at.gradient_beta = NAN;
        publish(s, chain);
    }
    if (last) fit_radial_moves(s);
    if (!last || e->setup.kernel != KERNEL_INDEPENDENT || e->setup.base_fades_at > 0) return;
    s->reference.count = 0;
    s->sweeps[0].density.noncentring = adaptation_agree_on_noncentring(&s->adaptation);
    fit_reference(s, s);
    s->sweeps[0].density.noncentring = NULL;
    if (e->memory.failed) s->reference.count = 0;
}

static const double *shifts_by_rare_modes(ensemble *e, double share, arena *memory) {
    sampler_set *s = (sampler_set *)e;
    return modes_rare_shifts(&s->mode_search.modes, &s->sweeps[0].density, share, memory);
}

static void read_state(ensemble *e, int index, state_choice which, double *state) {
    (void)which;
    sweep_state *w = &((sampler_set *)e)->sweeps[index];
    evaluator_constrain(w->density.evaluator,
                        density_original_position(&w->density, &w->here).point, state);
}

static void measure_and_print(ensemble *e, int index, double *values, print_log *log) {
    sampler_set *s = (sampler_set *)e;
    sweep_state *w = &s->sweeps[index];
    const replica *at = &e->replicas[index];
    const move_report *last = &w->at.last;
    values[s->model->facts->output_length] = at->energy;
    position here = density_original_position(&w->density, &w->here);
    evaluator_outputs_and_lines(w->density.evaluator, here.point, at->energy, &w->at.generated,
                                values, log);
    double statistics[] = {here.value.log_jacobian - at->weight.beta * at->energy,
                           last->acceptance,
                           last->step,
                           last->depth,
                           last->leapfrogs,
                           last->divergent,
                           last->hamiltonian};
    memcpy(values + e->target->quantity_count, statistics,
           (size_t)e->statistic_count * sizeof *values);
}

static void measure(ensemble *e, int index, double *values) {
    measure_and_print(e, index, values, &(print_log){.at.is_closed = true});
}

static void describe_nuts(const ensemble *e, int chain, nuts_description *out) {
    const sampler_set *s = (const sampler_set *)e;
    if (e->target->single_state) out->most_depth = s->model->nuts.most_depth;
    if (e->setup.kernel != KERNEL_NUTS) return;
    /* Tempered chains that jump between modes use the metrics of the reference's parts. */
    const mass_matrix *metric =
        e->setup.tempered && e->multimodal ? NULL : adaptation_metric(&s->adaptation, chain);
    if (!metric && s->reference.count > 0) metric = &s->reference.parts[0].metric;
    if (!metric) return;
    *out =
        (nuts_description){trajectory_wanted_acceptance(&s->adaptation), s->model->nuts.most_depth,
                           metric->dimension, metric->rank, out->diagonal};
    mass_matrix_inverse_diagonal(metric, out->diagonal);
}

static void serialize(ensemble *e, archive *a) {
    sampler_set *s = (sampler_set *)e;
    mode_search_serialize(&s->mode_search, a);
    e->improper = *s->mode_search.at.improper ? s->mode_search.at.improper : NULL;
    adaptation_serialize(&s->adaptation, a);
    share_noncentring(s);
    radial_serialize(s->model, &s->radial, a);
    mixture_serialize(&s->reference, a);
    ARCHIVE_VALUE(a, e->levels);
    ARCHIVE_VALUE(a, e->energies);
    for (int i = 0; i < e->setup.replicas; i++) sweep_serialize(&s->sweeps[i], a);
}

const ensemble_type model_samplers = {
    .create = create,
    .prepare = prepare,
    .destroy = destroy,
    .initialize = initialize,
    .draw_base = draw_base,
    .advance = advance,
    .adapt = adapt,
    .shifts_by_rare_modes = shifts_by_rare_modes,
    .read = read_state,
    .measure = measure,
    .measure_and_print = measure_and_print,
    .describe_nuts = describe_nuts,
    .serialize = serialize,
};
