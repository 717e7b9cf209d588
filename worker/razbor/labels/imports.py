"""What an import adds to the facts that are stored.

People mend the labels that the model disputes, and not those that are wrong in its favour. If a mend replaced the
answer that was drawn, the model would look better than it is. So a mend is a correction, and stands beside it.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from uuid import UUID

from razbor.labels.facts import Fact
from razbor.labels.fairness import Label, Terms, labels_of


def is_mend(fact: Fact) -> bool:
    return fact.source == "correction" and fact.job_id is None


def mend_of(fact: Fact, answer: str, author: str | None = None) -> Fact:
    """It keeps the request's id and date, by which a purge finds it."""
    kept = (
        "dated",
        "question_id",
        "version_id",
        "external_id",
        "text",
        "question",
        "options",
        "parsed",
        "clues",
    )
    about = {name: getattr(fact, name) for name in kept}
    return Fact(fact.digest, answer, "correction", blind=False, chance=0, author=author, **about)


def standing(label: Label) -> Sequence[Fact]:
    """The answers that no correction has overruled."""
    return label.requests[label.requests.index(label.fact) if label.fact.source == "correction" else 0 :]


def is_confirmed(label: Label) -> bool:
    """Somebody has looked at it again, and kept its answer."""
    overruled = label.requests[: -len(standing(label))]
    return is_mend(label.fact) and any(fact.answer == label.answer for fact in overruled)


@dataclass
class News:
    facts: list[Fact] = field(default_factory=list)
    changed: int = 0
    mended: int = 0
    outdated: int = 0
    """Texts that came with an answer which has been changed since."""


class Earlier:
    """All that is stored of one question."""

    def __init__(self, stored: Sequence[Fact], terms: Terms) -> None:
        self._terms = Terms(clue_columns=terms.clue_columns, renamed=terms.renamed)
        self._same_question = terms.same_question or ()
        self._stored: defaultdict[UUID, list[Fact]] = defaultdict(list)
        for fact in stored:
            self._stored[fact.digest].append(fact)
        imported = [fact for fact in stored if fact.job_id is None and not is_mend(fact)]
        self._ids = {(fact.digest, fact.external_id) for fact in imported}
        self._drawn = {label.key: label for label in labels_of(imported, self._terms)}
        self._by_text = {label.digest: label for label in self._drawn.values()}
        self.history = {label.digest for label in self._drawn.values() if label.fact.source == "history"}
        mended = {fact.digest for fact in stored if is_mend(fact)}
        holding = labels_of([fact for fact in stored if fact.digest in mended], self._terms)
        self._mended = {label.key: label for label in holding if is_mend(label.fact)}

    def news(self, read: Sequence[Fact], *, relabelled: bool, keep_dates: bool) -> News:
        found, news = labels_of(read, self._terms), News()
        whole = 2 * len(self.history.intersection(label.digest for label in found)) > len(self.history)
        for label in found:
            old = self._drawn.get(label.key) or self._by_text.get(label.digest)
            facts, mend = list(label.requests), self._mend_of(label, old)
            if old is not None:
                before = old.fact if keep_dates else old.fact._replace(dated=None)
                checked = relabelled or before.version_id in self._same_question
                facts = _restated(facts, before, checked=checked, same=old.answer == label.answer)
            if relabelled or old is None or _is_another_request(label, old):
                changed = old is None or not self._says_the_same(facts, label, old)
                if old is not None and relabelled:
                    changed |= mend is not None or _drawn_answers(label) != _drawn_answers(old)
                if changed or self._brings_ids(facts):
                    news.facts += facts
                    if mend is not None and not relabelled:
                        news.facts.append(
                            mend_of(facts[-1]._replace(version_id=mend.version_id), mend.answer)
                        )
                news.changed += changed
            else:
                self._add_again(news, label, facts, old, mend, whole=whole)
        return news

    def _add_again(
        self, news: News, label: Label, facts: list[Fact], old: Label, mend: Fact | None, *, whole: bool
    ) -> None:
        """The file may change a text's date, use and ids, but never the answer that was drawn."""
        answer = old.answer if mend is None else mend.answer
        if label.answer == answer:
            mends = mend is None and _settles(label, old)
        else:
            mends = label.answer not in self._answers_held(old)
            news.outdated += not mends
        answer = label.answer if mends else answer
        if differs := _drawn_answers(label) != _drawn_answers(old):
            facts = [fact._replace(answer=old.requests[0].answer, blind=old.fact.blind) for fact in facts]
            if not whole and old.fact.source == "history":
                # Taking only the mended rows out of the sample would flatter the model just as well.
                facts = [fact._replace(source="history", chance=old.fact.chance) for fact in facts]
        changed = not self._says_the_same(facts, label, old)
        if restated := changed or self._brings_ids(facts):
            news.facts += facts
        if mends or (restated and (mend is not None or (differs and facts[0].answer != answer))):
            given = label.fact if mends else mend or old.fact
            news.facts.append(mend_of(facts[-1]._replace(version_id=given.version_id), answer))
        news.changed += changed or mends
        news.mended += mends

    def _mend_of(self, label: Label, old: Label | None) -> Fact | None:
        """The one that holds for it, or for the same request before the task read some of its columns."""
        same = old is not None and not _is_another_request(label, old)
        mended = self._mended.get(label.key) or (self._mended.get(old.key) if old and same else None)
        return None if mended is None else mended.fact

    def _answers_held(self, old: Label) -> set[str]:
        """By each import and each mend. A file that says one of these again is out of date."""
        imported = (fact for fact in self._stored[old.digest] if fact.job_id is None)
        return {
            label.answer
            for _, facts in groupby(imported, lambda fact: (fact.stored_at, is_mend(fact)))
            for label in labels_of(list(facts), self._terms)
            if label.key == old.key
        }

    def _says_the_same(self, facts: Sequence[Fact], label: Label, old: Label) -> bool:
        """Answers aside."""
        said = [
            (
                own[-1].source,
                own[-1].version_id in self._same_question,
                max((fact.dated for fact in own if fact.dated), default=None),
            )
            for own in (facts, old.requests)
        ]
        return label.key == old.key and said[0] == said[1]

    def _brings_ids(self, facts: Sequence[Fact]) -> bool:
        return any(fact.external_id and (fact.digest, fact.external_id) not in self._ids for fact in facts)


def _drawn_answers(label: Label) -> tuple[str, str]:
    """Both of those that a choice must agree with."""
    return label.requests[0].answer, label.answer


def _is_another_request(label: Label, old: Label) -> bool:
    """The text came from another district, or its new columns explain why it had several answers."""
    if label.key == old.key:
        return False
    adds_clues = (old.clues or {}).items() < (label.clues or {}).items()
    return not adds_clues or len({fact.answer for fact in old.requests}) > 1


def _settles(label: Label, old: Label) -> bool:
    """The text had several answers, and now all of its requests have one."""
    now, before = ({fact.answer for fact in own.requests} for own in (label, old))
    return len(now) == 1 < len(before) and len(label.requests) >= len(old.requests)


def _restated(facts: list[Fact], before: Fact, *, checked: bool, same: bool) -> list[Fact]:
    """A text imported before keeps its draw, its date if it has no other, and the options that it was checked against.

    Otherwise mending a few rows under new options would vouch for all, or make a sample of those few.
    """
    return [
        fact._replace(
            chance=before.chance if fact.source == before.source else fact.chance,
            blind=before.blind if same else fact.blind and before.blind,
            dated=fact.dated or before.dated,
            version_id=fact.version_id if checked else before.version_id,
        )
        for fact in facts
    ]
