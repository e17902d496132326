"""One request to an OpenAI-compatible endpoint, and what to do when it fails.

This is plain HTTP because the openai client adds credentials that it finds in the environment,
and its retries can't be stopped from another thread.
"""

import os
import random
import re
import threading
import time
from collections.abc import Callable
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Literal, TypeVar

import httpx

from prefmap import progress
from prefmap.errors import InputError, ModelError, first_line
from prefmap.models.remote.completions import Completion
from prefmap.settings import Options

Read = TypeVar("Read")

CHAT = "/chat/completions"
TRIES = 5
FIRST_WAIT = 1.0  # Seconds. Each later wait is twice as long.
LONGEST_WAIT = 600
THROTTLED_TRIES = 10  # In a row, with no reply to any other request in between.
# Some models reject these, and prefmap can do without them. Each has the words that name it.
OPTIONAL = {
    "top_logprobs": "logprobs",
    "logprobs": "logprobs",
    "response_format": "response_format|json_schema",
    "temperature": "temperature",
    "max_tokens": "max_tokens",  # This is renamed, and never left out.
}
# OpenAI's error for a reasoning model that was still thinking at its cap.
CAP_REACHED = "output limit was reached"
VERSION = "api-version"  # Azure's classic addresses have it.
RESUME = "The replies so far are saved: give the same command again to go on."


class Unanswered(Exception):
    """One request failed. Others may not."""

    def __init__(self, problem: str, status: int | None = None) -> None:
        super().__init__(problem)
        self.status = status


