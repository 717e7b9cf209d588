"""python -m benchmarks.trees DATA quality|large"""

import argparse
from pathlib import Path

from benchmarks.trees import large, quality

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="the folder that holds the labelled sets")
parser.add_argument("part", choices=("quality", "large"))
parser.add_argument("--draws", type=int, default=5, help="for quality")
parser.add_argument("--cache", type=Path, default=Path(".cache/guards/vectors.pickle"), help="for quality")
parser.add_argument("--labels", type=int, default=100_000, help="for large")
parser.add_argument("--rows", type=int, default=10_000, help="for large: in each timed job")
parser.add_argument("--embedder", action="append", help="for large; by default the usual one, then none")
given = parser.parse_args()
if given.part == "quality":
    quality.run(given.data, given.draws, given.cache)
else:
    large.run(given.data, given.labels, given.rows, given.embedder or [None, "none"])
