#include "core/language/interpreter/eval.h"
#include "core/language/interpreter/lookup.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* The `~` statement, and truncation. */

void eval_add_to_target(interpreter *it, scalar term) {
    if (it->explains && !isfinite(graph_value(it->g, term))) {
        double number = graph_value(it->g, term);
        sandbox_error(it->sandbox, it->sandbox->at, "this makes the log density %s",
                      isnan(number) ? "NaN"
                      : number < 0  ? "-infinity"
                                    : "+infinity");
    }
    graph_sum_add(&it->target, graph_select(it->g, it->g->guard, term, constant(0)));
}

static scalar_distribution distribution_at(const expression *e, const value *arguments,
                                           int64_t element) {
    scalar_distribution dist = {e->builtin.distribution, .low = constant(-INFINITY),
                                .high = constant(INFINITY)};
    for (int k = 1; k < e->operands.count; k++)
        dist.parameters[k - 1] = value_broadcast(&arguments[k], element);
    return dist;
}

static void restrict_to(interpreter *it, const statement *s, scalar y, scalar low, scalar high) {
    graph *g = it->g;
    scalar inside = s->low ? graph_less_equal(g, low, y) : constant(1);
    if (s->high) inside = graph_and(g, inside, graph_less_equal(g, y, high));
    eval_add_to_target(it, graph_select(g, inside, constant(0), constant(-INFINITY)));
}

static void truncate_user_density(interpreter *it, const statement *s) {
    value variate = eval_value(it, s->value->operands.at[0]);
    scalar low = s->low ? eval_scalar(it, s->low) : constant(-INFINITY);
    scalar high = s->high ? eval_scalar(it, s->high) : constant(INFINITY);
    eval_enter(it, s->value);
    sandbox_count(it->sandbox, variate.count);
    for (int64_t k = 0; k < variate.count; k++) restrict_to(it, s, variate.at[k], low, high);
    eval_add_to_target(it, negated(eval_scalar(it, s->log_mass)));
}

static void eval_terms(interpreter *it, const statement *s, const value *arguments) {
    graph *g = it->g;
    const expression *e = s->value;
    int64_t size = 1;
    for (int k = 0; k < e->operands.count; k++) {
        if (arguments[k].shape.rank) size = arguments[k].count;
    }
    scalar low = s->low ? eval_scalar(it, s->low) : constant(-INFINITY);
    scalar high = s->high ? eval_scalar(it, s->high) : constant(INFINITY);
    eval_enter(it, e);
    for (int64_t k = 0; k < size; k++) {
        scalar y = value_broadcast(&arguments[0], k);
        scalar_distribution dist = distribution_at(e, arguments, k);
        if (s->low || s->high) {
            dist.low = low;
            dist.high = high;
            restrict_to(it, s, y, low, high);
            eval_add_to_target(it, negated(prior_log_mass(g, &dist)));
        }
        if (it->normalize_priors) priors_normalize(it, y, dist);
    }
}

static void eval_tilde(interpreter *it, const statement *s) {
    const expression *e = s->value;
    if (e->kind == EXPRESSION_USER_CALL || !(s->low || s->high || it->normalize_priors)) {
        eval_add_to_target(it, eval_scalar(it, e));
        if (s->log_mass) truncate_user_density(it, s);
        return;
    }
    const value *arguments = eval_arguments(it, e);
    eval_add_to_target(it, eval_builtin(it, e, arguments).at[0]);
    value_force(it->g, arguments);
    if (e->builtin.distribution->joint_density) {
        priors_note_joint(it, arguments[0].at, arguments[0].count);
    } else if (s->low || s->high || !value_is_data(arguments)) {
        for (int k = 1; k < e->operands.count; k++) value_force(it->g, &arguments[k]);
        eval_terms(it, s, arguments);
    }
}

/* A function's result may be in any of its temporaries, so those are left for its caller to
 * release. */
