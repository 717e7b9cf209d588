"""Whole commands, with nothing else running: each starts and stops the private servers itself."""

import csv
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.installation import distinct_rows

SMALL_MODEL = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
RUNS = 3


def timings(data: Path, _: Path) -> None:
    requests = data / "spb_requests"
    texts = [row["text"] for row in distinct_rows(requests / "test.csv", "text", "label")]
    with TemporaryDirectory() as scratch:

        def seconds(*arguments: object) -> float:
            started = time.perf_counter()
            subprocess.run(
                [Path(sys.executable).with_name("razbor"), *map(str, arguments)],
                env=os.environ | {"RAZBOR_HOME": scratch},
                check=True,
                capture_output=True,
            )
            return time.perf_counter() - started

        def classify(run: int) -> float:
            file = Path(scratch, "in.csv")
            with file.open("w", encoding="utf-8", newline="") as lines:
                csv.writer(lines).writerows([text] for text in ["text", *texts[run * 10 : run * 10 + 10]])
            return seconds("classify", file, "--task", requests / "task.yaml", "--model", SMALL_MODEL)

        print(f"The first classify in a new home: {classify(RUNS):.1f} s")
        for name, once in (
            ("razbor --help", lambda _: seconds("--help")),
            ("razbor status", lambda _: seconds("status")),
            ("razbor classify, ten new rows", classify),
        ):
            print(f"{name}: {statistics.median(once(run) for run in range(RUNS)):.2f} s")
