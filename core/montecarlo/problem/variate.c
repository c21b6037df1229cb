#include "core/montecarlo/problem/variate.h"

#include <math.h>
#include <string.h>

static const double SLOW_SECONDS = 100e-9, VERY_SLOW_SECONDS = 5e-6, MOST_TABULATING_SECONDS = 0.1;

bool variate_read(variate *v, const variate_source *source, arena *memory, fault *f) {
    *v = (variate){.kind = source->kind};
    if (v->kind == VARIATE_NAMED) {
        if (!named_distribution_parse(&v->named, source->text, source->pointer, f)) return false;
        v->integer = v->named.discrete;
    }
    if (v->kind != VARIATE_TABLE) return true;
    v->integer = true;
    for (int32_t k = 0; k < source->value_count; k++) {
        double x = source->values[k];
        v->integer &= fabs(x) <= INT32_MAX && x == floor(x);
    }
    return value_table_build(&v->table, source->values, source->weights, source->value_count,
                             memory, f);
}

static bool tabulate(variate *v, formula_evaluator *c, block_formula_set *set, fault *f) {
    double seconds = formula_seconds(v->quantile->formula);
    if (!v->grid) {
        if (seconds < SLOW_SECONDS || set->tabulating_seconds > MOST_TABULATING_SECONDS)
            return true;
        formula_evaluator *log_mass = NULL;
        if (v->integer && seconds > VERY_SLOW_SECONDS) {
            double before = set->seconds;
            const block_formula *s =
                named_distribution_compile(&v->named, NAMED_LOG_DENSITY, set, f);
            if (!s) return false;
            set->seconds = before;
            if (!(log_mass = formula_evaluator_new(s->formula))) return fault_no_memory(f);
        }
        set->tabulating_seconds += GRID_EVALUATIONS * fmin(seconds, VERY_SLOW_SECONDS);
        v->grid = quantile_grid_new(c, v->integer, log_mass, &set->memory);
        formula_evaluator_free(log_mass);
    }
    /* Some draws still take the formula. */
    set->seconds -= seconds - 0.1 * fmin(seconds, VERY_SLOW_SECONDS);
    return v->grid || fault_no_memory(f);
}

static void find_shortcut(variate *v, formula_evaluator *c, double median) {
    double quarter = 0.25, quartile;
    formula_evaluate(c, &quarter, &quartile);
    if (strcmp(v->named.name, "uniform") == 0 && quartile == quarter && median == 0.5) {
        v->shortcut = SHORTCUT_UNIT_UNIFORM;
    } else if (strcmp(v->named.name, "exponential") == 0) {
        v->shortcut = SHORTCUT_EXPONENTIAL;
        v->mean = median / M_LN2;
    }
}

static bool quantiles_are_normal(formula_evaluator *c) {
    double ends[] = {1 - MOST_UNIFORM, MOST_UNIFORM}, low, high;
    formula_evaluate(c, &ends[0], &low);
    formula_evaluate(c, &ends[1], &high);
    return isnormal(low) && isnormal(high);
}

/* For a distribution with fixed parameters: checks them now, and looks for a faster way to draw. */
static bool settle_fixed(variate *v, bool *underflows, block_formula_set *set, fault *f) {
    formula_evaluator *c = formula_evaluator_new(v->quantile->formula);
    if (!c) return fault_no_memory(f);
    bool is_named = v->kind == VARIATE_NAMED, sound = false;
    double half = 0.5, median;
    formula_evaluate(c, &half, &median);
    if (!isnan(median)) {
        if (is_named) find_shortcut(v, c, median);
        *underflows = *underflows && !quantiles_are_normal(c);
        sound = !is_named || tabulate(v, c, set, f);
    } else {
        formula_explain(c, &half, f);
        if (is_named) named_distribution_place_fault(f);
    }
    formula_evaluator_free(c);
    return sound;
}

bool variate_compile(variate *v, const variate_source *source, bool with_density,
                     block_formula_set *set, fault *f) {
    if (v->kind == VARIATE_NONE || v->kind == VARIATE_TABLE) return true;
    v->quantile =
        v->kind == VARIATE_NAMED
            ? named_distribution_compile(&v->named, NAMED_QUANTILE, set, f)
            : block_formula_compile(set, &(formula_input){"u", .probability = true},
                                    &(source_text){NULL, source->text, source->pointer}, 1, f);
    bool underflows = v->kind == VARIATE_NAMED && named_distribution_may_underflow(&v->named);
    if (!v->quantile || (variate_is_fixed(v) && !settle_fixed(v, &underflows, set, f)))
        return false;
    if (v->kind != VARIATE_NAMED) return true;
    if (with_density) {
        v->log_density = named_distribution_compile(&v->named, NAMED_LOG_DENSITY, set, f);
        if (!v->log_density) return false;
    }
    /* These replace the quantile function when they run, so they add no cost. */
    double seconds = set->seconds;
    if (underflows && !with_density) {
        v->log_quantile = named_distribution_compile(&v->named, NAMED_LOG_QUANTILE, set, f);
        set->seconds = seconds;
        if (!v->log_quantile) return false;
    }
    bool takes_scores = named_distribution_takes_scores(&v->named);
    if (!takes_scores && !v->named.has_long_tail) return true;
    const block_formula *s = named_distribution_compile(
        &v->named, takes_scores ? NAMED_FROM_SCORE : NAMED_LOG_TAIL, set, f);
    *(takes_scores ? &v->from_score : &v->log_tail) = s;
    set->seconds = seconds;
    return s != NULL;
}

