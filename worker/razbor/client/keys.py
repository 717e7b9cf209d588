"""Keys for the HTTP API, and the desk's sign-ins."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import Connection

from razbor.contracts.errors import ConflictError, InputError, NotFoundError
from razbor.contracts.keys import Caller, Key, Role
from razbor.contracts.validation import parse, storable
from razbor.pipeline.jobs.routes import route_for_key
from razbor.store.database import Database
from razbor.store.service import keys

OWNER = Caller(name="owner", role="admin")
SIGN_IN_SPAN = timedelta(hours=16)
_LINK_SPAN = timedelta(hours=1)


def new_secret() -> str:
    """The prefix lets a secret scanner find a key, and keeps it from being read as an option."""
    return f"rzb_{secrets.token_urlsafe(32)}"


def _digest(secret: str) -> str:
    """A secret has 256 random bits, so a quick hash is as safe as a slow one."""
    return hashlib.sha256(storable(secret).encode()).hexdigest()


def _sign_in(connection: Connection, caller: Caller, *, link: bool = False) -> str:
    secret = new_secret()
    keys.add_sign_in(
        connection, caller.name, _digest(secret), _LINK_SPAN if link else SIGN_IN_SPAN, link=link
    )
    return secret


def _described(name: str, role: Role, tasks: Sequence[str] | str | None, answer: str | None) -> Caller:
    given = {
        "name": name,
        "role": role,
        "tasks": [tasks] if isinstance(tasks, str) else tasks,
        "answer": answer,
    }
    caller = parse(Caller, given | {"own_jobs": role == "producer"}, "The key")
    if caller.answer is not None and role != "reader":
        raise InputError("Only a reader can be limited to an answer. Leave it out, or choose that role.")
    if caller.tasks is None:
        return caller
    if role == "admin":
        raise InputError("An admin reaches every task, and cannot be limited to some. Choose another role.")
    if not caller.tasks:
        raise InputError("A key for no task could do nothing. Name one, or leave `tasks` out for all.")
    return caller.model_copy(update={"tasks": tuple(dict.fromkeys(caller.tasks))})


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(
        self, name: str, role: Role, *, tasks: Sequence[str] | str | None = None, answer: str | None = None
    ) -> str:
        """Returns the key, which cannot be read again.

        With `tasks` it knows no others. A reader with an `answer`, `KEY` or `QUESTION=KEY`, gets only the rows that
        have it. A producer reads only the jobs sent under its name.
        """
        caller, secret = _described(name, role, tasks, answer), new_secret()
        with self._database.transaction() as connection:
            if caller.answer is not None:
                names, route = route_for_key(connection, caller.tasks, caller.answer)
                caller = caller.model_copy(
                    update={"tasks": names, "question": route.question, "answer": route.key}
                )
            if not keys.add(connection, caller, _digest(secret)):
                raise ConflictError(
                    f"There is a key named {caller.name!r}. Revoke it, or choose another name."
                )
        return secret

    def listing(self) -> list[Key]:
        with self._database.transaction() as connection:
            return keys.listing(connection)

    def revoke(self, name: str) -> None:
        """Its sign-ins end with it."""
        with self._database.transaction() as connection:
            if not keys.revoke(connection, storable(name)):
                raise NotFoundError(f"There is no live key named {name!r}. `razbor keys list` shows them.")

    def holder(self, key: str) -> Caller | None:
        with self._database.autocommit() as connection:
            return keys.holder(connection, _digest(key))

    def owner_link(self) -> str:
        """A secret that signs in once, as an admin whose key nobody has seen."""
        with self._database.transaction() as connection:
            keys.add(connection, OWNER, _digest(new_secret()))
            return _sign_in(connection, OWNER, link=True)

    def sign_in(self, secret: str, *, link: bool) -> str | None:
        """Exchange a key or a link for a cookie, if it is good."""
        with self._database.transaction() as connection:
            caller = (keys.spend_link if link else keys.holder)(connection, _digest(secret))
            return None if caller is None else _sign_in(connection, caller)

    def signed_in(self, cookie: str) -> Caller | None:
        with self._database.autocommit() as connection:
            return keys.signed_in(connection, _digest(cookie))

    def sign_out(self, cookie: str) -> None:
        with self._database.transaction() as connection:
            keys.remove_sign_in(connection, _digest(cookie))
