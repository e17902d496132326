"""A causal language model behind the run's cache. Its weights load only if something is missing."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, AutoTokenizer

from prefmap.models import hardware
from prefmap.models.cached import CachedModel
from prefmap.models.engine.likelihood import Engine
from prefmap.models.engine.requests import Request, group_by_prefix
from prefmap.models.jobs import Job, Pool
from prefmap.models.runtime import Runtime
from prefmap.models.source import Source
from prefmap.models.template import Template

WEIGHTS_HELD = 1.15  # The fused decoder keeps a second copy of some.
SHORTEST_WINDOW = 1024


def load_engine(source: Source, token_budget: int | None, rough: bool, device: str) -> Engine:
    # Only eager attention applies a soft cap to attention scores.
    capped = getattr(source.part(AutoConfig).get_text_config(), "attn_logit_softcapping", None)
    extra = {"attn_implementation": "eager"} if capped else {}
    network = source.network(AutoModelForCausalLM, device, "a causal language model", **extra)
    with source.loading():
        return Engine(
            network, token_budget, rough, hardware.apple_gpu() if device == "cpu" else None
        )


def context_window(config: Any) -> int:
    """The longest text whose scores don't depend on the length of what it is packed with."""
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":  # Past this length, it rescales every position.
        return int(rope["original_max_position_embeddings"])
    return int(getattr(config, "max_position_embeddings", None) or 8192)


def usable_window(config: Any, dtype: str, gpu_bytes: int | None) -> int:
    """On a GPU, no more than has room for its keys and values in half of what the weights leave.

    A power of two, so that a little more or less free memory leaves out the same rows.
    """
    if gpu_bytes is None or dtype.startswith("served"):
        return context_window(config)
    weights = 0
    with suppress(ValueError), torch.device("meta"):  # Not every family has a bare model.
        weights = AutoModel.from_config(config).num_parameters()
    size, heads = getattr(torch, dtype).itemsize, getattr(config, "num_attention_heads", 1)
    width = getattr(config, "head_dim", None) or config.hidden_size // heads
    groups = getattr(config, "num_key_value_heads", None) or heads
    per_token = 2 * config.num_hidden_layers * groups * width * size
    fitting = max((gpu_bytes - WEIGHTS_HELD * weights * size) / 2 / per_token, SHORTEST_WINDOW)
    return min(context_window(config), 2 ** int(math.log2(fitting)))


class LanguageModel:
    def __init__(self, source: Source, runtime: Runtime, pool: Pool | None = None) -> None:
        """`pool` scores in place of the runtime's own, as a server does."""
        self.source, self.identity, self._runtime = source, source.identity, runtime
        self.config = source.part(AutoConfig).get_text_config()
        self.tokenizer = source.part(AutoTokenizer)
        with source.loading():
            self.chat = Template(self.tokenizer)
        self.window = usable_window(self.config, source.dtype, runtime.gpu_bytes)
        self._load = partial(load_engine, source, runtime.token_budget, False)
        self.outputs: CachedModel[Request] = runtime.cached(
            f"likelihood {self.identity}", Request.to_bytes, self.group, self._load, pool
        )
        self.rough_outputs = self.outputs  # For what need not be exact.
        if runtime.rough:
            load = partial(load_engine, source, runtime.token_budget, True)
            self.rough_outputs = runtime.cached(
                f"rough {self.identity}", Request.to_bytes, self.group, load
            )

    @property
    def ways(self) -> dict[str, str]:
        named = {"states": self.rough_outputs, "scores": self.outputs}
        if self.rough_outputs is self.outputs:
            named = {"all": self.outputs}
        return {name: way for name, own in named.items() if (way := own.way)}

    def group(self, requests: list[Request]) -> list[Job]:
        return group_by_prefix(requests, self._runtime.job_tokens, self.config.hidden_size)

    def score(self, requests: Sequence[Request], title: str = "Scoring") -> NDArray[np.float32]:
        """A row for each request. Those that share a prefix should stand near each other."""
        return self.outputs(requests, title)

    @property
    def network(self) -> Any:
        """The transformers model on this machine, for generating."""
        with self._runtime.usage.loading():
            return self._runtime.worker(self._load, hardware.devices()[0]).network
