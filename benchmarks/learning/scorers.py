"""Simulated cross-encoders, for what the small one cannot show and the real Ru-Jev would take days to."""

from dataclasses import dataclass

import numpy as np
from benchmarks.learning.data import Corpus
from scipy.optimize import brentq

from razbor.deciding.inputs import Floats, Ints, Mask, Score
from razbor.deciding.options.fitting import ClassifierFit, fit
from razbor.deciding.options.temperature import Temperature


@dataclass
class Counted:
    """Scores from a table, and the distinct pairs that were asked for."""

    table: Floats

    def __post_init__(self) -> None:
        self.asked = np.zeros(self.table.shape, bool)

    def __call__(self, asked: Mask) -> Floats:
        self.asked |= asked
        return self.table


def independent(corpus: Corpus, accuracy: float) -> Floats:
    """Right as often as asked, with mistakes unrelated to the text: the hardest case for a cascade."""
    right = corpus.answers[:, None] == np.arange(len(corpus.words))
    noise = np.random.default_rng(0).normal(size=right.shape)
    lead = brentq(
        lambda lead: np.mean((lead * right + noise).argmax(axis=1) == corpus.answers) - accuracy, 0, 9
    )
    return lead * (lead * right + noise)


def related(corpus: Corpus, taught_on: Ints) -> Floats:
    """Wrong mostly where the text is hard, as a real model is: signals fitted on other labels, plus noise."""
    useless = np.zeros((len(corpus.texts), len(corpus.words)))
    classifier = learn(corpus, taught_on, Counted(useless[taught_on])).classifier
    chunks = np.array_split(np.arange(len(corpus.texts)), 20)
    parts = [classifier.predict(corpus.take(rows), Counted(useless[rows])).probabilities for rows in chunks]
    return np.log(np.concatenate(parts)) + np.random.default_rng(0).normal(size=useless.shape) / 2


def learn(
    corpus: Corpus, rows: Ints, score: Score, fair: Mask | None = None, exact: bool = False
) -> ClassifierFit:
    fair = np.ones(len(rows), bool) if fair is None else fair
    texts, answers = corpus.take(rows), corpus.answers[rows]
    return fit(texts, answers, fair, corpus.options, score, shipped=Temperature(1.0), exact=exact)
