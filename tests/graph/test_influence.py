import shutil

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

import prefmap
from prefmap.models.source import Source
from tests.builders import column, sample_rows
from tests.tiny import save_tiny_model


@pytest.fixture
def influence(tiny_model, tmp_path):
    def run(rows, out="run", **options):
        defaults = {"model": tiny_model, "dtype": "float32", "k": 3}
        return prefmap.influence(rows, tmp_path / out, **defaults | options)

    return run


def computed(run):
    return run.manifest["stages"]["influence"]["computed"]


@pytest.mark.parametrize("mode", ["choice", "response"])
def test_each_shown_probe_has_the_score_of_a_plain_forward_pass(influence, tiny_model, mode):
    run, network = (
        influence(sample_rows(8), mode=mode),
        AutoModelForCausalLM.from_pretrained(tiny_model),
    )

    def score(context, target):
        with torch.no_grad():
            logits = network(torch.tensor([context + target])).logits[0, len(context) - 1 : -1]
        return logits.log_softmax(-1)[range(len(target)), target].sum().item()

    for row in range(8):
        shown = run.show(row)
        base, *taught = shown["probes"]
        assert (base["teacher"], len(taught)) == (None, 3)
        for probe in shown["probes"]:
            other = score(probe["context_ids"], probe["other_ids"]) if mode == "choice" else 0
            assert probe["score"] == pytest.approx(
                score(probe["context_ids"], probe["target_ids"]) - other, abs=1e-3
            )
            assert probe["target_ids"] == base["target_ids"]
        assert shown["e"] == pytest.approx(np.mean([p["score"] for p in taught]) - base["score"])


def test_results_depend_on_neither_row_order_nor_batch_size(influence):
    first, second = (
        influence(sample_rows(12)),
        influence(sample_rows(12)[::-1], "b", token_budget=23),
    )
    for name in ("base", "e", "delta", "adv_e", "adv_delta", "z"):
        expected, found = (np.array(column(run, name), float) for run in (first, second))
        assert found[::-1] == pytest.approx(expected, abs=1e-3, nan_ok=True)


def test_flipping_a_label_negates_the_rows_scores(influence):
    rows = sample_rows(8)
    before = influence(rows).show(0)
    rows[0] |= {"chosen": rows[0]["rejected"], "rejected": rows[0]["chosen"]}
    after = influence(rows).show(0)
    assert (after["base"], after["e"]) == pytest.approx((-before["base"], -before["e"]))


def test_duplicates_are_scored_once_and_never_teach_each_other(influence):
    run = influence([*sample_rows(5), sample_rows(1)[0]])
    assert computed(run) == 5 * 4
    assert 5 not in run.edges["teacher"].to_pylist() + run.edges["student"].to_pylist()
    assert run.show(5)["probes"] == run.show(0)["probes"]


def test_only_new_probes_are_computed(influence):
    assert computed(influence(sample_rows(25))) == 100
    assert computed(influence(sample_rows(25), z_threshold=1, per_token=True)) == 0
    run = influence(sample_rows(26))
    edges = run.edges.to_pylist()
    assert computed(run) == 1 + sum(25 in (edge["student"], edge["teacher"]) for edge in edges)


def test_new_weights_or_a_new_template_reuse_no_score(influence, tiny_model, tmp_path):
    folder = shutil.copytree(tiny_model, tmp_path / "model")
    first = column(influence(sample_rows(5), model=folder), "base")
    save_tiny_model(folder, seed=1)
    run = influence(sample_rows(5), model=folder)
    assert computed(run) == 20
    assert column(run, "base") != first
    assert run.manifest["models"]["model"]["revision"] != Source.find(tiny_model, "").revision
    template = folder / "chat_template.jinja"
    template.write_text("Be brief. " + template.read_text())
    assert computed(influence(sample_rows(5), model=folder)) == 20


def test_an_edge_that_does_not_fit_is_left_out_and_counted(influence):
    rows = [
        {"prompt": f"Question {n}", "completion": "word " * size}
        for n, size in enumerate((5, 600, 600, 2000))
    ]
    run = influence(rows)
    assert {(e["student"], e["teacher"]) for e in run.edges.to_pylist()} == {
        (0, 1),
        (0, 2),
        (1, 0),
        (2, 0),
    }
    assert run.manifest["influence"]["too_long"] == 8
    assert column(run, "base")[3] is None


@pytest.mark.parametrize("count", [1, 2, 4])
def test_fewer_rows_than_k(influence, count):
    run = influence(sample_rows(count), k=15)
    assert len(run.edges) == count * (count - 1)
    assert "too few rows for 15 teachers" in run.summary(verbose=True)


def test_rated_data_is_scored_on_its_top_rated_rows(influence, shared_data):
    path = shared_data / "helpsteer2_validation.jsonl"
    run = influence(path, limit=14, z_threshold=0.1)
    shown = [run.show(row) for row in range(14)]
    assert {own["labels"][0] for own in shown if own["base"] is not None} == {4}
    assert run.manifest["influence"]["candidates"]["rated"] > 0
    everything = influence(path, "all", limit=14, all_ratings=True)
    assert everything.records["base"].null_count < run.records["base"].null_count
