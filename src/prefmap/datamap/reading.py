"""Which model reads which row for the head, by the rows' languages."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prefmap.arrays import Mask
from prefmap.checks.languages import language_of
from prefmap.models.scorers.features import Features
from prefmap.records import Record
from prefmap.store.findings import ENGLISH, Input


def in_english(records: Sequence[Record], given: Input) -> Mask:
    """A row whose language can't be told goes with the most of the data."""
    if not given.is_multilingual:
        return np.ones(len(records), bool)
    usual = next(iter(given.languages))
    return np.array([(language_of(record) or usual) == ENGLISH for record in records], bool)


def of_some(
    records: Sequence[Record], chosen: Mask, read: Callable[[Sequence[Record]], Features]
) -> Features:
    """Another record's responses all get the mean state, which says nothing, and no likelihood."""
    if chosen.all():
        return read(records)
    # With none chosen, one is read all the same, for the states' width.
    found = read(list(compress(records, chosen)) or records[:1])
    is_read = np.repeat(chosen, [len(record.responses) for record in records])

    def spread(values: NDArray[Any], otherwise: Any) -> NDArray[Any]:
        every = np.full((len(is_read), *values.shape[1:]), otherwise, values.dtype)
        every[is_read] = values[: is_read.sum()]
        return every

    states = spread(found.states, found.states.mean(axis=0, dtype=np.float64))
    likelihood, ending = spread(found.likelihood, np.nan), spread(found.ending, np.nan)
    return Features(states, likelihood, ending, found.shortened)
