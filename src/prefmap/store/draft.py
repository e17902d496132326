"""A run that a verb is changing: in memory, until it is saved in one step."""

import hashlib
import json
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from prefmap.arrays import Ints
from prefmap.errors import DamagedFile
from prefmap.records import Record
from prefmap.store import content
from prefmap.store.decisions import Decision, Entry
from prefmap.store.files import CONTENT, DECISIONS, MANIFEST, RECORDS
from prefmap.store.findings import READING, Counts, Funnel, Input
from prefmap.store.folder import RunFolder
from prefmap.store.manifest import Manifest, Origin
from prefmap.store.results import RESULTS
from prefmap.store.transaction import Transaction, settled

ROUNDING = 1e-5  # Sums taken on another number of threads differ by less.


class Draft(RunFolder):
    def __init__(self, path: Path, manifest: Manifest, stored: bytes = b"") -> None:
        super().__init__(path, manifest, stored)
        self.entries: list[Entry] = []  # For the decision log.
        self.texts: dict[str, Iterable[str]] = {}  # Further files, by name.
        self._content_is_new = False

    @classmethod
    def new(
        cls,
        path: Path,
        given: Input,
        records: list[Record],
        set_aside: Mapping[int, str],
        merged: Mapping[int, int],
    ) -> "Draft":
        """A run with no result but its data. The folder's cache and decision log stay."""
        rows = range(len(records) + len(set_aside) + len(merged))
        counts = Counts(
            read=len(rows), audited=len(rows) - len(set_aside), set_aside=len(set_aside)
        )
        location = os.path.abspath(path)  # noqa: PTH100 (Path.absolute keeps each "..")
        manifest = Manifest(
            location=location, input=given, counts=counts, results={"data": Origin()}
        )
        run = cls(path, manifest)
        reasons = pa.array([set_aside.get(row) for row in rows], pa.string())
        run.table = pa.table({"row": pa.array(rows, pa.int64()), "set_aside": reasons})
        run.records, run._content_is_new = records, True
        run._add_votes(merged)
        return run

    def _add_votes(self, merged: Mapping[int, int]) -> None:
        """Each column is there only where the data has it."""
        votes = {r.row: [vote._asdict() for vote in r.votes] for r in self.records if r.votes}
        strengths = {r.row: r.strength for r in self.records if r.strength is not None}
        columns: dict[str, Mapping[int, Any]] = {
            "merged_into": merged,
            "votes": votes,
            "strength": strengths,
        }
        for name, by_row in columns.items():
            if by_row:
                self.set_column(name, list(by_row), list(by_row.values()))

    def store(
        self,
        name: str,
        findings: Mapping[str, Any],
        origin: Origin,
        columns: Mapping[str, Any] | None = None,
        tables: Mapping[str, pa.Table] | None = None,
        rows: Sequence[int] | Ints | None = None,
        made_without: Collection[str] = (),
    ) -> None:
        """Enter a result, whose `columns` have a value for each record, or for each of `rows`.

        If its columns differ from those that it replaces, whatever was made from those is cleared.
        """
        result, results = RESULTS[name], self.manifest.results
        assert set(findings) == set(result.keys) and set(columns or ()) == set(result.columns)
        before = self.table
        self._drop_columns(result.derived)
        for column, values in (columns or {}).items():
            self.set_column(column, self.rows if rows is None else rows, values)
        if not all(_alike(before, self.table, column) for column in result.columns):
            self._clear_dependents(name)
        for key, value in findings.items():
            setattr(self.manifest, key, value)
        self._tables |= tables or {}
        origin.made_from = [
            own for own in result.needs if own in results and own not in made_without
        ]
        results.pop(name, None)
        results[name] = origin

    def _clear_dependents(self, name: str) -> None:
        for other in [own for own, made in self.manifest.results.items() if name in made.made_from]:
            self.clear(other)

    def clear(self, name: str) -> None:
        if self.manifest.results.pop(name, None) is None:
            return
        result = RESULTS[name]
        for key in result.keys:
            setattr(self.manifest, key, None)
        for stage in result.stages:
            self.manifest.stages.pop(stage, None)
        self._drop_columns(result.columns + result.derived)
        self._clear_dependents(name)

    def mended(self, fresh: "Draft") -> "Draft":
        """With `fresh`, the same data read again. Any result whose files are damaged is cleared."""
        if not self.is_whole(RECORDS):
            if trials := self.manifest.trials:  # The only result with nothing in that file.
                fresh.store("trials", {"trials": trials}, self.manifest.results["trials"])
            return fresh
        self._content_is_new = self.manifest.input.reading < READING or not self.is_whole(CONTENT)
        self.manifest.input, self.records, self.entries = (
            fresh.manifest.input,
            fresh.records,
            fresh.entries,
        )
        for name in ("keys", "copies", "_firsts", "scale"):
            vars(self).pop(name, None)
        for name in fresh.table.column_names:
            if name not in self.table.column_names:
                self.set_column(name, range(len(self.table)), fresh.table[name].combine_chunks())
        for name in list(self.manifest.results):
            if not all(map(self.is_whole, RESULTS[name].tables)):
                self.clear(name)
        return self

    def has_copy_of_input(self) -> bool:
        """Whether data from memory is already in the folder, and undamaged."""
        if not (path := self.input_files[0]).exists():
            return False
        with path.open("rb") as file:
            found = hashlib.file_digest(file, "sha256").hexdigest()
        return found.startswith(self.manifest.input.fingerprint)

    def count_confirmed(self, decisions: Mapping[int, Decision]) -> None:
        if (judged := self.manifest.arbitration) and judged.rows:
            rows, candidates = self.manifest.counts.audited, len(judged.rows)
            confirmed, saved = len(self.confirmed(decisions)), 1 - candidates / rows
            self.manifest.funnel = Funnel(
                rows=rows, candidates=candidates, confirmed=confirmed, review_saved=saved
            )

    def is_whole(self, name: str) -> bool:
        try:
            with self.reading(name) as path:
                for _ in pq.ParquetFile(path, page_checksum_verification=True).iter_batches(8192):
                    pass
        except DamagedFile:
            return False
        return True

    def set_column(self, name: str, rows: Sequence[int] | Ints, values: Any) -> None:
        self._drop_columns([name])
        self.table = self.table.append_column(name, self.by_row(rows, values))

    def by_row(self, rows: Sequence[int] | Ints, values: Any) -> pa.Array:
        """A column with `values` at `rows`, and null elsewhere and for NaN."""
        if not isinstance(values, pa.Array):
            values = pa.array(values, from_pandas=True)
        source = np.full(len(self.table), -1)
        source[np.asarray(rows, dtype=np.int64)] = np.arange(len(values))
        return values.take(pa.array(source, mask=source < 0))

    def _drop_columns(self, names: Iterable[str]) -> None:
        self.table = self.table.drop_columns([n for n in names if n in self.table.column_names])

    def commit(self, files: Transaction) -> None:
        """Add the run's own files to those already staged, and make them all count at once."""
        if self._content_is_new:
            content.write_records(files.path(CONTENT), self.records)
        held = {table for name in self.manifest.results for table in RESULTS[name].tables}
        files.remove(*(own for result in RESULTS.values() for own in set(result.tables) - held))
        for name, table in ({RECORDS: self.table} | self._tables).items():
            pq.write_table(table, files.path(name), write_page_checksum=True)
        for name, lines in self.texts.items():
            with files.path(name).open("w", encoding="utf-8", newline="") as file:
                file.writelines(lines)
        self.manifest.version = version("prefmap")
        text = json.dumps(self.manifest.as_dict(), indent=2, ensure_ascii=False) + "\n"
        files.path(MANIFEST).write_text(text, encoding="utf-8")
        with settled(self.path):  # A review may be adding to the log.
            if self.entries:
                files.path(DECISIONS).write_bytes(self.log.extended(self.entries))
            files.commit()
        self._stored = b""


def _alike(before: pa.Table, after: pa.Table, name: str) -> bool:
    if name not in before.column_names:  # An earlier release may not have had it.
        return bool(after[name].null_count == len(after))
    old, new = before[name], after[name]
    if old.type == new.type == pa.list_(pa.float64()):
        old, new = pc.list_flatten(old), pc.list_flatten(new)
    if not (pa.types.is_floating(old.type) and old.type == new.type and len(old) == len(new)):
        return bool(old.equals(new))
    return np.allclose(old.to_numpy(), new.to_numpy(), ROUNDING, ROUNDING, equal_nan=True)
