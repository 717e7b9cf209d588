"""Rows as the fields that are judged: each one's value, its tokens, and how it stands in the source."""

import base64
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from rapidfuzz import fuzz

from razbor.contracts.fields import FieldRule, matcher
from razbor.contracts.result import Reason
from razbor.contracts.row import Context, Parsed
from razbor.deciding.inputs import Mask
from razbor.kinds.extraction.completion import ALTERNATIVES
from razbor.kinds.extraction.field_risk import FieldValues
from razbor.kinds.extraction.token_features import token_features
from razbor.kinds.extraction.values import MISSING, as_written, decoded, pick

_AROUND = 20
_VALUE_CHARACTERS = 200
_SHAPES = str.maketrans("123456789\n", "000000000¶")
_SPACES = re.compile(r"[^\S\n]+")
# The features of `_Source.find`, and three of the value itself.
_OWN_FEATURES = 14


@dataclass(frozen=True)
class Documents:
    """`fields` has a line for each True of `judged`, which is [documents, the task's fields]."""

    values: list[dict[str, Any]]
    faults: list[Reason | None]
    judged: Mask
    fields: FieldValues


def documents_of(rules: dict[str, FieldRule], rows: Sequence[Context]) -> Documents:
    values, faults = [], []
    judged = np.zeros((len(rows), len(rules)), bool)
    blocks, spans, own, texts, tokens = [], [], [], [], 0
    for document, row in enumerate(rows):
        parsed = row.parsed or {}
        found, leaves = _picked(parsed, list(rules))
        values.append({name: None if value is MISSING else value for name, value in found.items()})
        lacking = any(value is MISSING for value in found.values())
        faults.append(
            Reason(parsed["fault"]) if "fault" in parsed else Reason.MISSING_FIELD if lacking else None
        )
        if "fault" in parsed:
            continue
        source = _Source(row.text)
        for place, (name, value) in enumerate(found.items()):
            if value is not MISSING:
                judged[document, place] = True
                spans.append([[tokens + token for token in parsed["spans"][leaf]] for leaf in leaves[name]])
                features, shapes = _described(value, rules[name], source)
                own.append(features)
                texts.append(shapes)
        blocks.append(np.frombuffer(base64.b64decode(parsed["logprobs"]), "<f4"))
        tokens += len(blocks[-1]) // (1 + ALTERNATIVES)
    logprobs = np.concatenate([np.zeros(0, np.float32), *blocks]).reshape(-1, 1 + ALTERNATIVES)
    table = np.hstack([token_features(logprobs, spans), np.reshape(own, (-1, _OWN_FEATURES))])
    owners, which = np.nonzero(judged)
    return Documents(values, faults, judged, FieldValues(owners, which, table.astype(np.float32), texts))


def _picked(parsed: Parsed, names: list[str]) -> tuple[dict[str, Any], dict[str, list[int]]]:
    """Each field's value, and the numbers of the leaves that it is made of."""
    if "json" not in parsed:
        return dict.fromkeys(names, MISSING), {}
    whole = decoded(parsed["json"])
    numbered = _numbered(whole, count())
    return {name: pick(whole, name) for name in names}, {name: _leaves(numbered, name) for name in names}


def _numbered(value: Any, numbers: Iterator[int]) -> Any:
    if value and isinstance(value, dict):
        return {key: _numbered(item, numbers) for key, item in value.items()}
    if value and isinstance(value, list):
        return [_numbered(item, numbers) for item in value]
    return next(numbers)


def _leaves(numbered: Any, path: str) -> list[int]:
    found = pick(numbered, path)
    # `items.*.price` of no items rests on the empty array.
    while found is MISSING and "." in path:
        path = path.rpartition(".")[0]
        found = pick(numbered, path)
    return list(_scalars(numbered if found is MISSING else found))


def _scalars(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _scalars(item)
    else:
        yield value


def _plain(text: str) -> str:
    return _SPACES.sub(" ", text.casefold().replace("ё", "е").replace("\r", ""))


class _Source:
    def __init__(self, text: str) -> None:
        self._lines = f"\n{_plain(text)}\n" if text else ""
        self._flat = self._lines.replace("\n", " ")

    def find(self, value: str) -> tuple[list[float], str, str]:
        """How well the value is found, and what stands before and after it. NaN where there is no telling."""
        lines, flat = self._lines, self._flat
        if not lines or not value:
            return [math.nan] * 10, "", ""
        repeats = flat.count(value)
        if repeats:
            # A place where it stands as whole words says more than one inside a longer number.
            start = whole + 1 if (whole := flat.find(f" {value} ")) >= 0 else flat.find(value)
            stop, likeness = start + len(value), 1.0
        else:
            nearest = fuzz.partial_ratio_alignment(value[:_VALUE_CHARACTERS], flat)
            assert nearest is not None, "no cutoff was set"
            start, stop, likeness = nearest.dest_start, nearest.dest_end, nearest.score / 100
        before, after = lines[max(start - _AROUND, 0) : start], lines[stop : stop + _AROUND]
        features = [
            repeats > 0,
            likeness,
            math.log1p(repeats),
            not before[-1:].isalnum(),
            not after[:1].isalnum(),
            before.rstrip(" ").endswith("\n"),
            after.lstrip(" ").startswith("\n"),
            math.log1p(lines.count("\n", start, stop)),
            start / len(lines),
            max(flat.rfind(value), start) / len(lines),
        ]
        return features, before, after


def _described(value: Any, rule: FieldRule, source: _Source) -> tuple[list[float], tuple[str, str, str]]:
    """A list or an object is as well founded as its worst item."""
    parts = [as_written(part) for part in _scalars(value)] or [""]
    found = [source.find(_plain(part).replace("\n", " ").strip()) for part in parts]
    features, before, after = min(found, key=lambda own: own[0][1] if own[0][1] >= 0 else 2)
    fits = math.nan if rule.pattern is None or value is None else all(map(matcher(rule.pattern), parts))
    written = _plain(as_written(value))
    digits = sum(map(str.isdigit, written)) / max(len(written), 1)
    shapes = f"^{written[:_VALUE_CHARACTERS]}$", f"{before}^", f"${after}"
    first, second, third = (shape.translate(_SHAPES) for shape in shapes)
    return [*features, fits, not written, math.log1p(len(written)), digits], (first, second, third)
