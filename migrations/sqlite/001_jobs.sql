-- Times are milliseconds since 1970, on the database's clock.

CREATE TABLE jobs (
    number INTEGER PRIMARY KEY AUTOINCREMENT, -- the order of arrival
    id TEXT NOT NULL UNIQUE,
    type TEXT NOT NULL,
    name TEXT,
    status TEXT NOT NULL DEFAULT 'queued',
    seed INTEGER NOT NULL,
    priority INTEGER NOT NULL,
    cpus INTEGER NOT NULL, -- as at submission, so that the request always resolves the same way
    memory INTEGER NOT NULL,
    express INTEGER NOT NULL,
    tiny INTEGER NOT NULL DEFAULT 0,
    idempotency_key TEXT,
    fingerprint TEXT,

    cancel_requested INTEGER NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0, -- also names the lease: each claim raises it
    crashes INTEGER NOT NULL DEFAULT 0,
    interruptions INTEGER NOT NULL DEFAULT 0,
    lease_expires_at INTEGER, -- only while it is running
    created_at INTEGER NOT NULL,
    started_at INTEGER,
    finished_at INTEGER,

    phase TEXT NOT NULL DEFAULT 'queued',
    fraction REAL NOT NULL DEFAULT 0,
    elapsed REAL NOT NULL DEFAULT 0,
    iterations INTEGER NOT NULL DEFAULT 0,
    best REAL,
    current_value REAL,
    temperature REAL,
    acceptance_rate REAL,
    standard_error REAL,

    error_kind INTEGER NOT NULL DEFAULT 0,
    error_code TEXT,
    error_message TEXT,
    error_pointer TEXT,
    error_line INTEGER NOT NULL DEFAULT 0,
    error_column INTEGER NOT NULL DEFAULT 0
);

CREATE UNIQUE INDEX jobs_by_key ON jobs (idempotency_key) WHERE idempotency_key IS NOT NULL;
-- Each order belongs to one index: server/store/jobs.c says why.
CREATE INDEX jobs_by_number ON jobs ((number - 0));
CREATE INDEX jobs_by_status ON jobs (status, (number - 1));
CREATE INDEX jobs_by_type ON jobs (type, (number - 2));
CREATE INDEX jobs_by_type_and_status ON jobs (type, status, (number - 3));
CREATE INDEX jobs_in_turn ON jobs (status, priority DESC, express, number) WHERE status = 'queued';
CREATE INDEX jobs_in_express_turn ON jobs (status, express, priority DESC, (number - 4))
    WHERE status = 'queued' AND express = 1;
CREATE INDEX jobs_by_end ON jobs (finished_at) WHERE finished_at IS NOT NULL;

-- Counting rows would make each submission slower as the queue grows.
CREATE TABLE job_counts (status TEXT PRIMARY KEY, count INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO job_counts
VALUES ('queued', 0), ('running', 0), ('succeeded', 0), ('failed', 0), ('canceled', 0);

CREATE TRIGGER count_new_job AFTER INSERT ON jobs BEGIN
    UPDATE job_counts SET count = count + 1 WHERE status = new.status;
END;
CREATE TRIGGER count_moved_job AFTER UPDATE OF status ON jobs WHEN new.status <> old.status BEGIN
    UPDATE job_counts SET count = count - 1 WHERE status = old.status;
    UPDATE job_counts SET count = count + 1 WHERE status = new.status;
END;
CREATE TRIGGER forget_deleted_job AFTER DELETE ON jobs BEGIN
    DELETE FROM job_values WHERE job = old.number;
    UPDATE job_counts SET count = count - 1 WHERE status = old.status;
END;

-- Requests, results, traces and checkpoints. Each has either its bytes or a long value.
CREATE TABLE job_values (
    job INTEGER NOT NULL,
    kind TEXT NOT NULL,
    size INTEGER NOT NULL,
    long_value INTEGER,
    bytes BLOB,
    PRIMARY KEY (job, kind)
);

-- A long value may be swept away after expires_at, which it has while it is being written, and
-- again once it is discarded.
CREATE TABLE long_values (number INTEGER PRIMARY KEY, expires_at INTEGER);
CREATE INDEX values_to_sweep ON long_values (expires_at, number) WHERE expires_at IS NOT NULL;

CREATE TABLE chunks (
    value INTEGER NOT NULL,
    start INTEGER NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (value, start)
);

CREATE TRIGGER keep_long_value AFTER INSERT ON job_values WHEN new.long_value IS NOT NULL BEGIN
    UPDATE long_values SET expires_at = NULL WHERE number = new.long_value;
END;
CREATE TRIGGER swap_long_value AFTER UPDATE OF long_value ON job_values BEGIN
    UPDATE long_values SET expires_at = 0 WHERE number = old.long_value;
    UPDATE long_values SET expires_at = NULL WHERE number = new.long_value;
END;
CREATE TRIGGER discard_long_value AFTER DELETE ON job_values WHEN old.long_value IS NOT NULL BEGIN
    UPDATE long_values SET expires_at = 0 WHERE number = old.long_value;
END;
