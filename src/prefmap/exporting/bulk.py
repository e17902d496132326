"""Dropping rows in bulk: by a check, by their suspicion, or down to an error rate."""

from dataclasses import dataclass

import numpy as np

from prefmap.arrays import Floats, Ints
from prefmap.checks.names import ABOUT_LABELS, ANY_FAULT, ASKED_FOR_BY, checks_named, refuse_unknown
from prefmap.errors import InputError, NeedsVerb
from prefmap.exporting.changes import Changes
from prefmap.intervals import Interval
from prefmap.sampling.stage import Estimated
from prefmap.store.folder import RunFolder


def require_ranking(run: RunFolder, option: str) -> None:
    if "ranking" not in run.manifest.results:
        raise NeedsVerb(f"{option} needs a ranking, and {run.path} has none.")
    if not run.has("suspicion").any():
        raise InputError(
            f"{option} has nothing to go by: no signal passed its test, so no row is ranked. A "
            "judge can rank them, with prefmap arbitrate --budget."
        )


def suspicion_left(run: RunFolder, changes: Changes, option: str) -> Floats:
    """By row. None is left on a label that a person has decided, or that was corrected."""
    require_ranking(run, option)
    suspicion = run.numbers("suspicion").copy()
    suspicion[[*changes.settled, *changes.changed]] = 0
    return suspicion


def drop_suspects(run: RunFolder, changes: Changes, share: float) -> None:
    suspicion = suspicion_left(run, changes, "--drop-suspects")
    rows = _shuffled(np.array(list(changes.kept)))
    worst = rows[np.argsort(-suspicion[rows], kind="stable")]
    for row in worst[suspicion[worst] > 0][: round(share * len(rows))].tolist():
        changes.drop(row, "suspect", f"its suspicion is {suspicion[row]:.3f}")


def drop_failing(run: RunFolder, changes: Changes, name: str) -> None:
    """A person's decision settles a conflict of labels, but not a leak or junk."""
    refuse_unknown("--drop-failing", name)
    if name != ANY_FAULT and name not in (run.manifest.checks or {}):
        if option := ASKED_FOR_BY.get(name):
            raise InputError(f"--drop-failing {name}: run check again with {option} first.")
        raise NeedsVerb(f"{run.path} was made before there was a check {name}.", "check")
    for check in checks_named(name):
        spared = changes.settled if check in ABOUT_LABELS else set()
        for row in sorted((changes.kept.keys() & run.failing(check).tolist()) - spared):
            changes.drop(row, "failed_check", check)


@dataclass(frozen=True)
class ErrorsLeft:
    """What the sample says of the labels that an export keeps."""

    estimated: Estimated
    changes: Changes

    def _parts(self) -> tuple[Ints, Ints, int]:
        """The unchecked labels by position, those that a judge corrected, and how many in all."""
        rows, changes = self.estimated.rows, self.changes
        kept = np.isin(rows, list(changes.kept))
        unchecked = kept & ~np.isin(rows, list(changes.settled))
        turned = np.isin(rows, changes.changed)
        return (
            np.flatnonzero(unchecked & ~turned),
            np.flatnonzero(unchecked & turned),
            int(kept.sum()),
        )

    @property
    def labels(self) -> int:
        return self._parts()[2]

    @property
    def rate(self) -> Interval:
        return self.estimated.calibration.among(*self._parts())

    def drop_down_to(self, most: float) -> None:
        unknown, turned, labels = self._parts()
        chances = self.estimated.calibration.chances.copy()
        chances[turned] = 1 - chances[turned]
        order = _shuffled(np.concatenate([unknown, turned]))
        order = order[np.argsort(chances[order], kind="stable")]
        sizes = labels - len(order) + np.arange(1, len(order) + 1)
        for at in order[(chances[order].cumsum() <= most * sizes).sum() :].tolist():
            detail = f"its chance of being wrong is {chances[at]:.3f}"
            self.changes.drop(int(self.estimated.rows[at]), "over_max_error", detail)


def _shuffled(rows: Ints) -> Ints:
    """So that among equals it is never the end of the file that goes."""
    return np.random.default_rng(0).permutation(rows)
