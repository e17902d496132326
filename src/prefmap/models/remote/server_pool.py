"""A vLLM or SGLang server as a pool: what it can do, found by trying, and jobs sent to it."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import httpx
import numpy as np
from pydantic import BaseModel, Field, ValidationError

from prefmap.errors import ModelError
from prefmap.models.engine.requests import Request, tokens
from prefmap.models.jobs import Finished, ThreadPool, Vector
from prefmap.models.remote.endpoint import RESUME, Endpoint, Unanswered
from prefmap.models.remote.routes import DIALECTS, SGLANG, Dialect, Route
from prefmap.settings import ClusterOptions

# Ids that any vocabulary has. They make no sense, so that even related models score them apart.
PROBE = [300 + at * 389 % 700 for at in range(49)]
SAME_MODEL = 0.05  # The median gap in a token's log-probability that 16-bit rounding may cause.
SAME_TOKEN = 0.5  # The like for a single token.
VLLM_MINUS_INFINITY = -9999


class Card(BaseModel):
    id: str
    root: str | None = None  # What the server loaded, where it goes by another name.
    parent: str | None = None  # Set for an adapter.
    max_model_len: int | None = None


class Cards(BaseModel):
    data: list[Card] = Field(min_length=1)


def same_model(first: Vector, second: Vector) -> bool:
    return bool(np.median(np.abs(first - second)) <= SAME_MODEL)


class ServerPool:
    """`fingerprint` is the served model's scores for PROBE. Starting sends none of the data."""

    def __init__(self, options: ClusterOptions) -> None:
        self.lanes = options.server_concurrency
        self.way: str | None = None
        self._endpoint = Endpoint(options, "server")
        self.url = self._endpoint.url
        with self._endpoint.connect() as client:
            self.cards = self._cards(client)
            self.dialect, self.fingerprint = self._first_dialect(client)
            self._names_options = self._can_name_options(client)
            self.window = self._window(client)

    def tokenize(self, text: str) -> list[int] | None:
        """None where the server has no tokenizer, or doesn't offer it."""
        with self._endpoint.connect() as client, suppress(Unanswered, LookupError, TypeError):
            body = {"prompt": text, "add_special_tokens": False}
            return list(self._ask(client, "/tokenize", body)["tokens"])
        return None

    def run(self, jobs: Iterable[list[Request]]) -> Iterator[Finished]:
        with self._endpoint.connect() as client:
            try:
                yield from ThreadPool([partial(self._score_job, client)] * self.lanes).run(jobs)
            except Unanswered as problem:
                raise ModelError(f"{self.url} gave no scores: {problem}. {RESUME}") from None
            finally:
                self._endpoint.stopped.set()

    def _score_job(self, client: httpx.Client, requests: list[Request]) -> list[Vector]:
        """One by one in prefix order: requests in flight together would each miss the cache."""
        outputs = [self._score(client, request) for request in requests]
        if not same_model(self._fingerprint(client, self.dialect), self.fingerprint):
            raise ModelError(
                f"The model at {self.url} changed during the run. Its new scores were not kept. "
                "Serve one model throughout, and give the same command again."
            )
        return outputs

    def _score(self, client: httpx.Client, request: Request) -> Vector:
        context = tokens(request.context).tolist()
        endings = [tokens(ending).tolist() for ending in request.continuations]
        if self._names_options and all(len(ending) == 1 for ending in endings):
            return self._read(client, self.dialect.options, context, [own for (own,) in endings])
        each = [self._read(client, self.dialect.ending, context, ending) for ending in endings]
        return np.array([own.sum(dtype=np.float64) for own in each], np.float32)

    def _read(
        self, client: httpx.Client, route: Route, context: list[int], wanted: list[int]
    ) -> Vector:
        try:
            found = np.array(route(partial(self._ask, client), context, wanted), np.float32)
        except (LookupError, TypeError, ValueError):
            raise Unanswered("its reply lacks the log-probabilities of the given tokens") from None
        if not ((found > VLLM_MINUS_INFINITY) & (found <= 1e-3)).all():
            raise Unanswered("its reply holds numbers that are no finite log-probabilities")
        return found

    def _ask(self, client: httpx.Client, route: str, body: dict[str, Any]) -> Any:
        # SGLang's own route takes no model's name.
        named = {} if route == "/generate" else {"model": self.cards[0].id}
        return self._endpoint.request(client, route, body | named, json.loads)

    def _cards(self, client: httpx.Client) -> list[Card]:
        try:
            listed = self._endpoint.request(client, "/v1/models", None, bytes, tries=1)
            cards = Cards.model_validate_json(listed).data
        except (Unanswered, ValidationError) as problem:
            why = problem if isinstance(problem, Unanswered) else "the reply is no such list"
            raise ModelError(
                f"{self.url}/v1/models lists no model: {why}. Give --server the address of a "
                "vLLM or SGLang that has finished loading, such as http://localhost:8000."
            ) from None
        return [card for card in cards if card.parent is None] or cards

    def _first_dialect(self, client: httpx.Client) -> tuple[Dialect, Vector]:
        problems = []
        for dialect in DIALECTS:
            try:
                return dialect, self._fingerprint(client, dialect)
            except Unanswered as problem:
                problems.append(str(problem))
        telling = next((own for own in problems if not own.startswith("HTTP 404")), problems[0])
        raise ModelError(
            f"{self.url} can't score a prompt's tokens: {telling}. --server needs vLLM or SGLang. "
            "llama.cpp, Ollama and hosted chat APIs can only judge (--judge-url). None of the "
            "data was sent."
        )

    def _fingerprint(self, client: httpx.Client, dialect: Dialect) -> Vector:
        return self._read(client, dialect.ending, PROBE[:1], PROBE[1:])

    def _can_name_options(self, client: httpx.Client) -> bool:
        """An older server ignores the request for named tokens, and some rescale their scores."""
        with suppress(Unanswered):
            found = self._read(client, self.dialect.options, PROBE[:-1], [PROBE[-1], PROBE[0]])
            return bool(abs(found[0] - self.fingerprint[-1]) <= SAME_TOKEN)
        return False

    def _window(self, client: httpx.Client) -> int | None:
        """The longest prompt that leaves room for the one token that a request must generate."""
        limits = [self.cards[0].max_model_len]
        if self.dialect == SGLANG:  # Its memory may allow less than its model does.
            with suppress(Unanswered, LookupError, TypeError):
                info = self._endpoint.request(client, "/server_info", None, json.loads)
                limits.append(info["max_req_input_len"])
        return min((limit - 1 for limit in limits if limit), default=None)
