#include "core/discrete/model.h"

#include "core/base/costs.h"
#include "core/language/compiler.h"
#include "core/language/interpreter/eval.h"
#include "core/language/interpreter/lookup.h"
#include "core/language/limits.h"
#include "core/language/syntax/checker.h"
#include "core/language/syntax/expression_model.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS = MAX_OUTPUTS, PROBES = 32, STEPS_TO_START = 20 };
enum { RANGE_PROBES = 256, LEAST_RANGE_PROBES = 4, RANGE_PROBE_STEPS = 1000000 };

struct discrete_source {
    checked_source checked;
    relation *relations;  /* by constraint */
    bool *is_interpreted; /* by part */
};

const routine discrete_interpreted = {0};

/* Starts a pass with the variables bound to `state`, or to inputs if that is NULL. */
static interpreter *start_pass(const discrete_model *m, compiler_state *cs, const double *state) {
    interpreter *it = compiler_start_pass(cs, &m->source->checked, state ? PASS_EAGER : PASS_TRACE);
    sandbox_reset_steps(&cs->sandbox, MAX_COMPILE_STEPS);
    it->integers = SCRATCH_ARRAY(it->memory, scalar, m->facts.state_length);
    for (int k = 0; k < m->facts.state_length; k++) {
        integer_range range = m->facts.integer_ranges[k];
        it->integers[k] = state ? constant(state[k])
                                : graph_input(it->g, 0, (interval){range.lower, range.upper});
    }
    interpreter_run_block(it, BLOCK_PARAMETERS);
    return it;
}

static double magnitude(const graph *g, scalar x) {
    interval range = graph_range(g, x);
    return fmax(fabs(range.low), fabs(range.high));
}

/* The tolerance of core/constrained, but below 1, so that a miss by 1 never passes. */
static double tolerance_of(const graph *g, scalar left, scalar right) {
    double largest = fmax(magnitude(g, left), magnitude(g, right));
    double limit = fmin(magnitude(g, left), magnitude(g, right));
    return 1e-9 * fmin(1, largest) + (isfinite(limit) ? fmin(0.25, 1e-12 * limit) : 0);
}

/* Evaluates the rows of a part. A constraint also sets *limits. */
static value evaluate_part(const discrete_model *m, interpreter *it, int part,
                           discrete_row **limits) {
    const statement *s = m->source->checked.tree.blocks[BLOCK_MODEL].at[part];
    it->block = BLOCK_MODEL;
    it->sandbox->pointer = s->pointer;
    if (part == 0) {
        eval_statement(it, s);
        value energy = value_new(it->memory, type_of(BASE_REAL, 0), (shape){0});
        energy.at[0] = negated(graph_sum_total(&it->target));
        return energy;
    }
    relation compares = m->source->relations[part - 1];
    const value *sides = eval_arguments(it, s->value);
    if (sides[0].shape.rank && sides[1].shape.rank &&
        !same_shape(&sides[0].shape, &sides[1].shape)) {
        sandbox_error(
            it->sandbox, s->value->at, "the left side has size %s, but the right side has size %s",
            value_shape_name(&sides[0].shape).text, value_shape_name(&sides[1].shape).text);
    }
    it->sandbox->at = s->value->at;
    value rows = value_new(it->memory, sides[0].type, sides[sides[0].shape.rank == 0].shape);
    *limits = SCRATCH_ARRAY(it->memory, discrete_row, rows.count);
    for (int64_t k = 0; k < rows.count; k++) {
        scalar lesser = value_broadcast(&sides[compares == RELATION_AT_LEAST], k),
               greater = value_broadcast(&sides[compares != RELATION_AT_LEAST], k);
        rows.at[k] = graph_subtract(it->g, lesser, greater);
        if (is_exactly(lesser, -INFINITY) || is_exactly(greater, INFINITY))
            rows.at[k] = constant(-INFINITY);
        if (compares != RELATION_EQUAL && graph_range(it->g, rows.at[k]).low == -INFINITY)
            rows.at[k] = graph_max(it->g, rows.at[k], constant(-DISCRETE_NO_LIMIT));
        (*limits)[k] =
            (discrete_row){compares == RELATION_EQUAL, tolerance_of(it->g, lesser, greater)};
    }
    return rows;
}

