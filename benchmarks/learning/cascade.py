"""The cascade against `scoring: exact`, with simulated scorers stronger than the small cross-encoder."""

from collections import Counter
from collections.abc import Callable

import numpy as np
from benchmarks.learning.data import Corpus
from benchmarks.learning.judging import average, judge, print_header, print_row, threshold
from benchmarks.learning.scorers import Counted, independent, learn, related

LABELS = 1_000
SCORER_LABELS = 3_500
DRAWS = 3
MAX_ERROR = 0.05


def run(load: Callable[[str], Corpus]) -> None:
    corpus = load("massive_ru")
    drawn, others = np.split(corpus.draw(DRAWS * LABELS + SCORER_LABELS, 0), [DRAWS * LABELS])
    scorers = {
        "related mistakes": related(corpus, others),
        "unrelated mistakes": independent(corpus, 0.57),
        "few unrelated mistakes": independent(corpus, 0.89),
    }
    test, answers = corpus.take(corpus.test), corpus.answers[corpus.test]
    print_header(
        "Scorer", "Alone", "Scoring", "Accuracy", "Accepted", "Error", "Pairs a row", "In a fit", "Chosen"
    )
    for name, scores in scorers.items():
        alone = np.mean(scores[corpus.test].argmax(axis=1) == answers)
        for exact in (False, True):
            verdicts, pairs, methods = [], [], Counter()
            for rows in drawn.reshape(DRAWS, LABELS):
                fitting, deciding = Counted(scores[rows]), Counted(scores[corpus.test])
                fitted = learn(corpus, rows, fitting, exact=exact)
                cut = threshold(fitted.probabilities, corpus.answers[rows][fitted.rows], MAX_ERROR)
                verdicts.append(
                    judge(fitted.classifier.predict(test, deciding).probabilities, answers, cut, MAX_ERROR)
                )
                pairs.append((deciding.asked.sum() / len(test), fitting.asked.sum()))
                methods[fitted.classifier.method] += 1
            own, (a_row, a_fit) = average(verdicts), np.mean(pairs, axis=0)
            scoring = "exact" if exact else "default"
            print_row(
                [
                    name,
                    alone,
                    scoring,
                    own.accuracy,
                    own.accepted,
                    own.error,
                    a_row,
                    int(a_fit),
                    dict(methods),
                ]
            )
