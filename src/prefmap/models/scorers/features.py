"""What a language model makes of each response: its hidden states and its likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from prefmap.arrays import Floats
from prefmap.models.engine.requests import Request, Tokens, tokens
from prefmap.records import Record, alternate

if TYPE_CHECKING:
    from prefmap.models.language import LanguageModel

DEPTH = 0.63  # Later layers turn from the text's meaning to its next token.
MAX_TOKENS = 4096


@dataclass(frozen=True)
class Features:
    """A row for each response, flat in record order."""

    states: NDArray[np.float16]  # The mean over the response, then the state at its end.
    likelihood: Floats  # Per token.
    ending: Floats  # The log-probability that the turn ends where it does.
    shortened: int  # Records too long to read whole, which lost their middle.


def read_features(records: Sequence[Record], model: "LanguageModel", scored: bool) -> Features:
    """With `scored` off there is no likelihood, which saves nearly half of the work."""
    layers = model.config.num_hidden_layers
    layer = min(round(DEPTH * layers), layers - 1)
    limit, chat = min(model.window, MAX_TOKENS), model.chat
    requests, shortened = [], 0
    for turns, responses in chat.plain_groups((alternate(r.prompt), r.texts) for r in records):
        prompt = tokens(chat.opening, chat.body(turns))
        endings = [tokens(response, chat.to_user[:1]) for response in responses]
        longest = max(map(len, endings))
        shortened += len(prompt) + longest > limit
        room = min(longest, max(limit - len(prompt), limit // 2))
        prompt = both_ends(prompt, limit - room)
        requests += [Request(prompt, [both_ends(end, room)], (layer,), scored) for end in endings]
    outputs = model.rough_outputs(requests, "Reading responses", np.float16)
    total, ending = outputs[:, :2].T.astype(np.float64) * (1 if scored else np.nan)
    sizes = np.array([len(request.continuations[0]) for request in requests])
    return Features(outputs[:, 2:], total / sizes, ending, shortened)


def both_ends(ids: Tokens, room: int) -> Tokens:
    return ids if len(ids) <= room else tokens(ids[: room // 4], ids[room // 4 - room :])
