"""Finding a field in a JSON value, and telling whether two values are the same."""

import json
import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from razbor.contracts.exact_json import DECODER
from razbor.contracts.validation import storable

MISSING: Any = object()

_NUMBER = re.compile(r"[+-]?\d{1,30}([.,]\d{1,30})?(e[+-]?\d{1,3})?")


def pick(value: Any, path: str) -> Any:
    """By keys and indices joined with dots; `*` takes every item of an array. MISSING if it is not there."""
    if isinstance(value, dict) and path in value:
        return value[path]
    step, dot, rest = path.partition(".")
    if isinstance(value, dict) and step in value:
        return pick(value[step], rest)
    if not isinstance(value, list):
        return MISSING
    if step == "*":
        found = [pick(item, rest) for item in value] if dot else value
        return MISSING if any(item is MISSING for item in found) else found
    if step.isascii() and step.isdecimal() and int(step) < len(value):
        return pick(value[int(step)], rest) if dot else value[int(step)]
    return MISSING


def encoded(values: Mapping[str, Any]) -> str:
    return storable(json.dumps(values, ensure_ascii=False, default=str))


def decoded(text: str) -> Any:
    """A `\\ud800` in a model's answer must not reach a page or a file as a lone surrogate."""
    value = DECODER.decode(text)
    return DECODER.decode(storable(json.dumps(value, ensure_ascii=False))) if "\\u" in text else value


def as_written(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def squeezed(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().replace("ё", "е").split())


def same(one: Any, other: Any) -> bool:
    """Case and spacing aside. A number equals its text; but `007` and `7` differ if both are texts."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    texts = [squeezed(as_written(value)) for value in (one, other)]
    if {type(one), type(other)} & {int, float} and all(map(_NUMBER.fullmatch, texts)):
        return len({Decimal(text.replace(",", ".")) for text in texts}) == 1
    return texts[0] == texts[1]
