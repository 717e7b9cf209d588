"""A made-up tree of 2,500 nodes on four levels, and requests about it in the words of real ones."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

NODES_BY_LEVEL = (20, 100, 380, 2_000)
# Nodes draw their cues, and their names, from so few words that many share them.
CUE_WORDS, NAMES, CUES = 3_000, 600, 6
# The chance that a request has each of two cues of its leaf, and one of each branch above it.
OF_LEAF, OF_BRANCH = 0.75, 0.7
OTHER_WORDS = 12
WRONG_LABELS = 0.02
OTHER = "прочее"


class Forest:
    def __init__(self, real_texts: Sequence[str]) -> None:
        self._draw = draw = np.random.default_rng(0)
        self._running = [word for text in real_texts for word in re.findall(r"[а-яё]+", text.lower())]
        by_use = [word for word, _ in Counter(self._running).most_common() if len(word) > 4 and word != OTHER]
        cue_words = by_use[300 : 300 + CUE_WORDS]
        self.options: dict[str, dict[str, str | None]] = {}
        self._cues: dict[str, list[str]] = {}
        self._paths: dict[str | None, list[str]] = {None: []}
        above: list[str | None] = [None]
        for level, count in enumerate(NODES_BY_LEVEL):
            parents = [*above, *(above[at] for at in draw.integers(len(above), size=count - len(above)))]
            above, taken = [f"n{level}-{number}" for number in range(count)], set()
            for key, parent in zip(above, parents, strict=True):
                while (parent, name := cue_words[draw.integers(NAMES)]) in taken:
                    continue
                if count == NODES_BY_LEVEL[-1] and (parent, OTHER) not in taken and draw.random() < 0.1:
                    name = OTHER
                taken.add((parent, name))
                self.options[key], self._paths[key] = (
                    {"words": name, "parent": parent},
                    [*self._paths[parent], key],
                )
                self._cues[key] = [
                    name,
                    *(cue_words[at] for at in draw.integers(len(cue_words), size=CUES - 1)),
                ]
        self._leaves = above
        # A few leaves get thousands of requests, and most a dozen or two.
        weights = 1 / (draw.permutation(len(above)) + 5)
        self._shares = weights / weights.sum()

    @property
    def top_options(self) -> dict[str, str | None]:
        return {key: node["words"] for key, node in self.options.items() if node["parent"] is None}

    def requests(self, count: int) -> list[dict[str, str]]:
        """Each has its `label`, and the `top` of that label's path."""
        draw, rows = self._draw, []
        for leaf, stray in draw.choice(len(self._leaves), (count, 2), p=self._shares).tolist():
            *branches, key = self._paths[self._leaves[leaf]]
            chances = [(key, OF_LEAF)] * 2 + [(branch, OF_BRANCH) for branch in branches]
            words = [
                self._cues[node][draw.integers(CUES)] for node, chance in chances if draw.random() < chance
            ]
            words += [self._running[at] for at in draw.integers(len(self._running), size=OTHER_WORDS)]
            draw.shuffle(words)
            path = self._paths[self._leaves[stray] if draw.random() < WRONG_LABELS else key]
            rows.append({"text": " ".join(words), "label": path[-1], "top": path[0]})
        return rows
