import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from prefmap.errors import ModelError
from prefmap.models import hardware
from prefmap.models.engine import likelihood as engine_module
from prefmap.models.engine import varlen
from prefmap.models.engine.likelihood import Engine
from prefmap.models.engine.packing import Stream
from prefmap.models.engine.requests import Request, group_by_prefix
from prefmap.models.language import load_engine
from prefmap.models.source import Source
from tests.tiny import SMOL, tiny_network


def plain(network, request):
    sums = []
    for ending in request.continuations:
        ids = torch.tensor([[*request.context, *ending]])
        with torch.no_grad():
            scores = network(ids).logits[0].log_softmax(-1)
        start = len(request.context) - 1
        sums.append(sum(scores[start + at, token].item() for at, token in enumerate(ending)))
    return sums


def tree_of_requests(seed=0, layers=()):
    """Two teachers, their own scores, students that start alike, and a repeat."""
    rng = np.random.default_rng(seed)

    def text(longest):
        return rng.integers(3, 300, rng.integers(1, longest)).tolist()

    requests = []
    for _ in range(2):
        question, answer, common = text(70), text(30), text(9)
        requests.append(Request(question, [answer], layers))
        for _ in range(3):
            context = question + answer + common + text(130)
            requests.append(Request(context, [[5], [6]], layers))
            requests.append(Request(context, [text(20), common + text(9), common], layers))
    return [*requests, requests[2]]


def assert_matches_plain(engine, requests):
    for request, found in zip(requests, engine(requests), strict=True):
        assert found == pytest.approx(plain(engine.network, request), abs=1e-3)


@pytest.mark.parametrize(
    ("architecture", "sharing"),
    [
        ("qwen3", "fused"),
        ("qwen2", "fused"),
        ("granite", "packed"),
        ("gemma2", "packed"),
        ("gemma3_text", "packed"),
        ("mistral", "cache copy"),
        ("qwen3_5_text", "cache copy"),
        ("lfm2", "cache copy"),
    ],
)
def test_matches_a_plain_forward_pass_at_any_budget_and_order(architecture, sharing):
    engine = Engine(tiny_network(architecture))
    assert engine.way == sharing
    assert_matches_plain(engine, tree_of_requests())
    engine.token_budget = 37
    assert_matches_plain(engine, tree_of_requests(seed=1)[::-1])


@pytest.mark.parametrize(
    ("name", "sharing"), [(SMOL, "fused"), ("openai-community/gpt2", "packed")]
)
def test_real_models_match_a_plain_forward_pass(name, sharing):
    encode = AutoTokenizer.from_pretrained(name).encode
    engine = Engine(AutoModelForCausalLM.from_pretrained(name, dtype="float32"), token_budget=48)
    teacher = encode("Q: Why do leaves fall?\nA: Trees shed them to save water in winter.\n" * 3)
    requests = [
        Request(teacher + encode("Q: What melts ice?\nA:"), [encode(" Heat or salt does.")]),
        Request(teacher + encode("Q: Is 7 prime?\nA:"), [encode(" Yes"), encode(" No")]),
        Request(teacher[:8], [teacher[8:]]),
    ]
    assert engine.way == sharing
    assert_matches_plain(engine, requests)


@pytest.mark.parametrize("architecture", ["qwen3", "gemma2", "lfm2"])
def test_pooled_states_match_the_models_own(architecture):
    engine = Engine(tiny_network(architecture), token_budget=41)
    requests = tree_of_requests(layers=(1, 2))
    for request, found in zip(requests, engine(requests), strict=True):
        rows = found.reshape(len(request.continuations), -1)
        assert rows[:, 0] == pytest.approx(plain(engine.network, request), abs=1e-3)
        for ending, row in zip(request.continuations, rows, strict=True):
            ids = torch.tensor([[*request.context, *ending]])
            states = engine.network(ids, output_hidden_states=True).hidden_states
            own = [states[layer][0, len(request.context) :] for layer in (1, 2)]
            expected = torch.cat([pooled for s in own for pooled in (s.mean(0), s[-1])])
            assert row[2:] == pytest.approx(expected.numpy(), abs=1e-3)


def test_the_check_at_load_catches_packing_that_leaks(monkeypatch):
    monkeypatch.setattr(engine_module, "_ways_to_share", lambda _: ["packed", "none"])
    engine = Engine(tiny_network("lfm2"), token_budget=64)
    assert engine.way == "none"
    assert_matches_plain(engine, tree_of_requests())