typedef struct {
    const discrete_model *m;
    compiler_state *cs;
    int part;
    const double *state;
    double energy;
    value rows;
    discrete_row *limits;
} part_task;

static void run_part(void *context) {
    part_task *task = context;
    sandbox *box = &task->cs->sandbox;
    bool is_interpreted = task->m->source->is_interpreted[task->part];
    box->step_limit = is_interpreted ? box->steps + MAX_EVALUATION_STEPS : box->step_limit;
    task->rows = evaluate_part(task->m, &task->cs->interpreter, task->part, &task->limits);
}

static void bind_state(void *context) {
    const part_task *task = context;
    start_pass(task->m, task->cs, task->state);
}

static void interpret_part(void *context) {
    bind_state(context);
    run_part(context);
}

void discrete_interpret(const discrete_model *m, int first, int last, const double *state,
                        double *rows, run *r) {
    compiler_state cs = {0};
    compiler_open(&cs, r);
    cs.sandbox.stops_with_budget = true;
    part_task task = {m, &cs, .state = state};
    bool is_bound = sandbox_try(&cs.sandbox, bind_state, &task);
    scratch_mark start = scratch_here(&cs.memory);
    for (task.part = first; task.part <= last; task.part++) {
        sandbox_reset_steps(&cs.sandbox, MAX_COMPILE_STEPS);
        int64_t count = task.part ? shape_count(&m->constraints[task.part - 1].shape) : 1;
        bool sound = is_bound && sandbox_try(&cs.sandbox, run_part, &task);
        if (is_bound && !sound) interpreter_recover(&cs.interpreter);
        for (int64_t k = 0; k < count; k++)
            *rows++ = sound && task.rows.count == count ? task.rows.at[k].factor : NAN;
        scratch_release(&cs.memory, start);
    }
    compiler_close(&cs);
}

static void interpret_observables(void *context) {
    part_task *task = context;
    interpreter *it = start_pass(task->m, task->cs, task->state);
    it->inputs = SCRATCH_ARRAY(it->memory, scalar, 1);
    it->inputs[0] = constant(task->energy);
    interpreter_run_block(it, BLOCK_INPUTS);
    interpreter_run_block(it, BLOCK_OBSERVABLES);
    task->rows.at = SCRATCH_ARRAY(it->memory, scalar, task->rows.count);
    compiler_collect(task->cs, BLOCK_OBSERVABLES, task->rows.at);
}

void discrete_observe(const discrete_model *m, const double *state, double energy,
                      double *observables) {
    int count = m->facts.output_length - m->facts.state_length;
    if (count == 0) return;
    compiler_state cs = {0};
    compiler_open(&cs, NULL);
    part_task task = {m, &cs, .state = state, .energy = energy, .rows.count = count};
    bool sound = sandbox_try(&cs.sandbox, interpret_observables, &task);
    for (int k = 0; k < count; k++) observables[k] = sound ? task.rows.at[k].factor : NAN;
    compiler_close(&cs);
}

void discrete_complete_state(const discrete_model *m, rng *r, double *state) {
    for (int v = 0; v < m->variable_count; v++) {
        const program_variable *variable = &m->facts.variables[v];
        double *x = state + variable->offset;
        integer_range range = m->facts.integer_ranges[variable->offset];
        for (int32_t k = 0; k < shape_count(&variable->shape); k++) {
            if (!isnan(x[k])) continue;
            if (m->is_permutation[v]) {
                int32_t other = rng_below(r, k + 1);
                x[k] = x[other];
                x[other] = k + 1;
            } else {
                x[k] = range.lower + floor(rng_uniform(r) * (1.0 + range.upper - range.lower));
            }
        }
    }
}

typedef struct {
    const program_source *source;
    const source_text *constraints;
    discrete_model *m;
    compiler_state compiler, prober;
    scratch lists;
    struct lookup_tables lookups;
    LIST_OF(scalar) roots;
    LIST_OF(discrete_row) rows;
} model_build;

