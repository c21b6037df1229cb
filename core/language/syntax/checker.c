/* Checks declarations, statements, functions and blocks. */
#include "core/language/syntax/checker.h"

#include "core/language/syntax/check.h"

#include <stdio.h>

void check_declare(checker *k, declaration *d) {
    const declaration *other = check_lookup(k, d->name);
    if (other && d->name[0] && k->block < BLOCK_INPUTS) {
        sandbox_error(k->sandbox, d->at, "'%.*s' is already declared, in line %d",
                      (int)strcspn(d->name, "."), d->name, other->at.line);
    }
    if (ends_with(d->name, "__") && k->block < BLOCK_INPUTS) {
        sandbox_error(k->sandbox, d->at, "'%s' ends in __, which is kept for the sampler's names",
                      d->name);
    }
    d->block = k->block;
    d->slot = k->function ? k->function->slot_count++ : k->tree->slot_count++;
    /* A user's variable named `energy` shadows the built-in one. */
    if (other && k->block == BLOCK_INPUTS) return;
    check_symbol(k, d->name)->place = k->scope.count;
    LIST_ADD(k->tree->memory, k->scope, d);
}

static void check_assignable(checker *k, const char *name, type wanted, expression *given) {
    if (value_type_accepts(wanted, check_expression(k, given))) return;
    sandbox_error(k->sandbox, given->at, "'%s' needs %s here, not %s", name,
                  value_type_name(wanted).text, value_type_name(given->type).text);
}

static void check_bounds(checker *k, const declaration *d) {
    bool integer = d->type.base == BASE_INT;
    if (integer && k->block == BLOCK_PARAMETERS) {
        if (!d->bounds[BOUND_LOWER] || !d->bounds[BOUND_UPPER]) {
            sandbox_error(k->sandbox, d->at,
                          "the integer parameter '%s' needs a lower and an upper bound", d->name);
        }
        k->needs_data = "the bounds of an integer parameter";
    }
    for (int b = 0; b < BOUND_COUNT; b++) {
        if (!d->bounds[b]) continue;
        type t = check_expression(k, d->bounds[b]);
        if (type_is(t, BASE_INT) || (type_is(t, BASE_REAL) && !integer) ||
            (t.arrays <= d->type.arrays &&
             value_type_accepts(type_of(d->type.base, t.arrays), t))) {
            continue;
        }
        sandbox_error(k->sandbox, d->bounds[b]->at, "a bound of '%s' cannot be %s", d->name,
                      value_type_name(t).text);
    }
    k->needs_data = NULL;
}

static void check_declaration(checker *k, statement *s, bool outermost) {
    declaration *d = s->variable;
    d->outermost = outermost && k->block != BLOCK_MODEL;
    if (d->outermost && k->block > BLOCK_TRANSFORMED_DATA) k->needs_data = "this size";
    for (int n = 0; n < d->sizes.count; n++) check_integer(k, d->sizes.at[n], "a size");
    k->needs_data = NULL;
    check_bounds(k, d);
    if (s->bare) {
        check_scalar(k, s->value, "the expression");
        d->type = s->value->type;
    } else if (s->value && (k->block == BLOCK_DATA || k->block == BLOCK_PARAMETERS)) {
        sandbox_error(k->sandbox, d->at, "'%s' cannot be given a value in the %s block", d->name,
                      tree_block_names[k->block]);
    } else if (s->value) {
        check_assignable(k, d->name, d->type, s->value);
    }
    check_declare(k, d);
}

static void check_terms(checker *k, const statement *s) {
    if (s->bare) check_scalar(k, s->value, "the expression");
    if (check_expression(k, s->value).base == BASE_TUPLE)
        sandbox_error(k->sandbox, s->value->at, "a tuple cannot be added to the log density");
}

/* `jacobian` is not a reserved word, so it means the Jacobian only if no variable has that name. */
static bool turn_into_jacobian(checker *k, statement *s) {
    if (s->subject->kind != EXPRESSION_VARIABLE || strcmp(s->subject->name, "jacobian") != 0 ||
        !s->value->symbol || strcmp(s->value->symbol, "+=") != 0 || check_lookup(k, "jacobian")) {
        return false;
    }
    if (!check_may_change_jacobian(k)) {
        sandbox_error(
            k->sandbox, s->at,
            "jacobian += is only for transformed parameters and functions that end in _jacobian");
    }
    s->kind = STATEMENT_JACOBIAN;
    s->value = s->value->operands.at[1];
    check_terms(k, s);
    return true;
}

