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
    express INTEGER NOT NULL,
    idempotency_key TEXT,
    fingerprint TEXT,

    cancel_requested INTEGER NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0, -- also names the lease: each claim raises it
    crashes INTEGER NOT NULL DEFAULT 0,
    interruptions INTEGER NOT NULL DEFAULT 0,
    lease_expires_at INTEGER,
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
CREATE INDEX jobs_by_status ON jobs (status, number);
CREATE INDEX jobs_by_type ON jobs (type, number);
CREATE INDEX jobs_by_type_and_status ON jobs (type, status, number);
CREATE INDEX jobs_in_turn ON jobs (status, priority DESC, number) WHERE status = 'queued';
CREATE INDEX jobs_in_express_turn ON jobs (status, express, priority DESC, number)
    WHERE status = 'queued';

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
CREATE TRIGGER count_deleted_job AFTER DELETE ON jobs BEGIN
    UPDATE job_counts SET count = count - 1 WHERE status = old.status;
END;

-- Requests, results, traces and checkpoints. A value has either a job or a time at which it may
-- be swept away: it has no job while it is being written, and again once it is discarded.
CREATE TABLE job_values (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    job INTEGER,
    kind TEXT NOT NULL,
    size INTEGER NOT NULL,
    expires_at INTEGER
);

CREATE UNIQUE INDEX values_by_job ON job_values (job, kind) WHERE job IS NOT NULL;
CREATE INDEX values_to_sweep ON job_values (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE chunks (
    value INTEGER NOT NULL,
    start INTEGER NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (value, start)
);
