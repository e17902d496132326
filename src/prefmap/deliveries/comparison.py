"""What changed between two runs: their rows, and the rates that differ beyond chance."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from math import hypot

import numpy as np
import pyarrow.compute as pc

from prefmap.arrays import Ints, group_sum
from prefmap.causes.chance import against_the_rest, needed_z
from prefmap.causes.columns import TOPIC
from prefmap.causes.features import LENGTH, sides_of
from prefmap.causes.pairs import Pairs, prompt_numbers
from prefmap.causes.slices import Measure, measures_of, slice_columns
from prefmap.deliveries.limits import ERROR_RATE, UNREADABLE
from prefmap.deliveries.matching import match_rows
from prefmap.intervals import Z
from prefmap.sampling.stage import answers_of
from prefmap.store.folder import RunFolder

FALSE_ALARM = 0.04  # Of a whole comparison.
SMALLEST_RATIO = 1.1  # Of the odds. In large data any two rates differ by a little.


@dataclass(frozen=True)
class Change:
    name: str  # A check, a shortcut, or a slice's figure.
    before: float
    after: float
    z: float
    column: str | None = None  # With `value`, the slice that it is about.
    value: str | None = None
    differs: bool = False  # Beyond chance.


@dataclass(frozen=True)
class Comparison:
    added: list[int]  # Rows of the second run.
    removed: list[int]  # Rows of the first.
    relabelled: list[tuple[int, int]]  # A row of each.
    unchanged: int
    rates: list[Change]
    shortcuts: list[Change]
    slices: list[Change]
    not_compared: list[str]  # What only one of the runs has measured.
    sentences: list[str] = field(default_factory=list)


class _Side:
    def __init__(self, run: RunFolder) -> None:
        self.run, self.every = run, np.arange(len(run.table))
        self.is_read = np.isin(self.every, run.rows)
        self.prompt = len(run.rows) + self.every
        self.prompt[run.rows] = prompt_numbers(run.records)
        self.columns = slice_columns(run)
        if run.has(TOPIC).any():  # Each run makes its own.
            del self.columns[TOPIC]
        wrong = {row: own.answer == "wrong" for row, own in answers_of(run).items()}
        # Each run's queue is cut at a bar of its own, so their sizes can't be compared.
        self.figures = {n: own for n, own in measures_of(run, wrong).items() if n != "disagreement"}

    def rates(self) -> dict[str, Measure]:
        checks = {
            name: (np.isin(self.every, self.run.failing(name)), self.is_read)
            for name in self.run.manifest.checks or {}
        }
        return {UNREADABLE: (self.run.has("set_aside"), self.every >= 0), **checks}

    def shortcuts(self, names: list[str]) -> dict[str, Measure]:
        pairs, size = Pairs(self.run.records, self.prompt[self.run.rows]), len(self.every)
        return {
            name: (group_sum(pairs.rows, own > 0, size), group_sum(pairs.rows, own != 0, size))
            for name, own in sides_of(names, pairs).items()
        }

    def within(self, column: str, value: str) -> dict[str, Measure]:
        inside = np.asarray(pc.equal(self.columns[column], value).fill_null(False))
        figures = {name: (hits, trials * inside) for name, (hits, trials) in self.figures.items()}
        return {"rows": (inside, self.is_read), **figures}


def compare_runs(first: RunFolder, second: RunFolder) -> Comparison:
    both = _Side(first), _Side(second)
    prompt = np.concatenate([side.prompt for side in both])
    group = np.repeat([0, 1], [len(side.every) for side in both])
    found = [own.name for side in both for own in side.run.manifest.shortcuts or ()]
    names = list(dict.fromkeys([LENGTH, *found]))
    checks = [side.rates() for side in both]
    rates = [*_error_rates(first, second), *_changes(group, prompt, *checks)]
    shortcuts = list(_changes(group, prompt, *(side.shortcuts(names) for side in both)))
    slices = [
        replace(own, column=column, value=value)
        for column, value in dict.fromkeys(
            (own.column, own.value) for side in both for own in side.run.manifest.slices or ()
        )
        if value is not None and all(column in side.columns for side in both)
        for own in _changes(group, prompt, *(side.within(column, value) for side in both))
    ]
    needed = needed_z(len(rates + shortcuts + slices), false_alarm=FALSE_ALARM)
    rates, shortcuts, slices = (
        [replace(own, differs=abs(own.z) >= needed and _matters(own)) for own in changes]
        for changes in (rates, shortcuts, slices)
    )
    lone = [ERROR_RATE] * (bool(first.manifest.estimate) != bool(second.manifest.estimate))
    lone += sorted(checks[0].keys() ^ checks[1].keys())
    lone += [f"--by {name}" for name in sorted(both[0].columns.keys() ^ both[1].columns.keys())]
    return Comparison(*match_rows(first.records, second.records), rates, shortcuts, slices, lone)


def _changes(
    group: Ints, prompt: Ints, before: dict[str, Measure], after: dict[str, Measure]
) -> Iterator[Change]:
    for name in (own for own in before if own in after):
        hits, trials = np.hstack([before[name], after[name]], dtype=np.float64)
        if not (hits * trials).any():
            continue
        at = np.flatnonzero(trials)
        found = against_the_rest(group[at], 2, prompt[at], hits[at], trials[at])
        if found.of.all():
            was, now = (found.count / found.of).tolist()
            yield Change(name, was, now, float(found.z[1]))


def _error_rates(first: RunFolder, second: RunFolder) -> Iterator[Change]:
    if (was := first.manifest.estimate) and (now := second.manifest.estimate):
        low, high = sorted((was, now), key=lambda own: own.rate)
        # Where every label was answered, the rate is still one draw from its labeller's work.
        spreads = (
            max(reach / Z, (own.rate * (1 - own.rate) / own.labels) ** 0.5, 1 / own.labels)
            for own, reach in ((low, low.high - low.rate), (high, high.rate - high.low))
        )
        yield Change(ERROR_RATE, was.rate, now.rate, (now.rate - was.rate) / hypot(*spreads))


def _matters(change: Change) -> bool:
    low, high = sorted((change.before, change.after))
    return high * (1 - low) >= SMALLEST_RATIO * low * (1 - high)
