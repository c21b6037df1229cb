#include "core/language/ceilings.h"
#include "core/language/machine/building.h"

#include <math.h>
#include <string.h>

int32_t new_slots(builder *b, int64_t count, bool active) {
    machine *m = b->m;
    escape_require_room(b->g->escape,
                        (double)(m->slot_end + count - m->lowest_slot) * sizeof(double),
                        MAX_GRAPH_BYTES, "one evaluation needs");
    if (count == 1) return active ? m->slot_end++ : --m->lowest_slot;
    if (!active)
        return m->lowest_slot = (int32_t) - (whole_blocks(-m->lowest_slot) + whole_blocks(count));
    int32_t first = (int32_t)whole_blocks(m->slot_end);
    m->slot_end = first + (int32_t)whole_blocks(count);
    return first;
}

int32_t constant_slot(builder *b, double number) {
    if (number == 0 || number == 1) return number == 0 ? SLOT_ZERO : SLOT_ONE;
    const preset *last = b->m->presets.count ? &b->m->presets.at[b->m->presets.count - 1] : NULL;
    if (last && !last->numbers && last->number == number) return last->slot;
    int32_t slot = new_slots(b, 1, false);
    LIST_ADD(b->kept, b->m->presets, (preset){slot, 1, NULL, number});
    return slot;
}

static bool same_number(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

source constant_source(builder *b, const double *numbers, int32_t count) {
    int32_t same = 1;
    while (same < count && same_number(numbers[same], numbers[0])) same++;
    if (same == count) return (source){constant_slot(b, numbers[0])};
    const double *copy =
        memcpy(SCRATCH_ARRAY(b->kept, double, count), numbers, count * sizeof *numbers);
    int32_t slot = new_slots(b, count, false);
    LIST_ADD(b->kept, b->m->presets, (preset){slot, count, copy});
    return (source){slot, true};
}

/* A stretch never has slots on both sides of 0. */
static stretch stretch_at(const int32_t *slots, int32_t left) {
    stretch s = {{slots[0], left == 1 || slots[1] != slots[0]}, 1};
    while (s.count < left && slots[s.count] == slots[0] + (s.from.varies ? s.count : 0) &&
           (slots[s.count] < 0) == (slots[0] < 0)) {
        s.count++;
    }
    return s;
}

slot_list list_slots(builder *b, const int32_t *slots, int32_t count, bool one_by_one) {
    enum { WORTH_A_STRETCH = 10 };
    int32_t stretches = 0;
    for (int32_t at = 0; at < count; at += stretch_at(slots + at, count - at).count) stretches++;
    if (one_by_one || stretches * (int64_t)WORTH_A_STRETCH >= count) {
        return (slot_list){
            memcpy(SCRATCH_ARRAY(b->kept, int32_t, count), slots, count * sizeof *slots),
            .count = count};
    }
    stretch *list = SCRATCH_ARRAY(b->kept, stretch, stretches);
    for (int32_t k = 0, at = 0; k < stretches; at += list[k++].count)
        list[k] = stretch_at(slots + at, count - at);
    return (slot_list){.stretches = list, .count = stretches};
}

source gather_slots(builder *b, const int32_t *slots, int32_t count, bool may_repeat) {
    stretch first = stretch_at(slots, count);
    if (first.count == count && (first.from.varies || may_repeat)) return first.from;
    bool active = false;
    for (int32_t k = 0; k < count; k++) active |= slots[k] >= 0;
    instruction i = {DO_GATHER, count, new_slots(b, count, active),
                     .list = list_slots(b, slots, count, false)};
    emit(b, i, (i.list.slots ? 0.8 : 0.3) * count);
    i.kind = UNDO_GATHER;
    if (active) emit_reverse(b, i);
    return (source){i.out, true};
}

void emit(builder *b, instruction i, double nanoseconds) {
    enum { NANOSECONDS_TO_START = 8 };
    b->m->nanoseconds += NANOSECONDS_TO_START + nanoseconds;
    LIST_ADD(b->kept, b->m->forward, i);
}

void emit_reverse(builder *b, instruction i) {
    LIST_ADD(b->kept, b->m->reverse, i);
}

void emit_pulls(builder *b, int32_t count, source from, source to, source partial, double scale) {
    if (from.slot < 0 || to.slot < 0) return;
    emit_reverse(
        b,
        (instruction){
            to.varies ? UNDO_EACH : UNDO_TOTAL, count, to.slot, {from, partial}, .scale = scale});
}

void emit_step(builder *b, step s) {
    machine *m = b->m;
    if (!m->forward.count || m->forward.at[m->forward.count - 1].kind != DO_STEPS) {
        emit(b, (instruction){DO_STEPS, .first = m->steps.count}, 0);
    } else if (s.kind == STEP_SET) {
        int32_t last = m->steps.at[m->steps.count - 1].out;
        if (s.a == last) s = (step){s.kind, s.out, s.b, s.a, s.c};
        s.kind = s.b == last ? STEP_CHAIN : s.c == last ? STEP_CONTINUE : STEP_SET;
    }
    m->forward.at[m->forward.count - 1].count++;
    m->nanoseconds += s.kind < STEP_EXP ? 2 : 10;
    LIST_ADD(b->kept, m->steps, s);
}

void emit_pull(builder *b, int32_t from, int32_t to, int32_t partial) {
    machine *m = b->m;
    if (from < 0 || to < 0) return;
    if (!m->reverse.count || m->reverse.at[m->reverse.count - 1].kind != UNDO_STEPS) {
        emit_reverse(b, (instruction){UNDO_STEPS, .first = m->pulls.count});
    } else {
        pull *next = &m->pulls.at[m->pulls.count - 1];
        next->kind = next->from == to     ? PULL_FOLLOWS
                     : next->from == from ? PULL_REPEATS
                                          : PULL_LOADS;
    }
    m->reverse.at[m->reverse.count - 1].count++;
    LIST_ADD(b->kept, m->pulls, (pull){PULL_LOADS, from, to, partial});
}

void emit_multiply_add(builder *b, int32_t out, int32_t base, int32_t x, int32_t y) {
    bool follows = base == out && out > 0 && (x == out - 1 || y == out - 1);
    if (follows && join_recurrence(b, out, x == out - 1 ? y : x)) return;
    emit_step(b, (step){STEP_SET, out, x, y, base});
    /* The pull toward the step before comes last in reverse, for the next to follow on from. */
    step made = b->m->steps.at[b->m->steps.count - 1];
    if (base != out && made.kind == STEP_CONTINUE) emit_pull(b, out, base, SLOT_ONE);
    emit_pull(b, out, made.b, made.a);
    emit_pull(b, out, made.a, made.b);
    if (base != out && made.kind != STEP_CONTINUE) emit_pull(b, out, base, SLOT_ONE);
}
