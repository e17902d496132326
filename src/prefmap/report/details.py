"""All that the page shows about a row once it is opened: its text, evidence and neighbours."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from prefmap.records import Record
from prefmap.store.decisions import Decision
from prefmap.store.files import EDGES
from prefmap.store.findings import SIMILAR
from prefmap.store.folder import RunFolder

ROWS_PER_BATCH = 250
MOST_LINKS = 15  # On each side of a row. A teacher can have thousands of students.
EVIDENCE = (
    "set_aside",
    "merged_into",
    "scores",
    "reasons",
    "neighbor",
    "neighbor_similarity",
    "partners",
    "candidates",
    "verdict_fault",
    "verdict_reason",
)


def detail_batches(
    run: RunFolder, rows: NDArray[np.int64], decisions: Mapping[int, Decision] | None = None
) -> Iterator[list[dict[str, Any]]]:
    """The details of `rows`, in their order, made only as they are asked for.

    With `decisions` they are for the file, which holds none of the data's other columns.
    """
    records = run.records_at(rows)
    teachers = Links(run, rows, "student", "teacher")
    students = Links(run, rows, "teacher", "student")
    evidence = run.table.select([name for name in EVIDENCE if name in run.table.column_names])
    for batch in evidence.take(rows).append_column("row", [rows]).to_batches(ROWS_PER_BATCH):
        details = []
        for found in batch.to_pylist():
            row = found["row"]
            found |= {"teachers": teachers.of(row), "students": students.of(row)}
            if (found.pop("neighbor_similarity", None) or 0) < SIMILAR:
                found["neighbor"] = None
            if record := records.get(row):
                found |= _content(record) | (_private(record) if decisions is None else {})
            if decisions and (own := decisions.get(row)):
                found["decision"] = {"action": own.action, "labels": own.labels, "by": own.by}
            details.append({name: value for name, value in found.items() if value is not None})
        yield details


def _content(record: Record) -> dict[str, Any]:
    return {
        "prompt": [(turn.role, turn.text) for turn in record.prompt],
        "responses": record.texts,
        "labels": record.labels,
    }


def _private(record: Record) -> dict[str, Any]:
    """As text, since a browser would round a large integer."""
    columns = {name: str(own) for name, own in record.columns.items() if own is not None}
    return {"reference": record.reference, "columns": columns or None}


class Links:
    """The scored edges that have one of `rows` at their `near` end."""

    def __init__(self, run: RunFolder, rows: NDArray[np.int64], near: str, far: str) -> None:
        self._near = self._far = self._shift = np.empty(0)
        wanted = pc.field(near).isin(rows) & pc.field("shift").is_valid()
        if run.manifest.influence and (edges := run.read(EDGES, wanted)):
            edges = edges.sort_by([(near, "ascending"), ("shift", "ascending")])
            self._near = np.asarray(edges[near], dtype=np.int64)
            self._far = np.asarray(edges[far])
            self._shift = np.asarray(edges["shift"], dtype=np.float64).round(3)

    def of(self, row: int) -> dict[str, Any] | None:
        """How many links a row has, and those with the lowest and the highest shifts."""
        if not len(self._near):
            return None
        start, stop = self._near.searchsorted([row, row + 1]).tolist()
        if start == stop:
            return None
        shown = np.arange(start, stop)
        if len(shown) > MOST_LINKS:
            shown = np.concatenate([shown[: (MOST_LINKS + 1) // 2], shown[-(MOST_LINKS // 2) :]])
        rows, shifts = self._far[shown].tolist(), self._shift[shown].tolist()
        return {"count": stop - start, "rows": rows, "shifts": shifts}
