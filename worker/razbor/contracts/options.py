"""The options of a question: keys, and the words that the model reads."""

from collections import Counter
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, StringConstraints

from razbor.contracts import limits
from razbor.contracts.validation import as_text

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


def _keyed(options: object) -> object:
    if isinstance(options, list | tuple):
        words = [as_text(option) for option in options]
        if not all(isinstance(option, str) for option in words):
            raise ValueError("a list of options holds plain texts; for keys, write `key: words` with no dash")
        options = dict.fromkeys(words)
        if len(options) < len(words):
            refuse_repeats([str(option) for option in words], "words")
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
    refuse_repeats(list(options.values()), "words")
    return options


Options = Annotated[
    dict[Words, Words],
    BeforeValidator(_keyed, json_schema_input_type=dict[str, str | None] | list[str]),
    AfterValidator(_distinct),
]
