"""Labels: right answers, and where each came from."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from uuid import UUID

from sqlalchemy import Connection

from razbor.contracts.row import Reading
from razbor.store.database import copy, dumps, run
from razbor.store.tasks import Version

TEXT_OR_IDENTITY = "coalesce(nullif(text, ''), reading ->> 'identity')"
Source = Literal["history", "audit", "review", "correction", "example"]
"""Only `history` and `audit` are a fair sample of the flow. The rest train, and set no threshold."""


@dataclass(frozen=True, slots=True)
class NewLabel:
    digest: UUID
    text: str
    question: str | None
    options: dict[str, str] | None
    reading: Reading | None
    answer: str
    source: Source
    external_id: str | None = None

    @property
    def fair(self) -> bool:
        return self.source in ("history", "audit")


@dataclass(frozen=True, slots=True)
class Label:
    """All that is known of one distinct text."""

    digest: UUID
    text: str
    question: str | None
    options: dict[str, str] | None
    reading: Reading | None
    answer: str
    seen_at: datetime
    fair: bool
    rejected_by: int | None
    """The calibration whose threshold sent the row to the person who labelled it."""
    seen: bool = False
    """The version's checkpoint was trained on it."""


def _values(label: NewLabel) -> dict[str, object]:
    values = {name: getattr(label, name) for name in NewLabel.__slots__}
    return values | {name: dumps(values[name]) for name in ("options", "reading") if values[name] is not None}


def import_all(connection: Connection, version: Version, labels: Iterable[NewLabel], alike: list[int]) -> int:
    """Add or update imported labels, and return how many changed.

    `alike` lists the versions that have this one's option keys.
    """
    run(
        connection,
        """CREATE TEMPORARY TABLE incoming (digest uuid, text text, question text, options json, reading json,
                                            answer text, source text, external_id text) ON COMMIT DROP""",
    )
    copy(connection, "incoming", (tuple(_values(label).values()) for label in labels))
    run(connection, "ANALYZE incoming")
    known = {"task": version.task_id, "version": version.id, "alike": alike}
    # A text that a threshold has already sorted, one way or the other, is no random sample of the flow.
    run(
        connection,
        f"""
        UPDATE incoming SET source = 'example' WHERE source = 'history' AND {TEXT_OR_IDENTITY} IN (
            SELECT {TEXT_OR_IDENTITY} FROM versions v JOIN jobs j ON j.version_id = v.id
            JOIN results s ON s.job_id = j.id JOIN rows r USING (job_id, position)
            LEFT JOIN reviews w USING (job_id, position)
            WHERE v.task_id = :task AND (s.status = 'accepted' OR w.reason IN ('low_confidence', 'returned')))
        """,
        **known,
    )
    # Old rows moved to other options show that the whole file was labelled again under today's options.
    relabelled = run(
        connection,
        """SELECT EXISTS (SELECT FROM incoming i JOIN labels l USING (digest)
                          WHERE l.task_id = :task AND l.job_id IS NULL AND l.answer <> i.answer
                            AND l.version_id <> ALL(CAST(:alike AS bigint[])))""",
        **known,
    ).scalar_one()
    return run(
        connection,
        """
        INSERT INTO labels AS old (task_id, version_id, digest, text, question, options, reading, answer, source,
                                   external_id)
        SELECT :task, :version, * FROM incoming
        ON CONFLICT (task_id, digest) WHERE job_id IS NULL DO UPDATE
        SET answer = excluded.answer, version_id = excluded.version_id
        WHERE old.answer <> excluded.answer OR (:relabelled AND old.version_id <> ALL(CAST(:alike AS bigint[])))
        """,
        relabelled=relabelled,
        **known,
    ).rowcount


def save_for_row(
    connection: Connection, version: Version, job_id: int, position: int, label: NewLabel
) -> None:
    """A row that was drawn at random stays a fair label when its answer is corrected."""
    run(
        connection,
        """
        INSERT INTO labels AS old (task_id, version_id, job_id, position, seen_at, digest, text, question, options,
                                   reading, answer, source)
        SELECT :task, :version, :job, :position, created_at, :digest, :text, :question, CAST(:options AS json),
               CAST(:reading AS json), :answer, :source
        FROM jobs WHERE id = :job
        ON CONFLICT (job_id, position) DO UPDATE
        SET answer = excluded.answer, source = CASE old.source WHEN 'audit' THEN 'audit' ELSE excluded.source END
        """,
        task=version.task_id,
        version=version.id,
        job=job_id,
        position=position,
        **_values(label),
    )


