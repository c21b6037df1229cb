/* engine.h: what the store needs from a database. The store's logic and SQL are written once, in
 * the dialect that SQLite and PostgreSQL share: parameters are $1, $2, ..., and now_ms() is the
 * database's clock. An engine supplies that function, its own migrations, and this table.
 * Every failure is FAULT_STORE. */
#pragma once

#include "core/base/fault.h"

#include <stddef.h>
#include <stdint.h>

typedef struct database database;
typedef struct connection connection; /* for one thread at a time */

typedef struct {
    enum { SQL_NULL, SQL_INTEGER, SQL_REAL, SQL_TEXT, SQL_BLOB } type;
    int64_t integer;
    double real;
    const char *bytes; /* text ends in a NUL */
    size_t size;
} sql_value;

enum { SQL_COLUMNS_MAX = 40 };

/* The columns last only as long as the call. */
typedef void row_reader(void *context, const sql_value *columns);

typedef struct {
    const char *text;
    const sql_value *parameters;
    row_reader *read; /* or NULL */
    void *context;
} sql_query;

typedef struct {
    bool is_shared;          /* whether other daemons may be using the same database */
    const char *skip_locked; /* ends a SELECT that picks a row for this transaction alone */

    /* Also applies the migrations. */
    database *(*open)(const char *address, fault *f);
    void (*close)(database *d);
    connection *(*connect)(database *d, fault *f);
    void (*disconnect)(connection *c);

    /* The number of rows that came back, or -1. One statement sees one state of the database. */
    int (*execute)(connection *c, const sql_query *query, fault *f);
    /* A commit outlives the process; a durable one, and all before it, also a power cut. */
    bool (*begin)(connection *c, bool durable, fault *f);
    bool (*commit)(connection *c, fault *f);
    void (*roll_back)(connection *c);

    /* In a transaction: gives a little unused space back. Sets *more if there is more to give. */
    bool (*shrink)(connection *c, bool *more, fault *f);
    /* After a failed write: makes what room it can, so that jobs can still be deleted. */
    void (*make_room)(connection *c);
    /* Whether writes are worth trying again. */
    bool (*recover)(connection *c);
} store_engine;

extern const store_engine sqlite_engine;
