#include "core/montecarlo/sampling/sampler.h"

#include "core/montecarlo/sampling/rejection.h"
#include "core/montecarlo/sampling/strata.h"

#include <string.h>

enum { ROW_BYTES = DRAW_LANES * sizeof(double), SPARE_ROWS = 3 };

/* A point whose density underflows a double does not count as a gap in the support. */
static const double LEAST_LOG_DENSITY = -700;

/* Below this weight, plain draws would hardly ever reach a point, so it must not fail the job. */
static const double REMOTE_LOG_WEIGHT = -9;

bool sampler_has_series(const integral *p, bool weighted, int series) {
    switch (series) {
    case SERIES_VALUE: return true;
    case SERIES_SINGLE: return weighted && p->antithetic;
    case SERIES_PLAIN: return weighted || p->antithetic || p->term_count > 1;
    case SERIES_GAP: return p->integrand_term > 0;
    default: return series < SERIES_CONTROLS + p->control_count;
    }
}

static double *take_rows(arena *memory, int count) {
    return ARENA_ARRAY(memory, double, count *DRAW_LANES);
}

/* Whether every variable is uniform(0, 1), so that the uniforms can be drawn in place. */
static bool is_plain_cube(const integral *p) {
    bool is_cube = !p->has_user_importance && !p->has_rejection && !p->antithetic;
    for (int k = 0; k < p->variable_count; k++) {
        is_cube &= p->variables[k].dist.shortcut == SHORTCUT_UNIT_UNIFORM;
    }
    return is_cube;
}

void sampler_init(block_sampler *s, const integral *p, const sampler_tuning *tuning, run *r,
                  arena *memory) {
    *s = (block_sampler){
        .p = p,
        .tuning = tuning,
        .kernels = SIMD_CHOOSE(draw_kernels),
        .run = r,
        .space = block_formula_workspace_new(&p->formulas, memory),
        .uniforms = take_rows(memory, p->variable_count),
        .mirrored = take_rows(memory, p->variable_count),
        .scores = take_rows(memory, p->variable_count),
        .choices = take_rows(memory, 1),
        .score_log_weights = take_rows(memory, 1),
        .ends = take_rows(memory, p->strata.axis_count),
        .log_weights = take_rows(memory, 1),
        .weights = take_rows(memory, 1),
        .terms = take_rows(memory, p->term_count),
        .weighed = take_rows(memory, 2 * p->term_count),
        .plain = take_rows(memory, 1),
        .spare = take_rows(memory, SPARE_ROWS),
        .logs = take_rows(memory, p->terms_of_logs ? p->variable_count : 0),
        .candidates = take_rows(memory, p->has_rejection ? p->variable_count : 0),
        .uncovered = ARENA_ARRAY(memory, int, DRAW_LANES),
    };
    for (int k = 0; k < SERIES_CONTROLS; k++) s->series[k] = take_rows(memory, 1);
    if (is_plain_cube(p)) s->uniforms = s->space.values;
}

void sampler_free(block_sampler *s) {
    block_formula_workspace_free(&s->space);
}

void sampler_start(block_sampler *s, uint64_t seed, uint64_t stream) {
    rng source = rng_new(seed, stream);
    s->rng.even = rng_lanes_new(&source);
    s->rng.odd = rng_lanes_new(&source);
    s->lenient = s->defers_check = false;
    s->points = s->trials = 0;
    memset(s->log_weights, 0, ROW_BYTES);
}

rng sampler_fork(block_sampler *s) {
    double uniforms[16];
    s->kernels->uniforms(&s->rng, 16, uniforms);
    return rng_new((uint64_t)(uniforms[0] * 0x1p53), 0);
}

bool sampler_must_stop(block_sampler *s) {
    if (!run_has_ended(s->run)) return false;
    fault_raise(&s->fault, FAULT_STOPPED, "stopped", "the run has ended");
    return true;
}

