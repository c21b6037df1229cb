#include "core/mcmc/solvers/recorder.h"

#include "core/base/costs.h"
#include "core/mcmc/solvers/error_bars.h"

#include <string.h>

/* A mode in which this many draws are expected is seldom missed. */
static const double SURE_VISITS = 15;
/* The store of log likelihoods takes this much, unless that would leave too few draws. */
static const double LOG_LIK_BYTES = 256 << 20, FEWEST_FOR_LOO = 200;

struct recorded_chain {
    _Alignas(64) struct {
        int64_t skipped;      /* since the last draw, for thinning */
        uint64_t first_state; /* its fingerprint */
        bool moved, forbidden;
    } seen;
    print_log printed;
    double *measured; /* the quantities and the statistics */
    double *unstored; /* the values for the running summary */
    double *row;      /* always ends in a state, whether or not that is saved */
};

size_t recorder_columns(const target *t, const sample_options *o) {
    int stored = o->columns.quantities ? o->columns.stored : t->quantity_count;
    return (size_t)(stored + o->observables.count) + (o->save_states ? t->state_length : 0);
}

int64_t recorder_capacity(const sample_options *o, size_t columns) {
    return o->stores_all ? o->draws
                         : draws_capacity(o->chains, (int)fmin((double)columns, INT32_MAX));
}

/* The first stored column of the log likelihoods, or -1. */
static int log_lik_column(const sample_columns *c) {
    if (!c->quantities) return c->first_log_lik;
    for (int i = 0; i < c->stored; i++) {
        if (c->quantities[i] == c->first_log_lik) return i;
    }
    return -1;
}

/* Of the store of log likelihoods; 0 if none is needed. */
static int64_t log_lik_capacity(const sample_options *o) {
    int count = o->columns.log_lik_count;
    if (count == 0 || log_lik_column(&o->columns) >= 0) return 0;
    double all = fmax(FEWEST_FOR_LOO, LOG_LIK_BYTES / sizeof(double) / count);
    return (int64_t)fmin(ceil(all / o->chains), (double)recorder_capacity(o, (size_t)count));
}

double recorder_side_bytes(const sample_options *o) {
    const sample_columns *c = &o->columns;
    return (double)(c->checked - c->stored) * (double)running_summary_bytes(o->chains) +
           (double)log_lik_capacity(o) * o->chains * c->log_lik_count * sizeof(double);
}

static int quantity_in(const recorder *r, int column) {
    const int *quantities = r->options->columns.quantities;
    return quantities ? quantities[column] : column;
}

bool recorder_init(recorder *r, chain_set *cs, const sample_options *o, fault *f) {
    const target *t = cs->target;
    *r = (recorder){.chain_set = cs, .options = o};
    r->summary_count = r->stored_count = r->shown_count = t->quantity_count + o->observables.count;
    if (o->columns.quantities) {
        r->summary_count = o->columns.checked;
        r->stored_count = o->columns.stored;
        r->shown_count = o->columns.shown;
    }
    r->loo.count = o->columns.log_lik_count;
    r->loo.pointwise = ARENA_ARRAY(&r->memory, double, r->loo.count);
    r->loo.pareto_k = ARENA_ARRAY(&r->memory, double, r->loo.count);
    r->names = ARENA_ARRAY(&r->memory, const char *, r->summary_count);
    r->summaries = ARENA_ARRAY(&r->memory, summary, r->summary_count);
    r->originals = ARENA_ARRAY(&r->memory, int, r->summary_count);
    r->chains = ARENA_ARRAY(&r->memory, struct recorded_chain, o->chains);
    if (t->has_frequencies) r->frequencies = ARENA_ARRAY(&r->memory, double, t->state_count);
    if (r->memory.failed) return fault_no_memory(f);
    for (int i = 0; i < r->summary_count; i++) {
        int own = t->quantity_count, k = quantity_in(r, i);
        r->names[i] = k < own ? t->quantity_names[k] : o->observables.names[k - own];
    }
    return true;
}

