/* The SQLite engine: one file in WAL mode, which one daemon has to itself. */
#include "server/store/engine.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

enum {
    APPLICATION_ID = 0x616e6c64, /* "anld" */
    OLDEST_VERSION = 3035000,    /* the first with UPDATE ... RETURNING */
    BUSY_MILLISECONDS = 1000,
    RESERVE_BYTES = 16 << 20, /* enough to move the log into the database and go on deleting */
    RESERVE_PIECES = 16,
    PAGE_BYTES = 4096,
};

typedef struct {
    int lock;
    char path[PATH_MAX];
    char reserve_path[PATH_MAX + 16];
    off_t reserve_bytes;
} sqlite_database;

typedef struct {
    sqlite_database *database;
    sqlite3 *db;
    bool durable;
    bool may_use_reserve;
    int most_pages; /* as last set; 0 for never */
    fault failure;  /* the first since the last collect */
    int statement_count;
    struct {
        sqlite3_stmt *prepared;
        size_t length;
    } statements[SQL_STATEMENTS_MAX];
} sqlite_connection;

static bool fail(sqlite_connection *c, fault *f) {
    /* SQLite calls a full disk an I/O error when it meets it in opening the log. */
    bool is_full = sqlite3_system_errno(c->db) == ENOSPC && sqlite3_errcode(c->db) == SQLITE_IOERR;
    return fault_raise(f, FAULT_STORE, "store_unavailable", "the database cannot be used: %s",
                       is_full ? "the disk is full" : sqlite3_errmsg(c->db));
}

static bool run_script(sqlite_connection *c, const char *script, fault *f) {
    return sqlite3_exec(c->db, script, NULL, NULL, NULL) == SQLITE_OK || fail(c, f);
}

/* The store has a fixed set of statements, so each is prepared once and kept. */
static sqlite3_stmt *prepare(sqlite_connection *c, const char *text) {
    size_t length = strlen(text);
    for (int i = 0; i < c->statement_count; i++) {
        sqlite3_stmt *known = c->statements[i].prepared;
        if (c->statements[i].length == length && !strcmp(sqlite3_sql(known), text)) return known;
    }
    if (c->statement_count == SQL_STATEMENTS_MAX) {
        sqlite3_finalize(c->statements[--c->statement_count].prepared);
    }
    sqlite3_stmt *prepared = NULL;
    sqlite3_prepare_v3(c->db, text, -1, SQLITE_PREPARE_PERSISTENT, &prepared, NULL);
    if (!prepared) return NULL;
    c->statements[c->statement_count].prepared = prepared;
    c->statements[c->statement_count++].length = length;
    return prepared;
}

static int bind_value(sqlite3_stmt *statement, int at, const sql_value *v) {
    switch (v->type) {
    case SQL_INTEGER: return sqlite3_bind_int64(statement, at, v->integer);
    case SQL_REAL: return sqlite3_bind_double(statement, at, v->real);
    case SQL_TEXT: return sqlite3_bind_text(statement, at, v->bytes, (int)v->size, SQLITE_STATIC);
    case SQL_BLOB: return sqlite3_bind_blob(statement, at, v->bytes, (int)v->size, SQLITE_STATIC);
    default: return sqlite3_bind_null(statement, at);
    }
}

static sql_value column_value(sqlite3_stmt *statement, int at) {
    sql_value v = {.type = SQL_NULL};
    switch (sqlite3_column_type(statement, at)) {
    case SQLITE_INTEGER:
        return (sql_value){.type = SQL_INTEGER, .integer = sqlite3_column_int64(statement, at)};
    case SQLITE_FLOAT:
        return (sql_value){.type = SQL_REAL, .real = sqlite3_column_double(statement, at)};
    case SQLITE_TEXT:
        v = (sql_value){.type = SQL_TEXT,
                        .bytes = (const char *)sqlite3_column_text(statement, at)};
        break;
    case SQLITE_BLOB:
        v = (sql_value){.type = SQL_BLOB, .bytes = sqlite3_column_blob(statement, at)};
        break;
    default: return v;
    }
    v.size = (size_t)sqlite3_column_bytes(statement, at);
    return v;
}

