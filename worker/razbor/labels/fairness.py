"""From facts to labels: which answer each text has, and which labels may set a threshold.

This is the only place that knows the rule. A label is fair if its row was drawn at random, answered blind with
today's options on offer, and is of today's flow. One from before an option came or went stays fair, for the
rows that the change does not touch.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import accumulate
from uuid import UUID

from razbor.contracts.job import LANES
from razbor.contracts.labels import Unfair
from razbor.contracts.result import Reason
from razbor.contracts.row import Clues, Parsed
from razbor.labels import pools
from razbor.labels.facts import Fact, request_key
from razbor.labels.succession import Change

OLDEST = timedelta(days=365)
# An answer given under a suggestion may be a mere confirmation.
_SUGGESTED_WEIGHT = 0.5


@dataclass(frozen=True)
class Terms:
    """What one question of a version asks of its labels. By default, nothing."""

    keys: Collection[str] | None = None
    """The answers on offer."""
    same_question: Collection[int] | None = None
    """The versions that asked the same question with the same options."""
    fair_since: datetime | None = None
    """When the flow last changed."""
    seen: Collection[UUID] = ()
    """The texts that its checkpoint was trained on."""
    clue_columns: Sequence[str] = ()
    renamed: Mapping[str, str] = field(default_factory=dict)
    """Today's key for each one that an option has replaced."""
    changes: Sequence[Change] = ()


@dataclass(slots=True)
class Label:
    """All that is known of one distinct text with its clues."""

    key: UUID
    fact: Fact
    """The one whose answer holds."""
    requests: Sequence[Fact]
    """The last answer to each request with this text, oldest first."""
    unfair: Unfair | None
    pools: frozenset[str]
    """The pools of waiting rows that it is a fair sample of."""
    drawn: Fact
    """The one that was given blind. A choice must agree with it too, or corrections could only flatter the model."""
    seen: bool
    current: bool
    """Its answer was given with today's options, about today's flow."""

    @property
    def fair(self) -> bool:
        return self.unfair is None

    @property
    def digest(self) -> UUID:
        return self.fact.digest

    @property
    def answer(self) -> str:
        return self.fact.answer

    @property
    def drawn_answer(self) -> str:
        return self.drawn.answer

    @property
    def text(self) -> str:
        return self.fact.text

    @property
    def question(self) -> str | None:
        return self.fact.question

    @property
    def options(self) -> dict[str, str] | None:
        return self.fact.options

    @property
    def parsed(self) -> Parsed | None:
        return self.fact.parsed

    @property
    def clues(self) -> Clues | None:
        return self.fact.clues

    def support(self) -> tuple[float, float]:
        """The weight of the answers that agree with the one that holds, and of all that it did not correct."""
        since = self.requests.index(self.fact) if self.fact.source == "correction" else 0
        weights = [
            (own.answer, _SUGGESTED_WEIGHT if own.source == "review" and not own.blind else 1.0)
            for own in self.requests[since:]
        ]
        return sum(own for answer, own in weights if answer == self.answer), sum(own for _, own in weights)


@dataclass(frozen=True)
class Counts:
    labels: int
    fair: int
    unfair: dict[Unfair, int]
    pools: dict[str, int]

    @classmethod
    def of(cls, labels: Sequence[Label]) -> "Counts":
        unfair = Counter(label.unfair for label in labels if label.unfair is not None)
        sampled = Counter(pool for label in labels for pool in label.pools)
        return cls(len(labels), len(labels) - unfair.total(), dict(unfair.most_common()), dict(sampled))


def labels_of(facts: Sequence[Fact], terms: Terms) -> list[Label]:
    """One label for each text that has an answer on offer. Facts and labels come oldest first."""
    by_text: defaultdict[UUID, list[Fact]] = defaultdict(list)
    for fact in facts:
        renamed = terms.renamed.get(fact.answer)
        by_text[fact.digest].append(fact if renamed is None else fact._replace(answer=renamed))
    rule, labels = _Rule(facts, terms), []
    for key, given in _by_request(by_text.values(), terms.clue_columns):
        requests = _last_answers(given)
        if terms.keys is not None:
            requests = [fact for fact in requests if fact.answer in terms.keys]
        if not requests:
            continue
        chosen = requests[0] if len(requests) == 1 else _chosen(requests, terms)
        seen = chosen.digest in terms.seen
        drawn, unfair, sampled = rule.judge(given, seen=seen)
        current = rule.outdated(chosen) is None
        labels.append(Label(key, chosen, requests, unfair, sampled, drawn or chosen, seen, current))
    return labels


def _by_request(
    texts: Iterable[list[Fact]], clue_columns: Sequence[str]
) -> Iterator[tuple[UUID, list[Fact]]]:
    """The facts that stand, by text and clues."""
    for facts in texts:
        by_key: defaultdict[UUID, list[Fact]] = defaultdict(list)
        for fact in facts if len(facts) == 1 else _not_replaced(facts, clue_columns):
            by_key[request_key(fact.digest, fact.clues, clue_columns)].append(fact)
        yield from by_key.items()


