"""python -m benchmarks.names DATA PART..."""

import argparse
from pathlib import Path

from benchmarks.names import million, promise, ranking

PARTS = {
    "ranking": ranking.run,
    "absent": promise.run,
    "million": million.run,
    "exactness": million.exactness,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Finding names across scripts.")
    parser.add_argument("data", type=Path, help="the folder that holds names/")
    parser.add_argument("parts", nargs="+", choices=PARTS)
    arguments = parser.parse_args()
    for part in arguments.parts:
        PARTS[part](arguments.data)
        print()
