"""A sequence-classification reward model's raw score for each response."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from prefmap.arrays import Floats
from prefmap.errors import InputError
from prefmap.models.engine.projection import prepack_linears
from prefmap.models.engine.requests import Tokens, tokens
from prefmap.models.jobs import Job, Vector, group_by_length
from prefmap.models.language import usable_window
from prefmap.models.runtime import Runtime
from prefmap.models.scorers.batches import Batcher
from prefmap.models.source import Source
from prefmap.models.template import Template
from prefmap.records import Message, Record


class RewardWorker:
    def __init__(self, source: Source, pad: int, token_budget: int | None, device: str) -> None:
        self._network = source.network(AutoModelForSequenceClassification, device, "a reward model")
        if self._network.config.num_labels > 2:
            raise InputError(f"{source.name} has several outputs. A reward model needs one score.")
        self._network.config.get_text_config().pad_token_id = pad
        self._network.config.get_text_config().use_cache = False
        self._batcher = Batcher(self._network, pad, token_budget)
        prepack_linears(self._network)

    def __call__(self, conversations: list[Tokens]) -> list[Vector]:
        return self._batcher(conversations, self._score)

    def _score(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        logits = self._network(input_ids=ids, attention_mask=mask).logits.float()
        return logits.diff() if logits.shape[1] == 2 else logits


class RewardModel:
    def __init__(self, source: Source, runtime: Runtime) -> None:
        self.source, self._runtime = source, runtime
        config, tokenizer = source.part(AutoConfig).get_text_config(), source.part(AutoTokenizer)
        self._window = min(
            usable_window(config, source.dtype, runtime.gpu_bytes), tokenizer.model_max_length
        )
        with source.loading():
            self._template = Template(tokenizer)
        # Skywork's were trained with no system turn, though their template takes one.
        self._takes_system = "skywork" not in source.name.lower()
        pad = getattr(config, "pad_token_id", None)
        if pad is None:
            # The model scores its last token that isn't padding, so pad with one that ends nothing.
            last = self._template.exact((Message("user", "a"), Message("assistant", "b")))[-1]
            pad = next(token for token in (*tokenizer.all_special_ids, 0, 1) if token != last)
        load = partial(RewardWorker, source, pad, runtime.token_budget)
        self._outputs = runtime.cached(f"reward {source.identity}", bytes, self._group, load)

    def _group(self, conversations: list[Tokens]) -> list[Job]:
        return group_by_length(list(map(len, conversations)), self._runtime.job_tokens)

    def __call__(self, records: Sequence[Record]) -> Floats:
        """NaN for a conversation that doesn't fit the model: none is scored on a cut text."""
        conversations = [
            tokens(self._template.exact(record.prompt + response, self._takes_system))
            for record in records
            for response in record.responses
        ]
        fitting = [at for at, ids in enumerate(conversations) if len(ids) <= self._window]
        scores = np.full(len(conversations), np.nan)
        scores[fitting] = self._outputs([conversations[at] for at in fitting], "Scoring").ravel()
        return scores
