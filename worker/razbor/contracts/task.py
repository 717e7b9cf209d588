"""A task: its questions, what they read, and the models that read it."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidatorFunctionWrapHandler,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from razbor.contracts import limits
from razbor.contracts.options import Words, check_names
from razbor.contracts.policy import NO_RULE, ReviewPolicy
from razbor.contracts.question import (
    BooleanQuestion,
    ChoiceQuestion,
    Columns,
    ExtractionQuestion,
    FormQuestion,
    MatchQuestion,
    OptionQuestion,
    Question,
    ScaleQuestion,
    type_of,
)
from razbor.contracts.registry import RegistryFile
from razbor.contracts.table import ColumnNames, Subject, fold
from razbor.contracts.validation import Name, parse

# Versions and idempotency keys hold digests of definitions, so this order must stay.
_SETTINGS = (
    *("name", "type", "options", "question", "fields", "model", "embedder"),
    *("reads", "review", "scoring", "questions", "column", "text_column"),
)
_SUBJECTS: dict[str, Subject] = {"extraction": "response", "match": "name"}


class Task(BaseModel):
    """`Task(...)` makes the subclass that its `type` names, or a form if it has `questions`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Name
    type: str
    model: Words | None = Field(default=None, description="A Hub id, id@revision, a folder, or `none`.")
    embedder: Words | None = Field(default=None, description="Likewise, for the types with options.")
    text_column: Name | None = Field(default=None, description="In files, if it has no usual header.")
    reads: Columns = Field(
        default=(), max_length=limits.READ_COLUMNS, description="Other columns that count as evidence."
    )
    review: ReviewPolicy = ReviewPolicy()
    scoring: Literal["auto", "exact"] = Field(default="auto", description="`exact` scores every option.")

    _lacks: ClassVar[tuple[str, ...]] = ()

    def __new__(cls, /, **settings: Any) -> "Task":
        return super().__new__(_TYPES.get(_type_of(settings), ChoiceTask) if cls is Task else cls)

    @model_validator(mode="wrap")
    @classmethod
    def _as_its_type(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        if not isinstance(given, Mapping):
            return validate(given)
        if _type_of(given) not in _TYPES:
            raise ValueError("type: one of boolean, choice, scale, extraction and match")
        if cls is Task:
            return _TYPES[_type_of(given)].model_validate(given)
        foreign = {*_SETTINGS, "registry", "wordings"} - cls.model_fields.keys() | {*cls._lacks}
        if strays := [name for name in given if name in foreign and given[name]]:
            raise ValueError(cls._refusal(strays[0], _type_of(given)))
        return validate({name: value for name, value in given.items() if name not in foreign})

    @classmethod
    def _refusal(cls, setting: str, type: str) -> str:
        return f"a task of the type {type} has no `{setting}`"

    @model_validator(mode="after")
    def _reads_no_answers(self) -> Self:
        labels = self._label_columns
        if answers := [column for column in self.reads if fold(column) in labels]:
            raise ValueError(f"`reads` names {answers[0]!r}, which holds a question's answers")
        return self

    @property
    def _label_columns(self) -> list[str]:
        named = (own.columns or (name,) for name, own in self.asked.items())
        return [fold(column) for columns in named for column in columns if column is not None]

    @property
    def subject(self) -> Subject:
        """What its rows are about."""
        return _SUBJECTS.get(self.type, "form" if self.is_form or self.asked[None].columns else "text")

    @property
    def column_names(self) -> ColumnNames:
        """What a reader of its files looks for, if no flag names a column."""
        return ColumnNames(subject=self.subject, usual_text=self.text_column)

    @property
    def asked(self) -> Mapping[str | None, Question]:
        """Its questions in order, by name. The question of a task with no `questions` has no name."""
        assert isinstance(self, Question)
        return {None: self}

    @property
    def is_form(self) -> bool:
        return None not in self.asked

    @property
    def clue_columns(self) -> tuple[str, ...]:
        """`reads`, as a row's clues are named."""
        return tuple(map(fold, self.reads))

    @property
    def registry_file(self) -> RegistryFile | None:
        return None

    def definition(self) -> dict[str, Any]:
        """As a task file would have it. Defaults are left out, so a setting added later changes no digest."""
        given = self.model_dump(mode="json", exclude_defaults=True)
        return {name: given[name] for name in _SETTINGS if name in given}

    def changed(self, **settings: Any) -> "Task":
        return parse(Task, dict(self) | settings, "The task")

    def with_rule(self, **rule: float | None) -> "Task":
        """With `max_error`, `min_confidence` or `budget` in place of every question's own rule."""
        return self.changed(review=dict(self.review) | NO_RULE | rule)


class _TaskWithOptions(OptionQuestion, Task):
    pass


class ChoiceTask(ChoiceQuestion, _TaskWithOptions):
    """Options or a question left out here are taken from each row."""


class BooleanTask(BooleanQuestion, _TaskWithOptions):
    pass


class ScaleTask(ScaleQuestion, _TaskWithOptions):
    pass


class ExtractionTask(ExtractionQuestion, Task):
    _lacks = ("model", "embedder", "reads", "text_column")


class MatchTask(MatchQuestion, Task):
    _lacks = ("embedder", "reads", "text_column")

    # Never stored: the path means nothing on another machine, and the entries live in Postgres.
    registry: SkipJsonSchema[RegistryFile | None] = Field(default=None, exclude=True)

    @property
    def registry_file(self) -> RegistryFile | None:
        return self.registry


class FormTask(Task):
    """Several questions about each row. `review` holds for each question that does not say otherwise."""

    type: Literal["form"] = "form"
    questions: dict[Name, FormQuestion] = Field(min_length=1, max_length=limits.QUESTIONS)

    @classmethod
    def _refusal(cls, setting: str, type: str) -> str:
        return f"a task with `questions` has no `{setting}` of its own. Put it under a question"

    @model_validator(mode="before")
    @classmethod
    def _types_are_the_questions(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and given.get("type", "form") != "form":
            raise ValueError(cls._refusal("type", "form"))
        if isinstance(given, Mapping) and not isinstance(given.get("questions"), Mapping):
            raise ValueError(
                "under `questions`, write each one as `name:` with no dash, and its settings below it"
            )
        if isinstance(given, Mapping):
            check_names(given["questions"], "question", limits.NAME_CHARACTERS)
        return given

    @model_validator(mode="after")
    def _questions_are_apart(self) -> Self:
        if odd := [name for name in self.questions if "=" in name]:
            raise ValueError(f"the question {odd[0]!r} cannot have `=` in its name")
        for names in (self._label_columns, list(map(fold, self.questions))):
            if twice := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"two questions have the same name or `column`: {twice[0]!r}")
        keys = {key for own in self.questions.values() if own.tree for key in own.tree.words}
        if unknown := [key for key in self.review.always if key not in keys]:
            raise ValueError(f"review.always names {unknown[0]!r}, which is no question's key")
        return self

    @property
    def asked(self) -> Mapping[str | None, OptionQuestion]:
        return {name: self._under_the_policy(own) for name, own in self.questions.items()}

    @property
    def is_form(self) -> bool:
        return True

    def _under_the_policy(self, question: OptionQuestion) -> OptionQuestion:
        always = tuple(key for key in self.review.always if question.tree and key in question.tree.words)
        general = self.review.model_copy(update={"always": always})
        return question.model_copy(update={"review": question.review.over(general)})

    def with_rule(self, **rule: float | None) -> Task:
        questions = {
            name: own.model_copy(update={"review": own.review.model_copy(update=NO_RULE)})
            for name, own in self.questions.items()
        }
        return super().with_rule(**rule).changed(questions=questions)


_TYPES: dict[str, type[Task]] = {
    "choice": ChoiceTask,
    "boolean": BooleanTask,
    "scale": ScaleTask,
    "extraction": ExtractionTask,
    "match": MatchTask,
    "form": FormTask,
}


def _type_of(given: Any) -> str:
    return "form" if isinstance(given, Mapping) and "questions" in given else type_of(given)


AnyTask = Annotated[
    Annotated[ChoiceTask, Tag("choice")]
    | Annotated[BooleanTask, Tag("boolean")]
    | Annotated[ScaleTask, Tag("scale")]
    | Annotated[ExtractionTask, Tag("extraction")]
    | Annotated[MatchTask, Tag("match")]
    | Annotated[FormTask, Tag("form")],
    Discriminator(_type_of),
    # Otherwise every error's place would start with the tag.
    BeforeValidator(lambda given: Task.model_validate(given)),
]


def _without_file(task: Task) -> Task:
    if task.registry_file is not None:
        raise ValueError(
            "`registry` names a file, which cannot be sent. Leave it out, and upload the registry"
        )
    return task


SentTask = Annotated[AnyTask, AfterValidator(_without_file)]
"""From another machine. It must not make this one read its own files."""


class TaskVersion(BaseModel):
    """A task as stored, with its models pinned."""

    task: AnyTask
    version: int
    model: str
    embedder: str | None = Field(description="Null until the first fit, unless the task names one.")
    registry: int = Field(
        default=0, description="`match`: a number that grows with each change to the registry."
    )
    warnings: list[str] = []
    published: bool = Field(default=True, description="The task's name means this version.")
    changes: list[str] = Field(
        default=[], description="From the version that was published before this call."
    )
    acceptance: str | None = Field(default=None, description="What those changes do to accepting rows.")