static void send_query(sql_connection *handle, const sql_query *query) {
    sqlite_connection *c = handle;
    if (c->failure.kind) return;
    sqlite3_stmt *statement = prepare(c, query->text);
    if (!statement) {
        fail(c, &c->failure);
        return;
    }
    /* To SQLite "$2" is a name, and names are numbered in the order in which they first appear. */
    int status = SQLITE_OK;
    int parameter_count = query->parameters ? sqlite3_bind_parameter_count(statement) : 0;
    for (int at = parameter_count; at > 0 && status == SQLITE_OK; at--) {
        long place = strtol(sqlite3_bind_parameter_name(statement, at) + 1, NULL, 10);
        status = bind_value(statement, at, &query->parameters[place - 1]);
    }
    if (status == SQLITE_OK) {
        while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
            if (!query->read) continue;
            sql_value columns[SQL_COLUMNS_MAX];
            int count = sqlite3_column_count(statement);
            for (int at = 0; at < count; at++) columns[at] = column_value(statement, at);
            query->read(query->context, columns);
        }
    }
    if (status != SQLITE_DONE) fail(c, &c->failure);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
}

static bool collect(sql_connection *handle, fault *f) {
    sqlite_connection *c = handle;
    if (!c->failure.kind) return true;
    *f = c->failure;
    c->failure.kind = FAULT_NONE;
    if (!sqlite3_get_autocommit(c->db)) sqlite3_exec(c->db, "ROLLBACK", NULL, NULL, NULL);
    return false;
}

static bool read_number(sqlite_connection *c, const char *text, int *number, fault *f) {
    sqlite3_stmt *statement = prepare(c, text);
    bool read = statement && sqlite3_step(statement) == SQLITE_ROW;
    *number = read ? sqlite3_column_int(statement, 0) : 0;
    if (!read) fail(c, f);
    sqlite3_reset(statement);
    return read;
}

/* The limit on the log's pages, and on free pages: a quarter of the reserve. */
static int small_pages(const sqlite_database *d) {
    return (int)(d->reserve_bytes / 4 / PAGE_BYTES);
}

/* RLIMIT_FSIZE, which may change at any time. */
static int pages_in_a_file(void) {
    struct rlimit limit;
    bool is_limited = getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur / PAGE_BYTES < INT_MAX;
    return is_limited ? (int)(limit.rlim_cur / PAGE_BYTES) : INT_MAX;
}

static int reserved_pages(int pages) {
    return MIN(pages / 16, RESERVE_BYTES / PAGE_BYTES);
}

/* A database that outgrew the limit on a file's size could never empty its log, and so could not
 * even delete. It is therefore full a little earlier, and the log is emptied well before that. */
static void keep_within_file_limit(sqlite_connection *c) {
    int pages = pages_in_a_file();
    int most = MAX(1, pages - (c->may_use_reserve ? 0 : reserved_pages(pages)));
    char script[96];
    if (most == c->most_pages) return;
    snprintf(script, sizeof script, "PRAGMA max_page_count = %d; PRAGMA wal_autocheckpoint = %d",
             most, MAX(1, MIN(small_pages(c->database), pages / 4)));
    if (run_script(c, script, &c->failure)) c->most_pages = most;
}

static void begin(sql_connection *handle, bool durable) {
    sqlite_connection *c = handle;
    keep_within_file_limit(c);
    const char *level = durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL";
    if (durable != c->durable && run_script(c, level, &c->failure)) c->durable = durable;
    send_query(c, &(sql_query){.text = "BEGIN IMMEDIATE"});
}

