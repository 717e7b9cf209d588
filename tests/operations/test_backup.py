import stat

from processes import razbor
from razbor import Client
from samples import requests


def test_a_backup_restores_into_a_new_home_and_work_goes_on(new_settings, new_task, tmp_path):
    task, file = new_task(review={"max_error": 0.05, "audit": 0}), tmp_path / "razbor.dump"
    first, second = new_settings(embedder="none"), new_settings(embedder="none")
    with Client(first) as client:
        client.learn(task, requests(120, vague=0.3))
        done = client.submit(task, requests(40, seed=1, vague=0.3))
        done.wait()
        (review,) = client.reviews.claim("clerk")
        client.reviews.answer(review.id, review.token, "roads")
        results, events, waiting = done.results(), client.feed().events, client.reviews.depth().waiting
    with Client(first, own_workers=False) as client:
        queued = client.submit(task, requests(30, seed=2), idempotency_key="tonight")
        razbor(first, "backup", file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "holds tasks" in razbor(first, "restore", file, code=1).stderr

    (tmp_path / "cut.dump").write_bytes(file.read_bytes()[:-2000])
    assert "pg_restore failed" in razbor(second, "restore", tmp_path / "cut.dump", code=1).stderr
    razbor(second, "restore", file)
    with Client(second) as client:
        assert client.job(done.id).results() == results
        assert (client.feed().events, client.reviews.depth().waiting) == (events, waiting)
        assert client.job("tonight").id == queued.id
        assert {result.calibration for result in client.job("tonight").results(wait=True)} == {1}
        assert client.submit(task, ["яма"]).id > queued.id
        assert client.feed(len(events)).events[0].number == len(events) + 1
