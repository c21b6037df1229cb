/* The job type `sample`: draws from a target, their summary, and whether to trust it. */
#include "core/mcmc/solvers/sample.h"
#include "core/model/tabulate/stan_order.h"
#include "server/formats/draws/packed.h"
#include "server/jobs/options/columns.h"
#include "server/jobs/options/equilibrium.h"
#include "server/jobs/targets/models.h"
#include "server/jobs/targets/observables.h"
#include "server/jobs/targets/targets.h"

#include <stdlib.h>
#include <string.h>

/* For each chain. Multiplied by the moves in the largest sweep, it still fits in 64 bits. */
static const double MOST_SWEEPS = 1e13;

typedef struct {
    job_target *target;
    sample_options options;
    double *init;
    observable_set observables;
    column_choice choice;
    uint64_t seed; /* the request's */
    int chain_id;
} sample_problem;

typedef struct {
    sample_options options; /* a copy with this task's evaluators of the observables */
    sample_solver *solver;
} sample_task;

static const char *const method_names[] = {
    [SAMPLE_AUTO] = "auto",
    [SAMPLE_PLAIN] = "plain",
    [SAMPLE_SIMULATED_TEMPERING] = "simulated_tempering",
    [SAMPLE_PARALLEL_TEMPERING] = "parallel_tempering",
    [SAMPLE_MULTICANONICAL] = "multicanonical",
    NULL,
};

static const option options[] = {
    {.include = target_options},
    {.include = equilibrium_options},
    {"method", TAKES_TEXT, "auto runs plain chains, and tempers if they cannot cross the space.",
     "auto", .choices = method_names},
    {"chains", TAKES_INTEGER, "Independent chains.", "4", FROM_TO(1, SAMPLE_MAX_CHAINS)},
    {"warmup", TAKES_INTEGER, "Sweeps of each chain to learn from and discard.", AT_LEAST(0)},
    {"draws", TAKES_INTEGER, "Draws of each chain. Without it, the job runs until it converges.",
     AT_LEAST(1)},
    {"thin", TAKES_INTEGER, "Sweeps for each draw.", "1", AT_LEAST(1)},
    {"init", TAKES_STATE, "A state for all chains to start from, or a list of one for each."},
    {"min_ess", TAKES_NUMBER, "The bulk ESS that each quantity needs to converge.", "400",
     AT_LEAST(0)},
    {.include = observables_options},
    {"save_states", TAKES_BOOL, "Put a discrete target's whole state in the draws.", "false"},
    {"store_all", TAKES_BOOL, "Store every one of the draws that were asked for, however large.",
     "false"},
    {.include = model_chain_options},
    {.include = model_radius_options, .only = {"target.kind", "stan"}},
    {.include = column_options, .only = {"target.kind", "stan expression"}},
    {.include = model_nuts_options, .only = {"target.kind", "stan expression"}},
    {.help = "give warmup and draws for each chain, or leave them out to run until convergence",
     .choices = (const char *const[]){"iter", "iter_sampling", "iter_warmup", "num_samples",
                                      "num_warmup", NULL},
     .flags = REFUSED},
    {0},
};

static const option summary_fields[] = {
    {.include = column_spread_fields},
    {"mcse_mean", TAKES_NUMBER, "The standard error of the mean; null if it cannot be trusted.",
     FROM(summary, mcse_mean)},
    {"ess_bulk", TAKES_NUMBER, "The effective sample size of the ranks.", FROM(summary, ess_bulk)},
    {"ess_tail", TAKES_NUMBER, "The lesser of those of the 5% and 95% quantiles.",
     FROM(summary, ess_tail)},
    {"rhat", TAKES_NUMBER, "Rank-normalised split R-hat.", FROM(summary, rhat)},
    {"autocorrelation_time", TAKES_NUMBER, "The draws of all chains over ess_bulk.",
     FROM(summary, autocorrelation_time)},
    {"pareto_k", TAKES_NUMBER,
     "The Pareto shape of the heavier tail. From 0.5, it has no variance.",
     FROM(summary, pareto_k)},
    {0},
};

static const option rung_fields[] = {
    {"beta", TAKES_NUMBER, "1 / temperature.", FROM(sample_rung, beta), .flags = REQUIRED},
    {"swap_rate", TAKES_NUMBER, "The share of moves to the next colder rung that were taken.",
     FROM(sample_rung, swap_rate)},
    {0},
};

