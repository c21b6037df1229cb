#include "server/formats/models/ip/program.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Bounds this close to a whole number were meant as that number. */
static const double INTEGER_TOLERANCE = 1e-9;

static const char *text_of(integer_program *p, line_field name) {
    p->scratch.size = 0;
    char *text = buffer_reserve(&p->scratch, (size_t)name.size);
    if (!text) return "";
    memcpy(text, name.start, (size_t)name.size);
    buffer_commit(&p->scratch, (size_t)name.size);
    return text;
}

int32_t ip_find(integer_program *p, const id_list *names, line_field name) {
    return id_list_find(names, text_of(p, name));
}

/* Checks the name in `scratch`, whose `record` was just added. */
static bool check_new_name(const integer_program *p, const line_reader *l, const buffer *record) {
    if (p->scratch.failed || record->failed) return fault_no_memory(l->fault);
    return text_is_utf8(p->scratch.data) ||
           fault_in_line(l->fault, l->line, 0,
                         "a name here is not UTF-8 text; save the file as UTF-8, or name its "
                         "encoding, such as encoding=ISO-8859-1");
}

int32_t ip_variable_named(integer_program *p, const line_reader *l, line_field name) {
    int32_t count = p->variable_names.count;
    const char *text = text_of(p, name);
    /* Files often name variables in order, and a look-up in a large table misses the cache. */
    bool is_next = p->next_variable < count &&
                   strcmp(text, id_list_name(&p->variable_names, p->next_variable)) == 0;
    int32_t variable = is_next ? p->next_variable : id_list_add(&p->variable_names, text);
    p->next_variable = variable + 1;
    if (variable < 0) fault_no_memory(l->fault);
    if (variable < count) return variable;
    buffer_append(&p->variables, &(ip_variable){0, INFINITY, l->line}, sizeof(ip_variable));
    return check_new_name(p, l, &p->variables) ? variable : -1;
}

bool ip_add_row(integer_program *p, const line_reader *l, line_field name) {
    int32_t row = p->row_names.count;
    text_of(p, name);
    if (name.size == 0) buffer_printf(&p->scratch, "R%d", row + 1);
    while (!p->scratch.failed) {
        int32_t position = id_list_add(&p->row_names, p->scratch.data);
        if (position < 0) return fault_no_memory(l->fault);
        if (position == row) break;
        buffer_printf(&p->scratch, "#%d", row + 1);
    }
    buffer_append(&p->rows, &(ip_row){-INFINITY, INFINITY, l->line}, sizeof(ip_row));
    return check_new_name(p, l, &p->rows);
}

bool ip_add_term(integer_program *p, const line_reader *l, ip_term term) {
    if (term.coefficient != 0) buffer_append(&p->terms, &term, sizeof term);
    return isfinite(ip_bound_of(term.coefficient)) ||
           fault_in_line(l->fault, l->line, 0,
                         "a coefficient must be below 1e20, which stands for infinity");
}

double ip_bound_of(double written) {
    return fabs(written) >= 1e20 ? copysign(INFINITY, written) : written;
}

bool ip_refuse_feature(const line_reader *l, const char *feature, line_field item) {
    return fault_in_line(l->fault, l->line, 0,
                         "%s are not supported, and \"%.*s\" is one; a model may have only binary "
                         "and integer variables, with linear or quadratic constraints",
                         feature, QUOTED_FIELD(item));
}

static bool settle_bounds(ip_variable *v, const char *name, fault *f) {
    ip_variable given = *v;
    if (v->binary) {
        v->integer = true;
        v->lower = fmax(v->lower, 0);
        v->upper = fmin(v->upper, 1);
    }
    if (v->integer) {
        v->lower = ceil(v->lower - INTEGER_TOLERANCE) + 0.0;
        v->upper = floor(v->upper + INTEGER_TOLERANCE);
    }
    if (v->lower <= v->upper && v->lower < INFINITY && v->upper > -INFINITY) return true;
    return fault_in_line(f, v->line, 0,
                         "the %svariable \"%.60s\" has no value from %.15g to %.15g%s",
                         v->binary    ? "binary "
                         : v->integer ? "integer "
                                      : "",
                         name, given.lower, given.upper,
                         v->has_lower ? "" : "; a lower bound is 0 unless the file gives another");
}

/* Pyomo's MPS files fix a variable by an equation that has no other term. */
static bool fix_by_equations(integer_program *p) {
    uint8_t *sizes = calloc((size_t)p->row_names.count + 1, 1); /* of the rows, up to 2 */
    if (!sizes) return false;
    const ip_term *terms = ip_terms(p);
    for (size_t k = 0; k < ip_term_count(p); k++) {
        if (terms[k].row != IP_OBJECTIVE) sizes[terms[k].row] = sizes[terms[k].row] ? 2 : 1;
    }
    for (size_t k = 0; k < ip_term_count(p); k++) {
        ip_term t = terms[k];
        if (t.row == IP_OBJECTIVE || t.v != IP_NO_VARIABLE || sizes[t.row] != 1) continue;
        ip_variable *v = &ip_variables(p)[t.u];
        const ip_row *row = &ip_rows(p)[t.row];
        double value = row->lower / t.coefficient;
        if (ip_is_continuous(v) && row->lower == row->upper && isfinite(value))
            v->lower = v->upper = fmin(fmax(value, v->lower), v->upper);
    }
    free(sizes);
    return true;
}

