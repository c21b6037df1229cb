#include "core/vrp/chain.h"

#include "core/base/compare.h"
#include "core/mcmc/drivers/schedule.h"
#include "core/vrp/savings.h"

#include <stdlib.h>
#include <string.h>

static const double COOLING_RATIO = 50; /* of the first temperature to the last */
/* Making room may take moves that cost much and serve no more, so it is this many times hotter. */
static const double ROOM_HEAT = 10;

/* Overloads: how many routes should have one, and at first what share of the routes besides. */
static const double OVERLOADED_ROUTES = 0.5, OVERLOADED_SHARE = 0.01;
/* Their penalty's weight starts at so many mean legs for a mean demand, and moves by this share in
 * a step. */
static const double FIRST_WEIGHT = 10, WEIGHT_STEP = 0.1;
static const double SETTLING = 0.85; /* the share of a cooling after which it only rises */

vrp_chain vrp_chain_new(const vrp_workers *w, rng random, arena *memory) {
    const vrp_model *m = w->model;
    int32_t n = m->task_count;
    /* A whole number for each thread, and enough that each part stays in the cache. */
    int threads = team_size(run_team(w->run));
    int parts = (int)fmin(VRP_MOST_PARTS, threads * ceil((n + 1.0) / (threads * VRP_PART_TASKS)));
    vrp_chain c = {
        .workers = w,
        .partition = {m, ARENA_ARRAY(memory, vrp_unit, n), ARENA_ARRAY(memory, int32_t, n)},
        .most_parts = parts,
        .parts = ARENA_ARRAY(memory, vrp_part, parts),
        .part_failed = ARENA_ARRAY(memory, bool, parts),
        .current = ARENA_ARRAY(memory, vrp_link, n),
        .best = ARENA_ARRAY(memory, vrp_link, n),
        .found = ARENA_ARRAY(memory, vrp_link, n),
        .alone = ARENA_ARRAY(memory, float, n),
        .at = {random, .best = VRP_NO_SCORE}};
    for (int k = 0; k < parts && !memory->failed; k++) {
        c.parts[k].idle = ARENA_ARRAY(memory, int32_t, m->class_count);
    }
    for (int32_t t = 0; t < n && !memory->failed; t++) c.alone[t] = NAN;
    return c;
}

void vrp_chain_serialize(vrp_chain *c, archive *a) {
    int32_t n = c->workers->model->task_count;
    ARCHIVE_VALUE(a, c->at);
    ARCHIVE_ARRAY(a, c->current, n);
    ARCHIVE_ARRAY(a, c->best, n);
    ARCHIVE_ARRAY(a, c->alone, n);
}

static void search_part(void *context, int piece, int member) {
    vrp_chain *c = context;
    vrp_part part = c->parts[piece]; /* so that no two threads write to one cache line */
    c->part_failed[piece] = !c->workers->search->improve(c->workers->searches[member], &part);
    c->parts[piece] = part;
}

/* Searches the listed units in so many parts. */
static bool search_units(vrp_chain *c, int count, vrp_part *whole) {
    whole->current = c->current;
    whole->best = c->found;
    whole->alone = c->alone;
    whole->run = c->workers->run;
    for (int k = 0; k < count; k++) {
        whole->idle = c->parts[k].idle;
        c->parts[k] = *whole;
        c->parts[k].random = rng_new(rng_bits(&c->at.random), 0);
        c->parts[k].iterations = (whole->iterations + k) / count;
    }
    vrp_partition_split(&c->partition, c->current, c->parts, count, &c->at.random);
    if (count == 1) {
        search_part(c, 0, c->member);
    } else {
        team_for(run_team(whole->run), count, search_part, c);
    }
    bool allowed = true;
    whole->iterations = 0;
    for (int k = 0; k < count; k++) {
        const vrp_part *part = &c->parts[k];
        if (c->part_failed[k]) return false;
        allowed &= part->best_score.shortfall < INT64_MAX;
        if (allowed) whole->best_score = vrp_score_add(whole->best_score, part->best_score);
        whole->current_score = vrp_score_add(whole->current_score, part->current_score);
        whole->iterations += part->iterations;
        whole->accepted += part->accepted;
        whole->wanted += part->wanted;
        whole->overloaded += part->overloaded * count;
        whole->penalty += part->penalty;
    }
    if (allowed && vrp_score_is_better(whole->best_score, c->at.best)) {
        c->at.best = whole->best_score;
        memcpy(c->best, c->found, (size_t)c->workers->model->task_count * sizeof *c->best);
    }
    return true;
}

bool vrp_chain_search(vrp_chain *c, int most_parts, vrp_part *whole) {
    vrp_partition_list(&c->partition, c->current);
    int32_t room = c->partition.route_count / VRP_LEAST_PART_ROUTES;
    int parts = (int)fmax(1, fmin(most_parts, room));
    return search_units(c, whole->iterations < parts ? 1 : parts, whole);
}

/* The mean cost of a leg between two tasks of the current solution, or failing that of a leg from
 * the depot. It sets the scale of the temperature. */
static double mean_leg_cost(const vrp_chain *c) {
    const vrp_model *m = c->workers->model;
    double sums[2] = {0}, counts[2] = {0};
    for (int32_t head = 0; head < m->task_count; head++) {
        if (c->current[head].class == VRP_NONE) continue;
        int32_t vehicle = m->classes[c->current[head].class].vehicle;
        const vrp_vehicle *v = &m->rules.problem->vehicles[vehicle];
        for (int32_t t = head, from = v->start; t != VRP_LAST; t = c->current[t].next) {
            sums[t == head] += vrp_leg_cost(&m->rules, vehicle, from, m->stops[t].location);
            counts[t == head]++;
            from = m->stops[t].location;
        }
    }
    return sums[0] > 0 ? sums[0] / counts[0] : sums[1] > 0 ? sums[1] / counts[1] : 1;
}

