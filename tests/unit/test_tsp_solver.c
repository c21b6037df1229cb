/* The route solver as a whole, with threads, and the parts that its bound rests on. */
#include "core/geometry/quadrant_neighbors.h"
#include "core/tsp/bound/complete_mst.h"
#include "core/tsp/eax/population.h"
#include "core/tsp/solver.h"
#include "core/tsp/tour/construct.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

typedef enum {
    EVEN,
    CLUSTERS,
    LATTICE,
    HEAPED,
    SPACE,
    GLOBE,
    GEO,
    ATT,
    TABLE,
    DEAD_ENDS,
    ONE_WAY,
    SHAPES
} shape;
enum { END_KINDS = 5, LARGEST_EXACT = 14 };

static point3 point_of(shape kind, rng *r) {
    double x = rng_uniform(r), y = rng_uniform(r), cluster = rng_below(r, 5);
    switch (kind) {
    case CLUSTERS: return (point3){1e-6 * (x + 40 * cluster), 1e-6 * (y + 9 * cluster * cluster)};
    case LATTICE: return (point3){floor(x * 90), floor(y * 90)};
    case HEAPED: return (point3){floor(x * 3), floor(y * 2)};
    case SPACE: return (point3){x, y, rng_uniform(r)};
    case GLOBE: return (point3){360 * x - 180, 180 * y - 90};
    case GEO: return (point3){170 * x - 85, 350 * y - 175};
    default: return (point3){1000 * x, 1000 * y};
    }
}

/* Points in the unit square, each at the end of a road of its own. Returns the sum of those. */
static double fill_with_spurs(tsp_problem *p, double longest, rng r) {
    static point3 at[400];
    double offset_sum = 0;
    for (int32_t i = 0; i < p->count; i++) {
        at[i] = point_of(SPACE, &r);
        offset_sum += at[i].z *= longest;
        for (int32_t j = 0; j < i; j++) {
            p->matrix[i * p->count + j] = p->matrix[j * p->count + i] =
                hypot(at[i].x - at[j].x, at[i].y - at[j].y) + at[i].z + at[j].z;
        }
    }
    return offset_sum;
}

static tsp_problem problem_of(shape kind, int32_t count, int ends, uint64_t seed) {
    static const point_metric metrics[SHAPES] = {
        [LATTICE] = METRIC_MANHATTAN, [SPACE] = METRIC_CHEBYSHEV, [GLOBE] = METRIC_HAVERSINE,
        [GEO] = METRIC_TSPLIB_GEO,    [ATT] = METRIC_TSPLIB_ATT,  [TABLE] = METRIC_MATRIX,
        [DEAD_ENDS] = METRIC_MATRIX,  [ONE_WAY] = METRIC_MATRIX};
    rng r = rng_new(seed, kind);
    tsp_problem p = {count,
                     metrics[kind],
                     kind == EVEN ? ROUND_NEAREST : ROUND_NONE,
                     .round_trip = ends == 0,
                     .start = ends == 2 || ends == 4 ? 3 : TSP_ANY_STOP,
                     .end = ends >= 3 ? 1 : TSP_ANY_STOP};
    size_t n = (size_t)count;
    if (p.metric == METRIC_MATRIX) {
        p.matrix = calloc(n * n, sizeof *p.matrix);
        for (size_t i = 0; i < n * n; i++) {
            double drawn = rng_uniform(&r) < 0.1 ? INFINITY : 3e9 + 100 * rng_uniform(&r);
            p.matrix[i] = kind == TABLE && i / n > i % n ? p.matrix[i % n * n + i / n] : drawn;
        }
        if (kind == DEAD_ENDS) fill_with_spurs(&p, 3, r);
    } else {
        p.points = calloc(n, sizeof *p.points);
        for (size_t i = 0; i < n; i++) p.points[i] = point_of(kind, &r);
    }
    fault f;
    assert_true(tsp_problem_finish(&p, &f));
    return p;
}

