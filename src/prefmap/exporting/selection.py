"""Selecting a share of a run's rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from prefmap.arrays import Floats, Ints, Mask, number_groups
from prefmap.datamap import axes, selection
from prefmap.errors import InputError, NeedsVerb
from prefmap.exporting.bulk import suspicion_left
from prefmap.exporting.changes import Changes
from prefmap.exporting.drift import sources_of
from prefmap.graph.curation import curate, curate_calibrated
from prefmap.responses import Responses
from prefmap.settings import SelectOptions
from prefmap.store.folder import RunFolder

COLUMNS = "quality", "variability", "margin", "base", "uniqueness", "adv_e", "adv_delta", "z"
BY_QUALITY = *axes.REGIONS, "high_quality"
NEEDS = {"influence": ("influence", "an influence graph"), "random": None, "confident": None}


def select_rows(run: RunFolder, changes: Changes, options: SelectOptions) -> list[int]:
    responses = Responses([record for record in run.records if record.row in changes.kept])
    rows, needs = responses.rows, NEEDS.get(str(options.select), ("map", "a data map"))
    if needs and needs[0] not in run.manifest.results:
        raise NeedsVerb(
            f"--select {options.select} needs {needs[1]}, and {run.path} has none.", needs[0]
        )
    names = run.values("region")
    region = [axes.REGIONS.index(names[row]) if names[row] else axes.NO_REGION for row in rows]
    columns = {name: run.numbers(name)[rows] for name in COLUMNS} | {"region": np.array(region)}
    columns["no_level"] = run.has("no_level")[rows]
    if options.select == "confident":
        # As labelled after any correction, since the share that the longer response wins is kept.
        responses = Responses([changes.kept[row] for row in rows.tolist()])
        columns["suspicion"] = suspicion_left(run, changes, "--select confident")[rows]
    if not (chosen := choose(responses, columns, options)).any():
        raise InputError("The selection is empty. Give a share with --keep.")
    return list(rows[chosen].tolist())


def choose(responses: Responses, columns: Mapping[str, Any], options: SelectOptions) -> Mask:
    """From columns by record, the records to keep. Rows that share a point stay together."""
    unit = np.arange(len(responses.records)) if options.select == "influence" else responses.point
    firsts = np.unique(unit, return_index=True)[1]
    _refuse_a_choice_by_row_number(str(options.select), columns)
    if options.select == "confident":
        columns = _by_point(responses, columns["suspicion"])
    source = np.zeros(len(firsts), np.int64)
    if options.balance:
        source = number_groups(sources_of(responses.records, options.balance))[firsts]
    rng, kept = np.random.default_rng(options.seed), []
    for own in np.split(np.argsort(source, kind="stable"), np.cumsum(np.bincount(source))[:-1]):
        part = {name: values[firsts[own]] for name, values in columns.items()}
        if options.balance and "quality" in part:  # Each source gets regions of its own.
            part["region"] = axes.regions(part["quality"], part["variability"])
        kept.append(own[_choose_among(len(own), part, options, rng)])
        if options.select in BY_QUALITY and len(unplaced := own[part["no_level"]]):
            kept.append(selection.take(rng.permutation(unplaced), options.keep))
    return np.isin(unit, np.concatenate(kept))


def _by_point(responses: Responses, suspicion: Floats) -> dict[str, Floats]:
    """For each record, its point's worst suspicion and which length wins there."""
    worst = np.full(responses.points, np.nan)
    np.fmax.at(worst, responses.point, suspicion)
    longer_wins = np.nan_to_num(np.sign(responses.margin(responses.lengths)))
    return {"suspicion": worst[responses.point], "longer_wins": longer_wins[responses.point]}


def _refuse_a_choice_by_row_number(rule: str, columns: Mapping[str, Any]) -> None:
    if rule in BY_QUALITY and columns["no_level"].all():
        raise InputError(
            f"--select {rule} needs each prompt's quality, and prefmap's own scale holds only for "
            "English. Take --select confident, or make the map with a --scorer that reads this "
            "data, such as reward:MODEL."
        )
    if rule == "high_quality" and axes.all_equal(columns["quality"]):
        raise InputError(
            "--select high_quality has nothing to go by: every prompt has the same quality. Make "
            "the map with another --scorer."
        )
    if rule in ("random", "influence", "confident", "high_quality"):
        return
    by_region = rule in selection.REGION_ORDER
    measures = (
        [columns["quality"], columns["variability"]] if by_region else [abs(columns["margin"])]
    )
    if np.isnan(measures[-1]).all():
        lacking = "two scored responses" + ("" if by_region else " with different labels")
        raise InputError(
            f"--select {rule} has nothing to choose from: no prompt has {lacking}. For single "
            "responses there are high_quality and confident."
        )
    if axes.all_equal(*measures):
        same = "the same point on the map, which has no regions" if by_region else "the same margin"
        raise InputError(
            f"--select {rule} has nothing to go by: every prompt has {same}. Make the map with "
            "another --scorer, or take --select random."
        )


def _choose_among(
    count: int, part: Mapping[str, Any], options: SelectOptions, rng: np.random.Generator
) -> Ints:
    rule, keep = str(options.select), options.keep
    if rule == "random":
        return selection.take(rng.permutation(count), keep)
    if rule == "confident":
        return selection.least_suspect(part["suspicion"], part["longer_wins"], keep, rng)
    if rule == "high_quality":
        return selection.highest(part["quality"], keep)
    if rule in selection.REGION_ORDER:
        return selection.by_region(rule, part["quality"], part["variability"], part["region"], keep)
    if rule != "influence":
        return selection.by_margin(rule, part["margin"], keep)
    scored = np.flatnonzero(~np.isnan(part["base"]))
    unique, adv_e, adv_delta, z = (
        part[n][scored] for n in ("uniqueness", "adv_e", "adv_delta", "z")
    )
    if options.calibrated:
        return scored[curate_calibrated(unique, adv_delta, z, selection.share_of(count, keep))]
    return scored[curate(unique, adv_e, adv_delta, selection.share_of(count, keep))]
