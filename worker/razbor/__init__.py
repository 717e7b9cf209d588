"""Classify texts on CPU at an error rate you choose, and pass the unsure ones to people."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from razbor.client.client import Client
    from razbor.client.estimating import estimate
    from razbor.client.job import Job
    from razbor.client.models import compare, train
    from razbor.contracts.errors import RazborError
    from razbor.contracts.task import Task
    from razbor.contracts.training import Recipe
    from razbor.files.reading import read_table

__all__ = ["Client", "Job", "RazborError", "Recipe", "Task", "compare", "estimate", "read_table", "train"]

# Imported on first use: `razbor --help` and the private servers' keeper pass through this file too.
_HOMES = {
    "Client": "client.client",
    "Job": "client.job",
    "RazborError": "contracts.errors",
    "Task": "contracts.task",
    "Recipe": "contracts.training",
    "compare": "client.models",
    "estimate": "client.estimating",
    "read_table": "files.reading",
    "train": "client.models",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'razbor' has no attribute {name!r}")
    return getattr(importlib.import_module(f"razbor.{_HOMES[name]}"), name)
