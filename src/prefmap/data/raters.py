"""Several raters' votes on one pair, and the label that they give it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from prefmap.records import Labels, Record, Vote

FIRST_WINS: Labels = (1.0, 0.0)
SECOND_WINS: Labels = (0.0, 1.0)
TIE: Labels = (0.5, 0.5)
NO_VOTE: Labels = (None, None)
RATERS = (
    *(
        f"{role}{suffix}"
        for role in ("annotator", "rater", "worker", "judge", "labeler", "labeller", "reviewer")
        for suffix in ("", "_id", "_name", "_email")
    ),
    *("user_id", "completed_by", "evaluator", "voter"),
)


def labels_of(lean: float | None) -> Labels:
    """`lean` is above 0 where the first response is preferred."""
    return (
        NO_VOTE if lean is None else TIE if lean == 0 else FIRST_WINS if lean > 0 else SECOND_WINS
    )


def lean_of(labels: Labels) -> float | None:
    first, second = labels
    return None if first is None or second is None else float((first > second) - (first < second))


def majority(votes: Sequence[Vote]) -> tuple[Labels, float | None]:
    """The label, and its strength. An even split is a tie, and so is a tie with the most votes."""
    if not votes:
        return NO_VOTE, None
    first, second = sum(vote.lean > 0 for vote in votes), sum(vote.lean < 0 for vote in votes)
    side = (first > second) - (first < second)
    side *= len(votes) - first - second <= max(first, second)
    return labels_of(side), max(0.0, side * fmean(vote.lean for vote in votes))


def merge_raters(
    records: Sequence[Record], raters: Mapping[int, tuple[str, str]]
) -> tuple[list[Record], dict[int, int]]:
    """Rows in which different raters judge the same two responses become the first of them.

    `raters` has each row's rater, and a name for any unread text that sets its pair apart.
    Also gives the row that each other one was merged into.
    """
    groups: dict[object, list[Record]] = defaultdict(list)
    for record in (own for own in records if own.row in raters):
        groups[record.comparison, raters[record.row][1]].append(record)
    pairs, merged = {}, dict[int, int]()
    for first, *others in groups.values():
        if any(raters[other.row][0] != raters[first.row][0] for other in others):
            pairs[first.row] = _with_votes(first, others, raters)
            merged |= {other.row: first.row for other in others}
    return [pairs.get(own.row, own) for own in records if own.row not in merged], merged


def _with_votes(
    first: Record, others: list[Record], raters: Mapping[int, tuple[str, str]]
) -> Record:
    """Of a rater's votes on the responses in one order, the last counts."""
    cast = {}
    for record in (first, *others):
        if (lean := lean_of(record.labels)) is not None:
            rater, turned = raters[record.row][0], record.texts != first.texts
            lean = (-lean if turned else lean) * (record.strength or 1) + 0.0
            cast[rater, turned] = Vote(rater, lean, turned)
    votes = tuple(cast.values())
    labels, strength = majority(votes)
    return replace(first, labels=labels, votes=votes, strength=strength)
