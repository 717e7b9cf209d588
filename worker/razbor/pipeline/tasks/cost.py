"""What publishing a version does to labels, to waiting rows and to acceptance, in words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from razbor.contracts.language import Translator
from razbor.contracts.report import Calibration
from razbor.deciding.promise.binomial import least_labels, passes
from razbor.deciding.promise.changes import LEAST_EXAMPLES, held_shares
from razbor.deciding.promise.schedule import answers_for_next_test
from razbor.kinds.judge import Lesson
from razbor.labels.fairness import Counts, Label
from razbor.pipeline.learning.lessons import lesson_of, open_changes
from razbor.pipeline.learning.task_labels import labels_for
from razbor.pipeline.status.advice import by_question, on_unfair
from razbor.pipeline.tasks.changes import shown_keys
from razbor.store.catalog.tasks import Learner, Version
from razbor.store.learning import calibrations
from razbor.store.reviewing import waiting


def cost_of(connection: Connection, old: Version, new: Version) -> str | None:
    said = {own.name: " ".join(_of_question(connection, old, new, own)) for own in new.learners}
    return by_question(said, "\n")


def _of_question(connection: Connection, live: Version, version: Version, new: Learner) -> Iterator[str]:
    old, found = live.learner_of(new.question_id), labels_for(connection, version, new, content=False)
    if old is None:
        yield _acceptance(connection, old, new, Counts.of(found), 0)
        return
    before, lesson = (
        labels_for(connection, live, old, content=False),
        lesson_of(connection, version, new, found),
    )
    # Today's figures hold the cost of earlier changes already.
    known = {change.pool for change in open_changes(connection, live, old, before)[0]}
    lesson = replace(lesson, changes=[change for change in lesson.changes if change.pool not in known])
    held = sum(held_shares(list(lesson.shares(len(new.question.shared_options or ())).values())))
    yield _acceptance(connection, old, new, Counts.of(found), held)
    yield from _on_held_rows(old, new, lesson, held)
    if back := len({label.key for label in found} - {label.key for label in before}):
        yield f"{back:,} labels that were not used count again, so more may be accepted."
    yield from _on_former_options(connection, old, new, before, found)


def _acceptance(
    connection: Connection, old: Learner | None, new: Learner, counts: Counts, held: float
) -> str:
    if (target := new.question.review.target) is None:
        return "Rows are accepted with no promise about their error."
    accepting = old is not None and (old.threshold is not None or old.question.review.target is None)
    stops = "Acceptance will stop" if accepting else "Nothing will be accepted yet"
    own, before = calibrations.active(connection, new), calibrations.active(connection, old) if old else None
    today = f" (today {before.quality.accepted:.0%})" if accepting and before and before.quality else ""
    if new.threshold is not None and own is not None and own.quality is not None:
        goes = "goes on" if accepting else "starts"
        return f"Acceptance {goes}, for about {own.quality.accepted:.0%} of the rows{today}."
    if counts.fair < least_labels(target):
        others = f" Of the others, {on_unfair(Translator('en'), counts.unfair)}." if counts.unfair else ""
        return (
            f"{stops}: {counts.fair:,} of {counts.labels:,} labels can set a threshold, and it takes at least "
            f"{least_labels(target)}, usually a few hundred.{others} Rows go to people until their answers give one."
        )
    if own is not None and not new.outdated:
        return f"{stops}: no threshold keeps max_error {target:g} on the {own.fair_labels:,} fair labels."
    share = None if old is None or before is None else _likely_share(before, old, new)
    if share == 0:
        return f"{stops}, most likely: today's calibration has no threshold for max_error {target:g}."
    likely = "" if share is None else f", most likely for about {share * (1 - held):.0%} of the rows{today}"
    return f"Acceptance depends on a refit from {counts.fair:,} fair labels, and should go on{likely}."


def _likely_share(calibration: Calibration, old: Learner, new: Learner) -> float | None:
    """By the old version's figures, which are of its own depth."""
    quality, target = calibration.quality, new.question.review.target or 1
    if quality is None or not quality.fair or old.question.depth != new.question.depth:
        return None
    if target == old.question.review.target:
        return quality.accepted
    shares = [
        point.coverage
        for point in quality.coverage
        if passes(rows := round(quality.rows * point.coverage), round(rows * point.error), target)
    ]
    return max(shares, default=0)


def _on_held_rows(old: Learner, new: Learner, lesson: Lesson, held: float) -> Iterator[str]:
    if not lesson.changes or (tree := old.question.tree) is None:
        return
    answers = answers_for_next_test(0, new.question.review.target or 1)
    until = f"wait for people, until {answers} or more answers among them give those rows a threshold of their own."
    touched = [key for change in lesson.changes for key in (*change.added, *change.removed)]
    if touched:
        yield f"Rows that are like {shown_keys(touched)}, at least {held:.0%} of all, {until}"
    if split := [key for change in lesson.changes for key in change.split]:
        yield f"Rows that need one of {shown_keys(split)} {until}"
    examples = Counter(label.answer for label in lesson.labels)
    fresh = [key for own in lesson.changes for key in (*own.added, *own.split) if key not in tree.words]
    if bare := [key for key in fresh if examples[key] < LEAST_EXAMPLES]:
        yield f"Import five or more examples of {shown_keys(bare)} with `razbor learn --train-only`."
    if any(key not in tree.words for change in lesson.changes for key in change.added):
        yield "`razbor doubts` lists the old labels that may belong to a new option."


def _on_former_options(
    connection: Connection, old: Learner, new: Learner, before: Sequence[Label], after: Sequence[Label]
) -> Iterator[str]:
    was, now = old.question.tree, new.question.tree
    if was is None or now is None or not (gone := [key for key in was.words if key not in now.words]):
        return
    used, theirs = {label.key for label in after}, [own for own in before if own.answer not in now.words]
    if kept := Counter(label.answer for label in theirs if label.key in used):
        yield f"The {kept.total():,} labels of {shown_keys(sorted(kept))} go to the new keys."
    if lost := Counter(label.answer for label in theirs if label.key not in used):
        yield (
            f"The {lost.total():,} labels of {shown_keys(sorted(lost))} stay stored and are not used; name the key "
            "under another option's `was` to give them to it."
        )
    rows = waiting.by_choice(connection, old.question_id)
    if likely := sum(rows.get(key, 0) for key in gone):
        yield (
            f"Rows that wait for people keep the options of their job's version, so {likely:,} of them are likely "
            f"to be answered with {shown_keys([key for key in gone if key in rows])}. "
            "To use the new list, cancel their jobs and submit them again."
        )
