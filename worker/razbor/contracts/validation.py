"""Field types that the contracts share, and validation errors in plain words."""

import re
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, StringConstraints, ValidationError

from razbor.contracts import limits
from razbor.contracts.errors import InputError

Model = TypeVar("Model", bound=BaseModel)

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_ERRORS_SHOWN = 5


def storable(text: str) -> str:
    """Replace what Postgres refuses: NUL and lone surrogates."""
    return _UNSTORABLE.sub("\ufffd", text)


def as_text(value: object) -> object:
    """Numbers and booleans where text is expected, as JSON and Python callers give them."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float):
        return str(value)
    return storable(value) if isinstance(value, str) else value


Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.NAME_CHARACTERS),
    BeforeValidator(as_text),
]
QuestionText = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=limits.QUESTION_CHARACTERS),
    BeforeValidator(as_text),
]


def explain(error: ValidationError) -> str:
    """Name the fields and their faults, leaving out the values: they may be a citizen's text."""
    faults = []
    for fault in error.errors()[:_ERRORS_SHOWN]:
        place = ".".join(str(step) for step in fault["loc"])
        message = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            message = "no such field"
        faults.append(f"{place}: {message}" if place else message)
    return storable("; ".join(faults))


def parse(model: type[Model], data: object, what: str) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise InputError(f"{what} is not valid: {explain(error)}.") from None
