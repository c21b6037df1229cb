/* building.h: what the parts of machine_build share. */
#pragma once

#include "core/language/machine/instruction.h"
#include "core/language/machine/schedule.h"

typedef struct {
    int32_t slot;  /* NO_SLOT until it has been computed */
    int32_t batch; /* the same for nodes that were computed as one vector; else 0 */
    int32_t users;
    /* From 1, the same for nodes that one long sum alone uses, with one factor. Only their total is
     * needed: it is given to one of them, and the others are 0. */
    int32_t addend;
    int32_t destiny; /* the `addend` of the logarithm that alone uses this, however indirectly */
    int32_t mark;    /* for whoever is at work, who leaves it 0 */
    bool active;     /* it has a derivative */
    bool fusable;    /* a product whose one user is a sum, so that one step can do both */
    bool started;    /* a sum whose slot holds its terms from earlier stages, and awaits the rest */
} placement;

typedef struct {
    const graph *g;
    machine *m;
    scratch *kept, *memory;
    schedule plan;
    placement *nodes;
    int32_t batches;
    scalar last_multiple; /* that a fused product needed; a recurrence needs the same one again */
    int32_t last_multiple_slot;
} builder;

/* emit.c: slots and instructions. A slot from 0 up gets a derivative. */

/* One slot, or whole blocks of them. */
int32_t new_slots(builder *b, int64_t count, bool active);
int32_t constant_slot(builder *b, double number);
source constant_source(builder *b, const double *numbers, int32_t count);
slot_list list_slots(builder *b, const int32_t *slots, int32_t count, bool one_by_one);
/* The slots as a strand, by way of a copy if they do not lie so. */
source gather_slots(builder *b, const int32_t *slots, int32_t count, bool may_repeat);
/* `nanoseconds` is a rough cost, with that of the reverse. */
void emit(builder *b, instruction i, double nanoseconds);
void emit_reverse(builder *b, instruction i);
/* In reverse, adds scale * adjoints[from] * values[partial] to the adjoints `to`, if they exist. */
void emit_pulls(builder *b, int32_t count, source from, source to, source partial, double scale);
void emit_step(builder *b, step s);
void emit_pull(builder *b, int32_t from, int32_t to, int32_t partial);
/* out = base + x * y as a step, with its reverse. */
void emit_multiply_add(builder *b, int32_t out, int32_t base, int32_t x, int32_t y);

/* recurrence.c. Takes the step out += factor * (the slot before out) into one instruction with the
 * like steps that came just before it. False if there are too few of those. */
bool join_recurrence(builder *b, int32_t out, int32_t factor);

/* build.c. Computes a fusable product that has been put off. */
int32_t slot_of(builder *b, scalar x);

/* arrange.c: like nodes, in batches and in an order that need few gathers. */
typedef struct {
    const int32_t *ids, *sizes;
    int32_t batch_count;
} arrangement;

arrangement arrange_group(builder *b, const int32_t *ids, int32_t count);

/* maps.c: a primitive of many nodes at once. */
void build_map(builder *b, const int32_t *ids, int32_t count);
source gather_operands(builder *b, const scalar *x, int32_t count, bool may_repeat);
static inline bool is_product(operation op) {
    return op == OP_MULTIPLY || op == OP_SQUARE;
}
static inline bool is_costly(operation op) {
    return op >= OP_EXP && op <= OP_NORMAL_QUANTILE && op != OP_ABS;
}

/* sums.c */
void build_sum(builder *b, int32_t id);
/* With `start_only`, just the terms from earlier stages. */
void build_sums(builder *b, const int32_t *ids, int32_t count, bool start_only);
bool is_from_earlier_stage(const builder *b, int32_t user, scalar operand);
