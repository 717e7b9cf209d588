import pytest

from faults import free_scorer
from faults.cluster import Cluster
from faults.traffic import QUESTIONS
from razbor.scoring import models


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, server_programs):
    """One for a module's tests, each of which leaves it idle and whole."""
    with Cluster(tmp_path_factory.mktemp("cluster"), lease_seconds=2) as own:
        yield own


@pytest.fixture
def local_task(cluster, new_task, tmp_path, monkeypatch):
    """Empties the ledger, and makes tasks whose rows this process scores. Some of them are unsure."""
    cluster.sql("DELETE FROM jobs")
    cluster.sql("UPDATE feed SET last_number = 0")
    monkeypatch.setattr(models, "load_scorer", lambda _: free_scorer.FreeScorer(tmp_path))
    usual = {"model": free_scorer.checkpoint(tmp_path), "review": {"min_confidence": 0.7, "audit": 0}}
    return lambda *, form: new_task(**usual | ({"options": None, "questions": QUESTIONS} if form else {}))
