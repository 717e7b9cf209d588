"""Mean-pooled hidden states of a text, from any depth of an encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from razbor.contracts import limits
from razbor.scoring.checkpoints.families import SENTENCE_CONFIG, read_object
from razbor.scoring.runtime.network import LONGEST_WINDOW, Network, open_network, window
from razbor.scoring.runtime.tokens import Tokens, Vocabulary
from razbor.scoring.scorer import Embedder, Precision


@dataclass(frozen=True)
class MeanEmbedder:
    vocabulary: Vocabulary
    network: Network
    window: int

    def embed(self, texts: Sequence[str], depths: Sequence[float] = (1.0,)) -> NDArray[np.float32]:
        config = self.network.config
        if not all(0 <= depth <= 1 for depth in depths):
            raise ValueError("A depth lies between 0 and 1.")
        embeddings = np.zeros((len(texts), len(depths), config.hidden_size), np.float32)
        if not embeddings.size:
            return embeddings
        parts = {text: self._windows(text) for text in dict.fromkeys(texts)}
        rows = {
            part: row for row, part in enumerate({part: None for text in parts.values() for part in text})
        }
        layers = [round(depth * config.num_hidden_layers) for depth in depths]
        means = self.network.means(list(rows), layers).numpy()
        for embedding, text in zip(embeddings, texts, strict=True):
            tokens = sum(len(part.ids) for part in parts[text])
            for part in parts[text]:
                embedding += means[rows[part]] * (len(part.ids) / tokens)
        return embeddings

    def _windows(self, text: str) -> list[Tokens]:
        """Side by side and of nearly one length: every token counts once, and no window is a scrap."""
        room = self.window - self.vocabulary.single_specials
        ids = self.vocabulary.encode(text)[: room * limits.TEXT_WINDOWS]
        count = max(1, -(-len(ids) // room))
        return [
            self.vocabulary.single(ids[len(ids) * part // count : len(ids) * (part + 1) // count])
            for part in range(count)
        ]


def _read(network: Network, sequences: Sequence[Tokens]) -> Tensor:
    return network.means(sequences, [network.config.num_hidden_layers])


def load(folder: Path, precision: Precision) -> Embedder:
    settings = read_object(folder / SENTENCE_CONFIG) if (folder / SENTENCE_CONFIG).exists() else {}
    vocabulary = Vocabulary(folder)
    network = open_network(folder, vocabulary, precision, _read)
    trained_on = settings.get("max_seq_length") or LONGEST_WINDOW
    return MeanEmbedder(vocabulary, network, window(network.config, trained_on))
