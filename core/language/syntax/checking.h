/* checking.h: what the parts of the checker share. */
#pragma once

#include "core/language/syntax/tree.h"

typedef struct {
    tree *tree;
    escape *escape;
    const datum *implicit;
    int implicit_count;
    LIST_OF(declaration *) scope, adopted; /* `adopted` are the implicit data in use */
    block_kind block;
    definition *function; /* that is being checked, or NULL */
    int loops;
    bool bare;
    const char *needs_data; /* while checking a size or bound that only data may decide: its name */
    uint32_t statements, expressions;
} checker;

bool name_ends_with(const char *name, const char *suffix);
/* NULL if there is none. */
declaration *checker_lookup(checker *k, const char *name);
_Noreturn void checker_unknown(checker *k, place at, const char *what, const spelling *s);
/* Whether `~` and `target +=` are allowed here. */
bool checker_may_change_target(const checker *k);

type check_expression(checker *k, expression *e);
/* `what` is for the message, as in "a size". */
void check_integer(checker *k, expression *e, const char *what);
void check_scalar(checker *k, expression *e, const char *what);
/* `tilde` looks for a distribution. The result may be void. */
type check_call(checker *k, expression *e, bool tilde);
