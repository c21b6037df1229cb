-- The progress of a model that has an objective.
ALTER TABLE jobs ADD COLUMN objective REAL;
ALTER TABLE jobs ADD COLUMN bound REAL;

-- The name of the token that submitted the job; empty if it had none.
ALTER TABLE jobs ADD COLUMN owner TEXT NOT NULL DEFAULT '';

-- A job with a webhook has webhook_due_at from its submission until the delivery is settled. So the
-- commit that ends the job also puts it in webhooks_to_send.
ALTER TABLE jobs ADD COLUMN webhook TEXT;
ALTER TABLE jobs ADD COLUMN webhook_receiver INTEGER; -- a hash of the owner and the URL's origin
ALTER TABLE jobs ADD COLUMN webhook_due_at INTEGER;
ALTER TABLE jobs ADD COLUMN webhook_attempts INTEGER;
ALTER TABLE jobs ADD COLUMN webhook_error TEXT;

DROP INDEX jobs_by_key;
DROP INDEX jobs_by_number;
DROP INDEX jobs_by_status;
DROP INDEX jobs_by_type;
DROP INDEX jobs_by_type_and_status;
DROP INDEX jobs_in_turn;
DROP INDEX jobs_in_express_turn;
DROP INDEX jobs_by_end;

CREATE UNIQUE INDEX jobs_by_key ON jobs (idempotency_key, owner) WHERE idempotency_key IS NOT NULL;
-- For lists: server/store/job_sql.c explains the keys. Every index ends in the job's number.
CREATE INDEX jobs_by_status ON jobs (status);
CREATE INDEX jobs_by_type ON jobs ((status || ' ' || type));
CREATE INDEX jobs_by_owner ON jobs ((status || ' ' || owner)) WHERE owner <> '';
CREATE INDEX jobs_by_owner_and_type ON jobs ((status || ' ' || owner || ' ' || type))
    WHERE owner <> '';
CREATE INDEX jobs_in_turn ON jobs (status, owner, priority DESC, express) WHERE status = 'queued';
CREATE INDEX jobs_in_express_turn ON jobs (status, owner, priority DESC)
    WHERE status = 'queued' AND express > 0;
CREATE INDEX jobs_in_tiny_turn ON jobs (status, owner, priority DESC)
    WHERE status = 'queued' AND tiny > 0;
CREATE INDEX jobs_by_end ON jobs (finished_at)
    WHERE finished_at IS NOT NULL AND webhook_due_at IS NULL;
CREATE INDEX webhooks_to_send ON jobs (webhook_receiver, webhook_due_at)
    WHERE finished_at IS NOT NULL AND webhook_due_at IS NOT NULL;

DROP TRIGGER count_new_job;
DROP TRIGGER count_moved_job;
DROP TRIGGER forget_deleted_job;
DROP TABLE job_counts;

CREATE TABLE job_counts (
    owner TEXT NOT NULL,
    status TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (owner, status)
) WITHOUT ROWID;
INSERT INTO job_counts SELECT '', status, count(*) FROM jobs GROUP BY status;

CREATE TRIGGER count_new_job AFTER INSERT ON jobs BEGIN
    INSERT INTO job_counts VALUES (new.owner, new.status, 1)
    ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER count_moved_job AFTER UPDATE OF status ON jobs WHEN new.status <> old.status BEGIN
    UPDATE job_counts SET count = count - 1 WHERE owner = old.owner AND status = old.status;
    INSERT INTO job_counts VALUES (new.owner, new.status, 1)
    ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER forget_deleted_job AFTER DELETE ON jobs BEGIN
    DELETE FROM job_values WHERE job = old.number;
    UPDATE job_counts SET count = count - 1 WHERE owner = old.owner AND status = old.status;
END;
