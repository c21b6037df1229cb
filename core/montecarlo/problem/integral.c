#include "core/montecarlo/problem/integral.h"

#include "core/base/buffer.h"
#include "core/base/spelling.h"
#include "core/montecarlo/sampling/strata.h"

#include <stdlib.h>
#include <string.h>

/* Each form (quantile, density, tail) of its distribution and its importance distribution. */
enum { MOST_FORMULAS_A_VARIABLE = 8 };

int integral_find_variable(const variable_source *variables, int count, const char *name,
                           const char *pointer, fault *f) {
    spelling s = {.typed = name};
    for (int v = 0; v < count; v++) {
        if (strcmp(variables[v].name, name) == 0) return v;
        spelling_offer(&s, variables[v].name);
    }
    fault_invalid(f, pointer, "unknown variable '%.100s'%s", name, spelling_hint(&s).text);
    return -1;
}

static bool is_proposed(const variable_source *source) {
    return source->density.text || source->components_after > 0;
}

static bool check_importance(const random_variable *v, const variable_source *source, fault *f) {
    const char *pointer = source->importance.pointer;
    if (v->importance.kind == VARIATE_NONE) return true;
    if (is_proposed(source)) {
        return fault_invalid(f, pointer,
                             "%s is drawn by acceptance-rejection, so its density is known only up "
                             "to a factor; \"importance\": \"auto\" needs no more",
                             v->name);
    }
    if (v->dist.kind == VARIATE_INVERSE) {
        return fault_invalid(f, pointer,
                             "%s has only an inverse CDF, and no density to weigh draws by; "
                             "\"importance\": \"auto\" needs none",
                             v->name);
    }
    bool discrete = variate_is_discrete(&v->dist);
    if (discrete == variate_is_discrete(&v->importance)) return true;
    return fault_invalid(f, pointer, "%s is %s, and so must its importance distribution be",
                         v->name, discrete ? "discrete" : "continuous");
}

static bool read_variables(integral *p, const integral_source *source, fault *f) {
    arena *memory = &p->formulas.memory;
    for (int k = 0, last = p->variable_count; k < p->variable_count; k++) {
        const variable_source *given = &source->variables[k];
        random_variable *v = &p->variables[k];
        v->name = arena_printf(memory, "%s", given->name);
        if (!v->name) return fault_no_memory(f);
        v->bound = given->bound;
        v->components_after = given->components_after;
        if (k > 0 && v[-1].components_after > 0) v->components_before = v[-1].components_before + 1;
        v->coordinate = is_proposed(given) ? --last : p->inverted_count++;
        if (!variate_read(&v->dist, &given->dist, memory, f) ||
            !variate_read(&v->importance, &given->importance, memory, f) ||
            !check_importance(v, given, f)) {
            return false;
        }
        p->has_rejection |= given->density.text != NULL;
        p->has_user_importance |= v->importance.kind != VARIATE_NONE;
        p->formulas.variables[k] = (formula_input){v->name, .integer = v->dist.integer};
    }
    if (p->inverted_count > 0 || !p->antithetic) return true;
    return fault_invalid(f, source->antithetic_pointer,
                         "antithetic would be ignored: it acts on variables that are drawn by "
                         "inversion, and all of these are drawn by acceptance-rejection");
}

static bool compile_variable(integral *p, int k, const variable_source *given, fault *f) {
    random_variable *v = &p->variables[k];
    for (const random_variable *other = p->variables; other < v && v->dist.named.text; other++) {
        if (other->dist.grid && strcmp(other->dist.named.text, v->dist.named.text) == 0) {
            v->dist.grid = other->dist.grid;
        }
    }
    bool weighed = is_proposed(given) || v->importance.kind != VARIATE_NONE;
    if (!variate_compile(&v->dist, &given->dist, weighed, &p->formulas, f) ||
        !variate_compile(&v->importance, &given->importance, true, &p->formulas, f)) {
        return false;
    }
    if (!given->density.text) return true;
    arena *memory = &p->formulas.memory;
    v->pointer = arena_printf(memory, "%s", given->pointer);
    v->density_pointer = arena_printf(memory, "%s", given->density.pointer);
    v->bound_pointer = arena_printf(memory, "%s", given->bound_pointer);
    if (memory->failed) return fault_no_memory(f);
    v->density =
        block_formula_compile(&p->formulas, &p->formulas.variables[k], &given->density, 1, f);
    return v->density != NULL;
}

typedef struct {
    integral *p;
    const variable_source *sources;
    int placed;
    int path[MOST_VARIABLES];
    bool is_placed[MOST_VARIABLES];
} ordering;

static bool refuse_cycle(const ordering *o, int from, int to, fault *f) {
    SCOPED_BUFFER(names);
    for (int k = from; k < to; k++) buffer_printf(&names, "%s needs ", o->sources[o->path[k]].name);
    const variable_source *first = &o->sources[o->path[from]];
    return fault_invalid(f, first->pointer, "the variables form a cycle: %s%s",
                         names.failed ? "" : names.data, first->name);
}

static bool place_variable(ordering *o, int number, int depth, fault *f);

