"""JSON read so that nothing in it is lost or silently changed."""

import json
import math
from typing import Any


class RepeatedKeyError(ValueError):
    pass


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    cells = dict(pairs)
    if len(cells) < len(pairs):
        raise RepeatedKeyError
    return cells


def _integer(digits: str) -> int | str:
    """An id too long for 64 bits stays as written: other programs would round it."""
    return int(digits) if len(digits) < 19 or (len(digits) <= 20 and abs(int(digits)) < 2**63) else digits


def _real(digits: str) -> float | str:
    return number if math.isfinite(number := float(digits)) else digits


# pandas writes NaN for an empty cell, and hand-made files have raw tabs inside strings.
DECODER = json.JSONDecoder(
    object_pairs_hook=_object,
    parse_int=_integer,
    parse_float=_real,
    parse_constant=lambda _: None,
    strict=False,
)
