"""Histories with wrong labels, and the labels that a task has of them."""

import random

from razbor.pipeline.learning.task_labels import labels_for
from samples import OPTIONS

PLAIN = {"model": "none", "embedder": "none"}


def spoilt(rows, count, column="label", keys=tuple(OPTIONS)):
    """The first rows get another answer."""
    draw = random.Random(0)
    wrong = [row | {column: draw.choice([key for key in keys if key != row[column]])} for row in rows[:count]]
    return wrong + rows[count:]


def stored(client, task, slot=0):
    """By id: the answer that holds, the one that was drawn, and whether it is fair."""
    version = client.definitions.stored(task.name)
    with client.session.database.transaction() as connection:
        found = labels_for(connection, version, version.learners[slot])
    return {own.fact.external_id: (own.answer, own.drawn_answer, own.fair) for own in found}


def edited(lines, **by_id):
    return [line.model_dump() | by_id.get(line.id, {}) for line in lines]