static bool allocate_rows(recorder *r, int statistics) {
    const target *t = r->chain_set->target;
    const sample_options *o = r->options;
    draws_free(r->draws);
    draws_free(r->log_liks);
    arena_free(&r->rows);
    r->at.statistic_count = statistics;
    size_t columns = recorder_columns(t, o) + (size_t)statistics;
    int unstored = r->summary_count - r->stored_count;
    int64_t log_liks = log_lik_capacity(o);
    r->draws = draws_new_for(o->chains, (int)columns, recorder_capacity(o, columns));
    r->log_liks = log_liks ? draws_new_for(o->chains, r->loo.count, log_liks) : NULL;
    r->running = unstored ? running_summary_new(o->chains, unstored, &r->rows) : NULL;
    for (int i = 0; i < o->chains; i++) {
        r->chains[i].unstored = ARENA_ARRAY(&r->rows, double, unstored);
        r->chains[i].measured = ARENA_ARRAY(&r->rows, double, t->quantity_count + statistics);
        r->chains[i].row =
            ARENA_ARRAY(&r->rows, double, (size_t)(r->stored_count + statistics) + t->state_length);
    }
    return r->draws && (r->log_liks || !log_liks) && !r->rows.failed;
}

bool recorder_start(recorder *r, fault *f) {
    for (struct recorded_chain *c = r->chains; c < r->chains + r->options->chains; c++) {
        buffer_free(&c->printed.text);
        *c = (struct recorded_chain){0};
    }
    r->at.goal = r->at.summarized = 0;
    return allocate_rows(r, r->chain_set->ensemble->statistic_count) || fault_no_memory(f);
}

bool recorder_set_goal(recorder *r, int64_t goal, fault *f) {
    r->at.goal = goal;
    r->at.summarized = 0; /* making room may thin the draws */
    return (draws_reserve(r->draws, goal) && (!r->log_liks || draws_reserve(r->log_liks, goal))) ||
           fault_no_memory(f);
}

static void distribute_quantities(recorder *r, int chain) {
    const sample_columns *columns = &r->options->columns;
    struct recorded_chain *c = &r->chains[chain];
    if (!columns->quantities) {
        memcpy(c->row, c->measured, (size_t)r->chain_set->target->quantity_count * sizeof *c->row);
        return;
    }
    for (int i = 0; i < columns->stored; i++) c->row[i] = c->measured[columns->quantities[i]];
    for (int i = columns->stored; i < columns->checked; i++)
        c->unstored[i - columns->stored] = c->measured[columns->quantities[i]];
    if (r->running) running_summary_add(r->running, chain, c->unstored);
    if (r->log_liks) draws_add(r->log_liks, chain, c->measured + columns->first_log_lik);
}

/* A program's outputs are NaN from the point where a cancel or the time limit stopped it. */
static bool was_cut_short(const ensemble *e, const double *measured) {
    stop_reason reason = run_stop_reason(e->run);
    if (reason != STOP_CANCELED && reason != STOP_TIME_LIMIT) return false;
    for (int i = 0; i < e->target->quantity_count; i++) {
        if (isnan(measured[i])) return true;
    }
    return false;
}

static void record(void *context, int chain) {
    recorder *r = context;
    const sample_options *o = r->options;
    struct recorded_chain *c = &r->chains[chain];
    int64_t added = draws_added(r->draws, chain);
    int index = added < r->at.goal ? chain_set_draw(r->chain_set, chain) : -1;
    if (index < 0 || ++c->seen.skipped < o->thin) return;
    c->seen.skipped = 0;

    ensemble *e = r->chain_set->ensemble;
    const target *t = e->target;
    double *statistics = c->row + r->stored_count, *state = statistics + r->at.statistic_count;
    if (ensemble_calls(e)->measure_and_print) {
        ensemble_calls(e)->measure_and_print(e, index, c->measured, &c->printed);
    } else {
        ensemble_calls(e)->measure(e, index, c->measured);
    }
    if (was_cut_short(e, c->measured)) return;
    distribute_quantities(r, chain);
    memcpy(statistics, c->measured + t->quantity_count,
           (size_t)r->at.statistic_count * sizeof *c->row);
    if (o->save_states || o->observables.count || !c->seen.moved) {
        ensemble_calls(e)->read(e, index, STATE_CURRENT, state);
    }
    if (o->observables.count) {
        o->observables.evaluate(o->observables.context, chain, state, c->row,
                                c->row + t->quantity_count);
    }
    if (!c->seen.moved) {
        uint64_t print = draws_fingerprint(state, t->state_length);
        if (added == 0) c->seen.first_state = print;
        c->seen.moved = print != c->seen.first_state;
    }
    c->seen.forbidden |= target_forbids(t, e->replicas[index].energy);
    draws_add(r->draws, chain, c->row);
}

