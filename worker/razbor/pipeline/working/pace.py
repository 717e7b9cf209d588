"""How many rows to claim: about a second's worth, and fewer of those that have killed a worker."""

from collections.abc import Sequence
from dataclasses import dataclass

from razbor.store.ledger.pending import DueRow

# An interactive row waits for one bulk claim at most, and then needs time of its own.
_CLAIM_SECONDS = 0.7
_MOST_ROWS = 2_000
_GROWTH = 4
_ROWS_AFTER_A_LOSS = 16
# One crash in a full claim, one in a small claim, and three alone.
_CRASHES = 5
# A lease also lapses in outages and restarts, which are not the row's fault, so this is generous.
_ATTEMPTS = 20


def is_poison(row: DueRow) -> bool:
    return row.crashes >= _CRASHES or row.attempts >= _ATTEMPTS


def claimable(due: Sequence[DueRow]) -> Sequence[DueRow]:
    """The leading rows with the same record: any number if it is clean, a few after one loss, then one."""
    most = {0: len(due), 1: _ROWS_AFTER_A_LOSS}.get(due[0].attempts, 1)
    others = (index for index, row in enumerate(due[:most]) if row.attempts != due[0].attempts)
    return due[: next(others, most)]


@dataclass
class Pace:
    """One process's experience of one job. Rows with known scores weigh nothing, so both limits matter."""

    rows: int = 32
    weight: float = 6_000

    def count(self, weights: Sequence[int]) -> int:
        """How many of the rows fit into a claim; at least one."""
        total = 0
        for index, weight in enumerate(weights):
            total += weight
            if total > self.weight:
                return max(index, 1)
        return len(weights)

    def learn(self, rows: int, weight: int, seconds: float) -> None:
        scale = _CLAIM_SECONDS / max(seconds, 1e-3)
        self.rows = int(min(rows * scale + 1, self.rows * _GROWTH, _MOST_ROWS))
        if weight:
            self.weight = min(weight * scale, self.weight * _GROWTH)
