"""Pairs that a trainer's length limit would spoil."""

from collections.abc import Iterator, Sequence
from itertools import islice

from prefmap.checks.structure import Failing
from prefmap.checks.tokens import TrainerTokenizer
from prefmap.data.messages import common_length
from prefmap.data.pairs import RESPONSES_CHECKED, each_pair, examples
from prefmap.progress import bar
from prefmap.records import Record, Turns

ITEMS_PER_BATCH = 256
CUTS = "cut_empty", "cut_identical", "cut_question"


def find_cuts(records: Sequence[Record], tokenizer: TrainerTokenizer, limit: int) -> Failing:
    pairs = list(each_pair(records, most=RESPONSES_CHECKED))
    paired = {row for pair in pairs for row in pair.rows}
    singles = examples((r for r in records if r.row not in paired), labelled=False)
    items: list[tuple[Turns, tuple[Turns, ...], tuple[int, ...]]]
    items = [(pair.prompt, (pair.chosen, pair.rejected), pair.rows) for pair in pairs]
    items += [(single.prompt, (single.response,), single.rows) for single in singles]
    found: Failing = {name: {} for name in CUTS}
    with bar("Counting tokens", len(items)) as advance:
        for start in range(0, len(items), ITEMS_PER_BATCH):
            batch = items[start : start + ITEMS_PER_BATCH]
            conversations = [
                (prompt + response, not response)
                for prompt, responses, _ in batch
                for response in ((), *responses)
            ]
            encoded = iter(tokenizer.encode(conversations))
            for _, responses, rows in batch:
                for name in _faults(next(encoded), list(islice(encoded, len(responses))), limit):
                    found[name] |= dict.fromkeys(rows, ())
            advance(len(batch))
    return found


def _faults(prompt: list[int], wholes: list[list[int]], limit: int) -> Iterator[str]:
    if max(map(len, wholes)) <= limit:
        return
    # As in TRL, the response begins where the prompt's tokens stop matching.
    prompt_length = common_length([prompt, *wholes])
    if prompt_length >= limit:
        yield "cut_empty"
    elif len(wholes) == 2 and wholes[0][:limit] == wholes[1][:limit]:
        yield "cut_identical"
    if max(map(len, wholes)) - prompt_length >= limit:
        yield "cut_question"
