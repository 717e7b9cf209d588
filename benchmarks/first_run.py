"""From a history export to a decided file in three commands: their times, and the estimate against the outcome.

python benchmarks/first_run.py DATA [ryazan] [spb]
"""

import csv
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

# The folder, the label columns, and how many rows of the history are used.
SETS = {
    "ryazan": ("ryazan_requests", ("category", "theme", "executor"), None),
    "spb": ("spb_requests", ("label", "reason"), 3_000),
}


def razbor(home: Path, *arguments: object) -> tuple[str, float]:
    started = time.perf_counter()
    done = subprocess.run(
        [Path(sys.executable).with_name("razbor"), *map(str, arguments)],
        env=os.environ | {"RAZBOR_HOME": str(home)},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout, time.perf_counter() - started


def sample(file: Path, size: int, target: Path) -> Path:
    with file.open(encoding="utf-8", newline="") as lines:
        header, *rows = csv.reader(lines)
    with target.open("w", encoding="utf-8", newline="") as lines:
        csv.writer(lines).writerows([header, *random.Random(0).sample(rows, min(size, len(rows)))])
    return target


def first_run(data: Path, name: str, scratch: Path) -> None:
    folder, columns, size = SETS[name]
    history, task, home = data / folder / "train.csv", scratch / "task.yaml", scratch / "home"
    if size is not None:
        history = sample(history, size, scratch / "history.csv")
    flags = [word for column in columns for word in ("--label-column", column)]
    _, writing = razbor(home, "init", history, *flags, "--model", "none", "-o", task)
    printed, estimating = razbor(home, "estimate", history, "--task", task, "--json")
    lines, deciding = razbor(
        home, "classify", data / folder / "test.csv", "--task", task, "--labels", history
    )
    estimate, results = json.loads(printed), list(map(json.loads, lines.splitlines()))
    print(f"{name}: {estimate['labels']:,} labels, {len(results):,} new rows")
    print(
        f"  init {writing:.0f} s, estimate {estimating:.0f} s, classify {deciding:.0f} s, "
        f"in all {writing + estimating + deciding:.0f} s"
    )
    own = estimate["as_written"]
    compare("whole rows", own, own["at_first"]["audit"], results)
    for question, share in own["questions"].items():
        compare(question, share, own["at_first"]["audit"], [row["questions"][question] for row in results])


def compare(title: str, share: Mapping[str, Any], audit: float, results: Sequence[Mapping[str, Any]]) -> None:
    accepted = sum(result["status"] == "accepted" for result in results) / len(results)
    print(
        f"  {title}: estimated {share['accepted']:.1%}, or {share['accepted'] * (1 - audit):.1%} after audits; "
        f"accepted {accepted:.1%}"
    )


if __name__ == "__main__":
    if len(sys.argv) < 2 or not SETS.keys() >= set(sys.argv[2:]):
        sys.exit(__doc__)
    for chosen in sys.argv[2:] or SETS:
        with TemporaryDirectory() as folder:
            first_run(Path(sys.argv[1]), chosen, Path(folder))
