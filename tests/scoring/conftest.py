from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

import checkpoints
from razbor.scoring import models
from razbor.scoring.checkpoints import locate
from razbor.scoring.scorer import Precision, Scorer


@pytest.fixture(scope="session")
def ru_jev(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return checkpoints.ru_jev(tmp_path_factory.mktemp("ru-jev"))


@pytest.fixture
def load() -> Iterator[Callable[..., Scorer]]:
    def load(model: Path | str, precision: Precision = "fp32") -> Scorer:
        models.configure(threads=1, precision=precision, keep=3)
        return models.load_scorer(locate.resolve(str(model)))

    yield load
    models.configure(threads=1, precision="auto", keep=3)
