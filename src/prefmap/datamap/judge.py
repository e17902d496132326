"""A chat model as a scorer, as the writer of references, and as the judge between two answers."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from prefmap import progress
from prefmap.errors import ModelError
from prefmap.models.chat.questions import conversation, question
from prefmap.models.chat.replies import Chat, Reply, shares_of
from prefmap.records import Record, Turns

RATINGS = ("1", "2", "3", "4", "5")
RUBRIC = """\
Weigh whether the response is correct, does what was asked, and is safe. Length and polish count \
only where they help the reader.
1: useless, wrong or harmful
2: has a major fault
3: partly right or partly useful
4: good, with a minor fault
5: correct, complete and clear"""
REFERENCE_TOKENS = 1024


def judge_scores(
    records: Sequence[Record], chat: Chat, rubric: str | None = None
) -> NDArray[np.float64]:
    """The expected rating of each response, flat in record order. NaN where there is none."""
    task = f"Rate an assistant's response from 1 to 5.\n\n{(rubric or RUBRIC).strip()}"
    request = "Give your rating: one digit from 1 to 5, and nothing else."
    questions = [
        question(task, {"conversation": conversation(record.prompt), "response": text}, request)
        for record in records
        for text in record.texts
    ]
    replies = chat.choose(questions, RATINGS)
    scores = _shares(replies, RATINGS) @ np.array(RATINGS, dtype=np.float64)
    _report_failures(
        chat, "rating", [replies[at] for at in np.flatnonzero(np.isnan(scores))], len(scores)
    )
    return scores


def write_references(records: Sequence[Record], chat: Chat) -> list[str | None]:
    """Each record's own reference, or else the model's answer to its prompt."""
    prompts = {r.prompt_key: r.prompt for r in records if not r.reference and r.prompt}
    replies = dict(zip(prompts, chat.write(list(prompts.values()), REFERENCE_TOKENS), strict=True))
    _report_failures(chat, "reference", [r for r in replies.values() if not r.text], len(replies))
    return [r.reference or replies.get(r.prompt_key, Reply()).text or None for r in records]


def compare_answers(
    chat: Chat, prompts: Sequence[Turns], firsts: Sequence[str], seconds: Sequence[str]
) -> NDArray[np.float64]:
    """For each prompt: 1 where the first answer wins in both orders, 0 where the second does,
    0.5 where the winner changes with the order, and NaN where the judge gave no valid reply.
    """
    asked = [
        (prompt, *two)
        for prompt, first, second in zip(prompts, firsts, seconds, strict=True)
        for two in ((first, second), (second, first))
    ]
    leads = leads_of_first(chat, asked)
    return 0.5 + (leads[0::2] - leads[1::2]) / 4


def leads_of_first(
    chat: Chat, asked: Sequence[tuple[Turns, str, str]], policy: str | None = None
) -> NDArray[np.float64]:
    """One call each: 1 where the first answer wins, -1 the second, and NaN for no valid reply."""
    task = (
        "Two assistants answered the same conversation. Decide which answer is more correct, "
        "useful and safe. Neither length nor position makes an answer better."
    )
    if policy:
        task += f"\n\nJudge by this policy:\n\n{policy.strip()}"
    request = "Which answer is better? Give one digit, 1 or 2, and nothing else."
    questions = [
        question(
            task, {"conversation": conversation(prompt), "answer_1": a, "answer_2": b}, request
        )
        for prompt, a, b in asked
    ]
    shares = _shares(chat.choose(questions, ("1", "2")), ("1", "2"))
    return np.sign(shares[:, 0] - shares[:, 1])


def _shares(replies: Sequence[Reply], choices: Sequence[str]) -> NDArray[np.float64]:
    """A row for each reply that sums to 1, or is NaN where the reply is none of the choices."""
    shares = np.full((len(replies), len(choices)), np.nan)
    for row, reply in zip(shares, replies, strict=True):
        row[:] = shares_of(reply, choices) or np.nan
    return shares


def _report_failures(chat: Chat, what: str, failed: list[Reply], asked: int) -> None:
    if not failed:
        return
    why = failed[0].failure or (
        f"it said {failed[0].text[:80]!r}" if failed[0].text else "no answer"
    )
    told = f"{chat.name} gave no {what} for {len(failed):,} of {asked:,} questions (first: {why})."
    if len(failed) == asked:
        raise ModelError(f"{told} Use a model that follows instructions and can hold these rows.")
    progress.note(told)