static tsp_options defaults(void) {
    return (tsp_options){
        .schedule = SCHEDULE_DEFAULT, .stop_at = -INFINITY, .compute_bound = true, .seed = 5};
}

/* If `interrupted`, a solver restored from a checkpoint takes over every few steps. */
static tsp_answer solve(const tsp_problem *p, const tsp_options *o, budget b, bool interrupted,
                        int32_t *tour) {
    fault f;
    run *r = run_new();
    assert_true(run_set_budget(r, b));
    tsp_solver *s = tsp_solver_new(p, o, r, &f);
    for (int steps = 1; steps == 1 || !run_has_ended(r); steps++) {
        assert_true(tsp_solver_step(s, &f));
        if (!interrupted || steps % 7 != 0 || run_has_ended(r)) continue;
        buffer saved = {0};
        archive a = archive_saving(&saved);
        tsp_solver_serialize(s, &a);
        tsp_solver_free(s);
        s = tsp_solver_new(p, o, r, &f);
        a = archive_restoring(saved.data, saved.size);
        tsp_solver_serialize(s, &a);
        assert_false(a.failed || a.left);
        buffer_free(&saved);
    }
    tsp_answer answer = tsp_solver_answer(s);
    assert_true(tsp_route_is_valid(p, answer.tour));
    assert_true(answer.length == tsp_route_length(p, answer.tour));
    assert_true(answer.length <= answer.initial_length);
    assert_false(answer.lower_bound > answer.length);
    assert_true(b.max_iterations == 0 || run_iterations(r) <= b.max_iterations);
    if (tour) memcpy(tour, answer.tour, (size_t)p->count * sizeof *tour);
    tsp_solver_free(s);
    run_free(r);
    return answer;
}

/* Forwards over sets, apart from the product's own exact method. */
static double optimum(const tsp_problem *p) {
    static double least[1 << LARGEST_EXACT][LARGEST_EXACT];
    double legs[LARGEST_EXACT][LARGEST_EXACT], best = INFINITY;
    int n = p->count, first = p->round_trip ? 0 : p->start;
    for (int i = 0; i < n * n; i++) legs[i / n][i % n] = tsp_distance(p, i % n, i / n);
    for (int set = 1; set < 1 << n; set++) {
        for (int last = 0; last < n; last++) {
            int before = set & ~(1 << last);
            double cost = before == 0 && (first < 0 || first == last) ? 0 : INFINITY;
            for (int left = before == set ? 0 : before; left; left &= left - 1) {
                double via = least[before][__builtin_ctz(left)] + legs[last][__builtin_ctz(left)];
                cost = via < cost ? via : cost;
            }
            least[set][last] = cost;
            if (set + 1 < 1 << n || (p->end >= 0 && p->end != last)) continue;
            best = fmin(best, cost + (p->round_trip ? legs[0][last] : 0));
        }
    }
    return best;
}

static void finds_the_optimum_and_a_bound_below_it(void **state) {
    (void)state;
    tsp_options o = defaults();
    for (int i = 0; i < 2 * SHAPES * END_KINDS; i++) {
        int32_t count = i < SHAPES * END_KINDS ? 9 : LARGEST_EXACT - 1;
        tsp_problem p = problem_of(i % SHAPES, count, i / SHAPES % END_KINDS, (uint64_t)i);
        double best = optimum(&p), rounding = 1e-12 * best;
        tsp_answer answer = solve(&p, &o, (budget){.threads = 1}, false, NULL);
        assert_true(fabs(answer.length - best) <= rounding);
        assert_true(answer.lower_bound <= best + rounding);
        assert_true(answer.lower_bound > 0.7 * best);
        tsp_problem_free(&p);
    }
}