static void release(interpreter *it, scratch_mark mark) {
    if (!it->frame || !it->frame->has_result) scratch_release(it->memory, mark);
}

shape interpreter_shape(interpreter *it, const declaration *d) {
    if (d->datum) return d->datum->flaw ? (shape){0} : d->datum->shape;
    shape s = {d->sizes.count};
    for (int axis = 0; axis < s.rank; axis++) {
        s.dims[axis] = eval_integer(it, d->sizes.at[axis]);
        if (s.dims[axis] >= 0) continue;
        sandbox_error(it->sandbox, d->sizes.at[axis]->at,
                      "a size of '%s' is %d, but must not be negative", d->name, s.dims[axis]);
    }
    it->sandbox->at = d->at;
    return s;
}

static void eval_declaration(interpreter *it, const statement *s) {
    const declaration *d = s->variable;
    variable_binding *declared = eval_variable(it, d);
    *declared =
        (variable_binding){value_new(it->memory, d->type, interpreter_shape(it, d)), it->branch};
    value *v = &declared->value;
    scratch_mark start = scratch_here(it->memory);
    if (s->value) {
        value given = eval_delayed(it, s->value);
        if (!same_shape(&v->shape, &given.shape)) {
            sandbox_error(it->sandbox, d->at, "%s has size %s, but is assigned a value of size %s",
                          d->name, value_shape_name(&v->shape).text,
                          value_shape_name(&given.shape).text);
        }
        eval_overwrite(it, v, &given);
    } else if (d->block == BLOCK_DATA) {
        eval_read_datum(it, d, v);
    } else if (d->block == BLOCK_PARAMETERS) {
        transform_constrain(it, d, v);
        return; /* no release: the records of its priors must outlive the statement */
    } else if (rows_suit(it->g, v->count)) {
        delayed_set(it->g, v, constant(NAN));
    } else {
        for (int64_t k = 0; k < v->count; k++) {
            v->at[k] = d->block == BLOCK_INPUTS ? *it->inputs++ : constant(NAN);
        }
    }
    release(it, start);
}

static void eval_binding(interpreter *it, const statement *s) {
    value given = eval_value(it, s->value);
    eval_variable(it, s->variable)->value = value_copy(it->memory, &given);
}

static void eval_assignment(interpreter *it, const statement *s) {
    /* A variable declared in this same branch is invisible outside it, so it needs no select. */
    bool plain = same_scalar(eval_variable(it, eval_assigned(s))->branch, it->branch);
    scalar condition = plain ? constant(1) : it->branch;
    if (type_is_scalar(s->subject->type)) {
        double sign = 1;
        const expression *increment = it->lookups ? lookup_increment(s, &sign) : NULL;
        scalar given = eval_scalar(it, increment ? increment : s->value);
        if (increment) given = graph_scale(it->g, given, sign);
        eval_store_scalar(it, s->subject, given, increment != NULL, condition);
    } else {
        value given = eval_delayed(it, s->value);
        eval_store(it, s->subject, &given, condition);
    }
}

static void eval_increment(interpreter *it, const statement *s) {
    value terms = eval_delayed(it, s->value);
    it->sandbox->at = s->at;
    scalar total;
    if (value_is_delayed(&terms) && delayed_total(it->g, &terms, &total))
        terms = (value){.count = 1, .at = &total};
    value_force(it->g, &terms);
    sandbox_count(it->sandbox, terms.count);
    for (int64_t k = 0; k < terms.count; k++) {
        if (s->kind == STATEMENT_TARGET) {
            eval_add_to_target(it, terms.at[k]);
        } else {
            graph_sum_add(&it->jacobian,
                          graph_select(it->g, it->g->guard, terms.at[k], constant(0)));
        }
    }
}

