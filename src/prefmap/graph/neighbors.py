"""Each unit vector's nearest others by cosine: exact while that is cheap, then by cells."""

from dataclasses import dataclass

import numpy as np

from prefmap import progress
from prefmap.arrays import Ints, Vectors

MAX_EXACT_COMPARISONS = 30_000**2
BLOCK = 2048
QUERIES_AT_ONCE = 65_536
SAMPLE = 2000  # Rows searched exactly: half choose how far to look, and half measure the recall.
AIMED_RECALL = 0.965  # Above 0.95 by a few times the sample's error.
CLUSTERING_ROUNDS, ROWS_PER_CENTER = 6, 40


@dataclass(frozen=True)
class Neighbors:
    """A row for each vector, nearest first."""

    indices: Ints
    similarity: Vectors
    recall: float | None = None  # Measured on a sample, where the search was not exact.


class _Best:
    """The k most similar vectors that each query has been shown so far."""

    def __init__(self, vectors: Vectors, queries: Ints, k: int) -> None:
        self._vectors, self._queries, self._k = vectors, queries, k
        self._indices = np.full((len(queries), k), -1)
        self._similarity = np.full((len(queries), k), -np.inf, np.float32)
        self._floor = self._similarity[:, 0].copy()

    def show(self, places: Ints, others: Ints) -> None:
        """Compare the queries at `places` with the vectors `others`, which must be in order."""
        for at in range(0, len(others), BLOCK):
            some = others[at : at + BLOCK]
            columns = self._vectors[some].T
            for start in range(0, len(places), BLOCK):
                self._compare(places[start : start + BLOCK], some, columns)

    def _compare(self, places: Ints, others: Ints, columns: Vectors) -> None:
        queries = self._queries[places]
        similarity = self._vectors[queries] @ columns
        # Self goes by index: an equal vector may be as near, or by rounding nearer.
        own = np.searchsorted(others, queries).clip(max=len(others) - 1)
        is_self = others[own] == queries
        similarity[is_self, own[is_self]] = -np.inf
        improved = similarity.max(axis=1) > self._floor[places]
        places, k = places[improved], self._k
        both = np.hstack([self._similarity[places], similarity[improved]])
        top = np.argpartition(both, -k, axis=1)[:, -k:]
        kept = np.take_along_axis(self._indices[places], top.clip(max=k - 1), axis=1)
        self._indices[places] = np.where(top < k, kept, others[(top - k).clip(min=0)])
        self._similarity[places] = np.take_along_axis(both, top, axis=1)
        self._floor[places] = self._similarity[places].min(axis=1)

    def sorted(self) -> tuple[Ints, Vectors]:
        order = np.lexsort((self._indices, -self._similarity))
        indices = np.take_along_axis(self._indices, order, axis=1)
        return indices, np.take_along_axis(self._similarity, order, axis=1)


def nearest(vectors: Vectors, k: int, queries: Ints | None = None) -> Neighbors:
    """The neighbours of `queries`, or of every vector. Fewer than k where there are too few."""
    queries = np.arange(len(vectors)) if queries is None else queries
    if len(queries) * len(vectors) <= MAX_EXACT_COMPARISONS or len(queries) <= SAMPLE:
        return _exact(vectors, queries, k)
    return _approximate(vectors, queries, k)


def _exact(vectors: Vectors, queries: Ints, k: int) -> Neighbors:
    k = min(k, len(vectors) - 1)
    if k < 1:
        return Neighbors(np.empty((len(queries), 0), np.int64), np.empty((len(queries), 0), "f"))
    best = _Best(vectors, queries, k)
    best.show(np.arange(len(queries)), np.arange(len(vectors)))
    return Neighbors(*best.sorted())


def _approximate(vectors: Vectors, queries: Ints, k: int) -> Neighbors:
    rng = np.random.default_rng(0)
    count = 2 * int(len(vectors) ** 0.5)
    fitted = vectors[rng.permutation(len(vectors))[: count * ROWS_PER_CENTER]]
    centers = cluster(fitted, count, CLUSTERING_ROUNDS)
    cells = nearest_centers(vectors, centers, 1)[:, 0]
    sample = rng.choice(len(queries), SAMPLE, replace=False)
    truth = _exact(vectors, queries[sample], k).indices
    ranks = np.argsort(np.argsort(-vectors[queries[sample]] @ centers.T, axis=1), axis=1)
    needed = np.take_along_axis(ranks, cells[truth], axis=1)[::2]
    reach = max(int(np.quantile(needed, AIMED_RECALL)) + 1, 2)
    indices, similarity = _search_cells(vectors, queries, centers, cells, reach, k)
    if len(short := np.flatnonzero(np.isinf(similarity[:, -1]))):  # Their cells held too few.
        exact = _exact(vectors, queries[short], k)
        indices[short], similarity[short] = exact.indices, exact.similarity
    found = (truth[:, :, None] == indices[sample][:, None, :]).any(axis=2)
    return Neighbors(indices, similarity, recall=float(found[1::2].mean()))


def _search_cells(
    vectors: Vectors, queries: Ints, centers: Vectors, cells: Ints, reach: int, k: int
) -> tuple[Ints, Vectors]:
    """Each cell meets all its visitors in one matrix product, which is what makes this fast."""
    members = _by_value(cells, len(centers))
    indices, similarity = np.empty((len(queries), k), np.int64), np.empty((len(queries), k), "f")
    by_cell = np.argsort(cells[queries])
    with progress.bar("Finding neighbours", len(queries)) as advance:
        for start in range(0, len(queries), QUERIES_AT_ONCE):
            places = by_cell[start : start + QUERIES_AT_ONCE]
            visits = nearest_centers(vectors[queries[places]], centers, reach)
            best = _Best(vectors, queries[places], k)
            # The nearest cell first: after it, few others can improve on what a query has.
            for part in (visits[:, :1], visits[:, 1:]):
                for cell, visitors in enumerate(_by_value(part.ravel(), len(centers))):
                    if len(visitors):
                        best.show(visitors // part.shape[1], members[cell])
            indices[places], similarity[places] = best.sorted()
            advance(len(places))
    return indices, similarity


def _by_value(values: Ints, size: int) -> list[Ints]:
    return np.split(
        np.argsort(values, kind="stable"), np.cumsum(np.bincount(values, None, size))[:-1]
    )


def nearest_centers(vectors: Vectors, centers: Vectors, count: int) -> Ints:
    blocks = []
    for start in range(0, len(vectors), BLOCK):
        closeness = vectors[start : start + BLOCK] @ centers.T
        if count == 1:
            blocks.append(closeness.argmax(axis=1)[:, None])
        else:
            blocks.append(np.argpartition(-closeness, [0, count - 1], axis=1)[:, :count].copy())
    return np.vstack(blocks)


def cluster(sample: Vectors, count: int, rounds: int) -> Vectors:
    """k-means on the sphere, over a sample."""
    from scipy.sparse import csr_array  # Slow to load, and only large data gets here.

    centers = sample[:count]
    for _ in range(rounds):
        places = nearest_centers(sample, centers, 1)[:, 0], np.arange(len(sample))
        sums = csr_array((np.ones(len(sample), "f"), places), (count, len(sample))) @ sample
        centers = sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-12)
    return centers
