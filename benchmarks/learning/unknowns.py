"""Texts that the labels did not prepare razbor for: out of scope, or of an option with no example."""

from collections.abc import Callable

import numpy as np
from benchmarks.learning.data import Corpus
from benchmarks.learning.judging import judge, print_header, print_row, threshold
from benchmarks.learning.scorers import Counted, independent, learn

from razbor.deciding.urgency import PLAUSIBLE

MAX_ERROR = 0.05
SCOPE_LABELS = 3_000
UNSEEN_LABELS = 1_000


def out_of_scope(load: Callable[[str], Corpus]) -> None:
    corpus = load("clinc150")
    none, answers = len(corpus.words), corpus.answers[corpus.test]
    drawn = corpus.draw(SCOPE_LABELS, 0)
    print_header(
        "oos labels", "In scope: accuracy", "accepted", "their error", "oos rows", "accepted as an option"
    )
    for rows in (drawn[corpus.answers[drawn] != none], drawn):
        fitted = learn(corpus, rows, corpus.cross_encoder(rows))
        cut = threshold(fitted.probabilities, corpus.answers[rows][fitted.rows], MAX_ERROR)
        probabilities = fitted.predictor.predict(
            corpus.take(corpus.test), corpus.cross_encoder(corpus.test)
        ).probabilities
        inside = judge(probabilities[answers != none], answers[answers != none], cut, MAX_ERROR)
        misrouted = probabilities[answers == none, :none].max(axis=1) >= cut
        taught = int((corpus.answers[rows] == none).sum())
        print_row(
            [taught, inside.accuracy, inside.accepted, inside.error, len(misrouted), int(misrouted.sum())]
        )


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
            predictor = learn(corpus, rows, Counted(scores[rows])).predictor
            flagged = (
                predictor.predict(test, Counted(scores[corpus.test])).probabilities[:, option] >= PLAUSIBLE
            )
            shares.append((flagged[answers == option].mean(), flagged[answers != option].mean()))
        print_row([name, *np.mean(shares, axis=0)])
