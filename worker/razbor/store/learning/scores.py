"""Raw scores already paid for, by a digest of what the model read."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection

from razbor.store.database import dumps, run


def find(connection: Connection, digests: Collection[str]) -> list[tuple[str, list[float | None], bool]]:
    """Digest, scores (None for an option not yet scored) and whether the text was cut."""
    found = run(
        connection,
        """SELECT wanted, to_json(scores), truncated FROM json_array_elements_text(CAST(:digests AS json)) wanted
           CROSS JOIN LATERAL (SELECT * FROM scores WHERE digest = CAST(wanted AS uuid) LIMIT 1) s""",
        digests=dumps(list(digests)),
    )
    return [(digest, values, truncated) for digest, values, truncated in found.all()]


def save(connection: Connection, entries: Sequence[Mapping[str, object]]) -> None:
    """Each entry has `digest`, `scores` and `truncated`; digests are distinct."""
    if not entries:
        return
    # In digest order, so that two workers with the same texts cannot deadlock.
    run(
        connection,
        """
        INSERT INTO scores SELECT * FROM json_to_recordset(CAST(:entries AS json))
            AS new (digest uuid, scores real[], truncated boolean) ORDER BY digest
        ON CONFLICT (digest) DO UPDATE SET scores = excluded.scores, truncated = excluded.truncated
        """,
        entries=dumps(entries),
    )
