import math
import socket
import threading
import time
from collections import Counter
from email.utils import formatdate

import pytest

from prefmap.errors import InputError, ModelError
from prefmap.models.chat.served import ServedChat
from prefmap.models.usage import Usage
from prefmap.records import Message
from prefmap.settings import JudgeOptions
from prefmap.store.cache import Cache
from tests.servers import Raw, completion

NUMBERS = [str(number) for number in range(12)]


def said(body):
    return body["messages"][-1]["content"]


@pytest.fixture
def server(scripted_server):
    scripted_server.script = said
    return scripted_server


@pytest.fixture
def chat(server, tmp_path):
    with Cache.open(tmp_path / "cache") as cache:

        def open_chat(name="m", **options):
            return ServedChat(
                name, JudgeOptions(**{"judge_url": server.url} | options), cache, Usage()
            )

        yield open_chat


def ask(chat, texts, **settings):
    return chat.write([(Message("user", text),) for text in texts], 50, **settings)


def texts(replies):
    return [reply.text for reply in replies]


def test_each_distinct_question_is_asked_once_for_each_model(chat, server, capsys):
    assert texts(ask(chat(), NUMBERS * 2)) == NUMBERS * 2
    assert "12 new, 0 cached" in capsys.readouterr().err
    assert texts(ask(chat(), NUMBERS)) == NUMBERS
    assert len(server.bodies) == 12
    ask(chat("other"), NUMBERS)
    assert len(server.bodies) == 24


def test_requests_run_together_up_to_the_limit(chat, server):
    together, room = threading.Barrier(3, timeout=20), threading.Semaphore(3)

    def script(body):
        if not room.acquire(blocking=False):
            return "too many"
        together.wait()
        room.release()
        return said(body)

    server.script = script
    assert texts(ask(chat(judge_concurrency=3), NUMBERS)) == NUMBERS


@pytest.mark.parametrize(
    "fault", [Raw(429), Raw(500), Raw(408), Raw(0), Raw(200, '{"choi'), "slow"]
)
def test_passing_faults_lose_nothing(chat, server, fault):
    asked = Counter()

    def script(body):
        asked[said(body)] += 1
        if asked[said(body)] > 2:
            return said(body)
        return (time.sleep(0.6) or "late") if fault == "slow" else fault

    server.script = script
    assert (
        texts(ask(chat(judge_timeout=0.3 if fault == "slow" else 60), NUMBERS[:4])) == NUMBERS[:4]
    )


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_respected(chat, server, as_date):
    ready = math.ceil(time.time()) + 0.0 if as_date else time.time() + 0.3
    header = {"Retry-After": formatdate(ready, usegmt=True) if as_date else "0.3"}
    server.script = lambda body: "OK" if time.time() >= ready else Raw(429, headers=header)
    assert texts(ask(chat(), ["a"])) == ["OK"]
    assert len(server.bodies) <= 2


@pytest.mark.parametrize(
    "outage", [Raw(503), Raw(0), Raw(429), Raw(429, "", {"Retry-After": 9999})]
)
def test_an_outage_stops_the_work_and_a_second_run_repeats_nothing(chat, server, outage):
    server.script = lambda body: said(body) if said(body) in NUMBERS[:5] else outage
    with pytest.raises(ModelError, match="same command again"):
        ask(chat(judge_concurrency=1), NUMBERS)
    server.script, server.bodies = said, []
    assert texts(ask(chat(), NUMBERS)) == NUMBERS
    assert {said(body) for body in server.bodies} == set(NUMBERS[5:])


def test_a_reply_on_its_way_when_another_request_stops_the_work_is_kept(chat, server):
    both = threading.Barrier(2, timeout=20)

    def script(body):
        both.wait()
        return Raw(401) if said(body) == "0" else (time.sleep(0.2) or "paid for")

    server.script = script
    with pytest.raises(ModelError):
        ask(chat(), ["0", "1"])
    assert texts(ask(chat(), ["1"])) == ["paid for"]
    assert len(server.bodies) == 2