static void a_resumed_run_on_threads_equals_an_unbroken_one(void **state) {
    (void)state;
    const struct {
        shape kind;
        int32_t count, ends, threads;
    } cases[] = {{CLUSTERS, 300, 0, 1}, {GLOBE, 1500, 2, 2}, {TABLE, 80, 4, 3},
                 {EVEN, 150, 1, 2},     {EVEN, 100, 0, 1},   {DEAD_ENDS, 60, 1, 2}};
    tsp_options o = defaults();
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        static int32_t unbroken[1500], resumed[1500];
        tsp_problem p = problem_of(cases[i].kind, cases[i].count, cases[i].ends, 1);
        budget b = {.max_iterations = i < 3 ? 1500 : 0, .threads = cases[i].threads};
        o.acceptance = i == 4 ? ACCEPT_BARKER : ACCEPT_METROPOLIS;
        double bound = solve(&p, &o, b, false, unbroken).lower_bound;
        assert_true(solve(&p, &o, b, true, resumed).lower_bound == bound);
        assert_memory_equal(unbroken, resumed, (size_t)p.count * sizeof *resumed);
        tsp_problem_free(&p);
    }
}

/* The best tour of n random points in an area A is about 0.7124 sqrt(n A) (1 + 0.33 / sqrt n). */
static void stretches_on_threads_make_a_good_route(void **state) {
    (void)state;
    tsp_options o = defaults();
    for (int ends = 0; ends < END_KINDS; ends += 2) {
        tsp_problem p = problem_of(ATT, 6000, ends, 2);
        p.metric = METRIC_EUCLIDEAN;
        fault f;
        assert_true(tsp_problem_finish(&p, &f));
        double length = solve(&p, &o, (budget){0, 600, 3}, false, NULL).length;
        assert_true(length < 1.03 * 0.7124 * sqrt(6000 * 1e6) * (1 + 0.33 / sqrt(6000)));
        tsp_problem_free(&p);
    }
}

static void assert_sound(const eax_member *m, const tsp_problem *p) {
    const array_tour *t = &m->tour;
    double cost = 0;
    int fixed = 0;
    for (int32_t at = 0; at < t->size; at++) {
        int32_t node = t->order[at], before = tour_node(t, at - 1), next = tour_node(t, at + 1);
        assert_int_equal(t->position[node], at);
        assert_int_equal(t->links[node].to[0], before < next ? before : next);
        assert_int_equal(t->links[node].to[1], before < next ? next : before);
        float leg = tour_leg_after(t, at);
        assert_true(leg == FIXED_EDGE || leg == edge_cost(t->costs, node, next));
        fixed += leg == FIXED_EDGE;
        cost += leg == FIXED_EDGE ? 0 : leg;
    }
    assert_int_equal(fixed, (p->start != TSP_ANY_STOP) + (p->end != TSP_ANY_STOP));
    assert_true(fabs(cost - m->cost) <= 1e-9 * fabs(cost));
}

/* A member's cost is only ever changed by the gains that EAX and Lin-Kernighan claim. */
static void members_bred_on_threads_stay_tours_and_know_their_cost(void **state) {
    (void)state;
    enum { STOPS = 400, MEMBERS = 6 };
    int gained = 0;
    for (shape kind = EVEN; kind < ONE_WAY; kind++) {
        tsp_problem p = problem_of(kind, STOPS, (int)kind % END_KINDS, 3);
        run *r = run_new();
        fault f;
        candidate_graph graph;
        arena memory = {0};
        int32_t order[STOPS + 1] = {[STOPS] = STOPS};
        assert_true(run_set_budget(r, (budget){.threads = 2}));
        assert_true(candidate_graph_build(&graph, &p, kind == DEAD_ENDS, r, &f));
        edge_costs c = edge_costs_new(&graph, &memory);
        chained_lk workers = chained_lk_new(&c, r, &memory);
        eax_population all = {&workers, 1};
        const eax_operators *eax = population_evolution(&all, order).operators;
        assert_true(edge_costs_refine(&c, 9, true, r) && tour_greedy(&graph, NULL, r, order, &f));
        assert_true(eax->begin(&all, 0, MEMBERS, order));
        while (all.state.size < MEMBERS) assert_true(eax->add_members(&all) >= 0);
        double founded = all.members[0].cost;
        while (all.state.generation < 6) eax->breed(&all, 0.75);
        while (eax->breed(&all, 1)) continue;
        gained += all.members[0].cost < founded;
        assert_sound(&all.elite, &p);
        for (int i = 0; i < MEMBERS; i++) {
            assert_sound(&all.members[i], &p);
            assert_true(all.elite.cost <= all.members[i].cost);
        }
        arena_free(&all.memory);
        arena_free(&memory);
        candidate_graph_free(&graph);
        run_free(r);
        tsp_problem_free(&p);
    }
    assert_true(gained >= 6);
}

