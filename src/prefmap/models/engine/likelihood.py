"""The likelihood engine: log-probabilities and hidden states, with each prefix computed once."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import torch

from prefmap.errors import ModelError, first_line
from prefmap.models import hardware
from prefmap.models.engine import forwards
from prefmap.models.engine.attention import PathAttention
from prefmap.models.engine.fused import MAX_PARAMETERS_TO_PREPACK, FusedDecoder
from prefmap.models.engine.packing import Pack, Stream, within
from prefmap.models.engine.requests import Request, tokens
from prefmap.models.engine.rough import RoughDecoder
from prefmap.models.engine.varlen import VarlenAttention
from prefmap.models.jobs import Vector

Forward = Callable[[Pack], forwards.Outputs]

ATTENTION_LAYERS = {"full_attention", "sliding_attention"}
CHECK_BUDGET = 32  # Small enough that the check's branches cross from one pack to the next.
# Mean error in a token's log-probability. 16-bit rounding alone gives a few hundredths.
TOLERANCE = {torch.float32: 1e-4, torch.float16: 0.05, torch.bfloat16: 0.15}
ROUGH_TOLERANCE = 0.5  # A wrong kernel is off by several.


class Engine:
    """`way` names the fastest way to compute that matched a plain forward pass."""

    def __init__(
        self,
        network: Any,
        token_budget: int | None = None,
        rough: bool = False,
        accelerator: str | None = None,
    ) -> None:
        """`rough` allows 8-bit products. A copy on `accelerator` is used if it passes the check."""
        failure = "its results are not finite numbers; try --dtype float32"
        requests = _check_requests(network.get_input_embeddings().num_embeddings)
        expected = np.concatenate([plain_log_probabilities(network, r) for r in requests])
        for self.network, self.way in _choices(network, rough, accelerator):
            self._fused: FusedDecoder | None = None
            self._packed: Any = None
            try:
                error = np.abs(self._read(Stream(requests), CHECK_BUDGET)[0] - expected).mean()
            except torch.OutOfMemoryError:
                raise  # That is no fault of this way, and a slower one would hide it.
            except (RuntimeError, TypeError, ValueError, LookupError, AttributeError) as unfit:
                failure = first_line(unfit)
                continue
            if error <= (ROUGH_TOLERANCE if self.way == "int8" else TOLERANCE[network.dtype]):
                self.token_budget = token_budget or hardware.token_budget(self.network)
                return
        raise ModelError(f"{network.name_or_path} can't be scored as a causal model: {failure}.")

    @property
    def device(self) -> torch.device:
        return torch.device(self.network.device)

    def __call__(self, requests: Sequence[Request]) -> list[Vector]:
        """Safe to call from several threads. All requests must ask for the same layers."""
        stream = Stream(requests)
        log_probabilities, states = hardware.within_memory(self, partial(self._read, stream))
        per_ending = np.split(log_probabilities, np.cumsum(list(map(len, stream.predicting)))[:-1])
        rows = np.array([[ending.sum(dtype=np.float64)] for ending in per_ending], np.float32)
        if stream.layers:
            last = np.array([ending[-1:] for ending in per_ending])
            rows = np.hstack([rows, last, states.reshape(len(rows), -1)])
        bounds = list(accumulate(len(request.continuations) for request in requests))
        return [own.ravel() for own in np.split(rows, bounds[:-1])]

    @torch.inference_mode()
    def _read(self, stream: Stream, budget: int) -> tuple[Vector, Vector]:
        forward = self._start(stream.longest)
        log_probabilities = np.zeros(len(stream.targets), np.float32)
        width = self.network.config.get_text_config().hidden_size
        pooled = torch.zeros(len(stream.read), len(stream.layers), 2, width, device=self.device)
        for offset, pack, places in stream.packs(budget):
            hardware.take_free_cores()
            found, states = forward(pack)
            if states:
                _pool(pooled, torch.stack(states, dim=1), stream, offset)
            log_probabilities[places] = found.cpu().numpy()
        return log_probabilities, pooled.cpu().numpy()

    def _start(self, longest: int) -> Forward:
        """A forward pass with an empty path."""
        if self.way in ("flash", "fused", "int8"):
            decoder = RoughDecoder if self.way == "int8" else FusedDecoder
            self._fused = self._fused or decoder(self.network)
            if self.way == "flash":
                return partial(self._fused, attend=VarlenAttention(longest, self.network.device))
            return partial(self._fused, attend=PathAttention(longest))
        if self.way == "packed":
            self._packed = self._packed or _with_packed_attention(self.network)
            return partial(forwards.packed_forward, self._packed, attend=PathAttention(longest))
        return forwards.BranchingForward(self.network, longest, reuse=self.way == "cache copy")


def _choices(network: Any, rough: bool, accelerator: str | None) -> Iterator[tuple[Any, str]]:
    if accelerator:
        with suppress(RuntimeError, TypeError):  # No room there, or a type that it lacks.
            moved = copy.deepcopy(network).to(accelerator)
            yield from ((moved, way) for way in _ways_to_share(moved) if way != "none")
    is_small = network.num_parameters() <= MAX_PARAMETERS_TO_PREPACK
    if rough and is_small and network.device.type == "cpu" and RoughDecoder.fits(network.config):
        yield network, "int8"
    yield from ((network, way) for way in _ways_to_share(network))


def _ways_to_share(network: Any) -> list[str]:
    """Fastest first. Those that the configuration already shows to be wrong are left out."""
    config = network.config.get_text_config()
    layers = set(getattr(config, "layer_types", None) or ())
    only_attention = layers <= ATTENTION_LAYERS
    # A short check can't see a long window, so trust only windows that layers pass to attention.
    unseen_window = any(getattr(config, n, None) for n in ("attention_chunk_size", "window_size"))
    unseen_window |= bool(getattr(config, "sliding_window", None)) and not layers
    fused = FusedDecoder.fits(network.config)
    ways = {
        "flash": fused and network.device.type == "cuda",
        "fused": fused,
        "packed": only_attention and not unseen_window,
        "cache copy": True,
        "none": True,
    }
    return [way for way, possible in ways.items() if possible]


def _with_packed_attention(network: Any) -> Any:
    """A twin on the same weights, so that the model itself can still generate."""
    same = {id(tensor): tensor for tensor in (*network.parameters(), *network.buffers())}
    twin = copy.deepcopy(network, same)
    twin.set_attn_implementation(forwards.PACKED_ATTENTION)
    return twin


def _pool(pooled: torch.Tensor, states: torch.Tensor, stream: Stream, offset: int) -> None:
    """Add a pack's states, [token, layer, width], to each ending's mean and last state."""
    pack = slice(offset, offset + len(states))
    for ending, read in enumerate(stream.read):
        if read[0] < pack.stop and read[-1] >= pack.start:
            own = states[read[within(read, pack)] - offset].float()
            pooled[ending, :, 0] += own.sum(dim=0) / len(read)
            if read[-1] < pack.stop:
                pooled[ending, :, 1] = own[-1]


def _check_requests(vocabulary: int) -> list[Request]:
    """Branches off one prefix, and off each other, that would show any leak between them."""
    rng = np.random.default_rng(0)
    trunk, limb, *twigs = rng.integers(vocabulary // 50, vocabulary // 5, size=(5, 12))
    contexts = trunk, tokens(trunk, limb), tokens(trunk, limb)
    return [Request(context, [twig]) for context, twig in zip(contexts, twigs, strict=True)]


@torch.inference_mode()
def plain_log_probabilities(network: Any, request: Request) -> Vector:
    """Each token of the request's first continuation, from one ordinary forward pass."""
    ids = torch.as_tensor(tokens(request.context, request.continuations[0]), dtype=torch.int64)
    logits = network(ids[None].to(network.device), use_cache=False).logits[0].float().cpu()
    start = len(request.context)
    return logits[start - 1 : -1].log_softmax(-1).gather(1, ids[start:, None])[:, 0].numpy()