def test_the_gpu_layout_with_a_reference_kernel(monkeypatch):
    def reference(query, key_value, batch, scale):
        outputs = []
        query_sizes, key_sizes = (
            batch.query_bounds.diff().tolist(),
            batch.key_bounds.diff().tolist(),
        )
        for q, kv in zip(query.split(query_sizes), key_value.split(key_sizes, 1), strict=True):
            mask = torch.ones(len(q), kv.shape[1]).tril(kv.shape[1] - len(q)).bool()
            heads_first = [part.transpose(0, 1) for part in (q, *kv)]
            attend = torch.nn.functional.scaled_dot_product_attention
            outputs.append(attend(*heads_first, mask, scale=scale, enable_gqa=True).transpose(0, 1))
        return torch.cat(outputs)

    monkeypatch.setattr(varlen, "flash_attention", reference)
    monkeypatch.setattr(varlen, "MAX_KEYS_GATHERED", 200)
    monkeypatch.setattr(engine_module, "_ways_to_share", lambda _: ["flash"])
    assert_matches_plain(Engine(tiny_network("qwen3"), token_budget=150), tree_of_requests())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_the_flash_kernel_on_a_gpu():
    engine = Engine(tiny_network("qwen3").to("cuda", torch.float16), token_budget=150)
    assert engine.way == "flash"
    for request, found in zip(tree_of_requests(), engine(tree_of_requests()), strict=True):
        assert found == pytest.approx(plain(tiny_network("qwen3"), request), rel=0.02)


def test_a_teacher_with_thousands_of_students_is_read_once_in_bounded_packs():
    teacher = list(range(1000, 1500))
    requests = [Request([*teacher, student, 7, 8], [[1], [2]]) for student in range(3000)]
    packs = [pack for _, pack, _ in Stream(requests).packs(256)]
    assert sum(len(pack.ids) for pack in packs) == 500 + 3000 * 3
    assert max(len(pack.ids) for pack in packs) == 256
    assert sum(len(pack.scored) for pack in packs) == 3000
    assert [job.tokens for job in group_by_prefix(requests, 1024, 576)] == [500 + 3000 * 3]


def test_running_out_of_memory_halves_the_budget(monkeypatch):
    engine = Engine(tiny_network("qwen3"), token_budget=512)
    read, room = engine._read, 100

    def tight(stream, budget):
        if budget > room:
            raise torch.OutOfMemoryError
        return read(stream, budget)

    monkeypatch.setattr(engine, "_read", tight)
    assert_matches_plain(engine, tree_of_requests())
    assert engine.token_budget == 64
    room = 0
    with pytest.raises(ModelError, match="out of memory"):
        engine(tree_of_requests())


@pytest.mark.skipif(not hardware.has_int8(), reason="needs x86 with AVX2")
def test_8_bit_states_follow_the_exact_ones_and_a_wrong_kernel_is_caught(monkeypatch):
    network = tiny_network("qwen3", initializer_range=0.1)
    network.model.embed_tokens.weight[:, 5] *= 30  # As in real models.
    requests = tree_of_requests(layers=(2,))
    rough = Engine(network, rough=True)
    found, exact = (
        np.concatenate([own[2:66] for own in e(requests)]) for e in (rough, Engine(network))
    )
    assert rough.way == "int8" and 0 < abs(found - exact).mean() < 0.05 * abs(exact).mean()
    monkeypatch.setattr("prefmap.models.engine.rough.LARGEST", -3)
    assert Engine(tiny_network("qwen3"), rough=True).way == "fused"


def test_no_memory_in_the_check_at_load_picks_no_slower_way(monkeypatch, tiny_model):
    def no_room(*_, **__):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    monkeypatch.setattr(engine_module.FusedDecoder, "__call__", no_room)
    with pytest.raises(ModelError, match=r"Out of memory while loading .* --preset gpu-8gb"):
        load_engine(Source.find(tiny_model, "float32"), None, False, "cpu")


def test_an_accelerator_is_used_only_if_it_matches_the_plain_pass():
    network = tiny_network("qwen3")
    assert Engine(network, accelerator="cpu").network is not network
    fallen_back = Engine(network, accelerator="meta")  # It computes nothing.
    assert fallen_back.network is network and fallen_back.way == "fused"


@pytest.mark.skipif(not hardware.has_int8(), reason="needs an x86 processor without AMX")
@pytest.mark.parametrize("dtype", ["float32", "auto"])
def test_8_bits_read_a_prompt_that_fills_whole_packs(dtype):
    network = tiny_network("qwen3").to(getattr(torch, hardware.precision(dtype)))
    request = Request(list(range(3, 200)), [[5, 6, 7]], (2,))
    engines = [Engine(network, budget, rough=True) for budget in (32, 512)]
    split, whole = (engine([request])[0] for engine in engines)
    assert engines[0].way == "int8" and abs(split - whole).mean() < 0.1 * abs(whole).mean()