/* Each of a double bridge's two AB-cycles splits the tour, and no candidate is left to join it. */
static void crossover_undoes_a_double_bridge_that_needs_two_cycles(void **state) {
    (void)state;
    enum { STOPS = 400, QUARTER = STOPS / 4 };
    tsp_problem p = problem_of(EVEN, STOPS, 0, 3);
    run *r = run_new();
    fault f;
    candidate_graph graph;
    arena memory = {0};
    int32_t order[STOPS], bridged[STOPS];
    assert_true(candidate_graph_build(&graph, &p, false, r, &f));
    edge_costs c = edge_costs_new(&graph, &memory);
    assert_true(edge_costs_refine(&c, 9, true, r) && tour_greedy(&graph, NULL, r, order, &f));
    for (int32_t i = 0; i < STOPS; i++) {
        bridged[i] = order[(3 - i / QUARTER) * QUARTER + i % QUARTER];
        for (int k = 0; k < CANDIDATES; k++) c.candidates[i][k] = (candidate_edge){i, INFINITY};
    }
    lk_search lk = lk_new(&c, &memory);
    array_tour parent_b = tour_new(&c, &memory);
    tour_load(&lk.tour, bridged, 0, STOPS);
    tour_load(&parent_b, order, 0, STOPS);
    eax_workspace w = eax_workspace_new(&c, &memory);
    eax_mating m = {&parent_b, .random = rng_new(1, 0), .most_children = UINT64_MAX};
    eax_crossover(&w, &lk, &m, r);
    assert_int_equal(m.accepted, 1);
    assert_memory_equal(lk.tour.links, parent_b.links, STOPS * sizeof *parent_b.links);
    arena_free(&memory);
    candidate_graph_free(&graph);
    run_free(r);
    tsp_problem_free(&p);
}

static void tabulate(tsp_problem *p) {
    int32_t n = p->count;
    double *matrix = calloc((size_t)n * (size_t)n, sizeof *matrix);
    for (int32_t i = 0; i < n * n; i++) matrix[i] = tsp_distance(p, i / n, i % n);
    p->matrix = matrix;
    p->metric = METRIC_MATRIX;
}

/* A stop's nearest neighbours are all in its own town or at its own address, and a matrix has
 * neither quadrants nor merged duplicates. */
static void towns_are_joined_as_well_in_a_matrix(void **state) {
    (void)state;
    tsp_options o = defaults();
    fault f;
    for (uint64_t seed = 0; seed < 8; seed++) {
        tsp_problem p = problem_of(ATT, 150, seed < 6 ? 0 : 2 * (int)(seed - 6), seed);
        p.metric = METRIC_EUCLIDEAN;
        for (int32_t i = 0; i < p.count; i++) {
            rng town = rng_new(seed, (uint64_t)i % 7);
            p.points[i].x += 2e4 * rng_uniform(&town);
            p.points[i].y += 2e4 * rng_uniform(&town);
            if (seed >= 6) p.points[i] = p.points[i % 10];
        }
        assert_true(tsp_problem_finish(&p, &f));
        double by_points = solve(&p, &o, (budget){.threads = 1}, false, NULL).length;
        tabulate(&p);
        assert_true(tsp_problem_finish(&p, &f));
        tsp_answer answer = solve(&p, &o, (budget){.threads = 1}, false, NULL);
        assert_true(answer.length < 1.001 * by_points);
        assert_true(answer.lower_bound > 0.95 * by_points);
        tsp_problem_free(&p);
    }
}

