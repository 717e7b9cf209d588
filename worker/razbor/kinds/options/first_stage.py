"""What a question's own fit hands on to be joined with other questions and with columns."""

import numpy as np

from razbor.deciding.inputs import Floats, Ints, Texts, chunks
from razbor.deciding.options.fitting import ClassifierFit
from razbor.deciding.options.joining import FirstStage
from razbor.kinds.options.answers import Choice
from razbor.kinds.options.levels import columns_under
from razbor.kinds.options.numbering import own_words
from razbor.labels.fairness import Label

_REPEAT_COSINE = 0.6


def first_stage(
    answer: Choice, found: list[Label], fit: ClassifierFit, texts: Texts, requests: Ints, judged: Ints
) -> FirstStage:
    """`requests` are its labels' places among the `texts`. Its opinions are of those that any question `judged`."""
    assert fit.groups is not None
    opinions = _of_unlabelled(fit, texts, judged, requests)
    opinions[np.searchsorted(judged, requests[fit.rows])] = fit.probabilities
    words = tuple(own_words(answer).values())[: fit.classifier.options]
    return FirstStage(requests, _as_leaves(answer, found, fit), fit.groups, fit.rows, opinions, words)


def _as_leaves(answer: Choice, found: list[Label], fit: ClassifierFit) -> Ints:
    """For a label that stops at a branch, a leaf drawn by the text's probabilities, or evenly if it has none.

    So columns and other questions learn the branch from it, and nothing of its leaves.
    """
    draw, said = np.random.default_rng(0), dict(zip(fit.rows.tolist(), fit.probabilities, strict=True))

    def leaf(row: int, columns: list[int]) -> int:
        if len(columns) == 1:
            return columns[0]
        odds = said[row][columns] + 1e-12 if row in said else np.ones(len(columns))
        return columns[draw.choice(len(columns), p=odds / odds.sum())]

    return np.array([leaf(row, columns_under(answer, label.answer)) for row, label in enumerate(found)])


def _of_unlabelled(fit: ClassifierFit, texts: Texts, requests: Ints, labelled: Ints) -> Floats:
    """What the signals say of the `requests` that only other questions have labels for; NaN for the rest.

    People answer only the open questions, so leaving these out would leave out where this one is sure.
    """
    opinions = np.full((len(requests), fit.probabilities.shape[1]), np.nan, np.float32)
    signals, stacker = fit.classifier.signals, fit.classifier.stacker
    if signals is not None and stacker is not None:
        for some in chunks(np.flatnonzero(~np.isin(requests, labelled))):
            evidence = signals.evidence(texts.take(requests[some]))
            # Of a repeat of its own label it would tell the answer that the other questions hold out.
            new = evidence.nearest[..., 0].max(axis=1) < _REPEAT_COSINE
            opinions[some[new]] = fit.classifier.hedged(np.exp(stacker.log_probabilities(evidence)))[new]
    return opinions
