"""Rows that are an earlier row, lightly edited."""

from collections.abc import Sequence

import numpy as np

from prefmap.checks.prompts import Prompts
from prefmap.checks.similarity import alike, earlier_matches, letters_of, pieces_of, sketch
from prefmap.checks.structure import Failing
from prefmap.data.pairs import RESPONSES_CHECKED
from prefmap.progress import bar
from prefmap.records import Kind, Record


def near_copies(records: Sequence[Record], kind: Kind, so_far: Failing) -> Failing:
    records = [
        record
        for record in records
        if record.row not in so_far["duplicate"] and len(record.responses) <= RESPONSES_CHECKED
    ]
    prompts = Prompts(records)
    sketches = np.stack([prompts.sketches] * 2, axis=1)
    with bar("Looking for near copies", len(records)) as advance:
        for at, record in enumerate(records):
            sketches[at, 1] = sketch(pieces_of(letters_of("\n".join(sorted(record.texts)))))
            advance(1)

    def confirm(later: int, earlier: int) -> bool:
        ours, theirs = records[later].texts, records[earlier].texts
        return (
            len(ours) == len(theirs)
            and records[later].beside_text == records[earlier].beside_text
            and all(any(alike(text, other) for other in theirs) for text in ours)
            and all(any(alike(text, other) for other in ours) for text in theirs)
            and prompts.alike(later, earlier)
        )

    near = {
        records[at].row: (records[to].row,) for at, to in earlier_matches(sketches, confirm).items()
    }
    return {"near_duplicate": {row: near[row] for row in near.keys() - so_far["contradiction"]}}
