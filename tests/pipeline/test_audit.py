"""The main job, with the cpu preset's real models unless a fault needs another."""

import json
import shutil

import numpy as np
import pytest

import prefmap
from prefmap.errors import InputError
from prefmap.models import hardware
from prefmap.suspects import pilot
from prefmap.suspects.auroc import Auroc
from prefmap.suspects.selftest import SelfTest
from tests.builders import SAMPLE, column, sample_rows

FLIPPED_IN_SAMPLE = {5, 9, 30, 33, 50, 52, 100, 109, 129}


@pytest.fixture
def run(audited_sample, tmp_path):
    return prefmap.open_run(shutil.copytree(audited_sample.path, tmp_path / "run"))


def test_the_queue_leads_with_the_flipped_rows_and_says_why(run):
    queue = run.queue.to_pylist()
    assert len(FLIPPED_IN_SAMPLE & {row["row"] for row in queue[:15]}) >= 6
    assert all(row["neighbor"] != row["row"] for row in queue)
    assert run.export(run.path.parent / "clean.jsonl").reasons.keys() == {
        "duplicate",
        "empty_response",
        "identical_responses",
    }
    head = run.manifest["signals"]["head"]
    assert head["used"] and 0.5 < head["low"] < head["auroc"] < head["high"]
    assert (run.path / "map.png").read_bytes().startswith(b"\x89PNG")
    assert "scored by head" in run.summary(verbose=True)


def test_a_model_known_to_fail_the_pilot_gets_none_unasked(run):
    assert "--influence pilot" in run.manifest["stages"]["influence"]["skipped"]
    assert run.edges is None and "pilot" not in run.manifest
    if hardware.has_int8():
        assert run.manifest["models"]["model"]["ways"] == {"states": "int8 on cpu"}


def test_a_second_audit_computes_nothing_and_agrees(run):
    before = run.records
    prefmap.audit(SAMPLE, run.path, preset="cpu")
    assert [run.manifest["stages"][name]["computed"] for name in ("score", "embed")] == [0, 0]
    assert run.records.select(before.column_names).equals(before)


def test_the_order_of_the_rows_changes_no_result(run):
    before = run.records
    prefmap.audit(sample_rows()[::-1], run.path, preset="cpu", influence="off")
    for name in ("quality", "variability", "suspicion"):
        assert column(run, name)[::-1] == pytest.approx(before[name].to_pylist(), abs=1e-3)


def test_coin_toss_labels_rank_nothing(run):
    tosses = np.random.default_rng(0).random(150) < 0.5
    rows = [
        row | {"chosen": row["rejected"], "rejected": row["chosen"]} if toss else row
        for row, toss in zip(sample_rows(), tosses, strict=True)
    ]
    prefmap.audit(rows, run.path, preset="cpu", influence="off")
    assert set(column(run, "suspicion")) == {None}
    assert "no row is ranked" in run.summary(verbose=True)


def test_selection_exports_the_region_and_reports_its_drift(run, tmp_path):
    out = tmp_path / "third.jsonl"
    told = run.export(out, select="high_avg")
    regions = {
        row["prompt"]: region
        for row, region in zip(sample_rows(), column(run, "region"), strict=True)
    }
    assert {regions[json.loads(line)["prompt"]] for line in out.read_text().splitlines()} == {
        "high_avg"
    }
    assert "share from" in " ".join(told.sentences)
    run.export(out, select="high_avg", keep=0.2, balance="source")
    shares = [
        own for own in run.manifest["selections"]["high_avg"]["drift"] if "from" in own["measure"]
    ]
    assert [own["selected"] for own in shares] == pytest.approx(
        [own["full"] for own in shares], abs=0.03
    )
    with pytest.raises(InputError, match="prefmap influence"):
        run.export(out, select="influence")