bool recorder_step(recorder *r) {
    double sweeps = 0; /* that the chain furthest behind needs at least */
    for (int i = 0; i < r->options->chains; i++) {
        double missing = (double)(r->at.goal - draws_added(r->draws, i));
        sweeps =
            fmax(sweeps, missing * (double)r->options->thin - (double)r->chains[i].seen.skipped);
    }
    if (sweeps > 0) chain_set_step(r->chain_set, (int64_t)fmin(sweeps, 0x1p60), record, r);
    r->at.summarized = 0;
    return recorder_fewest_draws(r) == r->at.goal;
}

int64_t recorder_fewest_draws(const recorder *r) {
    int64_t fewest = r->draws ? r->at.goal : 0;
    for (int i = 0; r->draws && i < r->options->chains; i++) {
        if (draws_added(r->draws, i) < fewest) fewest = draws_added(r->draws, i);
    }
    return fewest;
}

static void count_frequencies(recorder *r) {
    int64_t kept = draws_kept(r->draws), states = r->chain_set->target->state_count;
    memset(r->frequencies, 0, (size_t)states * sizeof *r->frequencies);
    for (int chain = 0; chain < r->options->chains; chain++) {
        const double *visited = draws_column(r->draws, chain, 0);
        for (int64_t i = 0; i < kept; i++) {
            if (visited[i] >= 0 && visited[i] < (double)states)
                r->frequencies[(int64_t)visited[i]]++;
        }
    }
    for (int64_t i = 0; i < states; i++) r->frequencies[i] /= (double)kept * r->options->chains;
}

static bool find_known_means(recorder *r) {
    const target *t = r->chain_set->target;
    if (r->known || !t->type->known_means || r->options->columns.quantities) return true;
    r->known = ARENA_ARRAY(&r->memory, known_mean, t->quantity_count);
    if (!r->known) return false;
    for (int i = 0; i < t->quantity_count; i++) r->known[i] = (known_mean){NAN, NAN};
    t->type->known_means(t, 1 / r->options->temperature, r->known);
    return true;
}

static bool is_fixed(const recorder *r, int column) {
    const target *t = r->chain_set->target;
    /* A program with no parameters has an empty state, and may still simulate. */
    if (t->single_state && t->state_length > 0) return true;
    if (quantity_in(r, column) >= t->quantity_count) return false;
    /* A model whose log density is constant over all draws is taken to be uniform by design. */
    if (strcmp(r->names[column], "energy") == 0)
        return t->continuous || t->single_state || t->given_matrix ||
               t->energy_floor == t->energy_ceiling;
    return t->is_fixed && t->is_fixed[quantity_in(r, column)];
}

static double known_sd(const recorder *r, int column) {
    if (is_fixed(r, column)) return 0;
    return r->known && column < r->chain_set->target->quantity_count ? r->known[column].sd : NAN;
}

