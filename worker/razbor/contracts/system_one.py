"""The System One protocol: typed questions about one state, answered at once."""

import json
from collections import Counter
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, StringConstraints, model_validator

from razbor.contracts import limits
from razbor.contracts.options import Words
from razbor.contracts.validation import storable

Content = str | dict[str, Any] | list[Any]


def words_of(content: object, depth: int = 0) -> str:
    """What the model reads: structure becomes lines, since braces and quotes only use up its window."""
    if depth > limits.NESTING:
        raise ValueError(f"nested deeper than the limit of {limits.NESTING} levels")
    if isinstance(content, dict):
        return "\n".join(f"{words_of(name)}: {words_of(value, depth + 1)}" for name, value in content.items())
    if isinstance(content, list):
        return "\n".join(words_of(item, depth + 1) for item in content)
    return "" if content is None else storable(str(content)).strip()


def _within(limit: int) -> AfterValidator:
    def check(content: Content) -> Content:
        if len(words_of(content)) > limit:
            raise ValueError(f"longer than the limit of {limit} characters")
        return content

    return AfterValidator(check)


def _filled(content: Content) -> Content:
    if not words_of(content):
        raise ValueError("empty")
    return content


Instructions = Annotated[Content, _within(limits.QUESTION_CHARACTERS)]
Description = Annotated[Content, _within(limits.OPTION_CHARACTERS)]
Id = Annotated[str, StringConstraints(min_length=1, max_length=limits.OPTION_CHARACTERS)]


class NoulAnswer(BaseModel):
    type: Literal["noul"] = "noul"
    noul: float = Field(description="The probability of yes.")


class BooleanAnswer(BaseModel):
    """A noul as Ru-Jev's clients read it."""

    type: Literal["boolean"] = "boolean"
    noul: float
    probability: float


class ChoiceAnswer(BaseModel):
    type: Literal["choice"] = "choice"
    choice: str
    probabilities: dict[str, float]
    confidence: float = Field(description="0 for even probabilities, 1 for certainty.")


class ScoreAnswer(BaseModel):
    type: Literal["score"] = "score"
    score: float = Field(description="The expected level, from 0.")
    legend: dict[str, Content]
    probabilities: dict[str, float]
    confidence: float = Field(description="0 for levels spread as by chance, 1 for certainty.")


class Sides(BaseModel):
    true: Description | None = None
    false: Description | None = None


class NoulQuery(BaseModel):
    type: Literal["noul", "boolean"]
    instructions: Instructions | None = None
    criteria: Sides | None = None

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not (words_of(self.instructions) or self.options()):
            raise ValueError("give instructions, or describe `true` or `false` in criteria")
        return self

    def options(self) -> dict[str, str]:
        sides = self.criteria or Sides()
        described = {"yes": words_of(sides.true), "no": words_of(sides.false)}
        return {key: words for key, words in described.items() if words}

    def answer(self, shares: list[float]) -> NoulAnswer | BooleanAnswer:
        yes = shares[0]
        return NoulAnswer(noul=yes) if self.type == "noul" else BooleanAnswer(noul=yes, probability=yes)


class ChoiceQuery(BaseModel):
    type: Literal["choice"]
    instructions: Instructions | None = None
    criteria: dict[Id, Description | None] = Field(min_length=1, max_length=limits.ROW_OPTIONS)

    def options(self) -> dict[str, str]:
        """The model reads a name only where the description is missing, or does not tell options apart."""
        described = [(storable(name), words_of(content)) for name, content in self.criteria.items()]
        uses = Counter(words for _, words in described)
        return {
            str(place): name if not words else f"{name}: {words}" if uses[words] > 1 else words
            for place, (name, words) in enumerate(described)
        }

    def answer(self, shares: list[float]) -> ChoiceAnswer:
        names, top, even = list(self.criteria), max(shares), 1 / len(shares)
        return ChoiceAnswer(
            choice=names[shares.index(top)],
            probabilities=dict(zip(names, shares, strict=True)),
            confidence=max(0.0, (top - even) / (1 - even)) if even < 1 else 1.0,
        )


class ScoreQuery(BaseModel):
    type: Literal["score"]
    instructions: Instructions | None = None
    criteria: list[Annotated[Description, AfterValidator(_filled)]] = Field(
        min_length=1, max_length=limits.ROW_OPTIONS, description="Levels, lowest first."
    )

    def options(self) -> dict[str, str]:
        return {str(level): words_of(content) for level, content in enumerate(self.criteria)}

    def answer(self, shares: list[float]) -> ScoreAnswer:
        levels, likeliest = range(len(shares)), shares.index(max(shares))
        spread = sum(share * abs(level - likeliest) for level, share in enumerate(shares))
        by_chance = sum(abs(level - levels[-1] / 2) for level in levels) / len(levels)
        return ScoreAnswer(
            score=sum(level * share for level, share in enumerate(shares)),
            legend={str(level): content for level, content in enumerate(self.criteria)},
            probabilities={str(level): share for level, share in enumerate(shares)},
            confidence=max(0.0, 1 - spread / by_chance) if by_chance else 1.0,
        )


Query = Annotated[NoulQuery | ChoiceQuery | ScoreQuery, Field(discriminator="type")]
QueryAnswer = NoulAnswer | BooleanAnswer | ChoiceAnswer | ScoreAnswer


class Call(BaseModel):
    """Other fields are ignored."""

    model: Words | None = Field(default=None, description="`jev-…` and `ru-jev…` mean the default model.")
    state: Annotated[Content, _within(limits.TEXT_CHARACTERS), AfterValidator(_filled)]
    questions: dict[Id, Query] = Field(min_length=1, max_length=limits.CALL_QUESTIONS)
    assets: None = Field(default=None, description="razbor reads text only.")

    @model_validator(mode="before")
    @classmethod
    def _can_be_sent_back(cls, call: Any) -> Any:
        """Ids, names and levels return unchanged, which NaN and half a surrogate pair cannot."""
        try:
            if isinstance(call, dict):
                json.dumps(call.get("questions"), ensure_ascii=False, allow_nan=False).encode()
        except (ValueError, RecursionError):
            raise ValueError("the questions hold NaN, broken Unicode or too deep nesting") from None
        return call


class Usage(BaseModel):
    input_tokens: int = Field(description="All that the model read: the state counts once for each option.")
    output_tokens: int = 0


class Reply(BaseModel):
    model: str
    answers: dict[str, QueryAnswer]
    usage: Usage


class ServedModel(BaseModel):
    name: str
    description: str
    release_date: date = Field(description="razbor does not know it, and gives the day on which it started.")


class ServedModels(BaseModel):
    models: list[ServedModel]