static void write_pointwise(json_writer *w, const option *field, const void *record) {
    const loo_estimate *loo = record;
    json_write_numbers(w, field->name, field->argument ? loo->pareto_k : loo->pointwise,
                       (size_t)loo->count);
}

static const option loo_fields[] = {
    {"elpd", TAKES_NUMBER, "The expected log predictive density of all observations.",
     FROM(loo_estimate, elpd)},
    {"se", TAKES_NUMBER, "Its standard error, from the spread of the observations.",
     FROM(loo_estimate, se)},
    {"p", TAKES_NUMBER, "The effective number of parameters.", FROM(loo_estimate, p)},
    {"max_pareto_k", TAKES_NUMBER, "The largest pareto_k.", FROM(loo_estimate, max_pareto_k)},
    {"draws", TAKES_INTEGER, "How many draws of all chains it rests on.", FROM(loo_estimate, draws),
     .flags = REQUIRED},
    {"pointwise", TAKES_LIST, "The elpd of each observation.", .write = write_pointwise,
     .items = &result_number, .flags = REQUIRED},
    {"pareto_k", TAKES_LIST, "The Pareto shape of each observation's importance weights.",
     .write = write_pointwise, .argument = 1, .items = &result_number, .flags = REQUIRED},
    {0},
};

typedef struct {
    sample_answer answer;
    int64_t draws, kept_draws;
    result_list frequencies, ladder, not_kept;
    const int64_t *round_trips;
    const job_target *legend;
    equilibrium_report used;
} sample_report;

static void write_summaries(json_writer *w, const option *field, const void *answer) {
    const sample_answer *a = answer;
    json_write_object(w, field->name);
    for (int i = 0; i < a->shown_count; i++) {
        result_write_object(w, a->names[i], summary_fields,
                            a->summaries ? &a->summaries[i] : &NO_SUMMARY);
    }
    json_write_object_end(w);
}

static const option result_fields[] = {
    {"converged", TAKES_BOOL, "Whether to trust the summary; if not, a warning says why.",
     FROM(sample_report, answer.converged), .flags = REQUIRED},
    {"exhaustive_search", TAKES_BOOL, "Whether the search for modes covered the whole space.",
     FROM(sample_report, answer.exhaustive_search)},
    {"summary", TAKES_OBJECT, "Of each quantity, by name.", FROM(sample_report, answer),
     .write = write_summaries, .flags = REQUIRED,
     .items = &(const option){.takes = TAKES_OBJECT, .fields = summary_fields, .flags = REQUIRED}},
    {"not_kept", TAKES_LIST, "The variables that are summarised, but too large for the draws.",
     FROM(sample_report, not_kept),
     .items = &(const option){.takes = TAKES_TEXT, .member = {MEMBER_TEXT}, .flags = REQUIRED}},
    {"loo", TAKES_OBJECT, "Leave-one-out cross-validation, if there is a log likelihood.",
     FROM_POINTER(sample_report, answer.loo), .fields = loo_fields},
    {"draws", TAKES_INTEGER, "Draws that each chain made.", FROM(sample_report, draws),
     .flags = REQUIRED},
    {"kept_draws", TAKES_INTEGER, "How many of them are kept and summarised.",
     FROM(sample_report, kept_draws), .flags = REQUIRED},
    {"warmup", TAKES_INTEGER, "Sweeps that each chain spent on warm-up.",
     FROM(sample_report, answer.warmup), .flags = REQUIRED},
    {"acceptance_rate", TAKES_NUMBER, "The share of proposals that were taken.",
     FROM(sample_report, answer.acceptance_rate)},
    {"divergences", TAKES_INTEGER, "Of NUTS, after warm-up.",
     FROM(sample_report, answer.divergences), .flags = REQUIRED},
    {"frequencies", TAKES_LIST, "For finite: the share of the draws in each state.",
     FROM(sample_report, frequencies), .items = &result_number},
    {"ladder", TAKES_LIST, "For tempering: the rungs, hottest first.", FROM(sample_report, ladder),
     .items = &(const option){.takes = TAKES_OBJECT, .fields = rung_fields, .flags = REQUIRED}},
    {"round_trips", TAKES_INTEGER, "Of all chains, between the ends of the ladder or the energies.",
     FROM_POINTER(sample_report, round_trips)},
    {.include = target_legend_fields, FROM_POINTER(sample_report, legend)},
    {.include = equilibrium_result_fields, FROM(sample_report, used)},
    {0},
};

