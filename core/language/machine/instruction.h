/* instruction.h: the machine's instruction set.
 *
 * Values live in numbered slots. Slots from 0 up are active: they have adjoints, which are cleared
 * before the reverse pass. Constants, partials and values with no derivative have negative
 * slots. */
#pragma once

#include "core/language/machine/kernels.h"
#include "core/language/machine/machine.h"

enum { SLOT_ZERO = -1, SLOT_ONE = -2, SLOT_UNUSED = -3, NO_SLOT = INT32_MIN };

/* An instruction's operand: consecutive slots from `slot` if `varies`, and else that one
 * broadcast. */
typedef struct {
    int32_t slot;
    bool varies;
} source;

typedef enum {
    STEP_SET,      /* out = c + a * b */
    STEP_CHAIN,    /* out = c + a * the result of the step before */
    STEP_CONTINUE, /* out = the result of the step before + a * b */
    STEP_LESS,     /* out = a < b */
    STEP_SELECT,   /* out = a ? b : c, where no derivative is wanted */
    STEP_EXP,      /* out = exp(a) */
    STEP_LOG,      /* out = log(a), and its partial in b */
    STEP_INVERSE,  /* out = 1 / a, and its partial in b */
    STEP_APPLY,    /* runs applications[a] */
} step_kind;

typedef struct {
    int32_t kind, out, a, b, c;
} step;

/* A scalar call of a primitive. Its partials go to consecutive slots from `partials`. */
typedef struct {
    const primitive *primitive;
    int32_t in[MAX_ARITY], partials;
    unsigned wanted;
} application;

/* Where a step finds adjoints[from]: in memory, or in a register that the step before it left. */
typedef enum { ADJOINT_LOAD, ADJOINT_LAST_READ, ADJOINT_LAST_WRITTEN } adjoint_source;

/* A scalar step of the reverse pass: adjoints[to] += adjoints[from] * values[partial]. */
typedef struct {
    int32_t kind, from, to, partial;
} adjoint_step;

/* A list of slots is stored one by one, or run-length encoded if that is much shorter. */
typedef struct {
    source from;
    int32_t count;
} slot_run;

typedef struct {
    const int32_t *slots;
    const slot_run *runs;
    int32_t count; /* of slots, or of runs */
} slot_list;

/* See paths.h. Elements count from 1, and element 0 is the empty path. `weight` is a slot. */
typedef struct {
    int32_t from, weight;
} path_edge;

typedef enum {
    DO_STEPS,
    DO_MAP,          /* out = the kernel, or else the primitive, of `in` */
    DO_TOTAL,        /* `total` = the sum of what that would write */
    DO_MULTIPLY_ADD, /* out = in[0] + in[1] * in[2] */
    DO_DOT,          /* out = in[0] + the sum of in[1] * in[2] */
    DO_MATRIX,       /* out = in[0] + matrix * the listed slots */
    DO_GATHER,       /* out = the listed slots */
    DO_RECURRENCE,   /* out[k] += in[0] * out[k - 1], for each k in turn */
    DO_PATHS,        /* out = the sums over paths, with the share of each edge in in[0] */
    DO_CALL,         /* out = the routine of in[0] */
    DO_PLATE,        /* out = the plate of in[0], with its gradient in in[1] */
    DO_PLATE_MAP,    /* out = its value in each row */
    /* The reverse pass. `out` and in[0] refer to adjoints, and in[1] to values. */
    REVERSE_STEPS,
    REVERSE_EACH,       /* out += scale * in[0] * in[1] */
    REVERSE_TOTAL,      /* out += scale * the sum of in[0] * in[1] */
    REVERSE_MATRIX,     /* the listed adjoints += transpose(matrix) * out */
    REVERSE_GATHER,     /* the listed adjoints += out */
    REVERSE_RECURRENCE, /* runs backward; here in[0] is a value */
    REVERSE_PATHS,
    REVERSE_CALL,
    REVERSE_PLATE_MAP, /* in[0] += the gradient, by way of in[1] */
} instruction_kind;

typedef struct {
    instruction_kind kind;
    int32_t count, out;
    source in[MAX_ARITY];
    union {
        int32_t first; /* index into `steps` or `adjoint_steps` */
        double scale;
        struct {
            map_kernel *kernel;
            const primitive *primitive;
            int32_t partials[MAX_ARITY]; /* NO_SLOT where it is not wanted */
            total_kernel *adder;
            int32_t total;
        };
        struct {
            slot_list list;
            const double *matrix;
        };
        const routine_call *call;
        const path_edge *edges; /* two for each element */
    };
} instruction;

/* Constants that are loaded into slots when a machine_state is made. */
typedef struct {
    int32_t slot, count;
    const double *numbers; /* NULL for the single constant `number` */
    double number;
} preset;

struct machine {
    const kernel_table *kernels;
    LIST_OF(instruction) forward, reverse; /* `reverse` runs from last to first */
    LIST_OF(step) steps;
    LIST_OF(application) applications;
    LIST_OF(adjoint_step) adjoint_steps;
    LIST_OF(preset) presets;
    slot_list outputs;
    int32_t lowest_slot, slot_end;
    int64_t work;
    int pieces;
    double nanoseconds;
};
