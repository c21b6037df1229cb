#include "core/spin/sample/lifted.h"

const double *lifted_corrections(int32_t count, arena *memory) {
    double *corrections = ARENA_ARRAY(memory, double, count + 1);
    for (int32_t movable = 0; corrections && movable <= count; movable++)
        corrections[movable] = movable ? lifted_correction(count, movable) : INFINITY;
    return corrections;
}

void lifted_reset(lifted_state *l, chain *c) {
    int32_t count = c->model->count, high_from = count;
    l->low_count = 0;
    for (int32_t i = 0; i < count; i++) {
        l->order[c->values[i] == 1 ? --high_from : l->low_count++] = i;
    }
    l->heading_down = rng_bits(&c->rngs.scalar) & 1;
}

/* The direction is as good as random, so it is used in arithmetic and never in a branch. */
uint64_t lifted_moves(lifted_state *l, chain *c, weight *w, uint64_t moves) {
    const int32_t count = c->model->count;
    const uint64_t turn = (uint64_t)(0x1p64 * lifted_turn_probability(count));
    const double *corrections = l->corrections;
    int32_t *order = l->order, low_count = l->low_count, down = l->heading_down;
    weight now = *w;
    uint64_t accepted = 0;
    for (; moves > 0; moves--) {
        int32_t movable = low_count + (-down & (count - 2 * low_count));
        int32_t place = rng_below(&c->rngs.scalar, movable) + (-down & low_count);
        int32_t i = order[movable ? place : 0];
        double change = chain_delta(c, i);
        /* Beta is finite, so weight_delta's test for no change is not needed. */
        double delta =
            now.table ? weight_delta(now.table, 0, c->energy, change) : now.beta * change;
        now.beta *= now.growth;
        int32_t turns = rng_bits(&c->rngs.scalar) < turn;
        if (!(delta + corrections[movable] <= chain_threshold(c))) {
            down ^= !turns;
            continue;
        }
        chain_flip(c, i, change);
        int32_t border = low_count - 1 + down;
        order[place] = order[border];
        order[border] = i;
        low_count += 2 * down - 1;
        down ^= turns;
        accepted++;
    }
    l->low_count = low_count;
    l->heading_down = down;
    w->beta = now.beta;
    return accepted;
}

void lifted_serialize(lifted_state *l, const chain *c, archive *a) {
    ARCHIVE_ARRAY(a, l->order, c->model->count);
    ARCHIVE_VALUE(a, l->low_count);
    ARCHIVE_VALUE(a, l->heading_down);
}
