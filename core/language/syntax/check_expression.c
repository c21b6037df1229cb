/* The types of variables, indexes and literals. */
#include "core/language/syntax/check.h"

#include <math.h>

symbol_entry *check_symbol(checker *k, const char *name) {
    sandbox_count(k->sandbox, 1);
    int32_t number = intern_name(&k->names, name);
    if (number == k->symbols.count) LIST_ADD(k->tree->memory, k->symbols, (symbol_entry){0});
    return &k->symbols.at[number];
}

/* A local variable cannot hide another, so only a name's last declaration can be in scope. */
declaration *check_lookup(checker *k, const char *name) {
    int32_t place = check_symbol(k, name)->place;
    declaration *d = place < k->scope.count ? k->scope.at[place] : NULL;
    return d && strcmp(d->name, name) == 0 ? d : NULL;
}

_Noreturn void check_unknown(checker *k, text_position at, const char *what, const spelling *s) {
    if (!s->nearest) sandbox_error(k->sandbox, at, "unknown %s '%s'", what, s->typed);
    sandbox_error(k->sandbox, at, "unknown %s '%s'; did you mean '%s'?", what, s->typed,
                  s->nearest);
}

static type type_of_datum(const datum *d) {
    bool whole = true;
    for (int64_t k = d->flaw ? 0 : shape_count(&d->shape); whole && k-- > 0;) {
        whole = fabs(d->values[k]) <= INT32_MAX && d->values[k] == floor(d->values[k]);
    }
    int rank = d->flaw ? 0 : d->shape.rank;
    if (whole) return type_of(BASE_INT, rank);
    return rank >= 2 ? type_of(BASE_MATRIX, rank - 2) : type_of(rank ? BASE_VECTOR : BASE_REAL, 0);
}

static const declaration *adopt_datum(checker *k, const expression *e) {
    symbol_entry *entry = check_symbol(k, e->name);
    if (entry->adopted || !entry->datum) return entry->adopted;
    declaration *d = tree_declare(k->tree, BLOCK_DATA, e->name, false, 0)->variable;
    d->datum = entry->datum;
    d->type = type_of_datum(d->datum);
    d->block = BLOCK_DATA;
    d->outermost = true;
    d->slot = k->tree->slot_count++;
    return entry->adopted = d;
}

static type check_variable(checker *k, expression *e) {
    e->variable = check_lookup(k, e->name);
    if (!e->variable) e->variable = adopt_datum(k, e);
    if (!e->variable) {
        builtin b;
        type result;
        if (library_find(e->name, &b) &&
            signature_match(builtin_signatures(&b).text, NULL, 0, &result)) {
            sandbox_error(k->sandbox, e->at, "'%s' is a function: write %s()", e->name, e->name);
        }
        spelling s = {.typed = e->name};
        for (int n = 0; n < k->scope.count; n++) {
            if (k->scope.at[n]->name[0]) spelling_offer(&s, k->scope.at[n]->name);
        }
        for (int n = 0; n < k->implicit_count; n++) spelling_offer(&s, k->implicit[n].name);
        check_unknown(k, e->at, "variable", &s);
    }
    if (k->needs_data && e->variable->block > BLOCK_TRANSFORMED_DATA) {
        sandbox_error(k->sandbox, e->at, "%s can depend only on data, and '%s' is not data",
                      k->needs_data, e->name);
    }
    return e->variable->type;
}

void check_integer(checker *k, expression *e, const char *what) {
    if (type_is(check_expression(k, e), BASE_INT)) return;
    sandbox_error(k->sandbox, e->at, "%s must be int, not %s", what, value_type_name(e->type).text);
}

void check_scalar(checker *k, expression *e, const char *what) {
    if (type_is_scalar(check_expression(k, e))) return;
    sandbox_error(k->sandbox, e->at, "%s must be int or real, not %s", what,
                  value_type_name(e->type).text);
}

/* Returns whether the index takes one element rather than several. */
static bool check_one_index(checker *k, expression *index) {
    if (index->kind == EXPRESSION_RANGE) {
        for (int end = 0; end < 2; end++) {
            if (index->operands.at[end]) check_integer(k, index->operands.at[end], "an index");
        }
        return false;
    }
    type t = check_expression(k, index);
    if (t.base != BASE_INT || t.arrays > 1) {
        sandbox_error(k->sandbox, index->at, "an index must be int or array[] int, not %s",
                      value_type_name(t).text);
    }
    return t.arrays == 0;
}

/* Rewrites x[i][j] as x[i, j], which is faster and can be assigned to. */
static void merge_indexes(checker *k, expression *e) {
    const expression *inner = e->operands.at[0];
    if (inner->kind != EXPRESSION_INDEX) return;
    expression_list merged = {0};
    for (int n = 0; n < inner->operands.count; n++) {
        if (n > 0 && !type_is(inner->operands.at[n]->type, BASE_INT)) return;
        LIST_ADD(k->tree->memory, merged, inner->operands.at[n]);
    }
    for (int n = 1; n < e->operands.count; n++)
        LIST_ADD(k->tree->memory, merged, e->operands.at[n]);
    e->operands = merged;
}

