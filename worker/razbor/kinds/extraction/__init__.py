"""`extraction`: which of the values that a language model read from a document need a person."""

from collections.abc import Mapping
from contextlib import suppress
from hashlib import blake2b
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection

from razbor.contracts.errors import InputError
from razbor.contracts.model import LOGPROBS
from razbor.contracts.nesting import too_deep
from razbor.contracts.result import Answer
from razbor.contracts.review import ReviewField
from razbor.contracts.row import Reading, Row
from razbor.contracts.validation import as_text
from razbor.kinds.extraction.completion import read_completion
from razbor.kinds.extraction.values import MISSING, decoded, encoded, pick, same, squeezed
from razbor.kinds.kind import Kind, Options
from razbor.store.catalog.tasks import Version
from razbor.store.database import Database
from razbor.store.learning.calibrations import Fitted
from razbor.store.ledger.decisions import StoredResult

if TYPE_CHECKING:
    from razbor.kinds.judge import Fit, Judge, Lesson

_NOT_DISTORTED = {"", "false", "no", "0", "0.0", "нет", "ложь"}


class Extraction(Kind):
    """An answer is an object with each field's value. A result's probabilities are the fields' confidences."""

    subject = "response"
    built_in = LOGPROBS

    @property
    def names(self) -> list[str]:
        return list(self.task.fields or ())

    def own_fields(self) -> tuple[str, ...]:
        return ("response",)

    def read(self, row: Row) -> Reading:
        if row.response is None:
            raise InputError("no response: each row needs the chat completion that its values came in")
        reading = read_completion(row.response)
        # Not the log-probabilities, which a server never gives twice alike.
        said = f"{reading.get('fault')} {squeezed(reading.get('json', ''))}"
        return reading | {"identity": blake2b(said.encode(), digest_size=16).hexdigest()}

    def trains_only(self, cells: Mapping[str, Any]) -> bool:
        marks = (cell for name, cell in cells.items() if squeezed(name) == "distorted")
        return any(squeezed(str(as_text(mark) or "")) not in _NOT_DISTORTED for mark in marks)

    def answer(self, given: Answer, own: Options | None, proposed: str | None = None) -> str | None:
        """Over a `proposed` answer, the fields to correct are enough. A label has to give them all."""
        values = _parsed(given) if isinstance(given, str) else given
        if not isinstance(values, dict) or too_deep(values):
            return None
        found = {name: pick(values, name) for name in self.names}
        if proposed is not None:
            used = {
                name if name in values else name.partition(".")[0]
                for name in found
                if found[name] is not MISSING
            }
            if values.keys() - used:
                return None
            found = {name: _corrected(old, found[name]) for name, old in decoded(proposed).items()}
        return None if any(value is MISSING for value in found.values()) else encoded(found)

    def how_to_answer(self, own: Options | None) -> str:
        return f"An answer is a JSON object with the fields {', '.join(self.names)}; null for one that is absent."

    def agrees(self, choice: str, answer: str) -> bool:
        if choice == answer:
            return True
        right = decoded(answer)
        return all(same(value, right[name]) for name, value in decoded(choice).items() if name in right)

    def shown(self, stored: str | None) -> dict[str, Any] | None:
        return None if stored is None else decoded(stored)

    def asked(self) -> object:
        return set(self.names)

    def outcome(self, result: StoredResult) -> dict[str, Any]:
        values = self.shown(result.choice)
        fields = values and {
            name: {"value": values[name], "confidence": confidence}
            for name, confidence in zip(self.names, result.probabilities or (), strict=True)
        }
        return {"choice": values, "confidence": result.confidence, "probabilities": None, "fields": fields}

    def offer(
        self, connection: Connection, task_id: int, result: StoredResult, *, blind: bool
    ) -> dict[str, Any]:
        """An audit still shows the values, or it would take many times as long."""
        found = self.outcome(result)["fields"] or {
            name: {"value": None, "confidence": None} for name in self.names
        }
        fields = [
            ReviewField(name=name, value=own["value"], confidence=None if blind else own["confidence"])
            for name, own in found.items()
        ]
        return {"fields": sorted(fields, key=lambda field: field.confidence or 0)}

    def columns(self, cells: dict[str, Any]) -> dict[str, Any]:
        return {name: cell for name, cell in cells.items() if squeezed(name) != "response"}

    def judge(self, database: Database, version: Version, fitted: Fitted | None) -> "Judge":
        from razbor.kinds.extraction.judge import FieldJudge

        return FieldJudge(self.task, fitted)

    def fit(self, database: Database, version: Version, lesson: "Lesson") -> "Fit":
        from razbor.kinds.extraction.fit import fit_fields

        return fit_fields(self.task, lesson.labels)


def _parsed(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return decoded(text)
    return MISSING


def _corrected(old: Any, new: Any) -> Any:
    """What is typed in place of a number, a list or the like keeps that type if it can."""
    if new is MISSING:
        return old
    if isinstance(new, str) and old is not None and not isinstance(old, str):
        parsed = _parsed(squeezed(new).replace(",", ".") if type(old) in (int, float) else new)
        return new if parsed is MISSING or too_deep([parsed]) else parsed
    return new
