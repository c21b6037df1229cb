#include "core/mcmc/listing.h"

static const double BLOCK_STATE_SECONDS = 1.5e-9, STEP_SECONDS = 2e-3;
/* A listing of the first length always fits; one up to the second needs ample time. */
static const double SHORT_SECONDS = 5e-3, MOST_SECONDS = 30e-3, AMPLE = 10;
/* Blocks come in a scrambled order, or energies that fall with the index would all be records. */
static const uint64_t SCRAMBLE = 0x9e3779b1;

static double state_seconds(const target *t) {
    return t->lists_blocks ? BLOCK_STATE_SECONDS : t->sweep_seconds;
}

double listing_seconds(const target *t) {
    return (double)t->state_count * state_seconds(t);
}

bool listing_suits(const target *t, double time_limit) {
    if (t->state_count == 0 || !t->type->energy_of) return false;
    double seconds = listing_seconds(t);
    return t->has_frequencies || seconds <= SHORT_SECONDS ||
           (seconds <= MOST_SECONDS && (time_limit == 0 || AMPLE * seconds <= time_limit));
}

/* Returns whether the search should stop. */
static bool offer(int64_t index, double stop_at, solutions *found, double *state) {
    const target *t = found->target;
    t->type->state_at(t, index, state);
    double energy = t->type->energy_of(t, state);
    solutions_offer(found, state, energy);
    return energy <= stop_at;
}

static int64_t list_block(int64_t listed, double stop_at, solutions *found, double *state) {
    const target *t = found->target;
    int64_t first = (int64_t)((uint64_t)listed * SCRAMBLE % (uint64_t)t->state_count);
    int64_t count = t->state_count < TARGET_BLOCK ? t->state_count : TARGET_BLOCK;
    double energies[TARGET_BLOCK], rounding = t->type->list_block(t, first, energies);
    double bar = solutions_bar(found) - rounding; /* so that ties cost nothing */
    for (int64_t i = 0; i < count; i++) {
        if (energies[i] >= bar) continue;
        if (offer(first + i, stop_at, found, state)) return i + 1;
        bar = solutions_bar(found) - rounding;
    }
    return count;
}

int64_t listing_step(const target *t, int64_t listed, double stop_at, solutions *found,
                     double *state) {
    int64_t left = t->state_count - listed, done = 0;
    int64_t most = (int64_t)fmin((double)left, 1 + STEP_SECONDS / state_seconds(t));
    while (done < most && !(found->count > 0 && found->items[0].energy <= stop_at)) {
        if (t->lists_blocks && listed % TARGET_BLOCK == 0) {
            done += list_block(listed + done, stop_at, found, state);
        } else {
            offer(listed + done++, stop_at, found, state);
        }
    }
    return done;
}
