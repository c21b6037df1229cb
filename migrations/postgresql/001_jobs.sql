-- The tables of migrations/sqlite, which explains them, and what lets daemons share them. All is in
-- the schema anneald. Text that comes from users is bytea, so that no encoding can refuse it.

CREATE TABLE schema_version (version integer NOT NULL);
INSERT INTO schema_version VALUES (0);

CREATE FUNCTION now_ms() RETURNS bigint LANGUAGE sql STABLE
AS $$ SELECT CAST(floor(1000 * date_part('epoch', statement_timestamp())) AS bigint) $$;

CREATE TABLE jobs (
    number bigint GENERATED ALWAYS AS IDENTITY, -- the order of arrival
    id text COLLATE "C" PRIMARY KEY,
    type text COLLATE "C" NOT NULL,
    name bytea,
    status text COLLATE "C" NOT NULL DEFAULT 'queued',
    seed bigint NOT NULL,
    priority bigint NOT NULL,
    cpus bigint NOT NULL, -- as at submission, so that the request always resolves the same way
    memory bigint NOT NULL,
    express bigint NOT NULL,
    tiny bigint NOT NULL DEFAULT 0,
    idempotency_key bytea,
    fingerprint text,

    cancel_requested bigint NOT NULL DEFAULT 0,
    attempts bigint NOT NULL DEFAULT 0, -- also names the lease: each claim raises it
    crashes bigint NOT NULL DEFAULT 0,
    interruptions bigint NOT NULL DEFAULT 0,
    lease_expires_at bigint, -- only while it is running
    created_at bigint NOT NULL,
    started_at bigint,
    finished_at bigint,

    phase text NOT NULL DEFAULT 'queued',
    fraction float8 NOT NULL DEFAULT 0,
    elapsed float8 NOT NULL DEFAULT 0,
    iterations bigint NOT NULL DEFAULT 0,
    best float8,
    current_value float8,
    temperature float8,
    acceptance_rate float8,
    standard_error float8,

    error_kind bigint NOT NULL DEFAULT 0,
    error_code text,
    error_message bytea,
    error_pointer bytea,
    error_line bigint NOT NULL DEFAULT 0,
    error_column bigint NOT NULL DEFAULT 0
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

CREATE TABLE job_values (
    job bigint NOT NULL,
    kind text COLLATE "C" NOT NULL,
    size bigint NOT NULL,
    long_value bigint,
    bytes bytea,
    PRIMARY KEY (job, kind)
);

CREATE TABLE long_values (number bigint PRIMARY KEY, expires_at bigint);
CREATE INDEX values_to_sweep ON long_values (expires_at, number) WHERE expires_at IS NOT NULL;

CREATE TABLE chunks (
    value bigint NOT NULL,
    start bigint NOT NULL,
    bytes bytea NOT NULL,
    PRIMARY KEY (value, start)
);

-- Compressing a value takes several times as long as writing it.
ALTER TABLE job_values ALTER bytes SET STORAGE EXTERNAL;
ALTER TABLE chunks ALTER bytes SET STORAGE EXTERNAL;

CREATE FUNCTION swap_long_value() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE anneald.long_values SET expires_at = 0 WHERE number = old.long_value;
    UPDATE anneald.long_values SET expires_at = NULL WHERE number = new.long_value;
    RETURN NULL;
END $$;
CREATE TRIGGER keep_long_value AFTER INSERT ON job_values FOR EACH ROW
    WHEN (new.long_value IS NOT NULL) EXECUTE FUNCTION swap_long_value();
CREATE TRIGGER swap_long_value AFTER UPDATE ON job_values FOR EACH ROW
    WHEN (new.long_value IS DISTINCT FROM old.long_value) EXECUTE FUNCTION swap_long_value();
CREATE TRIGGER discard_long_value AFTER DELETE ON job_values FOR EACH ROW
    WHEN (old.long_value IS NOT NULL) EXECUTE FUNCTION swap_long_value();

-- Each connection counts in rows of its own, so that no daemon waits for another's commit.
CREATE TABLE tallies (
    status text COLLATE "C" NOT NULL,
    backend integer NOT NULL,
    count bigint NOT NULL,
    PRIMARY KEY (status, backend)
);
INSERT INTO tallies
SELECT status, 0, 0 FROM unnest(ARRAY['queued', 'running', 'succeeded', 'failed', 'canceled']) status;

CREATE VIEW job_counts AS
SELECT status, CAST(sum(count) AS bigint) AS count FROM tallies GROUP BY status;

-- server/store/feed.h says how this is read. A signal of 1 means that the job has changed.
CREATE TABLE job_news (
    xid xid8 NOT NULL DEFAULT pg_current_xact_id(),
    origin text NOT NULL DEFAULT coalesce(current_setting('anneald.origin', true), ''),
    made_at timestamptz NOT NULL DEFAULT now(),
    job text COLLATE "C",
    signals bigint NOT NULL
);
CREATE INDEX news_in_order ON job_news (xid);

CREATE FUNCTION announce(job text, signals bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO anneald.job_news (job, signals) VALUES (job, signals);
    NOTIFY anneald;
END $$;

CREATE FUNCTION note_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF new.status IS DISTINCT FROM old.status THEN
        INSERT INTO anneald.tallies AS t
        SELECT status, pg_backend_pid(), step
        FROM (VALUES (old.status, -1), (new.status, 1)) AS steps (status, step)
        WHERE status IS NOT NULL
        ON CONFLICT (status, backend) DO UPDATE SET count = t.count + excluded.count;
    END IF;
    IF TG_OP = 'DELETE' THEN
        DELETE FROM anneald.job_values WHERE job = old.number;
    END IF;
    PERFORM anneald.announce(coalesce(new.id, old.id), 1);
    RETURN NULL;
END $$;
CREATE TRIGGER note_coming_or_going AFTER INSERT OR DELETE ON jobs FOR EACH ROW
    EXECUTE FUNCTION note_change();
CREATE TRIGGER note_change AFTER UPDATE ON jobs FOR EACH ROW
    WHEN (new.status <> old.status OR new.cancel_requested <> old.cancel_requested)
    EXECUTE FUNCTION note_change();

-- Adds up the tallies of closed connections, and drops old news. Returns 1 if there is more to do.
CREATE FUNCTION tidy() RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    dropped integer;
BEGIN
    IF NOT pg_try_advisory_xact_lock(27424493167275109) THEN
        RETURN 0;
    END IF;
    WITH closed AS (
        DELETE FROM anneald.tallies WHERE backend <> 0 AND backend <> ALL (
            ARRAY(SELECT pg_stat_get_backend_pid(b) FROM pg_stat_get_backend_idset() AS b))
        RETURNING status, count)
    INSERT INTO anneald.tallies AS t SELECT status, 0, sum(count) FROM closed GROUP BY status
    ON CONFLICT (status, backend) DO UPDATE SET count = t.count + excluded.count;

    DELETE FROM anneald.job_news WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM (SELECT ctid, made_at FROM anneald.job_news ORDER BY xid LIMIT 1000) AS first
        WHERE made_at < now() - interval '5 minutes'));
    GET DIAGNOSTICS dropped = ROW_COUNT;
    RETURN CAST(dropped > 500 AS integer);
END $$;

-- By default a table is vacuumed once a fifth of it is dead, and until then each claim would step
-- over the dead rows at the head of the queue.
ALTER TABLE jobs SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000,
    vacuum_index_cleanup = on);
-- A few rows of these may hold gigabytes.
ALTER TABLE job_values SET (autovacuum_vacuum_scale_factor = 0.05);
ALTER TABLE chunks SET (autovacuum_vacuum_scale_factor = 0.05);
