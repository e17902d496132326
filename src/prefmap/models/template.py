"""Conversations as token ids in a model's own chat format, with the data's text kept as text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from jinja2 import TemplateError
from tokenizers import Tokenizer

from prefmap.records import Message, Turns, alternate

ROWS_AT_ONCE = 1024
SLOT = "PREFMAPSLOT"
# For a model with no chat template.
PLAIN_FRAME = "User: ", "\n\nAssistant:\n", "\n\nUser: "


class Template:
    """A conversation is `opening`, a user's text, `to_assistant`, a reply, `to_user`, and so on.

    Each piece is tokenized alone. So a text has the same ids wherever it stands, no token spans a
    join, and a question with its answer is a prefix of any conversation that starts with them.
    """

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._plain = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._plain.no_truncation()
        self._plain.no_padding()
        self._plain.encode_special_tokens = True
        controls = [t.content for t in self._plain.get_added_tokens_decoder().values() if t.special]
        self._control = re.compile("|".join(map(re.escape, controls)) or "(?!)")
        self.opening, self.to_assistant, self.to_user = map(self._marked_up, self._frame())
        if not tokenizer.chat_template and tokenizer.bos_token_id is not None:
            self.opening.insert(0, tokenizer.bos_token_id)

    def plain(self, text: str) -> list[int]:
        """A control token's name is split like any other text, so it ends no turn."""
        return self.plain_batch([text])[0]

    def plain_batch(self, texts: Sequence[str]) -> list[list[int]]:
        return [e.ids for e in self._plain.encode_batch_fast(texts, add_special_tokens=False)]

    def plain_groups(
        self, rows: Iterable[Sequence[Sequence[str]]]
    ) -> Iterator[list[list[list[int]]]]:
        """Each row's groups of texts as ids. Many rows go to the tokenizer at once, for speed."""
        waiting = iter(rows)
        while some := list(islice(waiting, ROWS_AT_ONCE)):
            ids = iter(self.plain_batch([text for row in some for group in row for text in group]))
            yield from ([list(islice(ids, len(group))) for group in row] for row in some)

    def body(self, texts: Sequence[list[int]]) -> list[int]:
        """From the first user text up to where the next reply starts, for `alternate` texts."""
        ids: list[int] = []
        for index, text in enumerate(texts if len(texts) % 2 else [*texts, []]):
            ids += text + (self.to_user if index % 2 else self.to_assistant)
        return ids

    def encode(self, turns: Turns) -> list[int]:
        """A whole prompt, up to where the reply starts."""
        return self.opening + self.body(self.plain_batch(alternate(turns)))

    def exact(self, turns: Turns, takes_system: bool = True) -> list[int]:
        """A finished conversation just as the template writes it, as a reward model expects."""
        if not self._tokenizer.chat_template:
            *asked, reply = alternate(turns)
            pair = [
                self._plain.encode(t, add_special_tokens=False) for t in ("\n\n".join(asked), reply)
            ]
            return list(self._plain.post_process(pair[0], pair[1]).ids)
        if not takes_system and any(turn.role == "system" for turn in turns):
            turns = _user_first(alternate(turns))
        try:
            return self._exact(turns)
        except TemplateError:  # It refuses a system turn, or this order of roles.
            return self._exact(_user_first(alternate(turns)))

    def _exact(self, turns: Turns) -> list[int]:
        if not any(self._control.search(turn.text) for turn in turns):
            return self._marked_up(self._render(turns))
        frame = self._render(tuple(Message(turn.role, SLOT) for turn in turns)).split(SLOT)
        ids = self._marked_up(frame[0])
        for turn, after in zip(turns, frame[1:], strict=False):
            ids += self.plain(turn.text) + self._marked_up(after)
        return ids

    def _frame(self) -> tuple[str, str, str]:
        if not self._tokenizer.chat_template:
            return PLAIN_FRAME
        turns = _user_first([SLOT] * 3)
        opening, _, to_user, to_assistant = self._render(turns, ask=True).split(SLOT)
        if "<think>" in to_assistant and "</think>" not in to_assistant:
            # A reply brings its own thinking, or has none: either way it can't start inside one.
            to_assistant = to_assistant.partition("<think>")[0]
        return opening, to_assistant, to_user

    def _render(self, turns: Turns, ask: bool = False) -> str:
        messages = [{"role": turn.role, "content": turn.text} for turn in turns]
        # Some templates write today's date, which would change every cache key overnight.
        fixed = {"enable_thinking": False, "date_string": "1 Jan 2025"}
        render = self._tokenizer.apply_chat_template
        return str(render(messages, tokenize=False, add_generation_prompt=ask, **fixed))

    def _marked_up(self, text: str) -> list[int]:
        """The template writes any BOS itself, so the tokenizer adds none."""
        return list(self._tokenizer(text, add_special_tokens=False)["input_ids"])


def _user_first(texts: list[str]) -> Turns:
    return tuple(Message(("user", "assistant")[at % 2], text) for at, text in enumerate(texts))
