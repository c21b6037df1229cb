/* ceilings.h: what keeps a program from hanging the daemon or exhausting its memory. */
#pragma once

enum {
    MAX_TEXT_BYTES = 1 << 20,
    MAX_NAME_BYTES = 100,
    MAX_NESTING = 200, /* of statements, brackets and operands within each other */
    MAX_CHAIN = 2000,  /* operators in a row, as in a + b + c */
    MAX_CALL_DEPTH = 200,
    MAX_STACK_BYTES = 1 << 20, /* of the C stack, however calls and nesting are combined */
    MAX_DIMENSION = 1000000,   /* elements of parameters */
    MAX_OUTPUTS = 4000000,
    /* A step is a statement, an operation, or one element of an operation on containers. */
    MAX_COMPILE_STEPS = 200000000,   /* in `transformed data`; and again in compiling the rest */
    MAX_EVALUATION_STEPS = 20000000, /* in one evaluation of a program that is not compiled */
    MAX_VALUE_BYTES = 1 << 30,       /* data, variables and temporaries: 16 bytes an element */
    MAX_GRAPH_BYTES = 1 << 30,       /* the operations that depend on parameters */
};
