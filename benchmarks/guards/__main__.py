"""python -m benchmarks.guards DATA [--draws N] [--only CONDITION...] [--sets SET...]"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from benchmarks.guards import emergencies, flows
from benchmarks.guards.conditions import CONDITIONS
from benchmarks.guards.office import open_office
from benchmarks.learning.judging import print_header, print_row

from razbor.contracts.result import Result


def tally(results: list[Result], answers: int) -> tuple[int, ...]:
    """Audits are left out, since their share is the same with any guard."""
    rows = [result for result in results if result.reason != "audit"]
    accepted = [result for result in rows if result.status == "accepted"]
    wrong = sum(result.answer != result.row["label"] for result in accepted)
    held = any(result.reason in ("unconfirmed", "recalled") and result.status == "review" for result in rows)
    return len(rows), len(accepted), wrong, held, answers


def main() -> None:
    names = [*(condition.__name__ for condition in CONDITIONS), "emergencies"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the labelled sets")
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--sets", nargs="+", default=[own.name for own in flows.SETS])
    parser.add_argument("--cache", type=Path, default=Path(".cache/guards/vectors.pickle"))
    given = parser.parse_args()
    with open_office(given.cache) as office:
        print_header(
            "Set", "Condition", "Draws", "Accepted", "Their error", "Draws over", "Draws held", "Answers"
        )
        for data_set in (own for own in flows.SETS if own.name in given.sets):
            for condition in (own for own in CONDITIONS if own.__name__ in given.only):
                found = defaultdict(list)
                for seed in range(given.first_seed, given.first_seed + given.draws):
                    for name, results, answers in condition(office, flows.draw(given.data, data_set, seed)):
                        found[name].append(tally(results, answers))
                    office.forget()
                for name, tallies in found.items():
                    rows, accepted, wrong, held, answers = np.array(tallies).T
                    shares = accepted.sum() / max(rows.sum(), 1), wrong.sum() / max(accepted.sum(), 1)
                    over = np.sum(wrong > data_set.max_error * accepted)
                    print_row(
                        [data_set.name, name, len(rows), *shares, over, held.sum(), round(answers.mean())]
                    )
        if "emergencies" in given.only:
            print()
            emergencies.run(office, given.data, given.draws)


if __name__ == "__main__":
    main()
