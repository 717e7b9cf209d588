"""The learning benchmark's row for a checkpoint that `razbor train` made from massive_ru's train.csv.

    python -m benchmarks.training_row DATA CHECKPOINT

razbor learns from the same file, as a user would have it. Only the rows that training kept back are fair.
"""

import argparse
from pathlib import Path

import numpy as np
from benchmarks.learning import data
from benchmarks.learning.judging import judge, print_header, print_row, threshold

from razbor.deciding.inputs import Ints, Score
from razbor.deciding.options.fitting import fit
from razbor.kinds.intake import Checked
from razbor.kinds.options.sheet import ScoreSheet
from razbor.kinds.options.verdicts import shipped_temperature
from razbor.labels.facts import text_digest
from razbor.scoring import models
from razbor.scoring.checkpoints import locate
from razbor.scoring.scorer import Ask

MAX_ERROR = 0.05


def main(corpus: data.Corpus, checkpoint: str) -> None:
    model = locate.resolve(checkpoint)

    def cross_encoder(rows: Ints) -> Score:
        return ScoreSheet(model, None, [Ask(corpus.texts[row], corpus.words) for row in rows]).score

    rows, record = corpus.train, locate.seen(model).rows
    seen = np.array([text_digest(Checked(None, corpus.texts[row])) in record for row in rows])
    answers, shipped = corpus.answers[rows], shipped_temperature(models.load_scorer(model), corpus.words)
    fitted = fit(
        corpus.take(rows),
        answers,
        ~seen,
        corpus.options,
        cross_encoder(rows),
        shipped=shipped,
        exact=False,
        seen=seen,
    )
    fair = ~seen[fitted.rows]
    cut = threshold(fitted.probabilities[fair], answers[fitted.rows][fair], MAX_ERROR)
    prediction = fitted.predictor.predict(corpus.take(corpus.test), cross_encoder(corpus.test))
    own = judge(prediction.probabilities, corpus.answers[corpus.test], cut, MAX_ERROR)
    print_header("Labels", "Fair", "Method", "Accuracy", "ECE", "Best cut", "Accepted", "Their error")
    print_row(
        [
            len(rows),
            fair.sum(),
            fitted.predictor.method,
            own.accuracy,
            own.ece,
            own.best_cut,
            own.accepted,
            own.error,
        ]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("checkpoint")
    parser.add_argument("--cache", type=Path, default=Path(".cache/learning"), help="for vectors")
    arguments = parser.parse_args()
    main(data.load(arguments.data, arguments.cache, "massive_ru"), arguments.checkpoint)
