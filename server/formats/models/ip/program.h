/* program.h: a model as an LP or MPS file gives it: integer variables, and an objective and
 * rows that are linear or quadratic. Nothing is merged or simplified, so a state can be checked
 * against it. Start from {0}, and free it whether or not reading succeeds. */
#pragma once

#include "server/formats/id_list.h"
#include "server/formats/models/lines.h"

enum { IP_OBJECTIVE = -1, IP_NO_VARIABLE = -1 };

typedef struct {
    double lower, upper; /* may be infinite */
    int line;            /* of its last bound, or else where it first appears */
    bool integer, binary;
    bool has_lower, has_upper; /* the file states it */
} ip_variable;

typedef struct {
    double lower, upper; /* on the sum of its terms */
    int line;
} ip_row;

/* coefficient * x[u] * x[v], where v may be IP_NO_VARIABLE. Repeats add up. */
typedef struct {
    int32_t row, u, v;
    double coefficient;
} ip_term;

/* A continuous variable that only turns an equation into a range, as CPLEX and Gurobi write ranges.
 * Its term is taken out of the row and the row is widened. Its value follows from the others':
 * (right_side - sum of the row) / coefficient. */
typedef struct {
    int32_t variable, row;
    double coefficient, right_side;
} ip_range_variable;

typedef struct {
    bool maximizes;
    double offset; /* of the objective */
    id_list variable_names, row_names;
    int32_t next_variable;                          /* the one after that which was named last */
    buffer variables, rows, terms, range_variables; /* of the structs above */
    buffer scratch;
} integer_program;

static inline ip_variable *ip_variables(const integer_program *p) {
    return (ip_variable *)p->variables.data;
}
static inline ip_row *ip_rows(const integer_program *p) {
    return (ip_row *)p->rows.data;
}
static inline ip_term *ip_terms(const integer_program *p) {
    return (ip_term *)p->terms.data;
}
static inline size_t ip_term_count(const integer_program *p) {
    return p->terms.size / sizeof(ip_term);
}

static inline bool ip_is_continuous(const ip_variable *v) {
    return !v->integer && v->lower < v->upper;
}

/* Faults name a line. Afterwards each variable is an integer with whole bounds, or is fixed, or is
 * a range variable. */
bool lp_read(text_span text, const run *watch, integer_program *out, fault *f);
bool mps_read(text_span text, const run *watch, integer_program *out, fault *f);

/* Adds each row's terms at the state x to `sums`, and returns the objective. */
double ip_evaluate(const integer_program *p, const double *x, double *sums);
size_t ip_bytes(const integer_program *p);
void ip_free(integer_program *p);

/* For the readers. */

/* A name's position among `names`, which are the program's; -1 if it is not there. */
int32_t ip_find(integer_program *p, const id_list *names, line_field name);
/* The variable of this name. A new one is continuous, from 0 up. -1 after a fault. */
int32_t ip_variable_named(integer_program *p, const line_reader *l, line_field name);
/* Adds a row with no bounds. A name that is empty or taken is made unique with the row's number. */
bool ip_add_row(integer_program *p, const line_reader *l, line_field name);
bool ip_add_term(integer_program *p, const line_reader *l, ip_term term);
/* Files write infinity as a huge number. */
double ip_bound_of(double written);
/* Refuses a `feature`, such as "SOS constraints", and names the `item` that has it. */
bool ip_refuse_feature(const line_reader *l, const char *feature, line_field item);
/* Settles the bounds, and refuses continuous variables. */
bool ip_finish(integer_program *p, const line_reader *l);
