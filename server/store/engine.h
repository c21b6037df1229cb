/* engine.h: what the store needs from a database. The store's logic and SQL are written once, in
 * the dialect that SQLite and PostgreSQL share: parameters are $1, $2, ..., and now_ms() is the
 * database's clock. An engine supplies that function, its own migrations, and this table.
 *
 * Statements are sent, and their answers collected later, so that a whole transaction costs one
 * round trip. Every failure is FAULT_STORE. */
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

enum { SQL_COLUMNS_MAX = 40, SQL_PARAMETERS_MAX = 24, SQL_STATEMENTS_MAX = 48 };

/* The columns last only as long as the call. */
typedef void row_reader(void *context, const sql_value *columns);

typedef struct {
    const char *text; /* one of a fixed set: each is prepared once and kept */
    const sql_value *parameters;
    int parameter_count;
    row_reader *read; /* or NULL */
    void *context;
    bool is_large; /* so its rows are read one by one; it must be collected alone */
} sql_query;

typedef struct {
    /* Whether other daemons may be using the database. It is then reached over a network: a failed
     * commit may have gone through, and the next statement makes a new connection. */
    bool is_shared;
    int max_readers;

    /* Also applies the migrations. Its faults say which database is meant. */
    database *(*open)(const char *address, fault *f);
    void (*close)(database *d);
    connection *(*connect)(database *d, bool for_writer, fault *f);
    void (*disconnect)(connection *c);

    /* The query need not outlast the call, but its context must last until `collect`. One
     * statement sees one state of the database. After one has failed, the rest are skipped. */
    void (*send)(connection *c, const sql_query *query);
    /* Waits for all that was sent. If any of it failed, the transaction is rolled back. */
    bool (*collect)(connection *c, fault *f);
    /* Sends the start of a transaction, which "COMMIT" ends. A commit outlives the daemon; a
     * durable one, and all before it, also a power cut. */
    void (*begin)(connection *c, bool durable);

    /* In a transaction: gives a little unused space back. By the next `collect`, *more is set if
     * there is more to give. */
    void (*shrink)(connection *c, bool *more);
    /* Optional. Makes what room it can, until the next `recover`, so that jobs can be deleted. */
    void (*make_room)(connection *c);
    /* Whether writes are worth trying again. */
    bool (*recover)(connection *c);

    /* Only if shared: whether the last failure was the database's own answer. */
    bool (*has_refused)(connection *c);
    /* Only if shared: a descriptor to wait on, or -1; and whether there may be news to read. */
    int (*news_descriptor)(connection *c);
    bool (*has_news)(connection *c);
} store_engine;

extern const store_engine sqlite_engine, postgresql_engine;

/* Raises "store_too_new". */
bool fault_schema_too_new(fault *f, int version, int newest);
