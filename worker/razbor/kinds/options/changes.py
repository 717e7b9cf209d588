"""After a change of options: the rows that must wait, and the old labels that may have become wrong."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from razbor.contracts.model import ModelRef
from razbor.deciding.inputs import Texts
from razbor.deciding.promise.change_watch import ChangeWatch
from razbor.deciding.promise.changes import LEAST_EXAMPLES, held_shares
from razbor.deciding.promise.resemblance import cutoffs, fit_resemblance
from razbor.kinds.judge import Guess, Lesson, Verdict
from razbor.kinds.options.answers import Choice
from razbor.kinds.options.embedding import vectors_of
from razbor.labels.fairness import Label
from razbor.labels.succession import Change

_FLOW_LABELS, _EXAMPLES = 5_000, 100


class Suspect(NamedTuple):
    """A label from before an option was added, which is like that option's requests."""

    label: Label
    key: str
    likeness: float
    """The share of the flow that is less like them."""
    likely: bool
    """It is as likely to be wrong as right, so it had better not teach."""


@dataclass(frozen=True)
class _Touched:
    change: Change
    key: str
    examples: list[str]
    share: float
    added: bool


def watched(
    answer: Choice, lesson: Lesson, texts: Texts, embedder: ModelRef | None
) -> tuple[ChangeWatch, Lesson]:
    """The watch for the lesson's changes, and the lesson without the labels that they have likely made wrong."""
    watch, suspects = fit_change_watch(answer, lesson, texts, embedder)
    wrong = {own.label.key for own in suspects if own.likely}
    return watch, replace(lesson, labels=[label for label in lesson.labels if label.key not in wrong])


def fit_change_watch(
    answer: Choice, lesson: Lesson, texts: Texts, embedder: ModelRef | None
) -> tuple[ChangeWatch, list[Suspect]]:
    """`texts` are those of the lesson's labels. Suspects come likeliest first."""
    touched = _touched(answer, lesson)
    split = [(key, change.pool) for change in lesson.changes for key in change.split]
    keys, pools = np.array([*((own.key, own.change.pool) for own in touched), *split]).T
    if not touched:
        return ChangeWatch(keys, pools, None, np.zeros(0)), []
    fair = sorted(
        (row for row, own in enumerate(lesson.labels) if own.fair), key=lambda row: lesson.labels[row].digest
    )
    examples = [text for own in touched for text in own.examples]
    resemblance, scores, shown = fit_resemblance(
        texts.take(np.array(fair[:_FLOW_LABELS])),
        Texts(examples, vectors_of(examples, embedder)),
        np.repeat(np.arange(len(touched)), [len(own.examples) for own in touched]),
    )
    shares = [
        max(own.share, seen) if own.added else own.share for own, seen in zip(touched, shown, strict=True)
    ]
    watch = ChangeWatch(keys, pools, resemblance, cutoffs(scores, held_shares(shares)))
    if not any(own.added for own in touched):
        return watch, []
    found: dict[int, Suspect] = {}
    for own, of_labels, of_flow, share, cutoff in zip(
        touched, resemblance.scores(texts).T, np.sort(scores.T), shares, watch.cutoffs, strict=True
    ):
        for row in np.flatnonzero(of_labels >= cutoff).tolist() if own.added else ():
            label, likeness = (
                lesson.labels[row],
                float(np.searchsorted(of_flow, of_labels[row]) / len(of_flow)),
            )
            unchecked = label.fact.version_id in own.change.before and label.answer != own.key
            if unchecked and (row not in found or likeness > found[row].likeness):
                likely = likeness >= 1 - share and len(own.examples) > LEAST_EXAMPLES
                found[row] = Suspect(label, own.key, likeness, likely)
    return watch, sorted(found.values(), key=lambda own: -own.likeness)


def _touched(answer: Choice, lesson: Lesson) -> list[_Touched]:
    """An added option's words count as one more example of it."""
    by_answer = defaultdict(list)
    for label in sorted((*lesson.labels, *lesson.orphans), key=lambda own: own.digest):
        by_answer[label.answer].append(label)
    words = answer.options(None)
    shares, touched = lesson.shares(len(words)), []
    for change in lesson.changes:
        for key in (*change.added, *change.removed):
            examples, added = [own.text for own in by_answer[key][:_EXAMPLES]], key in words
            touched.append(
                _Touched(change, key, [*examples, words[key]] if added else examples, shares[key], added)
            )
    return touched


def hold_touched(
    answer: Choice, watch: ChangeWatch | None, texts: Texts, verdicts: Sequence[Verdict]
) -> None:
    """A branch that holds the changed option is right either way, so a row may still be answered that deep."""
    if watch is None or (tree := answer.question.tree) is None:
        return
    depth, touched = answer.question.depth, watch.touched(texts, [own.choice for own in verdicts])
    for row in np.flatnonzero(touched.any(axis=1)).tolist():
        verdict, levels = verdicts[row], list(verdicts[row].levels)
        above = [tree.path(key)[:-1] for key in watch.keys[touched[row]].tolist()]
        enough = levels[depth - 1].answer if levels else verdict.choice
        pools = zip(watch.pools[touched[row]].tolist(), above, strict=True)
        verdict.pool = next((pool for pool, branches in pools if enough not in branches), None)
        for level in range(depth, len(levels)):
            if not all(levels[level].answer in branches for branches in above):
                levels[level] = Guess(levels[level - 1].answer, 0)
        verdict.levels = levels
