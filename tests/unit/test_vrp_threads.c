/* The search for fleet plans, on one thread and several. Every plan goes through the job layer's
 * checker. tests/api/test_vrp.py compares small problems with enumeration. */
#include "core/base/rng.h"
#include "core/base/simd.h"
#include "server/jobs/vrp/checker.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

enum { TASKS = 80, DEPOTS = 2, PLACES = TASKS + DEPOTS, KINDS = 3 };
typedef enum { LOADS, WINDOWS, ALL_ON_GLOBE, ALL_IN_MATRIX, SHAPES } shape;

typedef struct {
    vrp_problem problem;
    vrp_task tasks[TASKS];
    vrp_vehicle vehicles[KINDS];
    vrp_profile profile;
    point3 points[PLACES];
    double durations[PLACES * PLACES], amounts[TASKS][2];
    vrp_window windows[TASKS][2], lunch;
    vrp_break rest;
} town;

static const double CAPACITY[2] = {40, 30}, LUNCH_LOAD[2] = {25, 25};
static const int32_t SKILL = 0;

static void add_every_rule(town *t, double morning, rng *r) {
    t->problem.dimensions = 2;
    t->problem.skill_count = 1;
    t->lunch = (vrp_window){morning + 300, morning + 500};
    t->rest = (vrp_break){{1, &t->lunch}, 30, LUNCH_LOAD};
    for (int i = 0; i < TASKS; i++) {
        vrp_task *task = &t->tasks[i];
        task->windows.count = rng_below(r, 3);
        task->setup = 3;
        if (i < 20) {
            task->kind = i % 2 ? VRP_DELIVERY : VRP_PICKUP;
            task->pickup = i % 2 ? NULL : t->amounts[i];
            task->delivery = i % 2 ? t->amounts[i - 1] : NULL;
        } else if (i % 7 == 0) {
            task->penalty = 20;
        } else if (i % 7 == 1) {
            task->skills = (vrp_skills){1, &SKILL};
        }
    }
    for (int k = 0; k < KINDS; k++)
        t->vehicles[k].break_count = 1, t->vehicles[k].breaks = &t->rest;
    t->vehicles[0].skills = (vrp_skills){1, &SKILL};
    t->vehicles[0].max_duration = 600;
    t->vehicles[1].end = VRP_NONE;
    t->vehicles[1].max_tasks = 7;
    t->vehicles[2].speed_factor = 1.3;
    t->vehicles[2].max_travel_time = 200;
    t->vehicles[2].per_task_hour = 900;
}

/* The same town for any `morning`, which is when its day begins. */
static town *town_new(shape kind, double morning) {
    town *t = calloc(1, sizeof *t);
    assert_non_null(t);
    rng r = rng_new(kind, 0);
    t->problem =
        (vrp_problem){.task_count = TASKS,
                      .vehicle_count = KINDS,
                      .profile_count = 1,
                      .location_count = PLACES,
                      .dimensions = 1,
                      .tasks = t->tasks,
                      .vehicles = t->vehicles,
                      .profiles = &t->profile,
                      .points = t->points,
                      .rounding = VRP_ROUND_NEAREST,
                      .metric = kind == ALL_ON_GLOBE ? METRIC_HAVERSINE : METRIC_EUCLIDEAN};
    t->profile =
        (vrp_profile){.durations = kind == ALL_IN_MATRIX ? t->durations : NULL, .speed = 1};
    double width = kind == ALL_ON_GLOBE ? 0.001 : 100;
    for (int i = 0; i < PLACES; i++)
        t->points[i] = (point3){width * rng_uniform(&r), width * rng_uniform(&r)};
    for (int i = 0; i < PLACES * PLACES; i++) {
        point3 step = point_step(t->points[i / PLACES], t->points[i % PLACES]);
        t->durations[i] =
            i % 23 == 5 ? INFINITY : round(point_norm(METRIC_MANHATTAN, step)) + i % 3;
    }
    for (int i = 0; i < TASKS; i++) {
        double open = morning + 100 + rng_below(&r, 400);
        t->windows[i][0] = (vrp_window){open, open + 80};
        t->windows[i][1] = (vrp_window){open + 200, open + 250};
        for (int d = 0; d < 2; d++) t->amounts[i][d] = 1 + rng_below(&r, 8);
        t->tasks[i] = (vrp_task){.location = DEPOTS + i,
                                 .windows = {kind != LOADS, t->windows[i]},
                                 .service = 10,
                                 .delivery = t->amounts[i],
                                 .penalty = INFINITY};
    }
    for (int k = 0; k < KINDS; k++) {
        vrp_vehicle *v = &t->vehicles[k];
        *v = VRP_VEHICLE_DEFAULT;
        v->count = 12, v->start = v->end = k % DEPOTS, v->capacity = CAPACITY, v->fixed = 10 * k;
        if (kind != LOADS) v->shift = (vrp_window){morning, morning + 900};
    }
    if (kind >= ALL_ON_GLOBE) add_every_rule(t, morning, &r);
    return t;
}

typedef struct {
    double cost;
    int unserved; /* required tasks that fit an empty vehicle */
    int32_t first_vehicle, first_task;
} summary;

