#include "core/spin/sample/independent.h"

/* Log odds are clamped to this, so that every state can be proposed. */
static const double MAX_LOGIT = 6;
/* One move in this many ignores the fit, which may cover only the modes that warm-up saw. */
enum { UNFITTED_EVERY = 8 };
enum { MOST_PAIRS = PROPOSAL_BLOCK * (PROPOSAL_BLOCK - 1) / 2 };

typedef struct {
    chain *chain;
    double beta;
    int32_t first, size; /* among the user's variables */
    int8_t present[PROPOSAL_BLOCK];
    double fields[PROPOSAL_BLOCK]; /* with the whole block at its midpoint */
    /* Each variable's couplings with earlier ones in the block, which start at `starts`. */
    int starts[PROPOSAL_BLOCK + 1];
    uint8_t earlier[MOST_PAIRS];
    double biases[MOST_PAIRS];
} proposal_block;

static double clamp_logit(double log_odds) {
    log_odds = log_odds < MAX_LOGIT ? log_odds : MAX_LOGIT;
    return log_odds > -MAX_LOGIT ? log_odds : -MAX_LOGIT;
}

static double halfway(const spin_model *m) {
    return (m->low + 1) / 2.0;
}

static int32_t place_of(const proposal_block *b, int32_t k) {
    return b->chain->model->order.places[b->first + k];
}

/* The inverse of place_of; PROPOSAL_BLOCK or more for a place outside the block. */
static uint32_t number_of(const proposal_block *b, int32_t place) {
    return (uint32_t)(b->chain->model->order.variables[place] - b->first);
}

static void gather(proposal_block *b) {
    const int8_t *values = b->chain->values;
    const spin_model *m = b->chain->model;
    const int32_t *variables = m->order.variables, first = b->first;
    const double middle = halfway(m);
    int pairs = b->starts[0] = 0;
    for (int32_t k = 0; k < b->size; k++) {
        int32_t i = place_of(b, k);
        spin_row row = spin_row_of(m, i);
        /* Not from the cached field, whose rounding depends on the values in the block. */
        double field = m->linear[i];
        for (int32_t at = 0; at < row.count; at++) {
            uint32_t j = (uint32_t)(variables[row.neighbours[at]] - first);
            field += row.biases[at] * (j < PROPOSAL_BLOCK ? middle : values[row.neighbours[at]]);
            if (j >= (uint32_t)k) continue;
            b->earlier[pairs] = (uint8_t)j;
            b->biases[pairs++] = row.biases[at];
        }
        b->present[k] = values[i];
        b->fields[k] = field;
        b->starts[k + 1] = pairs;
    }
}

static inline double conditional_logit(const proposal_block *b, const int8_t *values, int32_t k) {
    const spin_model *m = b->chain->model;
    double field = b->fields[k];
    for (int at = b->starts[k]; at < b->starts[k + 1]; at++)
        field += b->biases[at] * (values[b->earlier[at]] - halfway(m));
    return clamp_logit(-b->beta * (1 - m->low) * field);
}

static double fitted_logit(const proposal_odds *odds, double logit) {
    return clamp_logit(odds->bias + (1 + odds->extra_gain) * logit);
}

/* Draws the proposed values, and returns log(q(proposed) / q(present)). A value is 1 if a logistic
 * variate is below its log odds z, so that no draw waits for an exponential. Its probability is
 * then 1 / (1 + exp(-z)), and otherwise 1 / (1 + exp(z)). */
