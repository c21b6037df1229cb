#include "server/store/values.h"

enum {
    CHUNK_BYTES = 512 << 10,
    SWEEP_CHUNKS = 8,
    STAGING_MILLISECONDS = 3600 * 1000, /* after this, whoever was staging is taken for dead */
};

static sql_value kind_name(value_kind kind) {
    static const char *const names[VALUE_KINDS] = {
        [VALUE_REQUEST] = "request", [VALUE_PARAMETERS] = "parameters", [VALUE_RESULT] = "result",
        [VALUE_TRACE] = "trace",     [VALUE_CHECKPOINT] = "checkpoint", [VALUE_DRAWS] = "draws",
    };
    return sql_text(names[kind]);
}

typedef struct {
    value_kind kind;
    const buffer *bytes;
    size_t start;
    int64_t *number; /* written with the first chunk */
} piece;

static bool insert_piece(session *s, const piece *p) {
    size_t left = p->bytes->size - p->start;
    if (p->start == 0 &&
        SQL_ROWS(s,
                 "INSERT INTO job_values (kind, size, expires_at) VALUES ($1, $2, now_ms() + $3) "
                 "RETURNING number",
                 sql_read_integer, p->number, kind_name(p->kind), sql_integer((int64_t)left),
                 sql_integer(STAGING_MILLISECONDS)) < 0) {
        return false;
    }
    return SQL_RUN(s, "INSERT INTO chunks (value, start, bytes) VALUES ($1, $2, $3)",
                   sql_integer(*p->number), sql_integer((int64_t)p->start),
                   sql_blob(p->bytes->data + p->start, left < CHUNK_BYTES ? left : CHUNK_BYTES));
}

static bool apply_piece(session *s, change *c) {
    return insert_piece(s, c->input);
}

static bool stage(writer *w, staging *st, value_kind kind, fault *f) {
    const buffer *bytes = st->values.of[kind];
    if (!bytes || bytes->size <= CHUNK_BYTES) return true;
    int64_t number = 0;
    piece p = {.kind = kind, .bytes = bytes, .number = &number};
    change c = {.apply = apply_piece, .input = &p};
    for (; p.start < bytes->size; p.start += CHUNK_BYTES) {
        if (!writer_commit(w, &c, f)) return false;
        st->staged[kind] = number;
    }
    return true;
}

static bool apply_unstaging(session *s, change *c) {
    s->has_garbage = true;
    return SQL_RUN(s, "UPDATE job_values SET expires_at = 0 WHERE number = $1 AND job IS NULL",
                   sql_integer(*(const int64_t *)c->input));
}

bool values_commit(writer *w, staging *st, change *c, fault *f) {
    bool committed = true;
    for (value_kind kind = 0; kind < VALUE_KINDS && committed; kind++) {
        committed = stage(w, st, kind, f);
    }
    committed = committed && writer_commit(w, c, f);
    for (value_kind kind = 0; kind < VALUE_KINDS; kind++) {
        if (!st->staged[kind] || (committed && c->news != NEWS_NONE)) continue;
        change undo = {.apply = apply_unstaging, .input = &st->staged[kind], .frees_space = true};
        fault ignored; /* it expires in any case */
        writer_commit(w, &undo, &ignored);
    }
    return committed;
}

bool values_discard(session *s, int64_t job, value_kind kind) {
    int rows = SQL_ROWS(s,
                        "UPDATE job_values SET job = NULL, expires_at = 0 "
                        "WHERE job = $1 AND kind = $2 RETURNING number",
                        NULL, NULL, sql_integer(job), kind_name(kind));
    s->has_garbage |= rows > 0;
    return rows >= 0;
}

bool values_attach(session *s, const staging *st, int64_t job) {
    for (value_kind kind = 0; kind < VALUE_KINDS; kind++) {
        const buffer *bytes = st->values.of[kind];
        if (!bytes) continue;
        if (!values_discard(s, job, kind)) return false;
        if (bytes->size == 0) continue;
        int64_t number = st->staged[kind];
        if (!number && !insert_piece(s, &(piece){kind, bytes, 0, &number})) return false;
        if (!SQL_RUN(s, "UPDATE job_values SET job = $1, expires_at = NULL WHERE number = $2",
                     sql_integer(job), sql_integer(number))) {
            return false;
        }
    }
    return true;
}

bool values_discard_staged(session *s) {
    s->has_garbage = true;
    return SQL_RUN(s, "UPDATE job_values SET expires_at = 0 WHERE expires_at > $1", sql_integer(0));
}

bool values_sweep(session *s, bool *more) {
    for (int left = SWEEP_CHUNKS; left > 0;) {
        int64_t number = 0;
        int found =
            SQL_ROWS(s, "SELECT number FROM job_values WHERE expires_at < now_ms() LIMIT $1",
                     sql_read_integer, &number, sql_integer(1));
        if (found <= 0) return found == 0;
        int deleted = SQL_ROWS(s,
                               "DELETE FROM chunks WHERE value = $1 AND start IN "
                               "(SELECT start FROM chunks WHERE value = $1 LIMIT $2) RETURNING 1",
                               NULL, NULL, sql_integer(number), sql_integer(left));
        if (deleted < 0) return false;
        if (deleted < left &&
            !SQL_RUN(s, "DELETE FROM job_values WHERE number = $1", sql_integer(number))) {
            return false;
        }
        left -= deleted;
    }
    *more = true;
    return true;
}

static void read_chunk(void *context, const sql_value *columns) {
    buffer *out = context;
    if (columns[0].integer == 0) buffer_reserve(out, (size_t)columns[1].integer);
    if (!columns[2].bytes) out->failed = true;
    buffer_append(out, columns[2].bytes, columns[2].size);
}

bool values_read(session *s, const char *id, value_kind kind, buffer *out) {
    return SQL_ROWS(s,
                    "SELECT start, size, bytes FROM jobs "
                    "JOIN job_values ON job = jobs.number JOIN chunks ON value = job_values.number "
                    "WHERE id = $1 AND kind = $2 ORDER BY start",
                    read_chunk, out, sql_text(id), kind_name(kind)) >= 0 &&
           (!out->failed || fault_no_memory(s->fault));
}
