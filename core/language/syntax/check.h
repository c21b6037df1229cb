/* check.h: what checker.c and the files named check_*.c share. */
#pragma once

#include "core/language/intern.h"
#include "core/language/syntax/tree.h"

#include <string.h>

/* What a name stands for. */
typedef struct {
    int32_t place;        /* in `scope`, of its last declaration, whose scope may have ended */
    const datum *datum;   /* the implicit data of that name, or NULL */
    declaration *adopted; /* their declaration, once they are in use */
} symbol_entry;

typedef struct {
    tree *tree;
    sandbox *sandbox;
    const datum *implicit;
    int implicit_count;
    LIST_OF(declaration *) scope;
    name_table names;
    LIST_OF(symbol_entry) symbols; /* by the name's number */
    block_kind block;
    definition *function; /* the function being checked, or NULL */
    int loops;
    bool bare;
    const char *needs_data; /* describes the size or bound being checked, if it must be data */
    uint32_t statements, expressions;
} checker;

static inline bool ends_with(const char *name, const char *suffix) {
    size_t length = strlen(name), tail = strlen(suffix);
    return length >= tail && strcmp(name + length - tail, suffix) == 0;
}

/* Valid until the next call. */
symbol_entry *check_symbol(checker *k, const char *name);
/* Gives the variable its slot, and puts it in scope. */
void check_declare(checker *k, declaration *d);
/* Returns NULL if no such variable is in scope. */
declaration *check_lookup(checker *k, const char *name);
/* Throws for an unknown name, and suggests the nearest. */
_Noreturn void check_unknown(checker *k, text_position at, const char *what, const spelling *s);
/* Whether `~` and `target +=` are allowed here. */
bool check_may_change_target(const checker *k);
bool check_may_change_jacobian(const checker *k);

/* An expression may be shared, as x is in x += 1, and is checked once. */
type check_expression(checker *k, expression *e);
/* `what` is for the message, as in "a size". */
void check_integer(checker *k, expression *e, const char *what);
void check_scalar(checker *k, expression *e, const char *what);
/* With `tilde`, the name is that of a distribution. The result may be void. */
type check_call(checker *k, expression *e, bool tilde);
void check_statement(checker *k, statement *s, bool outermost);

/* check_tuple.c. Except for the first two, what they take has been checked. */

type check_tuple(checker *k, expression *e);
type check_member(checker *k, expression *e);
/* False unless e calls a built-in function that returns a tuple. Its operands have been checked. */
bool check_tuple_function(checker *k, expression *e);
/* Sets the expansion of an expression whose type is a tuple or an array of them, if it needs one.
 */
void check_expand_tuple(checker *k, expression *e);
/* These turn an assignment to a tuple, and a loop over an array of them, into a checked block. */
void check_tuple_assignment(checker *k, statement *s);
void check_tuple_loop(checker *k, statement *s);
