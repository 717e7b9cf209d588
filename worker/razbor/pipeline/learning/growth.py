"""How the accepted share grew with the labels: smaller fits, on random parts of them."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from razbor.contracts.estimate import Growth
from razbor.contracts.model import NO_MODEL
from razbor.contracts.report import Rate, Share
from razbor.kinds.stages import announce, listening
from razbor.labels.fairness import Label
from razbor.pipeline.learning.rates import rates_of
from razbor.pipeline.learning.trial import Trial, fit_unstored

_PARTS = (4, 2)
_LEAST_LABELS = 50
# A threshold from few labels is much a matter of luck, so small parts are averaged, up to so many labels in all.
_AVERAGED_LABELS = 3_000


def growth_of(trial: Trial, rates: list[Rate]) -> list[Growth]:
    """`rates` are the trial's own. The cross-encoder is left out, since each fit would pay for its scores again."""
    version = replace(trial.version, model=NO_MODEL)
    # Keys are digests, so their order is a random one.
    keys = sorted({label.key for own in trial.labels for label in own})
    splits = [parts for parts in _PARTS if len(keys) // parts >= _LEAST_LABELS]
    if not splits or not all(own.question.shared_options for own in version.learners):
        return []

    def measured(labels: Sequence[list[Label]], size: int) -> list[Rate]:
        announce(f"trying with {size:,} of the {len(keys):,} labels")
        with listening(lambda _: None):
            return rates_of(version.learners, fit_unstored(version, labels))

    growth = []
    for parts in splits:
        size = len(keys) // parts
        chosen = [set(keys[start::parts]) for start in range(min(parts, max(1, _AVERAGED_LABELS // size)))]
        tables = [
            measured([[label for label in own if label.key in part] for own in trial.labels], size)
            for part in chosen
        ]
        growth.append(Growth(labels=size, rates=list(map(_mean_rate, zip(*tables, strict=True)))))
    if trial.uses_model:
        rates = measured(trial.labels, len(keys))
    return [*growth, Growth(labels=len(keys), rates=rates)]


def _mean_rate(rates: Sequence[Rate]) -> Rate:
    questions = {name: _mean([own.questions[name] for own in rates]) for name in rates[0].questions}
    return Rate(max_error=rates[0].max_error, questions=questions, **dict(_mean(rates)))


def _mean(shares: Sequence[Share]) -> Share:
    """A question with no label in a part has no levels there, and accepts nothing at any."""
    by_level = zip(*(own.levels for own in shares if own.levels), strict=True)
    return Share(
        accepted=round(fmean(own.accepted for own in shares), 4),
        levels=[round(sum(level) / len(shares), 4) for level in by_level],
    )
