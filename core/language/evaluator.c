#include "core/base/costs.h"
#include "core/language/program_internal.h"

#include <math.h>
#include <string.h>

struct evaluator {
    const program *p;
    arena memory;
    machine_state density, components, state, effects, nested_effects, outputs, local_terms;
    double *local_table; /* [value - lower bound][integer]: the sum of its terms */
    double *results;     /* the outputs of the `outputs` machine */
    int focus;
    solver_meter meter;
    int64_t solver_limit;
    interval *bounds; /* for each node of bound_graph; allocated on first use */
    double *bound_work;
    incremental_state incremental;
    compiler_state compiler;
    double *changed_point;
    evaluation before; /* at `changed_point` */
    bool knows_before, knows_local_table, incremental_is_current;
};

static int point_length(const evaluator *e) {
    return e->p->facts.dimension + e->p->facts.integer_count;
}

static machine_state state_of(const evaluator *e, const machine *m, arena *memory) {
    machine_state s = m ? machine_state_new(m, memory) : (machine_state){0};
    s.sandbox = &e->compiler.sandbox;
    return s;
}

evaluator *evaluator_new(const program *p, run *r) {
    arena memory = {0};
    evaluator *e = ARENA_ARRAY(&memory, evaluator, 1);
    if (!e) return NULL;
    e->p = p;
    compiler_open(&e->compiler, r);
    e->density = state_of(e, p->density, &memory);
    e->components = state_of(e, p->components, &memory);
    e->focus = WHOLE_DENSITY;
    e->state = state_of(e, p->state, &memory);
    e->effects = state_of(e, p->effects, &memory);
    e->nested_effects = state_of(e, p->nested_effects, &memory);
    e->outputs = state_of(e, p->outputs, &memory);
    if (p->local_terms) {
        e->local_terms = state_of(e, p->local_terms, &memory);
        e->local_table =
            ARENA_ARRAY(&memory, double, (size_t)p->most_values * p->facts.integer_count);
    }
    if (p->changes.users) e->incremental = incremental_new(&p->changes, &memory);
    e->results = ARENA_ARRAY(&memory, double, p->facts.output_length + 1);
    e->changed_point = ARENA_ARRAY(&memory, double, point_length(e));
    e->memory = memory;
    if (!memory.failed) return e;
    evaluator_free(e);
    return NULL;
}

void evaluator_free(evaluator *e) {
    if (!e) return;
    team_free(e->density.helpers);
    compiler_close(&e->compiler);
    arena_free(&e->memory);
}

bool evaluator_set_threads(evaluator *e, int threads) {
    team **helpers = &e->density.helpers;
    if (threads > e->p->facts.gradient_pieces) threads = e->p->facts.gradient_pieces;
    if (*helpers && team_size(*helpers) == threads) return true;
    team_free(*helpers);
    *helpers = threads > 1 ? team_new(threads) : NULL;
    return threads <= 1 || *helpers;
}

/* The arguments and results of one interpreted evaluation. */
typedef struct {
    evaluator *e;
    const double *point, *state;
    double weights[DENSITY_SUMS], energy;
    rng *rng;
    double *out;
    int written;
    evaluation found;
    print_log *printed;
} evaluator_task;

static bool interpret(evaluator_task *task, void (*body)(void *context)) {
    return sandbox_try(&task->e->compiler.sandbox, body, task);
}

static void interpret_density(void *context) {
    evaluator_task *task = context;
    interpreter *it = program_start_interpreter(task->e->p, &task->e->compiler, task->point, true);
    program_interpret_density(it);
    scalar sums[DENSITY_SUMS] = {graph_sum_total(&it->target), graph_sum_total(&it->jacobian)};
    if (task->out) {
        double *adjoints = SCRATCH_ZEROS(it->memory, double, it->g->node_count);
        for (int k = 0; k < DENSITY_SUMS; k++)
            adjoints[sums[k].node] += task->weights[k] * sums[k].factor;
        graph_reverse(it->g, adjoints);
        memcpy(task->out, adjoints + 1, task->e->p->facts.dimension * sizeof *adjoints);
    }
    task->found = (evaluation){graph_value(it->g, sums[0]), graph_value(it->g, sums[1])};
}

void evaluator_focus(evaluator *e, int component) {
    e->focus = component;
}

static evaluation evaluate_component(evaluator *e, const double *point, const double *weights,
                                     double *gradient) {
    int last = e->p->facts.component_count;
    double sums[MOST_COMPONENTS + 1], seeds[MOST_COMPONENTS + 1] = {0};
    memcpy(e->components.values, point, point_length(e) * sizeof *point);
    machine_run(&e->components, true, sums);
    seeds[e->focus] = weights[0];
    seeds[last] = weights[1];
    machine_reverse(&e->components, seeds);
    if (gradient) memcpy(gradient, e->components.adjoints, e->p->facts.dimension * sizeof *point);
    return (evaluation){sums[e->focus], sums[last]};
}

