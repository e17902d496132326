"""Attention over a pack: each span sees its path and itself, with no mask over the whole pack."""

from functools import lru_cache

import torch
from torch import Tensor

from prefmap.models.engine.packing import Pack, Span

# Queries go in blocks whose scores stay in the processor's cache. oneDNN compiles a kernel for each
# new shape, so sizes are rounded up to a few steps and the excess is masked.
QUERY_BLOCK, QUERY_STEP, KEY_STEP = 128, 16, 32


class PathAttention:
    """Keeps each layer's keys and values along the current path, from one pack to the next."""

    def __init__(self, longest: int) -> None:
        self._capacity = _key_count(longest + QUERY_STEP) * 9 // 8 + KEY_STEP
        self._paths: dict[int, Tensor] = {}
        self._spans: list[Span] = []

    def begin(self, pack: Pack) -> None:
        self._spans = pack.spans()

    def __call__(
        self,
        layer: int,
        query: Tensor,
        key_value: Tensor,
        scale: float,
        window: int | None = None,
        softcap: float | None = None,
        wanted: set[int] | None = None,
    ) -> Tensor:
        """Takes [token, head, dim] and [2, head, token, dim]; gives [token, head, dim].

        With `wanted`, blocks that hold none of those tokens are left unset.
        """
        count, heads, dim = query.shape
        groups = key_value.shape[1]
        if layer not in self._paths:
            self._paths[layer] = key_value.new_zeros(2, groups, self._capacity, dim)
        path = self._paths[layer]
        # Heads that share keys stand as extra rows, so that one product serves them all.
        rows = query.new_zeros(groups, count + QUERY_STEP, heads // groups, dim)
        torch.mul(query.view(count, groups, -1, dim).transpose(0, 1), scale, out=rows[:, :count])
        # On a CPU, one key head at a time: its path needs no copy, and its scores fit the cache.
        heads_at_once = range(groups) if query.is_cpu else [slice(None)]
        output = torch.empty_like(rows)
        for span in self._spans:
            path[:, :, span.position : span.end] = key_value[:, :, span.start : span.stop]
            for start in range(span.start, span.stop, QUERY_BLOCK):
                size = min(QUERY_BLOCK, span.stop - start)
                if wanted is not None and wanted.isdisjoint(range(start, start + size)):
                    continue
                # Rows past the span's end are overwritten by the next span.
                block = slice(start, start + _round_up(size, QUERY_STEP))
                position = span.position + start - span.start
                for own in heads_at_once:
                    output[own, block] = _attend(
                        rows[own, block], path[:, own], position, window, softcap
                    )
        return output[:, :count].transpose(0, 1).reshape(count, heads, dim)


def _attend(
    block: Tensor, path: Tensor, position: int, window: int | None, cap: float | None
) -> Tensor:
    size, repeats = block.shape[-3:-1]
    first = 0 if window is None else max(position - window + 1, 0) // KEY_STEP * KEY_STEP
    last = first + _key_count(position + size - first)
    keys, values = path[..., first:last, :]
    scores = block.flatten(-3, -2) @ keys.mT
    if cap is not None:
        scores = torch.tanh(scores / cap) * cap
    masked_from = first if window is not None else position // KEY_STEP * KEY_STEP
    shape = size, repeats, position - masked_from, last - masked_from
    scores[..., masked_from - first :].add_(_mask(*shape, window, block.dtype, block.device))
    return (torch.softmax(scores, -1, out=scores) @ values).view(block.shape)


@lru_cache(maxsize=256)
def _mask(
    size: int,
    repeats: int,
    offset: int,
    keys: int,
    window: int | None,
    dtype: torch.dtype,
    device: torch.device,
) -> Tensor:
    behind = torch.arange(offset, offset + size).repeat_interleave(repeats)[:, None] - torch.arange(
        keys
    )
    hidden = (behind < 0) | (behind >= (window or keys))
    return torch.zeros(hidden.shape, dtype=dtype).masked_fill_(hidden, -torch.inf).to(device)


def _key_count(needed: int) -> int:
    """Rounded up to a step that grows with it, and wastes at most an eighth."""
    return _round_up(needed, max(KEY_STEP, 2 ** needed.bit_length() // 16))


def _round_up(size: int, step: int) -> int:
    return -(-size // step) * step