def remove_for_row(connection: Connection, job_id: int, position: int) -> None:
    run(
        connection,
        "DELETE FROM labels WHERE job_id = :job AND position = :position",
        job=job_id,
        position=position,
    )


def sample_urgent(connection: Connection, version_id: int) -> None:
    """Count as audits the share of answered urgent rows that random order would have reached by now.

    Urgent rows jump the random order of an uncalibrated task. Without them its sample would lack a kind of
    row that a later calibration may well accept.
    """
    run(
        connection,
        """
        UPDATE labels l SET source = 'audit' FROM reviews r
        WHERE l.version_id = :version AND l.source = 'review' AND (r.job_id, r.position) = (l.job_id, l.position)
          AND r.early
          AND (hashint8(r.id) & 65535) / 65536.0 < (SELECT avg((closed_at IS NOT NULL)::int) FROM reviews
                                                    WHERE version_id = :version AND reason = 'uncalibrated')
        """,
        version=version_id,
    )


_FAIR = """l.source IN ('history', 'audit') AND l.version_id = ANY(CAST(:alike AS bigint[]))
           AND l.seen_at >= coalesce(t.fair_since, '-infinity')"""
_USABLE = "l.task_id = :task AND (CAST(:keys AS text[]) IS NULL OR l.answer = ANY(CAST(:keys AS text[])))"


def note_seen(connection: Connection, version: Version, digests: Iterable[UUID]) -> None:
    run(
        connection,
        "INSERT INTO seen SELECT :version, unnest(CAST(:digests AS uuid[])) ON CONFLICT DO NOTHING",
        version=version.id,
        digests=sorted(digests),
    )


def count(
    connection: Connection, version: Version, keys: list[str] | None, alike: list[int]
) -> tuple[int, int]:
    """Distinct labelled texts, and how many of them are fair. `keys` are the answers still on offer."""
    total, fair = run(
        connection,
        f"""SELECT count(DISTINCT l.digest), count(DISTINCT l.digest) FILTER (WHERE {_FAIR} AND s.digest IS NULL)
            FROM labels l JOIN tasks t ON t.id = l.task_id
            LEFT JOIN seen s ON (s.version_id, s.digest) = (:version, l.digest) WHERE {_USABLE}""",
        task=version.task_id,
        version=version.id,
        keys=keys,
        alike=alike,
    ).one()
    return total, fair


def distinct(connection: Connection, task_id: int, keys: list[str] | None, alike: list[int]) -> list[Label]:
    """One label a text, oldest first. A correction wins, then today's options, then the commonest answer."""
    found = run(
        connection,
        f"""
        SELECT digest, text, question, options, reading, answer, seen_at, fair, rejected_by FROM (
            SELECT DISTINCT ON (digest) * FROM (
                SELECT l.*, bool_or({_FAIR}) OVER same_text AS fair, min(l.id) OVER same_text AS first_id,
                       count(*) OVER (PARTITION BY digest, answer) AS votes,
                       max(r.calibration) OVER same_text AS rejected_by
                FROM labels l JOIN tasks t ON t.id = l.task_id
                LEFT JOIN reviews r ON (r.job_id, r.position) = (l.job_id, l.position)
                                       AND r.reason = 'low_confidence'
                WHERE {_USABLE} WINDOW same_text AS (PARTITION BY digest)) counted
            ORDER BY digest, CASE source WHEN 'correction' THEN id END DESC NULLS LAST,
                     version_id = ANY(CAST(:alike AS bigint[])) DESC, votes DESC, id DESC) chosen
        ORDER BY first_id
        """,
        task=task_id,
        keys=keys,
        alike=alike,
    )
    return [Label(*row) for row in found]


def left_out(connection: Connection, task_id: int, keys: list[str]) -> dict[str, int]:
    """The commonest answers that are not among `keys`, and how many labels have each."""
    found = run(
        connection,
        """SELECT answer, count(*) FROM labels WHERE task_id = :task AND answer <> ALL(CAST(:keys AS text[]))
           GROUP BY answer ORDER BY 2 DESC, 1 LIMIT 5""",
        task=task_id,
        keys=keys,
    )
    return dict(found.all())
