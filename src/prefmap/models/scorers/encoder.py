"""A text encoder's hidden states for each response, in languages that the small model lacks."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoConfig, AutoModel, AutoTokenizer

from prefmap.models.engine.projection import prepack_linears
from prefmap.models.engine.requests import Tokens, tokens
from prefmap.models.jobs import Job, Vector, group_by_length
from prefmap.models.runtime import Runtime
from prefmap.models.scorers.batches import Batcher, Windows
from prefmap.models.scorers.features import DEPTH, both_ends
from prefmap.models.source import Source
from prefmap.records import Record

WINDOW, PROMPT_TOKENS = 512, 96


class EncoderWorker:
    """Takes texts whose first number says where the response starts."""

    def __init__(self, source: Source, pad: int, token_budget: int | None, device: str) -> None:
        config = source.part(AutoConfig)
        config.num_hidden_layers = max(round(DEPTH * config.num_hidden_layers), 1)
        self._network = source.network(AutoModel, device, "a text encoder", config=config)
        self._batcher = Batcher(self._network, pad, token_budget)
        prepack_linears(self._network)

    def __call__(self, texts: list[Tokens]) -> list[Vector]:
        return self._batcher(texts, self._states)

    def _states(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        starts, ids, mask = ids[:, :1], ids[:, 1:], mask[:, 1:]
        states = self._network(input_ids=ids, attention_mask=mask).last_hidden_state.float()
        inside = mask * (mask.cumsum(1) > starts)
        mean = (states * inside[..., None]).sum(1) / inside.sum(1, keepdim=True)
        return torch.cat([mean, states[torch.arange(len(ids)), mask.sum(1) - 1]], dim=1)


class Encoder:
    def __init__(self, source: Source, runtime: Runtime) -> None:
        self.source, self._runtime = source, runtime
        tokenizer = source.part(AutoTokenizer)
        self._windows = Windows(tokenizer, WINDOW)
        load = partial(EncoderWorker, source, tokenizer.pad_token_id or 0, runtime.token_budget)
        self._outputs = runtime.cached(f"states {source.identity}", bytes, self._group, load)

    def _group(self, texts: list[Tokens]) -> list[Job]:
        return group_by_length(list(map(len, texts)), 4 * self._runtime.job_tokens)

    def __call__(self, records: Sequence[Record]) -> tuple[NDArray[np.float16], int]:
        """The mean over each response and its end's state, and how many records lost a middle."""
        before, after, texts, shortened = self._windows.before, self._windows.after, [], 0
        for record in records:
            asked = self._windows.ids(record.prompt[-1].text)[-PROMPT_TOKENS:]
            opening = tokens(before, asked, after, after)
            room, responses = (
                WINDOW - len(opening) - len(after),
                map(self._windows.ids, record.texts),
            )
            whole = [tokens(own) for own in responses]
            shortened += max(map(len, whole)) > room
            texts += [tokens([len(opening)], opening, both_ends(own, room), after) for own in whole]
        return self._outputs(texts, "Reading responses", np.float16), shortened
