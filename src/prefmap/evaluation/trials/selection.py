"""A trial's selections, made afresh from the training rows so that no held-out label has a say."""

from functools import cached_property
from typing import Any

import numpy as np

from prefmap.arrays import Floats, Ints
from prefmap.calls import TrialCall
from prefmap.datamap import axes
from prefmap.datamap.scorers import score_all
from prefmap.datamap.scoring import Scoring
from prefmap.datamap.stage import place, without_level
from prefmap.errors import InputError, NeedsVerb
from prefmap.evaluation.trials.split import Part
from prefmap.exporting.drift import stored_scores
from prefmap.exporting.selection import choose
from prefmap.graph.nodes import Nodes, embed_prompts
from prefmap.graph.stage import ScoredGraph
from prefmap.models.catalog import Catalog
from prefmap.settings import AuditOptions, GraphOptions, ModelOptions, ScorerOptions, SelectOptions
from prefmap.store.folder import RunFolder
from prefmap.store.manifest import is_default
from prefmap.suspects.signals.signal import Evidence
from prefmap.suspects.stage import rank

LEARN_FROM_LABELS = {"head", "labels"}
# No address is among these: data goes only where this call says.
FROM_RUN = {*ModelOptions.model_fields, *GraphOptions.model_fields, "rubric", "reference_model"}


def selection_options(run: RunFolder, given: TrialCall) -> AuditOptions:
    """The settings to select by: the run's own, so that its cache serves, unless given anew."""
    settings = run.manifest.options_of("influence") | {
        name: value
        for name, value in run.manifest.options_of("map").items()
        if not is_default(name, value)
    }
    taken = {name: value for name, value in settings.items() if name in FROM_RUN}
    if settings.get("server"):  # The run's model was on a server, and its head read another.
        taken["model"] = head.name if (head := run.manifest.models.get("head")) else None
    anew = {*ModelOptions.model_fields, *ScorerOptions.model_fields} - {"model"}
    if not (given.scorer or settings.get("judge_url")):  # Then it is for --judge alone.
        anew.remove("judge_url")
    chosen = {name: value for name, value in given if name in anew and not is_default(name, value)}
    return AuditOptions.parse(taken | chosen)


class Selector:
    def __init__(self, training: Part, run: RunFolder, models: Catalog, given: TrialCall) -> None:
        self._training, self._run, self._models, self._given = training, run, models, given
        self._options = selection_options(run, given)
        self._scoring = Scoring(
            training.responses.records, run.manifest.input, models, self._options
        )
        self._mapped = None if given.scorer else run.manifest.map
        names = self._mapped.scorers if self._mapped else ()
        self._scorers = given.scorers or {
            own: own for own in names or [self._scoring.default_scorer()]
        }
        self.scorer = " + ".join(self._scorers)

    def pairs(self, rule: str) -> Ints:
        """The training pairs that `export --select` would keep, had it only the training rows."""
        options = self._given.stored(SelectOptions) | {"select": rule}
        if rule == "confident" and np.isnan(self._suspicion).all():
            raise InputError("--select confident has nothing to go by: no signal passed its test.")
        columns = self._columns(rule)
        chosen = choose(self._training.responses, columns, SelectOptions.parse(options))
        if not len(pairs := self._training.within(chosen)):
            raise InputError(
                f"--select {rule} keeps no pair of responses with different labels. Give a larger "
                "--keep, or name other rules or another --scorer."
            )
        return pairs

    def _columns(self, rule: str) -> dict[str, Any]:
        if rule == "confident":
            return {"suspicion": self._suspicion}
        return self._influence if rule == "influence" else self._map

    @property
    def is_ranked(self) -> bool:
        """Whether the run has a ranking, and the training rows alone give one too."""
        return bool(self._run.has("suspicion").any() and not np.isnan(self._suspicion).all())

    @cached_property
    def _suspicion(self) -> Floats:
        """By the signals that need no graph, and with no judge."""
        vectors = embed_prompts(self._training.responses, self._models)
        evidence = Evidence.of(self._scoring, {self.scorer: self._scores}, vectors, None)
        return rank(evidence, self._options.seed).suspicion

    @cached_property
    def _map(self) -> dict[str, Any]:
        responses = self._training.responses
        no_level = without_level(self._scoring, self._scorers)
        columns, region = place(responses, self._scores, no_level)
        by_point = columns | {"region": region}
        return {name: own[responses.point] for name, own in by_point.items()} | {
            "no_level": no_level
        }

    @cached_property
    def _scores(self) -> Floats:
        if self._mapped and LEARN_FROM_LABELS.isdisjoint(self._scorers):
            return stored_scores(self._run, self._training.responses)
        host = self._run.manifest.options_of("map").get("judge_url")
        asks = self._options.reference_model or any(s.startswith("judge:") for s in self._scorers)
        if self._mapped and host and asks and self._options.judge_url is None:
            raise InputError(
                f"The map was scored by {self.scorer}, partly at {host}, and must be scored again "
                "without the held-out rows. Give --judge-url again, or choose another --scorer."
            )
        return axes.combine(list(score_all(self._scoring, self._scorers).values()))

    @cached_property
    def _influence(self) -> dict[str, Floats]:
        """In the run's graph, held-out rows were teachers. Its other edges are in the cache."""
        if not self._run.manifest.influence:
            raise NeedsVerb("--select influence needs an influence graph.", "influence")
        responses, title = self._training.responses, "Scoring probes without the held-out rows"
        nodes = Nodes(responses, self._run.kind, self._models, self._options)
        teachers = nodes.teachers(embed_prompts(responses, self._models))
        return ScoredGraph.of(nodes, teachers, title).columns
