"""Python imports this at start-up in every process that has `free_scorer.INJECTION` in its environment."""

import importlib
import os
import sys
from importlib.machinery import PathFinder

# razbor's module, and ours whose `install` changes it. Waiting for the import keeps other processes quick.
_CHANGES = {"razbor.scoring.models": "faults.free_scorer"}
if "FAULTS_FOLDER" in os.environ:
    _CHANGES["razbor.store.database"] = "faults.traps"


class _AfterImport:
    @staticmethod
    def find_spec(name, path, _target=None):
        if name not in _CHANGES:
            return None
        spec = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module

        def execute_and_change(module):
            execute(module)
            importlib.import_module(_CHANGES[name]).install(module)

        spec.loader.exec_module = execute_and_change
        return spec


sys.meta_path.insert(0, _AfterImport)
