"""The map's axes, regions and diagnosis, for each point. NaN where one is undefined."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from prefmap.arrays import Floats, Ints, Mask, group_mean, group_sum, ratio

REGIONS = "high_avg", "low_avg", "high_var"
HIGH_AVG, LOW_AVG, HIGH_VAR = range(3)
NO_REGION = -1
CONSTANT = 1e-12  # Of a vector's length: what is left of a constant one after centring.
ROUNDING = 1e-9  # The same scores, summed in another order, differ by less.


class Axes(NamedTuple):
    quality: Floats
    variability: Floats


def combine(scores: Sequence[Floats]) -> Floats:
    """One scorer's scores as they are; several as the mean of their quantiles."""
    if len(scores) == 1:
        return scores[0]
    known = ~np.isnan(scores)
    ranks = rankdata(scores, axis=1, nan_policy="omit")
    quantiles = (ranks - 0.5) / known.sum(axis=1, keepdims=True).clip(1)
    return ratio(np.nansum(quantiles, axis=0), known.sum(axis=0))


def axes(group: Ints, scores: Floats, points: int) -> Axes:
    quality = group_mean(group, scores, points)
    variability = group_mean(group, (scores - quality[group]) ** 2, points)
    variability[group_sum(group, ~np.isnan(scores), points) < 2] = np.nan
    return Axes(quality, variability)


def regions(quality: Floats, variability: Floats) -> Ints:
    """Each point's index in REGIONS. Ties go by the order of the points."""
    placed = np.flatnonzero(~np.isnan(quality + variability))
    by_variability = placed[np.argsort(variability[placed], kind="stable")]
    steady = np.sort(by_variability[: 2 * len(placed) // 3])
    by_quality = steady[np.argsort(quality[steady], kind="stable")]
    region = np.full(len(quality), NO_REGION)
    region[placed] = HIGH_VAR
    region[by_quality] = HIGH_AVG
    region[by_quality[: len(steady) // 2]] = LOW_AVG
    return region


def all_equal(*columns: Floats) -> bool:
    """Whether the points that have every one of these values can't be told apart by any."""
    known = ~np.isnan(sum(columns))
    return all(_equal(own[known], own[known][:1]).all() for own in columns)


def tied(quality: Floats, variability: Floats, region: Ints) -> int:
    """How many points share a border's value with a point on its other side."""
    found = np.zeros(len(region), bool)
    steady = (region == HIGH_AVG) | (region == LOW_AVG)
    for values, above, below in (
        (variability, region == HIGH_VAR, steady),
        (quality, region == HIGH_AVG, region == LOW_AVG),
    ):
        if above.any() and (on_border := _equal(values, values[above].min()))[below].any():
            found |= on_border & (above | below)
    return int(found.sum())


def _equal(values: Floats, other: Floats) -> Mask:
    return np.isclose(values, other, rtol=ROUNDING, atol=ROUNDING**2)


def s_corr(group: Ints, labels: Floats, scores: Floats, points: int, centered: bool) -> Floats:
    """The cosine between labels and scores, over the responses that have both."""
    both = ~np.isnan(labels + scores)
    group, units = group[both], []
    for values in (labels[both], scores[both]):
        floor = CONSTANT * np.sqrt(group_sum(group, values**2, points))
        if centered:
            values = values - group_mean(group, values, points)[group]
        length = np.sqrt(group_sum(group, values**2, points))
        units.append(values / np.where(length > floor, length, np.nan)[group])
    count = np.bincount(group, minlength=points)
    cosine = group_mean(group, units[0] * units[1], points) * count
    return np.where(count > 1, cosine.clip(-1, 1), np.nan)
