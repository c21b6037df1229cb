#include "server/store/feed.h"

#include "core/base/clock.h"
#include "server/store/jobs.h"

/* tidy() keeps a row for five minutes. */
static const double longest_gap_seconds = 240;
enum { ROWS_MAX = 20000, CHANGED = 1 /* the lowest of a row's signals */ };

#define LAST_SNAPSHOT "CAST(CAST($1 AS text) AS pg_snapshot)"
#define OTHERS_NEWS \
    "SELECT job, signals FROM job_news WHERE origin <> current_setting('anneald.origin') AND "

/* With no news there is still one row, for the snapshot. */
static const char *const statement =
    "SELECT CAST(pg_current_snapshot() AS text), news_rows, job, signals, " RECORD
    " FROM (SELECT 1) AS always LEFT JOIN ("
    "SELECT count(*) AS news_rows, job, bit_or(signals) AS signals FROM (" OTHERS_NEWS
    "xid = ANY (ARRAY(SELECT pg_snapshot_xip(" LAST_SNAPSHOT "))) UNION ALL " OTHERS_NEWS
    "xid >= pg_snapshot_xmax(" LAST_SNAPSHOT ") AND xid < pg_snapshot_xmax(pg_current_snapshot()) "
    "LIMIT $2) AS fresh GROUP BY job) AS news ON true "
    "LEFT JOIN LATERAL (SELECT * FROM jobs WHERE id = job LIMIT 1) AS jobs ON true";

static void tell_row(void *context, const sql_value *columns) {
    feed *fd = context;
    const store_options *to = fd->options;
    if (fd->next_snapshot.size == 0) buffer_append_text(&fd->next_snapshot, columns[0].bytes);
    fd->rows += columns[1].integer;
    bool has_job = columns[2].bytes && job_id_is_valid(columns[2].bytes, columns[2].size);
    const char *id = has_job ? columns[2].bytes : "";
    unsigned signals = (unsigned)columns[3].integer;
    if (has_job && signals & CHANGED && to->on_remote_news) {
        job_record job;
        jobs_read_record(&job, columns + 4);
        memcpy(job.id, id, JOB_ID_SIZE);
        to->on_remote_news(to->context, &job, columns[4].type == SQL_NULL);
    }
    if (signals > CHANGED && to->on_signal) to->on_signal(to->context, id, signals >> 1);
}

bool feed_read(feed *fd, session *s, fault *f) {
    const store_options *to = fd->options;
    buffer_free(&fd->next_snapshot);
    fd->rows = 0;
    SQL_ASK(s, statement, tell_row, fd, sql_text(fd->snapshot.data), sql_integer(ROWS_MAX));
    if (!sql_collect(s, f)) return false;
    if (fd->next_snapshot.failed) return fault_no_memory(f);
    double now = clock_seconds();
    bool is_late = fd->snapshot.size > 0 && now - fd->read_at > longest_gap_seconds;
    if ((is_late || fd->rows >= ROWS_MAX) && to->on_missed_news) to->on_missed_news(to->context);
    buffer_free(&fd->snapshot);
    fd->snapshot = fd->next_snapshot;
    fd->next_snapshot = (buffer){0};
    fd->read_at = now;
    return true;
}

void feed_free(feed *fd) {
    buffer_free(&fd->snapshot);
    buffer_free(&fd->next_snapshot);
}

void feed_signal(session *s, change *c) {
    const signal_terms *in = c->input;
    SQL_SEND(s, "SELECT announce($1, $2)", sql_text(in->id),
             sql_integer((int64_t)in->signals << 1));
}