/* Runs one arm of an if-converted branch, under its predicate. */
static flow eval_guarded(interpreter *it, const statement *s, scalar condition) {
    if (!s) return FLOW_NEXT;
    scalar outer = it->branch, inner = graph_and(it->g, outer, condition);
    eval_set_branch(it, inner);
    flow outcome = eval_statement(it, s);

    if (outcome == FLOW_BREAK || outcome == FLOW_CONTINUE) sandbox_bail_out(it->sandbox);
    if (outcome == FLOW_RETURN) {
        it->frame->running = graph_and(it->g, it->frame->running, graph_not(it->g, inner));
    }
    eval_set_branch(it, outer);
    return outcome;
}

static flow eval_if(interpreter *it, const statement *s) {
    scalar condition = eval_scalar(it, s->value);
    if (graph_knows(it->g, condition)) {
        const statement *taken = graph_value(it->g, condition) != 0 ? s->body : s->otherwise;
        return taken ? eval_statement(it, taken) : FLOW_NEXT;
    }
    condition = graph_truth(it->g, condition);
    scalar opposite = graph_not(it->g, condition);
    flow first = eval_guarded(it, s->body, condition);
    return eval_guarded(it, s->otherwise, opposite) == first ? first : FLOW_NEXT;
}

/* Runs the body once. Returns whether the loop continues, and sets `ending` on a return. */
static bool eval_iteration(interpreter *it, const statement *loop, flow *ending) {
    flow outcome = eval_statement(it, loop->body);
    if (outcome == FLOW_RETURN) *ending = FLOW_RETURN;
    return outcome == FLOW_NEXT || outcome == FLOW_CONTINUE;
}

static flow eval_while(interpreter *it, const statement *s) {
    flow ending = FLOW_NEXT;
    uint32_t site = it->statement_site;
    do {
        scratch_mark start = scratch_here(it->memory);
        it->statement_site = site;
        scalar condition = eval_scalar(it, s->value);
        release(it, start);
        if (!graph_knows(it->g, condition)) sandbox_bail_out(it->sandbox);
        if (graph_value(it->g, condition) == 0) break;
    } while (eval_iteration(it, s, &ending));
    return ending;
}

/* A loop bound that depends on an integer parameter is replaced by its extreme. Each iteration is
 * then predicated. */
static int64_t widest_end(interpreter *it, const expression *e, scalar x, bool lower) {
    enum { FARTHEST = 100000 };
    if (graph_knows(it->g, x)) return eval_known_integer(it, e, x);
    if (graph_varies_by_row(it->g, x)) sandbox_bail_out(it->sandbox);
    interval range = graph_range(it->g, x);
    double end = lower ? range.low : range.high;
    if (!(fabs(end) <= FARTHEST)) sandbox_bail_out(it->sandbox);
    return (int64_t)(lower ? floor(end) : ceil(end));
}

/* As in Stan, the upper bound is evaluated before every iteration. */
static flow eval_for_varying(interpreter *it, const statement *s) {
    uint32_t site = it->statement_site;
    value counter = value_new(it->memory, s->variable->type, (shape){0});
    eval_variable(it, s->variable)->value = counter;
    flow ending = FLOW_NEXT;
    for (int64_t k = eval_integer(it, s->low);; k++) {
        scratch_mark start = scratch_here(it->memory);
        it->statement_site = site;
        int32_t high = eval_integer(it, s->high);
        release(it, start);
        counter.at[0] = constant((double)k);
        if (k > high || !eval_iteration(it, s, &ending)) return ending;
    }
}

static flow eval_for(interpreter *it, const statement *s) {
    graph *g = it->g;
    scalar from = eval_scalar(it, s->low), to = eval_scalar(it, s->high);
    int64_t low = widest_end(it, s->low, from, true), high = widest_end(it, s->high, to, false);
    bool known = graph_knows(g, from) && graph_knows(g, to);
    if (known && eval_loop_as_rows(it, s, low, high)) return FLOW_NEXT;
    uint32_t site = it->statement_site;
    value counter = value_new(it->memory, s->variable->type, (shape){0});
    eval_variable(it, s->variable)->value = counter;
    flow ending = FLOW_NEXT;
    for (int64_t k = low; k <= high; k++) {
        scalar now = counter.at[0] = constant((double)k);
        if (known) {
            if (!eval_iteration(it, s, &ending)) break;
            continue;
        }
        g->site = site;
        scalar begun = graph_less_equal(g, from, now);
        scalar runs = graph_and(g, begun, graph_less_equal(g, now, to));
        eval_guarded(it, s->body, runs);
    }
    return ending;
}

