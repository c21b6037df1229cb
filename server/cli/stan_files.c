#include "server/cli/stan_files.h"

#include "core/language/include.h"
#include "core/language/limits.h"
#include "server/formats/gunzip.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

bool stan_files_is_program(const char *file_name) {
    const char *dot = strrchr(file_name, '.');
    if (dot && strcasecmp(dot, ".gz") == 0)
        dot = memrchr(file_name, '.', (size_t)(dot - file_name));
    return dot && (strcasecmp(dot, ".stan") == 0 || strcasecmp(dot, ".stan.gz") == 0);
}

static bool unpack_text(const buffer *file, const char *pointer, buffer *storage, text_span *out,
                        fault *f) {
    if (!gunzip((text_span){file->size ? file->data : "", file->size}, NULL, storage, out, f))
        return fault_point_at(f, "%s", pointer);
    return strlen(out->data) == out->size ||
           fault_invalid(f, pointer, "this is not UTF-8 text; if it is UTF-16, save it as UTF-8");
}

/* One byte past the limit on a program's length is enough for the compiler to refuse it. */
static bool read_include(const char *path, buffer *text, fault *f) {
    char *room = buffer_reserve(text, MAX_TEXT_BYTES + 1);
    if (!room) return fault_no_memory(f);
    FILE *file = fopen(path, "re");
    if (file) buffer_commit(text, fread(room, 1, MAX_TEXT_BYTES + 1, file));
    int error = !file || ferror(file) ? errno : 0;
    if (file) fclose(file);
    if (error) {
        return fault_raise(f, FAULT_NOT_FOUND, "not_found", "cannot read %s, which is included: %s",
                           path, strerror(error));
    }
    return strlen(text->data) == text->size ||
           fault_invalid(f, "", "%s is not UTF-8 text; if it is UTF-16, save it as UTF-8", path);
}

/* Adds the files that `text` includes to `found`, unless they are there already. */
static bool add_includes(json_t *found, const char *text, const char *program_path, fault *f) {
    const char *slash = strrchr(program_path, '/');
    for (include_directive d = include_next(text); d.name; d = include_next(d.end)) {
        if (d.length == 0 || json_object_getn(found, d.name, d.length)) continue;
        SCOPED_BUFFER(path);
        SCOPED_BUFFER(included);
        int folder = slash && *d.name != '/' ? (int)(slash + 1 - program_path) : 0;
        buffer_printf(&path, "%.*s%.*s", folder, program_path, (int)d.length, d.name);
        if (path.failed) return fault_no_memory(f);
        if (!read_include(path.data, &included, f)) return false;
        if (json_object_setn_new_nocheck(found, d.name, d.length,
                                         json_string_nocheck(included.data)))
            return fault_no_memory(f);
    }
    return true;
}

/* An object keeps its order, so the loop also reaches the files that it adds. */
static bool write_includes(json_writer *w, const char *program, const char *path, fault *f) {
    json_auto_t *found = json_object();
    if (!found) return fault_no_memory(f);
    if (!add_includes(found, program, path, f)) return false;
    if (json_object_size(found) == 0) return true;
    json_write_object(w, "includes");
    const char *name;
    json_t *text;
    json_object_foreach(found, name, text) {
        json_write_string(w, name, json_string_value(text));
        if (!add_includes(found, json_string_value(text), path, f)) return false;
    }
    json_write_object_end(w);
    return true;
}

bool stan_files_make_job(buffer *program, const char *path, const buffer *data, fault *f) {
    SCOPED_BUFFER(program_storage);
    SCOPED_BUFFER(data_storage);
    text_span program_text, data_text;
    if (!unpack_text(program, "/target/program", &program_storage, &program_text, f) ||
        !unpack_text(data, "/target/data", &data_storage, &data_text, f))
        return false;
    buffer job = {0};
    json_writer w = {.out = &job};
    json_write_object(&w, NULL);
    json_write_string(&w, "type", "sample");
    json_write_object(&w, "target");
    json_write_string(&w, "kind", "stan");
    json_write_string(&w, "program", program_text.data);
    bool has_includes = write_includes(&w, program_text.data, path, f);
    if (data_text.size) json_write_string(&w, "data", data_text.data);
    json_write_object_end(&w);
    json_write_object_end(&w);
    buffer_free(program);
    *program = job;
    return has_includes && (!job.failed || fault_no_memory(f));
}

bool stan_files_write(const char *path, const buffer *text, fault *f) {
    FILE *file = fopen(path, "w");
    bool written = file && fwrite(text->data, 1, text->size, file) == text->size;
    if (file && fclose(file) == 0 && written) return true;
    return fault_raise(f, FAULT_FAILED, "output", "cannot write %s: %s", path, strerror(errno));
}

bool stan_files_write_draws(const buffer *draws, const job_format *csv, int chains,
                            const char *prefix, fault *f) {
    for (int chain = 0; chain < chains; chain++) {
        SCOPED_BUFFER(path);
        SCOPED_BUFFER(text);
        buffer_printf(&path, "%s-%d.csv", prefix, chain);
        if (path.failed) return fault_no_memory(f);
        if (!job_draws_convert(draws, csv, chain, &text, f) ||
            !stan_files_write(path.data, &text, f))
            return false;
    }
    return true;
}