static double mean_demand(const vrp_model *m) {
    double sum = 0;
    for (size_t i = 0; i < (size_t)m->task_count * (size_t)m->dimensions; i++) sum += m->demand[i];
    return sum / m->task_count;
}

/* A small plan soon forgets its start. Savings know nothing of shipments, and try every class of
 * vehicle at each join. */
static bool suits_savings(const vrp_model *m) {
    enum { MOST_CLASSES = 32 };
    bool suits = m->task_count > VRP_PART_TASKS && m->class_count <= MOST_CLASSES &&
                 !(m->uses & USES_SHIPMENTS);
    for (int32_t c = 0; suits && c < m->class_count; c++)
        suits = !m->rules.problem->vehicles[m->classes[c].vehicle].warm_start_count;
    return suits;
}

bool vrp_chain_construct(vrp_chain *c, bool shuffled, vrp_part *whole) {
    const vrp_model *m = c->workers->model;
    for (int32_t t = 0; t < m->task_count; t++) c->current[t] = (vrp_link){VRP_ABSENT, VRP_NONE};
    for (int32_t i = 0; i < m->rules.problem->vehicle_count; i++) {
        const vrp_vehicle *v = &m->rules.problem->vehicles[i];
        for (int32_t k = 0; k < v->warm_start_count; k++) {
            c->current[v->warm_start[k]] =
                (vrp_link){k + 1 < v->warm_start_count ? v->warm_start[k + 1] : VRP_LAST,
                           k ? VRP_NONE : m->class_of[i]};
        }
    }
    if (suits_savings(m) && !vrp_link_by_savings(m, c->workers->run, c->current)) return false;
    vrp_partition *p = &c->partition;
    vrp_partition_list(p, c->current);
    c->at.from_savings = suits_savings(m) && p->route_count > 0;
    for (vrp_unit *unit = p->units; unit < p->units + p->unit_count; unit++) {
        double rank = shuffled ? rng_uniform(&c->at.random) : m->ranks[BY_FAR][unit->head];
        unit->key = rank - (double)m->absence[unit->head].shortfall;
    }
    qsort(p->units, (size_t)p->unit_count, sizeof *p->units, compare_doubles);
    c->at.best = VRP_NO_SCORE;
    *whole = (vrp_part){.inserts = true, .overload_weight = INFINITY};
    if (!search_units(c, 1, whole)) return false;
    c->at.leg_cost = mean_leg_cost(c);
    c->at.overload_weight = c->at.steady_weight = INFINITY;
    return true;
}

void vrp_chain_start_from(vrp_chain *c, const vrp_link *links) {
    memcpy(c->current, links, (size_t)c->workers->model->task_count * sizeof *links);
    c->at.leg_cost = mean_leg_cost(c);
    c->at.overload_weight = c->at.steady_weight = INFINITY;
}

/* Overloads are allowed once every request that can be served is. Their penalty's weight then
 * follows the number of overloaded routes. It rises faster the longer there are too many, and at
 * the end. After savings the routes are full already, and overloads cost more time than they gain.
 */
static void adjust_overload_weight(vrp_chain *c, const vrp_part *whole, double fraction) {
    double demand = mean_demand(c->workers->model), *weight = &c->at.overload_weight;
    if (demand == 0 || c->at.from_savings || (*weight == INFINITY && whole->wanted)) return;
    double unit = c->at.leg_cost / demand;
    double overloaded = (double)whole->overloaded / (double)whole->iterations;
    double target =
        OVERLOADED_ROUTES + OVERLOADED_SHARE * c->partition.route_count * (1 - fraction);
    c->at.overloaded_steps = overloaded > target ? c->at.overloaded_steps + 1 : 0;
    if (*weight == INFINITY) {
        *weight = FIRST_WEIGHT * unit;
    } else if (overloaded > target) {
        *weight *=
            fraction < SETTLING ? 1 + WEIGHT_STEP * fmax(1, c->at.overloaded_steps / 4.0) : 4;
    } else if (fraction < SETTLING) {
        *weight /= 1 + WEIGHT_STEP;
    }
    *weight = fmax(1e-1 * unit, fmin(*weight, 1e9 * unit));
    if (fraction < SETTLING) c->at.steady_weight = *weight;
}

/* In mean legs. A larger plan needs more heat before its routes can change districts. Savings find
 * good districts, which that much heat would undo. */
static double first_temperature(const vrp_chain *c) {
    return c->at.from_savings ? 3 : fmax(2, fmin(sqrt(c->workers->model->task_count) / 6, 6));
}

bool vrp_chain_cool(vrp_chain *c, int most_parts, double fraction, vrp_part *whole) {
    double hot = first_temperature(c);
    schedule cooling = schedule_resolve(SCHEDULE_DEFAULT, hot, hot / COOLING_RATIO);
    whole->temperature = c->at.leg_cost * schedule_temperature(&cooling, 0, fraction);
    if (whole->retries) whole->temperature *= ROOM_HEAT;
    whole->overload_weight = c->at.overload_weight;
    if (!vrp_chain_search(c, most_parts, whole)) return false;
    c->at.leg_cost = mean_leg_cost(c);
    adjust_overload_weight(c, whole, fraction);
    return true;
}
