/* libraries.h: SQLite and libpq, each loaded when a store first needs it. Linking them would slow
 * every start of `anneald run`, libpq by several times. */
#pragma once

#include "core/base/shared_library.h"

#include <libpq-fe.h>
#include <sqlite3.h>

/* To use another function, add it here. */
#define SQLITE_FUNCTIONS(X)         \
    X(sqlite3_bind_blob)            \
    X(sqlite3_bind_double)          \
    X(sqlite3_bind_int64)           \
    X(sqlite3_bind_null)            \
    X(sqlite3_bind_parameter_count) \
    X(sqlite3_bind_parameter_name)  \
    X(sqlite3_bind_text)            \
    X(sqlite3_busy_timeout)         \
    X(sqlite3_clear_bindings)       \
    X(sqlite3_close)                \
    X(sqlite3_column_blob)          \
    X(sqlite3_column_bytes)         \
    X(sqlite3_column_count)         \
    X(sqlite3_column_double)        \
    X(sqlite3_column_int)           \
    X(sqlite3_column_int64)         \
    X(sqlite3_column_text)          \
    X(sqlite3_column_type)          \
    X(sqlite3_create_function)      \
    X(sqlite3_errcode)              \
    X(sqlite3_errmsg)               \
    X(sqlite3_exec)                 \
    X(sqlite3_finalize)             \
    X(sqlite3_get_autocommit)       \
    X(sqlite3_open_v2)              \
    X(sqlite3_prepare_v3)           \
    X(sqlite3_reset)                \
    X(sqlite3_result_int64)         \
    X(sqlite3_sql)                  \
    X(sqlite3_step)                 \
    X(sqlite3_system_errno)         \
    X(sqlite3_wal_autocheckpoint)   \
    X(sqlite3_wal_checkpoint_v2)

#define LIBPQ_FUNCTIONS(X)  \
    X(PQbackendPID)         \
    X(PQclear)              \
    X(PQconnectdbParams)    \
    X(PQconninfoFree)       \
    X(PQconninfoParse)      \
    X(PQconsumeInput)       \
    X(PQenterPipelineMode)  \
    X(PQerrorMessage)       \
    X(PQexec)               \
    X(PQfinish)             \
    X(PQflush)              \
    X(PQfreemem)            \
    X(PQftype)              \
    X(PQgetResult)          \
    X(PQgetisnull)          \
    X(PQgetlength)          \
    X(PQgetvalue)           \
    X(PQisBusy)             \
    X(PQnfields)            \
    X(PQnotifies)           \
    X(PQntuples)            \
    X(PQpipelineSync)       \
    X(PQresultErrorField)   \
    X(PQresultStatus)       \
    X(PQsendPrepare)        \
    X(PQsendQuery)          \
    X(PQsendQueryPrepared)  \
    X(PQserverVersion)      \
    X(PQsetNoticeProcessor) \
    X(PQsetSingleRowMode)   \
    X(PQsetnonblocking)     \
    X(PQsocket)             \
    X(PQstatus)

typedef struct {
    SQLITE_FUNCTIONS(SHARED_FUNCTION)
} sqlite_functions;

typedef struct {
    LIBPQ_FUNCTIONS(SHARED_FUNCTION)
} libpq_functions;

/* Any thread may call. They fail if the library is not installed. */
bool sqlite_load(fault *f);
bool libpq_load(fault *f);
/* Only once it is loaded: pq()->PQclear(...). */
const sqlite_functions *sqlite(void);
const libpq_functions *pq(void);