/* As in Stan, a variable's elements are read as each iteration begins, and any other expression is
 * evaluated once. The body may assign to the variable. */
static flow eval_for_each(interpreter *it, const statement *s) {
    value whole = eval_value(it, s->value);
    if (s->value->kind != EXPRESSION_VARIABLE) whole = value_copy(it->memory, &whole);
    /* CmdStan iterates over a matrix row by row. */
    if (type_is(whole.type, BASE_MATRIX)) {
        whole.type.base = BASE_VECTOR;
        whole.shape = (shape){1, {(int32_t)whole.count}};
    }
    flow ending = FLOW_NEXT;
    bool goes_on = true;
    for (int64_t k = 0; goes_on && k < whole.shape.dims[0]; k++) {
        scratch_mark start = scratch_here(it->memory);
        value element = value_element(&whole, k);
        eval_variable(it, s->variable)->value = value_copy(it->memory, &element);
        goes_on = eval_iteration(it, s, &ending);
        release(it, start);
    }
    return ending;
}

static void eval_return(interpreter *it, const statement *s) {
    if (!s->value) return;
    value given = eval_delayed(it, s->value);
    frame *f = it->frame;
    /* After a predicated return, tracing continues and may overwrite the returned variable. */
    if (f->has_result || !is_constant(it->g->guard)) {
        value_force(it->g, &given);
        given = f->has_result ? eval_select(it, it->g->guard, &given, &f->result)
                              : value_copy(it->memory, &given);
    }
    f->result = given;
    f->has_result = true;
}

static void describe(interpreter *it, const expression *part, char *end, size_t room) {
    enum { MOST_SHOWN = 4 };
    if (part->kind == EXPRESSION_TEXT) {
        size_t length = strnlen(part->name, room - 1);
        /* Do not split a UTF-8 character. */
        while (length > 0 && (part->name[length] & 0xc0) == 0x80) length--;
        snprintf(end, room, "%.*s", (int)length, part->name);
        return;
    }
    value v = eval_value(it, part);
    char text[MOST_SHOWN * 24] = "";
    for (int64_t k = 0; k < v.count && k < MOST_SHOWN; k++) {
        size_t used = strlen(text);
        double number = graph_knows(it->g, v.at[k]) ? graph_value(it->g, v.at[k]) : NAN;
        snprintf(text + used, sizeof text - used, "%s%g", k ? ", " : "", number);
    }
    snprintf(end, room,
             v.members              ? "(...)%s"
             : v.shape.rank == 0    ? "%s"
             : v.count > MOST_SHOWN ? "[%s, ...]"
                                    : "[%s]",
             text);
}

static __attribute__((noinline)) void eval_reject(interpreter *it, const statement *s) {
    if (graph_require(it->g, constant(0))) return;
    char message[400] = "";
    for (int k = 0; k < s->value->operands.count; k++) {
        size_t used = strlen(message);
        describe(it, s->value->operands.at[k], message + used, sizeof message - used);
    }
    sandbox_error(it->sandbox, s->at, "rejected: %s", message);
}