static void now_ms(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    (void)arguments;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    sqlite3_result_int64(call, (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000);
}

static void disconnect(sql_connection *handle) {
    sqlite_connection *c = handle;
    for (int i = 0; i < c->statement_count; i++) sqlite3_finalize(c->statements[i].prepared);
    sqlite3_close(c->db);
    free(c);
}

static sql_connection *connect_to(sql_database *handle, bool for_writer, fault *f) {
    sqlite_database *d = handle;
    (void)for_writer;
    sqlite_connection *c = calloc(1, sizeof *c);
    if (!c) return fault_no_memory_null(f);
    c->database = d;
    /* Debian's default would overwrite every page of a deleted value. */
    const char *settings = "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST;"
                           "PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 16777216";
    /* As a deterministic function, now_ms has one value in a statement, as on PostgreSQL. */
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(d->path, &c->db, flags, NULL) == SQLITE_OK &&
        sqlite3_busy_timeout(c->db, BUSY_MILLISECONDS) == SQLITE_OK &&
        sqlite3_create_function(c->db, "now_ms", 0, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL,
                                now_ms, NULL, NULL) == SQLITE_OK &&
        run_script(c, settings, f)) {
        return c;
    }
    fail(c, f);
    disconnect(c);
    return NULL;
}

static bool apply_migration(sqlite_connection *c, int version, fault *f) {
    char stamp[96];
    snprintf(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d",
             APPLICATION_ID, version + 1);
    begin(c, true);
    return collect(c, f) && run_script(c, sqlite_migrations[version], f) &&
           run_script(c, stamp, f) && run_script(c, "COMMIT", f);
}

static bool migrate(sqlite_connection *c, fault *f) {
    int version, owner, tables, newest = 0;
    while (sqlite_migrations[newest]) newest++;
    if (!read_number(c, "PRAGMA user_version", &version, f) ||
        !read_number(c, "PRAGMA application_id", &owner, f) ||
        !read_number(c, "SELECT count(*) FROM sqlite_schema", &tables, f)) {
        return false;
    }
    if (version > newest && (owner == APPLICATION_ID || tables == 0)) {
        return store_schema_too_new(f, version, newest);
    }
    if (version < 0 || (owner != APPLICATION_ID && tables > 0)) {
        return fault_raise(f, FAULT_STORE, "store_foreign",
                           "the database belongs to another program");
    }
    /* In the other order, auto_vacuum would stay off. */
    if (tables == 0 && !run_script(c, "PRAGMA auto_vacuum = INCREMENTAL", f)) return false;
    if (!run_script(c, "PRAGMA journal_mode = WAL", f)) return false;
    for (; version < newest; version++) {
        if (!apply_migration(c, version, f)) return false;
    }
    return true;
}

/* Deleting needs disk space too, so a ballast file reserves some. Returns whether the whole reserve
 * and one more piece fit. If not, it keeps what it got, so that another program that is filling the
 * disk cannot take it. */
static bool hold_reserve(const sqlite_database *d) {
    int file = open(d->reserve_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0) return false;
    off_t piece = MIN(d->reserve_bytes, (off_t)pages_in_a_file() * PAGE_BYTES / 2) / RESERVE_PIECES;
    int held = 0;
    while (held <= RESERVE_PIECES && posix_fallocate(file, held * piece, piece) == 0) held++;
    bool has_room = held > RESERVE_PIECES && ftruncate(file, RESERVE_PIECES * piece) == 0;
    close(file);
    return has_room;
}

/* On a small disk the usual size would leave no room for jobs. */
static off_t reserve_bytes_for(int file) {
    struct statvfs disk;
    off_t quarter = fstatvfs(file, &disk) == 0 ? (off_t)(disk.f_blocks * disk.f_frsize / 4) : 0;
    return quarter > 0 && quarter < RESERVE_BYTES ? quarter : RESERVE_BYTES;
}

static void close_database(sqlite_database *d) {
    if (d->lock >= 0) close(d->lock);
    free(d);
}

