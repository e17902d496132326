"""Dropping the fewest rows that leave a shortcut winning as often as it loses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prefmap.arrays import Floats, Mask, group_sum
from prefmap.causes.features import refuse_unknown, sides_of
from prefmap.causes.pairs import Pairs
from prefmap.checks.names import FAULTS
from prefmap.errors import InputError
from prefmap.exporting.changes import Changes
from prefmap.store.folder import RunFolder


@dataclass(frozen=True)
class Evened:
    """Wins and losses, among the pairs where only one side has the feature."""

    name: str
    before: tuple[int, int]
    after: tuple[int, int]


def neutralize(run: RunFolder, changes: Changes, names: Sequence[str]) -> list[Evened]:
    """A prompt's rated rows go together. To even one shortcut may tip another, so it repeats."""
    for name in names:
        refuse_unknown(name, [own.name for own in run.manifest.shortcuts or ()])
    pairs = Pairs(list(changes.kept.values()))
    responses, sides = pairs.responses, sides_of(names, pairs)
    if absent := [name for name in names if not sides[name].any()]:
        raise InputError(f"--neutralize: no pair has {absent[0]!r} on one side only.")
    point = responses.point[pairs.record]
    leads = {name: group_sum(point, own, responses.points) for name, own in sides.items()}
    merit = np.zeros(responses.points)
    np.maximum.at(merit, responses.point, _suspicion(run, changes)[responses.rows])
    order = np.random.default_rng(0).permutation(responses.points)
    order, dropped_for = order[np.argsort(-merit[order], kind="stable")], np.full(len(order), -1)
    before = None
    while before != (before := int((dropped_for >= 0).sum())):
        for number, own in enumerate(leads.values()):
            dropped_for[order[_to_drop((own * (dropped_for < 0))[order])]] = number
    for row, number in zip(responses.rows.tolist(), dropped_for[responses.point], strict=True):
        if number >= 0:
            changes.drop(row, "neutralized", f"it adds to the shortcut {names[number]}")
    kept = dropped_for[point] < 0
    return [Evened(name, _tally(own), _tally(own[kept])) for name, own in sides.items()]


def _suspicion(run: RunFolder, changes: Changes) -> Floats:
    """With no ranking, a row that fails a check goes first. One that a person decided goes last."""
    suspicion = np.nan_to_num(run.numbers("suspicion")) + 1
    if not run.has("suspicion").any():
        suspicion[run.failing(*FAULTS)] += 1
    suspicion[[*changes.settled, *changes.changed]] = 0
    return suspicion


def _to_drop(leads: Floats) -> Mask:
    """The largest leads first, and in their given order among equals."""
    excess, dropped = abs(leads.sum()), np.zeros(len(leads), bool)
    leads = leads * np.sign(leads.sum())
    for lead in np.unique(leads[leads > 0])[::-1]:
        taken = np.flatnonzero(leads == lead)[: int(excess // lead)]
        dropped[taken], excess = True, excess - lead * len(taken)
    return dropped


def _tally(sides: Floats) -> tuple[int, int]:
    return int((sides > 0).sum()), int((sides < 0).sum())