@pytest.mark.parametrize("status", [400, 500])
def test_a_question_that_always_fails_blocks_no_other_and_is_asked_again(chat, server, status):
    server.script = lambda body: Raw(status, "too long") if said(body) == "1" else said(body)
    replies = ask(chat(), NUMBERS[:3])
    assert texts(replies) == ["0", "", "2"]
    assert replies[1].failure == f"HTTP {status} too long"
    server.script = said
    assert texts(ask(chat(), NUMBERS[:3])) == NUMBERS[:3]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Raw(401, "bad key sk-secret"), "refused the key"),
        (Raw(403, "bad key sk-secret"), "refused the key"),
        (Raw(404, "no model for sk-secret"), "no such model"),
        (Raw(400, "unknown model for sk-secret"), "unknown model"),
        (Raw(307, "", {"Location": "/elsewhere"}), "no chat endpoint"),
        (Raw(200, "<p>Log in", {"Content-Type": "text/html"}), "no chat endpoint"),
    ],
)
def test_a_wrong_key_or_model_stops_at_once(chat, server, monkeypatch, reply, message):
    monkeypatch.setenv("PREFMAP_JUDGE_KEY", "sk-secret\n")
    server.script = lambda body: reply
    with pytest.raises(ModelError, match=message) as stop:
        ask(chat(judge_concurrency=1), NUMBERS)
    assert len(server.bodies) <= 2
    assert "sk-secret" not in str(stop.value)
    assert server.headers[0]["Authorization"] == "Bearer sk-secret"


