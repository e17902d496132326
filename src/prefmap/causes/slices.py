"""The `slices` stage: each value of a column against all the other rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prefmap.arrays import Floats, Ints, Mask, group_sum
from prefmap.causes.chance import Groups, against_the_rest, needed_z
from prefmap.causes.columns import TOPIC
from prefmap.causes.features import POSITION
from prefmap.checks.names import FAULTS
from prefmap.intervals import Z
from prefmap.store.findings import Slice
from prefmap.store.folder import RunFolder

Measure = tuple[Floats | Mask, Floats | Mask]  # By row: successes, and trials.

FEWEST_TRIALS = 5  # To be tested.
MOST_LISTED = 200  # Of one column: the largest, and any other that is worse.
SMALLEST_RATIO = 1.2  # In large data any two groups differ by a little.
SUSPICION = "suspicion"


def slice_columns(run: RunFolder) -> dict[str, pa.Array]:
    """Each row's value in each column that the run is broken down by."""
    found = {}
    if run.has("by").any():
        by = run.table["by"].combine_chunks()
        found = {field.name: own for field, own in zip(by.type, by.flatten(), strict=True)}
    if run.has(TOPIC).any():
        found.setdefault(TOPIC, run.table[TOPIC].combine_chunks())
    return found


def shortcut_counts(run: RunFolder) -> dict[str, tuple[Floats, Floats]]:
    """For each shortcut, each row's wins and losses."""
    if "shortcuts" not in run.table.column_names:
        return {}
    lists = run.table["shortcuts"].combine_chunks()
    rows, (names, *counts) = np.asarray(pc.list_parent_indices(lists)), lists.flatten().flatten()
    found = {}
    for name in names.unique().to_pylist():
        own = np.asarray(pc.equal(names, name))
        wins, losses = (group_sum(rows[own], np.asarray(c)[own], len(lists)) for c in counts)
        found[name] = wins, losses
    return found


def measures_of(run: RunFolder, wrong: Mapping[int, bool]) -> dict[str, Measure]:
    """`wrong` holds the sample's answers."""
    every = np.arange(len(run.table))
    return {
        "faults": (np.isin(every, run.failing(*FAULTS)), np.isin(every, run.rows)),
        "disagreement": (run.has("reasons"), run.has(SUSPICION)),
        "errors": (np.isin(every, [r for r in wrong if wrong[r]]), np.isin(every, list(wrong))),
    }


def find_slices(run: RunFolder, wrong: Mapping[int, bool]) -> list[Slice]:
    measures = measures_of(run, wrong)
    # The queue is a small part of the rows. Every row's suspicion makes a keener test of it.
    suspicion = run.numbers(SUSPICION)
    measures[SUSPICION] = np.nan_to_num(suspicion), ~np.isnan(suspicion)
    shortcuts = {name: (wins, wins + lost) for name, (wins, lost) in shortcut_counts(run).items()}
    columns = [
        _Column.of(name, values, run, measures, shortcuts)
        for name, values in slice_columns(run).items()
    ]
    needed = needed_z(sum(column.tried for column in columns), sides=1)
    return [found for column in columns for found in column.slices(needed)]


@dataclass(frozen=True)
class _Column:
    name: str
    values: list[str | None]
    sizes: Ints
    measures: dict[str, Groups]
    shortcuts: dict[str, Groups]

    @classmethod
    def of(
        cls, name: str, cells: pa.Array, run: RunFolder, *kinds: Mapping[str, Measure]
    ) -> "_Column":
        rows = run.rows
        coded = cells.take(rows).dictionary_encode(null_encoding="encode")
        group, values = np.asarray(coded.indices, np.int64), coded.dictionary.to_pylist()
        prompt = run.numbers("prompt_id")[rows].astype(np.int64)
        measures, shortcuts = (
            {
                key: against_the_rest(group, len(values), prompt, hits[rows], trials[rows])
                for key, (hits, trials) in kind.items()
            }
            for kind in kinds
        )
        if run.manifest.surface and name in run.manifest.surface.model_columns:
            shortcuts.pop(POSITION, None)  # There, a model's wins are its side's wins.
        return cls(name, values, np.bincount(group), measures, shortcuts)

    @property
    def tried(self) -> int:
        tests = [self.measures[name] for name in ("faults", SUSPICION, "errors")]
        tests += [self.shortcuts[POSITION]] if POSITION in self.shortcuts else []
        return sum(int((own.of >= FEWEST_TRIALS).sum()) for own in tests if own.count.any())

    def slices(self, needed: float) -> Iterator[Slice]:
        for place, at in enumerate(np.argsort(-self.sizes, kind="stable").tolist()):
            worse_in = self._worse_in(at, needed) if self.sizes[at] >= FEWEST_TRIALS else []
            if worse_in or place < MOST_LISTED:
                shares: dict[str, Any] = {
                    name: self.measures[name].share(at) for name in self.measures
                }
                del shares[SUSPICION]
                leans = {name: own.share(at) for name, own in self.shortcuts.items()}
                yield Slice(
                    column=self.name,
                    value=self.values[at],
                    rows=self.sizes[at],
                    **shares,
                    shortcuts={name: own for name, own in leans.items() if own},
                    worse=bool(worse_in),
                    worse_in=worse_in,
                )

    def _worse_in(self, at: int, needed: float) -> list[str]:
        """Of the shortcuts only position counts: to follow another may be right for that slice."""
        found = []
        for name in ("errors", "disagreement", "faults"):
            shown, tested = (
                self.measures[name],
                self.measures[SUSPICION if name == "disagreement" else name],
            )
            is_sure = tested.of[at] >= FEWEST_TRIALS and tested.z[at] >= needed and shown.z[at] >= Z
            if is_sure and shown.count[at] > SMALLEST_RATIO * shown.rest[at] * shown.of[at]:
                found.append(name)
        position = self.shortcuts.get(POSITION)
        return found + [POSITION] * bool(position and position.leans_further(at, needed))
