"""Training rows whose prompt is also in a test set."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path

from prefmap.checks.prompts import Prompts, question
from prefmap.checks.similarity import earlier_matches
from prefmap.checks.structure import Failing
from prefmap.data.layouts.detect import FAMILIES
from prefmap.data.layouts.single import find_prompts
from prefmap.data.read import Reader, read_all
from prefmap.data.sources import open_source
from prefmap.errors import InputError
from prefmap.records import Record
from prefmap.settings import ReadOptions

LEAKS = "leak", "near_leak"


def read_prompts(path: str | Path, training: ReadOptions) -> list[Record]:
    """A test set may have a layout of its own, the training set's columns, or only prompts."""
    own = ReadOptions(winner="index")  # Its labels aren't used, so either reading serves.
    encodings = dict.fromkeys([None, training.encoding])
    sources = [
        open_source(Path(path), own.model_copy(update={"encoding": name})) for name in encodings
    ]
    mapped = own.model_copy(update={"columns": training.columns})
    *first, last = product(sources, [(mapped, FAMILIES), (own, FAMILIES), (own, (find_prompts,))])
    for source, (options, families) in first:
        with suppress(InputError):
            return read_all(Reader(source, options, families)).records
    return read_all(Reader(last[0], *last[1])).records


def find_leaks(records: Sequence[Record], tests: Sequence[Record]) -> Failing:
    """A leaked row's partner is a row of the test set."""
    asked = {(question(test).strip(), test.media): test for test in reversed(tests)}
    found = ((own.row, asked.get((question(own).strip(), own.media))) for own in records)
    exact = {row: (test.row,) for row, test in found if test}
    both = [*asked.values(), *(record for record in records if record.row not in exact)]
    prompts = Prompts(both)
    near = earlier_matches(prompts.sketches[:, None], prompts.alike, among_first=len(asked))
    return {
        "leak": {**exact},
        "near_leak": {both[at].row: (both[to].row,) for at, to in near.items()},
    }
