"""A project as prefmap 0.1.0 left it: an audit with a graph, verdicts, decisions and an export.

Its rows are the first of the sample, with a model-written grade and a copy of row 3 at the end.
The report and the figure are left out, for their size.
"""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import prefmap
from prefmap.models.source import Source
from prefmap.store.folder import RunFolder
from tests.builders import column
from tests.data.shapes import read_jsonl

WRITTEN = Path(__file__).with_name("format_1")
OPTIONS = {
    "preset": "cpu",
    "dtype": "bfloat16",
    "scorer": "column:grade",
    "influence": "full",
    "k": 2,
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(WRITTEN, tmp_path / "project"))
    return prefmap.open_run("run")


def holds(found, stored):
    if isinstance(stored, dict):
        return all(holds(found[key], value) for key, value in stored.items())
    return found == stored


def test_it_opens_whole_and_reading_it_changes_nothing(run):
    stored = json.loads((WRITTEN / "run" / "run.json").read_bytes())
    del stored["format"], stored["input"]["files"]
    assert holds(run.manifest, stored)
    assert run.records == pq.read_table(WRITTEN / "run" / "records.parquet")
    assert len(run.edges) == 58 and len(run.queue) == 7
    shown = run.show(9)
    assert (shown["verdict"], shown["decision"], len(shown["probes"])) == ("wrong", "flip", 3)
    assert "not all of its reasons are true" in str(run) and "confirmed" not in str(run)
    assert all(own.read_bytes() == (WRITTEN / own).read_bytes() for own in run.path.iterdir())


def test_its_decisions_apply_and_its_export_can_be_replaced(run):
    result = run.export("third.jsonl")
    log = {entry["row"]: entry["reason"] for entry in read_jsonl(result.log)}
    assert log == {1: "decision", 5: "decision", 9: "confirmed_error", 29: "decision"}
    assert (result.changed, result.leaked, result.lapsed) == (1, [7], [])


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_project_uses_its_own_input_and_test_set(tmp_path, carry):
    first = shutil.copytree(WRITTEN, tmp_path / "first")
    stored = json.loads((first / "run" / "run.json").read_bytes())
    stored["input"]["files"] = [str(first / "data.jsonl")]
    (first / "run" / "run.json").write_text(json.dumps(stored))
    second = Path(carry(first, tmp_path / "second"))
    found = RunFolder.open(second / "run")
    assert found.input_files == [second / "data.jsonl"]
    assert found.manifest.results["checks"].paths == {"eval": str(second / "test.jsonl")}


def test_saving_it_keeps_every_result(run):
    before, stored = run.records.drop_columns("decision"), run.manifest
    run.decide(0, "keep")
    assert json.loads((run.path / "run.json").read_bytes())["format"] == 2
    assert run.records.drop_columns("decision") == before and len(run.edges) == 58
    assert all(run.manifest[key] == stored[key] for key in ("arbitration", "funnel", "selections"))
    assert [own.name for own in run.path.glob("queue*")] == ["queue.csv"]


def test_notes_in_its_queue_are_kept(run):
    with (run.path / "queue.csv").open("a") as queue:
        queue.write("A note\n")
    run.decide(0, "keep")
    assert (run.path / "queue.csv").read_text().endswith("A note\n")


def test_an_audit_reuses_its_cache_and_keeps_its_verdicts_and_leaks(run):
    used = [own for own in run.manifest["models"].values() if own["revision"]]
    if any(Source.find(own["name"], "").revision != own["revision"] for own in used):
        pytest.skip("a model has changed on the Hub since this cache was written")
    before = run.records
    prefmap.audit("data.jsonl", "run", **OPTIONS)
    stages = [run.manifest["stages"][name] for name in ("embed", "influence", "rank")]
    assert all(stage["cached"] and not stage["computed"] for stage in stages)
    same = ["issues", "scores", "region", "base", "z", "candidates", "verdict"]
    assert run.records.select(same) == before.select(same)
    assert column(run, "suspicion") == pytest.approx(before["suspicion"].to_pylist(), abs=1e-4)
    assert {5, 9} <= set(run.queue["row"].to_pylist()) and len(run.queue) < 7


@pytest.mark.parametrize("read_again", [False, True])
class TestRowsThatItMisread:
    """0.1.0 took rows that differ in their context, their tools or their rater for copies."""

    @pytest.fixture
    def export(self, tmp_path, monkeypatch, read_again):
        monkeypatch.chdir(shutil.copytree(WRITTEN.with_name("format_1_misread"), tmp_path / "own"))

        def run(name):
            for _ in range(2 * read_again):
                prefmap.check(f"{name}.jsonl", name)
            result = prefmap.export(name, "out.jsonl")
            return read_jsonl(Path(f"{name}.jsonl")), read_jsonl(result.path), result.lapsed

        return run

    def test_each_decision_stays_on_the_row_that_it_was_made_on(self, export):
        rows, written, lapsed = export("prompt_context")
        assert written == [rows[0], rows[1] | {"chosen": "Yes", "rejected": "No"}, rows[3]]
        assert not lapsed

    def test_a_map_of_the_same_texts_is_kept(self, export):
        rows, written, _ = export("same_talk_other_tools")
        assert written == rows[1:] and prefmap.open_run("same_talk_other_tools").manifest["map"]

    def test_dropping_a_raters_row_does_not_drop_the_pair(self, export):
        rows, written, lapsed = export("votes_per_rater")
        assert written == rows and lapsed
