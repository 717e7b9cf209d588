"""Estimating what a task would save, in this process. Only a stored task's name needs the database."""

from collections.abc import Sequence
from itertools import product

from razbor.client.definitions import RowsLike, TaskLike, table_from
from razbor.client.models import definition
from razbor.contracts.estimate import USUAL_SECONDS, USUAL_VOLUME, Estimate, Workload
from razbor.contracts.settings import Settings
from razbor.contracts.validation import parse
from razbor.pipeline.learning import estimating


def estimate(
    task: TaskLike,
    rows: RowsLike,
    *,
    models: Sequence[str] = (),
    embedders: Sequence[str] = (),
    volume: int = USUAL_VOLUME,
    seconds: float = USUAL_SECONDS,
    skip_unknown: bool = False,
    settings: Settings | None = None,
) -> Estimate:
    """What the task would decide alone once it had learned these labelled rows. Nothing is stored.

    `volume` is requests a month, and `seconds` a person's time on one. Each of `models` is tried with each of
    `embedders`; by default they are the task's.
    """
    settings = settings or Settings.load()
    workload = parse(Workload, {"volume": volume, "seconds": seconds}, "The workload")
    defined = definition(task, settings)
    estimating.check_estimable(defined)
    pairs = product(_named(models, defined.model), _named(embedders, defined.embedder))
    variants = [defined.changed(model=model, embedder=embedder) for model, embedder in pairs]
    table = table_from(rows, defined.column_names, labelled=True)
    return estimating.estimate(variants, table, workload, settings, skip_unknown=skip_unknown)


def _named(names: Sequence[str], usual: str | None) -> list[str | None]:
    return list(dict.fromkeys([names] if isinstance(names, str) else names)) or [usual]
