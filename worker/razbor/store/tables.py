"""The schema. A test compares it with what the migrations build."""

from typing import Any

from sqlalchemy import (
    ARRAY,
    JSON,
    REAL,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Computed,
    DateTime,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Identity,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
    func,
    text,
)

metadata = MetaData()

# The Russian configuration stems English words too.
LABEL_WORDS = """to_tsvector('russian'::regconfig, "left"(text, 2000))"""
# Decisions that a later calibration may spare a person. Queries must spell it as the index does.
UNDECIDED = "state = 'review' AND pool IS NOT NULL AND reason <> 'audit'"
LABEL_DOCUMENT = (
    "CASE WHEN parsed IS NOT NULL AND text <> '' "
    "THEN CAST(md5(regexp_replace(lower(text), '\\s', '', 'g')) AS uuid) END"
)
ENTRY_WORDS = "array_to_tsvector(string_to_array(words, ' '::text))"


def _id() -> Column[int]:
    return Column("id", BigInteger, Identity(), primary_key=True)


def _owner(name: str, table: str) -> Column[int]:
    return Column(name, BigInteger, ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False)


def _now(name: str) -> Column[Any]:
    return Column(name, DateTime(timezone=True), nullable=False, server_default=func.now())


def _moment(name: str) -> Column[Any]:
    return Column(name, DateTime(timezone=True))


def _count(name: str) -> Column[int]:
    return Column(name, Integer, nullable=False, server_default="0")


def _flag(name: str) -> Column[bool]:
    return Column(name, Boolean, nullable=False, server_default="false")


def _of_row(*, primary_key: bool = False) -> list[Any]:
    return [
        Column("job_id", BigInteger, primary_key=primary_key, nullable=False),
        Column("position", Integer, primary_key=primary_key, nullable=False),
        ForeignKeyConstraint(["job_id", "position"], ["rows.job_id", "rows.position"], ondelete="CASCADE"),
    ]


def _of_decision(*, nullable: bool = False) -> list[Any]:
    key = {"job_id": BigInteger, "position": Integer, "slot": SmallInteger}
    return [
        *(Column(name, kind, nullable=nullable) for name, kind in key.items()),
        ForeignKeyConstraint(list(key), [f"decisions.{name}" for name in key], ondelete="CASCADE"),
    ]


Table(
    "tasks",
    metadata,
    _id(),
    Column("name", Text, nullable=False, unique=True),
    Column("current_version", Integer),
    # How many purges have erased labels of this task.
    _count("purges"),
    # Rises with every fact added or removed, and with whatever else changes which labels are fair.
    _count("label_changes"),
)

# A question through all of its task's versions, whatever they call it. Labels belong to it.
Table(
    "questions",
    metadata,
    _id(),
    _owner("task_id", "tasks"),
    # When audits last showed drift, and from when on labels still describe the flow.
    _moment("drift_at"),
    _moment("fair_since"),
)

Table(
    "versions",
    metadata,
    _id(),
    _owner("task_id", "tasks"),
    Column("number", Integer, nullable=False),
    Column("digest", Text, nullable=False),
    # json, not jsonb, here and below: the order of options and columns matters.
    Column("definition", JSON, nullable=False),
    Column("model", Text, nullable=False),
    Column("revision", Text, nullable=False),
    # Unless the task names it, null until the first fit.
    Column("embedder", Text),
    Column("embedder_revision", Text),
    Column("calibration", Integer),
    # A fit is owed while fits_done is behind fits_wanted.
    _count("fits_wanted"),
    _count("fits_done"),
    _count("fit_attempts"),
    Column("fit_error", Text),
    # What the fit under way is doing, for those who wait.
    Column("fit_stage", Text),
    # The task's `label_changes` at the last fit, and at the sweep's last look.
    _count("changes_fitted"),
    _count("changes_seen"),
    # Small jobs are compared with the labels together: the last one that was, and the run that they are in.
    Column("stream_checked", BigInteger, nullable=False, server_default="0"),
    Column("stream_run", BigInteger),
    _now("created_at"),
    UniqueConstraint("task_id", "number"),
    # Sending an unchanged task again must not make a version, which would lose its calibration.
    UniqueConstraint("task_id", "digest"),
)

# One question under one version. Its slot is its place in the definition, from 0.
Table(
    "learners",
    metadata,
    Column("version_id", BigInteger, ForeignKey("versions.id", ondelete="CASCADE"), primary_key=True),
    Column("slot", SmallInteger, primary_key=True),
    _owner("question_id", "questions"),
    Column("name", Text),
    # What the last fit had: labels, fair ones, and answers by pool of waiting rows.
    _count("labels_fitted"),
    _count("fair_fitted"),
    Column("pools_fitted", JSON, nullable=False, server_default="{}"),
)

