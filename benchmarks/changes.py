"""python -m benchmarks.changes DATA [--draws N]

Adds an option to a task at work, through the real pipeline, and compares the next job with the last.
People answer that job's audits and held rows before the one after it.
"""

import argparse
import random
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from benchmarks.guards.office import Office, Row, open_office
from benchmarks.learning.judging import print_header, print_row

from razbor.contracts.result import Result

# Folder, label column, labels and max_error.
SETS = {
    "spb_requests": ("spb_requests", "label", 3_000, 0.05),
    "massive_ru": ("massive_ru", "intent", 3_000, 0.05),
    "ryazan_requests": ("ryazan_requests", "category", 1_190, 0.1),
}
EXAMPLES = 5


def rows_of(path: Path, column: str) -> list[Row]:
    table = pl.read_csv(path, infer_schema=False).unique("text", maintain_order=True)
    return table.select("text", label=column).to_dicts()


def tally(results: list[Result]) -> tuple[float, float]:
    """Audits are left out, since their share is the same before and after."""
    rows = [own for own in results if own.reason != "audit"]
    wrong = [own.answer != own.row["label"] for own in rows if own.status == "accepted"]
    return len(wrong) / len(rows), float(np.mean(wrong or [0]))


def one_change(
    office: Office,
    train: list[Row],
    flow: list[Row],
    new: str,
    labels: int,
    max_error: float,
    *,
    hidden: bool,
) -> Iterator[tuple[str, float, float]]:
    """With `hidden`, the history has the option's requests under the answer that the model would give most of them."""
    examples = [row for row in train if row["label"] == new][:EXAMPLES]
    history = [row for row in train if row not in examples][:labels]
    job, later = flow[::2], flow[1::2]
    options = sorted({row["label"] for row in train + flow} - {new})
    task = {"name": uuid.uuid4().hex, "model": "none", "options": options, "review": {"max_error": max_error}}

    def learn(definition: Row, rows: list[Row], **use: bool) -> None:
        office.client.learn(definition, rows, wait=False, **use)
        office.work()

    def as_before(rows: list[Row], usual: str | None) -> list[Row]:
        kept = [row for row in rows if usual or row["label"] != new]
        return [row | {"label": usual} if row["label"] == new else row for row in kept]

    usual = None
    learn(task, as_before(history, usual))
    if hidden:
        strays = office.decide(task["name"], [row for row in history if row["label"] == new])
        ((usual, _),) = Counter(own.choice for own in strays).most_common(1)
        task["name"] = uuid.uuid4().hex
        learn(task, as_before(history, usual))
    yield "before", *tally(office.decide(task["name"], as_before(job, usual)))

    learn(task | {"options": [*options, new]}, examples, train_only=True)
    results = office.submit(task["name"], job).results()
    yield "the next", *tally(results)
    blind = sum(own.reason in ("audit", "unconfirmed") for own in results)
    for start in range(0, blind, 100):
        for review in office.client.reviews.claim("reviewer", task["name"], min(blind - start, 100)):
            office.client.reviews.answer(review.id, review.token, review.columns["label"])
    office.work()
    yield "the one after", *tally(office.decide(task["name"], later))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the labelled sets")
    parser.add_argument("--draws", type=int, default=6)
    parser.add_argument("--sets", nargs="+", default=list(SETS))
    parser.add_argument("--share", type=float, default=0.03, help="of the flow, for the added option")
    parser.add_argument("--cache", type=Path, default=Path(".cache/guards/vectors.pickle"))
    given = parser.parse_args()
    with open_office(given.cache) as office:
        print_header(
            "Set", "Its requests were", "Job", "Accepted", "Of before", "Least", "Error", "Draws over"
        )
        for name in given.sets:
            folder, column, labels, max_error = SETS[name]
            train, test = (rows_of(given.data / folder / f"{part}.csv", column) for part in ("train", "test"))
            known = {row["text"] for row in train}
            test, counts = (
                [row for row in test if row["text"] not in known],
                Counter(row["label"] for row in train),
            )
            nearest = sorted(counts, key=lambda key: abs(counts[key] / len(train) - given.share))[:3]
            for hidden in (True, False):
                found = defaultdict(list)
                for seed in range(given.draws):
                    draw = random.Random(seed)
                    shuffled, flow = draw.sample(train, len(train)), draw.sample(test, len(test))
                    new = nearest[seed % len(nearest)]
                    for step, *figures in one_change(
                        office, shuffled, flow, new, labels, max_error, hidden=hidden
                    ):
                        found[step].append(figures)
                    office.forget()
                for step, figures in found.items():
                    shares, errors = np.array(figures).T
                    kept, were = (
                        shares / np.array(found["before"])[:, 0],
                        "under another" if hidden else "absent",
                    )
                    over = int(np.sum(errors > max_error))
                    print_row([name, were, step, shares.mean(), kept.mean(), kept.min(), errors.mean(), over])


if __name__ == "__main__":
    main()