static void parse(model_build *b) {
    discrete_model *m = b->m;
    tree *t = &m->source->checked.tree;
    expression_model_parse(t, b->source);
    m->source->relations = SCRATCH_ARRAY(t->memory, relation, m->constraint_count);
    m->source->is_interpreted = SCRATCH_ZEROS(t->memory, bool, m->constraint_count + 1);
    m->constraints = SCRATCH_ZEROS(t->memory, discrete_constraint, m->constraint_count);
    for (int k = 0; k < m->constraint_count; k++) {
        const source_text *text = &b->constraints[k];
        m->constraints[k].name = tree_copy_text(t, text->name, strlen(text->name));
        m->source->relations[k] = expression_model_parse_constraint(t, text);
    }
    expression_model_parse_observables(t, b->source);
    checker_run(t, b->source->data, b->source->data_count);
}

static void list_variables(model_build *b) {
    discrete_model *m = b->m;
    scratch *memory = &m->source->checked.memory;
    const statement_list *blocks = m->source->checked.tree.blocks;
    program_facts *facts = &m->facts;
    m->variable_count = b->source->variable_count;
    facts->variable_count = m->variable_count + b->source->observable_count;
    program_variable *variables = SCRATCH_ZEROS(memory, program_variable, facts->variable_count);
    bool *is_permutation = SCRATCH_ARRAY(memory, bool, m->variable_count);
    LIST_OF(integer_range) ranges = {0};
    for (int v = 0; v < m->variable_count; v++) {
        const expression_variable *given = &b->source->variables[v];
        shape s = {(given->size > 0) + (given->columns > 0), {given->size, given->columns}};
        variables[v] = (program_variable){blocks[BLOCK_PARAMETERS].at[v]->variable->name,
                                          ROLE_PARAMETER, s, ranges.count, true};
        if (ranges.count + shape_count(&s) > MAX_DIMENSION) {
            b->compiler.sandbox.pointer = NULL;
            b->compiler.sandbox.at = (text_position){0};
            sandbox_throw(&b->compiler.sandbox, FAULT_INVALID, "program_limit",
                          "with '%s' there are more than %d variables, which is the limit",
                          given->name, MAX_DIMENSION);
        }
        m->permutation_count += is_permutation[v] = given->permutation;
        for (int64_t k = 0; k < shape_count(&s); k++)
            LIST_ADD(memory, ranges, (integer_range){(int32_t)given->lower, (int32_t)given->upper});
    }
    facts->output_length = facts->state_length = facts->integer_count = ranges.count;
    for (int v = m->variable_count; v < facts->variable_count; v++) {
        const statement *s = blocks[BLOCK_OBSERVABLES].at[v - m->variable_count];
        variables[v] = (program_variable){s->variable->name, ROLE_OBSERVABLE,
                                          .offset = facts->output_length++};
        for (int other = 0; other < m->variable_count; other++) {
            if (strcmp(variables[other].name, variables[v].name) != 0) continue;
            b->compiler.sandbox.pointer = s->pointer;
            sandbox_error(&b->compiler.sandbox, s->at,
                          "the model already has a quantity named '%s'", variables[v].name);
        }
    }
    facts->variables = variables;
    facts->integer_ranges = ranges.at;
    m->is_permutation = is_permutation;
}

/* Interprets a part at the least state and then at random ones, until one is not rejected. Throws
 * the first cause if all are. The result lasts until the next probe. */
static part_task probe(model_build *b, int part) {
    const discrete_model *m = b->m;
    double *state = SCRATCH_ARRAY(&b->lists, double, m->facts.state_length);
    for (int v = 0, k = 0; v < m->variable_count; v++) {
        for (int64_t n = 0; n < shape_count(&m->facts.variables[v].shape); n++, k++)
            state[k] = m->is_permutation[v] ? (double)n + 1 : m->facts.integer_ranges[k].lower;
    }
    part_task task = {m, &b->prober, part, state};
    rng r = rng_new(0, 0);
    for (int tried = 0; tried < PROBES; tried++) {
        if (sandbox_try(&b->prober.sandbox, interpret_part, &task)) return task;
        const fault *cause = &b->prober.sandbox.fault;
        bool is_rejection = strcmp(cause->code, "invalid_program") == 0;
        if (tried == 0 || !is_rejection) b->compiler.sandbox.fault = *cause;
        if (!is_rejection) break;
        for (int k = 0; k < m->facts.state_length; k++) state[k] = NAN;
        discrete_complete_state(m, &r, state);
    }
    sandbox_rethrow(&b->compiler.sandbox);
}

