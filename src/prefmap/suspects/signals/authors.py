"""Which model wrote each response, where the data says: the weaker model's win is less likely."""

from collections.abc import Iterator, Sequence

import numpy as np

from prefmap.arrays import Floats, number_groups
from prefmap.data.authors import authors_of
from prefmap.suspects.copies import Copy
from prefmap.suspects.reason import Reason
from prefmap.suspects.signals.signal import Evidence, Signal, by_copy

EVEN_GAMES = 10  # Added to each model's record, so that a few wins say little.


def author_signals(evidence: Evidence, copies: Sequence[Copy]) -> Iterator[Signal]:
    responses = evidence.responses
    if evidence.kind != "pairs" or not (names := authors_of(responses.records)):
        return
    first, second = authors = number_groups(names).reshape(-1, 2).T

    def side(labels: Floats) -> Floats:
        return np.nan_to_num(np.sign(labels[0::2] - labels[1::2])) * (first != second)

    def score(labels: Floats) -> Floats:
        """From every other row, the loser's share of wins less the winner's."""
        own, who = side(labels), np.concatenate([first, second])
        results = np.concatenate([own, -own])
        leads, games = (np.bincount(who, v)[who] - v for v in (results, abs(results)))
        of_first, of_second = np.split(leads / (games + EVEN_GAMES), 2)
        return np.asarray(own * (of_second - of_first))

    own, found = side(responses.labels), score(responses.labels)
    duel = number_groups(zip(*np.sort(authors, axis=0).tolist(), strict=True))
    way = own * np.sign(second - first)
    games = np.bincount(duel, abs(way))[duel] - 1
    losses = (games - (way * np.bincount(duel, way)[duel] - 1)) / 2

    def reason(at: int) -> Reason:
        return Reason("author", {"losses": int(losses[at]), "games": int(games[at])})

    planted = by_copy((score(copy.labels) for copy in copies), found)
    yield Signal("authors", "flipped", found, planted, (found > 0) & (2 * losses > games), reason)
