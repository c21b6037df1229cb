#include "core/mcmc/drivers/lockstep.h"

#include <stdatomic.h>

enum {
    MOST_ROUNDS = 8192, /* in a step, since the cost of `after_round` is unknown */
    SHORT_ROUNDS = 10,  /* with this many in a step, a round is not worth splitting */
};

typedef struct {
    const lockstep *lockstep;
    int band_chains; /* the fewest chains that fill whole groups */
    int64_t count;
    uint64_t slice;
    atomic_bool cut_short;
    /* The run learns of them only after the step. If it ended at max_iterations while the last draw
     * was being made, that draw would be lost, or else be deaf to the time limit. */
    atomic_uint_fast64_t iterations;
} lockstep_work;

/* Adds the proposals made to *iterations. False if the group stopped early. */
static bool advance(ensemble *e, int group, uint64_t moves, uint64_t *iterations) {
    if (e->target->single_state) return true;
    uint64_t made = ensemble_advance(e, group, moves);
    *iterations += made * (uint64_t)ensemble_group_size(e, group);
    return made == moves;
}

static void run_band(void *context, int band, int member) {
    (void)member;
    lockstep_work *b = context;
    const lockstep *r = b->lockstep;
    ensemble *e = r->ensemble;
    int per_chain = e->setup.replicas / e->setup.chains;
    int first = band * b->band_chains, end = first + b->band_chains;
    if (end > e->setup.chains) end = e->setup.chains;
    int first_group = first * per_chain / e->lanes;
    int end_group = (end * per_chain + e->lanes - 1) / e->lanes;
    uint64_t iterations = 0;
    bool whole = true;
    for (int64_t round = 0; round < b->count && whole; round++) {
        for (int group = first_group; group < end_group && whole; group++) {
            whole = advance(e, group, r->moves, &iterations);
        }
        for (int chain = first; chain < end && whole; chain++) r->after_round(r->context, chain);
    }
    if (!whole) b->cut_short = true;
    b->iterations += iterations;
}

static void run_slice(void *context, int group, int member) {
    (void)member;
    lockstep_work *b = context;
    uint64_t iterations = 0;
    if (!advance(b->lockstep->ensemble, group, b->slice, &iterations)) b->cut_short = true;
    b->iterations += iterations;
}

static int64_t run_slices(lockstep_work *b, uint64_t moves, int64_t most) {
    const lockstep *r = b->lockstep;
    ensemble *e = r->ensemble;
    int64_t finished = 0;
    while (moves > 0 && finished < most) {
        b->slice = r->moves - *r->partial < moves ? r->moves - *r->partial : moves;
        ensemble_spread(e, b->slice, ensemble_groups(e), run_slice, b);
        if (b->cut_short) break;
        moves -= b->slice;
        *r->partial += b->slice;
        if (*r->partial < r->moves) continue;
        for (int chain = 0; chain < e->setup.chains; chain++) r->after_round(r->context, chain);
        *r->partial = 0;
        finished++;
        if (moves < r->moves) break; /* rather than cut a round that fits in a step */
    }
    return finished;
}

int64_t lockstep_step(const lockstep *r, int64_t most) {
    ensemble *e = r->ensemble;
    int chains = e->setup.chains, threads = run_budget(e->run)->threads;
    lockstep_work b = {.lockstep = r, .band_chains = 1};
    while (b.band_chains * (e->setup.replicas / chains) % e->lanes != 0) b.band_chains++;
    int bands = (chains + b.band_chains - 1) / b.band_chains;
    uint64_t moves = ensemble_allowance(e, ensemble_step_moves(e));
    uint64_t fitting = moves / r->moves;
    if (most > MOST_ROUNDS) most = MOST_ROUNDS;
    bool by_bands = bands >= threads || (bands > 1 && fitting >= SHORT_ROUNDS * (uint64_t)threads);
    if (*r->partial > 0 || fitting == 0 || !by_bands) {
        b.count = run_slices(&b, moves, most);
    } else {
        b.count = fitting < (uint64_t)most ? (int64_t)fitting : most;
        ensemble_spread(e, (uint64_t)b.count * r->moves, bands, run_band, &b);
        if (b.cut_short) b.count = 0;
    }
    run_count(e->run, b.iterations);
    return b.count;
}
