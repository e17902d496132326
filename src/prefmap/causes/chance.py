"""Whether a group differs from the rest beyond chance. Rows that share a prompt go together."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from prefmap.arrays import Floats, Ints, Mask, group_sum, ratio
from prefmap.intervals import wilson
from prefmap.store.findings import Share

# The chance of any false finding in one family of tests. A run has four: named shortcuts, phrases,
# slices and raters.
FALSE_ALARM = 0.01
SMALLEST = 0.03  # Of a rate near a half. In large data anything differs from even by a little.


def needed_z(tried: int, sides: int = 2, false_alarm: float = FALSE_ALARM) -> float:
    """Bonferroni's bound."""
    return -NormalDist().inv_cdf(false_alarm / sides / max(tried, 1))


@dataclass(frozen=True)
class Groups:
    """Each field has a value for each group."""

    count: Floats
    of: Floats
    worth: Floats  # In independent trials.
    rest: Floats  # The share in all other groups.
    z: Floats  # Above 0 where the group's share is higher than that.

    def share(self, at: int) -> Share | None:
        if not self.of[at]:
            return None
        rate, low, high = wilson(self.count[at] / self.of[at], self.worth[at])
        rest = None if np.isnan(self.rest[at]) else self.rest[at]
        count, of = round(self.count[at]), round(self.of[at])
        return Share(count=count, of=of, rate=rate, low=low, high=high, rest=rest)

    def leans_further(self, at: int, needed: float) -> bool:
        """From an even rate than the rest do, and by more than a little."""
        lean = self.count[at] / max(self.of[at], 1) - 0.5
        return bool(
            self.z[at] * np.sign(lean) >= needed and abs(lean) > abs(self.rest[at] - 0.5) + SMALLEST
        )


def against_the_rest(
    group: Ints, size: int, prompt: Ints, values: Floats | Mask, trials: Floats | Mask
) -> Groups:
    """Each row has some successes in its `trials`, or one trial with a value from 0 to 1."""
    values, trials = np.where(trials, values, 0).astype(float), trials.astype(float)
    count, of = group_sum(group, values, size), group_sum(group, trials, size)
    mean = count.sum() / max(of.sum(), 1)
    squares = np.minimum(values, values**2) - 2 * mean * values + mean**2 * trials
    cells, cell = np.unique(prompt * size + group, return_inverse=True)
    together = group_sum(
        cells % size, group_sum(cell, values - mean * trials, len(cells)) ** 2, size
    )
    apart = group_sum(group, squares, size)
    worth, rest_worth = (
        number / np.fmax(ratio(joint, single), 1)
        for number, joint, single in (
            (of, together, apart),
            (of.sum() - of, together.sum() - together, apart.sum() - apart),
        )
    )
    share, rest = ratio(count, of), ratio(count.sum() - count, of.sum() - of)
    # Values between 0 and 1 vary less than a coin of the same mean does.
    steadiness = mean * (1 - mean) * of.sum() / apart.sum() if apart.sum() > 1e-12 else 0
    z = _signed_root(share, worth * steadiness, rest, rest_worth * steadiness)
    return Groups(count, of, worth, rest, z)


def _signed_root(one: Floats, ones: Floats, other: Floats, others: Floats) -> Floats:
    """Of the likelihood ratio, less half a count. A plain z-score overrates a few rare events."""
    mean = ratio(one * ones + other * others, ones + others)
    excess = np.sign(one - mean) * (abs(one - mean) * ones - 0.5).clip(0)
    total = np.zeros(len(one))
    for share, size in ((mean + ratio(excess, ones), ones), (mean - ratio(excess, others), others)):
        for seen, expected in ((share, mean), (1 - share, 1 - mean)):
            total += np.nan_to_num(2 * size * seen * np.log(ratio(seen, expected).clip(1e-300)))
    return np.nan_to_num(np.sign(excess)) * np.sqrt(total.clip(0))
