#include "core/spin/minimize/memetic/memetic.h"

#include "core/spin/minimize/memetic/ising_form.h"
#include "core/spin/minimize/memetic/recombination.h"

#include <string.h>

/* Preparing a larger model would be too long a step. In a denser one, single flips are far cheaper
 * than sweeps of lanes, since most are refused without a look at the neighbours. */
enum { MOST_EDGES = 1 << 22, MOST_MEAN_DEGREE = 256 };
/* Graphs with hubs gain most from more members, and random graphs from slower annealing. So every
 * few runs add as many of each as the first had. Off a lattice, a larger graph needs more sweeps.
 */
enum { RUNS_PER_BANK = 2, MOST_BANKS = 16, RUNS_PER_FIRST_SWEEPS = 6 };
static const double FEWEST_SWEEPS = 48, VERTICES_PER_SWEEP = 32;
/* Off a lattice, crossover gains slowly among poor states. So the search opens by annealing the
 * first bank afresh, ever more slowly, until that takes so many times a generation's sweeps. */
static const double OPENING_GROWTH = 2.5, LONGEST_OPENING = 15;
/* In the units of lane_annealing.h, in which a spin glass freezes a little above 0.5. A child gets
 * a random temperature below that, which repairs it without erasing its parents. */
static const double FRESH_TEMPERATURE = 0.65, COOLEST_CHILD = 0.28, HOTTEST_CHILD = 0.5;
enum { PARENTS = 6 }; /* of a renormalisation */
static const double STEP_SECONDS = 2e-3, WORTH_THREADS_SECONDS = 20e-6;

/* One thread's share of a generation. It anneals a child for every lane. Then, in its own copy of
 * the bank, it improves the lanes index, index + brood_count and so on with all their children. */
typedef struct {
    _Alignas(64) lane_bits *children;
    lane_bits *members;
    recombination_scratch scratch;
    struct {
        rng random;
        int32_t done; /* sweeps; or crossovers, a renormalisation and then the count of energies */
        double temperature, energies[LANES];
    } at;
    double seconds; /* of this step */
} brood;

typedef enum { ANNEALING, RECOMBINING } memetic_stage;

struct memetic_search {
    arena memory;
    run *run;
    ising_form form;
    const ising_graph *graph;
    lane_thresholds thresholds;
    rounded_graph lanes;
    bool is_lattice;
    double first_sweeps;
    lane_bits *banks[MOST_BANKS];
    lane_bits *elite; /* the best state in lane 0, and then the latest winners */
    int brood_count;
    brood *broods;
    struct {
        rng random;
        memetic_stage stage;
        double opening_sweeps; /* 0 once the opening is over */
        int32_t runs;
        int64_t generation; /* of this run */
        double energies[MOST_BANKS * LANES], record;
    } at;
};

double memetic_sweep_seconds(const spin_model *m) {
    double entries = 2 * (double)ising_form_edges(m);
    bool suits = !m->dense && entries + m->count <= 2 * MOST_EDGES &&
                 entries <= MOST_MEAN_DEGREE * (double)m->count;
    return suits ? lane_annealing_seconds(m->count, entries) : INFINITY;
}

size_t memetic_bytes(const spin_model *m, int threads) {
    enum { SHARED_VERTEX = 128, SHARED_EDGE = 32, THREAD_VERTEX = 48, THREAD_EDGE = 24 };
    size_t count = (size_t)m->count, edges = ising_form_edges(m);
    return SHARED_VERTEX * count + SHARED_EDGE * edges +
           (size_t)threads * (THREAD_VERTEX * count + THREAD_EDGE * edges);
}

static lane_bits *states_new(memetic_search *s) {
    return ARENA_ARRAY(&s->memory, lane_bits, s->graph->count + LANE_PADDING);
}

