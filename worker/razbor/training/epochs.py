"""The training loop. Every draw is seeded by its step, so a resumed run draws as an unbroken one would."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from razbor.contracts.errors import ModelError
from razbor.contracts.training import Epoch, Recipe
from razbor.deciding.options.temperature import fit_temperature
from razbor.deciding.softmax import row_losses
from razbor.scoring.scorers.cross_encoder import CrossEncoder
from razbor.training.labelled import Example, Labelled
from razbor.training.noise import noised
from razbor.training.state import State
from razbor.training.steps import Contest, schedule, take_step
from razbor.training.watcher import Watcher

SAVE_EVERY_SECONDS = 60.0
# With a large model or a slow disk, saves are spaced so that they take no more of the time than this.
SAVING_SHARE = 0.02
_VALIDATION_CHUNK = 100


@dataclass(frozen=True)
class Course:
    """`scorer` reads with the model in training."""

    training: Sequence[Labelled]
    validation: Sequence[Example]
    scorer: CrossEncoder
    recipe: Recipe
    learning_rate: float


def run_epochs(course: Course, state: State, watcher: Watcher) -> None:
    recipe, progress = course.recipe, state.progress
    rows = np.array(
        [(task, row) for task, own in enumerate(course.training) for row in range(len(own.examples))]
    )
    steps = math.ceil(len(rows) / recipe.batch_rows)
    if progress.step:
        watcher.say(f"Resuming after step {progress.step:,} of {steps * recipe.epochs:,}.")
    for epoch in range(len(progress.epochs), recipe.epochs):
        batches = np.array_split(np.random.default_rng([recipe.seed, 0, epoch]).permutation(rows), steps)
        save_at = time.monotonic() + SAVE_EVERY_SECONDS
        with watcher.progress(len(rows) * recipe.epochs) as advance:
            for batch in batches[progress.step - epoch * steps :]:
                rate = course.learning_rate * schedule(progress.step, steps * recipe.epochs)
                progress.loss += _train_on(course, state, batch.tolist(), rate)
                progress.step += 1
                advance(progress.step * len(rows) // steps)
                if (now := time.monotonic()) >= save_at:
                    state.save()
                    save_at = now + max(SAVE_EVERY_SECONDS, (time.monotonic() - now) / SAVING_SHARE)
        judged = _validate(course, epoch + 1, progress.loss / len(rows))
        state.end_epoch(judged)
        watcher.say(
            f"Epoch {judged.number} of {recipe.epochs}: training loss {judged.training_loss:.3f}; "
            f"validation accuracy {judged.accuracy:.1%}, loss {judged.loss:.3f}."
        )


def _train_on(course: Course, state: State, batch: list[list[int]], rate: float) -> float:
    random = np.random.default_rng([course.recipe.seed, 1, state.progress.step])
    torch.manual_seed(int(random.integers(2**63)))
    draws, contests = [], []
    for task, row in batch:
        example, wordings = course.training[task].examples[row], list(course.training[task].wordings.values())
        words = wordings[random.integers(len(wordings))] if wordings else example.ask.options
        options, offsets = state.rivals[task].draw(row, example, course.recipe.rivals, random)
        ask = (
            noised(example, course.recipe.seed, len(state.progress.epochs))
            .worded(tuple(words[option] for option in options))
            .ask
        )
        (plan,) = course.scorer.plans([ask])
        assert plan is not None, "rows with no room were left out"
        sizes = [len(course.scorer.vocabulary.encode(option)) for option in ask.options]
        contests.append(Contest(plan.pairs, sizes, offsets, task if wordings else None, example.answer))
        draws.append(options)
    loss, scores = take_step(state.student, state.optimiser, contests, rate)
    if not math.isfinite(loss):
        raise ModelError(
            "Training diverged: its loss is not a number. Start afresh with a lower learning rate."
        )
    for (task, row), options, own in zip(batch, draws, scores, strict=True):
        state.rivals[task].note(row, options, own)
    return loss


def _validate(course: Course, number: int, training_loss: float) -> Epoch:
    asks = [example.ask for example in course.validation]
    scores = np.full((len(asks), max(len(ask.options) for ask in asks)), -np.inf)
    for start in range(0, len(asks), _VALIDATION_CHUNK):
        for row, own in enumerate(course.scorer.score(asks[start : start + _VALIDATION_CHUNK]), start):
            scores[row, : len(own.values)] = own.values
    answers = np.array([example.answer for example in course.validation])
    fitted = fit_temperature(scores, answers, biases=False)
    return Epoch(
        number=number,
        training_loss=training_loss,
        accuracy=np.mean(scores.argmax(axis=1) == answers),
        loss=row_losses(fitted.log_probabilities(scores), answers).mean(),
        temperature=fitted.temperature,
    )
