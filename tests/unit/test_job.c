/* Jobs through their interface: checkpoints, and readers given damaged files. */
#include "core/base/rng.h"
#include "server/jobs/earlier_result.h"
#include "server/jobs/job_types.h"
#include "server/jobs/options/rows.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static job_plan *plan_of(const char *body, const char *key, const char *value, fault *f) {
    job_source source = {body, strlen(body), &(job_parameter){key, value}, 1, 7, 1};
    return job_plan_new(&source, NULL, f);
}

static job_plan *long_route(const char *seed) {
    fault f = {0};
    job_plan *plan = plan_of("{\"type\": \"tsp\", \"random\": {\"cities\": 300}, "
                             "\"max_iterations\": 3000, \"compute_bound\": false}",
                             "seed", seed, &f);
    if (!plan) fail_msg("%s", f.message);
    return plan;
}

/* Steps until some iterations are made, and saves. */
static buffer checkpoint_of(const job_plan *plan) {
    fault f = {0};
    buffer checkpoint = {0};
    run *r = run_new();
    job_task *task = job_task_new(plan, r, NULL, &f);
    while (run_iterations(r) == 0) assert_true(job_task_step(task, &f));
    assert_false(run_has_ended(r));
    assert_true(job_task_save(task, &checkpoint, &f));
    job_task_free(task);
    run_free(r);
    return checkpoint;
}

/* The result, less its time. */
static json_t *finish(const job_plan *plan, const buffer *checkpoint, bool should_resume) {
    fault f = {0};
    buffer text = {0};
    run *r = run_new();
    job_task *task = job_task_new(plan, r, checkpoint, &f);
    assert_non_null(task);
    assert_int_equal(run_progress(r).elapsed > 0, should_resume);
    do {
        assert_true(job_task_step(task, &f));
    } while (!run_has_ended(r));
    assert_true(job_task_write_result(task, &text, &f));
    json_t *result = json_loads(text.data, 0, NULL);
    assert_int_equal(json_object_del(result, "elapsed"), 0);
    buffer_free(&text);
    job_task_free(task);
    run_free(r);
    return result;
}

static void assert_finishes_as(const json_t *expected, const job_plan *plan,
                               const buffer *checkpoint, bool should_resume) {
    json_t *result = finish(plan, checkpoint, should_resume);
    assert_true(json_equal(result, expected));
    json_decref(result);
}

/* Resumes from each step, frees the plan, and returns how many steps were in `phase`. */
static int check_each_checkpoint(job_plan *plan, const char *phase, stop_reason reason) {
    fault f = {0};
    json_t *expected = finish(plan, NULL, false);
    run *r = run_new();
    job_task *task = job_task_new(plan, r, NULL, &f);
    int steps = 0;
    while (job_task_step(task, &f) && !run_has_ended(r)) {
        steps += strcmp(run_progress(r).phase, phase) == 0;
        buffer checkpoint = {0};
        assert_true(job_task_save(task, &checkpoint, &f));
        assert_finishes_as(expected, plan, &checkpoint, true);
        buffer_free(&checkpoint);
    }
    assert_int_equal(run_stop_reason(r), reason);
    job_task_free(task);
    run_free(r);
    json_decref(expected);
    job_plan_free(plan);
    return steps;
}

static void test_a_chain_resumes_after_any_part(void **state) {
    (void)state;
    fault f = {0};
    job_plan *plan =
        plan_of("{\"type\": \"chain\", \"kernel\": \"lifted\", \"target\": "
                "{\"kind\": \"lattice\", \"size\": [3]}, \"initial\": 1, \"steps\": 9}",
                "include", "hitting_times,matrix", &f);
    assert_non_null(plan);
    check_each_checkpoint(plan, "", STOP_COMPLETED);
}

static void test_laplace_resumes_in_each_phase(void **state) {
    (void)state;
    fault f = {0};
    job_plan *plan =
        plan_of("{\"type\": \"evaluate\", \"method\": \"laplace\", \"draws\": 99, \"target\": "
                "{\"kind\": \"stan\", \"program\": \"parameters { vector[60] x; } model { "
                "x[2:] ~ normal(x[:59] .^ 2, 0.1); x ~ normal(1, 1); } "
                "generated quantities { real y = normal_rng(x[1], 1); }\"}}",
                "seed", "1", &f);
    if (!plan) fail_msg("%s", f.message);
    assert_true(check_each_checkpoint(plan, "optimizing", STOP_COMPLETED) > 0);
}

