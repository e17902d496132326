"""Each unit vector's nearest others by cosine: exact while that is cheap, then with faiss."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from prefmap import progress
from prefmap.arrays import Ints, Vectors

MAX_EXACT_COMPARISONS = 20_000**2
SCORES_AT_ONCE = 2**25
QUERIES_AT_ONCE = 32_768
SAMPLE = 2000  # Rows searched exactly: half choose how far to look, and half measure the recall.
AIMED_RECALL = 0.96  # Above 0.95 by a few times the sample's error.
IN_REACH = 0.965  # The codes lose a few more.
CLUSTERING_ROUNDS, ROWS_PER_CENTER = 6, 40
DIMENSIONS_PER_CODE = 4  # Each takes 4 bits.
# For each neighbour wanted, this many are found by their codes and then measured.
CANDIDATES, MOST_CANDIDATES = 4, 24


@dataclass(frozen=True)
class Neighbors:
    """A row for each vector, nearest first."""

    indices: Ints
    similarity: Vectors
    recall: float | None = None  # Measured on a sample, where the search was not exact.


def nearest(vectors: Vectors, k: int, queries: Ints | None = None) -> Neighbors:
    """The neighbours of `queries`, or of every vector. Fewer than k where there are too few."""
    queries = np.arange(len(vectors)) if queries is None else queries
    is_cheap = len(queries) * len(vectors) <= MAX_EXACT_COMPARISONS or len(queries) <= 2 * SAMPLE
    # On macOS, faiss and torch each bring an OpenMP, and the two crash in one process.
    if is_cheap or sys.platform == "darwin":
        return exact(vectors, queries, k)
    return _approximate(np.ascontiguousarray(vectors, np.float32), queries, k)


def exact(vectors: Vectors, queries: Ints, k: int) -> Neighbors:
    k = min(k, len(vectors) - 1)
    indices, similarity = np.empty((len(queries), k), np.int64), np.empty((len(queries), k), "f")
    step = max(SCORES_AT_ONCE // len(vectors), 64)
    for start in range(0, len(queries) if k else 0, step):
        own = queries[start : start + step]
        scores = vectors[own] @ vectors.T
        # Self goes by index: an equal vector may be as near, or by rounding nearer.
        scores[np.arange(len(own)), own] = -np.inf
        best = np.array([np.argpartition(row, -k)[-k:] for row in scores])
        scores = np.take_along_axis(scores, best, axis=1)
        found = _first_by(np.lexsort((best, -scores)), best, scores)
        indices[start : start + step], similarity[start : start + step] = found
    return Neighbors(indices, similarity)


def _first_by(order: Ints, indices: Ints, similarity: Vectors) -> tuple[Ints, Vectors]:
    return np.take_along_axis(indices, order, axis=1), np.take_along_axis(similarity, order, axis=1)


def _approximate(vectors: Vectors, queries: Ints, k: int) -> Neighbors:
    rng = np.random.default_rng(0)
    index, sample = _Index(vectors, rng), rng.choice(len(queries), SAMPLE, replace=False)
    truth = exact(vectors, queries[sample], k)

    def recall(similarity: Vectors, half: slice) -> float:
        """By similarity, since one of many equal vectors is as good as another."""
        return float((similarity >= truth.similarity[half, -1:] - 1e-5).mean())

    tuning, testing = slice(0, None, 2), slice(1, None, 2)
    index.cover(queries[sample[tuning]], truth.indices[tuning])
    while recall(index.search(queries[sample[tuning]], k)[1], tuning) < AIMED_RECALL:
        if not index.look_further():
            return exact(vectors, queries, k)
    indices, similarity = np.empty((len(queries), k), np.int64), np.empty((len(queries), k), "f")
    with progress.bar("Finding neighbours", len(queries)) as advance:
        for places in index.in_batches(queries):
            indices[places], similarity[places] = index.search(queries[places], k)
            advance(len(places))
    if len(short := np.flatnonzero(np.isinf(similarity[:, -1]))):  # Their cells held too few.
        found = exact(vectors, queries[short], k)
        indices[short], similarity[short] = found.indices, found.similarity
    return Neighbors(indices, similarity, recall(similarity[sample[testing]], testing))


class _Index:
    """Cells of 4-bit codes. The vectors themselves are not copied into it."""

    def __init__(self, vectors: Vectors, rng: np.random.Generator) -> None:
        import faiss

        self._faiss, self._vectors, self._candidates = faiss, vectors, CANDIDATES
        width, cells = vectors.shape[1], 2 * int(len(vectors) ** 0.5)
        size = next(own for own in (DIMENSIONS_PER_CODE, 2, 1) if not width % own)
        name = f"IVF{cells},PQ{width // size}x4fs"
        self._index: Any = faiss.index_factory(width, name, faiss.METRIC_INNER_PRODUCT)
        self._index.cp.niter, self._index.cp.min_points_per_centroid = CLUSTERING_ROUNDS, 1
        self._index.train(vectors[rng.permutation(len(vectors))[: cells * ROWS_PER_CENTER]])
        self._cells = self._index.quantizer.assign(vectors, 1)[:, 0]
        self._index.add(vectors)

    def cover(self, queries: Ints, neighbors: Ints) -> None:
        """Look in as many cells as hold nearly all of these true neighbours."""
        _, by_nearness = self._index.quantizer.search(self._vectors[queries], self._index.nlist)
        ranks = np.take_along_axis(np.argsort(by_nearness), self._cells[neighbors], axis=1)
        self._index.nprobe = max(int(np.quantile(ranks, IN_REACH)) + 1, 4)

    def look_further(self) -> bool:
        """At more candidates, and then in more cells. False at the end."""
        if self._candidates < MOST_CANDIDATES:
            self._candidates += self._candidates // 2
        else:
            self._index.nprobe *= 2
        return bool(self._index.nprobe <= self._index.nlist)

    def in_batches(self, queries: Ints) -> list[Ints]:
        """Places in `queries`, cell by cell, since near queries read the same codes."""
        order = np.argsort(self._cells[queries], kind="stable")
        size = max(QUERIES_AT_ONCE * CANDIDATES // self._candidates, 1)
        return np.split(order, range(size, len(order), size))

    def search(self, queries: Ints, k: int) -> tuple[Ints, Vectors]:
        asked = self._vectors[queries]
        found = self._index.search(asked, min(self._candidates * (k + 1), len(self._vectors)))[1]
        similarity = np.empty(found.shape, np.float32)
        arrays = map(self._faiss.swig_ptr, (similarity, asked, self._vectors, found))
        self._faiss.fvec_inner_products_by_idx(*arrays, asked.shape[1], *found.shape)
        similarity[(found == queries[:, None]) | (found < 0)] = -np.inf
        return _first_by(np.argsort(-similarity)[:, :k], found, similarity)
