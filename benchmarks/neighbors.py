"""Every vector's 15 nearest others at a recall of 0.95: prefmap, and other indexes.

python -m benchmarks.neighbors [ROWS]

Each vector mixes three real MiniLM embeddings. An index is built whole, and its search is timed on
10,000 queries at the smallest setting that reaches the recall.
"""

import sys
import time

import faiss
import numpy as np
from usearch.index import Index

from benchmarks.common import header, row
from benchmarks.scale import mixed, real_vectors
from prefmap.graph.neighbors import exact, nearest

K, TESTED, TIMED = 15, 1000, 10_000


def faiss_hnsw(vectors):
    index = faiss.IndexHNSWFlat(vectors.shape[1], 16, faiss.METRIC_INNER_PRODUCT)
    index.add(vectors)

    def search(queries, effort):
        index.hnsw.efSearch = effort
        return index.search(queries, K + 1)[1]

    return search


def usearch(vectors):
    index = Index(ndim=vectors.shape[1], metric="cos", dtype="i8", expansion_add=40)
    index.add(np.arange(len(vectors)), vectors)

    def search(queries, effort):
        index.expansion_search = effort
        return index.search(queries, 2 * K).keys

    return search


def main(count=100_000):
    vectors = mixed(real_vectors(), count, np.random.default_rng(0))
    truth = exact(vectors, np.arange(TESTED), K).indices

    def recall(found):
        return (truth[:, :, None] == found[:TESTED, None, :]).any(axis=2).mean()

    header(f"{count:,} vectors", "Seconds", "Recall")
    started = time.perf_counter()
    found = nearest(vectors, K).indices
    row("prefmap", f"{time.perf_counter() - started:.0f}", f"{recall(found):.3f}")
    for build in (faiss_hnsw, usearch):
        started = time.perf_counter()
        search = build(vectors)
        seconds, effort = time.perf_counter() - started, 32
        while recall(search(vectors[:TESTED], effort)) < 0.95 and effort < 2000:
            effort += effort // 4
        started = time.perf_counter()
        found = search(vectors[:TIMED], effort)
        seconds += (time.perf_counter() - started) * count / TIMED
        row(build.__name__, f"{seconds:.0f}", f"{recall(found):.3f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
