#include "core/spin/minimize/portfolio.h"

#include "core/spin/minimize/memetic/memetic.h"
#include "core/spin/minimize/penalty_search.h"
#include "core/spin/problem.h"

#include <stdlib.h>

/* In sweeps of the memetic search: the time to its first answer, which is how long annealing goes
 * first; and the least budget in which it gets far enough to be of use. */
static const double HEAD_START = 60, LEAST_BUDGET = 1000;
/* One search is favoured: the memetic one, if the budget lasts past its opening and its sums are
 * accurate. That search has so many times the other's time while it holds the lowest state, and
 * otherwise the same time. */
static const double FAVOUR = 16;
/* With no limit, the memetic search has this share of the time that annealing alone would have. If
 * it then holds the lowest state, and is favoured, the run ends. */
static const double DEFAULT_SHARE = 0.5;

struct spin_portfolio {
    const target *target;
    const minimize_options *options;
    minimize_solver *annealer;
    run *run;
    penalty_search *penalties; /* or NULL */
    memetic_search *memetic;   /* from its first turn on */
    struct {
        double annealing_due; /* seconds of estimated work, as is the next */
        double memetic_spent;
        double memetic_best;
        run_tally runs; /* of the memetic search */
    } at;
    double state[];
};

bool spin_portfolio_suits(const target *t, const minimize_options *o) {
    return spin_is_target(t) && o->method == MINIMIZE_AUTO && o->schedule.kind == SCHEDULE_AUTO &&
           o->schedule.factor == 0 && !t->single_state && !minimize_lists_states(t, o);
}

/* An iteration stands for the time of one single flip. */
static double flip_seconds(const target *t) {
    return t->sweep_seconds / (double)t->state_length;
}

static double default_seconds(const target *t) {
    return t->anneal_sweeps * t->sweep_seconds;
}

static double budget_seconds(const target *t, const budget *b) {
    double seconds = budget_is_limited(b) ? INFINITY : default_seconds(t);
    if (b->time_limit > 0) seconds = b->time_limit;
    if (b->max_iterations) seconds = fmin(seconds, (double)b->max_iterations * flip_seconds(t));
    return seconds;
}

static bool has_memetic(const target *t, const budget *b) {
    return budget_seconds(t, b) >= LEAST_BUDGET * memetic_sweep_seconds(spin_model_of(t));
}

size_t spin_portfolio_bytes(const target *t, const budget *b) {
    return (penalty_search_suits(t) ? penalty_search_bytes(t) : 0) +
           (has_memetic(t, b) ? memetic_bytes(spin_model_of(t), b->threads) : 0);
}

spin_portfolio *spin_portfolio_new(const target *t, const minimize_options *o,
                                   minimize_solver *annealer, run *r, fault *f) {
    spin_portfolio *s = calloc(1, sizeof *s + t->state_length * sizeof(double));
    if (!s) return fault_no_memory_null(f);
    *s = (spin_portfolio){t, o, annealer, r, .at = {INFINITY, 0, INFINITY, RUN_TALLY_EMPTY}};
    bool is_steered = o->acceptance != ACCEPT_METROPOLIS || !isnan(o->schedule.initial) ||
                      !isnan(o->schedule.final);
    if (!is_steered && has_memetic(t, run_budget(r))) {
        s->at.annealing_due =
            HEAD_START * memetic_sweep_seconds(spin_model_of(t)) * run_budget(r)->threads;
    }
    if (!penalty_search_suits(t) || (s->penalties = penalty_search_new(t, o, annealer, r, f)))
        return s;
    free(s);
    return NULL;
}

static progress annealer_progress(const spin_portfolio *s) {
    progress p;
    minimize_solver_status(s->annealer, &p);
    return p;
}

/* The energies of exact and of ill-scaled models are right to the last digit, so it counts. */
static bool is_same_energy(const spin_portfolio *s, double a, double b) {
    const spin_model *m = spin_model_of(s->target);
    double tolerance = m->exact || spin_is_ill_scaled(m) ? 0x1p-51 : 1e-12;
    return fabs(a - b) <= tolerance * fmin(fabs(a), fabs(b));
}

static bool anneal(spin_portfolio *s, bool is_on_rows, fault *f) {
    uint64_t before = run_iterations(s->run);
    if (!(s->penalties ? penalty_search_step(s->penalties, f)
                       : minimize_solver_step(s->annealer, f))) {
        return false;
    }
    if (!is_on_rows)
        s->at.annealing_due -= (double)(run_iterations(s->run) - before) * flip_seconds(s->target);
    return true;
}

static double offer(spin_portfolio *s, void (*read)(memetic_search *, double *)) {
    read(s->memetic, s->state);
    double energy = minimize_solver_offer(s->annealer, s->state);
    s->at.memetic_best = fmin(s->at.memetic_best, energy);
    return energy;
}

static void offer_states(spin_portfolio *s, memetic_news news) {
    if (news.has_record) offer(s, memetic_read_best);
    if (news.ended_generation && s->options->max_solutions > 1) offer(s, memetic_read_member);
    if (!news.ended_run) return;
    double energy = offer(s, memetic_read_winner);
    run_tally_add(&s->at.runs, energy, is_same_energy(s, energy, s->at.runs.lowest));
}