/* The rows of a part that cannot be traced, as one call on all the variables. */
static part_task call_interpreter(model_build *b, int part) {
    compiler_state *cs = &b->compiler;
    b->m->source->is_interpreted[part] = true;
    part_task task = probe(b, part);
    int32_t count = b->m->facts.state_length;
    scalar *variables = SCRATCH_ARRAY(&cs->memory, scalar, count);
    for (int32_t k = 0; k < count; k++) variables[k] = (scalar){1, k + 1};
    routine_call whole = {&discrete_interpreted, {part}, count, task.rows.count};
    double steps = (double)(b->prober.sandbox.steps + count + STEPS_TO_START);
    whole.flops = steps * COST_INTERPRETER_STEP * 1e9 / NANOSECONDS_FLOP;
    if (count > 0) graph_call(&cs->graph, whole, variables, task.rows.at);
    return task;
}

static void add_part(model_build *b, int part) {
    compiler_state *cs = &b->compiler;
    scratch_mark start = scratch_here(&cs->memory);
    scalar checks = cs->graph.checks;
    part_task task = {b->m, cs, part};
    if (!sandbox_try(&cs->sandbox, run_part, &task)) {
        if (!interpreter_recover(&cs->interpreter)) sandbox_rethrow(&cs->sandbox);
        sandbox_reset_steps(&cs->sandbox, MAX_COMPILE_STEPS);
        cs->graph.checks = checks;
        task = call_interpreter(b, part);
    }
    if (b->roots.count + task.rows.count > MOST_ROWS) {
        sandbox_throw(&cs->sandbox, FAULT_INVALID, "program_limit",
                      "the constraints have more than %d elements, which is the limit", MOST_ROWS);
    }
    if (part > 0) {
        b->m->constraints[part - 1].shape = task.rows.shape;
        b->m->constraints[part - 1].first_row = b->roots.count;
    }
    for (int64_t k = 0; k < task.rows.count; k++) {
        LIST_ADD(&b->lists, b->roots, task.rows.at[k]);
        LIST_ADD(&b->m->source->checked.memory, b->rows, part ? task.limits[k] : (discrete_row){0});
    }
    scratch_release(&cs->memory, start);
}

/* An index that is off by one, say, would otherwise show only as a search that finds nothing. A
 * `reject` may rightly leave few states. */
static void probe_all(void *context) {
    model_build *b = context;
    for (int part = 0; part <= b->m->constraint_count; part++) probe(b, part);
}

static bool is_bad_index(const fault *f) {
    return strstr(f->message, "is out of range") != NULL;
}

static void refuse_if_always_rejected(model_build *b) {
    sandbox *box = &b->compiler.sandbox;
    if (b->m->permutation_count == 0 || is_constant(b->compiler.graph.checks)) return;
    if (sandbox_try(box, probe_all, b)) return;
    if (box->fault.kind != FAULT_INVALID || is_bad_index(&box->fault)) sandbox_rethrow(box);
}

/* An index is likeliest to leave its range at the bounds. So the first two states have every
 * integer at one bound, and later ones mix bounds with other values. Each permutation turns by one
 * place. */
static void next_range_probe(const discrete_model *m, int tried, rng *r, double *state) {
    for (int v = 0, k = 0; v < m->variable_count; v++) {
        for (int64_t n = 0, size = shape_count(&m->facts.variables[v].shape); n < size; n++, k++) {
            integer_range range = m->facts.integer_ranges[k];
            int choice = tried < 2 ? tried : rng_below(r, 2 + tried % 2);
            state[k] = choice == 0 ? range.lower : choice == 1 ? range.upper : NAN;
            if (m->is_permutation[v])
                state[k] = tried % 2 ? NAN : (double)((n + tried / 2) % size + 1);
        }
    }
    discrete_complete_state(m, r, state);
}