static double propose(const proposal_block *b, const proposal_odds *odds, int8_t *proposed) {
    chain *c = b->chain;
    const int low = c->model->low;
    float variates[PROPOSAL_BLOCK], forth[PROPOSAL_BLOCK] = {0}, back[PROPOSAL_BLOCK] = {0};
    c->draw(&c->rngs, ACCEPT_BARKER, variates, PROPOSAL_BLOCK);
    for (int32_t k = 0; k < b->size; k++) {
        float z = (float)fitted_logit(&odds[k], conditional_logit(b, proposed, k));
        float present_z = (float)fitted_logit(&odds[k], conditional_logit(b, b->present, k));
        int is_one = variates[k] < z;
        proposed[k] = (int8_t)(low + is_one * (1 - low));
        forth[k] = z * (float)(1 - 2 * is_one);
        back[k] = present_z * (float)(1 - 2 * (b->present[k] == 1));
    }
    double forth_product = 1, back_product = 1;
    for (int32_t k = 0; k < b->size; k++) {
        forth_product *= 1.0 + expf(forth[k]);
        back_product *= 1.0 + expf(back[k]);
    }
    return log(back_product / forth_product);
}

/* One step of stochastic gradient ascent on log q(present values). */
static void learn(const proposal_block *b, proposal_odds *odds) {
    for (int32_t k = 0; k < b->size; k++) {
        double logit = conditional_logit(b, b->present, k),
               rate = 0.5 / sqrt(16.0 + odds[k].updates++);
        double step = rate * ((b->present[k] == 1) - 1 / (1 + exp(-fitted_logit(&odds[k], logit))));
        if (!spin_is_symmetric(b->chain->model)) odds[k].bias += (float)step;
        odds[k].extra_gain += (float)(step * logit / (1 + fabs(logit)));
    }
}

/* The change in energy if the block takes the proposed values, which differ in the set `changed`.
 */
static double change_to(const proposal_block *b, const int8_t *proposed, unsigned changed) {
    const spin_model *m = b->chain->model;
    compensated_sum change = {0};
    for (; changed; changed &= changed - 1) {
        int k = __builtin_ctz(changed), step = proposed[k] - b->present[k];
        compensated_add(&change, step * m->linear[place_of(b, k)]);
        spin_row row = spin_row_of(m, place_of(b, k));
        for (int32_t at = 0; at < row.count; at++) {
            uint32_t j = number_of(b, row.neighbours[at]);
            double other = j < (uint32_t)k ? proposed[j] : b->chain->values[row.neighbours[at]];
            compensated_add(&change, step * other * row.biases[at]);
        }
    }
    return change.total + change.dropped;
}

static bool try_block(proposal_block *b, const proposal_odds *odds, const weight *w) {
    static const proposal_odds UNFITTED[PROPOSAL_BLOCK];
    chain *c = b->chain;
    rng *r = &c->rngs.scalar;
    if (rng_below(r, UNFITTED_EVERY) == 0) odds = UNFITTED;
    int8_t proposed[PROPOSAL_BLOCK];
    double log_ratio = propose(b, odds, proposed);
    unsigned changed = 0;
    for (int32_t k = 0; k < b->size; k++) changed |= (unsigned)(proposed[k] != b->present[k]) << k;
    double delta = weight_delta(w->table, w->beta, c->energy, change_to(b, proposed, changed));
    if (!acceptance_test(ACCEPT_METROPOLIS, delta + log_ratio, r)) return false;
    for (; changed; changed &= changed - 1) {
        int32_t k = __builtin_ctz(changed), i = place_of(b, k);
        chain_flip(c, i, chain_delta(c, i));
        b->present[k] = proposed[k];
    }
    return true;
}

uint64_t independent_moves(proposal_odds *odds, chain *c, const weight *w, uint64_t moves) {
    uint64_t accepted = 0;
    proposal_block b = {c, w->beta};
    for (; moves > 0; moves--) {
        int32_t first = c->next * PROPOSAL_BLOCK, left = c->model->count - first;
        b.first = first;
        b.size = left < PROPOSAL_BLOCK ? left : PROPOSAL_BLOCK;
        gather(&b);
        accepted += try_block(&b, odds + first, w);
        if (w->warmup_left > 0) learn(&b, odds + first);
        c->next = left > PROPOSAL_BLOCK ? c->next + 1 : 0;
    }
    return accepted;
}
