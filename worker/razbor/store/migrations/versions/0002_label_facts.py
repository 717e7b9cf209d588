"""Labels become facts, reviews join pools, and jobs can be held and recalled."""

from alembic import op

revision = "0002"
down_revision = "0001"

_LABELS = r"""
ALTER TABLE labels
    ADD author text, ADD blind boolean NOT NULL DEFAULT true, ADD chance float8, ADD reason text, ADD pool text,
    ADD lot float8, ADD dated timestamptz,
    ADD document uuid GENERATED ALWAYS AS (CASE WHEN reading IS NOT NULL AND text <> ''
        THEN CAST(md5(regexp_replace(lower(text), '\s', '', 'g')) AS uuid) END) STORED,
    DROP CONSTRAINT labels_source, DROP CONSTRAINT labels_job_id_position_key;
ALTER TABLE labels RENAME seen_at TO stored_at;
DROP INDEX labels_imported, labels_by_task;
CREATE INDEX labels_of_row ON labels (job_id, position) WHERE job_id IS NOT NULL;
CREATE INDEX labels_by_text ON labels (task_id, digest);

UPDATE labels SET chance = (source = 'history')::int WHERE job_id IS NULL;
-- Only a review with the reason `audit` hid the model's opinion. Its rate was not kept.
UPDATE labels l SET
    source = CASE l.source WHEN 'audit' THEN 'review' ELSE l.source END,
    blind = coalesce(l.source = 'audit' AND r.reason = 'audit', false),
    chance = CASE WHEN l.source <> 'audit' THEN 0 WHEN r.early THEN 1 END,
    reason = r.reason,
    pool = CASE WHEN r.reason = 'audit' AND NOT r.cleared THEN 'rejected by ' || r.calibration END,
    dated = l.stored_at,
    stored_at = coalesce(r.closed_at, l.stored_at),
    author = (SELECT actor FROM events e WHERE (e.job_id, e.position) = (l.job_id, l.position)
              ORDER BY revision DESC LIMIT 1)
FROM labels own LEFT JOIN reviews r USING (job_id, position) WHERE own.id = l.id AND l.job_id IS NOT NULL;

ALTER TABLE labels ALTER blind DROP DEFAULT,
    ADD CONSTRAINT labels_source CHECK (source IN ('history', 'example', 'review', 'correction'))
"""

_REVIEWS = """
DROP INDEX reviews_undecided;
ALTER TABLE reviews ADD chance float8 DEFAULT 0, ADD pool text, ADD lot float8,
    ADD suggested boolean NOT NULL DEFAULT false, ADD passage int[];
UPDATE reviews r SET
    chance = CASE WHEN reason = 'audit' THEN NULL ELSE early::int END,
    pool = CASE WHEN early THEN 'lane ' || j.lane
                WHEN reason = 'low_confidence' OR (reason = 'audit' AND NOT cleared)
                THEN 'rejected by ' || calibration END,
    lot = CASE WHEN reason = 'uncalibrated' THEN turn WHEN early THEN random() END,
    turn = CASE reason WHEN 'audit' THEN -1 / turn ELSE turn END,
    suggested = reason <> 'audit' AND (holder IS NOT NULL OR skipped_by <> '{}')
FROM jobs j WHERE j.id = r.job_id AND (closed_at IS NULL OR token IS NOT NULL OR reason = 'audit');
ALTER TABLE reviews DROP source, DROP early;
CREATE INDEX reviews_undecided ON reviews (version_id, reason, pool, calibration)
    WHERE closed_at IS NULL AND (pool IS NOT NULL AND reason <> 'audit')
"""

_REST = """
ALTER TABLE tasks ADD label_changes int NOT NULL DEFAULT 0;
UPDATE tasks t SET label_changes = (SELECT count(*) FROM labels WHERE task_id = t.id);

ALTER TABLE versions DROP labels_changed, ADD pools_fitted json NOT NULL DEFAULT '{}',
    ADD changes_fitted int NOT NULL DEFAULT 0, ADD changes_seen int NOT NULL DEFAULT 0,
    ADD stream_checked bigint NOT NULL DEFAULT 0, ADD stream_run bigint;
-- Each calibration stays in use. The next label brings a refit, which adds the guards that it lacks.
UPDATE versions v SET labels_fitted = 0, changes_seen = t.label_changes FROM tasks t WHERE t.id = v.task_id;

ALTER TABLE calibrations ADD fault text;
-- The thresholds for rejected rows rested on answers given under a suggestion, and go. A backlog is released as before.
UPDATE calibrations SET releases = json_strip_nulls(
    json_build_object('lane bulk', threshold, 'lane interactive', threshold));

ALTER TABLE jobs ADD screened boolean NOT NULL DEFAULT false, ADD run bigint, ADD condemned_at timestamptz,
    ADD recall_due boolean NOT NULL DEFAULT false;
CREATE INDEX jobs_to_recall ON jobs (version_id) WHERE recall_due
"""


def upgrade() -> None:
    # Labels first: they read the reviews as they were.
    for statements in (_LABELS, _REVIEWS, _REST):
        op.execute(statements)
