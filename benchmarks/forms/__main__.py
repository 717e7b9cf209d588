"""python -m benchmarks.forms DATA [PART ...] [--draws N]"""

import argparse
from pathlib import Path

from benchmarks.forms import quality, speed

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="the folder that holds the labelled sets")
parser.add_argument("parts", nargs="*", metavar="PART", help="razbor, peer, speed; by default all")
parser.add_argument("--draws", type=int, default=5)
parser.add_argument("--cache", type=Path, default=Path(".cache/guards/vectors.pickle"))
given = parser.parse_args()
PARTS = {
    "speed": lambda: speed.run(given.data),
    "peer": lambda: quality.of_peer(given.data, given.draws),
    # Last, since it puts the workers into this process.
    "razbor": lambda: quality.of_razbor(given.data, given.draws, given.cache),
}
if unknown := set(given.parts) - set(PARTS):
    parser.error(f"no such part: {', '.join(unknown)}")
for name, part in PARTS.items():
    if name in (given.parts or PARTS):
        part()