void variate_quantile(const variate *v, block_workspace *space, const double *uniforms,
                      double *out) {
    if (v->shortcut == SHORTCUT_UNIT_UNIFORM) {
        if (out != uniforms) memcpy(out, uniforms, DRAW_LANES * sizeof *out);
    } else if (v->shortcut == SHORTCUT_EXPONENTIAL) {
        space->kernels->exponential_quantiles(DRAW_LANES, uniforms, v->mean, out);
    } else if (v->grid) {
        quantile_grid_run(v->grid, space->evaluators[v->quantile->number], uniforms, out);
    } else if (v->quantile) {
        block_formula_run(v->quantile, space, uniforms, out);
    } else {
        for (int k = 0; k < DRAW_LANES; k++) out[k] = value_table_quantile(&v->table, uniforms[k]);
    }
}

double variate_uniform_of_score(double score) {
    return clamp_uniform(0.5 * erfc(-score * M_SQRT1_2));
}

/* The quantile at a score too high for a uniform, by inverting the log tail probability. It
 * brackets and then bisects t, where x = start + unit * (exp(t) - 1), which suits both light and
 * heavy tails. */
static double far_quantile(const variate *v, block_workspace *space, double score, int lane) {
    const double most_t = 700, precision = 1e-10;
    double wanted = log(variate_uniform_of_score(-score)), low = 0, high = INFINITY;
    double start = block_formula_run_lane(v->quantile, space, 1 - 1e-10, lane) - v->integer;
    double unit =
        v->integer ? 1 : start - block_formula_run_lane(v->quantile, space, 1 - 1e-9, lane);
    double below = start, above = INFINITY;
    if (!(unit > 0 && isfinite(start))) return start;
    while (high - low > precision && low < most_t && !(v->integer && above - below <= 1)) {
        double t = high < INFINITY ? (low + high) / 2 : 2 * low + 1, x = start + unit * expm1(t);
        if (v->integer) x = floor(x);
        bool is_short = block_formula_run_lane(v->log_tail, space, x, lane) > wanted;
        *(is_short ? &low : &high) = t;
        *(is_short ? &below : &above) = x;
    }
    return above;
}

void variate_from_scores(const variate *v, block_workspace *space, const double *scores,
                         double *uniforms, double *out) {
    if (v->from_score) {
        block_formula_run(v->from_score, space, scores, out);
        return;
    }
    for (int k = 0; k < DRAW_LANES; k++) uniforms[k] = variate_uniform_of_score(scores[k]);
    if (v->kind == VARIATE_TABLE) {
        for (int k = 0; k < DRAW_LANES; k++) out[k] = value_table_ranked(&v->table, uniforms[k]);
    } else {
        variate_quantile(v, space, uniforms, out);
    }
    const double far_score = 7; /* here 1 - u still has four digits */
    for (int k = 0; v->log_tail && k < DRAW_LANES; k++) {
        if (scores[k] > far_score) out[k] = far_quantile(v, space, scores[k], k);
    }
}

void variate_log_density(const variate *v, block_workspace *space, const double *values,
                         double *out) {
    if (v->kind == VARIATE_TABLE) {
        for (int k = 0; k < DRAW_LANES; k++) out[k] = value_table_log_mass(&v->table, values[k]);
        return;
    }
    block_formula_run(v->log_density, space, values, out);
    /* Outside its support, a density may reject its argument, as in Stan. */
    for (int k = 0; k < DRAW_LANES; k++) out[k] = isnan(out[k]) ? -INFINITY : out[k];
    for (int k = 0; v->integer && k < DRAW_LANES; k++) {
        if (values[k] != floor(values[k])) out[k] = -INFINITY;
    }
}

bool variate_explain(const variate *v, block_workspace *space, double uniform, int lane, fault *f) {
    block_formula_explain(v->quantile, space, uniform, lane, f);
    if (v->kind == VARIATE_NAMED) named_distribution_place_fault(f);
    return block_formula_fail_job(v->quantile, space, lane, "invalid_draw", f);
}