static bool prepare(memetic_search *s, const spin_model *m, uint64_t seed) {
    if (!ising_form_build(&s->form, m, &s->memory)) return false;
    s->graph = &s->form.reduced.core;
    lane_annealing_draw(&s->thresholds, &s->at.random);
    s->lanes = lane_annealing_round(s->graph, SIMD_CHOOSE(lane_annealing_kernels), &s->thresholds,
                                    &s->memory);
    for (int k = 0; k < MOST_BANKS; k++) s->banks[k] = states_new(s);
    s->elite = states_new(s);
    s->broods = ARENA_ARRAY(&s->memory, brood, s->brood_count);
    for (int k = 0; k < s->brood_count && !s->memory.failed; k++) {
        s->broods[k] = (brood){states_new(s),
                               states_new(s),
                               recombination_scratch_new(s->graph->count, &s->memory),
                               {rng_new(seed, 1 + (uint64_t)k)}};
    }
    if (s->memory.failed) return false;
    s->is_lattice = memetic_renormalization_suits(s->graph, &s->broods[0].scratch);
    s->first_sweeps = fmax(FEWEST_SWEEPS, !s->is_lattice * s->graph->count / VERTICES_PER_SWEEP);
    s->at.opening_sweeps = s->is_lattice ? 0 : FEWEST_SWEEPS;
    return true;
}

memetic_search *memetic_new(const spin_model *m, uint64_t seed, run *r) {
    memetic_search *s = ARENA_OWNER(memetic_search);
    if (!s) return NULL;
    s->run = r;
    s->brood_count = run_budget(r)->threads < LANES ? run_budget(r)->threads : LANES;
    s->at.random = rng_new(seed, 0);
    s->at.record = INFINITY;
    if (prepare(s, m, seed)) return s;
    memetic_free(s);
    return NULL;
}

static int bank_count(const memetic_search *s) {
    int count = 1 + s->at.runs / RUNS_PER_BANK;
    return count < MOST_BANKS ? count : MOST_BANKS;
}

static int present_bank(const memetic_search *s) {
    return (int)(s->at.generation % bank_count(s));
}

static bool is_fresh(const memetic_search *s) {
    return s->at.generation < bank_count(s);
}

static int32_t sweeps_of(const memetic_search *s) {
    if (s->at.opening_sweeps > 0) return (int32_t)s->at.opening_sweeps;
    return (int32_t)(s->first_sweeps * (1 + (double)s->at.runs / RUNS_PER_FIRST_SWEEPS));
}

static double sweep_seconds(const memetic_search *s) {
    return lane_annealing_seconds(s->graph->count, ising_graph_entries(s->graph));
}

double memetic_opening_seconds(const memetic_search *s) {
    return !s->is_lattice * OPENING_GROWTH * LONGEST_OPENING * s->first_sweeps * sweep_seconds(s);
}

static void begin_children(const memetic_search *s, brood *b) {
    rng *r = &b->at.random;
    if (is_fresh(s)) {
        for (int32_t i = 0; i < s->graph->count; i++) b->children[i] = (lane_bits)rng_bits(r);
        b->at.temperature = FRESH_TEMPERATURE;
        return;
    }
    const lane_bits *mates = s->banks[rng_below(r, bank_count(s))];
    memetic_uniform_crossover(s->graph, b->children, s->banks[present_bank(s)], mates, r);
    b->at.temperature = COOLEST_CHILD + (HOTTEST_CHILD - COOLEST_CHILD) * rng_uniform(r);
}

static int own_lane_count(const memetic_search *s, int index) {
    return (LANES - index + s->brood_count - 1) / s->brood_count;
}

static int32_t crossovers_of(const memetic_search *s, int index) {
    return is_fresh(s) ? 0 : own_lane_count(s, index) * s->brood_count;
}

/* How many tasks of the present stage a brood has left. */
static int32_t tasks_left(const memetic_search *s, int index) {
    int32_t tasks = s->at.stage == ANNEALING ? lane_annealing_length(sweeps_of(s))
                                             : crossovers_of(s, index) + s->is_lattice + 1;
    return tasks - s->broods[index].at.done;
}

