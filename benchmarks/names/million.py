"""A registry of a million names: through the whole queue, and its index against exact search."""

import random
import time

import numpy as np
from benchmarks.names.data import families, people
from benchmarks.speed.installation import installation, peak_megabytes, timed_job, worker_processes

from razbor import Task
from razbor.contracts.model import NAME_ENCODER
from razbor.scoring import models
from razbor.scoring.names.index import NameIndex
from razbor.scoring.names.words import words_of

MILLION, TIMED, COMPARED = 1_000_000, 20_000, 1_000


def _million(data):
    """Registry entries, and native spellings of some whose surnames training has not seen."""
    unseen = families(data)["russian"]
    pairs = people(unseen, unseen + families(data, "train")["russian"], MILLION)
    surnames = {latin for _, latin in unseen}
    known = [place for place, (_, latin) in enumerate(pairs) if latin.split()[0] in surnames]
    asked = [
        {"text": pairs[place][0], "label": str(place)} for place in random.Random(0).sample(known, TIMED)
    ]
    return [latin for _, latin in pairs], asked


def run(data):
    names, asked = _million(data)
    task = Task(name="million", type="match", review={"min_confidence": 0.9})
    with installation(workers=False) as client:
        started = time.perf_counter()
        client.registry.update(task, ({"id": place, "name": name} for place, name in enumerate(names)))
        stored = time.perf_counter()
        client.session.start_workers(service=False)
        client.submit(task, asked[:2_000]).wait()
        print(
            f"Stored in {stored - started:.0f} s; indexed by the workers in {time.perf_counter() - stored:.0f} s more."
        )
        job, rate = timed_job(client, task, asked)
        right = np.mean([result.choice == result.row["label"] for result in job.stream()])
        peak = max(map(peak_megabytes, worker_processes()))
        print(f"{rate:,.0f} names a second, {right:.3f} of them right; a worker peaks at {peak:,.0f} MB.")
        started = time.perf_counter()
        client.registry.update(task, [{"id": 0, "name": "Yosef Ben-David"}])
        (result,) = client.submit(task, ["Йосеф Бен-Давид"]).results(wait=True)
        print(
            f"One entry changed and found again ({result.choice}) in {time.perf_counter() - started:.1f} s."
        )
        started = time.perf_counter()
        found = client.registry.search(task, names[1][:5])
        print(f"A reviewer's search found {len(found)} in {1000 * (time.perf_counter() - started):.0f} ms.")


def exactness(data):
    names, asked = _million(data)
    texts = [words_of(row["text"]) for row in asked[:COMPARED]]
    index = NameIndex(models.load_names(NAME_ENCODER))
    index.add([""] * len(names), names)
    found = np.concatenate([places for places, _ in index.candidates(texts)])
    stored = index.lexicon.sums(index.words)
    vectors = index.lexicon.sums(index.lexicon.add(texts))
    exact = np.concatenate([(part @ stored.T).topk(10).indices.numpy() for part in vectors.split(100)])
    share = np.mean([np.isin(best, own).mean() for best, own in zip(exact, found, strict=True)])
    print(f"The index's candidates hold {share:.4f} of exact search's top ten.")
