#include "core/spin/independent.h"

/* No value is ever proposed with odds below exp(-SUREST), so that every state stays in reach. */
static const double SUREST = 6;
/* One move in so many ignores what was learned, which may fit only the modes that warm-up saw. */
enum { UNTAUGHT_EVERY = 8 };

typedef struct {
    chain *chain;
    double beta;
    int32_t first, size; /* among the user's variables */
    int8_t present[PROPOSAL_BLOCK];
    /* The field on each variable with the whole block halfway, and the biases within the block. */
    double fields[PROPOSAL_BLOCK], biases[PROPOSAL_BLOCK][PROPOSAL_BLOCK];
} block;

static double limited(double log_odds) {
    return log_odds > SUREST ? SUREST : log_odds < -SUREST ? -SUREST : log_odds;
}

static double halfway(const spin_model *m) {
    return (m->low + 1) / 2.0;
}

static int32_t place_of(const block *b, int32_t k) {
    return b->chain->model->order.places[b->first + k];
}

/* The reverse; PROPOSAL_BLOCK or more for a place outside the block. */
static uint32_t number_of(const block *b, int32_t place) {
    return (uint32_t)(b->chain->model->order.variables[place] - b->first);
}

static void gather(block *b) {
    const chain *c = b->chain;
    const spin_model *m = c->model;
    for (int32_t k = 0; k < b->size; k++) {
        spin_row row = spin_row_of(m, place_of(b, k));
        b->present[k] = c->values[place_of(b, k)];
        /* Not from the kept field, whose rounding depends on the values in the block. */
        b->fields[k] = m->linear[place_of(b, k)];
        for (int32_t at = 0; at < row.count; at++) {
            uint32_t j = number_of(b, row.neighbours[at]);
            if (j < PROPOSAL_BLOCK) b->biases[k][j] = row.biases[at];
            b->fields[k] +=
                row.biases[at] * (j < PROPOSAL_BLOCK ? halfway(m) : c->values[row.neighbours[at]]);
        }
    }
}

static double pull_on(const block *b, const int8_t *values, int32_t k) {
    const spin_model *m = b->chain->model;
    double field = b->fields[k];
    for (int32_t j = 0; j < k; j++) field += b->biases[k][j] * (values[j] - halfway(m));
    return limited(-b->beta * (1 - m->low) * field);
}

static double chance_of_one(const proposal_odds *odds, double pull) {
    return 1 / (1 + exp(-limited(odds->bias + (1 + odds->extra_gain) * pull)));
}

/* The probability of proposing `values`. With `source`, it draws them as it goes. */
static double proposal_probability(const block *b, const proposal_odds *odds, int8_t *values,
                                   rng *source) {
    double probability = 1;
    for (int32_t k = 0; k < b->size; k++) {
        double one = chance_of_one(&odds[k], pull_on(b, values, k));
        if (source) values[k] = (int8_t)(rng_uniform(source) < one ? 1 : b->chain->model->low);
        probability *= values[k] == 1 ? one : 1 - one;
    }
    return probability;
}

/* One step up the gradient of the log probability of the present values. */
static void learn(const block *b, proposal_odds *odds) {
    for (int32_t k = 0; k < b->size; k++) {
        double pull = pull_on(b, b->present, k), rate = 0.5 / sqrt(16.0 + odds[k].lessons++);
        double step = rate * ((b->present[k] == 1) - chance_of_one(&odds[k], pull));
        if (!spin_is_symmetric(b->chain->model)) odds[k].bias += (float)step;
        odds[k].extra_gain += (float)(step * pull / (1 + fabs(pull)));
    }
}

/* What going from the block's present values to these would add to the energy. */
static double change_to(const block *b, const int8_t *proposed) {
    const spin_model *m = b->chain->model;
    careful_sum change = {0};
    for (int32_t k = 0; k < b->size; k++) {
        int step = proposed[k] - b->present[k];
        if (step == 0) continue;
        careful_add(&change, step * m->linear[place_of(b, k)]);
        spin_row row = spin_row_of(m, place_of(b, k));
        for (int32_t at = 0; at < row.count; at++) {
            uint32_t j = number_of(b, row.neighbours[at]);
            double other = j < (uint32_t)k ? proposed[j] : b->chain->values[row.neighbours[at]];
            careful_add(&change, step * other * row.biases[at]);
        }
    }
    return change.total + change.dropped;
}

static bool try_block(block *b, const proposal_odds *odds, const weight *w) {
    static const proposal_odds UNTAUGHT[PROPOSAL_BLOCK];
    chain *c = b->chain;
    rng *r = &c->chance.scalar;
    if (rng_below(r, UNTAUGHT_EVERY) == 0) odds = UNTAUGHT;
    int8_t proposed[PROPOSAL_BLOCK];
    double forth = proposal_probability(b, odds, proposed, r);
    double back = proposal_probability(b, odds, b->present, NULL);
    double rise = weight_rise(w->table, w->beta, c->energy, change_to(b, proposed));
    if (!acceptance_test(ACCEPT_METROPOLIS, rise + log(forth / back), r)) return false;
    for (int32_t k = 0; k < b->size; k++) {
        int32_t i = place_of(b, k);
        if (proposed[k] != b->present[k]) chain_flip(c, i, chain_change(c, i));
        b->present[k] = proposed[k];
    }
    return true;
}

uint64_t independent_moves(proposal_odds *odds, chain *c, const weight *w, uint64_t moves) {
    uint64_t accepted = 0;
    for (; moves > 0; moves--) {
        int32_t first = c->next * PROPOSAL_BLOCK, left = c->model->count - first;
        block b = {c, w->beta, first, left < PROPOSAL_BLOCK ? left : PROPOSAL_BLOCK};
        gather(&b);
        accepted += try_block(&b, odds + first, w);
        if (w->warmup_left > 0) learn(&b, odds + first);
        c->next = left > PROPOSAL_BLOCK ? c->next + 1 : 0;
    }
    return accepted;
}
