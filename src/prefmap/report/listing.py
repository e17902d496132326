"""Which rows deserve a look, and in what order."""

import numpy as np
from numpy.typing import NDArray

from prefmap.checks.names import FAULTS
from prefmap.store.folder import RunFolder
from prefmap.suspects.queue import queue_rows

EXTREMES = 10  # How many of the best and of the worst rows by S_corr the page names.


def on_map(run: RunFolder) -> NDArray[np.bool_]:
    """One point makes no map."""
    is_lone = bool(run.manifest.map and run.manifest.map.points == 1)
    return run.has("quality") & run.has("variability") & (not is_lone)


def extreme_rows(run: RunFolder) -> NDArray[np.int64]:
    ends = (found.worst_rows, found.best_rows) if (found := run.manifest.map) else ()
    return np.array([row for rows in ends for row in rows[:EXTREMES]], dtype=np.int64)


def listed_rows(run: RunFolder) -> NDArray[np.int64]:
    """The queue, then every other row that a judge, a rule or a check has pointed at."""
    judged = (np.flatnonzero(run.has(column)) for column in ("verdict", "candidates"))
    broken = run.failing(*FAULTS), np.flatnonzero(run.has("set_aside"))
    return without_repeats(queue_rows(run), *judged, *broken)


def without_repeats(*groups: NDArray[np.int64]) -> NDArray[np.int64]:
    """The groups end to end, with each row where it first stands."""
    rows = np.concatenate(groups)
    return rows[np.sort(np.unique(rows, return_index=True)[1])]
