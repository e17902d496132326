"""A chat model behind an OpenAI-compatible endpoint."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

import httpx

from prefmap.errors import ModelError
from prefmap.models.chat.replies import (
    IsValid,
    Reply,
    ReplyCache,
    has_text,
    shares_of,
    without_thinking,
)
from prefmap.models.jobs import ThreadPool
from prefmap.models.remote.completions import Choice, Completion
from prefmap.models.remote.endpoint import Endpoint, Unanswered
from prefmap.models.usage import Usage
from prefmap.records import Message, Turns
from prefmap.settings import JudgeOptions
from prefmap.store.cache import Cache

CHOICE_TOKENS = 8  # Room for "Rating: 4", where the server gives no probabilities.
THINKING_TOKENS = 4096
CUT, FILTERED = ("length", "max_tokens"), ("content_filter", "safety", "prohibited", "refusal")
# A word, or a run of marks. Hardly any takes less than a token.
PIECE = re.compile(r"[\u2e80-\u9fff]{1,2}|\w+|[^\w\s]+")
LEAST_TOKENS_A_PIECE, USUAL_TOKENS_A_PIECE = 0.75, 1.25
FEWEST_TO_BELIEVE = 128  # Some servers report a constant, or only what was not cached.
# The start of what a server's tokenizer would read as the end of a turn, or the like.
CONTROL_TOKEN = re.compile(r"<(?=[|｜]|\w+\|>|/?s>|[be]os>|\w+_of_turn>)|\[(?=/?INST\])")


class ServedChat:
    def __init__(self, name: str, options: JudgeOptions, cache: Cache, usage: Usage) -> None:
        self.name = name
        self.endpoint = Endpoint(options)
        self._concurrency = options.judge_concurrency
        self._needs_room = False  # A reasoning model spends most of its tokens on thinking.
        self._cache = ReplyCache(cache, usage, name, f"{self.endpoint.url} {name}")

    def write(
        self,
        questions: Sequence[Turns],
        max_tokens: int,
        schema: dict[str, Any] | None = None,
        is_valid: IsValid = has_text,
    ) -> list[Reply]:
        settings: dict[str, Any] = {"max_tokens": max_tokens}
        if schema:
            settings["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "strict": True, "schema": schema},
            }
        return self._cache.replies(
            questions, settings, partial(self._ask_all, settings, ()), is_valid
        )

    def choose(self, questions: Sequence[Turns], choices: Sequence[str]) -> list[Reply]:
        settings = {"max_tokens": CHOICE_TOKENS, "logprobs": True, "top_logprobs": 20}
        ask = partial(self._ask_all, settings, choices)
        return self._cache.replies(
            questions,
            settings | {"choices": list(choices)},
            ask,
            lambda reply: bool(shares_of(reply, choices)),
        )

    def _ask_all(
        self, settings: dict[str, Any], choices: Sequence[str], questions: list[Turns]
    ) -> Iterator[dict[int, Reply]]:
        stopped = self.endpoint.stopped
        errors: list[ModelError] = []

        def ask(job: list[Turns]) -> list[Any]:
            try:
                return [self._ask(client, job[0], settings, choices)]
            except ModelError as error:
                # Raised once the replies that are on their way have been stored.
                errors.append(error)
                stopped.set()
                return []

        with self.endpoint.connect() as client:
            jobs = ([question] for question in takewhile(lambda _: not stopped.is_set(), questions))
            try:
                for finished in ThreadPool([ask] * self._concurrency).run(jobs):
                    replies: Sequence[Any] = finished.outputs
                    yield from ({finished.job: reply} for reply in replies)
            finally:
                stopped.set()
        if errors:
            raise errors[0]

    def _ask(
        self,
        client: httpx.Client,
        question: Turns,
        settings: dict[str, Any],
        choices: Sequence[str],
    ) -> Reply:
        messages = [_as_sent(turn) for turn in question]
        body = {"model": self.name, "messages": messages, "temperature": 0, **settings}
        try:
            for room in (0, THINKING_TOKENS)[self._needs_room :]:
                found = self.endpoint.complete(
                    client, body | {"max_tokens": body["max_tokens"] + room}
                )
                choice = found.choices[0]
                reply = Reply(_text(choice), chances=_chances(choice, choices))
                if problem := _refusal(choice) or _prompt_cut(found, question):
                    return Reply(failure=problem)
                is_cut = str(choice.finish_reason).lower() in CUT
                # A choice is a whole answer, however the text goes on.
                if shares_of(reply, choices) or (reply.text and not is_cut):
                    self._needs_room |= bool(room)
                    return reply
        except Unanswered as unanswered:
            return Reply(failure=str(unanswered))
        return Reply(
            failure=f"its reply was cut at {body['max_tokens'] + room:,} tokens"
            if is_cut
            else "its reply was empty"
        )


def _as_sent(turn: Message) -> dict[str, str]:
    """A server rejects a tool's turn that has no call id, so other roles speak as the user."""
    role = turn.role if turn.role in ("system", "assistant") else "user"
    return {"role": role, "content": CONTROL_TOKEN.sub("\\g<0>\N{ZERO WIDTH SPACE}", turn.text)}


def _text(choice: Choice) -> str:
    return without_thinking((choice.message and choice.message.content) or "")


def _refusal(choice: Choice) -> str | None:
    if choice.message and choice.message.refusal:
        return f"it refused: {choice.message.refusal[:200]}"
    is_filtered = any(word in str(choice.finish_reason).lower() for word in FILTERED)
    return "the server's content filter stopped it" if is_filtered else None


def _prompt_cut(found: Completion, question: Turns) -> str | None:
    """Some servers drop what doesn't fit their context, and answer as if nothing had happened."""
    if (read := (found.usage and found.usage.prompt_tokens) or 0) < FEWEST_TO_BELIEVE:
        return None
    pieces = sum(len(PIECE.findall(turn.text)) for turn in question)
    fills_a_context = read > 1000 and abs(read - 2 ** round(math.log2(read))) <= 4
    if read >= (USUAL_TOKENS_A_PIECE if fills_a_context else LEAST_TOKENS_A_PIECE) * pieces:
        return None
    return f"the server cut the question to {read:,} tokens: give it a larger context"


def _chances(choice: Choice, choices: Sequence[str]) -> list[float] | None:
    """The probability of each choice as the reply's first token, where the server tells it."""
    tokens = choice.logprobs and choice.logprobs.content
    if not tokens or tokens[0].token.strip() not in choices or not tokens[0].top_logprobs:
        return None
    chances = dict.fromkeys(choices, 0.0)
    for other in tokens[0].top_logprobs:
        if other.token.strip() in chances and other.logprob is not None:
            chances[other.token.strip()] += math.exp(min(other.logprob, 0))
    return list(chances.values())
