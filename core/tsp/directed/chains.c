#include "core/tsp/directed/chains.h"

#include "core/tsp/directed/kick.h"

#include <string.h>

enum { KICKS_PER_STEP = 128, SCHEDULED_KICKS_PER_NODE = 30 };
/* Temperatures, in units of the usual reduced cost of a tour's arc. */
static const double HOT = 5, COLD = 0.2;
enum { LUKEWARM = 3 };

bool kick_chains_are_scheduled(const tsp_options *o) {
    const schedule *s = &o->schedule;
    return s->kind != SCHEDULE_AUTO || !isnan(s->initial) || !isnan(s->final) || s->factor != 0;
}

void kick_chains_init(kick_chains *c, const directed_graph *g, const tsp_options *o,
                      workshop *workshops, run *r, arena *memory) {
    *c = (kick_chains){g, o, workshops, r, team_size(run_team(r)), .state.schedule = o->schedule};
    c->each = ARENA_ARRAY(memory, kick_chain, c->count);
    for (int i = 0; i < c->count && !memory->failed; i++) {
        c->each[i] = (kick_chain){
            .random = rng_new(o->seed, (uint64_t)i),
            .current = ARENA_ARRAY(memory, int32_t, g->count),
            .best = ARENA_ARRAY(memory, int32_t, g->count),
            .temperature = NAN,
        };
    }
}

static void copy_tour(const kick_chains *c, int32_t *to, const int32_t *from) {
    memcpy(to, from, (size_t)c->graph->count * sizeof *to);
}

void kick_chains_start(kick_chains *c, const int32_t *next) {
    directed_tour *t = &c->workshops[0].descent.tour;
    directed_tour_load(t, next);
    for (kick_chain *chain = c->each; chain < c->each + c->count; chain++) {
        copy_tour(c, chain->current, next);
        copy_tour(c, chain->best, next);
        chain->best_length = t->length;
    }
    if (!kick_chains_are_scheduled(c->options)) return;
    double unit = directed_usual(t->cost, t->count);
    if (unit == 0) unit = c->graph->missing / t->count / t->count;
    c->state.schedule = schedule_resolve(c->options->schedule, HOT * unit, COLD * unit);
}

/* One for each node, and more on small problems, where kicks beat a population's founding. */
static uint64_t opening_kicks(uint64_t nodes) {
    return (uint64_t)fmin(3 * (double)nodes, fmax((double)nodes, 400));
}

/* For each chain; 0 if a limit of the run decides. */
static uint64_t planned_kicks(const kick_chains *c) {
    uint64_t nodes = (uint64_t)c->graph->count;
    if (!kick_chains_are_scheduled(c->options)) return opening_kicks(nodes);
    uint64_t length = schedule_length(&c->state.schedule);
    const budget *limits = run_budget(c->run);
    bool limited = limits->time_limit > 0 || limits->max_iterations > 0;
    return length > 0 || limited ? length : SCHEDULED_KICKS_PER_NODE * nodes;
}

/* After each chain has made `more` kicks in the present step. */
static double fraction_after(const kick_chains *c, uint64_t more) {
    uint64_t planned = planned_kicks(c), limit = run_budget(c->run)->max_iterations;
    if (planned > 0) return (double)(c->state.kicks + more) / (double)planned;
    double ahead = limit > 0 ? (double)more * c->count / (double)limit : 0;
    return fmin(1, (run_fraction(c->run, 0) + ahead - c->state.began) / (1 - c->state.began));
}

double kick_chains_fraction(const kick_chains *c) {
    return fmax(run_fraction(c->run, 0), fraction_after(c, 0));
}

static double temperature(const kick_chains *c, const directed_tour *t, uint64_t kick,
                          double unit) {
    if (kick_chains_are_scheduled(c->options)) {
        double fraction = fraction_after(c, kick);
        return schedule_temperature(&c->state.schedule, c->state.kicks + kick, fraction);
    }
    /* While a missing road is in use, the lengths of the real ones must not hold the chain back. */
    const directed_graph *g = c->graph;
    bool stranded = g->problem->missing_roads && t->length > g->missing / 2;
    return stranded ? g->problem->longest : LUKEWARM * unit;
}

static void run_chain(void *context, int piece, int thread) {
    kick_chains *c = context;
    kick_chain chain = c->each[piece];
    descent *d = &c->workshops[thread].descent;
    directed_tour *t = &d->tour;
    directed_tour_load(t, chain.current);
    double unit = directed_usual(t->cost, t->count);
    double enough = c->enough - (directed_length(c->graph, t->next) - t->length);
    uint64_t wanted = (c->step_kicks + (uint64_t)(c->count - 1 - piece)) / (uint64_t)c->count;
    chain.proposed = chain.accepted = 0;
    for (bool done = false; !done && chain.proposed < wanted;) {
        chain.temperature = temperature(c, t, chain.proposed++, unit);
        directed_kick(d, &chain.random);
        descent_run(d, c->run);
        if (t->length < chain.best_length * (1 - DIRECTED_ROUNDING)) {
            chain.best_length = t->length;
            copy_tour(c, chain.best, t->next);
            done = t->length <= enough;
        }
        double threshold = acceptance_threshold(c->options->acceptance, &chain.random);
        if (t->length - t->kept_length <= chain.temperature * threshold) {
            directed_tour_keep(t);
            chain.accepted++;
        } else {
            directed_tour_revert(t);
        }
        if (chain.proposed % 32 == 0 && run_has_ended(c->run)) done = true;
    }
    copy_tour(c, chain.current, t->next);
    c->each[piece] = chain;
}

bool kick_chains_step(kick_chains *c, double enough) {
    uint64_t planned = planned_kicks(c), kicks = KICKS_PER_STEP;
    if (planned > 0 && kicks > planned - c->state.kicks) kicks = planned - c->state.kicks;
    if (c->state.kicks == 0) c->state.began = run_fraction(c->run, 0);
    c->step_kicks = run_allowance(c->run, kicks * (uint64_t)c->count);
    c->enough = enough;
    team_for(run_team(c->run), c->count, run_chain, c);
    for (int i = 0; i < c->count; i++) run_count(c->run, c->each[i].proposed);
    c->state.kicks += c->each[0].proposed;
    return planned == 0 || c->state.kicks < planned;
}

void kick_chains_transfer(kick_chains *c, archive *a) {
    ARCHIVE_VALUE(a, c->state);
    for (kick_chain *chain = c->each; chain < c->each + c->count; chain++) {
        ARCHIVE_VALUE(a, chain->random);
        ARCHIVE_VALUE(a, chain->best_length);
        directed_transfer_tour(a, c->graph, chain->current);
        directed_transfer_tour(a, c->graph, chain->best);
    }
}
