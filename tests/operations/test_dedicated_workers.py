import os

from faults import free_scorer
from processes import eventually, start
from samples import requests


def test_workers_take_only_their_lane_and_models(idle_client, new_task, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ | free_scorer.INJECTION)
    settings = idle_client.session.settings
    first, second = (free_scorer.checkpoint(tmp_path / name) for name in ("first", "second"))
    foreign = idle_client.submit(new_task(model=second), requests(5))
    bulk = idle_client.submit(new_task(model=first), requests(50))
    own = idle_client.submit(new_task(model=first), requests(5))

    with start(settings, "worker", "--lane", "interactive", "--model", first) as narrow:
        try:
            own.wait(90)
            assert (foreign.status().counts, bulk.status().counts) == ({"queued": 5}, {"queued": 50})
            with start(settings, "worker", "--model", second) as other:
                try:
                    eventually(lambda: len(idle_client.workers()) == 3)
                    later = [
                        idle_client.submit(new_task(model=model), ["яма"]) for model in (first, second) * 5
                    ]
                    for job in (foreign, *later):
                        job.wait(90)
                    assert bulk.status().counts == {"queued": 50}
                finally:
                    other.terminate()
        finally:
            narrow.terminate()
