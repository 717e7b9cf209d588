"""Raw scores for a set of rows: taken from the store where they are known, computed only when asked for."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from razbor.contracts.model import NO_MODEL, ModelRef
from razbor.contracts.row import Context, text_with_clues
from razbor.kinds.options.answers import Choice
from razbor.kinds.options.words import WordScorer
from razbor.scoring import models
from razbor.scoring.scorer import Ask, Scorer, Scores
from razbor.store.database import dumps
from razbor.store.learning import scores


def asks_for(answer: Choice, clue_columns: Sequence[str], rows: Sequence[Context]) -> list[Ask]:
    shared = tuple(answer.options(None).values())
    return [
        Ask(
            text_with_clues(row, clue_columns),
            shared if row.options is None else tuple(answer.options(row.options).values()),
            answer.question.question or row.question,
            answer.yes_no,
            answer.ordered,
        )
        for row in rows
    ]


def scorer_of(model: ModelRef, embedder: ModelRef | None) -> Scorer:
    return WordScorer(embedder) if model == NO_MODEL else models.load_scorer(model)


def digest_of(model: ModelRef, ask: Ask) -> str:
    digest = _digest_before_text(
        model.name, model.revision, ask.yes_no, ask.ordered, ask.question, ask.options
    ).copy()
    digest.update(f",{dumps(ask.text)}]".encode())
    return digest.hexdigest()


@lru_cache(maxsize=64)
def _digest_before_text(*read: object) -> hashlib.blake2b:
    """The start of a JSON list. Thousands of options would take longer to hash than a row takes to decide."""
    return hashlib.blake2b(dumps(read).removesuffix("]").encode(), digest_size=16)


class ScoreSheet:
    """`values` is [rows, options]: NaN where not scored, -inf past the end of a row's own options.

    `most` is the length of a row's shortlist, where there are too many options to score them all.
    """

    def __init__(
        self, model: ModelRef, embedder: ModelRef | None, asks: Sequence[Ask], most: int | None = None
    ) -> None:
        self._model, self.embedder, self.most = model, embedder, most
        self.asks = asks
        self.digests = [digest_of(model, ask) for ask in asks]
        widths = np.array([len(ask.options) for ask in asks], dtype=int)
        self.offered = np.arange(widths.max(initial=0)) < widths[:, None]
        self.values = np.where(self.offered, np.nan, -np.inf).astype(np.float32)
        self.truncated = np.zeros(len(asks), dtype=bool)
        self.known = np.zeros(len(asks), dtype=bool)
        self.tokens = np.zeros(len(asks), dtype=int)
        self.errors: dict[int, str] = {}
        self._unsaved: set[int] = set()

    @property
    def scorer(self) -> Scorer:
        return scorer_of(self._model, self.embedder)

    def load(self, connection: Connection) -> None:
        rows = defaultdict(list)
        for row, digest in enumerate(self.digests):
            rows[digest].append(row)
        for digest, values, truncated in scores.find(connection, rows):
            for row in rows[digest]:
                self.values[row, : len(values)] = values
                self.truncated[row], self.known[row] = truncated, True

    def keep_first(self, count: int) -> None:
        self.asks, self.digests = self.asks[:count], self.digests[:count]
        self.offered, self.values = self.offered[:count], self.values[:count]
        self.truncated, self.known, self.tokens = (
            self.truncated[:count],
            self.known[:count],
            self.tokens[:count],
        )

    def score(self, wanted: NDArray[np.bool_]) -> NDArray[np.float32]:
        """Run the model on the wanted pairs that have no score yet."""
        score_together([(self, wanted)])
        return self.values

    def _asks(self, missing: NDArray[np.bool_], wanted: NDArray[np.bool_]) -> list[Ask]:
        """Marks as missing too whatever else the model will score."""
        whole, pointwise, asks = (missing == self.offered).all(axis=1), self.scorer.pointwise, []
        for row in np.flatnonzero(missing.any(axis=1)).tolist():
            ask = self.asks[row]
            # Some models answer yes and no with one pass, so the two are never asked apart.
            if whole[row] or ask.yes_no or not (pointwise or self.most):
                missing[row] = self.offered[row]
            else:
                if not pointwise:
                    missing[row] = wanted[row]
                ask = replace(ask, options=tuple(ask.options[i] for i in np.flatnonzero(missing[row])))
            asks.append(ask)
        return asks

    def _fill(self, missing: NDArray[np.bool_], scored: Sequence[Scores]) -> None:
        rows = np.flatnonzero(missing.any(axis=1)).tolist()
        self.values[missing] = np.concatenate([answer.values for answer in scored])
        for row, answer in zip(rows, scored, strict=True):
            self.truncated[row] |= answer.truncated
            self.tokens[row] += answer.tokens
            if answer.error is not None:
                self.errors[row] = answer.error
        # Likeness to the options' words depends on the embedder, and is cheap.
        if self._model != NO_MODEL:
            self._unsaved.update(rows)

    def save(self, connection: Connection) -> None:
        entries = {
            self.digests[row]: {
                "digest": self.digests[row],
                "scores": self.values[row, : len(self.asks[row].options)],
                "truncated": bool(self.truncated[row]),
            }
            for row in self._unsaved - self.errors.keys()
        }
        scores.save(connection, list(entries.values()))


def score_together(wanted: Sequence[tuple[ScoreSheet, NDArray[np.bool_]]]) -> None:
    """The sheets of one model in one call, so that a row's many small questions share its batches."""
    missing = [
        (sheet, own, pairs) for sheet, pairs in wanted if (own := pairs & np.isnan(sheet.values)).any()
    ]
    if not missing:
        return
    asks = [sheet._asks(own, pairs) for sheet, own, pairs in missing]
    scored = iter(missing[0][0].scorer.score([ask for own in asks for ask in own]))
    for (sheet, own, _), asked in zip(missing, asks, strict=True):
        sheet._fill(own, [next(scored) for _ in asked])