def _not_replaced(facts: list[Fact], clue_columns: Sequence[str]) -> list[Fact]:
    """Of one text. An import replaces what earlier ones said of it with the same clues, or with fewer.

    A mend replaces nothing, so the answer that was drawn still stands beside it.
    """
    clues = [frozenset(own for own in (fact.clues or {}).items() if own[0] in clue_columns) for fact in facts]
    imported: dict[frozenset[tuple[str, str]], datetime] = {}
    for fact, own in zip(facts, clues, strict=True):
        if fact.job_id is None and fact.stored_at and fact.source != "correction":
            imported[own] = max(fact.stored_at, imported.get(own, fact.stored_at))
    return [
        fact
        for fact, own in zip(facts, clues, strict=True)
        if fact.job_id is not None
        or not any(fact.stored_at and at > fact.stored_at and own <= other for other, at in imported.items())
    ]


def _last_answers(given: list[Fact]) -> list[Fact]:
    """To each row. The earlier ones stay among the `given`: a correction does not undo the draw of its row."""
    if len(given) == 1:
        return given
    last = {(fact.job_id, fact.position if fact.job_id else place): fact for place, fact in enumerate(given)}
    return list(last.values())


def _chosen(requests: list[Fact], terms: Terms) -> Fact:
    """The last correction wins, then today's options, then the commonest answer, then the newest."""
    if corrections := [fact for fact in requests if fact.source == "correction"]:
        return corrections[-1]
    votes = Counter(fact.answer for fact in requests)
    return max(reversed(requests), key=lambda fact: (_is_same_question(fact, terms), votes[fact.answer]))


def _is_same_question(fact: Fact, terms: Terms) -> bool:
    return terms.same_question is None or fact.version_id in terms.same_question


class _Rule:
    def __init__(self, facts: Sequence[Fact], terms: Terms) -> None:
        self._terms = terms
        # The newest fact stands for today, so that the same facts always give the same labels.
        today = max((fact.stored_at for fact in facts if fact.stored_at), default=None)
        self._oldest = None if today is None else today - OLDEST
        self._before_changes = {version for change in terms.changes for version in change.before}
        self._documents: set[UUID] = set()
        in_turn = defaultdict(list)
        for fact in facts:
            if fact.lot is not None and fact.stored_at is not None and fact.reason != Reason.URGENT:
                in_turn[fact.pool].append((fact.stored_at, fact.lot))
        self._reached = {pool: _reached(answers) for pool, answers in in_turn.items()}

    def judge(self, given: list[Fact], *, seen: bool) -> tuple[Fact | None, Unfair | None, frozenset[str]]:
        """Of one text: its first sampled fact, why it is not fair, and the pools that it is a sample of."""
        faults = ["trained on" if seen else self._fault(fact) for fact in given]
        sampled = [fact for fact, fault in zip(given, faults, strict=True) if fault is None]
        if not sampled:
            # A correction is never drawn, so it does not tell what is wrong with the draw.
            drawn = [fault for fact, fault in zip(given, faults, strict=True) if fact.source != "correction"]
            return None, (drawn or faults)[-1], frozenset()
        if self._before_changes:
            sampled.sort(key=lambda fact: fact.version_id in self._before_changes)
        if (document := sampled[0].document) is not None:
            if document in self._documents:
                return None, "repeated", frozenset()
            self._documents.add(document)
        # A row that was recalled, or held for a change, was singled out, so it speaks for its own pool alone.
        of_flow = [
            fact for fact in sampled if fact.reason != Reason.RECALLED and not pools.is_of_change(fact.pool)
        ]
        own = {fact.pool for fact in sampled if fact.pool is not None}
        own |= {pools.of_lane(lane) for fact in of_flow for lane in ([fact.lane] if fact.lane else LANES)}
        own |= {pools.of_run(fact.run) for fact in of_flow if fact.run is not None}
        return sampled[0], None if of_flow else "picked", frozenset(own)

    def _fault(self, fact: Fact) -> Unfair | None:
        if fact.chance == 0 or self._jumped_the_queue(fact):
            return "picked"
        return self.outdated(fact) if fact.blind else "not blind"

    def outdated(self, fact: Fact) -> Unfair | None:
        terms = self._terms
        comparable = _is_same_question(fact, terms) or fact.version_id in self._before_changes
        on_offer = terms.keys is None or fact.answer in terms.keys
        if not comparable or not on_offer:
            return "other options"
        if (since := self._terms.fair_since) is not None and (fact.dated is None or fact.dated < since):
            return "before drift"
        if fact.dated is not None and self._oldest is not None and fact.dated < self._oldest:
            return "old"
        return None

    def _jumped_the_queue(self, fact: Fact) -> bool:
        """Urgent rows go ahead of a pool's random order. They count once that order has reached their lot."""
        if fact.reason != Reason.URGENT or fact.lot is None or fact.dated is None:
            return False
        times, lots = self._reached.get(fact.pool, ([], []))
        since = bisect_left(times, fact.dated)
        return since == len(times) or fact.lot > lots[since]


def _reached(answers: list[tuple[datetime, float]]) -> tuple[list[datetime], list[float]]:
    """The times of a pool's answers, and the highest lot answered from each of them on."""
    answers.sort()
    return [time for time, _ in answers], list(accumulate((lot for _, lot in reversed(answers)), max))[::-1]
