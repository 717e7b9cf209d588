"""Who may use the HTTP API and the desk, and which rows they reach."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, Field

from razbor.contracts.options import Words
from razbor.contracts.validation import Name

Role = Literal["producer", "reader", "reviewer", "admin"]


class Route(NamedTuple):
    """The rows that have this answer to this question."""

    question: str | None
    key: str

    def __str__(self) -> str:
        return self.key if self.question is None else f"{self.question}={self.key}"


@dataclass(frozen=True)
class Reach:
    """The rows that a caller may learn of. By default, all."""

    tasks: tuple[str, ...] | None = None
    sender: str | None = None
    """Only the jobs that were sent under this name."""
    routes: tuple[Route, ...] = ()
    """Only the rows that are on each of these."""

    @property
    def rows_only(self) -> bool:
        """It learns nothing of a job but those rows: not its counts, nor its idempotency key."""
        return bool(self.routes)

    @property
    def has_every_row(self) -> bool:
        return self.tasks is None and self.sender is None and not self.routes

    def covers(self, task: str) -> bool:
        return self.tasks is None or task in self.tasks

    def on(self, route: Route | None) -> Self:
        return self if route is None else replace(self, routes=(*self.routes, route))


EVERYTHING = Reach()


class Caller(BaseModel):
    """The holder of a key. The name is recorded with every answer and correction."""

    name: Name
    role: Role
    tasks: tuple[Name, ...] | None = Field(default=None, description="The only tasks that it knows.")
    question: Name | None = None
    answer: Words | None = Field(default=None, description="A reader gets only the rows with this answer.")
    own_jobs: bool = Field(default=False, description="It reads only the jobs sent under its name.")

    def acts_as(self, *roles: Role) -> bool:
        return self.role in (*roles, "admin")

    @property
    def route(self) -> Route | None:
        return None if self.answer is None else Route(self.question, self.answer)

    @property
    def reach(self) -> Reach:
        sender = self.name if self.own_jobs else None
        return Reach(self.tasks, sender).on(self.route)


class Key(Caller):
    created_at: datetime
    revoked_at: datetime | None