def test_swapped_responses_lead_the_queue_of_instructions(tmp_path):
    rows = [{"prompt": row["prompt"], "completion": row["chosen"]} for row in sample_rows(100)]
    rows[2]["completion"], rows[71]["completion"] = rows[71]["completion"], rows[2]["completion"]
    run = prefmap.audit(rows, tmp_path, preset="cpu", influence="off")
    assert {2, 71} <= set(run.queue["row"].to_pylist()[:12])
    assert run.manifest["signals"]["relevance"]["used"]
    assert column(run, "region")[2] is None


def test_references_make_their_scorer_the_default_and_scorers_combine(tmp_path):
    rows = [
        {
            "prompt": r["prompt"],
            "responses": [r["chosen"], r["rejected"]],
            "scores": [4, 1],
            "reference": r["chosen"],
        }
        for r in sample_rows(9)
    ]
    run = prefmap.map(rows, tmp_path)
    assert run.manifest["map"]["scorer"] == "reference"
    assert [scores[0] for scores in column(run, "scores")] == pytest.approx([1] * 9, abs=1e-3)
    assert column(run, "s_corr_centered") == pytest.approx([1] * 9)
    assert set(column(prefmap.map(rows, tmp_path, scorer="labels"), "s_corr")) == {None}
    both = prefmap.map(rows, tmp_path, scorer=["reference", "labels"]).manifest["map"]
    assert both["between_scorers"][0]["correlation"] > 0.8


class TestPilot:
    @pytest.fixture
    def audit(self, tiny_model, run):
        """In the sample's folder, whose cache has the level head's states."""
        options = {"model": tiny_model, "overwrite": True, "preset": "cpu", "influence": "pilot"}
        return lambda count, **more: prefmap.audit(SAMPLE, run.path, limit=count, **options | more)

    def test_one_that_was_not_asked_for_runs_only_where_it_is_cheap(self, audit, monkeypatch):
        assert audit(150, k=4, influence=None).manifest["pilot"]["outcome"] == "too costly"
        monkeypatch.setattr(pilot, "TOKENS_FOR_EACH_READ", 3)
        found = audit(150, k=4, influence=None).manifest["pilot"]
        assert found["outcome"] == "no signal" and pilot.MIN_ROWS <= found["rows"] < 150

    @pytest.mark.parametrize("count", [1, 3, 12])
    def test_a_small_set_just_gets_its_graph_but_no_ranking(self, audit, count):
        run = audit(count)
        assert len(run.edges) == count * (count - 1)
        assert "too small" in run.summary(verbose=True)
        assert len(run.queue) == 0

    def test_too_few_rows_to_tell(self, audit):
        assert audit(60).manifest["pilot"]["outcome"] == "too few rows"

    def test_a_pilot_that_works_goes_on_only_within_the_hours(self, audit, monkeypatch, tmp_path):
        monkeypatch.setattr(Auroc, "beats_chance", lambda self, tried: True)
        monkeypatch.setattr(SelfTest, "threshold", lambda *_: -np.inf)
        monkeypatch.setattr(pilot, "ROWS", 90)
        assert (
            "--max-hours" in audit(150, k=2, max_hours=0).manifest["stages"]["influence"]["skipped"]
        )
        run = audit(150, k=2)
        assert run.manifest["pilot"]["outcome"] == "passed"
        assert run.manifest["signals"]["calibrated_rule"]["auroc"] is not None
        first = run.show(run.queue["row"][0].as_py())
        assert first["neighbor"] == min(first["probes"][1:], key=lambda p: p["shift"])["teacher"]
        assert run.export(tmp_path / "curated.jsonl", select="influence", keep=0.5).kept == 74

    def test_one_more_row_reuses_nearly_all_of_the_graph_and_its_self_test(self, audit):
        audit(140, k=2, influence="full")
        stages = audit(141, k=2, influence="full").manifest["stages"]
        assert stages["influence"]["computed"] < 10
        assert stages["rank"]["computed"] < 10 < stages["rank"]["cached"]
