/* Sweeps the line from the left in cells, over which no law's log odds change by much. Within a
 * cell, the draws that fall there are taken to be in any order with equal chances. */
#include "core/language/walk/order.h"

#include "core/base/log_add.h"
#include "core/language/library/numerics/gamma.h"

#include <math.h>
#include <string.h>

enum { MOST_IN_A_CELL = 6, STEPS_A_LAW = 16 };
/* In log odds: the widest cell, and how far past the answer the tails are followed. */
static const double WIDEST = 0.04, MARGIN = 20;

typedef struct {
    double below, above; /* the logs of the two tails */
} tails;

typedef struct {
    graph *g;
    scratch *memory;
    const stated_law *laws;
    int64_t count;
    double reach;    /* log odds beyond this are all alike */
    double *ordered; /* the log chance that the first k are in order, and left of the sweep */
    double *masses;  /* the log of each law's, in the cell */
} sweep;

/* Doubles are numbered in their order, so that halving a cell suits any scale. */
static double double_at(int64_t rank) {
    uint64_t bits = (uint64_t)(rank < 0 ? -rank : rank);
    double size = 0;
    memcpy(&size, &bits, sizeof size);
    return rank < 0 ? -size : size;
}

static tails *tails_at(const sweep *s, int64_t rank) {
    tails *all = SCRATCH_ARRAY(s->memory, tails, s->count);
    escape_count(s->g->escape, STEPS_A_LAW * s->count);
    for (int64_t k = 0; k < s->count; k++) {
        const stated_law *law = &s->laws[k];
        scalar y = constant(fmin(law->high.factor, fmax(law->low.factor, double_at(rank))));
        all[k] = (tails){law->family->log_cdf(s->g, y, law->parameters).factor,
                         law->family->log_ccdf(s->g, y, law->parameters).factor};
    }
    return all;
}

static double odds_of(const sweep *s, tails t) {
    return fmin(s->reach, fmax(-s->reach, t.below - t.above));
}

static double log_mass_between(tails left, tails right) {
    bool upper = left.above < left.below;
    double larger = upper ? left.above : right.below, smaller = upper ? right.above : left.below;
    return smaller < larger ? larger + log(-expm1(smaller - larger)) : -INFINITY;
}

static void add_cell(sweep *s, const tails *left, const tails *right) {
    for (int64_t k = 0; k < s->count; k++) s->masses[k] = log_mass_between(left[k], right[k]);
    for (int64_t k = s->count; k > 0; k--) {
        double within = 0;
        for (int64_t last = 1; last <= k && last <= MOST_IN_A_CELL; last++) {
            within += s->masses[k - last] - log((double)last);
            double chance = s->ordered[k - last] + within;
            if (chance > -INFINITY) s->ordered[k] = log_add(s->ordered[k], chance);
        }
    }
}

static void cross(sweep *s, int64_t from, int64_t to, const tails *left, const tails *right) {
    bool narrow = true;
    for (int64_t k = 0; k < s->count; k++)
        narrow &= odds_of(s, right[k]) - odds_of(s, left[k]) <= WIDEST;
    int64_t middle = from / 2 + to / 2;
    if (narrow || middle <= from || middle >= to) {
        add_cell(s, left, right);
        return;
    }
    scratch_mark start = scratch_here(s->memory);
    const tails *between = tails_at(s, middle);
    cross(s, from, middle, left, between);
    cross(s, middle, to, between, right);
    scratch_release(s->memory, start);
}

static double integrate(graph *g, const stated_law *laws, int64_t count, scratch *memory) {
    const int64_t far = 0x5f00000000000000; /* 4e149, whose square is still a double */
    scratch_mark start = scratch_here(memory);
    sweep s = {g,
               memory,
               laws,
               count,
               0,
               SCRATCH_ARRAY(memory, double, count + 1),
               SCRATCH_ARRAY(memory, double, count)};
    double found = -MARGIN / 2;
    /* Laws that are far from their order agree only deep in their tails. */
    while (isfinite(found) && s.reach < MARGIN - found) {
        s.reach = 1.5 * MARGIN - found;
        for (int64_t k = 0; k <= count; k++) s.ordered[k] = k ? -INFINITY : 0;
        cross(&s, -far, far, tails_at(&s, -far), tails_at(&s, far));
        found = s.ordered[count];
    }
    for (int64_t k = 0; k < count; k++) found -= stated_law_log_mass(g, &laws[k]).factor;
    scratch_release(memory, start);
    return found;
}

enum { LAW_SCALARS = MAX_ARITY + 2 };

static scalar scalar_of(const stated_law *law, int which) {
    return which < MAX_ARITY ? law->parameters[which] : which == MAX_ARITY ? law->low : law->high;
}

bool stated_law_is_fixed(const stated_law *law) {
    bool fixed = true;
    for (int k = 0; k < LAW_SCALARS; k++) fixed &= is_constant(scalar_of(law, k));
    return fixed;
}

double order_log_chance(graph *g, const stated_law *laws, int64_t count, order_memory *known,
                        scratch *memory) {
    bool alike = true, fixed = true;
    uint64_t question = 0;
    for (const stated_law *law = laws; law < laws + count; law++) {
        alike &= law->family == laws->family;
        fixed &= stated_law_is_fixed(law);
        question += (uintptr_t)law->family;
        for (int k = 0; k < LAW_SCALARS; k++) {
            scalar x = scalar_of(law, k);
            alike &= same_scalar(x, scalar_of(laws, k));
            uint64_t bits = 0;
            memcpy(&bits, &x.factor, sizeof bits);
            question = (rng_rotate(question, 29) ^ bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
        }
    }
    if (alike) return -log_gamma((double)count + 1);
    if (!fixed) return NAN;
    size_t spot = (question >> 32) % ORDER_MEMORY;
    if (known->questions[spot] != question) {
        known->answers[spot] = integrate(g, laws, count, memory);
        known->questions[spot] = question;
    }
    return known->answers[spot];
}