/* Each of these could hide the neighbours that matter, or swamp the scale of the penalties. */
static void heaps_and_far_clusters_leave_a_small_gap(void **state) {
    (void)state;
    enum { PLACES = 120, COPIES = 15 };
    tsp_options o = defaults();
    for (int kind = 0; kind < 4; kind++) {
        tsp_problem p = problem_of(SPACE, kind == 0 ? PLACES * COPIES : PLACES, 0, 6);
        for (int32_t i = 0; i < p.count; i++) {
            p.points[i] = p.points[i % PLACES];
            p.points[i].z = (kind == 1 && i == 7) || (kind > 1 && i % 3 == 0) ? 1e5 : 0;
        }
        if (kind == 3) {
            tabulate(&p);
        }
        fault f;
        assert_true(tsp_problem_finish(&p, &f));
        tsp_answer answer = solve(&p, &o, (budget){0, 4000, 1}, false, NULL);
        assert_true(answer.lower_bound > answer.length * (kind == 0 ? 0.98 : 0.999));
        /* Apart from two crossings, 120 points in the unit square need less than this. */
        assert_true(fmod(answer.length, 1e5) < 10.2);
        tsp_problem_free(&p);
    }
}

/* They add the same to every closed tour, so they should change neither it nor its gap. */
static void spurs_cost_the_search_nothing(void **state) {
    (void)state;
    tsp_options o = defaults();
    tsp_problem p = problem_of(DEAD_ENDS, 200, 0, 7);
    double length[2], bound[2];
    for (int i = 0; i < 2; i++) {
        double offset_sum = fill_with_spurs(&p, 5 * i, rng_new(7, 0));
        fault f;
        assert_true(tsp_problem_finish(&p, &f));
        tsp_answer answer = solve(&p, &o, (budget){.threads = 1}, false, NULL);
        length[i] = answer.length - 2 * offset_sum;
        bound[i] = answer.lower_bound - 2 * offset_sum;
    }
    assert_true(fabs(length[1] / length[0] - 1) < 0.002);
    assert_true(fabs(bound[1] / bound[0] - 1) < 0.002);
    tsp_problem_free(&p);
}

static void every_start_is_a_route_even_with_no_time(void **state) {
    (void)state;
    const int32_t given[] = {7, 1, 20, 3, 11};
    tsp_options o = defaults();
    o.given = given;
    o.given_count = 5;
    for (int i = 0; i < SHAPES * END_KINDS; i++) {
        bool large = i % SHAPES == LATTICE;
        tsp_problem p = problem_of(i % SHAPES, large ? 5200 : 60, i / SHAPES, 3);
        for (o.initial_tour = START_GREEDY; o.initial_tour <= START_GIVEN; o.initial_tour++) {
            solve(&p, &o, (budget){1e-9, 0, 1}, false, NULL);
            if (!large || o.initial_tour == START_GREEDY)
                solve(&p, &o, (budget){0, 1, 1}, false, NULL);
        }
        tsp_problem_free(&p);
    }
}

static double tree_by_prim(const candidate_graph *a, const double *penalty) {
    enum { MOST = 400 };
    double nearest[MOST], total = 0;
    bool joined[MOST] = {true, true}; /* stop 0 is skipped */
    for (int32_t i = 0; i < MOST; i++) nearest[i] = INFINITY;
    for (int32_t size = 2, newest = 1; size < a->problem.count; size++) {
        int32_t next = -1;
        for (int32_t to = 0; to < a->problem.count; to++) {
            if (joined[to]) continue;
            double length = tsp_scaled_length(a, newest, to);
            nearest[to] = fmin(nearest[to], length + penalty[newest] + penalty[to]);
            if (next < 0 || nearest[to] < nearest[next]) next = to;
        }
        total += nearest[next];
        joined[newest = next] = true;
    }
    return total;
}

static void check_nearest(const candidate_graph *a, int32_t from) {
    int32_t near[5];
    assert_int_equal(nearest_neighbors(&a->index, NULL, from, 5, near), 5);
    double farthest = tsp_distance(&a->problem, from, near[4]);
    int closer = 0;
    for (int32_t to = 0; to < a->problem.count; to++) {
        closer += to != from && tsp_distance(&a->problem, from, to) < farthest;
    }
    assert_true(closer <= 4);
}