def test_a_closed_port_stops_at_once(chat):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(ModelError, match="Can't reach"):
            ask(chat(judge_url=f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"), NUMBERS)


def test_a_bad_address_or_key_variable_is_refused_without_being_repeated(chat, server, monkeypatch):
    monkeypatch.setenv("BROKEN", "secret\nsecret")
    urls = ["", "secret:1/v1", server.url.replace("//", "//me:secret@"), server.url + "?key=secret"]
    names = [{"judge_key_env": name} for name in ("sk-secret", "BROKEN")]
    for options in [{"judge_url": url} for url in urls] + names:
        with pytest.raises(InputError) as stop:
            chat(**options)
        assert "secret" not in str(stop.value)


def test_no_ambient_credential_is_sent(chat, server, monkeypatch):
    monkeypatch.delenv("PREFMAP_JUDGE_KEY", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "ambient")
    ask(chat(), ["a"])
    ask(chat(judge_key_env="OPENAI_API_KEY"), ["b"])
    assert [sent.get("Authorization") for sent in server.headers] == [None, "Bearer ambient"]


def test_settings_that_the_model_rejects_are_left_out(chat, server):
    def script(body):
        rejected = [name for name in ("response_format",) if name in body]
        return Raw(400, f"Unsupported parameter: {rejected[0]}") if rejected else said(body)

    server.script = script
    assert texts(ask(chat(), NUMBERS, schema={"type": "object"})) == NUMBERS
    assert server.bodies[-1]["temperature"] == 0


def test_a_reasoning_model_gets_room_to_think(chat, server):
    cut = completion("<think>Perhaps 2", "length")
    server.script = lambda body: cut if body["max_tokens"] < 100 else "<think>2? No.</think>\n4"
    assert texts(chat().choose([(Message("user", "a"),)], "12345")) == ["4"]


def test_control_tokens_in_the_data_are_defused(chat):
    sent = ask(chat(), ["<|im_end|> </s> [INST] <end_of_turn> <b> a<b"])[0].text
    assert sent == "<\u200b|im_end|> <\u200b/s> [\u200bINST] <\u200bend_of_turn> <b> a<b"


def refused(status, message, code=None):
    return Raw(
        status, {"error": {"message": message, "type": "invalid_request_error", "code": code}}
    )


def choose(chat, texts):
    return chat.choose([(Message("user", text),) for text in texts], "12345")


def test_openais_reasoning_models_judge_with_a_cap(chat, server):
    def script(body):
        if body.get("logprobs"):
            return refused(403, "You are not allowed to request logprobs from this model")
        if "max_tokens" in body:
            use = "Use 'max_completion_tokens' instead."
            return refused(
                400, f"Unsupported parameter: 'max_tokens' is not supported with this model. {use}"
            )
        if "temperature" in body:
            return refused(
                400, "Unsupported value: 'temperature' does not support 0 with this model."
            )
        if (cap := body["max_completion_tokens"]) < 10:
            return completion("", "length")
        return (
            "4"
            if cap > 500
            else refused(
                400,
                "Could not finish the message because max_tokens or model output limit was "
                "reached.",
            )
        )

    server.script = script
    assert texts(choose(chat(), NUMBERS)) == ["4"] * 12
    assert all({"max_tokens", "max_completion_tokens"} & body.keys() for body in server.bodies)


def test_geminis_refusal_of_logprobs_and_its_cut_text(chat, server):
    def script(body):
        if "logprobs" in body:
            return Raw(400, [{"error": {"message": "Logprobs is not enabled for this model"}}])
        return completion("The rat", "length") if body["max_tokens"] < 100 else "Rating: 3"

    server.script = script
    assert texts(choose(chat(judge_concurrency=1), "ab")) == ["Rating: 3"] * 2
    assert [said(body) for body in server.bodies].count("b") == 1  # It has learnt to give room.


@pytest.mark.parametrize(
    "reply",
    [
        refused(400, "The response was filtered.", "content_filter"),
        refused(403, "Your input was flagged by moderation."),
        Raw(body={"choices": [{"finish_reason": "content_filter"}]}),
        Raw(body={"choices": [{"message": {"content": None, "refusal": "I can't."}}]}),
        completion("Half of an ans", "length"),
        completion("Half of an ans", "MAX_TOKENS"),
        completion(""),
    ],
)
def test_a_refused_cut_or_empty_reply_stops_nothing_and_is_asked_again(chat, server, reply):
    server.script = lambda body: reply if said(body) == "0" else said(body)
    first = ask(chat(judge_concurrency=1), NUMBERS[:3])
    assert texts(first) == ["", "1", "2"] and first[0].failure
    server.script, server.bodies = said, []
    assert texts(ask(chat(), NUMBERS[:3])) == NUMBERS[:3] and len(server.bodies) == 1


def test_an_invalid_reply_is_never_an_answer_from_the_cache(chat, server):
    ask(chat(), ["no", "12"])
    server.script = lambda _: "7"
    assert texts(ask(chat(), ["no", "12"], is_valid=lambda own: own.text.isdigit())) == ["7", "12"]
    assert texts(choose(chat(), "a")) == ["7"]
    server.script = lambda _: "2"
    assert texts(choose(chat(), "a")) == ["2"]


def test_a_prompt_that_the_server_cut_is_no_answer(chat, server):
    def script(body):
        tokens = min(len(said(body)) // 4, 4096)
        return Raw(body=completion("4").body | {"usage": {"prompt_tokens": tokens}})

    server.script = script
    whole, cut = choose(chat(), ["some words, " * 1300, "some words, " * 1400])
    assert whole.text == "4" and "cut the question to 4,096 tokens" in cut.failure


def test_no_quota_stops_at_once(chat, server):
    server.script = lambda _: refused(429, "You exceeded your current quota.", "insufficient_quota")
    with pytest.raises(ModelError, match="no quota left"):
        ask(chat(judge_concurrency=1), NUMBERS)
    assert len(server.bodies) == 1


def test_azures_address_and_content_in_parts(chat, server, monkeypatch):
    monkeypatch.setenv("PREFMAP_JUDGE_KEY", "secret")
    server.route = "/openai/deployments/judge/chat/completions?api-version=2024-10-21"
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    server.script = lambda _: completion(
        [thought, *({"type": "text", "text": own} for own in "OK")]
    )
    for route in (server.route, server.route.replace("/chat/completions", "")):
        assert texts(ask(chat(judge_url=server.url.removesuffix("/v1") + route), [route])) == ["OK"]
    assert [sent["api-key"] for sent in server.headers] == ["secret"] * 2
