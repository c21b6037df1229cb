#include "core/spin/refit.h"

#include "core/spin/compound.h"

/* What a variable's activity keeps each time that it is chosen, and the weight of an idle one. */
static const float MEMORY = 0.9f, IDLE_WEIGHT = 0.05f;

typedef struct {
    int32_t forced, places[REFIT_SIZE];
    uint32_t set;
    double change;
} refit;

/* Without replacement, by the least exponential variates over the weights. */
static void choose(const refitter *r, chain *c, refit *move) {
    float keys[REFIT_SIZE];
    for (int k = 0; k < REFIT_SIZE; k++) keys[k] = INFINITY;
    for (int32_t i = 0; i < c->model->count; i++) {
        float key = fabsf(chain_threshold(c)) / (IDLE_WEIGHT + r->activity[i]);
        if (key >= keys[REFIT_SIZE - 1] || i == move->forced) continue;
        int k = REFIT_SIZE - 1;
        for (; k > 0 && keys[k - 1] > key; k--) {
            keys[k] = keys[k - 1];
            move->places[k] = move->places[k - 1];
        }
        keys[k] = key;
        move->places[k] = i;
    }
}

/* Leaves the forced variable flipped. */
static refit propose(refitter *r, chain *c) {
    refit move = {.forced = rng_below(&c->chance.scalar, c->model->count)};
    choose(r, c, &move);
    move.change = chain_change(c, move.forced);
    chain_flip(c, move.forced, move.change);
    flip_choices choices = {.count = REFIT_SIZE};
    uint8_t slots[REFIT_MOST_VARIABLES] = {0};
    for (int k = 0; k < REFIT_SIZE; k++) choices.changes[k] = chain_change(c, move.places[k]);
    flip_choices_pair(&choices, c->model, c->values, move.places, slots);
    move.change += c->exhaust(&choices, &move.set);
    return move;
}

static void take_back(chain *c, const refit *move, double energy) {
    chain_flip(c, move->forced, 0);
    c->energy = energy;
}

bool refit_move(refitter *r, chain *c, double allowed, double *seconds_left) {
    double energy = c->energy;
    refit move = propose(r, c);
    *seconds_left -= exhaust_seconds(REFIT_SIZE) + 5e-9 * c->model->count;
    if (move.change > allowed) {
        take_back(c, &move, energy);
        return false;
    }
    for (int k = 0; k < REFIT_SIZE; k++) {
        int32_t i = move.places[k];
        bool flips = move.set >> k & 1;
        if (flips) chain_flip(c, i, chain_change(c, i));
        r->activity[i] = MEMORY * r->activity[i] + (1 - MEMORY) * (float)flips;
    }
    return true;
}

double refit_scale(refitter *r, chain *c) {
    double flips[COMPOUND_TRIALS], moves[COMPOUND_TRIALS], energy = c->energy;
    for (int k = 0; k < COMPOUND_TRIALS; k++) {
        refit move = propose(r, c);
        take_back(c, &move, energy);
        flips[k] = chain_change(c, move.forced);
        moves[k] = move.change;
    }
    return compound_typical_cost(flips, moves, 0.05);
}
