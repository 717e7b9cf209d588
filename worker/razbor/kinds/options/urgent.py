"""`review.always` against probabilities and labels. A key may be a branch, and so may a label."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from razbor.deciding.inputs import Floats
from razbor.deciding.options.classifier import Classifier
from razbor.deciding.urgency.passages import PassageWatch, fit_passage_watch
from razbor.deciding.urgency.plausibility import PLAUSIBLE, urgency_of
from razbor.kinds.options.answers import Choice
from razbor.kinds.options.levels import columns_under
from razbor.labels.fairness import Label

_LEAST_URGENT_EXAMPLES = 5
_LEAST_CALM_LABELS = 20
_MOST_URGENT_LABELS = 2_000


def shared_urgency(answer: Choice, probabilities: Floats, among: Sequence[str] | None = None) -> Floats:
    """Of rows with the question's own options. With `among`, only those urgent leaves count."""
    question, outcomes = answer.question, answer.outcomes(None)
    urgent = question.urgent_keys if among is None else among
    urgency = urgency_of(probabilities, outcomes, urgent)
    # A branch may be likely while none of its many leaves is.
    for branch in (key for key in question.review.always if question.tree and key in question.tree.inner):
        columns = [column for column in columns_under(answer, branch) if outcomes[column] in urgent]
        whole = np.minimum(probabilities[:, columns].sum(axis=1), 1)
        urgency = np.maximum(urgency, np.where(whole >= PLAUSIBLE, whole, 0))
    return urgency


def unlearned_keys(answer: Choice, found: Sequence[Label]) -> list[str]:
    """The urgent leaves with too few examples. Those of an urgent branch above a leaf count as its own."""
    examples = Counter(label.answer for label in found if _is_urgent(answer, label.answer))
    tree = answer.question.tree
    assert tree is not None
    return [
        key
        for key in answer.question.urgent_keys
        if sum(examples[step] for step in tree.path(key)) < _LEAST_URGENT_EXAMPLES
    ]


def passage_watch(answer: Choice, classifier: Classifier, found: Sequence[Label]) -> PassageWatch | None:
    always, tree = answer.question.urgent_keys, answer.question.tree
    if not always or tree is None or classifier.signals is None:
        return None
    shuffled = sorted(found, key=lambda label: label.digest)
    # A label that stops above an urgent option says nothing either way.
    not_calm = {step for key in always for step in tree.path(key)}
    calm = [label.text for label in shuffled if label.answer not in not_calm]
    if len(calm) < _LEAST_CALM_LABELS:
        return None
    urgent = [label.text for label in shuffled if _is_urgent(answer, label.answer)][:_MOST_URGENT_LABELS]
    words = [answer.options(None)[key] for key in always]
    return fit_passage_watch([*words, *urgent], calm, classifier.signals.space.rarity)


def _is_urgent(answer: Choice, key: str) -> bool:
    tree = answer.question.tree
    return tree is not None and any(tree.holds(branch, key) for branch in answer.question.review.always)
