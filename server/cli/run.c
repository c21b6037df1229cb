/* `anneald run`: one job in this process, by the same code as in the daemon. */
#include "server/cli/commands.h"
#include "server/cli/console.h"
#include "server/cli/progress_bar.h"
#include "server/cli/serve_flags.h"
#include "server/cli/stan_files.h"
#include "server/formats/json/reader.h"
#include "server/formats/number.h"
#include "server/jobs/job.h"
#include "server/jobs/options/option.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char DATA_POINTER[] = "/target/data";
static const char USAGE[] =
    "Usage: anneald run FILE [KEY=VALUE...] [--router PROFILE=URL...]\n\n"
    "Runs one job and prints its result. FILE is a JSON job (- for standard input), or a file of\n"
    "yours, known by its extension or by format=. Each KEY=VALUE sets an option of the job, such\n"
    "as time_limit=5, schedule.kind=linear or moves=swap,two_opt. Ctrl-C prints the best so far.\n"
    "--router, or ANNEALD_ROUTER, names an OSRM server for road times.\n"
    "The exit code is 2 for bad input and 1 for a job that failed.\n";

typedef struct {
    const char *file, *output;
    int chain; /* of the draws; -1 if none was named */
    job_parameter *parameters;
    size_t parameter_count;
    const char *data_file, *draws_prefix; /* may be NULL */
    osrm_routers routers;
} arguments;

static void print_words(const char *lead, const json_t *words) {
    for (size_t i = 0; i < json_array_size(words); i++) {
        printf("%s%s", i ? ", " : lead, json_string_value(json_array_get(words, i)));
    }
    if (words) putchar('\n');
}

static void print_help(void) {
    json_auto_t *formats = job_result_format_names(), *parameters = job_upload_parameters();
    printf("%s\nKeys:\n  output\n      The format of the result.\n", USAGE);
    print_words("      One of: ", formats);
    puts("      Or the draws in its place: draws for JSON, draws_csv for CmdStan's CSV.\n"
         "  chain\n      The one chain whose draws to print. For draws_csv it is 0 by default.\n"
         "  draws_to\n      Also write each chain as CmdStan's CSV, to this and -0.csv, -1.csv...\n"
         "  data\n      For a .stan file: the name of its data file, in JSON or Rdump.");
    for (size_t i = 0; i < json_array_size(parameters); i++) {
        const json_t *parameter = json_array_get(parameters, i);
        printf("  %s\n      %s\n", json_string_value(json_object_get(parameter, "name")),
               json_string_value(json_object_get(parameter, "description")));
        print_words("      One of: ",
                    json_object_get(json_object_get(parameter, "schema"), "enum"));
    }
}

static bool read_chain(const char *text, int *chain, fault *f) {
    double number;
    if (!number_parse(text, &number) || number < 0 || number > INT16_MAX || number != (int)number) {
        return fault_invalid(f, "", "chain must be the number of a chain, from 0");
    }
    *chain = (int)number;
    return true;
}

/* Takes each --router, which may stand anywhere, out of the arguments. */
static bool take_routers(int *argc, char **argv, osrm_routers *routers, fault *f) {
    const char flag[] = "--router=";
    int kept = 1;
    for (int i = 1; i < *argc; i++) {
        const char *value = NULL;
        if (strcmp(argv[i], "--router") == 0)
            value = ++i < *argc ? argv[i] : "";
        else if (strncmp(argv[i], flag, strlen(flag)) == 0)
            value = argv[i] + strlen(flag);
        else
            argv[kept++] = argv[i];
        if (value && !osrm_routers_add(routers, value, f)) {
            return fault_raise(f, f->kind, f->code, "--router: %s", f->message);
        }
    }
    *argc = kept;
    return serve_flags_read_routers(routers, f);
}