void sampler_fill_uniforms(block_sampler *s) {
    bool has_proposal = s->tuning->proposal.count > 0;
    int rows = has_proposal ? s->p->variable_count : s->p->inverted_count;
    s->kernels->uniforms(&s->rng, rows * DRAW_LANES, s->uniforms);
    if (has_proposal) s->kernels->uniforms(&s->rng, DRAW_LANES, s->choices);
}

static void score_row(block_sampler *s, double *uniforms, int coordinate) {
    block_formula_run(s->p->normal_score, &s->space, lane_row(uniforms, coordinate),
                      lane_row(s->scores, coordinate));
}

void sampler_fill_scores(block_sampler *s) {
    s->kernels->uniforms(&s->rng, s->p->variable_count * DRAW_LANES, s->uniforms);
    s->kernels->uniforms(&s->rng, DRAW_LANES, s->choices);
    for (int i = 0; i < s->p->variable_count; i++) score_row(s, s->uniforms, i);
}

void sampler_stratify(block_sampler *s, int stratum, int from, int to) {
    const stratification *strata = &s->p->strata;
    for (int k = 0; k < strata->axis_count; k++) {
        const double *cuts = stratum_cuts(&strata->axes[k], stratum);
        double low = cuts[0], width = cuts[1] - low;
        double *u = lane_row(s->uniforms, strata->axes[k].coordinate), *ends = lane_row(s->ends, k);
        for (int lane = from; lane < to; lane++) {
            u[lane] = clamp_uniform(low + width * u[lane]);
            ends[lane] = 2 * low + width;
        }
    }
}

static void mirror_uniforms(block_sampler *s) {
    const integral *p = s->p;
    s->kernels->blend(p->variable_count * DRAW_LANES, -1, s->uniforms, 0, s->uniforms, 1,
                      s->mirrored);
    for (int k = 0; k < p->strata.axis_count; k++) {
        const double *u = lane_row(s->uniforms, p->strata.axes[k].coordinate),
                     *ends = lane_row(s->ends, k);
        double *mirrored = lane_row(s->mirrored, p->strata.axes[k].coordinate);
        for (int lane = 0; lane < DRAW_LANES; lane++)
            mirrored[lane] = clamp_uniform(ends[lane] - u[lane]);
    }
}

/* Gives zero weight to a point that failed, if that is allowed. Returns whether it was. */
static bool drop_remote(block_sampler *s, int lane) {
    bool is_remote =
        s->tuning->proposal.count > 0 && s->score_log_weights[lane] < REMOTE_LOG_WEIGHT;
    if (!s->lenient && !is_remote) return false;
    s->log_weights[lane] = s->score_log_weights[lane] = -INFINITY;
    return true;
}

/* A comparison would hide a variable that is NAN, so it is caught here. */
static bool check_draws(block_sampler *s, const variate *dist, const double *uniforms,
                        const double *x) {
    bool is_safe = variate_is_fixed(dist) && dist->kind != VARIATE_INVERSE;
    if (is_safe || s->kernels->are_finite(DRAW_LANES, x)) return true;
    for (int lane = 0; lane < DRAW_LANES; lane++) {
        if (!isnan(x[lane]) || sampler_has_dropped(s, lane) || drop_remote(s, lane)) continue;
        return variate_explain(dist, &s->space, uniforms[lane], lane, &s->fault);
    }
    return true;
}

/* Moves half of the lanes to where the user's importance density may be 0: to any value of a table,
 * or else past an end of its support, by distances of many scales. */
