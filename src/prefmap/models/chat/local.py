"""A chat model that runs in this process."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from prefmap.errors import ModelError
from prefmap.models.chat.replies import IsValid, Reply, ReplyCache, has_text, without_thinking
from prefmap.models.engine.requests import Request
from prefmap.models.jobs import padded_batches
from prefmap.models.usage import Usage
from prefmap.records import Turns
from prefmap.store.cache import Cache

if TYPE_CHECKING:
    from prefmap.models.language import LanguageModel

QUESTIONS_AT_ONCE = 4096  # Bounds the token ids in memory.
BATCH_TOKENS = 16_384  # Questions and replies in one batch, padding included.


class LocalChat:
    def __init__(self, name: str, model: "LanguageModel", cache: Cache, usage: Usage) -> None:
        self.name = name
        self._model = model
        self._cache = ReplyCache(cache, usage, name, model.identity)

    def write(
        self,
        questions: Sequence[Turns],
        max_tokens: int,
        schema: dict[str, Any] | None = None,
        is_valid: IsValid = has_text,
    ) -> list[Reply]:
        settings = {"max_tokens": max_tokens}
        return self._cache.replies(
            questions, settings, partial(self._write_all, max_tokens), is_valid
        )

    def choose(self, questions: Sequence[Turns], choices: Sequence[str]) -> list[Reply]:
        """Reads the choices' probabilities from the likelihood engine. Nothing is generated."""
        endings = [self._model.chat.plain(choice) for choice in choices]
        room = self._model.window - max(map(len, endings))
        replies = [self._too_long()] * len(questions)
        for start in range(0, len(questions), QUESTIONS_AT_ONCE):
            fitting = self._encode(questions, start, room)
            scores = self._model.score([Request(ids, endings) for ids in fitting.values()])
            for position, log_chances in zip(fitting, scores, strict=True):
                replies[position] = Reply(chances=np.exp(log_chances).tolist())
        return replies

    def _write_all(self, max_tokens: int, questions: list[Turns]) -> Iterator[dict[int, Reply]]:
        max_tokens = min(max_tokens, self._model.window // 2)
        for start in range(0, len(questions), QUESTIONS_AT_ONCE):
            fitting = self._encode(questions, start, self._model.window - max_tokens)
            positions = range(len(questions))[start : start + QUESTIONS_AT_ONCE]
            yield {at: self._too_long() for at in positions if at not in fitting}
            places, contexts = list(fitting), list(fitting.values())
            for some in padded_batches([len(ids) + max_tokens for ids in contexts], BATCH_TOKENS):
                batch = [places[at] for at in some]
                texts = self._generate([contexts[at] for at in some], max_tokens)
                yield dict(zip(batch, map(Reply, map(without_thinking, texts)), strict=True))

    def _encode(self, questions: Sequence[Turns], start: int, room: int) -> dict[int, list[int]]:
        """The token ids, by position, of those of the next questions that fit."""
        encoded = map(self._model.chat.encode, questions[start : start + QUESTIONS_AT_ONCE])
        return {at: ids for at, ids in enumerate(encoded, start) if len(ids) <= room}

    def _too_long(self) -> Reply:
        return Reply(failure=f"too long for its window of {self._model.window:,} tokens")

    def _generate(self, contexts: list[list[int]], max_tokens: int) -> list[str]:
        import torch

        network, tokenizer = self._model.network, self._model.tokenizer
        width, filler = len(contexts[0]), tokenizer.eos_token_id
        ids = [[filler] * (width - len(context)) + context for context in contexts]
        mask = [[0] * (width - len(context)) + [1] * len(context) for context in contexts]
        try:
            output = network.generate(
                torch.tensor(ids, device=network.device),
                attention_mask=torch.tensor(mask, device=network.device),
                max_new_tokens=max_tokens,
                do_sample=False,
                pad_token_id=filler,
            )
        except torch.OutOfMemoryError:
            if len(contexts) == 1:
                raise ModelError(
                    f"{self.name} ran out of memory. Use a smaller model, or serve it and give "
                    "--judge-url."
                ) from None
        else:
            return list(tokenizer.batch_decode(output[:, width:], skip_special_tokens=True))
        half = len(contexts) // 2
        return self._generate(contexts[:half], max_tokens) + self._generate(
            contexts[half:], max_tokens
        )
