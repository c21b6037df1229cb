#include "core/language/machine/building.h"

enum {
    FEWEST_SORTED = 24,
    FEWEST_APART = 64, /* nodes that are worth a batch of their own, to save a gather */
};

/* Of the operand that has the fewest users, since that is the one that can be read in a row. */
static int32_t leading_slot(const builder *b, int32_t id) {
    const placement *leader = &b->nodes[0];
    const scalar *x = graph_operands(b->g, id);
    for (int32_t k = 0; k < b->g->nodes[id].count; k++) {
        const placement *p = &b->nodes[x[k].node];
        if (x[k].node && p->slot != NO_SLOT && (leader == b->nodes || p->users < leader->users))
            leader = p;
    }
    return leader->slot;
}

/* A radix sort whose digits are as large as the group, so that it takes linear time. */
static void sort_by_leading_slot(builder *b, const int32_t *ids, int32_t *order, int32_t count) {
    int32_t *slots = SCRATCH_ARRAY(b->memory, int32_t, count),
            *digits = SCRATCH_ARRAY(b->memory, int32_t, count);
    int32_t lowest = INT32_MAX, highest = INT32_MIN;
    bool sorted = true;
    for (int32_t n = 0; n < count; n++) {
        slots[n] = leading_slot(b, ids[n]);
        sorted &= slots[n] >= highest;
        if (slots[n] < lowest) lowest = slots[n];
        if (slots[n] > highest) highest = slots[n];
    }
    int bits = 32 - __builtin_clz(count);
    for (int shift = 0; !sorted && ((int64_t)highest - lowest) >> shift; shift += bits) {
        for (int32_t n = 0; n < count; n++)
            digits[n] = (slots[n] - lowest) >> shift & ((1 << bits) - 1);
        sort_by_key(order, count, digits, 1 << bits, b->memory);
    }
}

/* The same for nodes whose operands are the same much-used nodes, or lie in the same vectors. */
static uint64_t operand_pattern(const builder *b, int32_t id) {
    uint64_t pattern = (uint64_t)b->nodes[id].destiny << 32;
    const scalar *x = graph_operands(b->g, id);
    for (int32_t k = 0; k < b->g->nodes[id].count; k++) {
        if (is_constant(x[k]) && b->g->nodes[id].op == OP_SUM) continue;
        const placement *p = &b->nodes[x[k].node];
        int32_t from = p->users >= FEWEST_APART ? -x[k].node : p->batch + 1;
        pattern = (pattern + (uint32_t)from + 1) * 0x9e3779b97f4a7c15;
    }
    return pattern;
}

/* Numbers the common patterns from 1, and gives all the rare ones 0. Returns a bound on them. */
static int32_t find_parts(builder *b, const int32_t *ids, int32_t count, int32_t *part) {
    numbering patterns = {b->memory};
    for (int32_t n = 0; n < count; n++)
        part[n] = 1 + numbering_of(&patterns, operand_pattern(b, ids[n]));
    int32_t *sizes = SCRATCH_ZEROS(b->memory, int32_t, patterns.count + 1);
    for (int32_t n = 0; n < count; n++) sizes[part[n]]++;
    for (int32_t n = 0; n < count; n++) {
        if (sizes[part[n]] < FEWEST_APART) part[n] = 0;
    }
    return patterns.count + 1;
}

arrangement arrange_group(builder *b, const int32_t *ids, int32_t count) {
    int32_t *sizes = SCRATCH_ZEROS(b->memory, int32_t, count / FEWEST_APART + 1);
    if (count < FEWEST_SORTED) {
        sizes[0] = count;
        return (arrangement){ids, sizes, 1};
    }
    int32_t *order = SCRATCH_ARRAY(b->memory, int32_t, count),
            *part = SCRATCH_ZEROS(b->memory, int32_t, count);
    scratch_mark start = scratch_here(b->memory);
    for (int32_t n = 0; n < count; n++) order[n] = n;
    sort_by_leading_slot(b, ids, order, count);
    if (count >= 2 * FEWEST_APART)
        sort_by_key(order, count, part, find_parts(b, ids, count, part), b->memory);
    scratch_release(b->memory, start);
    arrangement a = {order, sizes};
    for (int32_t n = 0, last = -1; n < count; n++) {
        a.batch_count += part[order[n]] != last;
        last = part[order[n]];
        sizes[a.batch_count - 1]++;
        order[n] = ids[order[n]];
    }
    return a;
}
