"""A consensus that weighs raters by how reliable their votes show them to be: Dawid and Skene's."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from prefmap.arrays import Floats, group_sum, number_groups, sigmoid
from prefmap.data.raters import labels_of
from prefmap.records import Record

ROUNDS, SETTLED = 100, 1e-5
# Each rater starts with this many votes of this accuracy, so that a few votes prove little.
USUAL_VOTES, USUAL_ACCURACY = 2, 0.7


class Votes:
    """The votes on the pairs that have several, as flat columns."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.records = [record for record in records if len(record.votes) > 1]
        votes = [vote for record in self.records for vote in record.votes]
        self.names = list(dict.fromkeys(vote.rater for vote in votes))
        self.rater = number_groups(vote.rater for vote in votes)
        self.pair = np.repeat(np.arange(len(self.records)), [len(r.votes) for r in self.records])
        self.side = np.sign([vote.lean for vote in votes])
        self.order = np.array([-1 if vote.turned else 1 for vote in votes])

    def by_pair(self, values: Floats) -> Floats:
        return group_sum(self.pair, values, len(self.records))

    @cached_property
    def _fit(self) -> tuple[Floats, Floats]:
        """Each pair's log-odds for its first response, and each rater's two accuracies.

        One is for pairs whose better response was shown first, so a taste for a side costs weight.
        """
        log_odds, picked, size = self.by_pair(self.side), self.side * self.order, len(self.names)
        for _ in range(ROUNDS):
            accuracy = np.empty((2, size))
            for at, shown in enumerate((1, -1)):
                is_better = sigmoid(shown * self.order * log_odds[self.pair]) * (picked != 0)
                hits = group_sum(self.rater, is_better * (picked == shown), size)
                chances = group_sum(self.rater, is_better, size) + USUAL_VOTES
                accuracy[at] = (hits + USUAL_VOTES * USUAL_ACCURACY) / chances
            weights = np.log(accuracy / (1 - accuracy[::-1]))[(picked < 0).astype(int), self.rater]
            before, log_odds = log_odds, self.by_pair(self.side * weights)
            if abs(log_odds - before).max() < SETTLED:
                break
        return log_odds, accuracy

    @property
    def reliability(self) -> Floats:
        return np.asarray(self._fit[1].mean(axis=0))

    @property
    def consensus(self) -> Floats:
        """From 1, surely the first response, to -1. It is 0 where a tie has the most votes."""
        first, second, tie = (self.by_pair(self.side == own) for own in (1, -1, 0))
        return np.tanh(self._fit[0].round(6) / 2) * (tie <= np.maximum(first, second))


def with_weighted_labels(records: list[Record]) -> list[Record]:
    if not (votes := Votes(records)).records:
        return records
    weighed = {
        record.row: replace(record, labels=labels_of(lean), strength=abs(lean))
        for record, lean in zip(votes.records, votes.consensus.tolist(), strict=True)
    }
    return [weighed.get(record.row, record) for record in records]
