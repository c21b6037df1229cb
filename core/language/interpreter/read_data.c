/* Binds the variables of the data block to the given data, and checks them. */
#include "core/language/interpreter/eval.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const datum *find_datum(interpreter *it, const declaration *d) {
    sandbox_count(it->sandbox, it->data_count);
    for (int k = 0; k < it->data_count; k++) {
        if (strcmp(it->data[k].name, d->name) == 0) return &it->data[k];
    }
    return NULL;
}

static _Noreturn void refuse_missing(interpreter *it, const declaration *d) {
    spelling s = {.typed = d->name};
    for (int k = 0; k < it->data_count; k++) {
        bool declared = false;
        const statement_list *block = &it->tree->blocks[BLOCK_DATA];
        sandbox_count(it->sandbox, block->count);
        for (int n = 0; n < block->count; n++) {
            declared |= strcmp(block->at[n]->variable->name, it->data[k].name) == 0;
        }
        if (!declared) spelling_offer(&s, it->data[k].name);
        const char *shorter = it->data[k].name, *longer = d->name;
        while (*shorter && *shorter == *longer) shorter++, longer++;
        if (!*shorter && *longer == '.') {
            sandbox_throw(it->sandbox, FAULT_INVALID, "invalid_data",
                          "'%s' is declared as a tuple, but the data has no object there with the "
                          "keys \"1\", \"2\" and so on",
                          it->data[k].name);
        }
    }
    sandbox_throw(it->sandbox, FAULT_INVALID, "invalid_data",
                  s.nearest ? "the data has no '%s'; is it '%s'?" : "the data has no '%s'", d->name,
                  s.nearest);
}

/* R writes an array of one element as a bare number. */
static bool fits(const datum *given, const value *v) {
    if (v->count == 0) return shape_count(&given->shape) == 0;
    return same_shape(&given->shape, &v->shape) || (given->shape.rank == 0 && v->count == 1);
}

void eval_read_datum(interpreter *it, const declaration *d, value *v) {
    const char *outer = it->sandbox->pointer;
    if (it->data_pointer) {
        size_t size = strlen(it->data_pointer) + strlen(d->name) + 2;
        char *pointer = SCRATCH_ARRAY(it->memory, char, size);
        /* The member x.2 of a tuple is somewhere within x. */
        snprintf(pointer, size, "%s/%.*s", it->data_pointer, (int)strcspn(d->name, "."), d->name);
        it->sandbox->pointer = pointer;
    }
    const datum *given = d->datum ? d->datum : find_datum(it, d);
    if (!given && v->count > 0) refuse_missing(it, d);
    if (given && given->flaw) {
        sandbox_throw(it->sandbox, FAULT_INVALID, "invalid_data", "the data '%s' %s", d->name,
                      given->flaw);
    }
    if (given && !fits(given, v)) {
        sandbox_throw(it->sandbox, FAULT_INVALID, "invalid_data",
                      "'%s' is declared as %s%s, but the data has %s%s", d->name,
                      v->shape.rank ? "size " : "", value_shape_name(&v->shape).text,
                      given->shape.rank ? "size " : "", value_shape_name(&given->shape).text);
    }
    for (int64_t k = 0; given && k < v->count; k++) {
        double x = given->values[k];
        if (d->type.base == BASE_INT && !(fabs(x) <= INT32_MAX && x == floor(x))) {
            sandbox_throw(it->sandbox, FAULT_INVALID, "invalid_data",
                          "%s is %.15g, but must be an integer of 32 bits",
                          value_element_name(d->name, &v->shape, v->shape.rank, k).text, x);
        }
        v->at[k] = constant(x);
    }
    transform_check(it, d, v);
    it->sandbox->pointer = outer;
}