/* Splits each KEY=VALUE in place. `parameters` has room for one more than there are. */
static bool read_arguments(int argc, char **argv, arguments *a, fault *f) {
    const char *format = job_input_format_of(a->file);
    for (int i = 2; i < argc; i++) {
        char *key = argv[i], *equals = strchr(key, '=');
        if (!equals || *key == '-') {
            return fault_invalid(f, "", "expected KEY=VALUE, such as time_limit=5, not \"%s\"",
                                 key);
        }
        *equals = '\0';
        if (strcmp(key, "output") == 0) {
            a->output = equals + 1;
        } else if (strcmp(key, "draws_to") == 0) {
            a->draws_prefix = equals + 1;
        } else if (strcmp(key, "data") == 0 && stan_files_is_program(a->file)) {
            a->data_file = equals + 1;
        } else if (strcmp(key, "chain") == 0) {
            if (!read_chain(equals + 1, &a->chain, f)) return false;
        } else {
            a->parameters[a->parameter_count++] = (job_parameter){key, equals + 1};
        }
        if (strcmp(key, "format") == 0) format = NULL;
    }
    if (format) a->parameters[a->parameter_count++] = (job_parameter){"format", format};
    return true;
}

static bool read_job(const arguments *a, buffer *body, fault *f) {
    if (!console_read_file(a->file, body, f)) return false;
    if (!stan_files_is_program(a->file)) return true;
    SCOPED_BUFFER(data);
    if (a->data_file && !console_read_file(a->data_file, &data, f))
        return fault_point_at(f, DATA_POINTER);
    return stan_files_make_job(body, a->file, &data, f);
}

/* `draws` may be NULL. */
static bool solve(const job_plan *plan, run *r, buffer *result, buffer *draws, fault *f) {
    job_task *task = job_task_new(plan, r, NULL, f);
    if (!task) return false;
    progress_bar bar = progress_bar_new();
    bool ok;
    while ((ok = job_task_step(task, f)) && !run_has_ended(r)) progress_bar_update(&bar, r);
    progress_bar_erase(&bar);
    ok = ok && job_task_write_result(task, result, f) &&
         (!draws || job_task_pack_draws(task, draws, f));
    job_task_free(task);
    return ok;
}

static bool print_text(const buffer *text, fault *f) {
    fwrite(text->data, 1, text->size, stdout);
    if (text->data[text->size - 1] != '\n') putchar('\n');
    if (fflush(stdout) == 0 && !ferror(stdout)) return true;
    return fault_raise(f, FAULT_FAILED, "output", "cannot write the result: %s", strerror(errno));
}

static bool prints_draws(const arguments *a) {
    return strcmp(a->output, "draws") == 0 || strcmp(a->output, "draws_csv") == 0;
}

/* The format of the draws if any are wanted, and otherwise that of the result. */
static const job_format *choose_format(const job_plan *plan, const arguments *a, fault *f) {
    const char *type = job_plan_facts(plan)->type;
    const job_format *format = NULL;
    if (a->draws_prefix && (strcmp(a->output, "json") != 0 || a->chain >= 0)) {
        fault_invalid(f, "", "draws_to goes with neither output nor chain");
    } else if (a->draws_prefix || prints_draws(a)) {
        format = job_draws_format(type, strcmp(a->output, "draws") == 0 ? "json" : "csv", f);
        if (!format) f->kind = FAULT_INVALID;
    } else if (a->chain >= 0) {
        fault_invalid(f, "", "chain goes with output=draws or draws_csv; did you mean chains?");
    } else {
        format = job_result_format(type, a->output, f);
        if (!format && job_draws_format(type, "csv", &(fault){0}))
            fault_invalid(f, "", "unknown output \"%.60s\"; expected json, draws or draws_csv",
                          a->output);
    }
    return format && job_plan_suits_format(plan, format, f) ? format : NULL;
}

/* Only JSON has a place for warnings, so with other formats they go to stderr. */
static bool output_result(const job_plan *plan, const job_format *format, const buffer *result,
                          fault *f) {
    if (strcmp(format->name, "json") == 0) return print_text(result, f);
    const warnings *w = job_plan_warnings(plan);
    for (int i = 0; i < w->count; i++) console_warn(w->items[i].message);
    SCOPED_BUFFER(text);
    return job_result_convert(plan, result->data, result->size, format, &text, f) &&
           print_text(&text, f);
}

