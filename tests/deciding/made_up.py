"""Made-up tasks whose difficulty is known: texts from topic words, and scorers of a chosen strength."""

from dataclasses import dataclass, field

import numpy as np

from razbor.deciding.inputs import EMBEDDING_DEPTHS, Floats, Ints, Mask, OptionWords, Texts
from razbor.deciding.options.classifier import Classifier, Prediction
from razbor.deciding.options.fitting import ClassifierFit, fit
from razbor.deciding.options.temperature import Temperature

LETTERS = list("абвгдежзиклмнопрстуфхцчшэюя")
TOPIC_WORDS, TEXT_WORDS, WIDTH = 12, 8, 24


@dataclass
class Rows:
    texts: Texts
    answers: Ints
    scores: Floats
    asked: Mask = field(init=False)

    def __post_init__(self) -> None:
        self.asked = np.zeros(self.scores.shape, bool)

    def score(self, wanted: Mask) -> Floats:
        self.asked |= wanted
        return np.where(wanted, self.scores, np.nan)

    def take(self, rows: Ints) -> "Rows":
        return Rows(self.texts.take(rows), self.answers[rows], self.scores[rows])

    def predicted_by(self, classifier: Classifier) -> Prediction:
        return classifier.predict(self.texts, self.score)

    def accuracy(self, classifier: Classifier) -> float:
        return float(np.mean(self.predicted_by(classifier).probabilities.argmax(axis=1) == self.answers))


class Topics:
    """`clarity` is the share of a text's words that come from its topic; `lead` is the scorer's, in sigmas.

    There is one topic more than there are options, for "none of these".
    """

    def __init__(
        self,
        options: int,
        *,
        clarity: float = 0.4,
        lead: float = 0,
        embedder: bool = True,
        ordered: bool = False,
    ) -> None:
        self.rng, self.clarity, self.lead, self.embedder = np.random.default_rng(0), clarity, lead, embedder
        count = (options + 1) * TOPIC_WORDS
        self.words = np.array(["".join(self.rng.choice(LETTERS, 6)) for _ in range(count)])
        topics = self.rng.normal(size=(options + 1, len(EMBEDDING_DEPTHS), WIDTH))
        self.meanings = np.repeat(topics, TOPIC_WORDS, axis=0)
        self.meanings += self.rng.normal(size=self.meanings.shape)
        named = self._texts(np.arange(options)[:, None] * TOPIC_WORDS + np.arange(3))
        self.options = OptionWords(tuple(named.texts), named.vectors, ordered)

    def rows(self, count: int, among: Ints | None = None) -> Rows:
        options = len(self.options.words)
        answers = self.rng.choice(options if among is None else among, count)
        own = answers[:, None] * TOPIC_WORDS + self.rng.integers(TOPIC_WORDS, size=(count, TEXT_WORDS))
        other = self.rng.integers(len(self.words), size=own.shape)
        texts = self._texts(np.where(self.rng.random(own.shape) < self.clarity, own, other))
        right = answers[:, None] == np.arange(options)
        return Rows(
            texts, answers, (self.lead * right + self.rng.normal(size=right.shape)).astype(np.float32)
        )

    def fit(self, rows: Rows, *, fair: Mask | None = None, exact: bool = False) -> ClassifierFit:
        fair = np.ones(len(rows.answers), bool) if fair is None else fair
        return fit(
            rows.texts, rows.answers, fair, self.options, rows.score, shipped=Temperature(1.0), exact=exact
        )

    def _texts(self, words: Ints) -> Texts:
        vectors = self.meanings[words].mean(axis=1).astype(np.float32) if self.embedder else None
        return Texts([" ".join(own) for own in self.words[words]], vectors)
