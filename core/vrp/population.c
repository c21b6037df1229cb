#include "core/vrp/population.h"

#include <string.h>

enum { STAGES = 5 };
/* Of a child's first and last stage, in mean legs: low enough to keep what the parents gave it. */
static const double FIRST_TEMPERATURE = 0.3, LAST_TEMPERATURE = 0.1;
/* A stage has an iteration for at least this share of the tasks, to pay for loading them. */
static const double LEAST_STAGE = 0.125;
static const double WEIGHT_GROWTH = 1.5; /* after a stage that was mostly overloaded */

vrp_population vrp_population_new(int32_t task_count, int most, arena *memory) {
    vrp_population p = {task_count};
    for (int k = 0; k < most; k++) p.members[k].links = ARENA_ARRAY(memory, vrp_link, task_count);
    return p;
}

void vrp_population_serialize(vrp_population *p, archive *a) {
    ARCHIVE_VALUE(a, p->count);
    for (int k = 0; k < p->count && !a->failed; k++) {
        ARCHIVE_VALUE(a, p->members[k].score);
        ARCHIVE_ARRAY(a, p->members[k].links, p->task_count);
    }
}

/* Overwrites a member with one that is no worse, and keeps the order. */
static void replace(vrp_population *p, int k, vrp_member member) {
    vrp_link *links = p->members[k].links;
    memcpy(links, member.links, (size_t)p->task_count * sizeof *links);
    for (; k > 0 && vrp_score_is_better(member.score, p->members[k - 1].score); k--) {
        p->members[k] = p->members[k - 1];
    }
    p->members[k] = (vrp_member){links, member.score};
}

void vrp_population_add(vrp_population *p, vrp_member member) {
    replace(p, p->count++, member);
}

void vrp_population_offer(vrp_population *p, vrp_crossover *x, vrp_member member) {
    int nearest = 0;
    int32_t least = INT32_MAX;
    for (int k = 0; k < p->count && least > 0; k++) {
        int32_t distance = vrp_compare(x, p->members[k].links, member.links).count;
        if (distance < least) least = distance, nearest = k;
    }
    if (p->count == 0) {
        vrp_population_add(p, member);
    } else if (vrp_score_is_better(member.score, p->members[nearest].score)) {
        replace(p, nearest, member);
    }
}

double vrp_population_diversity(const vrp_population *p, vrp_crossover *x) {
    double sum = 0;
    for (int k = 1; k < p->count; k++) {
        for (int other = 0; other < k; other++)
            sum += vrp_compare(x, p->members[k].links, p->members[other].links).count;
    }
    return p->count > 1 ? 2 * sum / (p->count * (p->count - 1)) : 0;
}

/* Repairs and anneals the chain's current solution with at most `*left` iterations. */
static bool improve_child(vrp_chain *c, vrp_differences changed, int64_t *left, vrp_part *whole) {
    double weight = c->at.steady_weight;
    double length = ceil(fmax(changed.count, LEAST_STAGE * c->workers->model->task_count));
    /* Thermal noise in the cost of so many tasks grows with the root of their number. */
    double margin = 2 * FIRST_TEMPERATURE * c->at.leg_cost * sqrt(changed.count);
    for (int stage = 0; *left > 0 && stage < STAGES; stage++) {
        double cooled = pow(LAST_TEMPERATURE / FIRST_TEMPERATURE, stage / (STAGES - 1.0));
        vrp_part step = {.inserts = stage == 0,
                         .iterations = (int64_t)fmin(ldexp(length, stage), (double)*left),
                         .seeds = changed.tasks,
                         .seed_count = changed.count,
                         .temperature = FIRST_TEMPERATURE * cooled * c->at.leg_cost,
                         .overload_weight = weight};
        *left -= step.iterations;
        if (!vrp_chain_search(c, 1, &step)) return false;
        whole->iterations += step.iterations;
        whole->accepted += step.accepted;
        whole->temperature = step.temperature;
        vrp_score behind = step.current_score;
        behind.cost += step.penalty - ldexp(margin, -stage);
        if (vrp_score_is_better(c->at.best, behind)) break;
        if (2 * step.overloaded > step.iterations) weight *= WEIGHT_GROWTH;
    }
    return true;
}

bool vrp_population_breed(const vrp_population *p, vrp_crossover *x, vrp_chain *c, double fraction,
                          vrp_part *whole) {
    rng *random = &c->at.random;
    int receiver = rng_below(random, (int)fmax(1, ceil(p->count * (1 - fraction))));
    memcpy(c->best, p->members[receiver].links, (size_t)p->task_count * sizeof *c->best);
    c->at.best = p->members[receiver].score;
    int64_t left = whole->iterations;
    whole->iterations = 0;
    while (left > 0 && !run_has_ended(c->workers->run)) {
        int donor = (receiver + 1 + rng_below(random, p->count - (p->count > 1))) % p->count;
        vrp_cross(x, c->best, p->members[donor].links, random, c->current);
        if (!improve_child(c, vrp_compare(x, c->best, c->current), &left, whole)) return false;
    }
    whole->current_score = c->at.best;
    return true;
}
