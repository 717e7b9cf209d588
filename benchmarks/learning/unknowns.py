"""Texts of an option that no label has."""

from collections.abc import Callable

import numpy as np
from benchmarks.learning.data import Corpus
from benchmarks.learning.judging import print_header, print_row
from benchmarks.learning.scorers import Counted, independent, learn

from razbor.deciding.urgency.plausibility import PLAUSIBLE

UNSEEN_LABELS = 1_000


def unseen(load: Callable[[str], Corpus]) -> None:
    """Each option in turn loses all its labels. How often is it still plausible on its own texts?"""
    corpus = load("massive_ru")
    test, answers = corpus.take(corpus.test), corpus.answers[corpus.test]
    scorers = {
        "useless": np.zeros((len(corpus.texts), len(corpus.words))),
        "strong": independent(corpus, 0.89),
    }
    print_header("Scorer", "Plausible on its texts", "Plausible on others")
    for name, scores in scorers.items():
        shares = []
        for option in range(len(corpus.words)):
            rows = corpus.draw(UNSEEN_LABELS, option)
            rows = rows[corpus.answers[rows] != option]
            classifier = learn(corpus, rows, Counted(scores[rows])).classifier
            flagged = (
                classifier.predict(test, Counted(scores[corpus.test])).probabilities[:, option] >= PLAUSIBLE
            )
            shares.append((flagged[answers == option].mean(), flagged[answers != option].mean()))
        print_row([name, *np.mean(shares, axis=0)])