/* Choose one of each three: 12 one-hot rows, as penalties. */
static void test_a_penalty_qubo_resumes_in_each_phase(void **state) {
    (void)state;
    buffer text = {0};
    buffer_append_text(&text, "p qubo 0 36 36 36\n");
    for (int i = 0; i < 36; i++)
        buffer_printf(&text, "%d %d %d\n%d %d 18\n", i, i, i * i % 5 - 9, i,
                      i / 3 * 3 + (i + 1) % 3);
    fault f = {0};
    job_parameter parameters[] = {{"format", "qubo"}, {"max_iterations", "10000"}};
    job_plan *plan =
        job_plan_new(&(job_source){text.data, text.size, parameters, 2, 7, 1}, NULL, &f);
    assert_true(check_each_checkpoint(plan, "constrained", STOP_MAX_ITERATIONS) > 1);
    buffer_free(&text);
}

/* Eight items in eight places, with flows i + j and distances |k - l|. */
static void test_a_one_hot_assignment_resumes_in_each_phase(void **state) {
    (void)state;
    buffer text = {0};
    buffer_append_text(&text, "p qubo 0 64 64 2016\n");
    for (int u = 0; u < 64; u++) {
        buffer_printf(&text, "%d %d -2000\n", u, u);
        for (int v = u + 1; v < 64; v++) {
            bool in_line = u / 8 == v / 8 || u % 8 == v % 8;
            buffer_printf(&text, "%d %d %d\n", u, v,
                          in_line ? 2000 : (u / 8 + v / 8) * abs(u % 8 - v % 8));
        }
    }
    job_parameter parameters[] = {{"format", "qubo"}, {"max_iterations", "1000000"}};
    job_plan *plan =
        job_plan_new(&(job_source){text.data, text.size, parameters, 2, 7, 1}, NULL, &(fault){0});
    assert_true(check_each_checkpoint(plan, "constrained", STOP_MAX_ITERATIONS) > 1);
    buffer_free(&text);
}

static void test_a_search_of_permutations_resumes_where_it_was(void **state) {
    (void)state;
#define PERMUTATION_JOB(iterations, fields)                                                      \
    "{\"type\": \"minimize\", \"max_iterations\": " #iterations ", \"target\": {\"kind\": "      \
    "\"expression\", \"variables\": {\"p\": {\"type\": \"permutation\", \"size\": 40}}, " fields \
    "}}"
    static const char *const jobs[] = {
        PERMUTATION_JOB(
            1e7, "\"energy\": \"sum(sin(p[1:20] - p[21:40]) .* cos(linspaced_vector(20, 1, 9)))\""),
        PERMUTATION_JOB(2e4, "\"energy\": \"sum(sin(cumulative_sum(p) / 7.0))\""),
        PERMUTATION_JOB(2e4, "\"energy\": \"sin(p[1] - p[9]) + sin(p[2] * p[30])\", "
                             "\"constraints\": {\"c\": \"p[1:3] <= p[4:6]\"}"),
    };
    for (size_t k = 0; k < sizeof jobs / sizeof *jobs; k++) {
        fault f = {0};
        job_plan *plan = plan_of(jobs[k], "max_solutions", "3", &f);
        if (!plan) fail_msg("%s", f.message);
        buffer checkpoint = checkpoint_of(plan);
        json_t *expected = finish(plan, NULL, false);
        assert_finishes_as(expected, plan, &checkpoint, true);
        json_decref(expected);
        buffer_free(&checkpoint);
        job_plan_free(plan);
    }
}

static void test_only_a_whole_checkpoint_of_the_same_job_is_resumed(void **state) {
    (void)state;
    job_plan *plan = long_route("1"), *other = long_route("2");
    buffer own = checkpoint_of(plan), foreign = checkpoint_of(other);
    json_t *expected = finish(plan, NULL, false);
    assert_finishes_as(expected, plan, &own, true);
    assert_finishes_as(expected, plan, &foreign, false);
    own.size--;
    assert_finishes_as(expected, plan, &own, false);
    own.size++;
    own.data[own.size / 2] ^= 1;
    assert_finishes_as(expected, plan, &own, false);
    json_decref(expected);
    buffer_free(&own);
    buffer_free(&foreign);
    job_plan_free(plan);
    job_plan_free(other);
}

static void damage(char *text, rng *r) {
    static const char slips[] = ",;\"\n -.019ex[]{}:#\xC3";
    int32_t size = (int32_t)strlen(text);
    if (size == 0) return;
    int32_t at = rng_below(r, size), lost = rng_below(r, size - at) / 4 + 1;
    if (rng_below(r, 2)) {
        text[at] = slips[rng_below(r, sizeof slips)];
    } else {
        memmove(text + at, text + at + lost, (size_t)(size - at - lost) + 1);
    }
}

