"""Which rows of one delivery are in the next, wherever they now stand."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from prefmap.records import Record


class Matching(NamedTuple):
    added: list[int]  # Rows of the second.
    removed: list[int]  # Rows of the first.
    relabelled: list[tuple[int, int]]  # A row of each.
    unchanged: int


def match_rows(before: Sequence[Record], after: Sequence[Record]) -> Matching:
    """An edited text makes another row. Each copy is matched once."""
    same, before, after = _pair_off(before, after, _labelled)
    relabelled, before, after = _pair_off(before, after, _content)
    return Matching([r.row for r in after], [r.row for r in before], relabelled, len(same))


def _content(record: Record) -> object:
    """Not the unread text, which counts only where two rows of one file differ in nothing else."""
    return record.asked[: len(record.prompt)], record.tools, record.media, *sorted(record.texts)


def _labelled(record: Record) -> object:
    return _content(record), frozenset(zip(record.texts, record.labels, strict=True))


def _pair_off(
    before: Sequence[Record], after: Sequence[Record], key: Callable[[Record], object]
) -> tuple[list[tuple[int, int]], list[Record], list[Record]]:
    """The rows with equal keys, and what is left of each side."""
    waiting: dict[object, deque[Record]] = defaultdict(deque)
    for record in before:
        waiting[key(record)].append(record)
    pairs, left = [], []
    for record in after:
        if earlier := waiting.get(key(record)):
            pairs.append((earlier.popleft().row, record.row))
        else:
            left.append(record)
    unmatched = sorted((own for some in waiting.values() for own in some), key=lambda r: r.row)
    return pairs, unmatched, left
