"""Which of a question's labels the others dispute, and which options are mixed up."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from razbor.contracts.model import ModelRef
from razbor.deciding.doubts.opinions import Opinions, opinions_of
from razbor.deciding.inputs import Texts
from razbor.kinds.judge import Guess
from razbor.kinds.options.answers import Choice
from razbor.kinds.options.embedding import clues_of, label_texts, vectors_of
from razbor.labels.fairness import Label
from razbor.labels.imports import standing

# How many of a pair's labels must be mixed: a number, and a share of the rarer option's.
_LEAST_MIXED, _LEAST_SHARE = 4, 0.25
# A small pair's share is drawn towards nothing, as if it had so many more labels that are not mixed.
_CAUTION = 20


class Mixed(NamedTuple):
    first: str
    second: str
    labels: int
    mixed: int


class Disputes(NamedTuple):
    wrong: list[tuple[Label, Guess]]
    """With the answer that the other labels suggest, the likeliest to be wrong first."""
    conflicting: list[tuple[Label, Guess]]
    pairs: list[Mixed]


def disputes_of(
    answer: Choice, found: Sequence[Label], clue_columns: Sequence[str], embedder: ModelRef | None
) -> Disputes:
    """The answers are those that labels have, so a tree is judged as deep as people have labelled it."""
    keys = sorted({label.answer for label in found})
    said = _opinions(answer, found, keys, clue_columns, embedder)
    wrong = [
        (found[row], Guess(keys[said.rival[row]], float(said.confidence[row])))
        for row in said.disputed.tolist()
        if row < len(found)
    ]
    others = [_contradicting(answer, label) for label in found]
    conflicting = [
        (found[row], Guess(found[row].answer, float(said.support[row])))
        for row in np.argsort(said.support[: len(found)], kind="stable").tolist()
        if others[row]
    ]
    return Disputes(wrong, conflicting, _pairs(found, wrong, others))


def _opinions(
    answer: Choice,
    found: Sequence[Label],
    keys: list[str],
    clue_columns: Sequence[str],
    embedder: ModelRef | None,
) -> Opinions:
    """Each option's words follow the labels, as one more example: a rare option may have no other."""
    titles, places = (
        answer.choices(None) | answer.options(None),
        {key: place for place, key in enumerate(keys)},
    )
    words = {key: own for key in keys if (own := titles.get(key))}
    texts = label_texts(found, embedder)
    vectors = texts.vectors
    if vectors is not None and words:
        vectors = np.concatenate([vectors, np.asarray(vectors_of(list(words.values()), embedder))])
    lineage = np.array(
        [(places[key], places[step]) for key in keys for step in _path(answer, key) if step in places]
    )
    below = csr_array((np.ones(len(lineage)), tuple(lineage.T)), (len(keys), len(keys)))
    return opinions_of(
        Texts([*texts.texts, *words.values()], vectors),
        np.array([places[key] for key in (*(label.answer for label in found), *words)]),
        below + below.T,
        [column + [""] * len(words) for column in clues_of(found, clue_columns)],
    )


def _path(answer: Choice, key: str) -> tuple[str, ...]:
    return (key,) if answer.question.tree is None else answer.question.tree.path(key)


def _contradicting(answer: Choice, label: Label) -> set[str]:
    """The text's other answers. A branch does not contradict what lies under it."""
    return {
        fact.answer
        for fact in standing(label)
        if fact.answer not in _path(answer, label.answer) and label.answer not in _path(answer, fact.answer)
    }


def _pairs(
    found: Sequence[Label], wrong: Sequence[tuple[Label, Guess]], others: Sequence[set[str]]
) -> list[Mixed]:
    """Mixed both ways: one way alone may only mean that the model knows little of a rare option."""
    rivals, sizes = {label.key: guess.answer for label, guess in wrong}, Counter(own.answer for own in found)
    mixed: Counter[tuple[str, str]] = Counter()
    by_people: set[tuple[str, str]] = set()
    for label, given in zip(found, others, strict=True):
        by_people.update(combinations(sorted({label.answer, *given}), 2))
        mixed.update((label.answer, other) for other in {*given, rivals.get(label.key, label.answer)})
    pairs = [
        Mixed(one, other, sizes[one] + sizes[other], mixed[one, other] + mixed[other, one])
        for one, other in sorted({(min(pair), max(pair)) for pair in mixed if pair[0] != pair[1]})
        if min(mixed[one, other], mixed[other, one]) > 1 or (one, other) in by_people
    ]
    rarer = {own: min(sizes[own.first], sizes[own.second]) for own in pairs}
    telling = [own for own in pairs if own.mixed >= max(_LEAST_MIXED, _LEAST_SHARE * rarer[own])]
    return sorted(telling, key=lambda own: -own.mixed / (own.labels + _CAUTION))
