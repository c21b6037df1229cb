-- migrations/sqlite explains the columns and indexes.

-- Once a table is in a publication, its rows can be changed only if it has a replica identity.
ALTER TABLE schema_version REPLICA IDENTITY FULL;
ALTER TABLE job_news REPLICA IDENTITY FULL;

ALTER TABLE jobs
    ADD COLUMN objective float8,
    ADD COLUMN bound float8,
    ADD COLUMN owner text COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN webhook text,
    ADD COLUMN webhook_receiver bigint,
    ADD COLUMN webhook_due_at bigint,
    ADD COLUMN webhook_attempts bigint,
    ADD COLUMN webhook_error text;

DROP INDEX jobs_by_key, jobs_by_number, jobs_by_status, jobs_by_type, jobs_by_type_and_status,
    jobs_in_turn, jobs_in_express_turn, jobs_by_end;

CREATE UNIQUE INDEX jobs_by_key ON jobs (idempotency_key, owner) WHERE idempotency_key IS NOT NULL;
CREATE INDEX jobs_by_number ON jobs (number) WHERE number > 0;
CREATE INDEX jobs_by_status ON jobs (status, number);
CREATE INDEX jobs_by_type ON jobs ((status || ' ' || type), number);
CREATE INDEX jobs_by_owner ON jobs ((status || ' ' || owner), number) WHERE owner <> '';
CREATE INDEX jobs_by_owner_and_type ON jobs ((status || ' ' || owner || ' ' || type), number)
    WHERE owner <> '';
CREATE INDEX jobs_in_turn ON jobs (owner, priority DESC, express, number) WHERE status = 'queued';
CREATE INDEX jobs_in_express_turn ON jobs (owner, priority DESC, number)
    WHERE status = 'queued' AND express > 0;
CREATE INDEX jobs_in_tiny_turn ON jobs (owner, priority DESC, number)
    WHERE status = 'queued' AND tiny > 0;
CREATE INDEX jobs_by_end ON jobs (finished_at)
    WHERE finished_at IS NOT NULL AND webhook_due_at IS NULL;
CREATE INDEX webhooks_to_send ON jobs (webhook_receiver, webhook_due_at)
    WHERE finished_at IS NOT NULL AND webhook_due_at IS NOT NULL;

ALTER TABLE tallies
    ADD COLUMN owner text COLLATE "C" NOT NULL DEFAULT '',
    DROP CONSTRAINT tallies_pkey,
    ADD PRIMARY KEY (owner, status, backend);

DROP VIEW job_counts;
CREATE VIEW job_counts AS
SELECT owner, status, CAST(sum(count) AS bigint) AS count FROM tallies GROUP BY owner, status;

-- A deleted job has no row to say whose streams may hear of it.
ALTER TABLE job_news ADD COLUMN job_owner text COLLATE "C";

CREATE OR REPLACE FUNCTION note_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF new.status IS DISTINCT FROM old.status THEN
        INSERT INTO anneald.tallies AS t (owner, status, backend, count)
        SELECT coalesce(new.owner, old.owner), status, pg_backend_pid(), step
        FROM (VALUES (old.status, -1), (new.status, 1)) AS steps (status, step)
        WHERE status IS NOT NULL
        ON CONFLICT (owner, status, backend) DO UPDATE SET count = t.count + excluded.count;
    END IF;
    IF TG_OP = 'DELETE' THEN
        DELETE FROM anneald.job_values WHERE job = old.number;
    END IF;
    INSERT INTO anneald.job_news (job, job_owner, signals)
    VALUES (coalesce(new.id, old.id), old.owner, 1);
    NOTIFY anneald;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION tidy() RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    dropped integer;
BEGIN
    IF NOT pg_try_advisory_xact_lock(27424493167275109) THEN
        RETURN 0;
    END IF;
    WITH closed AS (
        DELETE FROM anneald.tallies WHERE backend <> 0 AND backend <> ALL (
            ARRAY(SELECT pg_stat_get_backend_pid(b) FROM pg_stat_get_backend_idset() AS b))
        RETURNING owner, status, count)
    INSERT INTO anneald.tallies AS t (owner, status, backend, count)
    SELECT owner, status, 0, sum(count) FROM closed GROUP BY owner, status
    ON CONFLICT (owner, status, backend) DO UPDATE SET count = t.count + excluded.count;

    DELETE FROM anneald.job_news WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM (SELECT ctid, made_at FROM anneald.job_news ORDER BY xid LIMIT 1000) AS first
        WHERE made_at < now() - interval '5 minutes'));
    GET DIAGNOSTICS dropped = ROW_COUNT;
    RETURN CAST(dropped > 500 AS integer);
END $$;
