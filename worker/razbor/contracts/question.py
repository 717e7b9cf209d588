"""A question: what is asked of each row, and when a person must answer it."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    TypeAdapter,
    field_validator,
    model_validator,
)

from razbor.contracts import limits
from razbor.contracts.fields import Fields
from razbor.contracts.options import (
    OWN_WORDING,
    YES_NO,
    Node,
    Options,
    TaskOptions,
    Wording,
    check_names,
    one_or_many,
    refuse_repeats,
)
from razbor.contracts.policy import ReviewPolicy
from razbor.contracts.table import fold
from razbor.contracts.tree import Tree
from razbor.contracts.validation import Name, QuestionText

DecisionType = Literal["boolean", "choice", "scale", "extraction", "match"]


def _each_once(columns: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(map(fold, columns))) < len(columns):
        raise ValueError("a column is named twice")
    return columns


Columns = Annotated[
    tuple[Name, ...],
    BeforeValidator(lambda given: one_or_many(given, "column", limits.NAME_CHARACTERS)),
    AfterValidator(_each_once),
]
_COLUMNS: TypeAdapter[tuple[str, ...]] = TypeAdapter(Columns)


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    type: DecisionType
    review: ReviewPolicy = ReviewPolicy()

    @property
    def tree(self) -> Tree | None:
        """The options that every row has; None if each row brings its own, or the type has none."""
        return None

    @property
    def shared_options(self) -> dict[str, str] | None:
        """The leaves of its `tree`, with the words that models read."""
        return None if self.tree is None else self.tree.leaves

    @property
    def levels(self) -> int:
        return 1 if self.tree is None else self.tree.height

    @property
    def depth(self) -> int:
        """The level that an answer must reach, unless it is a leaf above it."""
        return min(self.review.depth or self.levels, self.levels)

    @property
    def text(self) -> str | None:
        """How it is put to a person, if it has words of its own."""
        return None

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that it names for its labels, from a tree's top level down."""
        return ()

    def header(self, name: str) -> str:
        """Of the column that can hold any of its answers in a labelled file."""
        return self.columns[-1] if self.columns else name

    @property
    def field_names(self) -> list[str]:
        """The parts of an answer that is an object."""
        return []


def _make_a_tree(options: dict[str, str | Node]) -> dict[str, str | Node]:
    Tree(options).check()
    return options


class OptionQuestion(Question):
    options: Annotated[TaskOptions, AfterValidator(_make_a_tree)] | None = Field(
        default=None,
        description="Key to the words that the model reads, or to those with `parent` and `was`.",
    )
    question: QuestionText | None = None
    column: Name | tuple[Name, ...] | None = Field(
        default=None, description="Its column in labelled files, or a tree's columns from the top level down."
    )
    # Never stored: scoring does not read them, and a new version would start with no calibration.
    wordings: dict[Name, Wording] = Field(
        default={}, exclude=True, description="For `train` and `compare`: by name, other words for some keys."
    )

    @property
    def tree(self) -> Tree | None:
        # Kept with the options that it is of, since a copy may have others. The underscore hides it from `dict()`.
        kept: tuple[object, Tree | None] | None = vars(self).get("_tree")
        if kept is None or kept[0] is not self.options:
            kept = vars(self)["_tree"] = self.options, self._new_tree()
        return kept[1]

    def _new_tree(self) -> Tree | None:
        return None if self.options is None else Tree(self.options)

    @property
    def urgent_keys(self) -> tuple[str, ...]:
        """`review.always`, with each branch standing for its leaves."""
        tree, always = self.tree, self.review.always
        return always if tree is None else tuple(leaf for key in always for leaf in tree.leaves_under(key))

    @property
    def text(self) -> str | None:
        return self.question

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,) if isinstance(self.column, str) else self.column or ()

    @field_validator("column", mode="before")
    @classmethod
    def _one_way_to_write(cls, given: object) -> str | tuple[str, ...] | None:
        columns = _COLUMNS.validate_python(given)
        return columns if len(columns) > 1 else next(iter(columns), None)

    @field_validator("wordings", mode="before")
    @classmethod
    def _wordings_have_names(cls, given: object) -> object:
        return check_names(given, "wording", limits.NAME_CHARACTERS)

    @model_validator(mode="after")
    def _always_names_keys(self) -> Self:
        if unknown := [key for key in self.review.always if self.tree and key not in self.tree.words]:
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
            refuse_repeats(list((options | words).values()), f"words in the wording {name!r}")
        return self


class ChoiceQuestion(OptionQuestion):
    type: Literal["choice"] = "choice"


class ScaleQuestion(OptionQuestion):
    type: Literal["scale"]

    @model_validator(mode="after")
    def _is_flat(self) -> Self:
        if self.levels > 1:
            raise ValueError("the levels of a scale have no `parent`")
        return self


class BooleanQuestion(OptionQuestion):
    type: Literal["boolean"]
    options: Options | None = Field(default=None, description="Other words for `yes` and `no`.")  # type: ignore[assignment]

    def _new_tree(self) -> Tree:
        return Tree({key: (self.options or {}).get(key, words) for key, words in YES_NO.items()})

    @model_validator(mode="after")
    def _keys_are_yes_and_no(self) -> Self:
        if self.options and set(self.options) != set(YES_NO):
            raise ValueError("the keys of a boolean task are `yes` and `no`")
        return self


class _QuestionWithNoOptions(Question):
    @model_validator(mode="after")
    def _nothing_is_always_urgent(self) -> Self:
        if self.review.always:
            raise ValueError(f"a task of the type {self.type} has no `review.always`")
        return self


class ExtractionQuestion(_QuestionWithNoOptions):
    type: Literal["extraction"]
    fields: Fields = Field(description="The values to judge.")

    @property
    def field_names(self) -> list[str]:
        return list(self.fields)

    @model_validator(mode="before")
    @classmethod
    def _has_fields(cls, given: object) -> object:
        if isinstance(given, Mapping) and not given.get("fields"):
            raise ValueError("a task of the type extraction needs `fields`")
        return given


class MatchQuestion(_QuestionWithNoOptions):
    type: Literal["match"]


def type_of(given: Any) -> str:
    return str(given.get("type", "choice") if isinstance(given, Mapping) else getattr(given, "type", ""))


_IN_FORMS: dict[str, type[OptionQuestion]] = {
    "choice": ChoiceQuestion,
    "boolean": BooleanQuestion,
    "scale": ScaleQuestion,
}


def _of_a_form(given: object) -> OptionQuestion:
    if not isinstance(given, Mapping | OptionQuestion):
        raise ValueError(
            "write the question's settings, such as `options:`, on indented lines under its name"
        )
    if type_of(given) not in _IN_FORMS:
        raise ValueError(f"a question's type is choice, boolean or scale, not {type_of(given)[:40]!r}")
    if whole := [
        name for name in ("model", "embedder", "text_column", "reads", "scoring") if name in dict(given)
    ]:
        raise ValueError(f"`{whole[0]}` holds for the whole task. Put it beside `questions`")
    question = _IN_FORMS[type_of(given)].model_validate(given)
    if question.shared_options is None:
        raise ValueError("it needs `options`")
    if question.type == "boolean" and question.question is None:
        raise ValueError("it needs a `question` to answer yes or no")
    return question


FormQuestion = Annotated[
    Annotated[ChoiceQuestion, Tag("choice")]
    | Annotated[BooleanQuestion, Tag("boolean")]
    | Annotated[ScaleQuestion, Tag("scale")],
    Discriminator(type_of),
    BeforeValidator(_of_a_form),
]