static void probe_outside_support(block_sampler *s, const random_variable *v, double *x) {
    double *u = s->spare, *low = lane_row(s->spare, 1), *high = lane_row(s->spare, 2);
    for (int lane = 0; lane < DRAW_LANES; lane++) u[lane] = LEAST_UNIFORM;
    variate_quantile(&v->importance, &s->space, u, low);
    for (int lane = 0; lane < DRAW_LANES; lane++) u[lane] = MOST_UNIFORM;
    variate_quantile(&v->importance, &s->space, u, high);
    s->kernels->uniforms(&s->rng, DRAW_LANES, u);
    for (int lane = 0; lane < DRAW_LANES; lane++) {
        int choice = (int)(4 * u[lane]);
        double rest = 4 * u[lane] - choice, end = choice == 0 ? low[lane] : high[lane];
        if (choice > 1) continue;
        double step = fmax(fabs(end), fmin(high[lane] - low[lane], 1)) * pow(1e-12, rest * rest);
        if (v->dist.integer) step = ceil(step);
        x[lane] = v->dist.kind == VARIATE_TABLE
                      ? v->dist.table.values[(int32_t)(rest * v->dist.table.count)]
                      : end + (choice == 0 ? -step : step);
    }
}

static void weigh_variable(block_sampler *s, int number, const double *x, point_source source) {
    const random_variable *v = &s->p->variables[number];
    double *original = s->spare, *sampled = lane_row(s->spare, 1);
    variate_log_density(&v->dist, &s->space, x, original);
    variate_log_density(&v->importance, &s->space, x, sampled);
    for (int lane = 0; lane < DRAW_LANES; lane++) {
        double sum = s->log_weights[lane] + (original[lane] - sampled[lane]);
        if (!(sum < INFINITY)) {
            /* At a point drawn from the importance distribution, this is only rounding at an
             * end. */
            bool is_gap = source >= POINTS_ORIGINAL && sum == INFINITY &&
                          original[lane] > LEAST_LOG_DENSITY && original[lane] < INFINITY;
            if (is_gap && sampled[lane] == -INFINITY) s->uncovered[lane] = number;
            if (!is_gap) sum = -INFINITY;
        }
        s->log_weights[lane] = sum;
    }
}

static bool draw_variable(block_sampler *s, int number, double *uniforms, point_source source) {
    const random_variable *v = &s->p->variables[number];
    double *x = lane_row(s->space.values, number);
    double *u = lane_row(uniforms, v->coordinate), *scores = lane_row(s->scores, v->coordinate);
    if (v->components_after > 0) return true; /* it is drawn with the last component */
    if (v->density) {
        bool weighs = source == POINTS_SCORED;
        for (const random_variable *c = v - v->components_before; c <= v; c++)
            weighs |= proposal_moves(&s->tuning->proposal, c->coordinate);
        return weighs ? rejection_weigh(s, v, uniforms, source == POINTS_SCORED)
                      : rejection_draw(s, v);
    }
    const variate *dist = source < POINTS_ORIGINAL ? integral_sampling_dist(v) : &v->dist;
    if (source == POINTS_SAMPLED && !proposal_moves(&s->tuning->proposal, v->coordinate)) {
        variate_quantile(dist, &s->space, u, x);
    } else {
        variate_from_scores(dist, &s->space, scores, u, x);
    }
    if (!check_draws(s, dist, u, x)) return false;
    if (v->importance.kind == VARIATE_NONE) return true;
    if (source == POINTS_BEYOND) probe_outside_support(s, v, x);
    weigh_variable(s, number, x, source);
    return true;
}

bool sampler_check_terms(block_sampler *s) {
    const integral *p = s->p;
    if (s->kernels->are_finite(p->term_count * DRAW_LANES, s->terms)) return true;
    for (int at = 0; at < p->term_count * DRAW_LANES; at++) {
        int lane = at % DRAW_LANES;
        if (isfinite(s->terms[at]) || sampler_has_dropped(s, lane) || drop_remote(s, lane))
            continue;
        if (isnan(s->terms[at])) {
            block_formula_explain(p->terms, &s->space, 0, lane, &s->fault);
        } else {
            fault_invalid(&s->fault, p->term_pointers[at / DRAW_LANES],
                          "the expression is infinite at this point");
        }
        return block_formula_fail_job(p->terms, &s->space, lane, "not_finite", &s->fault);
    }
    return true;
}