/* Places what a formula reads, but for the components from `first` up to `end`. */
static bool place_reads(ordering *o, const block_formula *s, int first, int end, int depth,
                        fault *f) {
    for (int k = 0; s && k < s->read_count; k++) {
        bool is_own = s->reads[k] >= first && s->reads[k] < end;
        if (!is_own && !place_variable(o, s->reads[k], depth, f)) return false;
    }
    return true;
}

/* A vector is placed whole. Each of its proposals may depend on the components before it. */
static bool place_variable(ordering *o, int number, int depth, fault *f) {
    const random_variable *variables = o->p->variables;
    int first = number - variables[number].components_before,
        last = number + variables[number].components_after;
    if (o->is_placed[last]) return true;
    for (int k = 0; k < depth; k++) {
        if (o->path[k] >= first && o->path[k] <= last) return refuse_cycle(o, k, depth, f);
    }
    o->path[depth] = number;
    for (int k = first; k <= last; k++) {
        const random_variable *v = &variables[k];
        const block_formula *formulas[] = {v->dist.quantile, v->importance.quantile, v->density};
        for (size_t s = 0; s < sizeof formulas / sizeof(const block_formula *); s++) {
            if (!place_reads(o, formulas[s], first, k, depth + 1, f)) return false;
        }
    }
    o->is_placed[last] = true;
    for (int k = first; k <= last; k++) o->p->order[o->placed++] = k;
    return true;
}

static bool compile_terms_of_logs(integral *p, const source_text *texts, fault *f) {
    block_formula_set *set = &p->formulas;
    bool is_needed = false;
    for (int k = 0; k < p->terms->read_count; k++) {
        int v = p->terms->reads[k];
        is_needed |= set->variables[v].logarithm = p->variables[v].dist.log_quantile != NULL;
    }
    if (!is_needed) return true;
    double seconds = set->seconds;
    p->terms_of_logs = block_formula_compile(set, NULL, texts, p->term_count, f);
    set->seconds = seconds;
    for (int v = 0; v < p->variable_count; v++) set->variables[v].logarithm = false;
    return p->terms_of_logs != NULL;
}

static bool compile_terms(integral *p, const integral_source *source, fault *f) {
    source_text texts[MOST_CONTROLS + 2];
    texts[p->term_count++] = source->conditional.text ? source->conditional : source->integrand;
    for (int k = 0; k < p->control_count; k++) {
        texts[p->term_count++] = source->controls[k].expression;
        p->control_means[k] = source->controls[k].mean;
        p->control_coefficients[k] = source->controls[k].coefficient;
    }
    if (source->conditional.text) {
        p->integrand_term = p->term_count++;
        texts[p->integrand_term] = source->integrand;
    }
    for (int k = 0; k < p->term_count; k++) {
        p->term_pointers[k] = arena_printf(&p->formulas.memory, "%s", texts[k].pointer);
    }
    if (p->formulas.memory.failed) return fault_no_memory(f);
    p->is_constant = !block_formula_names_a_variable(&p->formulas, texts[0].text);
    p->terms = block_formula_compile(&p->formulas, NULL, texts, p->term_count, f);
    return p->terms && compile_terms_of_logs(p, texts, f);
}

static bool build(integral *p, const integral_source *source, fault *f) {
    block_formula_set *set = &p->formulas;
    set->variable_count = p->variable_count;
    set->data = source->data;
    set->data_count = source->data_count;
    set->data_pointer = source->data_pointer;
    set->watch = source->watch;
    set->room = MOST_FORMULAS_A_VARIABLE * p->variable_count + 3;
    set->formulas = ARENA_ARRAY(&set->memory, block_formula, set->room);
    set->variables = ARENA_ARRAY(&set->memory, formula_input, p->variable_count);
    p->variables = ARENA_ARRAY(&set->memory, random_variable, p->variable_count);
    p->order = ARENA_ARRAY(&set->memory, int, p->variable_count);
    if (set->memory.failed) return fault_no_memory(f);
    if (!read_variables(p, source, f)) return false;
    for (int k = 0; k < p->variable_count; k++) {
        if (!compile_variable(p, k, &source->variables[k], f)) return false;
    }
    ordering o = {p, source->variables};
    for (int k = 0; k < p->variable_count; k++) {
        if (!place_variable(&o, k, 0, f)) return false;
    }
    p->normal_score = block_formula_compile(set, &(formula_input){"u", .probability = true},
                                            &(source_text){.text = "std_normal_qf(u)"}, 1, f);
    return p->normal_score && compile_terms(p, source, f) && strata_cut(p, source, f);
}

integral *integral_compile(const integral_source *source, fault *f) {
    integral *p = calloc(1, sizeof *p);
    if (!p) return fault_no_memory_null(f);
    p->variable_count = source->variable_count;
    p->control_count = source->control_count;
    p->antithetic = source->antithetic;
    p->learns = source->learns;
    if (build(p, source, f)) return p;
    integral_free(p);
    return NULL;
}

void integral_free(integral *p) {
    if (!p) return;
    block_formula_set_free(&p->formulas);
    free(p);
}
