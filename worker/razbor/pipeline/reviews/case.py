"""One row with its decisions, and what a person's answers do to them."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, Self

from sqlalchemy import Connection

from razbor.contracts.errors import InputError
from razbor.contracts.result import Answer, EventType, Reason
from razbor.contracts.table import fold
from razbor.contracts.validation import as_text
from razbor.kinds.catalog import answer_type
from razbor.labels.facts import Fact, fact_about
from razbor.store import notices
from razbor.store.catalog import tasks
from razbor.store.catalog.tasks import Version
from razbor.store.learning import labels
from razbor.store.ledger import decisions, feed, jobs, rows, transitions
from razbor.store.ledger.decisions import Decision
from razbor.store.ledger.places import Place
from razbor.store.ledger.rows import StoredRow
from razbor.store.reviewing.reviews import Replaced


@dataclass(frozen=True)
class Case:
    version: Version
    job_id: int
    row: StoredRow
    decisions: list[Decision]
    """By slot."""

    @classmethod
    def load(cls, connection: Connection, version_id: int, job_id: int, position: int) -> Self:
        version, row = tasks.version(connection, version_id), rows.one(connection, job_id, position)
        return cls(version, job_id, row, decisions.of_row(connection, job_id, position))

    @property
    def open_slots(self) -> list[int]:
        return [own.slot for own in self.decisions if own.state == "review"]

    def is_hurried(self, slot: int) -> bool:
        """Whether another question has put the row further ahead in the queue than this one would."""
        ranks = [own.rank for own in self.decisions if own.rank is not None]
        return min(ranks, default=None) != self.decisions[slot].rank

    def slot_named(self, name: str) -> int:
        for learner in self.version.learners:
            if learner.name is not None and fold(learner.name) == fold(name):
                return learner.slot
        if not self.version.task.is_form:
            raise InputError("The task has no `questions`, so name none.")
        raise InputError(f"There is no question {name[:80]!r}. The questions are: {self._names}.")

    @property
    def _names(self) -> str:
        return ", ".join(learner.name or "" for learner in self.version.learners)

    def parse(self, connection: Connection, given: Answer, meant: Sequence[int]) -> dict[int, str]:
        """By slot, what to store. In a form, an answer that names no question is to the only one that is `meant`."""
        if not self.version.task.is_form:
            return {0: self._key(connection, 0, given)}
        given = self._by_question(given) if isinstance(given, str) else given
        if isinstance(given, str) and len(set(meant)) == 1:
            return {meant[0]: self._key(connection, meant[0], given)}
        if isinstance(given, str) or not given:
            raise InputError(f"Say which question each answer is to. The questions are: {self._names}.")
        slots = {self.slot_named(str(name)): as_text(own) for name, own in given.items()}
        return {
            slot: self._key(connection, slot, own.strip() if isinstance(own, str) else "")
            for slot, own in sorted(slots.items())
        }

    def _by_question(self, typed: str) -> Answer:
        """A command line gives answers by question as JSON, or one of them as QUESTION=KEY."""
        if typed.startswith("{"):
            with suppress(ValueError, RecursionError):
                return dict(json.loads(typed))
        name, equals, key = typed.partition("=")
        named = equals and any(fold(own.name or "") == fold(name) for own in self.version.learners)
        return {name: key} if named else typed

    def _key(self, connection: Connection, slot: int, given: Answer) -> str:
        learner, decision = self.version.learners[slot], self.decisions[slot]
        answer = answer_type(learner.question)
        key = answer.parse(given, self.row.options, decision.answer or decision.choice)
        if key is None or answer.unknown(connection, self.version.task_id, [key]):
            to = "" if learner.name is None else f" to {learner.name!r}"
            if not self.version.published:
                to += f" in version {self.version.number}, which the row's job keeps"
            raise InputError(
                f"{str(given)[:80]!r} is not one of the answers{to}. {answer.how_to_answer(self.row.options)}"
            )
        return key

    def shown(self, keys: Mapping[int, str]) -> Answer:
        learners = self.version.learners
        shown = {
            learners[slot].name: answer_type(learners[slot].question).shown(key) or key
            for slot, key in keys.items()
        }
        return shown[None] if None in shown else {str(name): own for name, own in shown.items()}


class Changes:
    """A person's changes to one row. `publish` ends them, with their facts and their events."""

    def __init__(
        self, connection: Connection, case: Case, by: str | None, comment: str | None = None
    ) -> None:
        self._connection, self._case, self._by, self._comment = connection, case, by, comment
        self._facts: list[Fact] = []
        self._events: defaultdict[EventType, list[Place]] = defaultdict(list)

    def _place(self, slot: int) -> Place:
        return Place(self._case.row.position, slot)

    def settle(self, slot: int, key: str, move: Literal["answer", "correct"]) -> None:
        case, decision = self._case, self._case.decisions[slot]
        transitions.settle(self._connection, move, case.job_id, self._place(slot), "reviewed", key)
        self._events["reviewed" if move == "answer" else "corrected"].append(self._place(slot))
        if not (case.row.text or case.row.parsed):
            return
        if move == "correct" or decision.reason == Reason.RETURNED:
            fact = fact_about(case.row, key, "correction", blind=False, chance=0)
        else:
            fact = fact_about(case.row, key, "review", blind=decision.blind, chance=decision.chance)
            fact = fact._replace(reason=decision.reason, pool=decision.pool, lot=decision.lot)
            if decision.lot is not None and case.is_hurried(slot):
                # It came out of its pool's random order, like an urgent one. A recalled one must keep its reason.
                fact = (
                    fact._replace(chance=0)
                    if fact.reason == Reason.RECALLED
                    else fact._replace(reason=Reason.URGENT)
                )
        self._facts.append(fact._replace(slot=slot, question_id=case.version.learners[slot].question_id))

    def send_back(self, slot: int) -> None:
        transitions.send_back(self._connection, self._case.job_id, self._place(slot), self._case.version.id)
        labels.remove(self._connection, self._case.job_id, self._place(slot))
        self._events["review"].append(self._place(slot))

    def undo(self, replaced: Sequence[Replaced]) -> None:
        """Back to what each decision was before the first of these answers."""
        times = Counter(own.slot for own in replaced)
        for slot, state, answer in {own.slot: own for own in reversed(replaced)}.values():
            transitions.settle(self._connection, "undo", self._case.job_id, self._place(slot), state, answer)
            labels.remove(self._connection, self._case.job_id, self._place(slot), times[slot])
            self._events["undone"].append(self._place(slot))

    def publish(self) -> None:
        connection, case = self._connection, self._case
        if self._facts:
            sent = jobs.by_id(connection, case.job_id).created_at
            facts = [
                fact._replace(
                    author=self._by,
                    dated=sent,
                    version_id=case.version.id,
                    job_id=case.job_id,
                    position=case.row.position,
                )
                for fact in self._facts
            ]
            labels.add(connection, case.version.task_id, facts)
        labels.note_changes(connection, case.version.task_id)
        notices.send(connection)
        for event_type, places in self._events.items():
            feed.publish(connection, case.job_id, sorted(places), event_type, self._by, self._comment)
