"""The registries of `match` tasks: one entry for each spelling of each id."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection

from razbor.contracts.registry import Entry
from razbor.store.database import copy, run
from razbor.store.tables import ENTRY_WORDS

_SEARCHED = 2_000
_MANY = 1_000


class NewEntry(NamedTuple):
    key: str
    name: str
    cells: str
    words: str


@dataclass(frozen=True)
class State:
    """Each number only grows."""

    last_entry: int
    removals: int


def lock(connection: Connection, task_id: int) -> None:
    """One writer at a time, so entries are committed in the order of their numbers."""
    run(
        connection,
        """INSERT INTO registries AS old (task_id) VALUES (:task)
           ON CONFLICT (task_id) DO UPDATE SET removals = old.removals""",
        task=task_id,
    )


def file_digest(connection: Connection, task_id: int) -> str | None:
    """Of the task's own registry file, as it was last read."""
    return run(connection, "SELECT file_digest FROM registries WHERE task_id = :task", task=task_id).scalar()


def merge(
    connection: Connection, task_id: int, entries: Iterable[NewEntry], *, replace: bool, digest: str | None
) -> tuple[int, int, int]:
    """Give each id among `entries` exactly these spellings. Returns how many were added, changed and removed.

    `replace` removes all other ids. The task's own file, which has a `digest`, touches only the ids that
    have changed in it since it was last read, so it undoes nothing that was done by other ways.
    """
    run(
        connection,
        """CREATE TEMPORARY TABLE sent (key text, name text, cells json, words text, line serial) ON COMMIT DROP;
           CREATE TEMPORARY TABLE touched (key text) ON COMMIT DROP""",
    )
    copy(connection, "sent (key, name, cells, words)", entries)
    if digest is None:
        run(connection, "INSERT INTO touched SELECT DISTINCT key FROM sent")
    else:
        _touch_changed(connection, task_id)
    run(
        connection,
        """ANALYZE sent, touched;
           CREATE TEMPORARY TABLE incoming ON COMMIT DROP AS
           SELECT key, name, json_agg(cells ORDER BY line) AS cells, left(string_agg(words, ' '), 10000) AS words,
                  min(line) AS line
           FROM sent JOIN touched USING (key) GROUP BY key, name;
           ANALYZE incoming""",
    )
    unsent = "NOT EXISTS (SELECT FROM incoming i WHERE (i.key, i.name) = (e.key, e.name))"
    among = "" if replace else "AND key IN (SELECT key FROM touched)"
    removed = run(
        connection, f"DELETE FROM entries e WHERE task_id = :task {among} AND {unsent}", task=task_id
    ).rowcount
    changed = run(
        connection,
        """UPDATE entries e SET cells = i.cells, words = i.words FROM incoming i
           WHERE task_id = :task AND (i.key, i.name) = (e.key, e.name) AND e.cells::text <> i.cells::text""",
        task=task_id,
    ).rowcount
    added = run(
        connection,
        """INSERT INTO entries (task_id, key, name, cells, words)
           SELECT :task, key, name, cells, words FROM incoming i
           WHERE NOT EXISTS (SELECT FROM entries e WHERE task_id = :task AND (i.key, i.name) = (e.key, e.name))
           ORDER BY line""",
        task=task_id,
    ).rowcount
    _note(connection, task_id, removed, digest)
    if added > _MANY:
        # The planner must not go on believing that the task has none.
        run(connection, "ANALYZE entries")
    return added, changed, removed


def _touch_changed(connection: Connection, task_id: int) -> None:
    run(
        connection,
        """
        WITH now AS (SELECT key, CAST(md5(string_agg(name || cells::text, ' ' ORDER BY line)) AS uuid) AS digest
                     FROM sent GROUP BY key),
        changed AS (SELECT key, now.digest FROM now FULL JOIN (SELECT * FROM filed_ids WHERE task_id = :task) old
                    USING (key) WHERE now.digest IS DISTINCT FROM old.digest),
        gone AS (DELETE FROM filed_ids WHERE task_id = :task AND key IN (SELECT key FROM changed WHERE digest IS NULL)),
        noted AS (INSERT INTO filed_ids SELECT :task, key, digest FROM changed WHERE digest IS NOT NULL
                  ON CONFLICT (task_id, key) DO UPDATE SET digest = excluded.digest)
        INSERT INTO touched SELECT key FROM changed
        """,
        task=task_id,
    )


