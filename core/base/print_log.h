/* print_log.h: the lines that a program has printed, up to a limit, and why its outputs first
 * failed. Start from {0}, and free the text. */
#pragma once

#include "core/base/archive.h"

enum { PRINT_MOST_LINES = 1000, PRINT_MOST_BYTES = 1 << 17 };

typedef struct {
    buffer text; /* each line ends in a NUL */
    struct {
        int lines;
        double steps;      /* of the interpreter, that were taken only to print */
        bool is_closed;    /* a limit was reached, so later lines are missing */
        char failure[280]; /* the place and cause; empty if nothing has failed */
    } at;
} print_log;

/* The line after `line`, or the first for NULL. NULL after the last. */
static inline const char *print_log_next(const print_log *log, const char *line) {
    size_t offset = line ? (size_t)(line - log->text.data) + strlen(line) + 1 : 0;
    return offset < log->text.size && !log->text.failed ? log->text.data + offset : NULL;
}

/* Adds the last lines to the message of a fault. Returns false. */
bool print_log_explain(const print_log *log, fault *f);
/* Appends all the lines of another log, whatever the limits. */
void print_log_append(print_log *log, const print_log *more);
/* Restore only into an empty log. */
void print_log_serialize(print_log *log, archive *a);
