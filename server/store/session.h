/* session.h: running SQL on one connection, for the store's own files. */
#pragma once

#include "server/store/engine.h"

#include <math.h>
#include <string.h>

typedef struct {
    const store_engine *engine;
    connection *connection;
    fault *fault;
    bool has_garbage; /* set by whoever discards a value */
} session;

static inline sql_value sql_integer(int64_t value) {
    return (sql_value){.type = SQL_INTEGER, .integer = value};
}
/* NULL for NaN. */
static inline sql_value sql_real(double value) {
    return (sql_value){.type = isnan(value) ? SQL_NULL : SQL_REAL, .real = value};
}
/* NULL for NULL and for empty text. */
static inline sql_value sql_text(const char *text) {
    if (!text || !*text) return (sql_value){.type = SQL_NULL};
    return (sql_value){.type = SQL_TEXT, .bytes = text, .size = strlen(text)};
}
static inline sql_value sql_blob(const char *bytes, size_t size) {
    return (sql_value){.type = SQL_BLOB, .bytes = bytes, .size = size};
}

/* A row_reader for one integer column, into an int64_t. */
static inline void sql_read_integer(void *context, const sql_value *columns) {
    *(int64_t *)context = columns[0].integer;
}

/* The number of rows, or -1. The arguments after `context` are $1, $2, ... */
#define SQL_ROWS(s, text, read, context, ...)                                           \
    (s)->engine->execute((s)->connection,                                               \
                         &(sql_query){text, (sql_value[]){__VA_ARGS__}, read, context}, \
                         (s)->fault)
/* Whether it worked. */
#define SQL_RUN(s, text, ...) (SQL_ROWS(s, text, NULL, NULL, __VA_ARGS__) >= 0)