/* The searches pass over a state with an index out of range, which the user may not have meant. */
static void look_for_bad_index(model_build *b) {
    discrete_model *m = b->m;
    bool has_checks = !is_constant(b->compiler.graph.checks);
    double *state = SCRATCH_ARRAY(&b->lists, double, m->facts.state_length), steps = 0;
    int most = RANGE_PROBES + (m->permutation_count ? 2 * m->facts.state_length : 0);
    sandbox *box = &b->prober.sandbox;
    rng r = rng_new(0, 0);
    for (int part = 0; part <= m->constraint_count; part++)
        has_checks |= m->source->is_interpreted[part];
    for (int tried = 0; has_checks && tried < most; tried++) {
        if (tried >= LEAST_RANGE_PROBES && steps > RANGE_PROBE_STEPS) return;
        next_range_probe(m, tried, &r, state);
        part_task task = {m, &b->prober, .state = state};
        if (!sandbox_try(box, bind_state, &task)) return;
        for (; task.part <= m->constraint_count; task.part++) {
            bool sound = sandbox_try(box, run_part, &task);
            if (!sound && is_bad_index(&box->fault)) m->bad_index = box->fault;
            if (!sound && (m->bad_index.kind || strcmp(box->fault.code, "invalid_program") != 0))
                return;
            if (!sound) interpreter_recover(&b->prober.interpreter);
        }
        steps += (double)(box->steps + m->facts.state_length + STEPS_TO_START);
    }
}

static void compile(void *context) {
    model_build *b = context;
    discrete_model *m = b->m;
    compiler_state *cs = &b->compiler;
    compiler_begin(cs, &m->source->checked);
    parse(b);
    compiler_read_data(cs, &m->source->checked, b->source->data, b->source->data_count,
                       b->source->data_pointer, 0);
    list_variables(b);
    start_pass(m, cs, NULL)->lookups = &b->lookups;
    for (int part = 0; part <= m->constraint_count; part++) add_part(b, part);
    refuse_if_always_rejected(b);
    look_for_bad_index(b);
    interval unchecked = graph_range(&cs->graph, b->roots.at[0]);
    b->roots.at[0] = graph_add(&cs->graph, b->roots.at[0], cs->graph.checks);
    m->row_count = b->roots.count;
    m->rows = b->rows.at;
    sandbox_reset_steps(&cs->sandbox, MAX_COMPILE_STEPS);
    cs->sandbox.at = (text_position){0};
    cs->sandbox.pointer = NULL;
    m->tape = tape_from_graph(&cs->graph, b->roots.at, m->row_count, &b->lookups, &m->tape_memory,
                              &cs->memory);
    m->energy_range = (interval){fmax(unchecked.low, m->tape->first_row_range.low),
                                 fmin(unchecked.high, m->tape->first_row_range.high)};
}

discrete_model *discrete_model_compile(const program_source *source, const source_text *constraints,
                                       int constraint_count, fault *f) {
    model_build b = {source, constraints, calloc(1, sizeof(discrete_model))};
    if (!b.m || !(b.m->source = calloc(1, sizeof *b.m->source))) {
        free(b.m);
        fault_no_memory(f);
        return NULL;
    }
    b.m->constraint_count = constraint_count;
    compiler_open(&b.compiler, source->run);
    compiler_open(&b.prober, source->run);
    b.lists.sandbox = b.m->tape_memory.sandbox = &b.compiler.sandbox;
    b.lookups.memory = &b.lists;
    bool compiled = sandbox_try(&b.compiler.sandbox, compile, &b);
    b.m->bytes =
        b.m->source->checked.memory.bytes + b.m->tape_memory.bytes + compiler_bytes(&b.compiler);
    compiler_close(&b.compiler);
    compiler_close(&b.prober);
    scratch_free(&b.lists);
    if (compiled) return b.m;
    *f = b.compiler.sandbox.fault;
    discrete_model_free(b.m);
    return NULL;
}

bool discrete_model_try(discrete_model *m, run *watch, void (*task)(void *context), void *context,
                        fault *f) {
    sandbox box = {.run = watch, .most_bytes = run_quota(watch).bytes};
    m->tape_memory.sandbox = &box;
    bool done = sandbox_try(&box, task, context);
    m->tape_memory.sandbox = NULL;
    if (!done) *f = box.fault;
    return done;
}

void discrete_model_free(discrete_model *m) {
    if (!m) return;
    scratch_free(&m->source->checked.memory);
    scratch_free(&m->tape_memory);
    free(m->source);
    free(m);
}
