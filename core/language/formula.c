#include "core/language/formula.h"

#include "core/language/compiler.h"
#include "core/language/formula_graph.h"
#include "core/language/limits.h"
#include "core/language/syntax/checker.h"
#include "core/language/syntax/parser.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A formula with more operands than this is vectorised already, and gains little from blocks. */
enum { MOST_REPEATED = 4000 };

struct formula {
    checked_source source;
    int32_t input_length, result_count;
    const machine *machine; /* NULL if the formula must be interpreted */
    graph graph;            /* simplified; kept for build_block */
    scalar *roots;
    size_t bytes;
};

typedef struct {
    const formula_source *source;
    formula *m;
    compiler_state compiler;
} formula_build;

static void compile(void *context) {
    formula_build *c = context;
    const formula_source *source = c->source;
    formula *m = c->m;
    tree *t = &m->source.tree;
    compiler_begin(&c->compiler, &m->source);
    for (int k = 0; k < source->input_count; k++) {
        const formula_input *input = &source->inputs[k];
        tree_declare(t, BLOCK_INPUTS, input->name, input->integer, input->size);
        m->input_length += input->size > 0 ? input->size : 1;
    }
    m->result_count = source->expression_count;
    for (int k = 0; k < m->result_count; k++) {
        const source_text *text = &source->expressions[k];
        parser_read_expression(
            t, text, tree_declare(t, BLOCK_OBSERVABLES, text->name ? text->name : "", false, 0));
    }
    checker_run(t, source->data, source->data_count);
    compiler_read_data(&c->compiler, &m->source, source->data, source->data_count,
                       source->data_pointer, 0);

    interpreter *it = compiler_start_pass(&c->compiler, &m->source, PASS_TRACE);
    it->inputs = SCRATCH_ARRAY(it->memory, scalar, m->input_length);
    for (int input = 0, id = 0; input < source->input_count; input++) {
        const formula_input *in = &source->inputs[input];
        interval range = in->probability ? (interval){0, 1} : (interval){-INFINITY, INFINITY};
        for (int32_t k = 0; k < (in->size > 0 ? in->size : 1); k++) {
            scalar x = graph_input(it->g, 0, range);
            it->inputs[id++] = in->logarithm ? graph_exp(it->g, x) : x;
        }
    }
    if (!compiler_try_blocks(&c->compiler, BLOCK_INPUTS, BLOCK_OBSERVABLES)) return;
    m->roots = SCRATCH_ARRAY(t->memory, scalar, m->result_count);
    compiler_collect(&c->compiler, BLOCK_OBSERVABLES, m->roots);
    for (int k = 0; k < m->result_count; k++)
        m->roots[k] = graph_add(it->g, m->roots[k], it->g->checks);
    m->machine = compiler_build_machine(&c->compiler, &m->source, m->roots, m->result_count, 0, 1);
    m->graph = c->compiler.simplified;
    c->compiler.simplified = (graph){0};
}

formula *formula_compile(const formula_source *source, fault *f) {
    formula_build c = {source, calloc(1, sizeof(formula))};
    if (!c.m) return fault_no_memory_null(f);
    compiler_open(&c.compiler, source->watch);
    bool compiled = sandbox_try(&c.compiler.sandbox, compile, &c);
    c.m->bytes = c.m->source.memory.bytes + graph_bytes(&c.m->graph) + compiler_bytes(&c.compiler);
    compiler_close(&c.compiler);
    if (compiled) return c.m;
    *f = c.compiler.sandbox.fault;
    formula_free(c.m);
    return NULL;
}

size_t formula_bytes(const formula *m) {
    return m->bytes;
}

double formula_seconds(const formula *m) {
    const double interpreted_seconds = 1e-5;
    return m->machine ? machine_seconds(m->machine) : interpreted_seconds;
}

const graph *formula_graph(const formula *m, const scalar **roots, int *root_count) {
    *roots = m->roots;
    *root_count = m->result_count;
    return m->machine ? &m->graph : NULL;
}

void formula_free(formula *m) {
    if (!m) return;
    graph_free(&m->graph);
    scratch_free(&m->source.memory);
    free(m);
}

struct formula_evaluator {
    const formula *m;
    arena memory;
    machine_state single, block;
    scratch block_memory;
    compiler_state compiler;
    double *inputs, *results; /* one point's, while a block is done point by point */
};

formula_evaluator *formula_evaluator_new(const formula *m) {
    arena memory = {0};
    formula_evaluator *c = ARENA_ARRAY(&memory, formula_evaluator, 1);
    if (!c) return NULL;
    c->m = m;
    compiler_open(&c->compiler, NULL);
    c->block_memory.sandbox = &c->compiler.sandbox;
    if (m->machine) c->single = machine_state_new(m->machine, &memory);
    c->inputs = ARENA_ARRAY(&memory, double, m->input_length);
    c->results = ARENA_ARRAY(&memory, double, m->result_count);
    c->memory = memory;
    if (!memory.failed) return c;
    formula_evaluator_free(c);
    return NULL;
}