/* These two do a brood's next task, and return its estimated seconds. */
static double anneal_children(const memetic_search *s, int index) {
    brood *b = &s->broods[index];
    if (b->at.done == 0) begin_children(s, b);
    lane_annealing_sweep(&s->lanes, b->children, b->at.temperature, b->at.done, sweeps_of(s),
                         &b->at.random);
    return sweep_seconds(s);
}

static double recombine_members(const memetic_search *s, int index) {
    brood *b = &s->broods[index];
    if (b->at.done == 0) {
        memcpy(b->members, is_fresh(s) ? b->children : s->banks[present_bank(s)],
               (size_t)s->graph->count * sizeof(lane_bits));
    }
    if (b->at.done < crossovers_of(s, index)) {
        int lane = index + b->at.done / s->brood_count * s->brood_count;
        const lane_bits *children = s->broods[b->at.done % s->brood_count].children;
        return memetic_partition_crossover(&s->lanes, &b->scratch, b->members, lane, children,
                                           lane);
    }
    if (tasks_left(s, index) == 1) {
        ising_graph_energies(s->graph, b->members, b->at.energies);
        return 2 * sweep_seconds(s);
    }
    int lane = index + s->brood_count * rng_below(&b->at.random, own_lane_count(s, index));
    lane_bits parents = 1u << lane;
    while (__builtin_popcount(parents) < PARENTS) parents |= 1u << rng_below(&b->at.random, LANES);
    return memetic_renormalize(&s->lanes, &b->scratch, b->members, lane, parents, &b->at.random);
}

static void advance_brood(void *context, int index, int member) {
    (void)member;
    const memetic_search *s = context;
    brood *b = &s->broods[index];
    for (b->seconds = 0; tasks_left(s, index) > 0 && b->seconds < STEP_SECONDS; b->at.done++)
        b->seconds += (s->at.stage == ANNEALING ? anneal_children : recombine_members)(s, index);
}

/* Equal states have energies that differ by rounding, since each lane sums in its own order. */
static bool is_below(double energy, double other) {
    return energy + 1e-12 * fabs(energy) < other;
}

/* Each lane comes from the brood that improved it, or in a fresh bank from the best brood. */
static void gather_bank(memetic_search *s) {
    lane_bits *bank = s->banks[present_bank(s)], taken[LANES] = {0};
    for (int lane = 0; lane < LANES; lane++) {
        int from = lane % s->brood_count;
        for (int other = 0; is_fresh(s) && other < s->brood_count; other++) {
            if (s->broods[other].at.energies[lane] < s->broods[from].at.energies[lane])
                from = other;
        }
        taken[from] |= 1u << lane;
        s->at.energies[present_bank(s) * LANES + lane] = s->broods[from].at.energies[lane];
    }
    for (int from = 0; from < s->brood_count; from++) {
        const lane_bits *members = s->broods[from].members, own = taken[from];
        for (int32_t i = 0, count = s->graph->count; i < count; i++)
            bank[i] ^= (bank[i] ^ members[i]) & own;
    }
}

static void copy_member(const memetic_search *s, lane_bits *to, int lane, int member) {
    ising_graph_copy_lane(s->graph, to, lane, s->banks[member / LANES], member % LANES);
}

/* Selection, by a tournament of two. */
static void replace_worst(memetic_search *s) {
    double *energies = s->at.energies;
    int count = bank_count(s) * LANES, worst = 0;
    int first = rng_below(&s->at.random, count), second = rng_below(&s->at.random, count);
    int better = energies[first] < energies[second] ? first : second;
    for (int k = 1; k < count; k++) worst = energies[k] > energies[worst] ? k : worst;
    copy_member(s, s->banks[worst / LANES], worst % LANES, better);
    energies[worst] = energies[better];
}

static int winner_lane(int32_t run_number) {
    return 1 + run_number % (PARENTS - 1);
}

