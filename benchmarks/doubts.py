"""python benchmarks/doubts.py DATA PART...: how many wrong labels `doubts` finds, and what it costs."""

import argparse
import csv
import random
import resource
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from razbor import Client, Task
from razbor.contracts.settings import Settings

WRONG_SHARE = 0.1


def spoilt(answers: list[str], seed: int, *, by_frequency: bool = False) -> tuple[list[str], set[int]]:
    """A tenth get another option: any alike, or as often as people choose it."""
    draw, given = random.Random(seed), list(answers)
    offered = answers if by_frequency else sorted(set(answers))
    wrong = set(draw.sample(range(len(answers)), round(WRONG_SHARE * len(answers))))
    for row in sorted(wrong):
        while given[row] == answers[row]:
            given[row] = draw.choice(offered)
    return given, wrong


def by_razbor(client: Client, task: Task, texts: list[str], given: list[str]) -> tuple[list[int], float]:
    """The rows in doubt, and the CPU seconds of `doubts` itself."""
    rows = ({"id": str(row), "text": text, "label": given[row]} for row, text in enumerate(texts))
    client.learn(task, rows, wait=False)
    started = time.process_time()
    lines = client.doubts(task.name).lines
    return [int(line.id) for line in lines], time.process_time() - started


def by_cleanlab(texts: list[str], given: list[str]) -> list[int]:
    """Its default ranking, on five folds of logistic regression over TF-IDF."""
    from cleanlab.rank import get_label_quality_scores
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    grams = TfidfVectorizer(
        analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, max_features=20_000, dtype=np.float32
    )
    answers = np.unique(given, return_inverse=True)[1]
    with warnings.catch_warnings(action="ignore"):
        model = LogisticRegression(C=10)
        shares = cross_val_predict(model, grams.fit_transform(texts), answers, method="predict_proba")
    return np.argsort(get_label_quality_scores(answers, shares)).tolist()


def found(ranked: list[int], wrong: set[int]) -> str:
    return f"{len(wrong.intersection(ranked[: len(wrong)])) / len(wrong):.3f}"


def noise(client: Client, arguments: argparse.Namespace) -> None:
    with (arguments.data / "spb_requests" / "train.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    random.Random(arguments.seed).shuffle(rows)
    print("| Column | Labels | razbor | cleanlab |\n| --- | --- | --- | --- |")
    for count in arguments.labels:
        for column in ("label", "reason"):
            texts, answers = ([row[name].strip() for row in rows[:count]] for name in ("text", column))
            given, wrong = spoilt(answers, arguments.seed, by_frequency=arguments.by_frequency)
            task = Task(name=f"{column}-{count}", model="none", options=sorted(set(answers)))
            ours = found(by_razbor(client, task, texts, given)[0], wrong)
            print(
                f"| {column} | {count:,} | {ours} | {found(by_cleanlab(texts, given), wrong)} |", flush=True
            )


def large(client: Client, arguments: argparse.Namespace) -> None:
    """Made-up texts of twelve words: two of their option's six, and ten of a common vocabulary."""
    draw, syllables = random.Random(arguments.seed), [one + two for one in "бвгдзклмнпрст" for two in "аоуие"]
    words = ["".join(draw.choices(syllables, k=4)) for _ in range(20_000)]
    cues = {f"option {number}": words[5_000 + 6 * number :][:6] for number in range(2_500)}
    answers, common = draw.choices(list(cues), k=100_000), words[:5_000]
    texts = [" ".join(draw.sample(cues[key], 2) + draw.sample(common, 10)) for key in answers]
    given, wrong = spoilt(answers, arguments.seed)
    task = Task(name="large", model="none", embedder="none", options=list(cues))
    ranked, seconds = by_razbor(client, task, texts, given)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"100,000 labels, 2,500 options: found {found(ranked, wrong)}, {seconds:.0f} CPU s, {peak:.1f} GiB")


def main() -> None:
    parts = {"noise": noise, "large": large}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--labels", type=int, nargs="+", default=[3_000, 12_000])
    parser.add_argument(
        "--by-frequency", action="store_true", help="Draw wrong answers as often as right ones."
    )
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with TemporaryDirectory() as home, Client(Settings(home=Path(home)), own_workers=False) as client:
        for part in arguments.parts:
            parts[part](client, arguments)


if __name__ == "__main__":
    main()