void formula_evaluator_free(formula_evaluator *c) {
    if (!c) return;
    compiler_close(&c->compiler);
    scratch_free(&c->block_memory);
    arena_free(&c->memory);
}

typedef struct {
    formula_evaluator *c;
    const double *inputs;
    double *results;
} formula_task;

static void interpret_results(void *context) {
    formula_task *task = context;
    const formula *m = task->c->m;
    interpreter *it = compiler_start_pass(&task->c->compiler, &m->source, PASS_EAGER);
    it->inputs = SCRATCH_ARRAY(it->memory, scalar, m->input_length);
    for (int32_t k = 0; k < m->input_length; k++) it->inputs[k] = constant(task->inputs[k]);
    interpreter_run_block(it, BLOCK_INPUTS);
    interpreter_run_block(it, BLOCK_OBSERVABLES);
    scalar *results = SCRATCH_ARRAY(it->memory, scalar, m->result_count);
    compiler_collect(&task->c->compiler, BLOCK_OBSERVABLES, results);
    for (int32_t k = 0; k < m->result_count; k++) task->results[k] = results[k].factor;
}

void formula_evaluate(formula_evaluator *c, const double *inputs, double *results) {
    if (c->m->machine) {
        memcpy(c->single.values, inputs, c->m->input_length * sizeof *inputs);
        machine_run(&c->single, false, results);
    } else if (!sandbox_try(&c->compiler.sandbox, interpret_results,
                            &(formula_task){c, inputs, results})) {
        for (int32_t k = 0; k < c->m->result_count; k++) results[k] = NAN;
    }
}

bool formula_explain(formula_evaluator *c, const double *inputs, fault *f) {
    if (!sandbox_try(&c->compiler.sandbox, interpret_results,
                     &(formula_task){c, inputs, c->results})) {
        *f = c->compiler.sandbox.fault;
        return false;
    }
    fault_raise(f, FAULT_INVALID, "invalid_program", "the expression is NaN at this point");
    for (int32_t k = 0; k < c->m->result_count; k++) {
        const char *pointer = c->m->source.tree.blocks[BLOCK_OBSERVABLES].at[k]->pointer;
        if (isnan(c->results[k]) && pointer) return fault_point_at(f, "%s", pointer);
    }
    return false;
}

/* Copies the graph once for each point of a block. The machine's scheduler then vectorises the
 * copies. */
static void build_block(void *context) {
    formula_evaluator *c = context;
    const formula *m = c->m;
    compiler_state *compiler = &c->compiler;
    sandbox_reset_steps(&compiler->sandbox, MAX_COMPILE_STEPS);
    scalar *roots =
        SCRATCH_ARRAY(&compiler->memory, scalar, (int64_t)m->result_count * FORMULA_BLOCK);
    graph_start(&compiler->graph, &compiler->sandbox, false);
    const int32_t *copies =
        graph_repeat(&compiler->graph, &m->graph, FORMULA_BLOCK, &compiler->memory);
    for (int64_t k = 0; k < (int64_t)m->result_count * FORMULA_BLOCK; k++) {
        scalar root = m->roots[k / FORMULA_BLOCK];
        roots[k] =
            (scalar){root.factor, copies[(int64_t)root.node * FORMULA_BLOCK + k % FORMULA_BLOCK]};
    }
    const machine *repeated =
        machine_build(&compiler->graph, roots, (int64_t)m->result_count * FORMULA_BLOCK, 0,
                      &c->block_memory, &compiler->memory);
    c->block = machine_state_new(repeated, &c->memory);
    compiler_close(compiler);
}

bool formula_evaluate_block(formula_evaluator *c, const double *inputs, double *results) {
    const formula *m = c->m;
    if (m->machine && m->graph.operand_count + m->input_length <= MOST_REPEATED) {
        if (!c->block.machine && !sandbox_try(&c->compiler.sandbox, build_block, c)) return false;
        if (c->memory.failed) return false;
        memcpy(c->block.values, inputs, sizeof *inputs * m->input_length * FORMULA_BLOCK);
        machine_run(&c->block, false, results);
        return true;
    }
    for (int point = 0; point < FORMULA_BLOCK; point++) {
        for (int64_t k = 0; k < m->input_length; k++)
            c->inputs[k] = inputs[k * FORMULA_BLOCK + point];
        formula_evaluate(c, c->inputs, c->results);
        for (int64_t k = 0; k < m->result_count; k++)
            results[k * FORMULA_BLOCK + point] = c->results[k];
    }
    return true;
}
