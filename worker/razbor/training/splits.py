"""Which rows train, which choose the epoch and the temperature, and which are kept back for the threshold."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from uuid import UUID

from pydantic import BaseModel

from razbor.deciding.text.duplicates import find_leaders
from razbor.deciding.text.ngrams import count_ngrams, rarity, weigh
from razbor.training.labelled import Example, Labelled

KEPT_SHARE, MOST_KEPT = 0.2, 1_000
VALIDATION_SHARE, MOST_VALIDATION = 0.1, 500
# A validation row is scored on every option after every epoch, so many options make for fewer rows.
VALIDATION_PAIRS, LEAST_VALIDATION = 10_000, 100


class Split(BaseModel):
    training: list[UUID]
    validation: list[UUID]
    kept_back: list[UUID]


def split(labelled: Labelled, seen: Collection[UUID], keep_back: int | None, seed: int) -> Split:
    """Near-duplicates stay on one side. Rows that the base has `seen` can only train."""
    rows = len(labelled.examples)
    options = sum(len(example.ask.options) for example in labelled.examples) / rows
    affordable = min(MOST_VALIDATION, max(LEAST_VALIDATION, round(VALIDATION_PAIRS / options)))
    validating = min(affordable, max(1, round(VALIDATION_SHARE * rows)))
    keeping = min(MOST_KEPT, round(KEPT_SHARE * rows)) if keep_back is None else keep_back

    parts = Split(training=[], validation=[], kept_back=[])
    groups = _groups(labelled.examples)
    for group in sorted(groups, key=lambda group: min(labelled.lot(example, seed) for example in group)):
        digests = sorted(example.digest for example in group)
        # One large family of form letters must not stand for the whole flow.
        unseen = len(group) <= validating and not any(digest in seen for digest in digests)
        if unseen and len(parts.kept_back) < keeping and any(example.fair for example in group):
            parts.kept_back += digests
        elif unseen and len(parts.validation) < validating:
            parts.validation += digests
        else:
            parts.training += digests
    return parts


def _groups(examples: Sequence[Example]) -> list[list[Example]]:
    # In a fixed order, since a chain of near-duplicates is followed from its first row.
    examples = sorted(examples, key=lambda example: example.digest)
    texts = [example.ask.text for example in examples]
    counts = count_ngrams(texts)
    groups = defaultdict(list)
    for leader, example in zip(
        find_leaders(texts, weigh(counts, rarity(counts))).tolist(), examples, strict=True
    ):
        groups[leader].append(example)
    return list(groups.values())