static void end_run(memetic_search *s, int winner, memetic_news *news) {
    copy_member(s, s->elite, winner_lane(s->at.runs++), winner);
    s->at.generation = 0;
    lane_bits parents = (1u << (s->at.runs < PARENTS ? s->at.runs + 1 : PARENTS)) - 1;
    news->seconds +=
        memetic_renormalize(&s->lanes, &s->broods[0].scratch, s->elite, 0, parents, &s->at.random);
    double energies[LANES];
    ising_graph_energies(s->graph, s->elite, energies);
    news->has_record |= is_below(energies[0], s->at.record);
    s->at.record = energies[0];
    news->ended_run = true;
}

static void end_generation(memetic_search *s, memetic_news *news) {
    gather_bank(s);
    const double *energies = s->at.energies;
    int count = LANES * (is_fresh(s) ? present_bank(s) + 1 : bank_count(s)), best = 0, ties = 0;
    for (int k = 1; k < count; k++) best = energies[k] < energies[best] ? k : best;
    for (int k = 0; k < count; k++) ties += !is_below(energies[best], energies[k]);
    news->ended_generation = true;
    news->has_record = is_below(energies[best], s->at.record);
    if (news->has_record) {
        copy_member(s, s->elite, 0, best);
        s->at.record = energies[best];
    }
    s->at.opening_sweeps *=
        s->at.opening_sweeps < LONGEST_OPENING * s->first_sweeps ? OPENING_GROWTH : 0;
    if (s->at.opening_sweeps > 0) return;
    s->at.generation++;
    if (is_fresh(s)) return;
    if (2 * ties >= count) {
        end_run(s, best, news);
    } else {
        for (int k = 0; k < s->brood_count; k++) replace_worst(s);
    }
}

/* Returns whether every brood has finished the stage. */
static bool advance_broods(memetic_search *s, memetic_news *news) {
    if (sweeps_of(s) * sweep_seconds(s) >= WORTH_THREADS_SECONDS) {
        team_for(run_team(s->run), s->brood_count, advance_brood, s);
    } else {
        for (int index = 0; index < s->brood_count; index++) advance_brood(s, index, 0);
    }
    bool are_done = true;
    for (int index = 0; index < s->brood_count; index++) {
        are_done &= tasks_left(s, index) == 0;
        news->seconds += s->broods[index].seconds;
    }
    return are_done;
}

memetic_news memetic_step(memetic_search *s) {
    memetic_news news = {.is_optimal = s->graph->count == 0};
    while (!news.ended_generation && advance_broods(s, &news)) {
        if (s->at.stage == RECOMBINING) end_generation(s, &news);
        s->at.stage = s->at.stage == ANNEALING ? RECOMBINING : ANNEALING;
        for (int index = 0; index < s->brood_count; index++) s->broods[index].at.done = 0;
    }
    return news;
}

/* The descent is for what rounding to 16 bits hid. */
static void read_lane(memetic_search *s, lane_bits *states, int lane, double *state) {
    ising_graph_descend(s->graph, states, lane);
    ising_form_read(&s->form, states, lane, state);
}

void memetic_read_best(memetic_search *s, double *state) {
    read_lane(s, s->elite, 0, state);
}

void memetic_read_winner(memetic_search *s, double *state) {
    read_lane(s, s->elite, winner_lane(s->at.runs - 1), state);
}

void memetic_read_member(memetic_search *s, double *state) {
    read_lane(s, s->banks[0], rng_below(&s->at.random, LANES), state);
}

void memetic_serialize(memetic_search *s, archive *a) {
    int32_t count = s->graph->count;
    ARCHIVE_VALUE(a, s->at);
    for (int k = 0; k < bank_count(s); k++) ARCHIVE_ARRAY(a, s->banks[k], count);
    ARCHIVE_ARRAY(a, s->elite, count);
    for (brood *b = s->broods; b < s->broods + s->brood_count; b++) {
        ARCHIVE_VALUE(a, b->at);
        ARCHIVE_ARRAY(a, b->children, count);
        ARCHIVE_ARRAY(a, b->members, count);
    }
}

void memetic_free(memetic_search *s) {
    if (s) arena_free(&s->memory);
}
