"""The scorer against the plain recipe: how far their probabilities differ, and how much faster it is.

    python benchmarks/parity.py DATA CHECKPOINT

CHECKPOINT is in Ru-Jev's format; stand_in.py builds one. Δp is the largest change in a row's probabilities,
at the checkpoint's temperature unless another is named. Speeds are for one thread, by its CPU time.
"""

import argparse
import random
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import softmax

from razbor.scoring import models
from razbor.scoring.checkpoints import locate
from razbor.scoring.scorer import Ask, Precision, Scorer
from stand_in import massive, plain_recipe

# About what a worker claims at once.
ROWS_PER_CALL = 10
SHORT_ROWS = 40
INDEPENDENCE_ROWS = 10
LONG_ROWS = 8
LONG_WORDS = 160
LONG_OPTIONS = 5


def load(checkpoint: Path, precision: Precision) -> Scorer:
    models.configure(threads=1, precision=precision, keep=1)
    return models.load_scorer(locate.resolve(str(checkpoint)))


def scores(scorer: Scorer, asks: Sequence[Ask]) -> np.ndarray:
    calls = (asks[start : start + ROWS_PER_CALL] for start in range(0, len(asks), ROWS_PER_CALL))
    return np.array([scored.values for call in calls for scored in scorer.score(call)])


def compare(name: str, actual: np.ndarray, expected: np.ndarray, temperature: float) -> None:
    change = np.abs(softmax(actual / temperature, axis=1) - softmax(expected / temperature, axis=1)).max(
        axis=1
    )
    same = (actual.argmax(axis=1) == expected.argmax(axis=1)).mean()
    print(
        f"{name:44} {len(change):4} rows  Δp mean {change.mean():.6f}  99th {np.quantile(change, 0.99):.6f}"
        f"  worst {change.max():.6f}  same choice {same:.1%}",
        flush=True,
    )


def against_plain(name: str, asks: list[Ask], checkpoint: Path, scorers: dict[str, Scorer]) -> None:
    """The runners take turns, so that a busy moment of the machine falls on all of them."""
    plain = plain_recipe(checkpoint)
    runners = {"plain": lambda call: np.array([plain(ask.text, ask.options) for ask in call])}
    runners |= {key: lambda call, scorer=scorer: scores(scorer, call) for key, scorer in scorers.items()}
    seconds = dict.fromkeys(runners, 0.0)
    values: dict[str, list[np.ndarray]] = {key: [] for key in runners}
    for run in runners.values():
        run(asks[:1])
    for start in range(0, len(asks), ROWS_PER_CALL):
        for key, run in runners.items():
            began = time.process_time()
            values[key].extend(run(asks[start : start + ROWS_PER_CALL]))
            seconds[key] += time.process_time() - began
    for key, scorer in scorers.items():
        compare(
            f"{name}: {key} against the plain recipe",
            np.array(values[key]),
            np.array(values["plain"]),
            scorer.temperature,
        )
    for key, spent in seconds.items():
        print(f"{name}: {key:5} {len(asks) / spent:6.2f} rows/s  {seconds['plain'] / spent:.2f}×", flush=True)


def independence(name: str, scorer: Scorer, asks: list[Ask], long: Ask) -> None:
    alone = np.array([scorer.score([ask])[0].values for ask in asks])
    mixed = scorer.score([long, *reversed(asks)])[:0:-1]
    compare(
        f"{name}: other batch mates", np.array([scored.values for scored in mixed]), alone, scorer.temperature
    )
    backwards = scores(scorer, [Ask(ask.text, ask.options[::-1]) for ask in asks])
    compare(f"{name}: options reversed", backwards[:, ::-1], alone, scorer.temperature)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    parser.add_argument("--rows", type=int, default=500, help="rows on which bf16 is compared with fp32")
    arguments = parser.parse_args()

    texts, labels, options = massive(arguments.data, arguments.split)
    asks = [Ask(text, options) for text in texts[: arguments.rows]]
    draw = random.Random(0)
    # Past the 128 tokens of local attention, and inside the 256 at which the plain recipe would cut.
    long = [
        Ask(" ".join(". ".join(draw.sample(texts, 60)).split()[:LONG_WORDS]), options[:LONG_OPTIONS])
        for _ in range(LONG_ROWS)
    ]
    scorers = {name: load(arguments.checkpoint, name) for name in ("fp32", "bf16")}

    against_plain("short", asks[:SHORT_ROWS], arguments.checkpoint, scorers)
    against_plain("long", long, arguments.checkpoint, scorers)
    exact, rounded = scores(scorers["fp32"], asks), scores(scorers["bf16"], asks)
    for temperature in (scorers["fp32"].temperature, 1.0):
        compare(f"short: bf16 against fp32, temperature {temperature:g}", rounded, exact, temperature)
    right = np.mean(
        [options[choice] == label for choice, label in zip(exact.argmax(axis=1), labels, strict=False)]
    )
    print(f"the checkpoint: accuracy {right:.3f}, standard deviation of logits {exact.std():.2f}")
    for name, scorer in scorers.items():
        independence(name, scorer, asks[:INDEPENDENCE_ROWS], long[0])


if __name__ == "__main__":
    main()
