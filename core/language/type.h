/* type.h: the types of the language. Sizes and constraints are no part of a type. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    BASE_VOID,
    BASE_INT,
    BASE_REAL,
    BASE_VECTOR,
    BASE_ROW_VECTOR,
    BASE_MATRIX
} base_type;

typedef struct {
    uint8_t base;   /* a base_type */
    uint8_t arrays; /* how many array dimensions lie around it */
} type;

static inline type type_of(base_type base, int arrays) {
    return (type){(uint8_t)base, (uint8_t)arrays};
}
static inline bool type_is(type t, base_type base) {
    return t.base == base && t.arrays == 0;
}
static inline bool type_equals(type a, type b) {
    return a.base == b.base && a.arrays == b.arrays;
}
static inline bool type_is_scalar(type t) {
    return type_is(t, BASE_INT) || type_is(t, BASE_REAL);
}
/* How many indexes reach a number. */
static inline int type_rank(type t) {
    return t.arrays + (t.base == BASE_MATRIX ? 2 : t.base >= BASE_VECTOR);
}
/* Whether a value of type `given` can stand where `wanted` is: integers turn into reals. */
static inline bool type_accepts(type wanted, type given) {
    return wanted.arrays == given.arrays &&
           (wanted.base == given.base || (wanted.base == BASE_REAL && given.base == BASE_INT));
}

typedef struct {
    char text[32];
} type_name;

/* As Stan writes it: "array[,] real". */
type_name name_of_type(type t);