static inline evaluation evaluate_density(evaluator *e, const double *point, const double *weights,
                                          double *gradient) {
    size_t gradient_bytes = e->p->facts.dimension * sizeof(double);
    if (e->focus != WHOLE_DENSITY) return evaluate_component(e, point, weights, gradient);
    if (!e->p->density) {
        evaluator_task task = {e, point, .weights = {weights[0], weights[1]}, .out = gradient,
                               .found = {NAN, 0}};
        /* A caller may ask for thousands more before it sees that the run has ended. */
        bool was_stopped = e->compiler.sandbox.fault.kind == FAULT_STOPPED;
        if ((was_stopped || !interpret(&task, interpret_density)) && gradient)
            memset(gradient, 0, gradient_bytes);
        return task.found;
    }
    double sums[DENSITY_SUMS];
    memcpy(e->density.values, point, point_length(e) * sizeof *point);
    machine_run(&e->density, gradient != NULL, sums);
    if (gradient) {
        machine_reverse(&e->density, weights);
        memcpy(gradient, e->density.adjoints, gradient_bytes);
    }
    return (evaluation){sums[0], sums[1]};
}

static inline evaluation evaluate(evaluator *e, const double *point, const double *weights,
                                  double *gradient) {
    e->compiler.sandbox.stops_with_budget = true;
    e->compiler.sandbox.meter = &e->meter;
    e->meter.most = e->solver_limit ? e->meter.used + e->solver_limit : INT64_MAX;
    evaluation found = evaluate_density(e, point, weights, gradient);
    e->compiler.sandbox.stops_with_budget = false;
    e->compiler.sandbox.meter = NULL;
    return found;
}

int64_t evaluator_solver_work(const evaluator *e) {
    return e->meter.used;
}

void evaluator_limit_solvers(evaluator *e, int64_t work) {
    e->solver_limit = work;
}

evaluation evaluator_value(evaluator *e, const double *point) {
    return evaluate(e, point, (double[]){0, 0}, NULL);
}

evaluation evaluator_gradient(evaluator *e, const double *point, double density_weight,
                              double jacobian_weight, double *gradient) {
    return evaluate(e, point, (double[]){density_weight, jacobian_weight}, gradient);
}

interval evaluator_bound(evaluator *e, const interval *box, double density_weight) {
    const graph *g = &e->p->bound_graph;
    if (!e->bounds) {
        e->bounds = ARENA_ARRAY(&e->memory, interval, g->node_count);
        e->bound_work = ARENA_ARRAY(&e->memory, double, g->node_count + g->work_size);
    }
    if (e->memory.failed) return (interval){-INFINITY, INFINITY};
    memcpy(e->bounds + 1, box, point_length(e) * sizeof *box);
    analysis_bound(g, e->bounds, e->bound_work, e->bound_work + g->node_count);
    const scalar *sums = e->p->bound_sums;
    return interval_sum(interval_scaled(e->bounds[sums[0].node], sums[0].factor * density_weight),
                        interval_scaled(e->bounds[sums[1].node], sums[1].factor));
}

void evaluator_effects(evaluator *e, const double *point, double *rows) {
    memcpy(e->effects.values, point, point_length(e) * sizeof *point);
    machine_run(&e->effects, !e->p->nested_effects, rows);
}

static const machine_state *effects_of_place(const evaluator *e) {
    return e->p->nested_effects ? &e->nested_effects : &e->effects;
}

void evaluator_effects_at_z(evaluator *e, const double *reals, const double *integers,
                            const double *factors, double *rows) {
    const machine_state *s = effects_of_place(e);
    size_t n = (size_t)e->p->facts.dimension;
    memcpy(s->values, reals, n * sizeof *reals);
    memcpy(s->values + n, integers, (size_t)e->p->facts.integer_count * sizeof *integers);
    if (e->p->nested_effects)
        memcpy(s->values + point_length(e) + 1, factors, 2 * n * sizeof *factors);
    machine_run(s, true, rows);
}

const double *evaluator_effects_gradient(evaluator *e, const double *weights) {
    machine_reverse(effects_of_place(e), weights);
    return effects_of_place(e)->adjoints;
}

static void interpret_to_explain(void *context) {
    evaluator_task *task = context;
    interpreter *it = program_start_interpreter(task->e->p, &task->e->compiler, task->point, false);
    it->explains = true;
    it->printed = task->printed;
    program_interpret_density(it);
    for (block_kind block = BLOCK_GENERATED; block < BLOCK_COUNT; block++)
        interpreter_run_block(it, block);
}

