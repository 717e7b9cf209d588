"""Labelled texts that share rare words with a row, by Postgres's own stemmer and index."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import Connection

from razbor.store.database import run
from razbor.store.tables import LABEL_WORDS

_WORDS = 40
# A word in this many labels says little, so the rest of them need not be read.
_COMMON = 300
_CANDIDATES = 40
_LEAST_SHARE = 0.25


def labels_like(connection: Connection, question_id: int, job_id: int, position: int) -> Sequence[Any]:
    """Text, options and answer of the question's nearest labels, the nearest first."""
    found = _nearest(connection, question_id, job_id, position, loosely=False)
    return [(own.text, own.options, own.answer) for own in found]


def digests_like(connection: Connection, question_id: int, job_id: int, position: int) -> list[UUID]:
    """Of a few dozen labelled texts that share any word with the row, for the caller to rank."""
    return [own.digest for own in _nearest(connection, question_id, job_id, position, loosely=True)]


def _nearest(
    connection: Connection, question_id: int, job_id: int, position: int, *, loosely: bool
) -> Sequence[Any]:
    # Under a LIMIT the planner hopes for early luck in a scan, and would stem every label.
    run(connection, "SET LOCAL enable_seqscan = off")
    return run(
        connection,
        f"""
        WITH own AS (SELECT text, question FROM rows WHERE job_id = :job AND position = :position),
        words AS (
            SELECT lexeme FROM own, unnest({LABEL_WORDS}) WHERE lexeme ~ '^[^[:punct:][:space:]]+$'
            ORDER BY positions[1] LIMIT :words),
        hits AS (
            SELECT id, lexeme, ln(1 + :common / CAST(count(*) OVER (PARTITION BY lexeme) AS float8)) AS weight
            FROM words CROSS JOIN LATERAL (
                SELECT id FROM (
                    SELECT id, question_id, job_id, position FROM labels
                    WHERE {LABEL_WORDS} @@ CAST(lexeme AS tsquery) OFFSET 0) l
                WHERE question_id = :question AND (job_id, position) IS DISTINCT FROM (:job, :position)
                LIMIT :common) having_it),
        shared AS (
            SELECT id, sum(weight) AS weight FROM hits GROUP BY id
            -- One shared word is chance, unless the row has hardly more.
            HAVING :loosely OR count(*) >= least(2, (SELECT count(*) - 1 FROM words)) AND (count(*) > 2
                OR sum(weight) >= :share * (SELECT sum(weight) FROM (SELECT DISTINCT lexeme, weight FROM hits) w))
            ORDER BY 2 DESC, id DESC LIMIT :candidates)
        -- A later answer to the text, such as a mend, may not be among the hits.
        SELECT digest, text, options, (
            SELECT answer FROM labels WHERE (task_id, digest) = (distinct_texts.task_id, distinct_texts.digest)
              AND question_id = :question AND (job_id, position) IS DISTINCT FROM (:job, :position)
            ORDER BY id DESC LIMIT 1) AS answer
        FROM (
            SELECT DISTINCT ON (digest) l.*, weight / sqrt(10 + length({LABEL_WORDS})) AS nearness
            FROM shared CROSS JOIN LATERAL (SELECT * FROM labels WHERE id = shared.id LIMIT 1) l
            WHERE question IS NOT DISTINCT FROM (SELECT question FROM own)
            ORDER BY digest, l.id DESC) distinct_texts
        ORDER BY nearness DESC, id DESC
        """,
        question=question_id,
        job=job_id,
        position=position,
        words=_WORDS,
        common=_COMMON,
        share=_LEAST_SHARE,
        candidates=_CANDIDATES,
        loosely=loosely,
    ).all()
