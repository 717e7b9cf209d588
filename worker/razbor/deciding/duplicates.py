"""Near-duplicates. They are held out together and judged once, or they would flatter the threshold."""

import numpy as np
from scipy.sparse import csr_array

from razbor.deciding.inputs import Ints

SAME_COSINE = 0.9
# N-grams are folded into this many signed sums, which gives a cosine near 0.9 to about 0.01.
SKETCH = 256
CHUNK = 1_024


def find_leaders(grams: csr_array) -> Ints:
    """For each row of unit-length n-gram weights, the first row of its group."""
    rows = grams.shape[0]
    signs = np.where(grams.indices & SKETCH, np.float32(1), np.float32(-1))
    sketch = csr_array((grams.data * signs, grams.indices % SKETCH, grams.indptr), (rows, SKETCH)).toarray()
    sketch /= np.maximum(np.linalg.norm(sketch, axis=1, keepdims=True), 1e-9)
    leaders = np.arange(rows)
    for start in range(0, rows, CHUNK):
        close = sketch[start : start + CHUNK] @ sketch[: start + CHUNK].T >= SAME_COSINE
        np.fill_diagonal(close[:, start:], True)
        leaders[start : start + CHUNK] = close.argmax(axis=1)
    while (leaders[leaders] != leaders).any():
        leaders = leaders[leaders]
    return leaders