bool evaluator_explain(evaluator *e, const double *point, fault *f) {
    print_log log = {0};
    if (interpret(&(evaluator_task){e, point, .printed = &log}, interpret_to_explain)) {
        fault_raise(f, FAULT_INVALID, "invalid_program",
                    "a number overflows, or a random draw is rejected, at this point");
    } else {
        *f = e->compiler.sandbox.fault;
    }
    print_log_explain(&log, f);
    buffer_free(&log.text);
    return false;
}

void evaluator_begin_changes(evaluator *e, const double *point) {
    memcpy(e->changed_point, point, point_length(e) * sizeof *point);
    e->knows_before = e->knows_local_table = e->incremental_is_current = false;
}

static void fill_local_table(evaluator *e) {
    const program_facts *facts = &e->p->facts;
    double *integers = e->local_terms.values + facts->dimension;
    memcpy(e->local_terms.values, e->changed_point, facts->dimension * sizeof(double));
    for (int64_t rank = 0; rank < e->p->most_values; rank++) {
        for (int k = 0; k < facts->integer_count; k++) {
            integer_range range = facts->integer_ranges[k];
            integers[k] =
                (double)(range.lower + rank < range.upper ? range.lower + rank : range.upper);
        }
        machine_run(&e->local_terms, false, &e->local_table[rank * facts->integer_count]);
    }
    e->knows_local_table = true;
}

static double local_terms_at(evaluator *e, int which, double number) {
    const program_facts *facts = &e->p->facts;
    integer_range range = facts->integer_ranges[which];
    if (!(number >= range.lower && number <= range.upper)) return NAN;
    if (!e->knows_local_table) fill_local_table(e);
    return e->local_table[(int64_t)(number - range.lower) * facts->integer_count + which];
}

static bool is_separable(const evaluator *e, int which) {
    return e->p->local_terms && e->p->separable[which];
}

/* If many nodes depend on the integer, one vectorised evaluation of everything is cheaper. */
static bool is_worth_incremental(evaluator *e, int input) {
    /* A gradient costs about two values. */
    return e->incremental.plan &&
           incremental_cone_size(&e->incremental, input) * COST_INCREMENTAL_NODE <=
               e->p->facts.gradient_seconds;
}

evaluation evaluator_try_change(evaluator *e, int which, int32_t number) {
    int input = e->p->facts.dimension + which;
    double old = e->changed_point[input];
    if (old == number) return (evaluation){0, 0};
    if (is_separable(e, which))
        return (evaluation){local_terms_at(e, which, number) - local_terms_at(e, which, old), 0};
    if (is_worth_incremental(e, input)) {
        if (!e->incremental_is_current)
            incremental_begin(&e->incremental, e->changed_point, point_length(e));
        e->incremental_is_current = true;
        double deltas[DENSITY_SUMS];
        incremental_set(&e->incremental, input, number, false, deltas);
        return (evaluation){deltas[0], deltas[1]};
    }
    if (!e->knows_before) e->before = evaluator_value(e, e->changed_point);
    e->knows_before = true;
    e->changed_point[input] = number;
    evaluation after = evaluator_value(e, e->changed_point);
    e->changed_point[input] = old;
    return (evaluation){after.log_density - e->before.log_density,
                        after.log_jacobian - e->before.log_jacobian};
}

void evaluator_make_change(evaluator *e, int which, int32_t number) {
    int input = e->p->facts.dimension + which;
    if (e->changed_point[input] == number) return;
    e->changed_point[input] = number;
    e->knows_before = false;
    double deltas[DENSITY_SUMS];
    if (e->incremental_is_current && !is_separable(e, which))
        incremental_set(&e->incremental, input, number, true, deltas);
}

static void interpret_and_write(evaluator_task *task, interpreter *it, block_kind block) {
    interpreter_run_block(it, block);
    scalar *first = SCRATCH_ARRAY(it->memory, scalar, task->e->p->facts.output_length);
    const scalar *end = compiler_collect(&task->e->compiler, block, first);
    while (first < end) task->out[task->written++] = graph_value(it->g, *first++);
}

static void interpret_state(void *context) {
    evaluator_task *task = context;
    interpret_and_write(
        task, program_start_interpreter(task->e->p, &task->e->compiler, task->point, false),
        BLOCK_PARAMETERS);
}

void evaluator_constrain(evaluator *e, const double *point, double *state) {
    if (e->p->state) {
        memcpy(e->state.values, point, point_length(e) * sizeof *point);
        machine_run(&e->state, false, state);
    } else if (!interpret(&(evaluator_task){e, point, .out = state}, interpret_state)) {
        for (int k = 0; k < e->p->facts.state_length; k++) state[k] = NAN;
    }
}

