"""For a suspect row, the near row that most contradicts it."""

import numpy as np

from prefmap.arrays import Floats, Ints
from prefmap.datamap.head import Head
from prefmap.graph.neighbors import nearest
from prefmap.graph.rules import most_opposed_teacher
from prefmap.responses import Responses
from prefmap.store.findings import SIMILAR
from prefmap.suspects.signals.signal import Evidence

BLOCK = 512


def most_opposed(queued: Ints, evidence: Evidence, k: int) -> Ints:
    """By shift where a record is in the graph, and otherwise by embedding and label."""
    opposed, responses = np.full(len(queued), -1), evidence.responses
    if scored := evidence.graph:
        teacher = np.append(most_opposed_teacher(scored.graph.edges, len(scored.nodes)), -1)
        opposed = np.append(scored.nodes.positions, -1)[teacher[scored.nodes.node_of[queued]]]
    if len(rest := queued[opposed < 0]):
        near = nearest(evidence.prompt_vectors, k, rest)
        if evidence.kind in ("pairs", "ranked"):
            # A neighbour about something else contradicts nothing, so it gives way to the nearest.
            alike = np.where(near.similarity >= SIMILAR, near.indices, near.indices[:, :1])
            found = _by_preference(rest, alike, responses, evidence.head)
        else:
            ratings = responses.labels[responses.starts[:-1]]
            found = _by_rating(rest, near.indices, near.similarity, ratings)
        opposed[opposed < 0] = found
    return opposed


def _by_preference(queue: Ints, neighbors: Ints, responses: Responses, head: Head) -> Ints:
    """The neighbour whose label rewards most nearly the opposite of what the row's rewards."""
    best, worst = responses.ends(responses.labels)

    def direction(records: Ints) -> np.ndarray:
        at = responses.point[records]
        difference = head.scaler(head.states[best[at]]) - head.scaler(head.states[worst[at]])
        return difference / np.linalg.norm(difference, axis=-1, keepdims=True).clip(1e-12)

    chosen = []
    for start in range(0, len(queue), BLOCK):
        own, others = queue[start : start + BLOCK], neighbors[start : start + BLOCK]
        chosen.append(_lowest(others, np.einsum("id,ikd->ik", direction(own), direction(others))))
    return np.concatenate(chosen)


def _by_rating(queue: Ints, neighbors: Ints, similarity: np.ndarray, ratings: Floats) -> Ints:
    """The neighbour that is most alike and most differently rated. Without ratings, the nearest."""
    return _lowest(
        neighbors, -np.nan_to_num(abs(ratings[neighbors] - ratings[queue, None])) * similarity
    )


def _lowest(neighbors: Ints, values: np.ndarray) -> Ints:
    return neighbors[np.arange(len(neighbors)), values.argmin(axis=1)]