static void close_and_release_reserve(sql_database *handle) {
    sqlite_database *d = handle;
    unlink(d->reserve_path);
    close_database(d);
}

/* flock is independent of SQLite's own locks, so a backup can still read the file. */
static bool lock_file(sqlite_database *d, const char *address, fault *f) {
    d->lock = open(address, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (d->lock >= 0 && realpath(address, d->path) && flock(d->lock, LOCK_EX | LOCK_NB) == 0) {
        snprintf(d->reserve_path, sizeof d->reserve_path, "%s-reserve", d->path);
        d->reserve_bytes = reserve_bytes_for(d->lock);
        unlink(d->reserve_path); /* a killed daemon's reserve may be the only space left */
        return true;
    }
    if (errno != EWOULDBLOCK) {
        return fault_raise(f, FAULT_STORE, "store_unavailable", "the database cannot be opened: %s",
                           strerror(errno));
    }
    return fault_raise(f, FAULT_STORE, "store_in_use",
                       "the database is already in use by another anneald; stop that one, or give "
                       "this one a file of its own with --db");
}

static sql_database *open_database(const char *address, fault *f) {
    if (sqlite3_libversion_number() < OLDEST_VERSION) {
        fault_raise(f, FAULT_STORE, "store_too_old",
                    "SQLite 3.35 or newer is needed, but this system has SQLite %s",
                    sqlite3_libversion());
        return NULL;
    }
    /* Its statistics take one lock, for all connections, around each allocation. Only a call before
     * SQLite's first use has any effect. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    sqlite_database *d = calloc(1, sizeof *d);
    if (!d) return fault_no_memory_null(f);
    d->lock = -1;
    sqlite_connection *c = lock_file(d, address, f) ? connect_to(d, true, f) : NULL;
    bool ready = c && migrate(c, f);
    if (c) disconnect(c);
    if (!ready) {
        fault_raise(f, f->kind, f->code, "%s: %s", address, f->message);
        close_database(d);
        return NULL;
    }
    if (!hold_reserve(d)) unlink(d->reserve_path); /* leave the remaining space to jobs */
    return d;
}

static void shrink(sql_connection *handle, bool *more) {
    sqlite_connection *c = handle;
    fault *f = &c->failure;
    int before, after; /* a file that was made without auto_vacuum never shrinks */
    if (!f->kind && read_number(c, "PRAGMA freelist_count", &before, f) &&
        before > small_pages(c->database) && run_script(c, "PRAGMA incremental_vacuum(256)", f) &&
        read_number(c, "PRAGMA freelist_count", &after, f)) {
        *more |= after < before;
    }
}

static void empty_log(sqlite_connection *c) {
    sqlite3_wal_checkpoint_v2(c->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
}

static void release_reserve(sql_connection *handle) {
    sqlite_connection *c = handle;
    unlink(c->database->reserve_path);
    c->may_use_reserve = true;
    empty_log(c);
}

static bool has_room_in_file(sqlite_connection *c) {
    int pages = pages_in_a_file(), size, unused;
    fault f;
    return read_number(c, "PRAGMA page_count", &size, &f) &&
           read_number(c, "PRAGMA freelist_count", &unused, &f) && size <= pages &&
           size - unused < pages - 2 * reserved_pages(pages);
}

static bool recover(sql_connection *handle) {
    sqlite_connection *c = handle;
    c->may_use_reserve = false;
    c->most_pages = 0; /* SQLite does not lower it past the size that the file then had */
    empty_log(c);
    return hold_reserve(c->database) && has_room_in_file(c);
}

const store_engine sqlite_engine = {
    .is_shared = false,
    .max_readers = INT_MAX,
    .open = open_database,
    .close = close_and_release_reserve,
    .connect = connect_to,
    .disconnect = disconnect,
    .send = send_query,
    .collect = collect,
    .begin = begin,
    .shrink = shrink,
    .release_reserve = release_reserve,
    .recover = recover,
};
