"""Faults within a row, and between rows that share a prompt."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, groupby, pairwise
from operator import itemgetter
from statistics import fmean

import numpy as np

from prefmap.data.pairs import RESPONSES_CHECKED
from prefmap.records import Kind, Record, bare

ULTRAFEEDBACK_ASPECTS = ("helpfulness", "honesty", "instruction_following", "truthfulness")
# The share of the scale by which an overall rating must miss its aspects to conflict with them.
CONFLICT = 0.6
WITHIN_ROWS = (
    "empty_response",
    "identical_responses",
    "tie",
    "missing_label",
    "rating_conflict",
    "tied_scores",
    "against_scores",
)
OWN_SCORES = "score", "rating", "reward"
BETWEEN_ROWS = "duplicate", "contradiction", "cycle"

Partners = tuple[int, ...]  # The other rows that a fault is about, such as a copy's original.
Failing = dict[str, dict[int, Partners]]  # For each check by name, the rows that fail it.
MOST_PARTNERS = 20
Edge = tuple[str, str]  # The better response, then the worse.


def within_rows(records: Sequence[Record], kind: Kind, _: Failing) -> Failing:
    found: Failing = {name: {} for name in WITHIN_ROWS}
    for record in records:
        for name in _own_faults(record, kind):
            found[name][record.row] = ()
    return found


def between_rows(records: Sequence[Record], kind: Kind, _: Failing) -> Failing:
    found: Failing = {name: {} for name in BETWEEN_ROWS}
    by_prompt: dict[object, list[Record]] = defaultdict(list)
    for record in records:
        by_prompt[record.asked].append(record)
    for group in (group for group in by_prompt.values() if len(group) > 1):
        for name, row, others in _group_faults(group):
            partners = {*found[name].get(row, ()), *others[: MOST_PARTNERS + 1]} - {row}
            found[name][row] = tuple(sorted(partners)[:MOST_PARTNERS])
    return found


def _own_faults(record: Record, kind: Kind) -> Iterator[str]:
    texts = list(map(bare, record.texts))
    said = [text for text in texts if text]
    known = [label for label in record.labels if label is not None]
    if len(said) < len(texts):
        yield "empty_response"
    if len(set(said)) < len(said):
        yield "identical_responses"
    if len(known) > 1 and len(set(known)) == 1:
        yield "tie"
    if kind != "instructions" and len(known) < len(texts):
        yield "missing_label"
    if _ratings_conflict(record):
        yield "rating_conflict"
    if (
        kind == "pairs"
        and record.columns
        and (lead := _lead_in_own_scores(record)) is not None
        and lead <= 0
    ):
        yield "against_scores" if lead else "tied_scores"


def _lead_in_own_scores(record: Record) -> float | None:
    """The chosen response's, where the row has columns such as score_chosen and score_rejected."""
    scores = next(
        (own for name in OWN_SCORES if isinstance(own := record.columns.get(name), list)), []
    )
    if len(scores) != 2 or None in scores or not (ends := record.best_and_worst):
        return None
    return float(scores[ends[0]] - scores[ends[1]])


def _ratings_conflict(record: Record) -> bool:
    """UltraFeedback rates overall from 1 to 10 and aspects from 1 to 5; HelpSteer all 0 to 4."""
    overall = record.columns.get("overall_score")
    if isinstance(overall, list):
        aspects = [record.columns.get(name) for name in ULTRAFEEDBACK_ASPECTS]
        lists = [ratings for ratings in aspects if isinstance(ratings, list)]
        for score, *ratings in zip(overall, *lists, strict=False):
            known = [rating for rating in ratings if rating is not None]
            if not known or score is None:
                continue
            if abs((score - 1) / 9 - (fmean(known) - 1) / 4) > CONFLICT:
                return True
        return False
    overall, correct = record.columns.get("helpfulness"), record.columns.get("correctness")
    if isinstance(overall, int | float) and isinstance(correct, int | float):
        # One way only: a correct response can be unhelpful, but a wrong one isn't helpful.
        return overall <= 4 and (overall - correct) / 4 > CONFLICT
    return False


def _group_faults(group: list[Record]) -> Iterator[tuple[str, int, list[int]]]:
    """Faults between rows that share a prompt, each with a row that has it and its partners."""
    firsts: dict[object, int] = {}
    ratings: dict[str, list[Record]] = defaultdict(list)
    wins: dict[Edge, list[int]] = defaultdict(list)
    for record in group:
        texts = record.texts
        if (first := firsts.setdefault((*texts, *record.labels), record.row)) != record.row:
            yield "duplicate", record.row, [first]
        labelled = [
            (label, bare(text))
            for label, text in zip(record.labels, texts, strict=True)
            if label is not None and text.strip()
        ]
        if len(texts) == 1 and labelled:
            ratings[labelled[0][1]].append(record)
        for (high, better), (low, worse) in combinations(
            sorted(labelled[:RESPONSES_CHECKED], reverse=True), 2
        ):
            if high != low and better != worse:
                wins[better, worse].append(record.row)
    for same in ratings.values():
        if len(by_label := {record.labels: record.row for record in reversed(same)}) > 1:
            for record in same:
                others = [row for labels, row in by_label.items() if labels != record.labels]
                yield "contradiction", record.row, others
    for (better, worse), rows in wins.items():
        if (opposite := wins.get((worse, better))) and len({*rows, *opposite}) > 1:
            yield from (("contradiction", row, opposite) for row in rows)
    one_way = {edge: rows for edge, rows in wins.items() if edge[::-1] not in wins}
    for edge, rest in _cycles(list(one_way)):
        yield from (("cycle", row, [one_way[own][0] for own in rest]) for row in one_way[edge])


def _cycles(edges: list[Edge]) -> Iterator[tuple[Edge, list[Edge]]]:
    """Each edge that is on a cycle, with the rest of a shortest one."""
    both = {better for better, _ in edges} & {worse for _, worse in edges}
    if len(both) < 3:
        return
    from scipy.sparse import coo_array  # Slow to load, and few data sets get this far.
    from scipy.sparse.csgraph import breadth_first_order

    texts = sorted(both)
    node = {text: at for at, text in enumerate(texts)}
    inner = [(node[better], node[worse]) for better, worse in edges if {better, worse} <= both]
    graph = coo_array((np.ones(len(inner)), np.reshape(inner, (-1, 2)).T), (len(node),) * 2).tocsr()
    for worse, into in groupby(sorted(inner, key=itemgetter(1)), itemgetter(1)):
        before = breadth_first_order(graph, worse)[1]
        for better in (own for own, _ in into if before[own] >= 0):
            path = [better]
            while path[-1] != worse:
                path.append(before[path[-1]])
            yield (texts[better], texts[worse]), [(texts[b], texts[a]) for a, b in pairwise(path)]