/* `uses` counts each variable's terms up to 2, and is set to 0 for those that this takes. */
static void take_range_variables(integer_program *p, uint8_t *uses) {
    ip_term *terms = ip_terms(p);
    size_t kept = 0;
    for (size_t k = 0; k < ip_term_count(p); k++) {
        ip_term t = terms[k];
        const ip_variable *v = &ip_variables(p)[t.u];
        ip_row *row = t.row == IP_OBJECTIVE ? NULL : &ip_rows(p)[t.row];
        if (!ip_is_continuous(v) || uses[t.u] != 1 || !row || row->lower != row->upper) {
            terms[kept++] = t;
            continue;
        }
        ip_range_variable taken = {t.u, t.row, t.coefficient, row->lower};
        buffer_append(&p->range_variables, &taken, sizeof taken);
        row->lower -= fmax(t.coefficient * v->lower, t.coefficient * v->upper);
        row->upper -= fmin(t.coefficient * v->lower, t.coefficient * v->upper);
        uses[t.u] = 0;
    }
    p->terms.size = kept * sizeof *terms;
}

static bool refuse_continuous(integer_program *p, const uint8_t *uses, fault *f) {
    int32_t first = -1, count = 0;
    for (int32_t i = 0; i < p->variable_names.count; i++) {
        if (ip_is_continuous(&ip_variables(p)[i]) && uses[i] && count++ == 0) first = i;
    }
    if (count == 0) return true;
    char others[32] = "";
    if (count > 1) snprintf(others, sizeof others, ", like %d more", count - 1);
    return fault_in_line(
        f, ip_variables(p)[first].line, 0,
        "the variable \"%.60s\" is continuous%s; only binary, integer and fixed "
        "variables are supported, so declare it as one of those or use a MIP solver",
        id_list_name(&p->variable_names, first), others);
}

static bool settle_continuous(integer_program *p, fault *f) {
    uint8_t *uses = fix_by_equations(p) ? calloc((size_t)p->variable_names.count, 1) : NULL;
    if (!uses) return fault_no_memory(f);
    for (size_t k = 0; k < ip_term_count(p); k++) {
        const ip_term *t = &ip_terms(p)[k];
        uses[t->u] = uses[t->u] ? 2 : 1;
        if (t->v != IP_NO_VARIABLE) uses[t->u] = uses[t->v] = 2;
    }
    for (int32_t i = 0; i < p->variable_names.count; i++) {
        ip_variable *v = &ip_variables(p)[i];
        if (!uses[i] && ip_is_continuous(v))
            v->lower = v->upper = fmin(fmax(0, v->lower), v->upper);
    }
    take_range_variables(p, uses);
    bool ok = p->range_variables.failed ? fault_no_memory(f) : refuse_continuous(p, uses, f);
    free(uses);
    return ok;
}

bool ip_finish(integer_program *p, const line_reader *l) {
    fault *f = l->fault;
    if (p->terms.failed || p->scratch.failed) return fault_no_memory(f);
    if (p->variable_names.count == 0)
        return fault_in_line(f, l->line, 0, "the model has no variables");
    for (int32_t i = 0; i < p->variable_names.count; i++) {
        if (!settle_bounds(&ip_variables(p)[i], id_list_name(&p->variable_names, i), f))
            return false;
    }
    for (int32_t i = 0; i < p->row_names.count; i++) {
        const ip_row *row = &ip_rows(p)[i];
        if (row->lower <= row->upper && row->lower < INFINITY && row->upper > -INFINITY) continue;
        return fault_in_line(f, row->line, 0,
                             "the constraint \"%.60s\" allows no value: its range "
                             "is from %.15g to %.15g",
                             id_list_name(&p->row_names, i), row->lower, row->upper);
    }
    return settle_continuous(p, f);
}

double ip_evaluate(const integer_program *p, const double *x, double *sums) {
    double objective = 0;
    for (size_t k = 0; k < ip_term_count(p); k++) {
        const ip_term *t = &ip_terms(p)[k];
        double *sum = t->row == IP_OBJECTIVE ? &objective : &sums[t->row];
        *sum += t->coefficient * x[t->u] * (t->v == IP_NO_VARIABLE ? 1 : x[t->v]);
    }
    return objective + p->offset;
}

size_t ip_bytes(const integer_program *p) {
    return id_list_bytes(&p->variable_names) + id_list_bytes(&p->row_names) + p->variables.size +
           p->rows.size + p->terms.size + p->range_variables.size;
}

void ip_free(integer_program *p) {
    id_list_free(&p->variable_names);
    id_list_free(&p->row_names);
    buffer *lists[] = {&p->variables, &p->rows, &p->terms, &p->range_variables, &p->scratch};
    for (size_t i = 0; i < sizeof lists / sizeof(buffer *); i++) buffer_free(lists[i]);
}
