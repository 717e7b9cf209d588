"""Signals for more options than landmarks can serve: a centroid and a sparse linear voter for each.

A voter is a ridge regression on its option's examples, against only the texts that could be taken for them.
So the work grows with the labels, and not with the labels times the options.
"""

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.sparse.linalg import LinearOperator, cg

from razbor.deciding.inputs import Floats, Ints, chunks, leading
from razbor.deciding.text.ridge import PENALTY
from razbor.deciding.text.space import Landmarks, Points, unit

# The heaviest n-grams that are kept. They bound the size of a calibration and the cost of a row.
CENTROID_NGRAMS = 200
VOTER_NGRAMS, VOTER_NGRAMS_PER_ROOT = 200, 60
# A text is an example against the options with the closest centroids, and against some at random.
RIVALS, STRANGERS = 10, 2
VECTOR_WEIGHT = 0.5
TOLERANCE, STEPS = 0.02, 25


def fit_prototypes(points: Points, answers: Ints, rows: Ints, words: Ints) -> tuple[Landmarks, Landmarks]:
    """Two landmarks for each answer, its words and its centroid; and the voters. `rows` include the `words`."""
    count = int(answers.max()) + 1
    centroids = _centroids(points, _by_answer(answers[rows, None], rows, count, len(answers)))
    pupils = _by_answer(_rivals(points, answers, rows, centroids), rows, count, len(answers))
    places = np.zeros(points.grams.shape[1], np.int32)
    voters = [
        _voter(points.take(own), answers[own] == answer, places)
        for answer, own in enumerate(np.split(pupils.indices, pupils.indptr[1:-1]))
    ]
    # "None of these" has no words, and its centroid stands in for them.
    worded = Points.joined([points.take(words), centroids.take(np.arange(len(words), count))])
    in_turn = np.arange(2 * count).reshape(2, count).T.ravel()
    return Landmarks.of(Points.joined([worded, centroids]).take(in_turn)), Landmarks.of(Points.joined(voters))


def votes(voters: Landmarks, points: Points) -> Floats:
    return np.asarray(sum(voters.cosines(_deepest(points))))


def _by_answer(answers: Ints, rows: Ints, count: int, total: int) -> csr_array:
    """[answers, all rows], given some answers for each of the `rows`."""
    places = answers.ravel(), np.repeat(rows, answers.shape[1])
    return csr_array((np.ones(answers.size, np.float32), places), (count, total))


def _centroids(points: Points, members: csr_array) -> Points:
    parts = []
    for some in chunks(np.arange(members.shape[0]), 128):
        # With wider indices than the points have, scipy would convert all of those.
        own = members[some]
        own = csr_array((own.data, own.indices.astype(np.int32), own.indptr.astype(np.int32)), own.shape)
        sums = own @ points.grams
        for start, end in zip(sums.indptr, sums.indptr[1:], strict=False):
            values = sums.data[start:end]
            kept = _heaviest(values, CENTROID_NGRAMS)
            parts.append(_sparse_row(unit(values[kept]), sums.indices[start:end][kept], sums.shape[1]))
    grams, vectors = vstack(parts, format="csr"), points.vectors
    if vectors is None:
        return Points(grams, None)
    return Points(grams, unit((members @ vectors.reshape(len(vectors), -1)).reshape(-1, *vectors.shape[1:])))


def _rivals(points: Points, answers: Ints, rows: Ints, centroids: Points) -> Ints:
    """[rows, ...]: the answers whose voters learn from each, its own among them."""
    landmarks, count, closest = Landmarks.of(_deepest(centroids)), centroids.grams.shape[0], []
    for some in chunks(rows):
        by_grams, *by_depth = landmarks.cosines(_deepest(points.take(some)))
        likeness = by_grams + VECTOR_WEIGHT * by_depth[0] if by_depth else by_grams
        closest.append(leading(likeness, RIVALS))
    strangers = np.random.default_rng(0).integers(count, size=(len(rows), STRANGERS))
    return np.column_stack([answers[rows], np.concatenate(closest), strangers])


def _voter(points: Points, own: Floats, places: Ints) -> Points:
    """`places` is scratch space, with an entry for each bucket."""
    wide, count = points.grams, len(own)
    # Numbers the n-grams that occur without sorting them: each gets the place of its last occurrence.
    places[wide.indices] = np.arange(wide.nnz, dtype=np.int32)
    last = places[wide.indices]
    is_last = last == np.arange(wide.nnz)
    buckets, columns = wide.indices[is_last], (np.cumsum(is_last, dtype=np.int32) - 1)[last]
    grams = csr_array((wide.data, columns, wide.indptr), (count, len(buckets)))
    by_gram = grams.T
    vectors = np.zeros((count, 0), np.float32) if points.vectors is None else points.vectors[:, -1]

    def times_kernel(shares: Floats) -> Floats:
        return np.asarray(
            grams @ (by_gram @ shares) + VECTOR_WEIGHT * (vectors @ (shares @ vectors)) + PENALTY * shares
        )

    kernel = LinearOperator((count, count), times_kernel, dtype=np.float32)
    shares = cg(kernel, own.astype(np.float32), rtol=TOLERANCE, maxiter=STEPS)[0]
    weights = by_gram @ shares
    kept = _heaviest(weights, VOTER_NGRAMS + int(VOTER_NGRAMS_PER_ROOT * np.sqrt(own.sum())))
    return Points(
        _sparse_row(weights[kept], buckets[kept], wide.shape[1]),
        None if points.vectors is None else VECTOR_WEIGHT * (shares @ vectors)[None, None],
    )


def _heaviest(values: Floats, most: int) -> Ints:
    return np.arange(len(values)) if len(values) <= most else np.argpartition(-np.abs(values), most)[:most]


def _sparse_row(values: Floats, columns: Ints, width: int) -> csr_array:
    return csr_array((values, columns, np.array([0, len(values)], np.int32)), (1, width))


def _deepest(points: Points) -> Points:
    return Points(points.grams, None if points.vectors is None else points.vectors[:, -1:])