static void interpret_point(void *context) {
    evaluator_task *task = context;
    interpreter *it = program_start_interpreter(task->e->p, &task->e->compiler, task->point, false);
    const scalar *inputs = it->reals;
    it->state = task->state;
    interpreter_run_block(it, BLOCK_PARAMETERS);
    for (int k = 0; k < point_length(task->e); k++) task->out[k] = inputs[k].factor;
}

bool evaluator_unconstrain(evaluator *e, const double *state, double *point, fault *f) {
    if (interpret(&(evaluator_task){e, point, state, .out = point}, interpret_point)) return true;
    const fault *cause = &e->compiler.sandbox.fault;
    bool given_wrong = cause->kind == FAULT_INVALID;
    return fault_raise(f, cause->kind, given_wrong ? "invalid_value" : cause->code, "%s",
                       cause->message);
}

static void interpret_outputs(void *context) {
    evaluator_task *task = context;
    interpreter *it = program_start_interpreter(task->e->p, &task->e->compiler, task->point, false);
    it->g->rng = task->rng;
    it->printed = task->printed;
    *it->inputs = constant(task->energy);
    interpret_and_write(task, it, BLOCK_PARAMETERS);
    interpret_and_write(task, it, BLOCK_TRANSFORMED_PARAMETERS);
    if (task->printed) interpreter_run_block(it, BLOCK_MODEL);
    interpret_and_write(task, it, BLOCK_GENERATED);
    interpreter_run_block(it, BLOCK_INPUTS);
    interpret_and_write(task, it, BLOCK_OBSERVABLES);
}

bool evaluator_outputs(evaluator *e, const double *point, double energy, rng *r, double *outputs) {
    const program *p = e->p;
    int count = p->facts.output_length, sound = p->first_generated;
    if (p->outputs) {
        double *inputs = e->outputs.values + point_length(e);
        memcpy(e->outputs.values, point, point_length(e) * sizeof *point);
        *inputs++ = energy;
        for (int k = 0; k < p->draw_count; k++) inputs[k] = rng_uniform(r);
        machine_run(&e->outputs, false, e->results);
        memcpy(outputs, e->results, count * sizeof *outputs);
        if (e->results[count] == 0) return true;
    } else {
        evaluator_task task = {e, point, .energy = energy, .rng = r, .out = outputs};
        if (interpret(&task, interpret_outputs)) return true;
        if (task.written < sound) sound = task.written;
    }
    for (int k = sound; k < count; k++) outputs[k] = NAN;
    return false;
}

static bool make_outputs_and_lines(evaluator *e, const double *point, double energy, rng *r,
                                   double *outputs, print_log *log) {
    static const double MOST_SECONDS = 0.1;
    if (!e->p->facts.prints || log->at.is_closed)
        return evaluator_outputs(e, point, energy, r, outputs);
    rng before = *r;
    evaluator_task task = {e, point, .energy = energy, .rng = r, .out = outputs, .printed = log};
    bool made = interpret(&task, interpret_outputs);
    const sandbox *box = &e->compiler.sandbox;
    log->at.steps += (double)box->steps;
    log->at.is_closed |= log->at.steps * COST_INTERPRETER_STEP > MOST_SECONDS;
    if (made) return true;
    if (task.written < e->p->first_generated || strcmp(box->fault.code, "invalid_program") != 0) {
        *r = before;
        return evaluator_outputs(e, point, energy, r, outputs);
    }
    for (int k = e->p->first_generated; k < e->p->facts.output_length; k++) outputs[k] = NAN;
    return false;
}

/* Compiled code knows only that it failed, so the draw is interpreted again to learn why. Only a
 * rejection counts then, as the interpreter's limits are not the cause. */
static void note_failure(evaluator *e, const double *point, double energy, rng r, print_log *log) {
    const fault *cause = &e->compiler.sandbox.fault;
    evaluator_task task = {e, point, .energy = energy, .rng = &r, .out = e->results};
    bool is_known = !e->p->outputs || (!interpret(&task, interpret_outputs) &&
                                       strcmp(cause->code, "invalid_program") == 0);
    if (!is_known) snprintf(log->at.failure, sizeof log->at.failure, "generated quantities");
    if (!is_known || cause->kind != FAULT_INVALID) return;
    snprintf(log->at.failure, sizeof log->at.failure, "line %d, column %d of %.60s: %.170s",
             cause->line, cause->column, *cause->pointer ? cause->pointer : "the program",
             cause->message);
}

bool evaluator_outputs_and_lines(evaluator *e, const double *point, double energy, rng *r,
                                 double *outputs, print_log *log) {
    sandbox *box = &e->compiler.sandbox;
    box->stops_with_budget = true;
    rng before = *r;
    bool made = make_outputs_and_lines(e, point, energy, r, outputs, log);
    if (!made && !*log->at.failure) note_failure(e, point, energy, before, log);
    box->stops_with_budget = false;
    return made;
}
