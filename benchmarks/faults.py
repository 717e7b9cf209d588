"""The long form of the fault suite: random faults against a busy cluster, on razbor's default settings.

    python benchmarks/faults.py [--seed N] [--faults N] [--rows N]

The scorer only sleeps, so this tests the queue and needs little CPU. Filling a disk needs the right to
mount a tmpfs; without it that fault is left out.
"""

import argparse
import logging
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

# The harness has this file's name, so it must come first.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from faults import campaign
from faults.cluster import Cluster
from programs import share_programs

PROMISED_SECONDS = 60
DISK_MEGABYTES = 1_200


def tell(wave: campaign.Wave) -> None:
    print(f"{time.strftime('%X')} resumed in {wave.resumed_seconds:4.1f} s after: {'; '.join(wave.faults)}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--rows", type=int, default=100_000, help="at least this many")
    given = parser.parse_args()
    plan = campaign.Plan(
        given.seed, given.faults, given.rows, at_once=10, longest_outage=6, row_seconds=0.008, backlog=4_000
    )
    share_programs()
    # The harness's own users meet every outage.
    logging.getLogger("razbor").setLevel(logging.ERROR)
    folder = Path(tempfile.mkdtemp(prefix="razbor-faults-"))
    print(f"Logs are in {folder}.")
    started = time.monotonic()
    with Cluster(folder, disk_megabytes=DISK_MEGABYTES) as cluster:
        cluster.add_worker(processes=2)
        cluster.add_worker()
        outcome = campaign.run(cluster, plan, tell)

    struck = Counter(fault for wave in outcome.waves for fault in wave.faults)
    print(f"\n{struck.total()} faults of {len(struck)} kinds in {time.monotonic() - started:.0f} s")
    for name, count in outcome.counts.items():
        print(f"{count:9,} {name}")
    broken = dict(outcome.broken)
    for what, seconds in {
        "every worker records again": [wave.resumed_seconds for wave in outcome.waves],
        "no row is under an old lease": [wave.freed_seconds() for wave in outcome.waves],
    }.items():
        print(f"Until {what}: median {statistics.median(seconds):.1f} s, longest {max(seconds):.1f} s")
        if max(seconds) > PROMISED_SECONDS:
            broken[f"within a minute {what}"] = max(seconds)
    for promise, found in broken.items():
        print(f"BROKEN: {promise}: {found}")
    if not broken:
        print("Every promise held.")
    return int(bool(broken))


if __name__ == "__main__":
    sys.exit(main())
