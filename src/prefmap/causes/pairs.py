"""The pairs that a trainer would see, and how far length alone explains each winner."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from prefmap.arrays import Floats, Ints, number_groups, sigmoid
from prefmap.records import Record, bare
from prefmap.responses import Responses

STEPS, SETTLED = 25, 1e-6
SHORT = 10  # Characters, added to each length so that 2 against 4 is no doubling.


def prompt_numbers(records: Sequence[Record]) -> Ints:
    return number_groups(record.asked for record in records)


def fit_wins(leads: Floats) -> Floats:
    """A logistic regression, where each row holds the winner's features less the loser's."""
    weights, penalty = np.zeros(leads.shape[1]), np.eye(leads.shape[1])
    for _ in range(STEPS):
        wins = sigmoid(leads @ weights)
        curvature = leads.T * (wins * (1 - wins)) @ leads + penalty
        weights += (step := np.linalg.solve(curvature, leads.T @ (1 - wins) - weights))
        if abs(step).max() < SETTLED:
            break
    return weights


class Pairs:
    """`winner` and `loser` are places in `texts`. A prompt's pairs stand together."""

    def __init__(self, records: Sequence[Record], prompts: Ints | None = None) -> None:
        self.responses = responses = Responses(records)
        self.texts = [text for record in records for text in record.texts]
        prompts = prompt_numbers(records) if prompts is None else prompts
        content = np.array([hash(own) if (own := bare(text)) else -1 for text in self.texts])
        winner, loser = responses.comparisons
        ours, theirs = content[winner], content[loser]
        usable = np.flatnonzero((ours != theirs) & (ours != -1) & (theirs != -1))
        usable = usable[np.lexsort((winner[usable], prompts[responses.record[winner[usable]]]))]
        self.winner, self.loser = winner[usable], loser[usable]
        self.record = responses.record[self.winner]
        self.prompt, self.rows = prompts[self.record], responses.rows[self.record]

    def __len__(self) -> int:
        return len(self.winner)

    def sides(self, has: Sequence[bool] | Floats) -> Floats:
        """From a value for each response: 1 where the winner's is higher, -1 the loser's, or 0."""
        values = np.asarray(has, float)
        return np.sign(values[self.winner] - values[self.loser])

    @cached_property
    def length_leads(self) -> Floats:
        """Several shapes, so that any smooth taste for length can be fitted."""
        winner, loser = (self.responses.lengths[own] + SHORT for own in (self.winner, self.loser))
        gap, extra = np.log(winner / loser), (winner - loser) / np.median(winner + loser)
        shapes = np.sign(gap), np.tanh(4 * gap), np.tanh(gap), gap.clip(-4, 4), np.tanh(extra)
        return np.column_stack(shapes)

    @cached_property
    def by_length(self) -> Floats:
        """The log-odds that length alone gives each winner."""
        return self.length_leads @ fit_wins(self.length_leads)
