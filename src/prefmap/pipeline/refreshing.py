"""What follows from a judge's calls and a sample's answers, made again whenever a run is saved."""

import numpy as np
import pyarrow as pa

from prefmap.causes.slices import find_slices, slice_columns
from prefmap.judging.evidence import Call, Prior, evidence, weights, with_evidence
from prefmap.report.sentences.budget import reasons_with_judges
from prefmap.sampling.stage import Estimated, answers_of
from prefmap.store.decisions import Decision
from prefmap.store.draft import Draft
from prefmap.store.files import CALLS
from prefmap.store.findings import JudgeWeights
from prefmap.store.folder import RunFolder
from prefmap.store.manifest import Origin


def refresh(run: Draft) -> None:
    answers = answers_of(run, run.entries)
    if "calls" in run.manifest.results or "judge_evidence" in run.table.column_names:
        _weigh_judges(run, prior_of(run, answers))
    _estimate(run, answers)
    if slice_columns(run):
        slices = find_slices(run, prior_of(run, answers).wrong)
        run.store("slices", {"slices": slices}, Origin())
    else:
        run.clear("slices")


def _estimate(run: Draft, answers: dict[int, Decision]) -> None:
    if not answers:
        run.clear("estimate")
        return
    found = Estimated.of(run, answers)
    chances = {"p_wrong": found.calibration.chances}
    run.store("estimate", {"estimate": found.findings()}, Origin(), chances, rows=found.rows)


def prior_of(run: RunFolder, answers: dict[int, Decision]) -> Prior:
    return Prior(
        run.signals_suspicion(), {row: own.answer == "wrong" for row, own in answers.items()}
    )


def calls_of(run: RunFolder) -> list[Call]:
    has_calls = "calls" in run.manifest.results
    return [Call(**own) for own in run.read(CALLS).to_pylist()] if has_calls else []


def _weigh_judges(run: Draft, prior: Prior) -> None:
    judges = weights(calls_of(run), prior)
    found = {name: own.findings() for name, own in judges.items()}
    run.manifest.judge_weights = JudgeWeights(judges=found) if found else None
    if "ranking" not in run.manifest.results:
        return
    every = range(len(run.table))
    for name in ("suspicion", "reasons"):
        if f"{name}_by_signals" not in run.table.column_names:
            run.set_column(f"{name}_by_signals", every, run.table[name].combine_chunks())
    added = evidence(judges, len(run.table))
    reasons = reasons_with_judges(
        run.values("reasons_by_signals"), judges, np.nan_to_num(added), run.kind
    )
    run.set_column("judge_evidence", every, added)
    run.set_column("suspicion", every, with_evidence(prior, added))
    run.set_column("reasons", every, pa.array(reasons, pa.list_(pa.string())))
