#include "core/mcmc/solutions.h"

#include <math.h>
#include <string.h>

solutions solutions_new(const target *t, int capacity, arena *memory) {
    solutions s = {.target = t, .capacity = capacity};
    s.items = ARENA_ARRAY(memory, solution, capacity);
    double *states = ARENA_ARRAY(memory, double, (size_t)capacity * t->state_length);
    if (memory->failed) return s;
    for (int i = 0; i < capacity; i++) s.items[i].state = states + (size_t)i * t->state_length;
    return s;
}

double solutions_bar(const solutions *s) {
    return s->count < s->capacity ? INFINITY : s->items[s->count - 1].energy;
}

bool solutions_want(const solutions *s, double energy) {
    return energy < solutions_bar(s);
}

static bool is_same(const target *t, const double *a, const double *b) {
    if (t->type->same_state) return t->type->same_state(t, a, b);
    for (size_t i = 0; i < t->state_length; i++) {
        if (a[i] != b[i]) return false;
    }
    return true;
}

void solutions_offer(solutions *s, const double *state, double energy) {
    if (!solutions_want(s, energy)) return;
    int place = 0;
    while (place < s->count && !is_same(s->target, s->items[place].state, state)) place++;
    if (place < s->count && s->items[place].energy <= energy) return;
    if (place == s->capacity) place--;
    if (place == s->count) s->count++;
    solution entry = {energy, s->items[place].state};
    memcpy(entry.state, state, s->target->state_length * sizeof *state);
    for (; place > 0 && s->items[place - 1].energy > energy; place--) {
        s->items[place] = s->items[place - 1];
    }
    s->items[place] = entry;
}

void solutions_copy(solutions *to, const solutions *from) {
    to->count = from->count;
    for (int i = 0; i < from->count; i++) {
        to->items[i].energy = from->items[i].energy;
        memcpy(to->items[i].state, from->items[i].state, to->target->state_length * sizeof(double));
    }
}

void solutions_transfer(solutions *s, archive *a) {
    ARCHIVE_VALUE(a, s->count);
    if (!archive_require(a, s->count >= 0 && s->count <= s->capacity)) return;
    for (int i = 0; i < s->count; i++) {
        ARCHIVE_VALUE(a, s->items[i].energy);
        ARCHIVE_ARRAY(a, s->items[i].state, s->target->state_length);
    }
}
