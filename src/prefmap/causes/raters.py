"""The `raters` stage: how far raters agree, and who stands out."""

from collections.abc import Sequence

import numpy as np

from prefmap.arrays import Floats
from prefmap.causes.chance import against_the_rest, needed_z
from prefmap.causes.pairs import prompt_numbers
from prefmap.data.consensus import Votes
from prefmap.data.raters import lean_of, majority
from prefmap.records import Record
from prefmap.store.findings import Rater, Raters

FEWEST_VOTES = 10  # To be tested.
MOST_LISTED = 500  # The busiest, and any other who stands out.


def rate_raters(records: Sequence[Record]) -> Raters | None:
    if not (votes := Votes(records)).records:
        return None
    size, side, prompt = len(votes.names), votes.side, prompt_numbers(votes.records)[votes.pair]
    counts = np.array([votes.by_pair(side == own) for own in (-1, 0, 1)])
    agrees = (counts[side.astype(int) + 1, votes.pair] - 1) / (counts.sum(axis=0)[votes.pair] - 1)
    longer = np.sign([len(own.texts[0]) - len(own.texts[1]) for own in votes.records])[votes.pair]
    measures = {
        "agreement": (agrees, np.ones(len(side))),
        "first": (side * votes.order > 0, side != 0),
        "longer": (side * longer > 0, side * longer != 0),
    }
    groups = {
        name: against_the_rest(votes.rater, size, prompt, *own) for name, own in measures.items()
    }
    cast = np.bincount(votes.rater)
    needed = needed_z(len(groups) * int((cast >= FEWEST_VOTES).sum()), sides=1)
    busiest, raters = set(np.argsort(-cast, kind="stable")[:MOST_LISTED].tolist()), []
    for at in np.argsort(-votes.reliability, kind="stable").tolist():
        marks = [
            name
            for name, own in groups.items()
            if cast[at] >= FEWEST_VOTES
            and (-own.z[at] >= needed if name == "agreement" else own.leans_further(at, needed))
        ]
        if marks or at in busiest:
            shares = {name: own.share(at) for name, own in groups.items()}
            who = {"name": votes.names[at], "votes": cast[at], "reliability": votes.reliability[at]}
            raters.append(Rater.model_validate(who | shares | {"marks": marks}))
    majorities = [lean_of(majority(record.votes)[0]) for record in votes.records]
    return Raters(
        pairs=len(votes.records),
        count=size,
        agreement=agrees.mean(),
        alpha=_alpha(agrees, counts.sum(axis=1)),
        changed=int((np.sign(votes.consensus) != majorities).sum()),
        raters=raters,
    )


def _alpha(agrees: Floats, totals: Floats) -> float | None:
    by_chance = totals @ (totals - 1) / totals.sum() / (totals.sum() - 1)
    return None if by_chance == 1 else float((agrees.mean() - by_chance) / (1 - by_chance))
