/* workshop.h: what programs and formulas share: all that one compilation, or one interpreter, works
 * with. It holds pointers to itself, so it must not move. */
#pragma once

#include "core/language/machine/machine.h"
#include "core/language/walk/walker.h"

typedef struct {
    escape escape;
    scratch memory;
    graph graph, tidy;
    walker walker;
    order_memory orders;
} workshop;

/* `w` is zeroed. */
void workshop_open(workshop *w, run *r);
void workshop_close(workshop *w);
/* Roughly the most that its work has taken. */
size_t workshop_bytes(const workshop *w);

/* A checked tree with its data. Read-only once it is made. */
typedef struct {
    scratch memory; /* holds these, and the machines */
    tree tree;
    const variable *known;
} checked_source;

/* Makes `c`, which is zeroed, ready for the parser. */
void workshop_begin(workshop *w, checked_source *c);
/* Reads the data, and runs `transformed data`. */
void workshop_read_data(workshop *w, checked_source *c, const datum *data, int count,
                        const char *pointer, uint64_t seed);

typedef enum { WALK_TO_COMPILE, WALK_TO_INTERPRET } walk_purpose;

/* Starts the walker afresh, and forgets all that earlier walks made. */
walker *workshop_start_walk(workshop *w, const checked_source *c, walk_purpose purpose);
/* Walks blocks `first` to `last`. False if they cannot be compiled; mistakes escape. */
bool workshop_try_blocks(workshop *w, block_kind first, block_kind last);
/* Appends the elements of a block's own variables, and returns the end. */
scalar *workshop_collect(workshop *w, block_kind block, scalar *end);
/* Overwrites the roots, and forgets all but the first nodes of the graph. The tidy graph stays in
 * the workshop until the next call. */
const machine *workshop_build(workshop *w, checked_source *c, scalar *roots, int64_t count,
                              int32_t differentiable, int32_t kept_nodes);
