#include "server/store/libraries.h"

#include <pthread.h>

/* Each is written once, under its `once`. */
static pthread_once_t sqlite_once = PTHREAD_ONCE_INIT, libpq_once = PTHREAD_ONCE_INIT;
static sqlite_functions sqlite_table;
static libpq_functions libpq_table;
static fault sqlite_failure, libpq_failure;

static void load_sqlite(void) {
    if (!shared_library_load("libsqlite3.so.0", &sqlite_failure)) return;
#define SQLITE_FIND(name) SHARED_FIND(sqlite_table, name, &sqlite_failure);
    SQLITE_FUNCTIONS(SQLITE_FIND)
}

static void load_libpq(void) {
    if (!shared_library_load("libpq.so.5", &libpq_failure)) return;
#define LIBPQ_FIND(name) SHARED_FIND(libpq_table, name, &libpq_failure);
    LIBPQ_FUNCTIONS(LIBPQ_FIND)
}

bool sqlite_load(fault *f) {
    pthread_once(&sqlite_once, load_sqlite);
    if (sqlite_failure.kind) *f = sqlite_failure;
    return !sqlite_failure.kind;
}

bool libpq_load(fault *f) {
    pthread_once(&libpq_once, load_libpq);
    if (libpq_failure.kind) *f = libpq_failure;
    return !libpq_failure.kind;
}

const sqlite_functions *sqlite(void) {
    return &sqlite_table;
}

const libpq_functions *pq(void) {
    return &libpq_table;
}
