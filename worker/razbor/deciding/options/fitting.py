"""From labels to a classifier: candidates compete out of fold, and the cheapest good one wins."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from razbor.contracts.errors import InputError
from razbor.deciding.inputs import Answers, Floats, Ints, Mask, OptionWords, Score, Texts, ask
from razbor.deciding.options.blend import Blend, cross_fit_blend, level_options, shortlist
from razbor.deciding.options.classifier import Classifier
from razbor.deciding.options.contest import Candidate, choose, comparable_losses
from razbor.deciding.options.signals import fit_signals
from razbor.deciding.options.stacker import cross_fit_stacker
from razbor.deciding.options.temperature import Temperature, cross_fit_temperature
from razbor.deciding.softmax import row_losses, times_allowed

# A shortlist holds the options at least this likely. Cheapest first.
CASCADES = {f"cascade {cutoff}": cutoff for cutoff in (0.1, 0.03, 0.01, 0.003)}
# What one fit may ask of the cross-encoder, as (pairs, rows that it gets whatever they cost).
EXACT_PROBE = (2_000, 25)
SHORTLIST_PROBE = (2_500, 300)
JUDGING = (20_000, 500)


@dataclass(frozen=True)
class ClassifierFit:
    """`probabilities` are the classifier's out-of-fold output for the labels at `rows`.

    `groups` has a number for every label, in the caller's order. Near-duplicates share one.
    """

    classifier: Classifier
    rows: Ints
    probabilities: Floats
    losses: dict[str, float]
    familiarity: Floats | None = None
    groups: Ints | None = None


@dataclass(frozen=True)
class _Labels:
    """Labels in the order in which they are probed: fair ones first, otherwise at random."""

    rows: Ints
    answers: Answers
    signals: Floats  # out-of-fold log-probabilities
    options: int
    total: int
    score: Score
    unseen: int  # the leading rows, on which the cross-encoder was not trained
    most: int | None

    def shortlist(self, cutoff: float, rows: int | None = None) -> Mask:
        return shortlist(self.signals[:rows], self.options, cutoff, self.most)

    def scores(self, cutoff: float, budget: tuple[int, int]) -> Floats:
        """Shortlist scores of as many leading rows as the budget pays for."""
        wanted = self.shortlist(cutoff)
        pairs, least = budget
        count = min(self.unseen, max(least, pairs * len(wanted) // max(int(wanted.sum()), 1)))
        asked = np.zeros((self.total, self.options), bool)
        asked[self.rows[:count]] = wanted[:count]
        return ask(self.score, asked, self.rows[:count])

    def blend(self, scores: Floats, cutoff: float, scale: Temperature) -> tuple[Blend, Floats]:
        signals, answers = self.signals[: len(scores)], self.answers[: len(scores)]
        own = np.where(self.shortlist(cutoff, len(scores)), scores, -np.inf)
        blend, held_out = cross_fit_blend(signals, own, answers, cutoff, scale)
        return replace(blend, most=self.most), held_out

    def cheap_candidates(self, scale: Temperature, cascades: bool) -> dict[str, Candidate]:
        candidates = {"signals": Candidate(self.losses(self.signals), 0)}
        if not cascades:
            return candidates
        widest = self.scores(min(CASCADES.values()), SHORTLIST_PROBE)
        for name, cutoff in CASCADES.items():
            pairs = self.shortlist(cutoff).sum() / len(self.rows)
            candidates[name] = Candidate(self.losses(self.blend(widest, cutoff, scale)[1]), pairs)
        return candidates

    def losses(self, held_out: Floats) -> Floats:
        if held_out.shape[1] < self.signals.shape[1]:
            # To be comparable, a temperature gives "none of these" its plain frequency.
            share = (times_allowed(self.answers, self.options + 1)[-1] + 0.5) / (len(self.answers) + 1)
            held_out = np.column_stack([held_out + np.log1p(-share), np.full(len(held_out), np.log(share))])
        return row_losses(held_out, self.answers[: len(held_out)])


def fit(
    texts: Texts,
    answers: Ints,
    fair: Mask,
    options: OptionWords,
    score: Score | None,
    *,
    shipped: Temperature,
    exact: bool,
    seen: Mask | None = None,
    first: Mask | None = None,
    most_pairs: int | None = None,
    cascades: bool = True,
    seed: int = 0,
) -> ClassifierFit:
    """`answers` are indices of `options.words`, or one past them for "none of these".

    Labels that the cross-encoder has `seen` in training teach the signals, and say nothing of its scores.
    Where not all labels can be judged, the `first` ones are. With no `score`, the signals decide alone.
    With `most_pairs`, no row has more options scored than so many of those that the signals like best.
    """
    seen = np.zeros(len(texts), bool) if seen is None else seen
    first = np.zeros(len(texts), bool) if first is None else first
    if not texts:
        raise InputError("There are no labels to learn from. Import some with `razbor learn`.")
    # Ordered by a hash of the text, the probe stays mostly the same as labels arrive, and so stays cached.
    order = np.lexsort((np.array([_hash(text, seed) for text in texts.texts]), ~fair, ~first, seen))
    signals, groups, leaders, evidence = fit_signals(texts.take(order), answers[order], options)
    rows, groups = order[leaders], groups[np.argsort(order)]
    allowed = answers[rows] if signals.hierarchy is None else signals.hierarchy.allowed(answers[rows])
    stacker, held_out = cross_fit_stacker(evidence, allowed, options, seed)
    familiarity = evidence.familiarity
    del evidence
    unseen = int(np.sum(~seen[rows]))
    if score is None or not unseen:
        classifier = Classifier(shipped, options.leaves, signals, stacker)
        return ClassifierFit(classifier, rows, classifier.hedged(np.exp(held_out)), {}, familiarity, groups)
    labels = _Labels(rows, allowed, held_out, options.leaves, len(texts), score, unseen, most_pairs)

    # If scoring every option wins, more rows must be scored that way anyhow, and they check the verdict.
    for budget in (JUDGING,) if exact else (EXACT_PROBE, JUDGING):
        probe = labels.scores(0, budget)
        plain, plain_held_out = cross_fit_temperature(
            probe, labels.answers[: len(probe)], biases=True, prior=shipped.temperature
        )
        scale = level_options(held_out[: len(probe)], probe, plain.temperature)
        candidates = {} if exact else labels.cheap_candidates(scale, cascades)
        pairs = most_pairs or labels.options
        candidates["blend"] = Candidate(labels.losses(labels.blend(probe, 0, scale)[1]), pairs)
        # Alone, it would take a shortlist for all the options there are.
        if most_pairs is None:
            candidates["temperature"] = Candidate(labels.losses(plain_held_out), pairs)
        winner = choose(candidates, "blend" if most_pairs else "temperature")
        if winner not in ("blend", "temperature"):
            break

    classifier = Classifier(plain, labels.options, signals, stacker)
    if winner == "temperature":
        # The signals stay, to tell an unfamiliar text.
        classifier, held_out = replace(classifier, stacker=None), plain_held_out
    elif winner != "signals":
        cutoff = CASCADES.get(winner, 0)
        blend, held_out = labels.blend(labels.scores(cutoff, JUDGING), cutoff, scale)
        classifier = replace(classifier, blend=blend)
    judged, losses = slice(len(held_out)), comparable_losses(candidates)
    probabilities = classifier.hedged(np.exp(held_out))
    return ClassifierFit(classifier, rows[judged], probabilities, losses, familiarity[judged], groups)


def fit_temperature_only(scores: Floats, answers: Ints, shipped: Temperature) -> ClassifierFit:
    """For rows that bring their own options. -inf pads `scores`; an answer of -1 is "none of these"."""
    fitted, held_out = cross_fit_temperature(scores, answers, biases=False, prior=shipped.temperature)
    losses = row_losses(held_out, answers)[answers >= 0]
    named = {"temperature": float(losses.mean())} if len(losses) else {}
    return ClassifierFit(
        Classifier(fitted, scores.shape[1]), np.arange(len(answers)), np.exp(held_out), named
    )


def _hash(text: str, seed: int) -> int:
    # CRC is linear; the product spreads texts that differ in a digit or two.
    return zlib.crc32(text.encode("utf-8", "replace"), seed) * 0x9E3779B1 % 2**32
