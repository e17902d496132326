"""The one table of a run's results: what each holds, and which others it is made from."""

from collections.abc import Container, Iterable
from dataclasses import dataclass

from prefmap.store.files import CALLS, EDGES, PROBES


@dataclass(frozen=True)
class Result:
    needs: tuple[str, ...]
    keys: tuple[str, ...]  # In run.json.
    columns: tuple[str, ...] = ()  # In records.parquet.
    tables: tuple[str, ...] = ()
    stages: tuple[str, ...] = ()
    derived: tuple[str, ...] = ()  # Columns that a save may add, and that go with it.
    is_note: bool = False  # It only describes something else, so nothing is lost with it.


# Each stands after those that it needs.
RESULTS = {
    "data": Result(
        (), ("input", "counts"), ("row", "set_aside", "merged_into", "votes", "strength")
    ),
    "checks": Result(
        ("data",),
        ("checks", "length_bias", "useful_columns"),
        ("issues", "partners", "prompt_id", "by"),
        stages=("check",),
    ),
    "shortcuts": Result(
        ("data",),
        ("shortcuts", "surface", "raters"),
        ("shortcuts",),
        stages=("shortcuts",),
        is_note=True,
    ),
    "topics": Result(("data",), ("topics",), ("topic",), is_note=True),
    "map": Result(
        ("data",),
        ("map",),
        (
            "scores",
            "quality",
            "variability",
            "margin",
            "s_corr",
            "s_corr_centered",
            "region",
            "no_level",
        ),
        stages=("score",),
    ),
    "pilot": Result(("data",), ("pilot",), stages=("pilot",), is_note=True),
    "influence": Result(
        ("data",),
        ("influence",),
        ("base", "e", "delta", "uniqueness", "adv_e", "adv_delta", "z", "candidates"),
        tables=(EDGES, PROBES),
        stages=("influence",),
    ),
    "ranking": Result(
        ("data", "map", "influence"),
        ("signals", "self_test"),
        ("suspicion", "reasons", "neighbor", "neighbor_similarity"),
        stages=("rank",),
        derived=("judge_evidence", "suspicion_by_signals", "reasons_by_signals"),
    ),
    # A ruling is about a row, and holds whichever ranking put that row before the judge.
    "arbitration": Result(
        ("data",),
        ("arbitration", "funnel"),
        ("verdict", "verdict_fault", "verdict_reason"),
        stages=("arbitrate",),
    ),
    # These four are brought up to date with the ranking and the answers at every save.
    "calls": Result(("data",), ("judge_weights",), tables=(CALLS,), stages=("budget",)),
    "sample": Result(("data",), ("sample",), ("sampled",), is_note=True),
    "estimate": Result(("sample",), ("estimate",), ("p_wrong",)),
    "slices": Result(("data",), ("slices",), is_note=True),
    "selections": Result(("data", "map", "influence", "ranking"), ("selections",), is_note=True),
    # A trial makes its own selections, and names their scorer.
    "trials": Result(("data",), ("trials",)),
}

# What each verb that reads data makes anew. An audit may also score a graph.
MAKES = {
    "check": {"data", "checks"},
    "map": {"data", "checks", "map"},
    "influence": {"data", "checks", "influence"},
    "audit": {"data", "checks", "map", "ranking"},
}


def lost(before: Iterable[str], after: Container[str]) -> list[str]:
    return [name for name in before if name not in after and not RESULTS[name].is_note]
