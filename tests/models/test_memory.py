"""What a GPU's memory decides. No GPU is needed: benchmarks/gpu.py runs the same on one."""

import weakref

import pytest
from transformers import AutoConfig, AutoModelForSequenceClassification

import prefmap
from benchmarks.shapes import SHAPES
from prefmap.models.catalog import Catalog
from prefmap.models.language import usable_window
from prefmap.models.presets import fitting
from prefmap.models.runtime import Runtime
from tests.builders import column
from tests.data.shapes import pair, user
from tests.report.runs import sums
from tests.tiny import save_tiny_model


def test_the_preset_follows_free_memory():
    free = None, 2e9, 3.5e9, 7.6e9, 11e9, 15e9
    assert list(map(fitting, free)) == ["cpu", "cpu", "gpu-4gb", "gpu-8gb", "gpu-8gb", "gpu"]


def test_a_probes_keys_and_values_fit_beside_the_weights():
    config = AutoConfig.for_model(**SHAPES["qwen3-4b"])
    assert usable_window(config, "bfloat16", None) == 262_144
    assert usable_window(config, "bfloat16", 16 * 10**9) == 16_384  # Of 147 KB each.


def test_a_row_too_long_for_memory_is_left_out_and_named(tmp_path, tiny_model, monkeypatch):
    monkeypatch.setattr(Catalog, "_gpu_bytes", 0)
    monkeypatch.setattr("prefmap.models.language.SHORTEST_WINDOW", 256)
    rows = [*sums(4), pair("What is " + "1 plus " * 200)]
    run = prefmap.influence(rows, tmp_path, model=tiny_model, k=2)
    assert run.manifest["influence"]["long_rows"] == [4] and column(run, "base")[4] is None
    assert "A probe could have 256 tokens. Too long: row 4." in run.summary(verbose=True)
    assert run.manifest["models"]["model"]["ways"] in (
        {own: "fused on cpu"} for own in ("scores", "all")
    )


def test_a_gpu_holds_one_model_at_a_time():
    class Model:
        def __init__(self, device):
            self.beside = [own for own in loaded if own()]
            loaded.append(weakref.ref(self))

    loaded, runtime = [], Runtime(cache=None)
    for load in (lambda device: Model(device) for _ in range(3)):
        assert not runtime.worker(load, "cuda:0").beside
        assert len(runtime.worker(load, "cuda:1").beside) == 1
    runtime.unload()
    assert not any(own() for own in loaded)


@pytest.mark.parametrize(("name", "is_merged"), [("Skywork-Reward", True), ("other", False)])
def test_skyworks_reward_model_gets_no_system_turn(tmp_path_factory, name, is_merged):
    folder = tmp_path_factory.mktemp("reward")
    model = save_tiny_model(folder / name, AutoModelForSequenceClassification, num_labels=1)
    rows = [
        pair([{"role": "system", "content": "Be brief."}, user("Hi")]),
        pair("System: Be brief.\n\nHi"),
    ]
    apart, merged = column(prefmap.map(rows, folder / "run", scorer=f"reward:{model}"), "scores")
    assert (apart == merged) == is_merged