static summary checked(const vrp_problem *p, vrp_plan plan) {
    vrp_checked_plan out = {0};
    fault f = {0};
    if (!vrp_check_plan(p, &plan, &out, &f)) fail_msg("%s", f.message);
    arena_free(&out.memory);
    summary s = {plan.cost, 0, plan.routes[0].vehicle, plan.routes[0].steps[0].index};
    for (int i = 0; i < p->task_count; i++) {
        s.unserved += plan.reasons[i] == VRP_NO_ROOM;
    }
    return s;
}

/* With `resumes`, every step is made by a new solver that was restored from the last. */
static summary solved(const vrp_problem *p, uint64_t iterations, int threads, bool resumes) {
    vrp_options options = {1, -INFINITY};
    fault f = {0};
    run *r = run_new();
    assert_true(r && run_set_budget(r, (budget){0, iterations, threads}));
    vrp_solver *s = vrp_solver_new(p, &options, r, &f);
    summary result;
    do {
        assert_true(s && vrp_solver_step(s, &f));
        result = checked(p, vrp_solver_plan(s));
        if (!resumes) continue;
        buffer saved = {0};
        archive a = archive_saving(&saved);
        vrp_solver_serialize(s, &a);
        vrp_solver_free(s);
        s = vrp_solver_new(p, &options, r, &f);
        a = archive_restoring(saved.data, saved.size);
        vrp_solver_serialize(s, &a);
        assert_true(!a.failed && a.left == 0);
        buffer_free(&saved);
    } while (!run_has_ended(r));
    assert_int_equal(run_iterations(r), iterations);
    vrp_solver_free(s);
    run_free(r);
    return result;
}

static void test_checkpoints_and_vector_paths_change_nothing(void **state) {
    (void)state;
    for (shape kind = 0; kind < SHAPES; kind++) {
        town *t = town_new(kind, 0);
        int threads = 1 + (int)kind % 2;
        summary usual = solved(&t->problem, 1000, threads, false);
        assert_int_equal(usual.unserved, 0);
        assert_true(usual.cost < solved(&t->problem, 1, 1, false).cost);
        for (simd_path path = 0; path < SIMD_AVX512; path++) {
            setenv("ANNEALD_SIMD", simd_path_names[path], 1);
            assert_true(solved(&t->problem, 1000, threads, path == SIMD_BASELINE).cost ==
                        usual.cost);
        }
        unsetenv("ANNEALD_SIMD");
        free(t);
    }
}

/* The budget is enough for a pilot, and then for a population. */
static void test_a_population_resumes_from_any_step(void **state) {
    (void)state;
    for (shape kind = LOADS; kind <= ALL_IN_MATRIX; kind += ALL_IN_MATRIX) {
        town *t = town_new(kind, 0);
        t->problem.task_count = 12;
        summary usual = solved(&t->problem, 25000, 3, false);
        assert_true(solved(&t->problem, 25000, 3, true).cost == usual.cost);
        free(t);
    }
}

static void test_unix_times_give_the_same_plan(void **state) {
    (void)state;
    town *early = town_new(WINDOWS, 0), *late = town_new(WINDOWS, 1.8e9);
    assert_true(solved(&early->problem, 1000, 1, false).cost ==
                solved(&late->problem, 1000, 1, false).cost);
    free(early);
    free(late);
}

static void test_threads_share_too_few_vehicles(void **state) {
    (void)state;
    town *t = town_new(LOADS, 0);
    for (int k = 0; k < KINDS; k++) t->vehicles[k].count = 3;
    for (int i = 0; i < TASKS; i++) t->amounts[i][0] = 5;
    assert_int_equal(solved(&t->problem, 2000, 3, false).unserved, TASKS - 9 * 8);
    free(t);
}

static void test_a_warm_start_is_checked_and_kept(void **state) {
    (void)state;
    town *t = town_new(LOADS, 0);
    int32_t order[TASKS];
    for (int i = 0; i < TASKS; i++) order[i] = TASKS - 1 - i;
    t->vehicles[2].warm_start = order;
    t->vehicles[2].warm_start_count = TASKS;
    fault f = {0};
    assert_false(vrp_check_warm_starts(&t->problem, &f));
    assert_string_equal(f.pointer, "/vehicles/2/steps");
    t->vehicles[2].capacity = NULL;
    assert_true(vrp_check_warm_starts(&t->problem, &f));

    run *r = run_new();
    vrp_solver *s = vrp_solver_new(&t->problem, &(vrp_options){1, INFINITY}, r, &f);
    assert_true(vrp_solver_step(s, &f));
    summary first = checked(&t->problem, vrp_solver_plan(s));
    assert_true(first.first_vehicle == 2 && first.first_task == TASKS - 1);
    assert_int_equal(run_stop_reason(r), STOP_AT);
    vrp_solver_free(s);
    run_free(r);
    free(t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_checkpoints_and_vector_paths_change_nothing),
        cmocka_unit_test(test_a_population_resumes_from_any_step),
        cmocka_unit_test(test_unix_times_give_the_same_plan),
        cmocka_unit_test(test_threads_share_too_few_vehicles),
        cmocka_unit_test(test_a_warm_start_is_checked_and_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