static void check_assignment(checker *k, statement *s) {
    if (turn_into_jacobian(k, s)) return;
    if (check_expression(k, s->subject).base == BASE_TUPLE) {
        check_assignable(k, s->subject->name ? s->subject->name : "=", s->subject->type, s->value);
        check_tuple_assignment(k, s);
        return;
    }
    const expression *whole = s->subject;
    if (whole->kind == EXPRESSION_INDEX) whole = whole->operands.at[0];
    while (whole->kind == EXPRESSION_MEMBER) whole = whole->operands.at[0];
    if (whole->kind != EXPRESSION_VARIABLE) {
        sandbox_error(k->sandbox, s->at,
                      "only a variable, with one list of indexes, can be assigned to");
    }
    const declaration *d = whole->variable;
    if (d->read_only) {
        sandbox_error(k->sandbox, s->at,
                      "'%s' is a loop's variable or an argument, and cannot be assigned to",
                      d->name);
    }
    if (d->block != k->block) {
        sandbox_error(k->sandbox, s->at,
                      "'%s' belongs to the %s block, and cannot be assigned to here", d->name,
                      tree_block_names[d->block]);
    }
    check_assignable(k, d->name, s->subject->type, s->value);
    check_lookup(k, d->name)->last_assigned = s->number_in_text;
}

/* A call of the user's NAME_lcdf or NAME_lccdf at a bound, with the parameters of a `~`. */
static expression *user_tail(checker *k, const expression *e, const char *suffix,
                             expression *bound) {
    size_t size = strlen(e->name) + strlen(suffix) + 1;
    char *name = SCRATCH_ARRAY(k->tree->memory, char, size);
    snprintf(name, size, "%s%s", e->name, suffix);
    bool is_defined = false;
    for (int n = 0; n < k->tree->functions.count; n++)
        is_defined |= strcmp(k->tree->functions.at[n]->name, name) == 0;
    if (!is_defined)
        sandbox_error(k->sandbox, e->at, "'%s' cannot be truncated without %s", e->name, name);
    expression_list operands = {0};
    for (int n = 0; n < e->operands.count; n++)
        LIST_ADD(k->tree->memory, operands, n ? e->operands.at[n] : bound);
    expression *tail = tree_expression(k->tree, EXPRESSION_BUILTIN, e->at, operands);
    tail->name = name;
    tail->has_bar = true;
    check_scalar(k, tail, name);
    return tail;
}

/* The log mass of a truncated user-defined distribution, computed as stanc does. If a parameter is
 * a container, one call covers the whole variate; otherwise the mass counts once for each
 * element. */
static expression *user_log_mass(checker *k, const statement *s, bool is_discrete) {
    tree *t = k->tree;
    const expression *e = s->value;
    expression *below = s->low, *variate = e->operands.at[0];
    bool has_container = false;
    for (int n = 1; n < e->operands.count; n++)
        has_container |= !type_is_scalar(e->operands.at[n]->type);
    if (has_container && !type_is_scalar(variate->type) && s->low && s->high) {
        sandbox_error(k->sandbox, e->at,
                      "to truncate '%s' on both sides, state it for one element at a time",
                      e->name);
    }
    if (below && is_discrete)
        below = tree_operator(t, "subtract", "-", e->at, below, tree_number(t, 1, BASE_INT, e->at));
    expression *mass =
        s->high ? user_tail(k, e, "_lcdf", s->high) : user_tail(k, e, "_lccdf", below);
    if (s->high && below)
        mass = tree_operator(t, "log_diff_exp", "T", e->at, mass, user_tail(k, e, "_lcdf", below));
    if (!has_container && !type_is_scalar(variate->type)) {
        expression *count = tree_operator(t, "num_elements", "T", e->at, variate, NULL);
        mass = tree_operator(t, "multiply", "*", e->at, count, mass);
    }
    check_expression(k, mass);
    return mass;
}

static void check_tilde(checker *k, statement *s) {
    expression *e = s->value;
    e->number_in_text = ++k->expressions;
    e->type = check_call(k, e, true);
    if (!s->low && !s->high) return;
    const distribution *d = e->builtin.distribution;
    if (d && (!d->log_cdf || !d->log_ccdf))
        sandbox_error(k->sandbox, e->at, "'%s' cannot be truncated: it has no CDF", e->name);
    bool is_discrete = d ? distribution_is_discrete(d) : ends_with(e->callee->name, "_lpmf");
    void (*check)(checker *, expression *, const char *) =
        is_discrete ? check_integer : check_scalar;
    if (s->low) check(k, s->low, "a bound of the truncation");
    if (s->high) check(k, s->high, "a bound of the truncation");
    if (!d) s->log_mass = user_log_mass(k, s, is_discrete);
}