static flow execute(interpreter *it, const statement *s) {
    switch (s->kind) {
    case STATEMENT_BLOCK:
        for (int k = 0; k < s->statements.count; k++) {
            flow outcome = eval_statement(it, s->statements.at[k]);
            if (outcome != FLOW_NEXT) return outcome;
        }
        break;
    case STATEMENT_DECLARE: eval_declaration(it, s); break;
    case STATEMENT_DECLARE_TUPLE: break;
    case STATEMENT_BIND: eval_binding(it, s); break;
    case STATEMENT_ASSIGN: eval_assignment(it, s); break;
    case STATEMENT_TARGET:
    case STATEMENT_JACOBIAN: eval_increment(it, s); break;
    case STATEMENT_TILDE: eval_tilde(it, s); break;
    case STATEMENT_CALL: eval_user_call(it, s->value); break;
    case STATEMENT_IF: return eval_if(it, s);
    case STATEMENT_WHILE: return eval_while(it, s);
    case STATEMENT_FOR: return s->high_varies ? eval_for_varying(it, s) : eval_for(it, s);
    case STATEMENT_FOR_EACH: return eval_for_each(it, s);
    case STATEMENT_BREAK: return FLOW_BREAK;
    case STATEMENT_CONTINUE: return FLOW_CONTINUE;
    case STATEMENT_RETURN: eval_return(it, s); return FLOW_RETURN;
    case STATEMENT_PRINT: eval_print(it, s); break;
    case STATEMENT_REJECT: eval_reject(it, s); break;
    }
    return FLOW_NEXT;
}

static void enter_statement(interpreter *it, const statement *s) {
    uint64_t hash = ((uint64_t)it->context << 20 ^ s->number_in_text) * 0x9e3779b97f4a7c15;
    it->g->site = it->statement_site = (uint32_t)(hash >> 32) & ~(uint32_t)SITE_EXPRESSION_MASK;
    it->sandbox->at = s->at;
    sandbox_count(it->sandbox, 1);
}

flow eval_statement(interpreter *it, const statement *s) {
    scratch_mark start = scratch_here(it->memory);
    enter_statement(it, s);
    flow outcome = execute(it, s);
    if (s->kind != STATEMENT_DECLARE && s->kind != STATEMENT_BIND) release(it, start);
    return outcome;
}

void interpreter_run_block(interpreter *it, block_kind block) {
    const statement_list *list = &it->tree->blocks[block];
    it->stack_base = (uintptr_t)__builtin_frame_address(0);
    it->block = block;
    it->steps_before = it->sandbox->steps;
    it->selections = 0;
    for (int k = 0; k < list->count; k++) {
        it->sandbox->pointer = list->at[k]->bare ? list->at[k]->pointer : it->tree->pointer;
        eval_statement(it, list->at[k]);
    }
    if (block == BLOCK_PARAMETERS) priors_index(it);
    if (block == BLOCK_MODEL) priors_finish(it);
    if (block == BLOCK_DATA || block == BLOCK_PARAMETERS) return;
    for (int k = 0; k < list->count; k++) {
        const declaration *d = list->at[k]->variable;
        if (list->at[k]->kind != STATEMENT_DECLARE) continue;
        enter_statement(it, list->at[k]);
        transform_check(it, d, &eval_variable(it, d)->value);
    }
}

void interpreter_start(interpreter *it, const tree *t, graph *g, scratch *memory,
                       const variable_binding *known) {
    *it = (interpreter){
        .tree = t, .g = g, .sandbox = g->sandbox, .memory = memory, .branch = constant(1)};
    it->stack_base = (uintptr_t)__builtin_frame_address(0);
    it->sandbox->pointer = t->pointer;
    it->globals = SCRATCH_ZEROS(memory, variable_binding, t->slot_count);
    if (known) memcpy(it->globals, known, t->slot_count * sizeof *known);
    graph_sum_start(&it->target, g);
    graph_sum_start(&it->jacobian, g);
}

bool interpreter_recover(interpreter *it) {
    const fault *f = &it->sandbox->fault;
    bool guarded = !is_constant(it->g->guard) && f->kind == FAULT_INVALID;
    it->frame = NULL;
    it->depth = 0;
    it->context = 0;
    it->branch = it->g->guard = constant(1);
    return guarded || sandbox_is_bailout(f);
}
