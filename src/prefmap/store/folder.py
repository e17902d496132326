"""A run folder, to read. docs/run-folder.md has the format."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from prefmap import collector
from prefmap.arrays import Floats, Ints, Mask
from prefmap.errors import DamagedFile, InputError, PrefmapError, first_line
from prefmap.records import Kind, Record, Scale
from prefmap.store import content
from prefmap.store.decisions import Decision, DecisionLog, Entry, in_force
from prefmap.store.files import CONTENT, MANIFEST, RECORDS
from prefmap.store.findings import Lapsed
from prefmap.store.manifest import FORMAT, Manifest
from prefmap.store.migration import current_manifest
from prefmap.store.transaction import is_pending, settle


class RunFolder:
    """One whole state of a run. Its tables are read when first asked for."""

    def __init__(self, path: Path, manifest: Manifest, stored: bytes = b"") -> None:
        self.path, self.manifest = path, manifest
        self.log = DecisionLog(path)
        self._stored = stored  # run.json as it was read, to notice a verb that saves meanwhile.
        self._tables: dict[str, pa.Table] = {}
        self._known_keys: dict[int, str] = {}
        self._content: content.Held | None = None

    @classmethod
    def open(cls, path: str | Path) -> Self:
        if (run := cls.open_if_finished(Path(path).expanduser())) is None:
            raise InputError(
                f"{path} holds a run that has not finished. If it was stopped, give the same "
                "command again: it resumes from its cache."
            )
        return run

    @classmethod
    def open_if_finished(cls, path: Path) -> Self | None:
        try:
            for _ in range(2):  # Another process may be moving its results into place.
                settle(path)
                stored = (path / MANIFEST).read_bytes()
                if (fields := json.loads(stored))["finished"] and not is_pending(path):
                    break
            if fields["format"] <= FORMAT:
                finished = fields["finished"]
                return cls(path, current_manifest(fields, path), stored) if finished else None
        except (OSError, ValueError, KeyError, TypeError) as error:
            problem = f"its {MANIFEST} can't be read ({first_line(error)})"
            if (path / CONTENT).exists():
                raise DamagedFile(
                    f"{path} is damaged: {problem}. Give the command that made it again, with "
                    "--overwrite. Its cache and decisions are kept."
                ) from None
            raise InputError(
                f"{path} is not a run folder: {problem}. Make one with: prefmap audit DATA --out "
                "NEW_FOLDER"
            ) from None
        raise InputError(
            f"{path} has format {fields['format']}, and this prefmap reads up to {FORMAT}. "
            "Upgrade prefmap."
        )

    @property
    def kind(self) -> Kind:
        return self.manifest.input.kind

    @cached_property
    def scale(self) -> Scale | None:
        """Of ratings. A pair's labels only say which response is better."""
        if self.kind not in ("rated", "ranked"):
            return None
        return self.manifest.input.scale or Scale.of(self.records)

    @property
    def input_files(self) -> list[Path]:
        return [self.path / file for file in self.manifest.input.files]

    @cached_property
    def table(self) -> pa.Table:
        """records.parquet"""
        return self.read(RECORDS)

    def read(self, name: str, where: pc.Expression | None = None) -> pa.Table:
        """One of the run's tables, or those of its rows that pass a filter."""
        if name in self._tables:
            return self._tables[name] if where is None else self._tables[name].filter(where)
        with self.reading(name) as path:
            return pq.read_table(path, filters=where, page_checksum_verification=True)

    def hold(self, name: str) -> None:
        """Keep a table in memory, whatever later verbs do to the folder."""
        self._tables[name] = self.read(name)

    def hold_content(self) -> content.Held:
        """As `hold`, but its rows are read only when they are asked for."""
        if self._content is None:
            with self.reading(CONTENT) as path:
                self._content = content.Held(path)
        return self._content

    @contextmanager
    def reading(self, name: str) -> Iterator[Path]:
        try:
            yield self.path / name
        except (OSError, ValueError, pa.ArrowException) as error:
            raise DamagedFile(f"{self.path / name} is damaged ({first_line(error)}).") from None
        finally:
            if self._stored and (self.path / MANIFEST).read_bytes() != self._stored:
                raise PrefmapError(
                    f"Another prefmap process has just changed {self.path}. Try again."
                )

    @cached_property
    def records(self) -> list[Record]:
        """Every row that was not set aside, in order."""
        if self._content:
            return self._content.records(self.rows)
        with self.reading(CONTENT) as path:
            return content.read_records(path)

    def records_at(self, rows: Sequence[int] | Ints) -> dict[int, Record]:
        """Some records by row number, without loading the rest."""
        if self._content and "records" not in vars(self):
            return {record.row: record for record in self._content.records(rows)}
        if "records" not in vars(self):
            with (
                self.reading(CONTENT) as path,
                closing(content.Held(path)) as held,
                collector.paused(),
            ):
                return {record.row: record for record in held.records(rows)}
        places = self.rows.searchsorted(rows).clip(max=len(self.rows) - 1)
        return {self.records[at].row: self.records[at] for at in places[self.rows[places] == rows]}

    def records_of(self, rows: Sequence[int]) -> list[Record | None]:
        """For a further rater's row, its pair. None for a row that was set aside."""
        if missing := [row for row in rows if not 0 <= row < len(self.table)]:
            last = len(self.table) - 1
            raise InputError(f"{self.path} has no row {missing[0]}. Its rows are 0 to {last}.")
        rows = [self.merged.get(row, row) for row in rows]
        return list(map(self.records_at(rows).get, rows))

    @cached_property
    def rows(self) -> Ints:
        """The row of each record."""
        return np.flatnonzero(~self.has("set_aside") & ~self.has("merged_into"))

    @cached_property
    def merged(self) -> dict[int, int]:
        """For each further rater's row, the row that holds its pair."""
        rows = np.flatnonzero(self.has("merged_into"))
        return dict(
            zip(rows.tolist(), self.numbers("merged_into")[rows].astype(int).tolist(), strict=True)
        )

    @property
    def text_records(self) -> list[Record]:
        """Those that a model of text can judge."""
        return [record for record in self.records if not record.media]

    @cached_property
    def keys(self) -> dict[int, str]:
        return {record.row: record.key for record in self.records}

    @cached_property
    def copies(self) -> set[int]:
        """The rows that repeat an earlier one."""
        if "checks" in self.manifest.results:
            return set(self.failing("duplicate").tolist())
        return self.keys.keys() - {key: row for row, key in reversed(self.keys.items())}.values()

    def decisions(self, unsaved: Iterable[Entry] = ()) -> tuple[dict[int, Decision], list[Lapsed]]:
        """The decision in force on each row, and those whose row was edited or removed."""
        if not (standing := self.log.standing(unsaved)):
            return {}, []
        by_row, lapsed = in_force(standing, self.keys_for(standing), self.copies)
        return by_row, [
            Lapsed(row=d.row, action=d.action, by=d.by, who=d.who, id=d.id) for d in lapsed
        ]

    def confirmed(self, decisions: Mapping[int, Decision]) -> list[int]:
        """The judge's candidates that now stand as errors, by anyone's decision."""
        rows = self.manifest.arbitration.rows if self.manifest.arbitration else []
        return [row for row in rows if row in decisions and decisions[row].finds_fault]

    def keys_for(self, standing: Sequence[Decision]) -> Mapping[int, str]:
        """Of at least every row that the decisions may cover. The rest are seldom read."""
        if "records" in vars(self) or (firsts := self._firsts) is None:
            return self.keys
        # A row may have moved since it was decided. The last save found where it is now.
        rows = {*np.flatnonzero(self.has("decision")).tolist(), *(own.row for own in standing)}
        unread = {firsts.get(row, row) for row in rows} - self._known_keys.keys()
        self._known_keys |= {row: own.key for row, own in self.records_at(sorted(unread)).items()}
        known, lapsed = self._known_keys, {own.id for own in self.manifest.lapsed_decisions}
        if not {own.key for own in standing if own.id not in lapsed} <= set(known.values()):
            return self.keys
        return known | {row: known[first] for row, first in firsts.items() if first in known}

    @cached_property
    def _firsts(self) -> dict[int, int] | None:
        """For each copy, its original. None where an earlier release did not name those."""
        found = self.partners("duplicate")
        return {row: own[0] for row, own in found.items()} if all(found.values()) else None

    def failing(self, *checks: str) -> Ints:
        """The rows that fail any of these checks."""
        issues = self.table["issues"].combine_chunks()
        named = pc.is_in(pc.list_flatten(issues), pa.array(checks, pa.string()))
        return np.unique(pc.list_parent_indices(issues).filter(named))

    def partners(self, check: str) -> dict[int, tuple[int, ...]]:
        """Each row that fails a check, with the other rows that its fault is about."""
        rows = self.failing(check)
        listed = self.table["partners"].take(rows).to_pylist() if self.has("partners").any() else []
        found = {
            row: tuple(own["rows"])
            for row, entries in zip(rows.tolist(), listed, strict=False)
            for own in entries or ()
            if own["check"] == check
        }
        return {row: found.get(row, ()) for row in rows.tolist()}

    def has(self, name: str) -> Mask:
        """Which rows have a value in a column. An empty list is no value."""
        if name not in self.table.column_names:
            return np.zeros(len(self.table), dtype=bool)
        values = self.table[name]
        if pa.types.is_list(values.type):
            return np.asarray(pc.list_value_length(values).fill_null(0)) > 0
        return np.asarray(values.is_valid())

    def numbers(self, name: str) -> Floats:
        """A numeric column by row, with NaN for null. All NaN where its stage has not run."""
        if name not in self.table.column_names:
            return np.full(len(self.table), np.nan)
        return np.asarray(self.table[name].cast(pa.float64()).to_numpy(), dtype=np.float64)

    def signals_suspicion(self) -> Floats:
        """As the audit left it, before any judge's calls moved it."""
        is_moved = "suspicion_by_signals" in self.table.column_names
        return self.numbers("suspicion_by_signals" if is_moved else "suspicion")

    def values(self, name: str) -> list[Any]:
        """Any column by row. All None where its stage has not run."""
        if name not in self.table.column_names:
            return [None] * len(self.table)
        return list(self.table[name].to_pylist())
