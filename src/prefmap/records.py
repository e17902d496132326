"""The one shape that every input row is read into."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

# pairs: two responses, one preferred. ranked: several labelled responses in a row.
# rated: one labelled response in a row. instructions: no labels.
Kind = Literal["pairs", "ranked", "rated", "instructions"]


@dataclass(frozen=True, slots=True)
class Message:
    role: str
    content: str
    # The message's other fields as they came, such as tool_calls or reasoning_content.
    details: Mapping[str, Any] | None = None

    @property
    def text(self) -> str:
        """What a model or a person reads: any reasoning, the content, then any tool calls."""
        if not self.details:
            return self.content
        reasoning = self.details.get("reasoning_content") or self.details.get("thinking")
        calls = self.details.get("tool_calls") or self.details.get("function_call")
        parts = (
            reasoning and f"<think>{reasoning}</think>",
            self.content,
            calls and json.dumps(calls, ensure_ascii=False, sort_keys=True),
        )
        return "\n".join(part for part in parts if part)


Turns = tuple[Message, ...]
Labels = tuple[float | None, ...]


class Vote(NamedTuple):
    rater: str
    lean: float  # From 1, wholly for the first response, through 0 to -1.
    turned: bool = False  # Whether the rater was shown the second response first.


class Scale(NamedTuple):
    """The labels that the data has. Those that are all 0 or 1 are taken for false and true."""

    lowest: float
    highest: float
    is_whole: bool

    @classmethod
    def of(cls, records: Iterable["Record"]) -> "Scale":
        labels = {own for record in records for own in record.labels if own is not None}
        labels |= {0, 1} if labels <= {0, 1} else set()
        return cls(min(labels), max(labels), not any(own % 1 for own in labels))

    def holds(self, label: float) -> bool:
        """Labels that are all the same show no range."""
        is_inside = self.lowest <= label <= self.highest or self.lowest == self.highest
        return is_inside and not (self.is_whole and label % 1)

    def __str__(self) -> str:
        number = "a whole number" if self.is_whole else "a number"
        if self.lowest == self.highest:
            return number
        return f"{number} from {self.lowest:g} (worst) to {self.highest:g} (best)"


def bare(text: str) -> str:
    """A response as it is compared. One space at an end is chance, but an indent is content."""
    if not (text[:1].isspace() or text[-1:].isspace()):
        return text
    text = (
        text.removesuffix("\r\n")
        if text.endswith("\r\n")
        else text[: len(text) - text[-1].isspace()]
    )
    return text[text[:1] in " \n" :] if text.strip() else ""


def transcript(turns: Turns) -> str:
    """Turns as one text, with the speakers named where there is more than one turn."""
    if len(turns) == 1:
        return turns[0].text
    return "\n\n".join(f"{turn.role.capitalize()}: {turn.text}" for turn in turns)


def alternate(turns: Turns) -> list[str]:
    """Texts that go user, assistant, user, as every template allows. Other roles are named."""
    texts: list[str] = []
    for turn in turns:
        named = turn.role not in ("user", "assistant")
        text = f"{turn.role.capitalize()}: {turn.text}" if named else turn.text
        if (turn.role == "assistant") == (len(texts) % 2 == 1):
            texts.append(text)
        elif texts:
            texts[-1] += f"\n\n{text}"
        else:
            texts += ["", text]
    return texts


def response_text(response: Turns) -> str:
    """A response's text. Most are one turn; any later turns are named by their speaker."""
    if len(response) == 1:
        return response[0].text
    later = (f"\n\n{turn.role.capitalize()}: {turn.text}" for turn in response[1:])
    return response[0].text + "".join(later) if response else ""


def digest(*parts: object) -> str:
    """A stable name for JSON-like values."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


@dataclass(frozen=True, slots=True)
class Record:
    """One input row. A higher label is better; a chosen/rejected pair has labels 1 and 0."""

    row: int
    prompt: Turns
    responses: tuple[Turns, ...]
    labels: Labels  # One for each response; None where it has no label.
    reference: str | None = None
    # The row's other columns that hold a scalar or a list of numbers, such as its source.
    columns: Mapping[str, Any] = field(default_factory=dict)
    # Hashes, each empty for none: of its tools, of its images or other media, and of any unread
    # text in which alone it differs from another row.
    tools: str = ""
    media: str = ""
    variant: str = ""
    votes: tuple[Vote, ...] = ()
    strength: float | None = None  # From 0 to 1, where the data says how clear its preference is.

    @property
    def texts(self) -> list[str]:
        return [response_text(response) for response in self.responses]

    @property
    def asked(self) -> tuple[tuple[str, str], ...]:
        """All that a model is given. Rows have the same prompt exactly where this is equal."""
        turns = tuple([(turn.role, turn.text) for turn in self.prompt])
        return turns + self.beside_text

    @property
    def beside_text(self) -> tuple[tuple[str, str], ...]:
        if not (self.tools or self.media or self.variant):
            return ()
        return ("tools", self.tools), ("media", self.media), ("variant", self.variant)

    @property
    def comparison(self) -> tuple[object, ...]:
        """Equal for the same responses to the same prompt, whatever their order and labels."""
        return self.asked, *sorted(self.texts)

    @property
    def prompt_key(self) -> str:
        return digest(self.asked)

    @property
    def key(self) -> str:
        """Names the content, wherever the row stands. Exact duplicates share a key."""
        return digest(self.asked, self.texts, self.labels)

    @property
    def best_and_worst(self) -> tuple[int, int] | None:
        """The first responses with the highest and lowest label, unless no two labels differ."""
        known = [label for label in self.labels if label is not None]
        if len(set(known)) < 2:
            return None
        return self.labels.index(max(known)), self.labels.index(min(known))

    def flipped(self) -> "Record":
        """The same row with the labels of its best and worst response exchanged."""
        if (ends := self.best_and_worst) is None:
            return self
        best, worst = ends
        labels = list(self.labels)
        labels[best], labels[worst] = labels[worst], labels[best]
        return replace(self, labels=tuple(labels))
