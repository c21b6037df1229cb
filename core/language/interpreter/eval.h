/* eval.h: the functions that the files of the interpreter share. */
#pragma once

#include "core/language/interpreter/transforms.h"

typedef enum { FLOW_NEXT, FLOW_BREAK, FLOW_CONTINUE, FLOW_RETURN } flow;

/* Sets the site and the position for new nodes. A site is a hash of the call chain and the
 * statement, with the expression's number in its low bits. */
static inline void eval_enter(interpreter *it, const expression *e) {
    it->g->site = it->statement_site | (e->number_in_text & SITE_EXPRESSION_MASK);
    it->sandbox->at = e->at;
}
static inline variable_binding *eval_variable(interpreter *it, const declaration *d) {
    return d->block == BLOCK_FUNCTIONS ? &it->frame->variables[d->slot] : &it->globals[d->slot];
}
void eval_set_branch(interpreter *it, scalar branch);
/* A call context for checks on the variable `name`, which have no call in the source text. */
static inline call eval_call_context(interpreter *it, const char *name) {
    return (call){.g = it->g, .memory = it->memory, .name = name, .jacobian = &it->jacobian};
}

/* Temporaries stay in it->memory until the statement ends. */
scalar eval_scalar(interpreter *it, const expression *e);
value eval_value(interpreter *it, const expression *e);
/* The same, but a long array may be delayed. */
value eval_delayed(interpreter *it, const expression *e);
/* Evaluates an integer that must be known now: a size, or the bound of a loop or range. */
int32_t eval_integer(interpreter *it, const expression *e);
int32_t eval_known_integer(interpreter *it, const expression *e,
                           scalar x); /* x is the value of e */
/* A new value that is `yes` where the condition holds. Bails out if their sizes differ. */
value eval_select(interpreter *it, scalar condition, const value *yes, const value *no);
/* Calls a built-in whose arguments are already evaluated. */
value eval_builtin(interpreter *it, const expression *e, const value *arguments);
value *eval_arguments(interpreter *it, const expression *e); /* they may be delayed */
value eval_user_call(interpreter *it, const expression *e);
/* Calls e's `callee` with other arguments than its operands. */
value eval_call(interpreter *it, const expression *e, const value *arguments);
value eval_higher_order(interpreter *it, const expression *e);
flow eval_statement(interpreter *it, const statement *s);
/* Traces a `for` loop once for all its iterations. False if it is short, or has to be unrolled. */
bool eval_loop_as_rows(interpreter *it, const statement *s, int64_t low, int64_t high);
/* The variable that an assignment writes to. */
static inline const declaration *eval_assigned(const statement *s) {
    const expression *e = s->subject;
    return (e->kind == EXPRESSION_INDEX ? e->operands.at[0] : e)->variable;
}

/* Indexing with a scalar result, and with any other. */
scalar eval_element(interpreter *it, const expression *e);
value eval_index(interpreter *it, const expression *e);
/* Writes `given` to a variable or to a part of it, where `condition` holds, or adds it. */
void eval_store_scalar(interpreter *it, const expression *subject, scalar given, bool adds,
                       scalar condition);
void eval_store(interpreter *it, const expression *subject, const value *given, scalar condition);

/* Gives a whole variable a value of its shape, which stays delayed if it is. */
void eval_overwrite(interpreter *it, value *variable, const value *given);

void eval_add_to_target(interpreter *it, scalar term);
/* Records a parameter's elements, so that priors can be told from the likelihood. */
void priors_add_parameter(interpreter *it, const declaration *d, const value *v, const bounds *b);
void priors_index(interpreter *it);
void priors_note(interpreter *it, const value *variate);
/* With `normalize_priors`: called after a multivariate `~`, after a univariate one, and at the end
 * of the model block. */
void priors_note_joint(interpreter *it, const scalar *variate, int64_t count);
void priors_normalize(interpreter *it, scalar variate, scalar_distribution dist);
void priors_finish(interpreter *it);

/* read_data.c: fills v, which has its declared shape. */
void eval_read_datum(interpreter *it, const declaration *d, value *v);

/* print.c */
void eval_print(interpreter *it, const statement *s);
