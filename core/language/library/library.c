#include "core/language/library/library.h"

#include <stdio.h>
#include <string.h>

const function *const function_tables[] = {operator_functions,      elementary_functions,
                                           special_functions,       container_functions,
                                           reduction_functions,     matrix_functions,
                                           solve_functions,         covariance_functions,
                                           hidden_markov_functions, NULL};
const distribution *const distribution_tables[] = {continuous_distributions,
                                                   positive_distributions,
                                                   discrete_distributions,
                                                   category_distributions,
                                                   regression_distributions,
                                                   joint_distributions,
                                                   NULL};

typedef enum { FOR_BOTH, FOR_CONTINUOUS, FOR_DISCRETE } suffix_use;

static const struct {
    const char *text;
    form form;
    suffix_use use;
} SUFFIXES[] = {
    {"_lpdf", FORM_DENSITY, FOR_CONTINUOUS},
    {"_lpmf", FORM_DENSITY, FOR_DISCRETE},
    {"_lupdf", FORM_UNNORMALIZED, FOR_CONTINUOUS},
    {"_lupmf", FORM_UNNORMALIZED, FOR_DISCRETE},
    {"_cdf", FORM_CDF, FOR_BOTH},
    {"_lcdf", FORM_LOG_CDF, FOR_BOTH},
    {"_lccdf", FORM_LOG_CCDF, FOR_BOTH},
    {"_qf", FORM_QUANTILE, FOR_BOTH},
    {"_rng", FORM_DRAW, FOR_BOTH},
};
enum { SUFFIX_COUNT = sizeof SUFFIXES / sizeof *SUFFIXES };

bool distribution_is_discrete(const distribution *d) {
    return d->variate >= DOMAIN_INTEGER;
}

bool distribution_has(const distribution *d, form wanted) {
    switch (wanted) {
    case FORM_CDF:
    case FORM_LOG_CDF: return d->log_cdf;
    case FORM_LOG_CCDF: return d->log_ccdf;
    case FORM_QUANTILE: return d->quantile;
    case FORM_DRAW: return d->quantile || d->draw;
    default: return true;
    }
}

static bool has_suffix(const distribution *d, int k) {
    suffix_use use = distribution_is_discrete(d) ? FOR_DISCRETE : FOR_CONTINUOUS;
    return distribution_has(d, SUFFIXES[k].form) &&
           (SUFFIXES[k].use == FOR_BOTH || SUFFIXES[k].use == use);
}

static const distribution *distribution_named(const char *name, size_t length) {
    for (const distribution *const *table = distribution_tables; *table; table++) {
        for (const distribution *d = *table; d->name; d++) {
            if (strncmp(d->name, name, length) == 0 && !d->name[length]) return d;
        }
    }
    return NULL;
}

const distribution *library_find_distribution(const char *name) {
    return distribution_named(name, strlen(name));
}

bool library_find(const char *name, builtin *found) {
    for (const function *const *table = function_tables; *table; table++) {
        for (const function *f = *table; f->name; f++) {
            if (strcmp(f->name, name) != 0) continue;
            *found = (builtin){FORM_FUNCTION, .function = f};
            return true;
        }
    }
    const char *suffix = strrchr(name, '_');
    const distribution *d = suffix ? distribution_named(name, suffix - name) : NULL;
    for (int k = 0; d && k < SUFFIX_COUNT; k++) {
        if (strcmp(suffix, SUFFIXES[k].text) != 0 || !has_suffix(d, k)) continue;
        *found = (builtin){SUFFIXES[k].form, .distribution = d};
        return true;
    }
    return false;
}

void library_suggest(spelling *s, bool tilde, scratch *memory) {
    for (const function *const *table = function_tables; !tilde && *table; table++) {
        for (const function *f = *table; f->name; f++) spelling_offer(s, f->name);
    }
    for (const distribution *const *table = distribution_tables; *table; table++) {
        for (const distribution *d = *table; d->name; d++) {
            if (tilde) spelling_offer(s, d->name);
            for (int k = 0; !tilde && k < SUFFIX_COUNT; k++) {
                if (!has_suffix(d, k)) continue;
                size_t size = strlen(d->name) + strlen(SUFFIXES[k].text) + 1;
                char *name = SCRATCH_ARRAY(memory, char, size);
                snprintf(name, size, "%s%s", d->name, SUFFIXES[k].text);
                spelling_offer(s, name);
            }
        }
    }
}

static void append(signature_text *s, const char *text) {
    size_t used = strlen(s->text);
    snprintf(s->text + used, sizeof s->text - used, "%s", text);
}

static const char *word_for(domain d, bool vectorized) {
    if (d >= DOMAIN_INTEGER) return vectorized ? "ints" : "int";
    return vectorized ? "reals" : "real";
}

/* `first` is the word for the variate, if there is one. */
static void append_signature(signature_text *s, const distribution *d, const char *result,
                             const char *first, bool vectorized) {
    append(s, result);
    append(s, "(");
    if (first) append(s, first);
    for (int k = 0; k < MAX_ARITY && d->parameters[k].name; k++) {
        if (k || first) append(s, ", ");
        append(s, word_for(d->parameters[k].domain, vectorized));
    }
    append(s, ")");
}

signature_text builtin_signatures(const builtin *b) {
    const distribution *d = b->distribution;
    bool is_density = b->form == FORM_DENSITY || b->form == FORM_UNNORMALIZED;
    signature_text s = {""};
    if (b->form == FORM_FUNCTION) {
        append(&s, b->function->signatures);
    } else if (is_density && d->joint_density) {
        append(&s, d->signatures);
    } else if (b->form == FORM_DRAW && d->draw) {
        append(&s, d->draw_signatures);
    } else if (b->form == FORM_DRAW || b->form == FORM_QUANTILE) {
        bool draw = b->form == FORM_DRAW;
        append_signature(&s, d, word_for(d->variate, false), draw ? NULL : "real", false);
        append_signature(&s, d, distribution_is_discrete(d) ? "; int[]" : "; real[]",
                         draw ? NULL : "reals", true);
    } else {
        append_signature(&s, d, "real", word_for(d->variate, true), true);
    }
    return s;
}
