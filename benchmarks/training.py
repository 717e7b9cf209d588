"""`razbor train` and `razbor compare` on MASSIVE, run as a user would run them.

    python benchmarks/training.py DATA FOLDER accuracy    the whole of train.csv, timed, and judged on test.csv
    python benchmarks/training.py DATA FOLDER wordings    one wording against several, judged on held-out ones
    python benchmarks/training.py DATA FOLDER stand-in    ModernBERT-base on the English texts, for speed benchmarks
    python benchmarks/training.py DATA FOLDER statistics  against statsmodels, which this needs

Checkpoints are saved under FOLDER. One that is there already is used again, and an unfinished one is resumed.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from razbor.training import statistics

BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
STAND_IN_BASE = "answerdotai/ModernBERT-base"
# Rows before these are left for the speed benchmark's labels.
STAND_IN_ROWS = slice(3_000, 6_000)
WORDING_ROWS, WORDING_TEST_ROWS = 2_000, 400
TRAINED_WORDINGS = ("english_key", "russian_phrase", "transliterated", "clipped")
HELD_OUT_WORDINGS = ("description", "department_name", "jargon", "slang", "abbreviation", "opaque_code")


def razbor(*arguments: object) -> None:
    print("razbor", *arguments, flush=True)
    subprocess.run([Path(sys.executable).with_name("razbor"), *map(str, arguments)], check=True)


def train(output: Path, *arguments: object) -> None:
    if not (output / "head.safetensors").exists():
        started = time.monotonic()
        razbor("train", *arguments, "-o", output)
        print(f"Trained in {time.monotonic() - started:.0f} s.", flush=True)


def some_rows(data: Path, rows: slice, column: str, path: Path) -> Path:
    with (data / "train.csv").open(encoding="utf-8", newline="") as file:
        chosen = list(csv.DictReader(file))[rows]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *((row[column], row["label"]) for row in chosen)])
    return path


def named(wordings: tuple[str, ...]) -> list[str]:
    return [word for name in wordings for word in ("--wording", name)]


def accuracy(data: Path) -> None:
    task = ("--task", data / "task.yaml")
    train(Path("massive"), data / "train.csv", *task, "--base", BASE)
    razbor("compare", data / "test.csv", *task, "--model", "massive")


def wordings(data: Path) -> None:
    task, listed = ("--task", data / "task.yaml"), ("--wordings", data / "wordings.json")
    rows = some_rows(data, slice(WORDING_ROWS), "text", Path("wording-rows.csv"))
    recipe = (rows, *task, "--base", BASE, "--epochs", 2, "--keep-back", 0)
    train(Path("one"), *recipe)
    train(Path("several"), *recipe, *listed, *named(TRAINED_WORDINGS))
    models = ("--model", "one", "--model", "several", "--rows", WORDING_TEST_ROWS)
    razbor("compare", data / "test.csv", *task, *models, *listed, *named(HELD_OUT_WORDINGS))


def stand_in(data: Path) -> None:
    rows = some_rows(data, STAND_IN_ROWS, "text_en", Path("stand-in-rows.csv"))
    keys = list(json.loads((data / "wordings.json").read_text(encoding="utf-8"))["english_key"])
    task = Path("stand-in.json")
    task.write_text(json.dumps({"name": "stand-in", "options": keys}))
    train(
        Path("stand-in-trained"),
        rows,
        "--task",
        task,
        "--base",
        STAND_IN_BASE,
        "--epochs",
        1,
        "--keep-back",
        0,
    )


def agreement(_: Path) -> None:
    from statsmodels.stats.contingency_tables import mcnemar
    from statsmodels.stats.multitest import multipletests

    counts = np.random.default_rng(0).integers(0, 300, (1_000, 2)).tolist()
    ours = np.array([statistics.mcnemar(fixed, broken) for fixed, broken in counts])
    theirs = np.array([mcnemar([[0, fixed], [broken, 0]], exact=True).pvalue for fixed, broken in counts])
    holm = np.array(statistics.holm(ours)) / multipletests(theirs, method="holm")[1]
    print(f"McNemar, 69 against 278: p = {statistics.mcnemar(69, 278):.2g}")
    print(
        f"Largest relative difference on 1,000 tables: McNemar {abs(ours / theirs - 1).max():.1g}", end=", "
    )
    print(f"Holm {abs(holm - 1).max():.1g}")


PARTS = {"accuracy": accuracy, "wordings": wordings, "stand-in": stand_in, "statistics": agreement}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=PARTS)
    arguments = parser.parse_args()
    massive = arguments.data.resolve() / "massive_ru"
    arguments.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(arguments.folder)
    PARTS[arguments.part](massive)