def remove(connection: Connection, task_id: int, keys: Collection[str]) -> int:
    sql = "DELETE FROM entries WHERE task_id = :task AND key = ANY(CAST(:keys AS text[]))"
    removed = run(connection, sql, task=task_id, keys=list(keys)).rowcount
    _note(connection, task_id, removed, None)
    return removed


def _note(connection: Connection, task_id: int, removed: int, digest: str | None) -> None:
    run(
        connection,
        """UPDATE registries SET removals = removals + :removals, file_digest = coalesce(:digest, file_digest),
               last_entry = greatest(last_entry, (SELECT max(number) FROM entries WHERE task_id = :task))
           WHERE task_id = :task""",
        removals=int(removed > 0),
        digest=digest,
        task=task_id,
    )


def state(connection: Connection, task_id: int) -> State:
    sql = "SELECT last_entry, removals FROM registries WHERE task_id = :task"
    return State(*(run(connection, sql, task=task_id).first() or (0, 0)))


def size(connection: Connection, task_id: int) -> int:
    return int(
        run(connection, "SELECT count(*) FROM entries WHERE task_id = :task", task=task_id).scalar_one()
    )


def numbers(connection: Connection, task_id: int) -> list[int]:
    sql = "SELECT json_agg(number) FROM entries WHERE task_id = :task"
    return run(connection, sql, task=task_id).scalar_one() or []


def page(connection: Connection, task_id: int, after: int, limit: int) -> Sequence[Any]:
    """Number, id and name of the entries that follow one."""
    return run(
        connection,
        "SELECT number, key, name FROM entries WHERE task_id = :task AND number > :after ORDER BY number LIMIT :limit",
        task=task_id,
        after=after,
        limit=limit,
    ).all()


_OF_KEYS = """unnest(CAST(:keys AS text[])) AS wanted (key) CROSS JOIN LATERAL (
    SELECT number, name, cells, added_at FROM entries WHERE task_id = :task AND key = wanted.key OFFSET 0) e"""


def added_at(connection: Connection, task_id: int, keys: Collection[str]) -> dict[str, datetime]:
    """For those of the ids that the registry has."""
    sql = f"SELECT key, min(added_at) FROM {_OF_KEYS} GROUP BY key"
    return dict(run(connection, sql, task=task_id, keys=list(keys)).all())


def entries(connection: Connection, task_id: int, keys: Sequence[str]) -> list[Entry]:
    """Those of the ids that the registry has, in the order given."""
    names: defaultdict[str, list[str]] = defaultdict(list)
    rows: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
    sql = f"SELECT key, name, cells FROM {_OF_KEYS} ORDER BY number"
    for key, name, cells in run(connection, sql, task=task_id, keys=list(set(keys))):
        names[key].append(name)
        rows[key] += cells
    return [Entry(id=key, names=names[key], columns=_joined(rows[key])) for key in keys if key in names]


def _joined(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """Where an id's rows differ in a column, a reviewer sees all that they say."""
    columns = {}
    for column in dict.fromkeys(column for row in rows for column in row):
        cells = {str(row[column]): row[column] for row in rows if row.get(column) not in ("", None)}
        columns[column] = " / ".join(cells) if len(cells) > 1 else next(iter(cells.values()), None)
    return columns


def search(
    connection: Connection, task_id: int, beginnings: Sequence[Sequence[str]], limit: int
) -> list[str]:
    """Ids with, for each group of beginnings, a word that starts with one of them. Whole words come first."""

    def query(ending: str) -> str:
        groups = (" | ".join(_quoted(word) + ending for word in group) for group in beginnings)
        return " & ".join(f"({group})" for group in groups)

    # Under a LIMIT the planner hopes for early luck in a scan, and would split every entry into words.
    run(connection, "SET LOCAL enable_seqscan = off")
    found: dict[str, None] = {}
    for ending in ("", ":*"):
        if len(found) < limit:
            keys = run(
                connection,
                f"""SELECT key FROM (
                        SELECT key, name FROM (SELECT * FROM entries WHERE {ENTRY_WORDS} @@ CAST(:query AS tsquery)
                                               OFFSET 0) e
                        WHERE task_id = :task LIMIT :searched) hits
                    GROUP BY key ORDER BY min(length(name)), min(name), key LIMIT :limit""",
                query=query(ending),
                task=task_id,
                searched=_SEARCHED,
                limit=limit,
            )
            found |= dict.fromkeys(keys.scalars())
    return list(found)[:limit]


def _quoted(word: str) -> str:
    return "'" + word.replace("\\", "\\\\").replace("'", "''") + "'"
