"""What prefmap asks of a chat model, wherever that model runs."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import orjson

from prefmap import progress
from prefmap.models.memo import Memo
from prefmap.models.usage import Usage
from prefmap.records import Turns, digest
from prefmap.store.cache import Cache

CHARACTERS_PER_TOKEN = 4
# With less than this on all the choices together, the model was about to say something else.
MIN_CHANCE = 0.25
BARE_ANSWER = re.compile(r"(?:[*\[:\s]|rating|score|answer)*(\d)(?:\s*/\s*5)?[.*\]\s]*", re.I)
THINKING = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Reply:
    text: str = ""
    failure: str | None = None  # Why there is no whole answer.
    chances: Sequence[float] | None = None  # From `choose`: each choice's probability.


IsValid = Callable[[Reply], bool]  # Only such replies are cached, so a rerun asks the others again.


def has_text(reply: Reply) -> bool:
    return bool(reply.text)


def shares_of(reply: Reply, choices: Sequence[str]) -> list[float] | None:
    """Each choice's share of a reply from `choose`. None where it is none of them."""
    if reply.chances and (total := sum(reply.chances)) >= MIN_CHANCE:
        return [own / total for own in reply.chances]
    if (bare := BARE_ANSWER.fullmatch(reply.text)) and bare[1] in choices:
        return [float(choice == bare[1]) for choice in choices]
    return None


class Chat(Protocol):
    name: str

    def write(
        self,
        questions: Sequence[Turns],
        max_tokens: int,
        schema: dict[str, Any] | None = None,
        is_valid: IsValid = has_text,
    ) -> list[Reply]:
        """The likeliest reply to each question. A model may ignore the JSON schema."""

    def choose(self, questions: Sequence[Turns], choices: Sequence[str]) -> list[Reply]:
        """For one-token answers: each reply has `chances`, or failing that only its `text`."""


def without_thinking(text: str) -> str:
    return THINKING.sub("", text).strip()


@dataclass(frozen=True)
class ReplyCache:
    """Asks each distinct question once, and stores each reply as it arrives."""

    cache: Cache
    usage: Usage
    name: str
    identity: str

    def replies(
        self,
        questions: Sequence[Turns],
        settings: dict[str, Any],
        ask: Callable[[list[Turns]], Iterable[dict[int, Reply]]],
        is_valid: IsValid,
    ) -> list[Reply]:
        """`ask` yields replies as they become ready, by their question's position."""
        memo = Memo(self.cache, self.usage, digest(self.identity, settings), _to_bytes)
        found, missing, repeats = memo.look_up(dict(enumerate(questions)))
        known = {at: Reply(**orjson.loads(stored)) for at, stored in found.items()}
        if unfit := [
            at for at, reply in known.items() if not is_valid(reply)
        ]:  # From an earlier release.
            missing, known = missing + unfit, {at: known[at] for at in known.keys() - unfit}
        if new := [questions[at] for at in missing]:
            self._announce(new, len(known), settings["max_tokens"])
            with progress.bar(f"Asking {self.name}", len(new)) as advance:
                for ready in ask(new):
                    memo.store(
                        (memo.key(new[position]), orjson.dumps(reply))
                        for position, reply in ready.items()
                        if not reply.failure and is_valid(reply)
                    )
                    known |= {missing[position]: reply for position, reply in ready.items()}
                    advance(len(ready))
        return [known[repeats.get(at, at)] for at in range(len(questions))]

    def _announce(self, questions: list[Turns], cached: int, max_tokens: int) -> None:
        characters = sum(len(turn.text) for question in questions for turn in question)
        progress.note(
            f"Questions for {self.name}: {len(questions):,} new, {cached:,} cached. About "
            f"{characters // CHARACTERS_PER_TOKEN:,} tokens in, and up to "
            f"{max_tokens * len(questions):,} out."
        )


def _to_bytes(question: Turns) -> bytes:
    return orjson.dumps([(turn.role, turn.text) for turn in question])