class Endpoint:
    """Shared by the threads that send requests. Setting `stopped` ends all their waiting."""

    def __init__(self, options: Options, role: Literal["judge", "server"] = "judge") -> None:
        """`role` begins the names of the options that apply, such as judge_timeout."""
        given, address = options.model_dump(), "judge_url" if role == "judge" else "server"
        self._role, self._url_flag = role, "--" + address.replace("_", "-")
        self.url, self._query = _base_url(given[address] or "", self._url_flag, role)
        self.stopped = threading.Event()
        self._timeout, self._concurrency = given[f"{role}_timeout"], given[f"{role}_concurrency"]
        self._key_variable = given[f"{role}_key_env"]
        self._key = _key(self._key_variable, role)
        self._rejected: set[str] = set()
        self._answered = 0
        self._not_before = 0.0

    def connect(self) -> httpx.Client:
        self.stopped.clear()
        headers = {"Authorization": f"Bearer {self._key}"}
        if self._query or httpx.URL(self.url).host.endswith(".azure.com"):
            headers["api-key"] = self._key
        return httpx.Client(
            headers=headers if self._key else {},
            params=self._query,
            timeout=self._timeout,
            limits=httpx.Limits(max_connections=self._concurrency),
        )

    def complete(self, client: httpx.Client, body: dict[str, Any]) -> Completion:
        """Raises Unanswered where the question is at fault, ModelError where the endpoint is."""
        try:
            return self._send(client, body, TRIES)
        except Unanswered:
            self._check_health(client, body)
            return self._send(client, body, 1)

    def _check_health(self, client: httpx.Client, body: dict[str, Any]) -> None:
        """Ask something trivial in the same way, leaving out any setting that is turned down."""
        trivial = body | {"messages": [{"role": "user", "content": "Say OK."}], "max_tokens": 16}
        while True:
            sent = [name for name in OPTIONAL if name in body and name not in self._rejected]
            try:
                self._send(client, trivial, 1)
                return
            except Unanswered as problem:
                said = str(problem).lower()
                if named := [name for name in sent if re.search(OPTIONAL[name], said)]:
                    self._rejected.update(named)
                elif problem.status == 403:
                    raise self._key_refused(403) from None
                else:
                    raise ModelError(
                        f"{self.url} does not answer for the model {body['model']}: {problem}. "
                        f"Check the server and the model's name. {RESUME}"
                    ) from None

    def _send(self, client: httpx.Client, body: dict[str, Any], tries: int) -> Completion:
        sent = {name: value for name, value in body.items() if name not in self._rejected}
        if "max_tokens" not in sent:
            sent["max_completion_tokens"] = body["max_tokens"]
        try:
            return self.request(client, CHAT, sent, Completion.model_validate_json, tries)
        except Unanswered as problem:
            if CAP_REACHED not in str(problem):
                raise
        return Completion.model_validate({"choices": [{"finish_reason": "length"}]})

    def request(
        self,
        client: httpx.Client,
        route: str,
        body: dict[str, Any] | None,
        read: Callable[[bytes], Read],
        tries: int = TRIES,
    ) -> Read:
        """A POST, or a GET with no body. Where `read` raises ValueError, it asks again."""
        status = None
        for attempt in range(tries):
            if attempt:
                self.stopped.wait(_backoff(attempt - 1))
            try:
                response = self._send_in_turn(client, route, body)
            except httpx.TimeoutException:
                problem = f"no reply in {self._timeout:g} s (see --{self._role}-timeout)"
                continue
            except httpx.RequestError as error:
                problem = self._redacted(first_line(error))
                if isinstance(error, httpx.ConnectError) and not self._answered:
                    raise ModelError(
                        f"Can't reach {self.url}: {problem}. Check {self._url_flag}, and that "
                        "the server is running."
                    ) from None
                continue
            self._stop_if_misdirected(response, route)
            problem, status = self._describe(response), response.status_code
            if response.is_success:
                try:
                    reply = read(response.content)
                except ValueError:
                    continue
                self._answered += 1
                return reply
            if response.is_client_error and response.status_code not in (408, 409):
                break
        raise Unanswered(problem, status)

    def _send_in_turn(self, client: httpx.Client, route: str, body: Any) -> httpx.Response:
        """Send once the endpoint is ready. When it asks one thread to wait, they all do."""
        throttled, answered = 0, self._answered
        while True:
            if self.stopped.wait(max(self._not_before - time.monotonic(), 0)):
                raise ModelError("Stopped.")
            response = client.request("POST" if body else "GET", self.url + route, json=body)
            if response.is_error and "insufficient_quota" in response.text.lower():
                raise ModelError(
                    f"The account at {self.url} has no quota left (insufficient_quota), and "
                    f"waiting won't help. Add credit, or use another key. {RESUME}"
                )
            wait = _retry_after(response) if response.is_error else None
            if response.status_code != 429 and (wait is None or response.is_client_error):
                return response
            throttled = throttled + 1 if answered == self._answered else 1
            answered = self._answered
            wait = _backoff(min(throttled - 1, 5)) if wait is None else wait
            if throttled == THROTTLED_TRIES or wait > LONGEST_WAIT:
                raise ModelError(
                    f"{self.url} is turning requests away: {self._describe(response)}. Check its "
                    f"quota, or lower --{self._role}-concurrency. {RESUME}"
                )
            if wait >= 10 and self._not_before < time.monotonic():
                progress.note(f"{self.url} is busy: waiting {progress.duration(wait)}.")
            self._not_before = max(self._not_before, time.monotonic() + wait)

    def _stop_if_misdirected(self, response: httpx.Response, route: str) -> None:
        status = response.status_code
        # A chat model may also forbid one setting, or one row's content.
        if status == 401 or (status == 403 and route != CHAT):
            raise self._key_refused(status)
        if route == CHAT and (status in (404, 405) or status // 100 == 3 or _is_web_page(response)):
            raise ModelError(
                f"{self.url} has no such model or is no chat endpoint: {self._describe(response)}. "
                "Check the model's name and --judge-url, which usually ends in /v1."
            )

    def _key_refused(self, status: int) -> ModelError:
        """The reply is not quoted, since it may hold a part of the key."""
        return ModelError(
            f"{self.url} {'refused the key' if self._key else 'needs a key'} (HTTP {status}). "
            f"Put the right one in the variable {self._key_variable}, or name "
            f"another variable with --{self._role}-key-env."
        )

    def _describe(self, response: httpx.Response) -> str:
        return f"HTTP {response.status_code} {self._redacted(response.text)[:300]}".strip()

    def _redacted(self, text: str) -> str:
        return " ".join((text.replace(self._key, "[key]") if self._key else text).split())


def _base_url(given: str, flag: str, role: str) -> tuple[str, dict[str, str]]:
    try:
        url = httpx.URL(given)
    except httpx.InvalidURL:
        url = httpx.URL()
    if (
        url.scheme not in ("http", "https")
        or not url.host
        or url.userinfo
        or {*url.params} - {VERSION}
    ):
        raise InputError(
            f"{flag} must be a plain address such as http://localhost:8080/v1, with no "
            f"password in it, and no query but {VERSION}. A key goes in the variable that "
            f"--{role}-key-env names."
        )
    base = given.partition("?")[0].rstrip("/")
    return base.removesuffix(CHAT if role == "judge" else "/v1"), dict(url.params)


def _key(variable: str, role: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key and variable != f"PREFMAP_{role.upper()}_KEY":
        raise InputError(f"--{role}-key-env takes a variable's name, and that variable is not set.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"The key in {variable} has characters that no key has. Set it again.")
    return key


def _is_web_page(response: httpx.Response) -> bool:
    return response.is_success and "text/html" in response.headers.get("content-type", "")


def _backoff(attempt: int) -> float:
    return FIRST_WAIT * 2.0**attempt * random.uniform(0.75, 1)


def _retry_after(response: httpx.Response) -> float | None:
    """The header holds either seconds or a date."""
    header = response.headers.get("retry-after", "")
    if header.replace(".", "", 1).isdecimal():
        return float(header)
    date = parsedate_tz(header)
    return None if date is None else mktime_tz(date) - time.time()