/* A list's nearest, in all and in each quadrant, must be as near as those of all points. */
static void quadrant_neighbors_are_the_nearest_on_every_vector_path(void **state) {
    (void)state;
    enum { STOPS = 333, WANTED = 5, WIDTH = WANTED + QUADRANTS };
    static int32_t lists[STOPS][WIDTH], narrow[STOPS][WIDTH];
    for (shape kind = EVEN; kind < GLOBE; kind++) {
        tsp_problem p = problem_of(kind, STOPS, 0, 6);
        run *r = run_new();
        candidate_graph g;
        fault f;
        assert_true(candidate_graph_build(&g, &p, false, r, &f));
        for (int32_t leaf = g.index.tree.leaves; leaf < 2 * g.index.tree.leaves; leaf++) {
            SIMD_CHOOSE(quadrant_neighbors)(&g.index, leaf, WANTED, *lists);
            quadrant_neighbors_baseline(&g.index, leaf, WANTED, *narrow);
        }
        assert_memory_equal(lists, narrow, sizeof lists);
        for (int32_t from = 0; from < STOPS; from++) {
            double listed[QUADRANTS + 1] = {INFINITY, INFINITY, INFINITY, INFINITY, 0};
            for (const int32_t *to = lists[from]; to < lists[from] + WIDTH && *to >= 0; to++) {
                double *least = &listed[nearest_quadrant(&g.index, from, *to)];
                *least = fmin(*least, tsp_distance(&g.problem, from, *to));
            }
            int closer = 0;
            for (int32_t to = 0; to < STOPS; to++) {
                double distance = tsp_distance(&g.problem, from, to) * (1 + 2e-6);
                assert_true(distance >= listed[nearest_quadrant(&g.index, from, to)]);
                closer += to != from &&
                          distance < tsp_distance(&g.problem, from, lists[from][WANTED - 1]);
            }
            assert_true(closer < WANTED);
        }
        candidate_graph_free(&g);
        run_free(r);
        tsp_problem_free(&p);
    }
}

static void the_tree_search_misses_no_edge(void **state) {
    (void)state;
    for (shape kind = 0; kind < ONE_WAY; kind++) {
        tsp_problem p = problem_of(kind, 400, 0, 4);
        run *r = run_new();
        rng random = rng_new(4, kind);
        candidate_graph a;
        fault f;
        assert_true(candidate_graph_build(&a, &p, false, r, &f));
        double penalty[400];
        for (int32_t i = 0; i < p.count; i++) {
            penalty[i] = 0.2 * a.scale * p.longest * (rng_uniform(&random) - 0.5);
            check_nearest(&a, i);
        }
        tsp_edge_list known = {a.edges, a.edge_count, a.edge_capacity};
        double weight = complete_mst_weight(&a, penalty, 0, &known, r);
        assert_true(fabs(weight - tree_by_prim(&a, penalty)) <= 1e-12 * fabs(weight));
        candidate_graph_free(&a);
        run_free(r);
        tsp_problem_free(&p);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_optimum_and_a_bound_below_it),
        cmocka_unit_test(a_resumed_run_on_threads_equals_an_unbroken_one),
        cmocka_unit_test(stretches_on_threads_make_a_good_route),
        cmocka_unit_test(members_bred_on_threads_stay_tours_and_know_their_cost),
        cmocka_unit_test(crossover_undoes_a_double_bridge_that_needs_two_cycles),
        cmocka_unit_test(heaps_and_far_clusters_leave_a_small_gap),
        cmocka_unit_test(spurs_cost_the_search_nothing),
        cmocka_unit_test(towns_are_joined_as_well_in_a_matrix),
        cmocka_unit_test(every_start_is_a_route_even_with_no_time),
        cmocka_unit_test(quadrant_neighbors_are_the_nearest_on_every_vector_path),
        cmocka_unit_test(the_tree_search_misses_no_edge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