static void release(void *problem) {
    sample_problem *p = problem;
    job_target_free(p->target);
    observable_set_free(&p->observables);
    arena_free(&p->choice.memory);
    free(p->init);
}

static sample_options read_options(const job_request *request) {
    const json_t *fields = request->fields;
    return (sample_options){
        .method = (sample_method)option_choice(fields, "method", method_names),
        .kernel = (kernel_kind)option_choice(fields, "kernel", kernel_names),
        .gamma = option_number(fields, "gamma", 1),
        .temperature = option_number(fields, "temperature", 1),
        .chains = (int)option_integer(fields, "chains", 1),
        .warmup = option_integer(fields, "warmup", SAMPLE_DEFAULT),
        .draws = option_integer(fields, "draws", SAMPLE_DEFAULT),
        .thin = option_integer(fields, "thin", 1),
        .min_ess = option_number(fields, "min_ess", 0),
        .save_states = option_bool(fields, "save_states"),
        .stores_all = option_bool(fields, "store_all"),
        .seed = models_chain_seed(request),
    };
}

/* The option that asks for the most sweeps. */
static const char *longest_phase(const sample_options *o) {
    double count = fmax(1, (double)o->draws), thin = (double)o->thin;
    return (double)o->warmup > count * thin ? "/warmup" : thin > count ? "/thin" : "/draws";
}

static bool read_problem(job_request *request, void *problem, fault *f) {
    sample_problem *p = problem;
    sample_options *o = &p->options;
    *o = read_options(request);
    p->seed = request->seed;
    p->chain_id = (int)option_integer(request->fields, "chain_id", 1);
    if (fmax(1, (double)o->draws) * (double)o->thin + (double)o->warmup > MOST_SWEEPS) {
        return fault_invalid(f, longest_phase(o), "warmup + draws * thin may be at most %g",
                             MOST_SWEEPS);
    }
    if (o->stores_all && o->draws < 0)
        return fault_invalid(f, "/store_all", "store_all needs draws");
    p->target = job_target_read(request, PURPOSE_SAMPLE, o->temperature, f);
    if (!p->target ||
        !models_read_init(p->target, request, o->chains, &p->init, &o->init_count, f) ||
        !observable_set_read(&p->observables, p->target, request, f)) {
        return false;
    }
    o->init = p->init;
    o->observables.count = p->observables.count;
    const target *t = p->target->target;
    /* The quantities of these targets already include the state. */
    if (t->has_frequencies || t->continuous) o->save_states = false;
    size_t limit = request->source->limits.bytes;
    o->most_bytes = limit > p->target->bytes ? limit - p->target->bytes : limit;
    if (p->target->kind->has_observables &&
        !column_choice_read(&p->choice, t, sample_most_stored(o), request, f)) {
        return false;
    }
    o->columns = p->choice.columns;
    solver_blame blame;
    return sample_check(t, o, &blame, f) || job_point_at_blame(blame, f);
}

static job_estimate estimate(const void *problem, const budget *b) {
    const sample_problem *p = problem;
    return job_target_estimate(p->target, sample_estimate(p->target->target, &p->options), b,
                               longest_phase(&p->options),
                               p->options.save_states ? "/save_states" : "/chains");
}

static void *create(const void *problem, run *r, fault *f) {
    const sample_problem *p = problem;
    sample_task *task = malloc(sizeof *task);
    if (!task) return fault_no_memory_null(f);
    *task = (sample_task){p->options};
    if (observables_open(&task->options.observables, &p->observables, p->options.chains, f)) {
        task->solver = sample_solver_new(p->target->target, &task->options, r, f);
    }
    if (task->solver) return task;
    observables_close(&task->options.observables);
    free(task);
    return NULL;
}

static bool step(void *task, fault *f) {
    return sample_solver_step(((sample_task *)task)->solver, f);
}

static void serialize(void *task, archive *a) {
    sample_solver_serialize(((sample_task *)task)->solver, a);
}

static void destroy(void *task) {
    sample_solver_free(((sample_task *)task)->solver);
    observables_close(&((sample_task *)task)->options.observables);
    free(task);
}

