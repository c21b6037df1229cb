#include "tests/fuzz/support/target.h"

#include "server/jobs/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((constructor)) static void set_up(void) {
    jobs_init();
}

void report_finding(const char *claim, const char *file, int line) {
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, claim);
    abort();
}

char *text_copy(const void *bytes, size_t size) {
    char *text = calloc(size + 1, 1);
    REQUIRE(text);
    return size ? memcpy(text, bytes, size) : text;
}

json_t *require_json(const buffer *text) {
    json_t *tree =
        json_loadb(text->data, text->size, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, NULL);
    REQUIRE(tree);
    return tree;
}

void require_clear_fault(const fault *f) {
    REQUIRE(f->kind != FAULT_NONE && f->code && *f->message);
    REQUIRE(*f->pointer == '\0' || *f->pointer == '/');
    REQUIRE(f->line >= 0 && f->column >= 0 && (f->line || !f->column));
    REQUIRE(f->kind != FAULT_UNREADABLE || f->line);
}
