"""Which rows a person sees."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from razbor.contracts import limits
from razbor.contracts.options import Keys

DEFAULT_MAX_ERROR = 0.05
DEFAULT_AUDIT = 0.02
NO_RULE = dict.fromkeys(("max_error", "min_confidence", "budget"))


class ReviewPolicy(BaseModel):
    """Which rows a person sees. With no rule given, `max_error` is 0.05."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    max_error: float | None = Field(default=None, gt=0, lt=1, description="Error allowed in accepted rows.")
    min_confidence: float | None = Field(default=None, ge=0, le=1, description="A plain threshold.")
    budget: float | None = Field(default=None, ge=0, le=1, description="The riskiest share to review.")
    audit: float | None = Field(default=None, ge=0, le=1, description="The share reviewed at random.")
    depth: int | None = Field(
        default=None, ge=1, le=limits.TREE_LEVELS, description="In a tree, an answer this deep is enough."
    )
    always: Keys = Field(default=(), description="Keys that are urgent if even plausible.")
    watch: Keys = Field(
        default=(), max_length=limits.WATCHED, description="Words that make a row urgent, in any form."
    )

    @model_validator(mode="before")
    @classmethod
    def _empty(cls, review: object) -> object:
        return {} if review is None else review

    @field_validator("watch")
    @classmethod
    def _plain_words(cls, phrases: tuple[str, ...]) -> tuple[str, ...]:
        for phrase in phrases:
            if not any(map(str.isalnum, phrase)):
                raise ValueError(f"{phrase!r} has no word to watch for")
            if "*" in phrase:
                raise ValueError(
                    f"{phrase!r} needs no `*`. Write whole words; their other forms are found too"
                )
            if any(mark in phrase for mark in ",;|"):
                raise ValueError(
                    f"{phrase!r} would be read as one phrase. Write a list: [пожар, без сознания]"
                )
        return phrases

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if sum(rule is not None for rule in (self.max_error, self.min_confidence, self.budget)) > 1:
            raise ValueError("give only one of max_error, min_confidence and budget")
        return self

    @property
    def target(self) -> float | None:
        """The error rate that razbor stands behind, if that is the rule."""
        if self.min_confidence is None and self.budget is None:
            return self.max_error or DEFAULT_MAX_ERROR
        return None

    @property
    def rule(self) -> str:
        """As a task file would say it."""
        rules = {"max_error": self.target, "min_confidence": self.min_confidence, "budget": self.budget}
        return next(f"{name}: {value:g}" for name, value in rules.items() if value is not None)

    @property
    def audit_share(self) -> float:
        if self.audit is not None:
            return self.audit
        return DEFAULT_AUDIT if self.target else 0.0

    def over(self, general: Self) -> Self:
        """This policy, with a general one's settings wherever it has none."""
        own = {name: value for name, value in self if value not in (None, ())}
        return general.model_copy(update=own if own.keys().isdisjoint(NO_RULE) else NO_RULE | own)