static bool write_result(void *solver, job_result *result, fault *f) {
    const sample_task *task = solver;
    const sample_problem *p = result->problem;
    sample_report report = {.not_kept = p->choice.unstored};
    sample_answer *a = &report.answer;
    if (!sample_solver_answer(task->solver, a, f)) return false;
    if (p->observables.names) a->names = p->observables.names;
    if (a->draws) {
        report.kept_draws = draws_kept(a->draws);
        for (int chain = 0; chain < draws_chains(a->draws); chain++) {
            int64_t added = draws_added(a->draws, chain);
            if (chain == 0 || added < report.draws) report.draws = added;
        }
    }
    if (a->frequencies)
        report.frequencies = RESULT_LIST(a->frequencies, p->target->target->state_count);
    if (a->rung_count > 0) report.ladder = RESULT_LIST(a->ladder, a->rung_count);
    if (a->method > SAMPLE_PLAIN) report.round_trips = &a->round_trips;
    if (p->options.save_states) report.legend = p->target;
    report.used = (equilibrium_report){method_names[a->method], kernel_names[a->kernel]};
    result_write_fields(result->writer, result_fields, &report);
    warn_of_all(&result->warnings, &a->warnings);
    sample_solver_add_lines(task->solver, &result->printed);
    return true;
}

/* Returns the diagonals of the chains' metrics, in Stan's order of the parameters. */
static const double *describe_origin(const sample_problem *p, const sample_solver *s,
                                     const sample_answer *a, arena *memory, draws_origin *out) {
    const target *t = p->target->target;
    const program_facts *facts = models_facts(p->target);
    *out = (draws_origin){.chain_id = p->chain_id, .is_tempered = a->method > SAMPLE_PLAIN};
    snprintf(out->algorithm, sizeof out->algorithm, "%s",
             t->single_state ? "fixed_param" : kernel_names[a->kernel]);
    if (!facts) return NULL;
    out->ends_in_energy = t->quantity_count > facts->output_length && a->stored_count > 0 &&
                          a->names[a->stored_count - 1] == t->quantity_names[facts->output_length];
    out->is_of_program = true;
    out->has_effects = facts->effect_seconds > 0;
    size_t n = (size_t)facts->dimension;
    const int *order = stan_order_new(facts, memory);
    double *metrics = ARENA_ARRAY(memory, double, n * p->options.chains);
    nuts_description nuts = {.diagonal = ARENA_ARRAY(memory, double, n)};
    for (int chain = 0; !memory->failed && chain < p->options.chains; chain++) {
        sample_solver_describe_nuts(s, chain, &nuts);
        for (int i = 0; i < nuts.dimension; i++) metrics[chain * n + i] = nuts.diagonal[order[i]];
        if (nuts.rank > out->metric_rank) out->metric_rank = nuts.rank;
    }
    out->dimension = nuts.dimension;
    out->most_depth = nuts.most_depth;
    out->wanted_acceptance = nuts.wanted_acceptance;
    return metrics;
}

static void pack_draws(const void *problem, void *solver, double elapsed, buffer *out) {
    const sample_problem *p = problem;
    const sample_task *task = solver;
    const sample_options *o = &p->options;
    sample_answer a = sample_solver_draws(task->solver);
    if (!a.draws || draws_kept(a.draws) == 0) return;
    int energy = a.stored_count - p->observables.count - 1;
    while (energy >= 0 && strcmp(a.names[energy], "energy") != 0) energy--;
    draws_description d = {
        .draws = a.draws,
        .variable_count = a.stored_count,
        .names = p->observables.names ? p->observables.names : a.names,
        .statistic_count = a.statistic_count,
        .statistic_names = a.statistic_names,
        .energy_column = energy,
        .temperature = o->temperature,
        .thin = o->thin,
        .warmup = a.warmup,
        .seed = p->seed,
        .elapsed = elapsed,
        .warmup_seconds = a.warmup_seconds,
    };
    SCOPED_ARENA(memory);
    d.metrics = describe_origin(p, task->solver, &a, &memory, &d.origin);
    const program_facts *facts = models_facts(p->target);
    if (facts) d.names = stan_order_names(facts, d.names, d.variable_count, &memory);
    out->failed |= memory.failed;
    if (!memory.failed) draws_pack(&d, out);
}

const job_type sample_job = {
    .name = "sample",
    .options = options,
    .result_fields = result_fields,
    .inputs = target_inputs,
    .problem_size = sizeof(sample_problem),
    JOB_FUNCTIONS,
    .pack_draws = pack_draws,
};
