"""A live stream from no labels, through the real queue, with the data's own labels playing the reviewer.

    python -m benchmarks.replay DATA PICTURE.svg [--rows 6000]

Requests of spb_requests arrive in small jobs. Every review is answered before the next job, and any fit that
the answers call for is awaited. All settings are the defaults, but for the small cross-encoder.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from benchmarks.speed.commands import SMALL_MODEL
from benchmarks.speed.installation import distinct_rows, installation

from razbor.client.definitions import task_from

JOB_ROWS = 50
WINDOW_ROWS = 500


def replay(data: Path, count: int) -> tuple[np.ndarray, np.ndarray, float]:
    """For each row, whether a person saw it and whether it was accepted wrongly; and the target."""
    folder = data / "spb_requests"
    rows = [
        row for split in ("test", "train") for row in distinct_rows(folder / f"{split}.csv", "text", "label")
    ]
    task = task_from(folder / "task.yaml").model_copy(update={"model": SMALL_MODEL})
    reviewed, wrong, threshold = [], [], None
    with installation(processes=1, threads=1) as client:
        for start in range(0, count, JOB_ROWS):
            for result in client.submit(task, rows[start : start + JOB_ROWS]).results(wait=True):
                reviewed.append(result.status == "review")
                wrong.append(result.status == "accepted" and result.answer != result.row["label"])
            for review in client.reviews.claim("replay", count=JOB_ROWS):
                client.reviews.answer(review.id, review.token, rows[start + review.position]["label"])
            client.catch_up(task.name)
            status = client.report(task.name).task
            if status.threshold != threshold:
                threshold = status.threshold
                print(
                    f"After {len(reviewed):,} rows and {sum(reviewed):,} reviews ({status.fair_labels:,} fair): "
                    f"calibration {status.calibration}, threshold {threshold}",
                    flush=True,
                )
    return np.array(reviewed), np.array(wrong), task.review.target


def draw(reviewed: np.ndarray, wrong: np.ndarray, target: float, picture: Path) -> None:
    seen = np.arange(1, len(reviewed) + 1)
    recent = np.convolve(reviewed, np.ones(WINDOW_ROWS))[: len(reviewed)] / np.minimum(seen, WINDOW_ROWS)
    accepted = np.cumsum(~reviewed)
    error = np.where(accepted >= 50, np.cumsum(wrong) / np.maximum(accepted, 1), np.nan)
    plt.rcParams |= {"svg.fonttype": "none", "axes.spines.top": False, "axes.spines.right": False}
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3), layout="constrained")
    left.plot(seen[::20], 100 * recent[::20])
    left.set(title=f"Sent to people, % of the last {WINDOW_ROWS}", xlabel="Requests", ylim=(0, 102))
    right.plot(seen[::20], 100 * error[::20])
    right.axhline(100 * target, color="grey", linestyle="--")
    right.set(
        title="Error among all accepted so far, %",
        xlabel="Requests",
        ylim=(0, 200 * target),
        xlim=left.get_xlim(),
    )
    figure.savefig(picture, metadata={"Date": None, "Creator": None})
    print(
        f"Sent to people: {reviewed.mean():.1%} in all, {reviewed[-1_000:].mean():.1%} of the last 1,000. "
        f"Accepted error: {error[-1]:.3f} of {accepted[-1]:,} rows."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--rows", type=int, default=6_000)
    arguments = parser.parse_args()
    draw(*replay(arguments.data, arguments.rows), arguments.picture)
