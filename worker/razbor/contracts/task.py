"""A task: the question, its options, the model and the review policy."""

from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from razbor.contracts import limits
from razbor.contracts.fields import Fields
from razbor.contracts.registry import RegistryFile
from razbor.contracts.validation import Name, QuestionText, as_text

DecisionType = Literal["boolean", "choice", "scale", "extraction", "match"]

NONE = "none"
"""The answer "none of these". A task with an option of this key has made it an ordinary option."""
NONE_WORDS = (NONE, "none of these", "ничего из перечисленного")
YES_NO = {"yes": "да", "no": "нет"}
OWN_WORDING = "options"
"""The name of the wording that a task scores with."""
DEFAULT_MAX_ERROR = 0.05
DEFAULT_AUDIT = 0.02
_OPTION_SETTINGS = {"options", "question", "model", "review.always"}
_SETTINGS = {"extraction": {"fields"}, "match": {"registry", "model"}}

Words = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.OPTION_CHARACTERS),
    BeforeValidator(as_text),
]


def _refuse_repeats(texts: list[str], what: str) -> None:
    repeated = [text for text, count in Counter(text.casefold() for text in texts).items() if count > 1]
    if repeated:
        raise ValueError(f"two options have the same {what}, {repeated[0]!r}")


def _keyed(options: object) -> object:
    if isinstance(options, list | tuple):
        words = [as_text(option) for option in options]
        if not all(isinstance(option, str) for option in words):
            raise ValueError("a list of options holds plain texts; for keys, write `key: words` with no dash")
        options = dict.fromkeys(words)
        if len(options) < len(words):
            _refuse_repeats([str(option) for option in words], "words")
    if not isinstance(options, dict):
        return options
    if len(options) > limits.OPTIONS:
        raise ValueError(f"there are {len(options)} options and the limit is {limits.OPTIONS}")
    if len({str(as_text(key)).strip() for key in options}) < len(options):
        raise ValueError("two options have the same key")
    return {key: key if words is None else words for key, words in options.items()}


def _distinct(options: dict[str, str]) -> dict[str, str]:
    if len(options) < 2:
        raise ValueError("there must be at least two options")
    _refuse_repeats(list(options.values()), "words")
    return options


Options = Annotated[
    dict[Words, Words],
    BeforeValidator(_keyed, json_schema_input_type=dict[str, str | None] | list[str]),
    AfterValidator(_distinct),
]


class ReviewPolicy(BaseModel):
    """Which rows a person sees. With no rule given, `max_error` is 0.05."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    max_error: float | None = Field(default=None, gt=0, lt=1, description="Error allowed in accepted rows.")
    min_confidence: float | None = Field(default=None, ge=0, le=1, description="A plain threshold.")
    budget: float | None = Field(default=None, ge=0, le=1, description="The riskiest share to review.")
    audit: float | None = Field(default=None, ge=0, le=1, description="The share reviewed at random.")
    always: tuple[Words, ...] = Field(default=(), description="Keys that are urgent if even plausible.")
    watch: tuple[Words, ...] = Field(
        default=(), max_length=limits.WATCHED, description="Words that make a row urgent, in any form."
    )

    @field_validator("always", "watch", mode="before")
    @classmethod
    def _one_or_many(cls, keys: object) -> object:
        return (keys,) if isinstance(keys, str) else keys or ()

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


class Task(BaseModel):
    """A question to decide. Options or a question left out here are taken from each row."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Name
    type: DecisionType = "choice"
    options: Options | None = Field(default=None, description="Key to the words that the model reads.")
    question: QuestionText | None = None
    fields: Fields | None = Field(default=None, description="`extraction`: the values to judge.")
    # Never stored: the path means nothing on another machine, and the entries live in Postgres.
    registry: SkipJsonSchema[RegistryFile | None] = Field(default=None, exclude=True)
    model: Words | None = Field(default=None, description="A Hub id, id@revision, or a folder.")
    review: ReviewPolicy = ReviewPolicy()
    scoring: Literal["auto", "exact"] = Field(default="auto", description="`exact` scores every option.")
    # Never stored: scoring does not read them, and a new version would start with no calibration.
    wordings: dict[Name, dict[Words, Words]] = Field(
        default={}, exclude=True, description="For `train` and `compare`: by name, other words for some keys."
    )

    @field_validator("review", mode="before")
    @classmethod
    def _empty_review(cls, review: object) -> object:
        return {} if review is None else review

    @model_validator(mode="after")
    def _settings_suit_the_type(self) -> Self:
        given = {name: getattr(self, name) for name in ("options", "question", "fields", "registry", "model")}
        given["review.always"] = self.review.always
        allowed = _SETTINGS.get(self.type, _OPTION_SETTINGS)
        if strays := [name for name, value in given.items() if value and name not in allowed]:
            raise ValueError(f"a task of the type {self.type} has no `{strays[0]}`")
        if self.type == "extraction" and not self.fields:
            raise ValueError("a task of the type extraction needs `fields`")
        return self

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.type == "boolean" and self.options and set(self.options) != set(YES_NO):
            raise ValueError("the keys of a boolean task are `yes` and `no`")
        keys = self.shared_options
        unknown = [key for key in self.review.always if keys and key not in keys]
        if unknown:
            raise ValueError(f"review.always names {unknown[0]!r}, which is not an option's key")
        return self

    @model_validator(mode="after")
    def _wordings_fit(self) -> Self:
        options = self.shared_options or {}
        for name, words in self.wordings.items():
            if name == OWN_WORDING:
                raise ValueError(f"the task's own wording is named {name!r}, so no other can be")
            if unknown := [key for key in words if key not in options]:
                raise ValueError(f"the wording {name!r} names {unknown[0]!r}, which is not an option's key")
            _refuse_repeats(list((options | words).values()), f"words in the wording {name!r}")
        return self

    @property
    def shared_options(self) -> dict[str, str] | None:
        """The options that every row has, or None if each row brings its own."""
        if self.type == "boolean":
            return {key: (self.options or YES_NO)[key] for key in YES_NO}
        return self.options


def _without_file(task: Task) -> Task:
    if task.registry is not None:
        raise ValueError(
            "`registry` names a file, which cannot be sent. Leave it out, and upload the registry"
        )
    return task


SentTask = Annotated[Task, AfterValidator(_without_file)]
"""From another machine. It must not make this one read its own files."""


class TaskVersion(BaseModel):
    """A task as stored, with its model pinned."""

    task: Task
    version: int
    model: str
    registry: int = Field(
        default=0, description="`match`: a number that grows with each change to the registry."
    )
    warnings: list[str] = []
    published: bool = Field(default=True, description="The task's name means this version.")
    changes: list[str] = Field(
        default=[], description="From the version that was published before this call."
    )
    acceptance: str | None = Field(default=None, description="What those changes do to accepting rows.")
