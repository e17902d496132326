"""Models' accuracy on a test set, before and after its repair."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from prefmap import collector
from prefmap.data.pairs import TrainingPair, training_pairs
from prefmap.errors import InputError
from prefmap.evaluation.accuracy import Accuracy, accuracy, credits
from prefmap.evaluation.predictions import Predictions, read_predictions
from prefmap.exporting.changes import clean
from prefmap.models.catalog import Catalog
from prefmap.settings import ScorerOptions
from prefmap.store.decisions import Decision
from prefmap.store.folder import RunFolder

ALL, FLAGGED, ERRORS, REPAIRED = "all rows", "flagged", "confirmed errors", "repaired"


@dataclass(frozen=True)
class Rescoring:
    accuracy: dict[str, dict[str, Accuracy | None]]  # By model, then by part of the test set.
    not_independent: list[str]  # The models that had a hand in the repair.
    pairs: dict[str, int]  # In each part, whether or not every model has a prediction.
    repairers: list[str]
    sentences: list[str] = field(default_factory=list)


@dataclass
class Entrants:
    """The models to test."""

    predictions: Predictions = field(default_factory=dict)
    built_on: dict[str, list[str]] = field(default_factory=dict)  # The models that a scorer ran.

    def read(self, predictions: Any, run: RunFolder) -> None:
        records = {record.row: record for record in run.records}
        for data in _sources(predictions):
            for name, scores in read_predictions(data, records, len(run.table)).items():
                if self.predictions.setdefault(name, scores) is not scores:
                    raise InputError(
                        f"Two files are for {name}. Tell them apart with a model column."
                    )

    def score(self, run: RunFolder, models: Catalog, options: ScorerOptions) -> None:
        from prefmap.datamap.scorers import reads_no_text, score_all  # SciPy takes a while to load.
        from prefmap.datamap.scoring import Scoring

        for name, scorer in options.scorers.items():
            models.used.clear()
            records = run.records if reads_no_text([scorer]) else run.text_records
            if not records:
                raise InputError(f"--scorer {name} reads only text, and every row has other media.")
            scoring = Scoring(records, run.manifest.input, models, options)
            flat = iter(score_all(scoring, {name: scorer})[name].tolist())
            self.predictions[name] = {r.row: [next(flat) for _ in r.responses] for r in records}
            self.built_on[name] = [model["name"] for model in models.used.values()]


@collector.paused()
def rescore(
    run: RunFolder, parts: Mapping[str, list[TrainingPair]], entrants: Entrants
) -> Rescoring:
    records, models = {record.row: record for record in run.records}, entrants.predictions
    if not models:
        raise InputError("Give a file of predictions, or a --scorer to compute them.")
    found: dict[str, dict[str, Accuracy | None]] = {name: {} for name in models}
    for part, pairs in parts.items():
        credit = np.array([credits(pairs, records, scores) for scores in models.values()])
        answered = ~np.isnan(credit).any(axis=0)  # So that every model takes the same test.
        if part == ALL and not answered.any():
            raise InputError("No pair of responses has a prediction from every model.")
        for name, own in zip(models, credit, strict=True):
            found[name][part] = accuracy(list(compress(pairs, answered)), own[answered])
    repairers = _repairers(run, run.decisions()[0].values())
    known = set(map(_bare_name, repairers))
    involved = [
        m for m in models if known & set(map(_bare_name, [m, *entrants.built_on.get(m, [])]))
    ]
    return Rescoring(found, involved, {part: len(own) for part, own in parts.items()}, repairers)


def _sources(predictions: Any) -> list[Any]:
    if isinstance(predictions, list) and all(isinstance(p, str | os.PathLike) for p in predictions):
        return predictions
    return [] if predictions is None else [predictions]


@collector.paused()
def parts_of(run: RunFolder, flip: bool) -> dict[str, list[TrainingPair]]:
    pairs = training_pairs(run.records)
    if not pairs:
        raise InputError(
            f"{run.path} has no two responses to a prompt with different labels, so there is no "
            "preference to test a model on."
        )
    flagged = run.has("verdict") | run.has("reasons" if run.has("reasons").any() else "candidates")
    decisions, _ = run.decisions()
    errors = {row for row, decision in decisions.items() if decision.finds_fault}
    return {
        ALL: pairs,
        FLAGGED: [pair for pair in pairs if flagged[list(pair.rows)].any()],
        ERRORS: [pair for pair in pairs if errors.intersection(pair.rows)],
        REPAIRED: training_pairs(clean(run, decisions, flip).kept.values()),
    }


def _repairers(run: RunFolder, decisions: Iterable[Decision]) -> list[str]:
    """Every model and scorer that flagged or judged rows."""
    names = [model.name for model in run.manifest.models.values()]
    names += [name for name in run.manifest.map.scorers if ":" in name] if run.manifest.map else []
    names += [name for d in decisions if d.by == "judge" for name in d.who.split(", ")]
    return list({_bare_name(name): name for name in names}.values())


def _bare_name(name: str) -> str:
    """One spelling for org/Model-1B, reward:org/Model-1B and a file named model_1b."""
    name = re.sub(r"^(reward|judge|column|function):", "", name.rstrip("/")).rsplit("/", 1)[-1]
    return re.sub(r"[\W_]", "", name.lower())
