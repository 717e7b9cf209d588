"""The fields of an `extraction` task."""

from collections.abc import Callable
from functools import lru_cache
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator
from pydantic_core import SchemaError, SchemaValidator, core_schema

from razbor.contracts import limits
from razbor.contracts.validation import Name


@lru_cache(maxsize=256)
def matcher(pattern: str) -> Callable[[str], bool]:
    """Pydantic's engine takes linear time, so that no pattern can hang a worker."""
    return SchemaValidator(core_schema.str_schema(pattern=f"^(?:{pattern})$")).isinstance_python


class FieldRule(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    pattern: str | None = Field(
        default=None, max_length=limits.OPTION_CHARACTERS, description="What a right value looks like, whole."
    )

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            matcher(pattern or "")
        except SchemaError:
            raise ValueError("not a regular expression, or one with look-around or back-references") from None
        return pattern


def _by_name(fields: object) -> object:
    if isinstance(fields, list | tuple):
        if not all(isinstance(name, str) for name in fields):
            raise ValueError("a list of fields holds plain names; for a pattern, write `name:` with no dash")
        fields = dict.fromkeys(fields)
    if not isinstance(fields, dict):
        return fields
    if len(fields) > limits.FIELDS:
        raise ValueError(f"there are {len(fields)} fields and the limit is {limits.FIELDS}")
    if any(isinstance(rule, str) for rule in fields.values()):
        raise ValueError("write a field's pattern as `name: {pattern: ...}`")
    return {name: rule or {} for name, rule in fields.items()}


Fields = Annotated[
    dict[Name, FieldRule],
    BeforeValidator(_by_name, json_schema_input_type=dict[str, FieldRule | None] | list[str]),
]