static type check_index(checker *k, expression *e) {
    const expression *container = e->operands.at[0];
    type whole = check_expression(k, e->operands.at[0]), part = whole;
    int count = e->operands.count - 1;
    if (count > type_rank(whole)) {
        sandbox_error(k->sandbox, e->at, "too many indexes: %s is %s, which takes %d",
                      container->kind == EXPRESSION_VARIABLE ? container->name : "this",
                      value_type_name(whole).text, type_rank(whole));
    }
    bool single[MAX_RANK] = {0};
    for (int axis = 0; axis < count; axis++) {
        single[axis] = check_one_index(k, e->operands.at[axis + 1]);
        if (axis < whole.arrays) part.arrays -= single[axis];
    }
    if (whole.base == BASE_MATRIX) {
        static const base_type LEFT[2][2] = {{BASE_MATRIX, BASE_VECTOR},
                                             {BASE_ROW_VECTOR, BASE_REAL}};
        part.base = LEFT[single[whole.arrays]][single[whole.arrays + 1]];
    } else if (whole.base > BASE_REAL && single[whole.arrays]) {
        part.base = BASE_REAL;
    }
    merge_indexes(k, e);
    e->all_scalars = type_is_scalar(part);
    return part;
}

/* `a`, with reals for those of its integers where `b` has reals. */
static type promoted(checker *k, type a, type b) {
    if (!a.members || a.member_count != b.member_count) return value_type_accepts(b, a) ? b : a;
    type *members = SCRATCH_ARRAY(k->tree->memory, type, a.member_count);
    for (int m = 0; m < a.member_count; m++) members[m] = promoted(k, a.members[m], b.members[m]);
    a.members = members;
    return a;
}

/* The type that all operands from `first` on can be promoted to. */
static type common_type(checker *k, const expression *e, int first, const char *what) {
    type common = check_expression(k, e->operands.at[first]);
    for (int n = first + 1; n < e->operands.count; n++) {
        type next = check_expression(k, e->operands.at[n]);
        type both = promoted(k, common, next);
        if (value_type_accepts(both, next)) {
            common = both;
            continue;
        }
        sandbox_error(k->sandbox, e->operands.at[n]->at, "%s must have one type, not %s and %s",
                      what, value_type_name(common).text, value_type_name(next).text);
    }
    return common;
}

static type check_literal(checker *k, const expression *e) {
    if (e->operands.count == 0) return type_of(BASE_ROW_VECTOR, 0);
    type element = common_type(k, e, 0, "the elements");
    if (e->kind == EXPRESSION_ARRAY) {
        if (value_type_depth(element) < MAX_RANK) return type_in_arrays(element, 1);
        sandbox_error(k->sandbox, e->at, "a type may have at most %d indexes", MAX_RANK);
    }
    if (type_is_scalar(element)) return type_of(BASE_ROW_VECTOR, 0);
    if (type_is(element, BASE_ROW_VECTOR)) return type_of(BASE_MATRIX, 0);
    sandbox_error(k->sandbox, e->at, "[ ] holds numbers or row vectors, not %s",
                  value_type_name(element).text);
}

static type type_of_expression(checker *k, expression *e) {
    switch (e->kind) {
    case EXPRESSION_VARIABLE: return check_variable(k, e);
    case EXPRESSION_BUILTIN: return check_call(k, e, false);
    case EXPRESSION_INDEX: return check_index(k, e);
    case EXPRESSION_AND:
    case EXPRESSION_OR:
        check_scalar(k, e->operands.at[0], "a condition");
        check_scalar(k, e->operands.at[1], "a condition");
        return type_of(BASE_INT, 0);
    case EXPRESSION_CHOICE:
        check_scalar(k, e->operands.at[0], "a condition");
        return common_type(k, e, 1, "both sides of ? :");
    case EXPRESSION_ARRAY:
    case EXPRESSION_ROW: return check_literal(k, e);
    case EXPRESSION_TUPLE: return check_tuple(k, e);
    case EXPRESSION_MEMBER: return check_member(k, e);
    case EXPRESSION_TARGET:
        if (check_may_change_target(k) || k->block == BLOCK_TRANSFORMED_PARAMETERS)
            return type_of(BASE_REAL, 0);
        sandbox_error(
            k->sandbox, e->at,
            "target() is only for the model, transformed parameters and functions that end in _lp");
    default: return e->type;
    }
}

type check_expression(checker *k, expression *e) {
    if (e->number_in_text) return e->type;
    e->number_in_text = ++k->expressions;
    e->type = type_of_expression(k, e);
    if (e->type.base == BASE_VOID)
        sandbox_error(k->sandbox, e->at, "'%s' returns no value", e->name);
    if (e->type.base == BASE_TUPLE && !e->expansion) check_expand_tuple(k, e);
    return e->type;
}
