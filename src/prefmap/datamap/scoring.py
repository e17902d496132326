"""What several scorers have in common, each computed once: states, the head and references."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal

import numpy as np

from prefmap.arrays import Floats, Mask
from prefmap.datamap.head import Head
from prefmap.datamap.judge import write_references
from prefmap.datamap.level import LevelHead
from prefmap.datamap.reading import in_english, of_some
from prefmap.errors import InputError
from prefmap.models.catalog import Catalog
from prefmap.models.scorers.features import Features, read_features
from prefmap.records import Record
from prefmap.responses import Responses
from prefmap.settings import ScorerOptions
from prefmap.store.findings import ENGLISH, Input

if TYPE_CHECKING:
    from prefmap.models.language import LanguageModel

MIN_SHARE_WITH_REFERENCE = 0.9  # To be the default: a row without one gets no score.
MIN_SHARE_IN_ENGLISH = 0.5  # For an English model to be worth its time.


class Scoring:
    def __init__(
        self, records: Sequence[Record], given: Input, models: Catalog, options: ScorerOptions
    ) -> None:
        self.records, self.models, self.options = records, models, options
        self.responses, self.kind = Responses(records), given.kind
        self._given = given
        self.labelled = not np.isnan(self.responses.labels).all()
        # A head that learns from comparisons can't say how good a prompt's responses are.
        self.level: Literal["own ratings", "shipped"] = (
            "own ratings" if self.labelled and given.absolute_labels else "shipped"
        )

    def default_scorer(self) -> str:
        share = np.mean([record.reference is not None for record in self.records])
        has_references = share >= MIN_SHARE_WITH_REFERENCE or self.options.reference_model
        return "reference" if has_references else self.models.preset.scorer

    def features_of(self, records: Sequence[Record]) -> Features:
        """Where the preset's model reads only English, an encoder reads every row beside it."""
        if self.models.options.model or not (name := self.models.preset.encoder):
            return self._read(records)
        states, shortened = self.models.encoder(name)(records)
        if self._given.languages.get(ENGLISH, 0) < MIN_SHARE_IN_ENGLISH:
            nothing = np.full(len(states), np.nan)
            return Features(states, nothing, nothing, shortened)
        found = of_some(records, in_english(records, self._given), self._read)
        return replace(found, states=np.hstack([found.states, states]))

    def _read(self, records: Sequence[Record]) -> Features:
        """Likelihood finds bad single responses, but adds nothing to the head on preferences."""
        return read_features(records, self._head_model, self.kind in ("rated", "instructions"))

    @cached_property
    def features(self) -> Features:
        return self.features_of(self.records)

    @cached_property
    def head(self) -> Head:
        return Head(self.responses, self.features.states, self.models.options.seed)

    @cached_property
    def _head_model(self) -> "LanguageModel":
        if self.models.has_server:  # A server gives no hidden states.
            return self.models.language_model(LevelHead.shipped().model, role="head")
        return self.models.language_model()

    @cached_property
    def no_level(self) -> Mask:
        """The records for which the shipped level does not hold: it was fitted to English."""
        if self.level == "own ratings":
            return np.zeros(len(self.records), bool)
        is_mostly_english = self._given.languages.get(ENGLISH, 0) >= MIN_SHARE_IN_ENGLISH
        if self._given.is_multilingual and not is_mostly_english:
            return np.ones(len(self.records), bool)
        return ~in_english(self.records, self._given)

    def levels(self) -> Floats:
        """How good each response is, on a scale that holds between prompts.

        Those of `no_level` get the typical value, which the map leaves out.
        """
        if self.level == "own ratings":
            return self.head.own_ratings
        if (unknown := self.no_level[self.responses.record]).all():
            return np.zeros(len(unknown))
        shipped = LevelHead.shipped()
        if self._head_model.source.name == shipped.model:
            states = self.features.states
        else:
            model = self.models.language_model(shipped.model, role="level")
            read = partial(read_features, model=model, scored=False)
            states = of_some(self.records, ~self.no_level, read).states
        found = shipped(states[:, : len(shipped.weights)])
        return np.where(unknown, np.median(found[~unknown]), found)

    @cached_property
    def references(self) -> list[str | None]:
        if writer := self.options.reference_model:
            chat = self.models.chat(writer, self.options, role="reference")
            return write_references(self.records, chat)
        if not any(record.reference for record in self.records):
            raise InputError(
                "This scorer needs reference answers, and the data has no reference column. "
                "Name one with --columns reference=NAME, or have --reference-model write them."
            )
        return [record.reference for record in self.records]
