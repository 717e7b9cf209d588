"""Rows a second through the whole queue, beside other ways to run the same weights on the same rows.

    python -m benchmarks.speed DATA STAND_IN [PART ...]

STAND_IN is the folder that `benchmarks/training.py DATA FOLDER stand-in` makes. The peers need the `bench`
extra. With no PART, all of them run.
"""

import argparse
from pathlib import Path

from benchmarks.speed import commands, ledger, scoring

PARTS = {
    "exact": scoring.exact,
    "cascade": scoring.cascade,
    "agreement": scoring.agreement,
    "latency": scoring.latency,
    "ledger": ledger.throughput,
    "single": ledger.single_rows,
    "hosts": ledger.hosts,
    "commands": commands.timings,
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("data", type=Path)
parser.add_argument("stand_in", type=Path)
parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
arguments = parser.parse_args()
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"no such part: {', '.join(unknown)}")
for part in arguments.parts or PARTS:
    print(f"\n# {part}", flush=True)
    PARTS[part](arguments.data.resolve(), arguments.stand_in.resolve())
