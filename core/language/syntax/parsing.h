/* parsing.h: what the parts of the parser share. */
#pragma once

#include "core/language/syntax/lexer.h"
#include "core/language/syntax/tree.h"

typedef struct {
    lexer lexer;
    tree *tree;
    int depth;
} parser;

/* Goes one level deeper, within MAX_NESTING; the caller comes back with p->depth--. */
void parser_descend(parser *p);
/* Reads a name that is not a word of the language. `what` is for the message. */
const char *parse_name(parser *p, const char *what);

expression *parse_expression(parser *p);
/* Stops at a comparison, so that `>` can close a list of bounds. */
expression *parse_bound(parser *p);
/* After the opening bracket: expressions with commas between them, and the closing one. */
void parse_list(parser *p, const char *closing, expression_list *list);

bool parser_at_type(const parser *p);
/* Adds a statement for each variable that is declared. */
void parse_declaration(parser *p, bool constrained, statement_list *list);
/* A type with no sizes, as a function's result or argument has. */
type parse_unsized_type(parser *p);
