"""Answers that are an object with each field's value."""

from contextlib import suppress
from typing import Any

from sqlalchemy import Connection

from razbor.contracts.nesting import too_deep
from razbor.contracts.options import Options
from razbor.contracts.question import ExtractionQuestion
from razbor.contracts.result import Answer, Details
from razbor.contracts.review import ReviewField
from razbor.kinds.answer import AnswerType, Offer
from razbor.kinds.extraction.values import MISSING, decoded, encoded, pick, same, squeezed
from razbor.store.ledger.decisions import Decision


class FieldValuesAnswer(AnswerType):
    """A decision's probabilities are the fields' confidences."""

    def __init__(self, question: ExtractionQuestion) -> None:
        self.names = list(question.fields)

    def parse(self, given: Answer, own: Options | None, proposed: str | None = None) -> str | None:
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

    def meaning(self) -> object:
        return set(self.names)

    def details(self, decision: Decision, own: Options | None) -> Details:
        values = self.shown(decision.choice)
        fields = values and {
            name: {"value": values[name], "confidence": confidence}
            for name, confidence in zip(self.names, decision.probabilities or (), strict=True)
        }
        return {"probabilities": None, "fields": fields}

    def offer(
        self, connection: Connection, task_id: int, decision: Decision, own: Options | None, *, blind: bool
    ) -> Offer:
        """An audit still shows the values, or it would take many times as long."""
        found = self.details(decision, own)["fields"] or {
            name: {"value": None, "confidence": None} for name in self.names
        }
        fields = [
            ReviewField(name=name, value=field["value"], confidence=None if blind else field["confidence"])
            for name, field in found.items()
        ]
        return Offer(fields=sorted(fields, key=lambda field: field.confidence or 0))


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
