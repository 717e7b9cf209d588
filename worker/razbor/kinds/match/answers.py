"""Answers that are an id in the task's registry."""

from collections.abc import Collection

from sqlalchemy import Connection

from razbor.contracts.options import NONE, NONE_WORDS, Options
from razbor.contracts.result import Answer, Details
from razbor.contracts.review import ReviewOption
from razbor.kinds.answer import AnswerType, Offer
from razbor.store.catalog import registry
from razbor.store.ledger.decisions import Decision


class RegistryId(AnswerType):
    def parse(self, given: Answer, own: Options | None, proposed: str | None = None) -> str | None:
        if not isinstance(given, str):
            return None
        return NONE if given.casefold() in NONE_WORDS else given

    def how_to_answer(self, own: Options | None) -> str:
        return "An answer is an id in the task's registry, or `none` for a name that is not in it."

    def unknown(self, connection: Connection, task_id: int, answers: Collection[str]) -> set[str]:
        return set(answers) - {NONE} - registry.added_at(connection, task_id, answers).keys()

    def category(self, answer: str) -> str:
        return NONE if answer == NONE else "match"

    def meaning(self) -> object:
        return "an id"

    def details(self, decision: Decision, own: Options | None) -> Details:
        keys = decision.keys
        return {"probabilities": dict(zip(keys, decision.probabilities or (), strict=True)) if keys else None}

    def offer(
        self, connection: Connection, task_id: int, decision: Decision, own: Options | None, *, blind: bool
    ) -> Offer:
        shares = self.details(decision, own)["probabilities"] or {}
        options = [
            ReviewOption(
                key=entry.id,
                words=" / ".join(entry.names),
                probability=None if blind else shares[entry.id],
                columns=entry.columns,
            )
            for entry in registry.entries(connection, task_id, list(shares))
        ]
        return Offer(sorted(options, key=lambda option: option.words) if blind else options)
