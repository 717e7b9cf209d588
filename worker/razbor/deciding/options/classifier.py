"""Everything fitted from a task's labels that turns texts into probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from razbor.contracts.errors import ModelError
from razbor.deciding.inputs import Floats, Score, Texts, ask
from razbor.deciding.options.blend import Blend, shortlist
from razbor.deciding.options.joining import Join
from razbor.deciding.options.repeats import Repeats
from razbor.deciding.options.signals import Signals
from razbor.deciding.options.stacker import Stacker
from razbor.deciding.options.temperature import Temperature
from razbor.deciding.packing import pack, unpack
from razbor.deciding.promise.change_watch import ChangeWatch
from razbor.deciding.urgency.passages import PassageWatch


@dataclass(frozen=True)
class Prediction:
    """`paths` says how much of each row the cross-encoder scored: "exact", "shortlist" or "signals"."""

    probabilities: Floats
    paths: Sequence[str]
    familiarity: Floats | None = None


@dataclass(frozen=True)
class Classifier:
    """`temperature` is always there, for export; it decides only when there is no stacker."""

    temperature: Temperature
    options: int
    signals: Signals | None = None
    stacker: Stacker | None = None
    blend: Blend | None = None
    watch: PassageWatch | None = None
    repeats: Repeats | None = None
    join: Join | None = None
    changes: ChangeWatch | None = None

    @staticmethod
    def from_bytes(packed: bytes) -> "Classifier":
        return unpack(Classifier, packed)

    def to_bytes(self) -> bytes:
        return pack(self)

    @property
    def method(self) -> str:
        if self.stacker is None:
            return "temperature"
        if self.blend is None:
            return "signals"
        return "cascade" if self.blend.cutoff else "blend"

    @property
    def outcomes(self) -> int:
        """The options, and one more if "none of these" was learned."""
        return self.options if self.stacker is None else len(self.stacker.biases)

    @property
    def needs_vectors(self) -> bool:
        return self.signals is not None and self.signals.space.centre is not None

    def predict(self, texts: Texts, score: Score) -> Prediction:
        """Calls `score` once at most."""
        if not texts:
            return Prediction(np.zeros((0, self.outcomes)), [])
        if self.needs_vectors and texts.vectors is None:
            raise ModelError("This calibration needs its embedder. Turn it on, or refit with `razbor learn`.")
        evidence = None if self.signals is None else self.signals.evidence(texts)
        familiarity = None if evidence is None else evidence.familiarity
        if evidence is None or self.stacker is None:
            scores = ask(score, np.ones((len(texts), self.options), bool))
            probabilities = self.hedged(self.temperature.probabilities(scores))
            return Prediction(probabilities, ["exact"] * len(texts), familiarity)
        log_probabilities = self.stacker.log_probabilities(evidence)
        if self.blend is None:
            return Prediction(self.hedged(np.exp(log_probabilities)), ["signals"] * len(texts), familiarity)
        asked = shortlist(log_probabilities, self.options, self.blend.cutoff, self.blend.most)
        blended = self.blend.log_probabilities(log_probabilities, ask(score, asked))
        paths = np.where(
            asked.any(axis=1), "shortlist" if self.blend.cutoff or self.blend.most else "exact", "signals"
        )
        return Prediction(self.hedged(np.exp(blended)), paths.tolist(), familiarity)

    def hedged(self, probabilities: Floats) -> Floats:
        hierarchy = self.signals and self.signals.hierarchy
        return hierarchy.hedged(probabilities) if hierarchy else probabilities
