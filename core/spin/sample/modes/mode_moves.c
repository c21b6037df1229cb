#include "core/spin/sample/modes/mode_moves.h"

#include "core/spin/problem.h"

enum { SWEEPS_PER_TURN = 3, TURNS_PER_CHECK = 4, VARIABLES_PER_BLOCK = 16, STATES_PER_VISIT = 16 };
/* Visits to a phase count only at betas above this share of the target's. */
static const double NEAR = 0.7;
static const double BELOW_HEAVIEST = 256, WIDEST_TABLE = 4096; /* times the temperature */

static mode_moves *mode_moves_of(const ensemble *e) {
    return &((spin_ensemble *)e)->mode_moves;
}

static bool is_plain(const ensemble *e) {
    return !e->setup.tempered && !e->setup.tables;
}

static bool moves_blocks(const ensemble *e) {
    return !is_plain(e) && mode_moves_of(e)->search.at.has_penalties;
}

void mode_moves_init(ensemble *e, const ensemble *predecessor) {
    mode_moves *x = mode_moves_of(e);
    if (!predecessor) return;
    const spin_model *m = spin_model_of(e->target);
    SCOPED_BUFFER(copy);
    archive saved = archive_saving(&copy);
    phase_search_serialize(&mode_moves_of(predecessor)->search, m, &saved);
    archive restored = archive_restoring(copy.data, copy.size);
    if (!copy.failed) phase_search_serialize(&x->search, m, &restored);
    e->memory.failed |= copy.failed || restored.failed;
    for (int k = 0; k < x->search.phases.at.count; k++)
        x->search.phases.list[k].seen[false] = x->search.phases.list[k].seen[true] = 0;
}

/* Penalties make the range of energies so wide that the whole target could fall between two knots
 * of a table. So start it near the target, unless the model is too large for that to be known.
 * Sampling does not need the high energies, so cut them off. */
static void narrow_levels(ensemble *e) {
    double low = e->heaviest.energy - BELOW_HEAVIEST / e->setup.beta,
           width = WIDEST_TABLE / e->setup.beta;
    if (e->levels.ceiling - e->levels.floor <= width) return;
    if (e->setup.purpose == PURPOSE_SAMPLE && moves_blocks(e) && !e->has_phases) {
        e->levels = (energy_range){low, low + width};
    } else if (e->target->log_base_mass < BELOW_HEAVIEST && low > e->levels.floor) {
        e->levels.floor = low;
    }
}

/* False when out of memory. */
static bool set_up_moves(ensemble *e) {
    mode_moves *x = mode_moves_of(e);
    e->has_phases = x->search.phases.at.count > 0;
    e->unseen_modes = x->search.at.is_unfinished;
    e->heaviest = phase_search_heaviest(&x->search, spin_model_of(e->target));
    narrow_levels(e);
    if (!e->has_phases && !moves_blocks(e)) return true;
    const phases *p = &x->search.phases;
    int hottest = moves_blocks(e) ? SPIN_LANES - 1 : 0;
    for (int k = 0; k < p->at.count; k++) {
        while (hottest < SPIN_LANES - 1 && p->list[k].at.lanes >> hottest) hottest++;
    }
    x->least_beta = p->at.betas[hottest];
    x->groups = ARENA_ARRAY(&e->memory, mode_moves_group, ensemble_groups(e));
    for (int group = 0; group < ensemble_groups(e) && !e->memory.failed; group++) {
        mode_moves_group *g = &x->groups[group];
        g->move_seconds = e->replicas[group * e->lanes].move_seconds;
        g->blocks = block_gibbs_space(spin_model_of(e->target), &e->memory);
        jump_init(&g->jumper, spin_model_of(e->target),
                  spin_rngs_new(e->setup.seed, e->setup.replicas + group), &e->memory);
    }
    return !e->memory.failed;
}

bool mode_moves_prepare(ensemble *e, bool *ready, fault *f) {
    mode_moves *x = mode_moves_of(e);
    *ready = x->has_searched;
    if (*ready) return true;
    if (!phase_search_step(&x->search, e, ready, f)) return false;
    x->has_searched = *ready;
    if (!*ready) return true;
    bool has_weight = phases_have_weight(&x->search.phases);
    e->multimodal |= has_weight && e->setup.seek_modes;
    return set_up_moves(e) || fault_no_memory(f);
}