static bool has_underflow(const block_sampler *s) {
    bool found = false;
    for (int v = 0; s->p->terms_of_logs && v < s->p->variable_count; v++) {
        const double *x = lane_row(s->space.values, v);
        for (int lane = 0; s->p->variables[v].dist.log_quantile && lane < DRAW_LANES; lane++)
            found |= !isnormal(x[lane]);
    }
    return found;
}

/* Under gamma(0.01, 1), one draw in 1,200 is below the least double. Its logarithm is not, and
 * log(x) or x^0.01 can be had from that. */
static void evaluate_from_logs(block_sampler *s, double *uniforms) {
    const integral *p = s->p;
    block_workspace space = s->space;
    space.values = memcpy(s->logs, s->space.values, (size_t)p->variable_count * ROW_BYTES);
    for (int k = 0; k < p->variable_count; k++) {
        const random_variable *v = &p->variables[k];
        double *x = lane_row(s->logs, k), *u = lane_row(uniforms, v->coordinate);
        for (int lane = 0; v->dist.log_quantile && lane < DRAW_LANES; lane++) {
            x[lane] = isnormal(x[lane])
                          ? log(x[lane])
                          : block_formula_run_lane(v->dist.log_quantile, &s->space, u[lane], lane);
        }
    }
    block_formula_run(p->terms_of_logs, &space, NULL, s->terms);
    s->space.failed |= space.failed;
}

static bool evaluate(block_sampler *s, double *uniforms, point_source source) {
    const integral *p = s->p;
    const mixture_proposal *t = &s->tuning->proposal;
    bool has_proposal = t->count > 0 && source != POINTS_SCORED;
    if (has_proposal && source == POINTS_SAMPLED) {
        for (int i = 0; i < p->variable_count; i++) {
            if (proposal_moves(t, i) || i >= p->inverted_count) score_row(s, uniforms, i);
        }
        proposal_transform(t, s->choices, uniforms, s->scores);
    }
    if (has_proposal) proposal_log_weights(t, s->kernels, s->scores, s->score_log_weights);
    if (source == POINTS_SCORED) memset(s->score_log_weights, 0, ROW_BYTES);
    if (is_weighted(p, s->tuning) || s->lenient) memset(s->log_weights, 0, ROW_BYTES);
    s->points += DRAW_LANES;
    bool sound = true;
    for (int k = 0; k < p->variable_count && sound; k++) {
        sound = draw_variable(s, p->order[k], uniforms, source);
    }
    for (int lane = 0; has_proposal && lane < DRAW_LANES; lane++) {
        double sum = s->log_weights[lane] + s->score_log_weights[lane];
        s->log_weights[lane] = isnan(sum) ? -INFINITY : sum;
    }
    if (sound && has_underflow(s)) {
        evaluate_from_logs(s, uniforms);
    } else if (sound) {
        block_formula_run(p->terms, &s->space, NULL, s->terms);
    }
    if (s->space.failed) return fault_no_memory(&s->fault);
    return sound && (s->defers_check || sampler_check_terms(s));
}

bool sampler_evaluate(block_sampler *s, point_source source) {
    return evaluate(s, s->uniforms, source);
}

double sampler_value(const block_sampler *s, int lane, double weight) {
    double value = weight * s->terms[lane];
    for (int k = 0; k < s->p->control_count; k++) {
        double control = weight * lane_row(s->terms, 1 + k)[lane];
        value -= s->tuning->coefficients[k] * (control - s->p->control_means[k]);
    }
    return value;
}

