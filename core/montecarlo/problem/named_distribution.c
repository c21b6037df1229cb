#include "core/montecarlo/problem/named_distribution.h"

#include "core/base/buffer.h"
#include "core/language/library/library.h"
#include "core/language/limits.h"
#include "core/language/syntax/lexer.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    named_distribution *dist;
    sandbox sandbox;
} parse_context;

static const distribution *find_distribution(lexer *l) {
    if (l->token.kind != TOKEN_NAME) lexer_fail(l, "a distribution, such as normal(0, 1)");
    char name[MAX_NAME_BYTES + 1];
    snprintf(name, sizeof name, "%.*s", l->token.length, l->token.text);
    const distribution *found = library_find_distribution(name);
    if (found && found->quantile) return found;
    if (found) {
        sandbox_error(l->sandbox, l->token.at,
                      "%s has no inverse CDF to draw by; a variable is one number, and one of "
                      "several categories is {\"values\": [...], \"weights\": [...]}",
                      name);
    }
    spelling s = {.typed = name};
    for (const distribution *const *table = library_distributions; *table; table++) {
        for (const distribution *d = *table; d->name; d++) {
            if (d->quantile) spelling_offer(&s, d->name);
        }
    }
    sandbox_error(l->sandbox, l->token.at, "unknown distribution '%s'%s", name,
                  spelling_hint(&s).text);
}

static void require_arguments(sandbox *e, text_position at, const distribution *d, int given) {
    char list[160] = "";
    int wanted = 0;
    for (; wanted < MAX_ARITY && d->parameters[wanted].name; wanted++) {
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", wanted ? ", " : "",
                 d->parameters[wanted].name);
    }
    if (given == wanted) return;
    sandbox_error(e, at, "%s(%s) takes %d argument%s, not %d", d->name, list, wanted,
                  wanted == 1 ? "" : "s", given);
}

static bool is_named(const named_distribution *dist, const char *name) {
    return strcmp(dist->name, name) == 0;
}

static bool is_bounded_above(const named_distribution *dist) {
    return is_named(dist, "uniform") || is_named(dist, "beta") ||
           is_named(dist, "beta_proportion") || is_named(dist, "von_mises") ||
           is_named(dist, "discrete_range");
}

static void read_distribution(void *context) {
    parse_context *reading = context;
    named_distribution *dist = reading->dist;
    lexer l = lexer_start(dist->text, &reading->sandbox);
    text_position name_at = l.token.at;
    const distribution *d = find_distribution(&l);
    dist->name = d->name;
    dist->discrete = distribution_is_discrete(d);
    dist->has_long_tail =
        d->log_ccdf && !is_bounded_above(dist) && !named_distribution_takes_scores(dist);
    lexer_advance(&l);
    dist->start = (size_t)(l.next - dist->text);
    lexer_expect(&l, "(");
    int arguments = !lexer_at(&l, ")");
    for (int depth = 0; depth > 0 || !lexer_at(&l, ")"); lexer_advance(&l)) {
        if (l.token.kind == TOKEN_END || depth < 0) lexer_fail(&l, "')'");
        depth += lexer_at(&l, "(") + lexer_at(&l, "[") + lexer_at(&l, "{");
        depth -= lexer_at(&l, ")") + lexer_at(&l, "]") + lexer_at(&l, "}");
        if (depth == 0 && lexer_at(&l, ",") && arguments++ == 1)
            dist->comma = (size_t)(l.token.text - dist->text);
    }
    dist->end = (size_t)(l.token.text - dist->text);
    lexer_advance(&l);
    if (l.token.kind != TOKEN_END) lexer_fail(&l, "nothing after the distribution");
    require_arguments(&reading->sandbox, name_at, d, arguments);
    dist->has_arguments = arguments > 0;
}

bool named_distribution_parse(named_distribution *dist, const char *text, const char *pointer,
                              fault *f) {
    *dist = (named_distribution){.text = text, .pointer = pointer};
    parse_context reading = {dist, {.pointer = pointer}};
    if (sandbox_try(&reading.sandbox, read_distribution, &reading)) return true;
    *f = reading.sandbox.fault;
    return false;
}

bool named_distribution_takes_scores(const named_distribution *dist) {
    return is_named(dist, "normal") || is_named(dist, "lognormal") || is_named(dist, "std_normal");
}

bool named_distribution_may_underflow(const named_distribution *dist) {
    return strstr(dist->name, "gamma") || strstr(dist->name, "chi_square") ||
           is_named(dist, "beta") || is_named(dist, "beta_proportion") || is_named(dist, "weibull");
}

/* The arguments start a new line and keep their columns, so that a fault in them maps back to the
 * user's text. */
static void append_call(buffer *out, const named_distribution *dist, const char *suffix,
                        const char *first) {
    const char *joint = !dist->has_arguments ? "" : strcmp(suffix, "qf") == 0 ? "," : "|";
    buffer_printf(out, "%s_%s(%s%s\n", dist->name, suffix, first, joint);
    for (size_t k = 0; k < dist->start; k++)
        buffer_append(out, dist->text[k] == '\n' ? "\n" : " ", 1);
    buffer_append(out, dist->text + dist->start, dist->end + 1 - dist->start);
}

/* median + score * sigma, or median * exp(score * sigma). The median's call checks the
 * arguments. */
static void append_from_score(buffer *out, const named_distribution *dist) {
    append_call(out, dist, "qf", "0.5");
    if (is_named(dist, "std_normal")) {
        buffer_append_text(out, " + given__");
        return;
    }
    buffer_printf(out, " %s(given__ * (%.*s))", is_named(dist, "normal") ? "+" : "* exp",
                  (int)(dist->end - dist->comma - 1), dist->text + dist->comma + 1);
}

const block_formula *named_distribution_compile(const named_distribution *dist, named_form wanted,
                                                block_formula_set *set, fault *f) {
    bool discrete = dist->discrete, of_uniform = wanted <= NAMED_LOG_QUANTILE;
    formula_input own = {"given__", .integer = discrete && !of_uniform, .probability = of_uniform};
    SCOPED_BUFFER(text);
    if (wanted == NAMED_FROM_SCORE) {
        append_from_score(&text, dist);
    } else {
        const char *suffixes[] = {"qf", "qf", discrete ? "lpmf" : "lpdf", "lccdf"};
        if (wanted == NAMED_LOG_QUANTILE) buffer_append_text(&text, "log(");
        append_call(&text, dist, suffixes[wanted], own.name);
        if (wanted == NAMED_LOG_QUANTILE) buffer_append_text(&text, ")");
    }
    if (text.failed) return fault_no_memory_null(f);
    const block_formula *compiled =
        block_formula_compile(set, &own, &(source_text){NULL, text.data, dist->pointer}, 1, f);
    if (!compiled) named_distribution_place_fault(f);
    return compiled;
}

bool named_distribution_place_fault(fault *f) {
    char *suffix = strstr(f->message, "_qf: "); /* which the user did not write */
    if (suffix && f->line == 1) memmove(suffix, suffix + 3, strlen(suffix + 3) + 1);
    if (f->line == 1) f->column = 1;
    if (f->line > 1) f->line--;
    return false;
}
