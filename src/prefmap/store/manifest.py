"""run.json, typed."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import computed_field

from prefmap.settings import MAY_NAME_FILES, AuditOptions, CheckOptions
from prefmap.store import findings
from prefmap.store.findings import Figures

FORMAT = 2
UNFINISHED = json.dumps({"format": FORMAT, "finished": False}) + "\n"
# The results of the verbs that read data. Together they give `settings`.
ANALYSES = "checks", "map", "pilot", "influence", "ranking"


class Model(Figures):
    name: str
    revision: str | None
    dtype: str | None
    ways: dict[str, str] = {}  # How the engine computed its states, its scores, or all.


class Timing(Figures):
    seconds: float
    computed: int
    cached: int


class SearchTiming(Timing):
    recall: float


class Skipped(Figures):
    skipped: str


class Origin(Figures):
    """How a result was made."""

    settings: dict[str, Any] = {}
    paths: dict[str, str] = {}  # For each setting that names a file or a folder, where that is.
    models: dict[str, Model] = {}
    made_from: list[str] = []

    @classmethod
    def of(cls, settings: dict[str, Any], models: Mapping[str, Any] | None = None) -> "Origin":
        named = {name: Path(settings[name]) for name in MAY_NAME_FILES if settings.get(name)}
        paths = {name: str(path.absolute()) for name, path in named.items() if path.exists()}
        return cls(settings=settings, paths=paths, models=dict(models or {}))


class Manifest(Figures):
    format: int = FORMAT
    version: str = ""
    finished: bool = True
    location: str  # Where the folder stood when the paths in this file were right.
    input: findings.Input
    counts: findings.Counts
    results: dict[str, Origin] = {}  # Oldest first.
    stages: dict[str, SearchTiming | Timing | Skipped] = {}
    checks: dict[str, findings.Check] | None = None
    length_bias: findings.LengthBias | None = None
    useful_columns: list[str] | None = None  # For --by.
    shortcuts: list[findings.Shortcut] | None = None
    surface: findings.Surface | None = None
    raters: findings.Raters | None = None
    topics: findings.Topics | None = None
    slices: list[findings.Slice] | None = None
    map: findings.Map | None = None
    pilot: findings.Pilot | None = None
    influence: findings.Influence | None = None
    signals: dict[str, findings.Signal] | None = None
    self_test: findings.SelfTest | None = None
    arbitration: findings.Arbitration | None = None
    funnel: findings.Funnel | None = None
    judge_weights: findings.JudgeWeights | None = None
    sample: findings.Sample | None = None
    estimate: findings.Estimate | None = None
    selections: dict[str, findings.Selection] | None = None
    trials: dict[str, findings.Trial] | None = None
    lapsed_decisions: list[findings.Lapsed] = []
    disagreements: list[int] = []  # Rows on which reviewers differ.
    queue_file: tuple[str, str] | None = None  # Its name, and a hash of what prefmap wrote there.
    edited_queues: list[str] = []  # Earlier queue files that the user has changed.

    @computed_field  # type: ignore[prop-decorator]
    @property
    def settings(self) -> dict[str, Any]:
        return self.input.options | self._merged(ANALYSES, with_paths=False)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def models(self) -> dict[str, Model]:
        return {role: own for made in self.results.values() for role, own in made.models.items()}

    def options_of(self, *results: str) -> dict[str, Any]:
        """The settings of these results, as options that work from any directory."""
        return self._merged(results, with_paths=True)

    def _merged(self, results: Iterable[str], with_paths: bool) -> dict[str, Any]:
        """One result's default never hides what was chosen for another."""
        merged: dict[str, Any] = {}
        for origin in (own for name, own in self.results.items() if name in results):
            for name, value in (origin.settings | (origin.paths if with_paths else {})).items():
                if name not in merged or not is_default(name, value):
                    merged[name] = value
        return merged

    def as_dict(self) -> dict[str, Any]:
        """A result that the run lacks has no key."""
        whole = self.model_dump(mode="json")
        return {key: own for key, own in whole.items() if own is not None or key == "length_bias"}


def is_default(name: str, value: Any) -> bool:
    field = (CheckOptions.model_fields | AuditOptions.model_fields).get(name)
    return value in (None, [], ()) or (field is not None and value == field.default)
