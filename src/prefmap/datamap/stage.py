"""The `score` stage: the data map, and what it says of its scorers."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa

from prefmap.arrays import Floats, Ints, Mask
from prefmap.datamap import axes
from prefmap.datamap.agreement import label_agreement, rank_correlation
from prefmap.datamap.scorers import score_all
from prefmap.datamap.scoring import Scoring
from prefmap.responses import Responses
from prefmap.store.findings import Borders, Map, ScorerFigures, ScorerPair

SHARE_LISTED, FEWEST_LISTED, MOST_LISTED = 0.01, 5, 1000


@dataclass(frozen=True)
class DataMap:
    by_scorer: dict[str, Floats]
    columns: dict[str, Any]  # For each record.
    findings: Map


def draw_map(scoring: Scoring) -> DataMap:
    by_scorer = score_all(scoring, scoring.options.scorers)
    responses, scores = scoring.responses, axes.combine(list(by_scorer.values()))
    no_level = without_level(scoring, by_scorer)
    measures, region = place(responses, scores, no_level)
    if no_level.any():  # Only the differences between such responses mean anything.
        apart = np.where(
            np.isnan(measures["margin"])[responses.group], np.nan, responses.centered(scores)
        )
        shown = np.where(no_level[responses.record], apart, scores)
    else:
        shown = scores
    quality, variability = measures["quality"], measures["variability"]
    own_region = region[responses.point]
    columns = {
        "scores": pa.ListArray.from_arrays(
            responses.starts.astype("i"), pa.array(shown, from_pandas=True)
        ),
        **{name: values[responses.point] for name, values in measures.items()},
        "region": pa.array(axes.REGIONS).take(pa.array(own_region, mask=own_region < 0)),
        "no_level": pa.array(no_level, mask=~no_level),
    }
    best_rows, worst_rows = _extremes(responses, measures)
    findings = Map(
        scorer=" + ".join(by_scorer),
        regions={name: int((region == index).sum()) for index, name in enumerate(axes.REGIONS)},
        borders=_borders(quality, variability, region),
        scorers={
            name: ScorerFigures(
                label_agreement=label_agreement(responses, own),
                length_correlation=rank_correlation(own, responses.lengths),
            )
            for name, own in by_scorer.items()
        },
        between_scorers=[
            ScorerPair(scorers=(a, b), correlation=rank_correlation(by_scorer[a], by_scorer[b]))
            for a, b in combinations(by_scorer, 2)
        ],
        best_rows=best_rows,
        worst_rows=worst_rows,
        points=int((~np.isnan(variability)).sum()),
        tied=axes.tied(quality, variability, region),
        unscored=int(np.isnan(scores).sum()),
        shortened=scoring.features.shortened if "head" in by_scorer else 0,
        level=scoring.level if "head" in by_scorer and not no_level.all() else None,
        no_level=int(no_level.sum()),
    )
    return DataMap(by_scorer, columns, findings)


def without_level(scoring: Scoring, scorers: Iterable[str]) -> Mask:
    """The records that get no quality. Any scorer but the head has a level of its own."""
    return scoring.no_level if list(scorers) == ["head"] else np.zeros(len(scoring.records), bool)


def place(responses: Responses, scores: Floats, no_level: Mask) -> tuple[dict[str, Floats], Ints]:
    """Each point's measures and its region. Points that are all equal have no regions."""
    group, labels, points = responses.group, responses.labels, responses.points
    quality, variability = axes.axes(group, scores, points)
    # Scores that are the labels themselves can't be checked against them.
    checked = labels * np.nan if np.array_equal(scores, labels, equal_nan=True) else labels
    measures = {
        "quality": quality,
        "variability": variability,
        "margin": responses.margin(scores),
        "s_corr": axes.s_corr(group, checked, scores, points, centered=False),
        "s_corr_centered": axes.s_corr(group, checked, scores, points, centered=True),
    }
    for name in ("quality", "s_corr"):
        measures[name][responses.point[no_level]] = np.nan
    if axes.all_equal(quality, variability):
        return measures, np.full(points, axes.NO_REGION)
    return measures, axes.regions(quality, variability)


def _borders(quality: Floats, variability: Floats, region: Ints) -> Borders | None:
    if not (region == axes.HIGH_AVG).any():
        return None
    return Borders(
        variability=variability[region == axes.HIGH_VAR].min(),
        quality=quality[region == axes.HIGH_AVG].min(),
    )


def _extremes(responses: Responses, measures: dict[str, Floats]) -> tuple[list[int], list[int]]:
    """With two responses centred S_corr is only 1 or -1, so the margin breaks its ties."""
    fit, margin = measures["s_corr_centered"], measures["margin"]
    if axes.all_equal(fit, margin):
        return [], []
    known = np.flatnonzero(~np.isnan(fit))
    first_rows = responses.rows[np.unique(responses.point, return_index=True)[1]]
    rows = first_rows[known[np.lexsort((margin[known], fit[known].round(9)))]]
    count = min(max(round(SHARE_LISTED * len(rows)), FEWEST_LISTED), MOST_LISTED, len(rows) // 2)
    return rows[::-1][:count].tolist(), rows[:count].tolist()
