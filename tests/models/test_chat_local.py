import numpy as np
import pytest

from prefmap.datamap.judge import judge_scores
from prefmap.models.catalog import Catalog
from prefmap.models.presets import PRESETS
from prefmap.records import Message, Record
from prefmap.settings import JudgeOptions, ModelOptions
from prefmap.store.cache import Cache

NAME = PRESETS["cpu"].model
TOO_LONG = (Message("user", "word " * 9000),)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    with Cache.open(tmp_path_factory.mktemp("run") / "cache") as cache:
        yield Catalog(ModelOptions(dtype="float32"), cache)


def test_a_rating_is_the_expectation_under_a_plain_forward_pass(models, monkeypatch):
    chat, model = models.chat(NAME, JudgeOptions()), models.language_model(NAME)
    asked, choose = [], chat.choose
    monkeypatch.setattr(chat, "choose", lambda q, choices: asked.extend(q) or choose(q, choices))
    responses = (Message("assistant", "Paris."),), TOO_LONG
    record = Record(0, (Message("user", "What is the capital of France?"),), responses, (1, 0))
    rated, too_long = judge_scores([record], chat)

    import torch

    with torch.inference_mode():
        logits = model.network(torch.tensor([model.chat.encode(asked[0])])).logits[0, -1]
    chances = logits[model.tokenizer.convert_tokens_to_ids(list("12345"))].softmax(0).numpy()
    assert rated == pytest.approx(chances @ np.arange(1, 6), abs=1e-3)
    assert np.isnan(too_long)
    assert models.used["judge"]["name"] == NAME


def test_replies_do_not_depend_on_the_batch_and_are_cached(models):
    chat = models.chat(NAME, JudgeOptions())
    short = (Message("user", "What is the capital of France?"),)
    long = (Message("user", "Please tell me, in a few words, what colour a clear sky is by day."),)
    paris, too_long, _ = chat.write([short, TOO_LONG, long], 10)
    assert "Paris" in paris.text and "too long" in too_long.failure
    assert chat.write([short], 11)[0].text.startswith(paris.text)
    computed = models.usage.computed
    assert chat.write([short], 10) == [paris] and models.usage.computed == computed
