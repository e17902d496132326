"""Padded batches for models that read each text whole: embedders and reward models."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from prefmap.models import hardware
from prefmap.models.engine.requests import Tokens
from prefmap.models.jobs import Vector, padded_batches


class Windows:
    """Texts as windows of token ids that together cover them, each with the special tokens."""

    def __init__(self, tokenizer: Any, size: int) -> None:
        self._tokenizer = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True
        marked = self._tokenizer.encode("a")
        start = marked.special_tokens_mask.index(0)
        stop = len(marked) - marked.special_tokens_mask[::-1].index(0)
        self.before, self.after = marked.ids[:start], marked.ids[stop:]
        self._room = size - len(self.before) - len(self.after)

    def ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def __call__(self, texts: Sequence[str]) -> tuple[list[list[int]], list[int]]:
        """The windows, and for each the index of its text."""
        windows, owners = [], []
        for index, text in enumerate(texts):
            ids = self.ids(text)
            # Windows of equal size, so that a few last words don't stand without context.
            for part in np.array_split(ids, max(-(-len(ids) // self._room), 1)):
                windows.append(self.before + part.tolist() + self.after or [0])
                owners.append(index)
        return windows, owners


class Batcher:
    """Pads on the right, so that every token keeps the position that it has alone."""

    def __init__(self, network: Any, pad: int, token_budget: int | None) -> None:
        self.token_budget = token_budget or 2 * hardware.token_budget(network)
        self._device, self._pad = network.device, pad

    def __call__(
        self,
        sequences: Sequence[Sequence[int] | Tokens],
        forward: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
    ) -> list[Vector]:
        """Each sequence's row of `forward(ids, mask)`."""

        @torch.inference_mode()
        def run(budget: int) -> list[Vector]:
            rows: dict[int, Vector] = {}
            for batch in padded_batches([len(sequence) for sequence in sequences], budget):
                hardware.take_free_cores()
                lengths = np.array([len(sequences[index]) for index in batch])
                mask = np.arange(lengths.max()) < lengths[:, None]
                ids = np.full(mask.shape, self._pad)
                ids[mask] = np.concatenate([sequences[index] for index in batch])
                inputs = [torch.as_tensor(a, device=self._device).long() for a in (ids, mask)]
                rows.update(zip(batch, forward(*inputs).float().cpu().numpy(), strict=True))
            return [rows[index] for index in range(len(sequences))]

        return hardware.within_memory(self, run)