static bool start_memetic(spin_portfolio *s) {
    if (!s->memetic) s->memetic = memetic_new(spin_model_of(s->target), s->options->seed, s->run);
    return s->memetic != NULL;
}

static double memetic_fraction(const spin_portfolio *s) {
    if (budget_is_limited(run_budget(s->run))) return 0;
    return fmin(1, s->at.memetic_spent / (DEFAULT_SHARE * default_seconds(s->target)));
}

/* Elimination adds biases, so its optimum is only as good as their rounding is small. */
static bool is_elimination_accurate(const spin_model *m, double energy) {
    return m->exact ||
           (!spin_is_ill_scaled(m) && 0x1p20 * fabs(energy) >= m->positive - m->negative);
}

/* Grants annealing its time, or ends the run, after a step of the memetic search. */
static void share_time(spin_portfolio *s, memetic_news news) {
    const budget *b = run_budget(s->run);
    double room = budget_seconds(s->target, b) * (budget_is_limited(b) ? 1 : DEFAULT_SHARE);
    const spin_model *m = spin_model_of(s->target);
    bool is_favoured = room >= memetic_opening_seconds(s->memetic) && !spin_is_ill_scaled(m);
    bool has_lowest = is_same_energy(s, s->at.memetic_best, annealer_progress(s).best);
    /* Annealing passes many states near its best, which are what a list of solutions needs. */
    bool leads = has_lowest && s->options->max_solutions == 1;
    s->at.annealing_due += news.seconds * (leads != is_favoured ? 1 : leads ? 1 / FAVOUR : FAVOUR);
    /* Annealing's last pass is planned to take all that is left of a budget. And flips seldom catch
     * up with a search under the constraints behind penalties. */
    bool has_searched_rows = s->penalties && penalty_search_runs(s->penalties).count > 0;
    bool has_lost = !has_lowest && (run_fraction(s->run, 0) > 0.5 || has_searched_rows);
    bool is_spent = memetic_fraction(s) == 1;
    if (news.is_optimal || has_lost || is_spent) s->at.annealing_due = INFINITY;
    if (leads && news.is_optimal && is_elimination_accurate(m, s->at.memetic_best))
        run_end(s->run, STOP_OPTIMAL);
    if (leads && is_favoured && is_spent) run_end(s->run, STOP_COMPLETED);
}

static bool evolve(spin_portfolio *s, fault *f) {
    if (!start_memetic(s)) return fault_no_memory(f);
    memetic_news news = memetic_step(s->memetic);
    uint64_t iterations = 1 + (uint64_t)(news.seconds / flip_seconds(s->target));
    run_count(s->run, run_allowance(s->run, iterations));
    s->at.memetic_spent += news.seconds / run_budget(s->run)->threads;
    offer_states(s, news);
    if (s->at.memetic_best < INFINITY) share_time(s, news);
    return true;
}

/* `phase` is NULL for the annealing solver's own. */
static void report(spin_portfolio *s, const char *phase) {
    progress annealed = annealer_progress(s), p = phase ? progress_in(phase) : annealed;
    p.best = annealed.best;
    /* Annealing may have to go on after the memetic search has had its share. */
    p.fraction = annealed.fraction + (1 - annealed.fraction) * 0.9 * memetic_fraction(s);
    p.fraction = fmax(p.fraction, run_fraction(s->run, 0));
    run_report(s->run, p);
}

bool spin_portfolio_step(spin_portfolio *s, fault *f) {
    bool is_on_rows = s->penalties && penalty_search_is_on_rows(s->penalties);
    bool anneals = is_on_rows || s->at.annealing_due > 0;
    if (!(anneals ? anneal(s, is_on_rows, f) : evolve(s, f))) return false;
    report(s, is_on_rows ? "constrained" : anneals ? NULL : "evolving");
    return true;
}

/* The annealer counts whatever gave it the best state as a run, so one such is counted already. */
static void add_runs(const spin_portfolio *s, minimize_answer *answer, run_tally runs,
                     bool *is_counted) {
    answer->runs += runs.count;
    if (runs.at_lowest == 0 || !is_same_energy(s, runs.lowest, answer->solutions[0].energy)) return;
    answer->runs -= *is_counted;
    answer->runs_at_best += runs.at_lowest - *is_counted;
    *is_counted = false;
}

minimize_answer spin_portfolio_answer(spin_portfolio *s) {
    minimize_answer answer = minimize_solver_answer(s->annealer);
    bool is_counted = true;
    add_runs(s, &answer, s->at.runs, &is_counted);
    if (s->penalties) add_runs(s, &answer, penalty_search_runs(s->penalties), &is_counted);
    return answer;
}

void spin_portfolio_serialize(spin_portfolio *s, archive *a) {
    ARCHIVE_VALUE(a, s->at);
    if (s->penalties) penalty_search_serialize(s->penalties, a);
    if (archive_has_part(a, s->memetic) && archive_require(a, start_memetic(s)))
        memetic_serialize(s->memetic, a);
}

void spin_portfolio_free(spin_portfolio *s) {
    if (!s) return;
    penalty_search_free(s->penalties);
    memetic_free(s->memetic);
    free(s);
}