static void test_a_damaged_file_is_read_or_refused_with_a_cause(void **state) {
    (void)state;
    static const job_parameter files[] = {
        {"csv", "Title\nid;lat;lon\n\"a\nb\";52,5;13°4'E\nc;-1;2\n"},
        {"csv", "name,x,y\na,\"1,500\",2.5\nb,3,4\nTotal,1503,6.5\n"},
        {"csv", ",a,b,c\na,0,1,\nb,2,0,3\nc,4,NA,0\n"},
        {"csv", "0,1,2,3\n1,0,2,3\n1,2,0,3\n1,2,3,0\n"},
        {"tsplib", "DIMENSION:2\nEDGE_WEIGHT_TYPE:GEO\nNODE_COORD_SECTION\n1 0 0\n2 3 4\nEOF"},
        {"tsplib", "DIMENSION:3\nEDGE_WEIGHT_TYPE:EXPLICIT\nEDGE_WEIGHT_FORMAT:UPPER_ROW\n"
                   "EDGE_WEIGHT_SECTION\n1 2 3\nDISPLAY_DATA_SECTION\n1 0 0\n2 1 1\n3 2 2"},
        {"geojson", "{\"type\":\"FeatureCollection\",\"features\":[{\"type\":\"Feature\",\"id\":1,"
                    "\"geometry\":{\"type\":\"Point\",\"coordinates\":[1,2]}}]}"},
        {"json", "{\"type\":\"chain\",\"transitions\":[[0,1,1],[1,\"a\",0.5],[1,1,0.5]],"
                 "\"states\":[\"a\",\"b\"],\"initial\":{\"a\":1},\"steps\":2}"},
        {"json", "{\"type\":\"tsp\",\"matrix\":[[0,1],[2,null]],\"points\":[{\"id\":\"a\"},"
                 "{\"id\":\"b\"}],\"end\":\"a\",\"initial_tour\":[1]}"},
    };
    rng r = rng_new(4, 0);
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        for (int trial = 0; trial < 2000; trial++) {
            char *text = strdup(files[i].value);
            for (int slips = trial % 4; slips > 0; slips--) damage(text, &r);
            fault f = {0};
            job_plan *plan = plan_of(text, "format", files[i].key, &f);
            bool refused = (f.kind == FAULT_INVALID || f.kind == FAULT_UNREADABLE) && *f.message;
            if (!plan && (!refused || trial == 0)) fail_msg("%s: %s", text, f.message);
            job_plan_free(plan);
            free(text);
        }
    }
}

static json_t *fleet_result(int priority, int unassigned, int cost) {
    buffer text = {0};
    buffer_printf(&text,
                  "{\"elapsed\": 1, \"summary\": {\"priority\": %d, \"unassigned_required\": %d, "
                  "\"cost\": %d}}",
                  priority, unassigned, cost);
    json_t *result = earlier_result_parse(&text);
    buffer_free(&text);
    return result;
}

static void test_a_cheaper_plan_that_serves_less_does_not_replace_an_earlier_one(void **state) {
    (void)state;
    json_t *best_first[] = {fleet_result(9, 2, 50), fleet_result(0, 1, 30), fleet_result(0, 1, 40),
                            fleet_result(0, 2, 10)};
    for (int i = 0; i < 4; i++) {
        for (int j = 0; j < 4; j++) {
            assert_int_equal(earlier_result_is_superseded(best_first[i], best_first[j],
                                                          job_type_named("vrp"), STOP_NONE),
                             j < i);
        }
    }
    for (int i = 0; i < 4; i++) json_decref(best_first[i]);
}

static void assert_tables_stay_tables(const option *table) {
    option_rows rows;
    option_rows_of(table, &rows);
    for (int i = 0; i < rows.count; i++) {
        const option *row = rows.entries[i].row;
        if (row->name && row->takes & TAKES_TABLE && job_list_form(row->name) == LIST_AS_TREE)
            fail_msg("%s is read as a tree", row->name);
    }
}

/* The JSON is read before its type is known, so a name means the same to all types. */
static void test_no_type_turns_the_table_of_another_into_a_tree(void **state) {
    (void)state;
    for (const job_type *const *type = job_types; *type; type++) {
        assert_tables_stay_tables((*type)->options);
        if ((*type)->json_fields) assert_tables_stay_tables((*type)->json_fields);
    }
}

int main(void) {
    jobs_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_chain_resumes_after_any_part),
        cmocka_unit_test(test_laplace_resumes_in_each_phase),
        cmocka_unit_test(test_a_search_of_permutations_resumes_where_it_was),
        cmocka_unit_test(test_a_penalty_qubo_resumes_in_each_phase),
        cmocka_unit_test(test_a_one_hot_assignment_resumes_in_each_phase),
        cmocka_unit_test(test_only_a_whole_checkpoint_of_the_same_job_is_resumed),
        cmocka_unit_test(test_a_damaged_file_is_read_or_refused_with_a_cause),
        cmocka_unit_test(test_a_cheaper_plan_that_serves_less_does_not_replace_an_earlier_one),
        cmocka_unit_test(test_no_type_turns_the_table_of_another_into_a_tree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
