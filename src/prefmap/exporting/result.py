"""What an export did."""

from dataclasses import dataclass, field
from pathlib import Path

from prefmap.exporting.neutral import Evened
from prefmap.intervals import Interval
from prefmap.store.findings import Drift, Lapsed


@dataclass(frozen=True)
class ExportResult:
    """`read` = `kept` + `dropped`, in input rows. `written` counts the output's rows."""

    path: Path
    log: Path
    read: int
    kept: int
    changed: int
    dropped: int
    written: int
    reasons: dict[str, int]  # Why rows were dropped.
    pairs_left_out: int  # Of a trainer's format, as repeated or contradicted.
    leaked: list[int]  # Kept rows whose prompt is, or nearly is, in the test set of --eval.
    lapsed: list[Lapsed]  # Decisions that fit no row any more.
    disagreements: list[int]  # Rows on which reviewers differ.
    drift: list[Drift]  # How the rows that a rule kept differ from those that it chose among.
    evened: list[Evened]  # For each shortcut of --neutralize.
    error: Interval | None  # The share of wrong labels left, where a sample can tell.
    sentences: list[str] = field(default_factory=list)