static bool check_error_bars(recorder *r, double each) {
    /* The draws may have missed rare modes, so the bias that this would cause is added to the
     * MCSE. */
    ensemble *e = r->chain_set->ensemble;
    SCOPED_ARENA(memory);
    const double *shifts = NULL;
    if (ensemble_calls(e)->shifts_by_rare_modes)
        shifts = ensemble_calls(e)->shifts_by_rare_modes(e, SURE_VISITS / each, &memory);
    if (memory.failed || !find_known_means(r)) return false;
    for (int i = 0; i < r->summary_count; i++) {
        summary *s = &r->summaries[i];
        /* Round trips leave a weak, long-lived autocorrelation that the ESS truncates. */
        if (r->chain_set->at.plan.method != DRIVER_PLAIN && s->mcse_mean > 0 && !s->is_running)
            s->mcse_mean = fmax(s->mcse_mean, summary_batch_means_mcse(r->draws, i));
        error_bar_check(s, each, known_sd(r, i));
        if (shifts && s->mcse_mean > 0 && quantity_in(r, i) < e->target->quantity_count)
            s->mcse_mean = hypot(s->mcse_mean, shifts[quantity_in(r, i)]);
    }
    error_bars_share_doubts(r->summaries, r->stored_count, r->draws);
    return true;
}

bool recorder_summarize(recorder *r, double values, fault *f) {
    int first = r->at.summarized;
    if (first == r->summary_count) return true;
    double each = (double)draws_kept(r->draws) * r->options->chains;
    team *threads = run_team(r->chain_set->run);
    int count = (int)fmin(r->stored_count - first, team_size(threads) * ceil(values / each));
    if ((first == 0 && !summary_find_originals(r->draws, r->stored_count, r->originals)) ||
        !summary_of_columns(r->draws, first, count, r->originals, threads, r->summaries))
        return fault_no_memory(f);
    if (first + count < r->stored_count) {
        r->at.summarized += count;
        return true;
    }
    for (int i = r->stored_count; i < r->summary_count; i++)
        r->summaries[i] = running_summary_of(r->running, i - r->stored_count);
    if (!check_error_bars(r, each)) return fault_no_memory(f);
    if (r->frequencies) count_frequencies(r);
    r->at.summarized = r->summary_count;
    return true;
}

bool recorder_estimate_loo(recorder *r, fault *f) {
    const draws *d = r->log_liks ? r->log_liks : r->draws;
    int first = r->log_liks ? 0 : log_lik_column(&r->options->columns);
    r->loo.draws = 0;
    return draws_kept(d) < 2 || loo_of_columns(d, first, run_team(r->chain_set->run), &r->loo) ||
           fault_no_memory(f);
}

double recorder_answer_seconds(const recorder *r) {
    double values = (double)draws_kept(r->draws) * r->stored_count +
                    (double)draws_kept(r->log_liks ? r->log_liks : r->draws) * r->loo.count;
    return values * r->options->chains * COST_SUMMARY_VALUE /
           run_budget(r->chain_set->run)->threads;
}

void recorder_add_lines(const recorder *r, print_log *log) {
    for (int i = 0; i < r->options->chains; i++) print_log_append(log, &r->chains[i].printed);
}

void recorder_describe(const recorder *r, convergence_evidence *seen) {
    seen->moved = true;
    for (int i = 0; i < r->options->chains; i++) {
        seen->moved &= r->chains[i].seen.moved;
        seen->forbidden |= r->chains[i].seen.forbidden;
        const char *failure = r->chains[i].printed.at.failure;
        if (*failure && !seen->failure) seen->failure = failure;
    }
}

void recorder_serialize(recorder *r, archive *a) {
    if (!archive_has_part(a, r->draws != NULL)) return;
    ARCHIVE_VALUE(a, r->at);
    if (archive_is_restoring(a)) {
        r->at.summarized = 0;
        if (!archive_require(a, allocate_rows(r, r->at.statistic_count))) return;
    }
    for (int i = 0; i < r->options->chains; i++) {
        ARCHIVE_VALUE(a, r->chains[i].seen);
        print_log_serialize(&r->chains[i].printed, a);
    }
    draws_serialize(r->draws, a);
    if (r->running) running_summary_serialize(r->running, a);
    if (r->log_liks) draws_serialize(r->log_liks, a);
}

void recorder_free(recorder *r) {
    for (int i = 0; r->chains && i < r->options->chains; i++)
        buffer_free(&r->chains[i].printed.text);
    draws_free(r->log_liks);
    draws_free(r->draws);
    arena_free(&r->rows);
    arena_free(&r->memory);
}