/* Whether e may change between iterations. The loop's body must have been checked. */
static bool varies_in(const expression *e, const statement *loop) {
    if (e->expansion) return varies_in(e->expansion, loop);
    if (e->kind == EXPRESSION_VARIABLE) return e->variable->last_assigned > loop->number_in_text;
    if (e->kind == EXPRESSION_TARGET) return true;
    if (e->name && (ends_with(e->name, "_rng") || ends_with(e->name, "_lp"))) return true;
    for (int n = 0; n < e->operands.count; n++) {
        if (e->operands.at[n] && varies_in(e->operands.at[n], loop)) return true;
    }
    return false;
}

static void check_loop(checker *k, statement *s) {
    int32_t outer = k->scope.count;
    type element = type_of(BASE_INT, 0);
    if (s->kind == STATEMENT_WHILE) {
        check_scalar(k, s->value, "a condition");
    } else if (s->kind == STATEMENT_FOR) {
        check_integer(k, s->low, "a loop's bound");
        check_integer(k, s->high, "a loop's bound");
    } else {
        type whole = check_expression(k, s->value);
        if (type_rank(whole) == 0) {
            sandbox_error(k->sandbox, s->value->at,
                          "a loop needs a range such as 1:N, or a container");
        }
        if (whole.base == BASE_TUPLE) {
            check_tuple_loop(k, s);
            return;
        }
        element = whole.arrays ? type_of(whole.base, whole.arrays - 1) : type_of(BASE_REAL, 0);
    }
    if (s->variable) {
        s->variable->type = element;
        s->variable->read_only = true;
        check_declare(k, s->variable);
    }
    k->loops++;
    check_statement(k, s->body, false);
    k->loops--;
    s->high_varies = s->kind == STATEMENT_FOR && varies_in(s->high, s);
    k->scope.count = outer;
}

static void check_return(checker *k, const statement *s) {
    const definition *f = k->function;
    if (!f) sandbox_error(k->sandbox, s->at, "return is only for functions");
    if ((f->result.base == BASE_VOID) != !s->value) {
        sandbox_error(k->sandbox, s->at, "'%s' must return %s", f->name,
                      s->value ? "nothing" : value_type_name(f->result).text);
    }
    if (s->value) check_assignable(k, f->name, f->result, s->value);
}

void check_statement(checker *k, statement *s, bool outermost) {
    int32_t outer = k->scope.count;
    s->number_in_text = ++k->statements;
    k->sandbox->at = s->at;
    if ((s->kind == STATEMENT_TARGET || s->kind == STATEMENT_TILDE) &&
        !check_may_change_target(k)) {
        sandbox_error(k->sandbox, s->at, "%s is only for the model and functions that end in _lp",
                      s->kind == STATEMENT_TILDE ? "~" : "target +=");
    }
    switch (s->kind) {
    case STATEMENT_BLOCK:
        for (int n = 0; n < s->statements.count; n++)
            check_statement(k, s->statements.at[n], false);
        k->scope.count = outer;
        break;
    case STATEMENT_DECLARE: check_declaration(k, s, outermost); break;
    case STATEMENT_DECLARE_TUPLE: check_declare(k, s->variable); break;
    case STATEMENT_BIND:
        s->variable->type = check_expression(k, s->value);
        s->variable->read_only = true;
        check_declare(k, s->variable);
        break;
    case STATEMENT_ASSIGN: check_assignment(k, s); break;
    case STATEMENT_TARGET:
    case STATEMENT_JACOBIAN: check_terms(k, s); break;
    case STATEMENT_TILDE: check_tilde(k, s); break;
    case STATEMENT_CALL:
        if (check_call(k, s->value, false).base == BASE_VOID) break;
        sandbox_error(k->sandbox, s->at, "the value of '%s' is not used", s->value->name);
    case STATEMENT_IF:
        check_scalar(k, s->value, "a condition");
        check_statement(k, s->body, false);
        if (s->otherwise) check_statement(k, s->otherwise, false);
        break;
    case STATEMENT_WHILE:
    case STATEMENT_FOR:
    case STATEMENT_FOR_EACH: check_loop(k, s); break;
    case STATEMENT_BREAK:
    case STATEMENT_CONTINUE:
        if (!k->loops) sandbox_error(k->sandbox, s->at, "break and continue are only for loops");
        break;
    case STATEMENT_RETURN: check_return(k, s); break;
    case STATEMENT_PRINT:
    case STATEMENT_REJECT:
        for (int n = 0; n < s->value->operands.count; n++) {
            expression *part = s->value->operands.at[n];
            if (part->kind != EXPRESSION_TEXT) check_expression(k, part);
        }
    }
}

