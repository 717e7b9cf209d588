"""python -m benchmarks.learning DATA PART..."""

import argparse
import json
from functools import cache, partial
from pathlib import Path

import numpy as np
from benchmarks.learning import cascade, cost, data, promise, table, unknowns
from benchmarks.learning.judging import outcome, print_header, print_row

from razbor.deciding import metrics
from razbor.deciding.options.temperature import Temperature, fit_temperature

PARTS = {method: partial(table.run, method=method) for method in table.METHODS} | {
    "draws": promise.draws,
    "streams": promise.streams,
    "cascade": cascade.run,
    "unseen": unknowns.unseen,
    "cost": cost.run,
}


def headlines(folder: Path) -> None:
    """Ru-Jev's published scores on news headlines."""
    lines = (folder / "scores" / "ru_jev_headlines.jsonl").read_text(encoding="utf-8").splitlines()
    scores, answers = (np.array([json.loads(line)[key] for line in lines]) for key in ("logits", "answer"))
    print_header("Temperature", "Accuracy", "ECE")
    for temperature in (Temperature(1.0), fit_temperature(scores, answers, biases=False)):
        confidence, wrong = outcome(temperature.probabilities(scores), answers)
        print_row([temperature.temperature, metrics.accuracy(wrong), metrics.ece(confidence, wrong)])


def main() -> None:
    parser = argparse.ArgumentParser(description="What razbor learns from labels, beside its peers.")
    parser.add_argument("data", type=Path, help="the folder that holds the labelled sets")
    parser.add_argument("parts", nargs="+", choices=["headlines", *PARTS])
    parser.add_argument("--cache", type=Path, default=Path(".cache/learning"), help="for vectors and scores")
    arguments = parser.parse_args()
    load = cache(partial(data.load, arguments.data, arguments.cache))
    for part in arguments.parts:
        if part == "headlines":
            headlines(arguments.data)
        else:
            PARTS[part](load)
        print()


if __name__ == "__main__":
    main()
