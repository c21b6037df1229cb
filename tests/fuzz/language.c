/* A libFuzzer target. Text with a brace is compiled as a Stan program, and any other as a bare
 * expression; whatever is accepted is then evaluated. `make fuzz` runs it. */
#include "core/language/formula.h"
#include "core/language/program.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static const double NUMBERS[] = {9, 2, 1, 2, 2, 1, 1, 2, 1, 0.5, -1.5, 3, 0, 2.5, 1, -2, 4, 0.25};
static const datum DATA[] = {
    {"N", {0}, NUMBERS},          {"K", {0}, NUMBERS + 1},     {"g", {1, {9}}, NUMBERS},
    {"y", {1, {9}}, NUMBERS + 9}, {"X", {2, {9, 2}}, NUMBERS}, {"none", {1, {0}}, NUMBERS},
};
enum { DATA_COUNT = sizeof DATA / sizeof *DATA };

static void exercise(const program *p) {
    const program_facts *facts = program_about(p);
    arena memory = {0};
    double *point = ARENA_ARRAY(&memory, double, facts->dimension + facts->integer_count);
    double *gradient = ARENA_ARRAY(&memory, double, facts->dimension);
    double *outputs = ARENA_ARRAY(&memory, double, facts->output_length);
    evaluator *e = evaluator_new(p, NULL);
    if (e && program_output_names(p, &memory)) {
        rng r = rng_new(1, 1);
        fault f;
        for (int k = 0; k < facts->dimension; k++) point[k] = 4 * rng_uniform(&r) - 2;
        for (int k = 0; k < facts->integer_count; k++)
            point[facts->dimension + k] = facts->integer_ranges[k].lower;
        if (!isfinite(evaluator_gradient(e, point, 1, 1, gradient).log_density))
            evaluator_explain(e, point, &f);
        if (facts->integer_count) {
            evaluator_begin_changes(e, point);
            evaluator_try_change(e, 0, facts->integer_ranges[0].upper);
        }
        evaluator_outputs(e, point, 0, &r, outputs);
        evaluator_constrain(e, point, outputs);
        evaluator_unconstrain(e, outputs, point, &f);
    }
    evaluator_free(e);
    arena_free(&memory);
}

static void try_formula(const char *text) {
    static const formula_input INPUTS[] = {{"x"}, {"v", 3}, {"k", 0, true}};
    static double inputs[5 * FORMULA_BLOCK], results[FORMULA_BLOCK];
    fault f;
    formula *m = formula_compile(
        &(formula_source){INPUTS, 3, DATA, DATA_COUNT, NULL, &(source_text){"f", text}, 1}, &f);
    calculator *c = m ? calculator_new(m) : NULL;
    if (c) calculator_run_block(c, inputs, results);
    calculator_free(c);
    formula_free(m);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static const expression_variable VARIABLES[] = {
        {"x", 0, INFINITY}, {"v", -1, 1, 3}, {"k", 0, 9, 0, true}};
    char *text = strndup((const char *)bytes, size);
    if (!text) return 0;
    program_source source = {strchr(text, '{') ? SOURCE_STAN : SOURCE_ENERGY,
                             {NULL, text},
                             VARIABLES,
                             3,
                             DATA,
                             DATA_COUNT,
                             .normalize_priors = size % 2,
                             .interpret = size % 5 == 0};
    fault f = {0};
    program *p = program_compile(&source, &f);
    if (p) exercise(p);
    if (!p && !f.message[0]) abort();
    if (p && source.kind == SOURCE_ENERGY) try_formula(text);
    program_free(p);
    free(text);
    return 0;
}