/* Returns the terms times their weights: in `out`, or in place if there are no weights. */
static double *weigh_terms(block_sampler *s, double *out) {
    const integral *p = s->p;
    const draw_kernel_table *kernels = s->kernels;
    if (!is_weighted(p, s->tuning)) return s->terms;
    kernels->exponentials(DRAW_LANES, s->log_weights, s->weights);
    double *centring = s->weights;
    if (p->has_user_importance && s->tuning->proposal.count > 0) {
        kernels->exponentials(DRAW_LANES, s->score_log_weights, centring = s->spare);
    }
    for (int k = 0; k < p->term_count; k++) {
        double *row = lane_row(out, k);
        double centre =
            k > 0 && k <= p->control_count ? p->control_means[k - 1] : s->tuning->centre;
        kernels->weigh(DRAW_LANES, s->weights, lane_row(s->terms, k), row);
        if (s->tuning->proposal.count > 0 && centre != 0) {
            kernels->blend(DRAW_LANES, 1, row, -centre, centring, centre, row);
        }
    }
    return out;
}

static void subtract_controls(const block_sampler *s, double *terms, double *out) {
    if (s->p->control_count == 0) memcpy(out, terms, ROW_BYTES);
    for (int k = 0; k < s->p->control_count; k++) {
        double b = s->tuning->coefficients[k];
        s->kernels->blend(DRAW_LANES, 1, k ? out : terms, -b, lane_row(terms, 1 + k),
                          b * s->p->control_means[k], out);
    }
}

/* Evaluates the points at 1 - u. Writes their weighted terms, and which were dropped. */
static bool draw_antithetic(block_sampler *s, double *out, bool *dropped) {
    mirror_uniforms(s);
    if (!evaluate(s, s->mirrored, POINTS_SAMPLED)) return false;
    if (weigh_terms(s, out) != out) memcpy(out, s->terms, (size_t)s->p->term_count * ROW_BYTES);
    for (int lane = 0; s->lenient && lane < DRAW_LANES; lane++) {
        dropped[lane] = sampler_has_dropped(s, lane);
    }
    return true;
}

bool sampler_draw(block_sampler *s) {
    const integral *p = s->p;
    const draw_kernel_table *k = s->kernels;
    double *pairs = lane_row(s->weighed, p->term_count), **series = s->series;
    bool dropped[DRAW_LANES];
    if (p->antithetic && !draw_antithetic(s, pairs, dropped)) return false;
    if (!evaluate(s, s->uniforms, POINTS_SAMPLED)) return false;
    double *terms = weigh_terms(s, s->weighed), *integrand = lane_row(s->terms, p->integrand_term);
    bool weighted = is_weighted(p, s->tuning);
    series[SERIES_PLAIN] = weighted ? s->plain : integrand;
    if (weighted) {
        k->blend(DRAW_LANES, 1, integrand, 0, s->choices, -s->tuning->centre, s->spare);
        k->weigh(DRAW_LANES, s->weights, s->spare, s->plain);
        k->weigh(DRAW_LANES, s->plain, s->spare, s->plain);
    }
    if (sampler_has_series(p, weighted, SERIES_SINGLE))
        subtract_controls(s, terms, series[SERIES_SINGLE]);
    if (p->antithetic) {
        k->blend(p->term_count * DRAW_LANES, 0.5, terms, 0.5, pairs, 0, pairs);
        terms = pairs;
        for (int lane = 0; s->lenient && lane < DRAW_LANES; lane++) {
            if (dropped[lane]) s->log_weights[lane] = -INFINITY;
        }
    }
    if (sampler_has_series(p, weighted, SERIES_GAP)) {
        k->blend(DRAW_LANES, 1, lane_row(terms, p->integrand_term), -1, terms, 0,
                 series[SERIES_GAP]);
    }
    for (int c = 0; c < p->control_count; c++) series[SERIES_CONTROLS + c] = lane_row(terms, 1 + c);
    if (p->control_count > 0) {
        subtract_controls(s, terms, series[SERIES_VALUE]);
    } else {
        series[SERIES_VALUE] = terms;
    }
    return true;
}
