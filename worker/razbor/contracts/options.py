"""The options of a question: keys, and the words that the model reads."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Annotated

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    TypeAdapter,
    ValidationError,
)

from razbor.contracts import limits
from razbor.contracts.validation import as_text, explain

NONE = "none"
"""The answer "none of these". A task with an option of this key has made it an ordinary option."""
NONE_WORDS = (NONE, "none of these", "ничего из перечисленного")
YES_NO = {"yes": "да", "no": "нет"}
OWN_WORDING = "options"
"""The name of the wording that a task scores with."""

Words = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.OPTION_CHARACTERS),
    BeforeValidator(as_text),
]


def refuse_repeats(texts: list[str], what: str) -> None:
    repeated = [text for text, count in Counter(text.casefold() for text in texts).items() if count > 1]
    if repeated:
        raise ValueError(f"two options have the same {what}, {repeated[0]!r}")


def _is_blank(given: object) -> bool:
    return given is None or (isinstance(given, str) and not given.strip())


def check_names(given: object, what: str, most: int = limits.OPTION_CHARACTERS) -> object:
    """Of a list's items or a mapping's keys. pydantic would name a blank one by nothing, and a long one in full."""
    for number, name in enumerate(given if isinstance(given, Mapping | list | tuple) else (), 1):
        if _is_blank(name):
            raise ValueError(f"{what} number {number} is blank. Remove it, or give it a name")
        if isinstance(name, str) and len(name.strip()) > most:
            raise ValueError(f"the {what} {name[:40]!r}… has over {most:,} characters. Shorten it")
    return given


def one_or_many(given: object, what: str = "item", most: int = limits.OPTION_CHARACTERS) -> object:
    listed = (given,) if isinstance(given, str | int | float) else given or ()
    return check_names(listed, what, most)


Keys = Annotated[tuple[Words, ...], BeforeValidator(lambda given: one_or_many(given))]


class Node(BaseModel):
    """An option with more than its words."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    words: Words = Field(description="By default, its key.")
    parent: Words | None = Field(default=None, description="The key of the option that it lies under.")
    was: Keys = Field(default=(), description="The keys that it replaces. Their labels become its own.")


def _keyed(options: object, most: int) -> object:
    if isinstance(options, list | tuple):
        words = [as_text(option) for option in options]
        if not all(isinstance(option, str | None) for option in words):
            raise ValueError("a list of options holds plain texts; for keys, write `key: words` with no dash")
        check_names(words, "option")
        options = dict.fromkeys(words)
        if len(options) < len(words):
            refuse_repeats([str(option) for option in words], "words")
    if not isinstance(options, dict):
        return options
    if len(options) > most:
        raise ValueError(f"there are {len(options):,} options and the limit is {most:,}")
    check_names(options, "option")
    if len({str(as_text(key)).strip() for key in options}) < len(options):
        raise ValueError("two options have the same key")
    return {key: key if _is_blank(words) else words for key, words in options.items()}


def _distinct(options: dict[str, str]) -> dict[str, str]:
    if len(options) < 2:
        raise ValueError("there must be at least two options")
    refuse_repeats(list(options.values()), "words")
    return options


Options = Annotated[
    dict[Words, Words],
    BeforeValidator(
        partial(_keyed, most=limits.ROW_OPTIONS), json_schema_input_type=dict[str, str | None] | list[str]
    ),
    AfterValidator(_distinct),
]
"""A flat list, as a row may bring it."""

_WORDS: TypeAdapter[str] = TypeAdapter(Words)


def _nodes(options: object) -> object:
    if isinstance(options, str):
        raise ValueError(
            "write a list, or `key: words` on each line. Only a task file can name a table, such as options.csv"
        )
    keyed = _keyed(options, limits.OPTIONS)
    return {key: _node(key, own) for key, own in keyed.items()} if isinstance(keyed, dict) else keyed


def _node(key: object, given: object) -> str | Node:
    """Plain words where there is nothing more, so that both ways of writing them give one version."""
    try:
        if isinstance(given, list | tuple):
            raise ValueError(f"{str(key)[:80]!r} has a list. To put options under it, give each a `parent`")
        if not isinstance(given, Mapping | Node):
            return _WORDS.validate_python(given)
        filled = {name: own for name, own in dict(given).items() if not _is_blank(own)}
        node = Node.model_validate({"words": key} | filled)
    except ValidationError as error:
        raise ValueError(f"{str(key)[:80]!r}: {explain(error)}") from None
    return node if node.parent or node.was else node.words


def _has_words(wording: object) -> object:
    if isinstance(wording, Mapping) and (blank := [key for key in wording if _is_blank(wording[key])]):
        raise ValueError(f"{str(blank[0])[:80]!r} has no words. Give it some, or leave it out")
    return check_names(wording, "key")


Wording = Annotated[dict[Words, Words], BeforeValidator(_has_words)]

TaskOptions = Annotated[
    dict[Words, Words | Node],
    BeforeValidator(_nodes, json_schema_input_type=dict[str, str | Node | None] | list[str]),
]
