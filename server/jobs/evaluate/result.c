/* The result and the draws of an `evaluate` job. */
#include "server/formats/draws/packed.h"
#include "server/jobs/evaluate/evaluate.h"
#include "server/jobs/options/columns.h"

static const double MOST_RELIABLE_K = 0.7;

/* What a method lacks stays NULL or {0}, and is left out. */
typedef struct {
    const evaluate_problem *problem;
    tabulate_answer answer;
    table_columns columns;
    int64_t draws;
    const bool *converged;
    const double *outputs, *lp, *pareto_k;
    const summary *summaries;
    result_list log_probs;
} evaluate_report;

static void write_values(json_writer *w, const option *field, const void *record) {
    const evaluate_report *r = record;
    if (r->outputs) models_write_outputs(r->problem->facts, w, field->name, r->outputs);
}

static void write_mode(json_writer *w, const option *field, const void *record) {
    const evaluate_report *r = record;
    if (r->answer.mode) models_write_values(r->problem->facts, w, field->name, r->answer.mode);
}

static void write_summaries(json_writer *w, const option *field, const void *record) {
    const evaluate_report *r = record;
    if (!r->summaries) return;
    json_write_object(w, field->name);
    for (int i = 0; i < r->columns.variable_count; i++)
        result_write_object(w, r->problem->names[i], column_spread_fields, &r->summaries[i]);
    json_write_object_end(w);
}

static void write_gradients(json_writer *w, const option *field, const void *record) {
    const evaluate_report *r = record;
    if (!r->log_probs.items) return;
    json_write_array(w, field->name);
    for (int64_t row = 0; row < r->draws; row++) {
        json_write_array(w, NULL);
        for (int i = 0; i < r->columns.variable_count; i++)
            json_write_number(w, NULL, draws_column(r->answer.table, 0, i)[row]);
        json_write_array_end(w);
    }
    json_write_array_end(w);
}

const option evaluate_result_fields[] = {
    {"converged", TAKES_BOOL, "Whether the search for the mode ended at one.",
     FROM_POINTER(evaluate_report, converged)},
    {"mode", TAKES_OBJECT, "The parameters at the mode.", .write = write_mode},
    {"lp", TAKES_NUMBER, "For optimize: the log density there.", FROM_POINTER(evaluate_report, lp)},
    {"values", TAKES_OBJECT, "For optimize: every variable there.", .write = write_values},
    {"draws", TAKES_INTEGER, "How many points were evaluated.", FROM(evaluate_report, draws),
     .flags = REQUIRED},
    {"summary", TAKES_OBJECT, "Of each quantity, by name.", .write = write_summaries,
     .items =
         &(const option){.takes = TAKES_OBJECT, .fields = column_spread_fields, .flags = REQUIRED}},
    {"pareto_k", TAKES_NUMBER, "For laplace: above 0.7, the approximation is poor.",
     FROM_POINTER(evaluate_report, pareto_k)},
    {"log_prob", TAKES_LIST, "The log density at each point.", FROM(evaluate_report, log_probs),
     .items = &result_number},
    {"gradient", TAKES_LIST,
     "Its gradient at each, by the unconstrained parameters in Stan's order.",
     .write = write_gradients,
     .items = &(const option){.takes = TAKES_LIST, .items = &result_number, .flags = REQUIRED}},
    {0},
};

static bool describe_table(evaluate_report *r, arena *memory) {
    const draws *table = r->answer.table;
    int count = r->columns.variable_count;
    tabulate_method method = r->problem->options.method;
    if (method == TABULATE_LOG_PROB) {
        r->log_probs = RESULT_LIST(draws_column(table, 0, count), r->draws);
        return true;
    }
    if (method == TABULATE_OPTIMIZE) {
        double *outputs = ARENA_ARRAY(memory, double, count);
        for (int i = 0; outputs && i < count; i++) outputs[i] = *draws_column(table, 0, i);
        r->lp = draws_column(table, 0, count);
        return (r->outputs = outputs) != NULL;
    }
    summary *summaries = ARENA_ARRAY(memory, summary, count);
    return (r->summaries = summaries) && summary_of_columns(table, 0, count, NULL, NULL, summaries);
}

bool evaluate_write_result(void *solver, job_result *result, fault *f) {
    SCOPED_ARENA(memory);
    const evaluate_problem *p = result->problem;
    evaluate_report r = {p, .columns = tabulator_columns(p->facts, p->options.method)};
    if (!tabulator_answer(solver, &r.answer, &result->warnings, f)) return false;
    r.draws = draws_kept(r.answer.table);
    if (r.draws == 0)
        return fault_raise(f, FAULT_FAILED, "no_result", "no point has been evaluated");
    if (!describe_table(&r, &memory)) return fault_no_memory(f);
    if (r.answer.mode && !p->options.start_is_mode) r.converged = &r.answer.converged;
    if (p->options.method == TABULATE_LAPLACE) r.pareto_k = &r.answer.pareto_k;
    if (r.answer.pareto_k > MOST_RELIABLE_K) {
        warn_user(
            &result->warnings, "poor_approximation",
            "the importance ratios have a pareto_k of %.2g, so the normal approximation is far "
            "from the posterior; sample it instead",
            r.answer.pareto_k);
    }
    result_write_fields(result->writer, evaluate_result_fields, &r);
    print_log_append(&result->printed, r.answer.printed);
    return true;
}

void evaluate_pack_draws(const void *problem, void *solver, double elapsed, buffer *out) {
    static const draws_method methods[] = {[TABULATE_OPTIMIZE] = DRAWS_OPTIMIZED,
                                           [TABULATE_LAPLACE] = DRAWS_LAPLACE,
                                           [TABULATE_GENERATED] = DRAWS_GENERATED,
                                           [TABULATE_LOG_PROB] = DRAWS_LOG_PROB,
                                           [TABULATE_FIXED] = DRAWS_SAMPLED};
    const evaluate_problem *p = problem;
    const draws *table = tabulator_table(solver);
    if (draws_kept(table) == 0) return;
    table_columns c = tabulator_columns(p->facts, p->options.method);
    const char *const *names =
        p->options.method == TABULATE_LOG_PROB ? p->names : p->stan_names + c.first_output;
    draws_pack(&(draws_description){table, c.variable_count, c.statistic_count, names,
                                    c.statistic_names, .thin = 1, .seed = p->seed,
                                    .elapsed = elapsed,
                                    .origin = {methods[p->options.method], "fixed_param",
                                               p->chain_id, p->options.jacobian, true}},
               out);
}
