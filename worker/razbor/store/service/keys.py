"""Keys and sign-ins. Only hashes of their secrets are stored."""

from datetime import timedelta

from sqlalchemy import Connection

from razbor.contracts.keys import Caller, Key
from razbor.store.database import run, run_prepared

_FIELDS = ", ".join(Caller.model_fields)
_LIVE = f"SELECT {_FIELDS} FROM keys WHERE revoked_at IS NULL"


def add(connection: Connection, caller: Caller, digest: str) -> bool:
    """False if a live key has the name."""
    added = run(
        connection,
        f"""INSERT INTO keys ({_FIELDS}, digest) VALUES (:{", :".join(Caller.model_fields)}, :digest)
            ON CONFLICT (name) WHERE revoked_at IS NULL DO NOTHING""",
        **caller.model_dump(mode="json"),
        digest=digest,
    )
    return bool(added.rowcount)


def listing(connection: Connection) -> list[Key]:
    found = run(connection, f"SELECT {_FIELDS}, created_at, revoked_at FROM keys ORDER BY id")
    return [Key.model_validate(key) for key in found.mappings()]


def revoke(connection: Connection, name: str) -> bool:
    sql = "UPDATE keys SET revoked_at = now() WHERE name = :name AND revoked_at IS NULL"
    return bool(run(connection, sql, name=name).rowcount)


def _caller(connection: Connection, sql: str, digest: str) -> Caller | None:
    found = run_prepared(connection, sql, digest=digest).mappings().first()
    return None if found is None else Caller.model_validate(found)


def holder(connection: Connection, digest: str) -> Caller | None:
    return _caller(connection, f"{_LIVE} AND digest = :digest", digest)


def signed_in(connection: Connection, digest: str) -> Caller | None:
    sign_in = "SELECT key_id FROM sign_ins WHERE digest = :digest AND NOT link AND expires_at > now()"
    return _caller(connection, f"{_LIVE} AND id = ({sign_in})", digest)


def spend_link(connection: Connection, digest: str) -> Caller | None:
    spent = "DELETE FROM sign_ins WHERE digest = :digest AND link AND expires_at > now() RETURNING key_id"
    return _caller(connection, f"WITH spent AS ({spent}) {_LIVE} AND id IN (SELECT * FROM spent)", digest)


def add_sign_in(connection: Connection, name: str, digest: str, span: timedelta, *, link: bool) -> None:
    run(connection, "DELETE FROM sign_ins WHERE expires_at < now()")
    run(
        connection,
        """INSERT INTO sign_ins (digest, key_id, link, expires_at)
           SELECT :digest, id, :link, now() + :span FROM keys WHERE name = :name AND revoked_at IS NULL""",
        digest=digest,
        link=link,
        span=span,
        name=name,
    )


def remove_sign_in(connection: Connection, digest: str) -> None:
    run(connection, "DELETE FROM sign_ins WHERE digest = :digest", digest=digest)