static void record_visits(const ensemble *e, jumper *j, int index) {
    const weight *w = &e->replicas[index].weight;
    uint64_t who = (uint64_t)1 << (is_plain(e) ? index % 64 : 0);
    const phases *p = &mode_moves_of(e)->search.phases;
    if (w->warmup_left > 0 || w->beta < NEAR * e->setup.beta) return;
    for (int k = 0; k < p->at.count; k++) {
        spin_phase *h = &p->list[k];
        bool is_due = rng_below(&j->chain.rngs.scalar, TURNS_PER_CHECK) == 0;
        if (is_due && phase_is_apart(h, 0) && !(h->seen[false] & h->seen[true] & who))
            h->seen[jump_is_inside(j, p, h, e->setup.beta)] |= who;
    }
}

/* Attempts a jump for each phase, then block moves. Returns the work, in visits to variables. */
static double move(const ensemble *e, mode_moves_group *g, const weight *w) {
    jumper *j = &g->jumper;
    const phases *p = &mode_moves_of(e)->search.phases;
    const spin_model *m = j->chain.model;
    rng *random = &j->chain.rngs.scalar;
    double beta = w->beta, visits = 0;
    /* A table covers all temperatures, so propose at a random one. */
    if (w->table) beta = p->at.betas[rng_bits(random) & 1 ? 0 : rng_below(random, SPIN_LANES)];
    for (int k = 0; k < p->at.count; k++)
        visits += (double)jump_offer(j, p, &p->list[k], beta, w->table) * p->list[k].at.count;
    int count = moves_blocks(e) ? 1 + m->count / VARIABLES_PER_BLOCK : 0;
    for (int k = 0; k < count; k++)
        visits +=
            (double)block_gibbs_move(&g->blocks, &j->chain, beta, w->table) / STATES_PER_VISIT + 4;
    return visits;
}

void mode_moves_advance(ensemble *e, int group, uint64_t moves) {
    const mode_moves *x = mode_moves_of(e);
    if (!x->groups) return;
    mode_moves_group *g = &x->groups[group];
    g->moves += moves;
    if (g->moves < e->sweep_moves) return;
    g->moves = 0;
    chain *c = &g->jumper.chain;
    for (int lane = 0; lane < ensemble_group_size(e, group); lane++) {
        int index = group * e->lanes + lane;
        replica *at = &e->replicas[index];
        if (!at->weight.table && at->weight.beta < x->least_beta) continue;
        /* At random, because a fixed period could synchronise with a schedule. */
        if (rng_below(&c->rngs.scalar, SWEEPS_PER_TURN) > 0) continue;
        memcpy(c->values, ((spin_ensemble *)e)->values_of(e, index), (size_t)c->model->count);
        if (c->fields) spin_fields(c->model, c->values, c->fields);
        c->energy = at->energy;
        record_visits(e, &g->jumper, index);
        if (is_plain(e)) continue;
        double visits = c->model->count + 4 * move(e, g, &at->weight);
        ((spin_ensemble *)e)->set_values(e, index, c);
        double seconds = visits * 2 * spin_visit_seconds(c->model) / SWEEPS_PER_TURN;
        at->move_seconds +=
            0.05 * (g->move_seconds + seconds / (double)e->sweep_moves - at->move_seconds);
    }
}

void mode_moves_serialize(ensemble *e, archive *a) {
    mode_moves *x = mode_moves_of(e);
    ARCHIVE_VALUE(a, x->has_searched);
    phase_search_serialize(&x->search, spin_model_of(e->target), a);
    if (archive_is_restoring(a) && x->has_searched && !a->failed)
        archive_require(a, set_up_moves(e));
    for (int group = 0; x->groups && !a->failed && group < ensemble_groups(e); group++) {
        chain *c = &x->groups[group].jumper.chain;
        ARCHIVE_VALUE(a, x->groups[group].moves);
        ARCHIVE_VALUE(a, x->groups[group].move_seconds);
        chain_serialize_rngs(c, a);
    }
}