/* Any `while`, and any loop that contains a return, is accepted. The interpreter checks at run
 * time. */
static bool surely_returns(const statement *s) {
    for (int n = 0; n < s->statements.count; n++) {
        if (surely_returns(s->statements.at[n])) return true;
    }
    if (s->kind == STATEMENT_IF) {
        return s->otherwise && surely_returns(s->body) && surely_returns(s->otherwise);
    }
    return s->kind == STATEMENT_RETURN || s->kind == STATEMENT_REJECT ||
           s->kind == STATEMENT_WHILE || (s->body && surely_returns(s->body));
}

static bool same_signature(const definition *a, const definition *b) {
    if (a->arguments.count != b->arguments.count || strcmp(a->name, b->name) != 0) return false;
    for (int n = 0; n < a->arguments.count; n++) {
        if (!type_equals(a->arguments.at[n]->type, b->arguments.at[n]->type)) return false;
    }
    return true;
}

static bool is_all_integers(type t) {
    for (int m = 0; m < t.member_count; m++) {
        if (!is_all_integers(t.members[m])) return false;
    }
    return t.base == BASE_INT || t.base == BASE_TUPLE;
}

static void check_header(checker *k, const definition *f) {
    int bodies = 0;
    k->sandbox->at = f->at;
    sandbox_count(k->sandbox, k->tree->functions.count);
    for (int n = 0; n < k->tree->functions.count; n++) {
        bodies += k->tree->functions.at[n]->body && same_signature(f, k->tree->functions.at[n]);
    }
    if (bodies != 1) {
        sandbox_error(k->sandbox, f->at, "'%s' is %s", f->name,
                      bodies ? "defined twice with the same arguments"
                             : "declared but never defined");
    }
    bool continuous = ends_with(f->name, "_lpdf"), discrete = ends_with(f->name, "_lpmf");
    if ((continuous || discrete) && (!type_is(f->result, BASE_REAL) || f->arguments.count == 0 ||
                                     discrete != is_all_integers(f->arguments.at[0]->type))) {
        sandbox_error(k->sandbox, f->at, "'%s' must return real, and take its %s variate first",
                      f->name, discrete ? "integer" : "real");
    }
}

static void check_function(checker *k, definition *f) {
    k->function = f;
    for (int n = 0; n < f->arguments.count; n++) {
        f->arguments.at[n]->read_only = true;
        check_declare(k, f->arguments.at[n]);
    }
    check_statement(k, f->body, false);
    if (f->result.base != BASE_VOID && !surely_returns(f->body)) {
        sandbox_error(k->sandbox, f->at, "'%s' can end without returning a value", f->name);
    }
    k->scope.count = 0;
    k->function = NULL;
}

void checker_run(tree *t, const datum *implicit, int implicit_count) {
    checker k = {t, t->memory->sandbox, implicit, implicit_count, .names.hashes.memory = t->memory};
    k.sandbox->pointer = t->pointer;
    for (int n = implicit_count; n-- > 0;) check_symbol(&k, implicit[n].name)->datum = &implicit[n];
    for (int n = 0; n < t->functions.count; n++) check_header(&k, t->functions.at[n]);
    for (int n = 0; n < t->functions.count; n++) {
        if (t->functions.at[n]->body) check_function(&k, t->functions.at[n]);
    }
    for (k.block = BLOCK_DATA; k.block < BLOCK_COUNT; k.block++) {
        int32_t outer = k.scope.count;
        for (int n = 0; n < t->blocks[k.block].count; n++) {
            statement *s = t->blocks[k.block].at[n];
            k.bare = s->bare;
            k.sandbox->pointer = s->bare ? s->pointer : t->pointer;
            if (s->kind != STATEMENT_DECLARE && s->kind != STATEMENT_DECLARE_TUPLE &&
                (k.block == BLOCK_DATA || k.block == BLOCK_PARAMETERS)) {
                sandbox_error(k.sandbox, s->at, "the %s block holds only declarations",
                              tree_block_names[k.block]);
            }
            check_statement(&k, s, true);
        }
        if (k.block == BLOCK_MODEL) k.scope.count = outer;
    }
}