/* With draws_to the result is printed first, so that a failure to write a file does not lose it.
 * Otherwise the draws replace the result, so its warnings go to stderr. */
static bool output_draws(const arguments *a, const job_format *format, const buffer *result,
                         const buffer *draws, fault *f) {
    json_auto_t *tree = json_parse((text_span){result->data, result->size}, f);
    if (!tree) return false;
    const json_t *list = a->draws_prefix ? NULL : json_object_get(tree, "warnings");
    for (size_t i = 0; i < json_array_size(list); i++) {
        console_warn(option_text(json_array_get(list, i), "message"));
    }
    if (a->draws_prefix && !print_text(result, f)) return false;
    if (draws->size == 0)
        return fault_raise(f, FAULT_FAILED, "no_result", "the job ended with no draws kept");
    int chains = (int)option_integer(tree, "settings.chains", 1);
    if (a->draws_prefix) return stan_files_write_draws(draws, format, chains, a->draws_prefix, f);
    SCOPED_BUFFER(text);
    return job_draws_convert(draws, format, a->chain, &text, f) && print_text(&text, f);
}

static bool run_plan(const job_plan *plan, const arguments *a, run *r, fault *f) {
    const job_format *format = choose_format(plan, a, f);
    bool wants_draws = a->draws_prefix || prints_draws(a);
    SCOPED_BUFFER(result);
    SCOPED_BUFFER(draws);
    if (!format || !solve(plan, r, &result, wants_draws ? &draws : NULL, f)) return false;
    return wants_draws ? output_draws(a, format, &result, &draws, f)
                       : output_result(plan, format, &result, f);
}

static bool run_file(const arguments *a, fault *f) {
    buffer body = {0};
    run *r = NULL;
    job_plan *plan = NULL;
    if (read_job(a, &body, f) && ((r = run_new()) || fault_no_memory(f))) {
        console_cancel_on_signals(r);
        plan = console_make_plan((job_source){body.data, body.size, a->parameters,
                                              a->parameter_count, .routers = &a->routers},
                                 r, f);
    }
    buffer_free(&body);
    bool ok = plan && run_plan(plan, a, r, f);
    console_cancel_on_signals(NULL);
    job_plan_free(plan);
    run_free(r);
    return ok;
}

static int report(const char *file, const fault *f) {
    console_report(file, f);
    bool bad_input = f->kind == FAULT_UNREADABLE || f->kind == FAULT_INVALID ||
                     f->kind == FAULT_TOO_LARGE || f->kind == FAULT_NOT_FOUND;
    return bad_input ? EXIT_BAD_INPUT : EXIT_FAILURE;
}

int command_run(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--help") != 0 && strcmp(argv[i], "-h") != 0) continue;
        print_help();
        return EXIT_SUCCESS;
    }
    fault f = {0};
    arguments a = {.output = "json", .chain = -1};
    if (!take_routers(&argc, argv, &a.routers, &f)) return report("run", &f);
    if (argc < 2) {
        fputs(USAGE, stderr);
        return EXIT_BAD_INPUT;
    }
    a.file = argv[1];
    a.parameters = calloc((size_t)argc, sizeof *a.parameters);
    bool ok =
        a.parameters ? read_arguments(argc, argv, &a, &f) && run_file(&a, &f) : fault_no_memory(&f);
    free(a.parameters);
    bool in_data = a.data_file && strncmp(f.pointer, DATA_POINTER, strlen(DATA_POINTER)) == 0;
    /* A datum that contradicts its declaration is reported at that declaration, in the program. */
    in_data &= f.line == 0 || strcmp(f.pointer, DATA_POINTER) == 0;
    return ok ? EXIT_SUCCESS : report(in_data ? a.data_file : a.file, &f);
}
