import json

import pytest

from prefmap.judging.rulings import Case, Judging
from prefmap.models.chat.replies import Reply
from prefmap.records import Message, Record


def record(*labels):
    responses = tuple((Message("assistant", f"answer {at}"),) for at in range(len(labels)))
    return Record(0, (Message("user", "question"),), responses, labels)


def wrong(correction=None):
    return {
        "reason": "No.",
        "label_is": "wrong",
        "fault": "factual error",
        "correction": correction,
    }


RIGHT = {"reason": "Yes.", "label_is": "right", "fault": None, "correction": None}
PAIR = record(1, 0)


class Says:
    """A judge with one reply for each order."""

    def __init__(self, *replies):
        self.replies = [reply if isinstance(reply, str) else json.dumps(reply) for reply in replies]

    def write(self, questions, max_tokens, schema, is_valid=None):
        return [Reply(text) for text, _ in zip(self.replies, questions, strict=False)]


def alone(one, other):
    return Says({"first": one}, {"first": other})


def verdict(kind, case, *judges):
    return Judging(kind, [0, 1, 2, 3, 4]).verdicts([case], judges)[0]


@pytest.mark.parametrize(
    ("kind", "labels", "one", "other", "name", "corrected"),
    [
        ("pairs", (1, 0), RIGHT, RIGHT, "right", None),
        ("pairs", (1, 0), wrong(2), wrong(1), "wrong", (0, 1)),
        ("pairs", (1, 0), wrong(2), wrong(None), "wrong", None),
        ("pairs", (1, 0), wrong(2), RIGHT, "unsure", None),
        ("pairs", (1, 0), wrong(2), wrong(2), "unsure", None),
        ("pairs", (1, 0), wrong(7), wrong(7), "unsure", None),
        ("ranked", (2, None, 0, 4), wrong(2), wrong(1), "wrong", (2, None, 4, 0)),
        ("rated", (4,), wrong(1), wrong(1.2), "wrong", (1,)),
        ("rated", (4,), wrong(0), wrong(1), "wrong", None),
        ("rated", (2,), wrong(0), wrong(4), "unsure", None),
        ("rated", (2,), wrong(2), wrong(2), "unsure", None),
        ("rated", (2,), wrong(10), wrong(10), "unsure", None),
        ("instructions", (None,), wrong(3), wrong(None), "wrong", None),
    ],
)
def test_both_orders_make_one_verdict(kind, labels, one, other, name, corrected):
    found = verdict(kind, Case(record(*labels)), alone(one, other))
    assert (found.name, found.labels, found.wrong) == (name, corrected, name == "wrong")


@pytest.mark.parametrize(
    ("own", "partner", "related", "name"),
    [
        (wrong(), RIGHT, True, "wrong"),
        (RIGHT, wrong(), True, "partner_wrong"),
        (wrong(), wrong(), True, "both_wrong"),
        (RIGHT, RIGHT, True, "valid_difference"),
        (RIGHT, RIGHT, False, "unrelated"),
    ],
)
def test_the_five_answers_beside_a_partner(own, partner, related, name):
    orders = [
        {"first": a, "second": b, "related": related} for a, b in ((own, partner), (partner, own))
    ]
    assert verdict("pairs", Case(PAIR, PAIR), Says(*orders)).name == name


def test_a_judge_that_always_blames_the_first_record_is_unsure():
    reply = {"first": wrong(), "second": RIGHT, "related": True}
    assert verdict("pairs", Case(PAIR, PAIR), Says(reply, reply)).doubt == "changed with the order"


@pytest.mark.parametrize(
    "text", ["", "I won't.", "{}", "} {", "[1]", '{"first": {"label_is": "wrong"']
)
def test_nonsense_is_unsure(text):
    assert verdict("pairs", Case(PAIR), Says({"first": wrong(2)}, text)).doubt == "invalid reply"


def test_json_inside_a_fence_is_read():
    text = f"Here:\n```json\n{json.dumps({'first': RIGHT})}\n```"
    assert verdict("pairs", Case(PAIR), Says(text, text)).name == "right"


def test_a_vote_needs_most_of_all_the_judges():
    against, for_it, silent = alone(wrong(2), wrong(1)), alone(RIGHT, RIGHT), Says("", "")
    assert verdict("pairs", Case(PAIR), against, for_it, against).labels == (0, 1)
    assert verdict("pairs", Case(PAIR), for_it, silent, for_it).name == "right"
    assert verdict("pairs", Case(PAIR), against, for_it).doubt == "no majority"
    assert verdict("pairs", Case(PAIR), against, silent, silent).doubt == "no majority"
