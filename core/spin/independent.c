#include "core/spin/independent.h"

/* No value is ever proposed with odds below exp(-SUREST), so that every state stays in reach. */
static const double SUREST = 6;

typedef struct {
    chain *chain;
    proposal_odds *odds; /* of the block */
    double beta;
    int32_t first, size;
    /* The field on each variable with the whole block halfway, and the biases within the block. */
    double fields[PROPOSAL_BLOCK], biases[PROPOSAL_BLOCK][PROPOSAL_BLOCK];
} block;

static double limited(double log_odds) {
    return log_odds > SUREST ? SUREST : log_odds < -SUREST ? -SUREST : log_odds;
}

static double halfway(const spin_model *m) {
    return (m->low + 1) / 2.0;
}

static void gather(block *b) {
    const chain *c = b->chain;
    const spin_model *m = c->model;
    for (int32_t k = 0; k < b->size; k++) {
        spin_row row = spin_row_of(m, b->first + k);
        /* Not from the kept field, whose rounding depends on the values in the block. */
        b->fields[k] = m->linear[b->first + k];
        for (int32_t at = 0; at < row.count; at++) {
            int32_t j = row.neighbours[at];
            bool inside = j >= b->first && j < b->first + b->size;
            if (inside) b->biases[k][j - b->first] = row.biases[at];
            b->fields[k] += row.biases[at] * (inside ? halfway(m) : c->values[j]);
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
static double proposal_probability(const block *b, int8_t *values, rng *source) {
    double probability = 1;
    for (int32_t k = 0; k < b->size; k++) {
        double one = chance_of_one(&b->odds[k], pull_on(b, values, k));
        if (source) values[k] = (int8_t)(rng_uniform(source) < one ? 1 : b->chain->model->low);
        probability *= values[k] == 1 ? one : 1 - one;
    }
    return probability;
}

/* One step up the gradient of the log probability of the present values. */
static void learn(const block *b) {
    const int8_t *values = b->chain->values + b->first;
    for (int32_t k = 0; k < b->size; k++) {
        proposal_odds *odds = &b->odds[k];
        double pull = pull_on(b, values, k), rate = 0.5 / sqrt(16 + odds->lessons++);
        double step = rate * ((values[k] == 1) - chance_of_one(odds, pull));
        odds->bias += (float)step;
        odds->extra_gain += (float)(step * pull / (1 + fabs(pull)));
    }
}

/* What going from the block's present values to these would add to the energy. */
static double change_to(const block *b, const int8_t *proposed) {
    const spin_model *m = b->chain->model;
    const int8_t *values = b->chain->values;
    careful_sum change = {0};
    for (int32_t k = 0, i = b->first; k < b->size; k++, i++) {
        if (proposed[k] == values[i]) continue;
        careful_add(&change, (proposed[k] - values[i]) * m->linear[i]);
        spin_row row = spin_row_of(m, i);
        for (int32_t at = 0; at < row.count; at++) {
            int32_t j = row.neighbours[at];
            int other = j >= b->first && j < i ? proposed[j - b->first] : values[j];
            careful_add(&change, (proposed[k] - values[i]) * other * row.biases[at]);
        }
    }
    return change.total + change.dropped;
}

static bool try_block(const block *b, const weight *w) {
    chain *c = b->chain;
    int8_t proposed[PROPOSAL_BLOCK], *present = c->values + b->first;
    double forth = proposal_probability(b, proposed, &c->chance.scalar);
    double back = proposal_probability(b, present, NULL);
    double rise = weight_rise(w->table, w->beta, c->energy, change_to(b, proposed));
    if (!acceptance_test(ACCEPT_METROPOLIS, rise + log(forth / back), &c->chance.scalar)) {
        return false;
    }
    for (int32_t k = 0, i = b->first; k < b->size; k++, i++) {
        if (proposed[k] != present[k]) chain_flip(c, i, chain_change(c, i));
    }
    return true;
}

uint64_t independent_moves(proposal_odds *odds, chain *c, const weight *w, uint64_t moves) {
    uint64_t accepted = 0;
    for (; moves > 0; moves--) {
        int32_t first = c->next * PROPOSAL_BLOCK, left = c->model->count - first;
        block b = {c, odds + first, w->beta, first, left < PROPOSAL_BLOCK ? left : PROPOSAL_BLOCK};
        gather(&b);
        accepted += try_block(&b, w);
        if (w->warmup_left > 0) learn(&b);
        c->next = left > PROPOSAL_BLOCK ? c->next + 1 : 0;
    }
    return accepted;
}