# The keys that stand for an answer beside its own, in a filter or on a reader's key: its ancestors and former names.
Table(
    "aliases",
    metadata,
    Column("version_id", BigInteger, ForeignKey("versions.id", ondelete="CASCADE"), primary_key=True),
    Column("slot", SmallInteger, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("answer", Text, primary_key=True),
)

# The digests of the texts that a version's checkpoint was trained on. Only workers can read its own record.
Table(
    "seen",
    metadata,
    _owner("version_id", "versions"),
    Column("digest", Uuid, nullable=False),
    UniqueConstraint("version_id", "digest"),
)

# One fit gives a line for each question that has labels, all under one number.
Table(
    "calibrations",
    metadata,
    _owner("task_id", "tasks"),
    Column("number", Integer, nullable=False),
    _owner("version_id", "versions"),
    Column("slot", SmallInteger, nullable=False),
    Column("threshold", Double),
    # By pool of waiting rows: the confidence at which they may be accepted.
    Column("pool_thresholds", JSON, nullable=False),
    Column("embedder", Text),
    Column("embedder_revision", Text),
    Column("summary", JSON, nullable=False),
    # Erased when it is superseded, or the task has had more purges than when the labels were read.
    Column("state", LargeBinary),
    # The slots whose answers tell something of this one, and how to rank its options given those.
    Column("related", ARRAY(SmallInteger), nullable=False, server_default="{}"),
    Column("links", LargeBinary),
    Column("fault", Text),
    _count("purges"),
    _now("created_at"),
    UniqueConstraint("task_id", "number", "slot"),
)

Table(
    "jobs",
    metadata,
    _id(),
    Column("key", Text),
    # The name under which a producer that reads only its own jobs sent it; otherwise empty.
    Column("sender", Text, nullable=False, server_default=""),
    Column("digest", Text),
    Column("version_id", BigInteger, ForeignKey("versions.id", ondelete="CASCADE")),
    # A System One call's model and questions. It is answered at once and erased: no reviews, events or cached scores.
    Column("call", JSON),
    Column("lane", Text, nullable=False),
    Column("columns", JSON),
    _count("total"),
    _count("erased"),
    # The job's rows in `pending`. It changes under the job's row lock, so "done" is never misjudged.
    _count("remaining"),
    # The number on the job's live message. Older messages are not passed on, so duplicates die out.
    _count("baton"),
    # It was compared with the labels.
    _flag("screened"),
    Column("error", Text),
    _now("created_at"),
    _now("active_at"),
    _moment("cancelled_at"),
    CheckConstraint("lane IN ('interactive', 'bulk')", name="jobs_lane"),
    CheckConstraint("remaining BETWEEN 0 AND total", name="jobs_remaining"),
    CheckConstraint("(version_id IS NULL) <> (call IS NULL)", name="jobs_questions"),
    # One key, one job, however many producers race. One producer's keys tell nothing of another's.
    UniqueConstraint("key", "sender"),
    Index("jobs_open", "id", postgresql_where=text("remaining > 0 OR call IS NOT NULL")),
    Index("jobs_by_version", "version_id", "id"),
    Index("jobs_by_sender", "sender", "id", postgresql_where=text("sender <> ''")),
)

# Jobs that need a threshold of their own for a question. Those of one run share the id of the first.
Table(
    "runs",
    metadata,
    Column("job_id", BigInteger, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("slot", SmallInteger, primary_key=True),
    Column("run", BigInteger, nullable=False),
    # When audits showed it to be bad, and whether its accepted rows are still to be decided again.
    _moment("condemned_at"),
    _flag("recall_due"),
    Index("runs_to_recall", "job_id", postgresql_where=text("recall_due")),
)

Table(
    "rows",
    metadata,
    Column("job_id", BigInteger, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("external_id", Text),
    Column("text", Text, nullable=False),
    Column("question", Text),
    Column("options", JSON),
    # What the decision type keeps of the row's other fields.
    Column("parsed", JSON),
    Column("clues", JSON),
    Column("cells", JSON, nullable=False),
    Column("error", Text),
    Index("rows_by_external_id", "external_id", postgresql_where=text("external_id IS NOT NULL")),
)

# The queue proper. It is narrow and vacuumed eagerly, so that claims stay quick.
Table(
    "pending",
    metadata,
    *_of_row(primary_key=True),
    # The decisions to make again. Null for a new row: all of them are queued.
    Column("slots", ARRAY(SmallInteger)),
    Column("token", Text),
    _moment("lease_until"),
    _count("attempts"),
    _count("crashes"),
    Index("pending_by_token", "token", postgresql_where=text("token IS NOT NULL")),
)

# Attempts in a row to load a version's models, or a call's, until a process outlives one.
Table(
    "loads",
    metadata,
    Column("subject", Text, primary_key=True),
    _count("attempts"),
    _now("changed_at"),
)

# One question about one row. Only `ledger/transitions.py` changes its state.
Table(
    "decisions",
    metadata,
    *_of_row(primary_key=True),
    Column("slot", SmallInteger, primary_key=True),
    Column("state", Text, nullable=False, server_default="queued"),
    Column("choice", Text),
    Column("confidence", REAL),
    # In a tree: the deepest node that razbor stands behind, and the confidence at the level that is enough.
    Column("branch", Text),
    Column("confidence_at_depth", REAL),
    # What the probabilities are of, if neither the task nor the row tells.
    Column("keys", ARRAY(Text)),
    Column("probabilities", ARRAY(REAL)),
    # Kept so that any decision can be explained in SQL, after the cache of scores has moved on.
    Column("scores", ARRAY(REAL)),
    Column("score", REAL),
    Column("reason", Text),
    Column("answer", Text),
    Column("calibration", Integer),
    Column("path", Text),
    # What the cross-encoder read for this result; 0 if its scores were already known.
    _count("tokens"),
    _count("revision"),
    # The rest is set when it goes to a person. The version is the job's, copied for the indexes.
    Column("version_id", BigInteger),
    # As in `labels`, where they go with the answer.
    Column("chance", Double),
    Column("pool", Text),
    Column("lot", Double),
    # Somebody was shown the model's opinion.
    _flag("suggested"),
    # Where the words that made it urgent start and end.
    Column("passage", ARRAY(Integer)),
    # It would have been accepted, had it not been drawn for an audit.
    _flag("cleared"),
    # The calibration that last looked at it; 0 stands for the model's own temperature.
    Column("checked_by", Integer),
    Column("rank", SmallInteger),
    Column("turn", Double),
    _moment("asked_at"),
    _moment("answered_at"),
    CheckConstraint(
        "state IN ('queued', 'accepted', 'review', 'reviewed', 'failed', 'cancelled')", name="decisions_state"
    ),
    # A pipeline never sees an answer on an undecided row, nor a decided row without one.
    CheckConstraint("(answer IS NOT NULL) = (state IN ('accepted', 'reviewed'))", name="decisions_answer"),
    Index("decisions_audits", "version_id", "slot", postgresql_where=text("reason = 'audit'")),
    Index(
        "decisions_undecided",
        *("version_id", "slot", "reason", "pool", "checked_by"),
        postgresql_where=text(UNDECIDED),
    ),
)

# A row in the queue for people. It is open while any of the row's decisions is in review.
Table(
    "reviews",
    metadata,
    _id(),
    *_of_row(),
    # Copied from the job, so that a claim reads one index.
    Column("task_id", BigInteger, nullable=False),
    Column("version_id", BigInteger, nullable=False),
    # Reviews are served by rank, then by turn: those of their most pressing decision.
    Column("rank", SmallInteger, nullable=False),
    Column("turn", Double, nullable=False),
    Column("holder", Text),
    Column("token", Uuid),
    _moment("lease_until"),
    # What the holder's answers replaced, for an undo.
    Column("replaced", JSON),
    Column("skipped_by", ARRAY(Text), nullable=False, server_default="{}"),
    _now("created_at"),
    _moment("closed_at"),
    # At most one review per row, so one person holds all of its open decisions.
    UniqueConstraint("job_id", "position"),
    Index("reviews_in_turn", "rank", "turn", postgresql_where=text("closed_at IS NULL")),
    Index("reviews_of_task", "task_id", "rank", "turn", postgresql_where=text("closed_at IS NULL")),
)

# Facts, described in `labels/facts.py`. They are added and erased, and never updated.
Table(
    "labels",
    metadata,
    _id(),
    _owner("task_id", "tasks"),
    _owner("question_id", "questions"),
    # Equal for texts that differ only in case, spacing and punctuation.
    Column("digest", Uuid, nullable=False),
    Column("text", Text, nullable=False),
    Column("question", Text),
    Column("options", JSON),
    Column("parsed", JSON),
    Column("clues", JSON),
    Column("answer", Text, nullable=False),
    # Of an imported label, so that it can be purged by it.
    Column("external_id", Text),
    Column("source", Text, nullable=False),
    # The version whose options the labeller could choose from.
    _owner("version_id", "versions"),
    *_of_decision(nullable=True),
    Column("author", Text),
    Column("blind", Boolean, nullable=False),
    Column("chance", Double),
    Column("reason", Text),
    Column("pool", Text),
    Column("lot", Double),
    _moment("dated"),
    _now("stored_at"),
    Column("document", Uuid, Computed(LABEL_DOCUMENT)),
    CheckConstraint("source IN ('history', 'example', 'review', 'correction')", name="labels_source"),
    Index("labels_of_row", "job_id", "position", postgresql_where=text("job_id IS NOT NULL")),
    Index("labels_by_external_id", "external_id", postgresql_where=text("external_id IS NOT NULL")),
    Index("labels_by_text", "task_id", "digest"),
    # For similar requests. Each search reads all entries not yet merged, so few are left waiting.
    Index(
        "labels_by_words",
        text(LABEL_WORDS),
        postgresql_using="gin",
        postgresql_with={"gin_pending_list_limit": 256},
    ),
)

Table(
    "registries",
    metadata,
    Column("task_id", BigInteger, ForeignKey("tasks.id", ondelete="CASCADE"), primary_key=True),
    # Workers compare these two with what their index holds.
    Column("last_entry", BigInteger, nullable=False, server_default="0"),
    _count("removals"),
    Column("file_digest", Text),
)

# What a task's own registry file said of each id when it was last read.
Table(
    "filed_ids",
    metadata,
    Column("task_id", BigInteger, ForeignKey("tasks.id", ondelete="CASCADE"), primary_key=True),
    Column("key", Text, primary_key=True),
    Column("digest", Uuid, nullable=False),
)

Table(
    "entries",
    metadata,
    Column("task_id", BigInteger, ForeignKey("tasks.id", ondelete="CASCADE"), primary_key=True),
    Column("number", BigInteger, Identity(), primary_key=True),
    Column("key", Text, nullable=False),
    Column("name", Text, nullable=False),
    # The other columns of each row that had this spelling.
    Column("cells", JSON, nullable=False),
    # What a reviewer's search looks through.
    Column("words", Text, nullable=False),
    _now("added_at"),
    # One entry for each spelling of an id.
    UniqueConstraint("task_id", "key", "name"),
    Index("entries_by_words", text(ENTRY_WORDS), postgresql_using="gin"),
)

Table(
    "scores",
    metadata,
    # A digest of all that the model read.
    Column("digest", Uuid, primary_key=True),
    Column("scores", ARRAY(REAL), nullable=False),
    _flag("truncated"),
)

Table(
    "events",
    metadata,
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    *_of_decision(),
    Column("revision", Integer, nullable=False),
    Column("type", Text, nullable=False),
    Column("answer", Text),
    Column("choice", Text),
    Column("confidence", REAL),
    Column("branch", Text),
    Column("reason", Text),
    # The answer that it took away.
    Column("former", Text),
    Column("actor", Text),
    Column("comment", Text),
    _now("created_at"),
    # One change to a decision, one event.
    UniqueConstraint("job_id", "position", "slot", "revision"),
)

# One row. Its lock, held until commit, makes event numbers rise in the order of commits.
Table("feed", metadata, Column("last_number", BigInteger, nullable=False))

Table(
    "rejected_messages",
    metadata,
    _id(),
    Column("key", Text),
    Column("error", Text, nullable=False),
    Column("body", Text, nullable=False),
    _now("received_at"),
)

# `razbor.submit` messages that came again, by Celery's task id, until a process outlives reading them.
Table(
    "redeliveries",
    metadata,
    Column("message", Text, primary_key=True),
    _count("count"),
    _now("changed_at"),
)

Table(
    "keys",
    metadata,
    _id(),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    # A hash: the key itself is shown once and never stored.
    Column("digest", Text, nullable=False, unique=True),
    _now("created_at"),
    _moment("revoked_at"),
    # As in `contracts.keys.Caller`.
    Column("tasks", ARRAY(Text)),
    Column("question", Text),
    Column("answer", Text),
    _flag("own_jobs"),
    CheckConstraint("role IN ('producer', 'reader', 'reviewer', 'admin')", name="keys_role"),
    # A name says who answered a review, so two live keys cannot share one.
    Index("keys_live_name", "name", unique=True, postgresql_where=text("revoked_at IS NULL")),
)

Table(
    "sign_ins",
    metadata,
    # A hash of the desk's cookie, or of a link that can be exchanged for one once.
    Column("digest", Text, primary_key=True),
    _owner("key_id", "keys"),
    _flag("link"),
    Column("expires_at", DateTime(timezone=True), nullable=False),
)

Table(
    "workers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("queues", ARRAY(Text), nullable=False),
    Column("processes", Integer, nullable=False),
    Column("models", ARRAY(Text), nullable=False),
    _now("seen_at"),
)
