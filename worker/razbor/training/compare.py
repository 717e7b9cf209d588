"""Scoring the same rows with each model under each wording, after an audit of what the models trained on."""

from collections.abc import Callable, Sequence

import numpy as np

from razbor.contracts.comparison import Comparison, Overlap
from razbor.contracts.errors import InputError
from razbor.contracts.options import OWN_WORDING
from razbor.contracts.settings import Settings
from razbor.scoring import models
from razbor.scoring.checkpoints import locate
from razbor.scoring.checkpoints.seen import Seen
from razbor.training.cells import score_cell
from razbor.training.findings import Grid, advice, cells, differences, hurt_options
from razbor.training.labelled import Example, Labelled
from razbor.training.statistics import with_distractors
from razbor.training.watcher import Watcher

_SEED = 0


def compare(
    task: Labelled, names: Sequence[str], most_rows: int | None, settings: Settings, watcher: Watcher
) -> Comparison:
    """The first model and the first wording are what the others are tested against."""
    refs = {name: locate.resolve(name) for name in names}
    records = {name: locate.seen(ref) for name, ref in refs.items()}
    spent = frozenset().union(*(record.rows for record in records.values() if record))
    unseen = [example for example in task.examples if example.digest not in spent]
    if not unseen:
        raise InputError("The models were trained on every one of these rows. Compare them on other rows.")
    examples = sorted(unseen, key=lambda example: task.lot(example, _SEED))[:most_rows]
    five = np.zeros((len(examples), max(len(example.ask.options) for example in examples)), bool)
    for row, example in enumerate(examples):
        seed = int.from_bytes(task.lot(example, _SEED))
        five[row, with_distractors(example.answer, len(example.ask.options), seed)] = True

    worded = {name: [example.worded(words) for example in examples] for name, words in task.wordings.items()}
    worded = worded or {OWN_WORDING: examples}
    models.configure(threads=settings.threads, precision=settings.precision, keep=1)
    with watcher.progress(len(refs) * len(worded) * len(examples)) as show:
        advance = _counting(show)
        scored = {
            (name, wording): score_cell(models.load_scorer(ref), rows, five, advance)
            for name, ref in refs.items()
            for wording, rows in worded.items()
        }
    usable = ~np.any([np.isnan(cell.all + cell.five).any(axis=1) for cell in scored.values()], axis=0)
    if not usable.any():
        raise InputError("No row could be scored by every model. Shorten the question and the options.")

    overlaps = [_overlap(task, name, record) for name, record in records.items()]
    kept = [example for example, own in zip(examples, usable, strict=True) if own]
    grid = Grid(
        task,
        {place: cell.take(usable) for place, cell in scored.items()},
        np.array([example.answer for example in kept]),
        np.unique([example.ask.options[example.answer] for example in kept], return_inverse=True)[1],
        {wording: _strict(task, kept, overlaps, wording) for wording in worded},
    )
    judged, tested, hurt = cells(grid), differences(grid), hurt_options(grid)
    return Comparison(
        rows=len(kept),
        left_out=len(task.examples) - len(unseen) + len(examples) - len(kept),
        overlaps=overlaps,
        cells=judged,
        differences=tested,
        hurt_options=hurt,
        advice=advice(grid, tested),
    )


def _counting(show: Callable[[int], None]) -> Callable[[int], None]:
    done = 0

    def advance(rows: int) -> None:
        nonlocal done
        done += rows
        show(done)

    return advance


def _overlap(task: Labelled, model: str, record: Seen | None) -> Overlap:
    if record is None:
        return Overlap(model=model, rows=None, options={})
    trained = {words.casefold() for words in record.wordings}

    def known(words: str) -> bool:
        return any(words.startswith(other) or other.startswith(words) for other in trained)

    return Overlap(
        model=model,
        rows=sum(example.digest in record.rows for example in task.examples),
        options={
            name: [key for key, words in zip(task.keys, wording, strict=True) if known(words.casefold())]
            for name, wording in task.wordings.items()
        },
    )


def _strict(task: Labelled, examples: list[Example], overlaps: list[Overlap], wording: str) -> np.ndarray:
    """The rows whose right option no model has met in these words."""
    known = [task.keys.index(key) for overlap in overlaps for key in overlap.options.get(wording, ())]
    return ~np.isin([example.answer for example in examples], known)
