"""What each verb keeps, clears and refuses to lose."""

import json
import shlex
import shutil

import pytest

import prefmap
from prefmap.errors import InputError
from tests.builders import column
from tests.data.shapes import pair, read_jsonl, write_jsonl
from tests.report.runs import FULL_ROWS as ROWS
from tests.report.runs import sums


@pytest.fixture
def run(full_run, tmp_path):
    return prefmap.open_run(shutil.copytree(full_run.path, tmp_path / "run"))


def files_of(run):
    return {path.name: path.read_bytes() for path in run.path.iterdir() if path.is_file()}


def test_a_new_scorer_clears_what_the_old_map_made_and_nothing_else(run, capsys):
    before = run.records
    prefmap.map(ROWS, run, scorer="column:grade")
    assert len(run.queue) == 10 and "selections" in run.manifest
    prefmap.map(ROWS, run, scorer=lambda prompt, response: len(prompt) * len(response))
    assert "the review queue" in capsys.readouterr().err
    assert not {"suspicion", "reasons", "neighbor"} & set(run.records.column_names)
    assert not {"signals", "self_test", "selections"} & run.manifest.keys()
    assert "rank" not in run.manifest["stages"] and not (run.path / "queue.csv").exists()
    assert run.records.select(["base", "verdict"]) == before.select(["base", "verdict"])
    assert run.manifest["trials"] and len(run.edges) == 58 * 3


def test_a_new_graph_clears_only_a_queue_that_used_the_old_one(run, tiny_model):
    prefmap.influence(ROWS, run, model=tiny_model, k=2)
    assert not len(run.queue) and run.manifest["map"]
    prefmap.audit(ROWS, run, model=tiny_model, scorer="column:grade", influence="off")
    assert len(run.edges) == 58 * 2 and "did not use the influence graph" in run.summary(
        verbose=True
    )
    prefmap.influence(ROWS, run, model=tiny_model, k=3)
    assert len(run.queue) == 10


def test_each_result_keeps_its_own_settings(run, tiny_model):
    prefmap.map(ROWS, run, scorer="column:grade", seed=3)
    prefmap.influence(ROWS, run, model=tiny_model, k=2)
    prefmap.check(ROWS, run)
    found = run.manifest
    assert [found["results"][name]["settings"]["seed"] for name in ("map", "influence")] == [3, 0]
    assert [found["settings"][name] for name in ("scorer", "seed", "k")] == [["column:grade"], 3, 2]
    assert {"model", "arbiter:adder"} <= found["models"].keys()


@pytest.mark.parametrize("verb", [prefmap.check, prefmap.map, prefmap.audit])
def test_other_data_discards_no_result_unasked(run, verb):
    before = files_of(run)
    with pytest.raises(InputError, match=r"a judge's verdicts.*--overwrite"):
        verb(ROWS, run, limit=10)
    assert files_of(run) == before


def test_overwrite_discards_results_but_not_decisions(run):
    run.decide(3, "drop")
    prefmap.check(ROWS, run, limit=10, overwrite=True)
    assert not {"scores", "base", "suspicion", "verdict"} & {*run.records.column_names}
    assert column(run, "decision")[3] == "drop" and run.edges is None
    assert not (run.path / "edges.parquet").exists()


def test_leaks_stay_with_the_run_and_follow_both_files(tmp_path, tiny_model):
    rows, tests = sums(5), write_jsonl(tmp_path / "test.jsonl", sums(2)[1:])
    run = prefmap.check(rows, tmp_path / "run", eval=tests)

    def leaks():
        return [row for row, own in enumerate(column(run, "issues")) if "leak" in own]

    prefmap.audit(rows, run, scorer="column:grade", model=tiny_model, influence="off")
    assert leaks() == [1]
    prefmap.audit(rows[::-1], run, scorer="column:grade", model=tiny_model, influence="off")
    assert leaks() == [3]
    write_jsonl(tests, sums(1))
    prefmap.check(rows[::-1], run)
    assert leaks() == [4]
    tests.unlink()
    prefmap.check(rows[::-1], run)
    assert leaks() == [4]
    with pytest.raises(InputError, match="its test set is gone"):
        prefmap.audit(rows, run, scorer="column:grade", model=tiny_model, influence="off")


def test_decisions_on_edited_rows_are_counted_and_listed(tmp_path):
    rows = [pair(str(n)) for n in range(4)]
    run = prefmap.check(rows, tmp_path / "run")
    for row in (1, 2, 3):
        run.decide(row, "drop")
    rows[1], rows[3] = pair("Edited"), pair("Edited too")
    prefmap.check(rows, run)
    result = run.export(tmp_path / "out.jsonl")
    assert [own.row for own in result.lapsed] == [1, 3] and result.dropped == 1
    for said in (str(run), " ".join(result.sentences)):
        assert "2 decisions have lapsed" in said and "rows 1 and 3" in said
    run.decide(1, "undo")
    assert [own["row"] for own in run.manifest["lapsed_decisions"]] == [3]


def test_a_dropped_copy_never_costs_the_original(tmp_path):
    run = prefmap.check([pair(), pair("Other"), pair()], tmp_path / "run")
    run.decide(2, "drop")
    assert [run.show(row)["decision"] for row in (0, 2)] == [None, "drop"]
    prefmap.check([pair("Other"), pair("Third"), pair()], run)
    assert run.export(tmp_path / "out.jsonl").kept == 3
    prefmap.check([pair(), pair("Other"), pair()], run)
    run.decide(0, "drop")
    assert read_jsonl(run.export(tmp_path / "out.jsonl").path) == [pair("Other")]


@pytest.mark.parametrize("options", [{"data": "mistyped.jsonl"}, {"scorer": "column:absent"}])
def test_a_slip_leaves_nothing_in_out(tmp_path, options):
    data = write_jsonl(tmp_path / "data.jsonl", sums(3))
    for out in (tmp_path, tmp_path / "new" / "run"):
        with pytest.raises(InputError):
            prefmap.map(**{"data": data, "out": out} | options)
    assert list(tmp_path.iterdir()) == [data]


def test_a_run_hides_none_of_its_folders_data(tmp_path):
    write_jsonl(tmp_path / "data.jsonl", sums(3))
    prefmap.check(tmp_path, tmp_path).decide(0, "keep")
    prefmap.check(sums(9), tmp_path / "inner")
    assert len(prefmap.check(tmp_path, tmp_path).records) == 3


@pytest.mark.parametrize("damage", ["cut", "hole", "gone"])
@pytest.mark.parametrize("name", ["records", "content", "edges", "probes"])
def test_a_damaged_table_is_named_and_the_command_given_mends_it(run, command, name, damage):
    path, before = run.path / f"{name}.parquet", run.show(0)
    whole = path.read_bytes()
    path.write_bytes(whole[:200] if damage == "cut" else whole[:60] + bytes(40) + whole[100:])
    if damage == "gone":
        path.unlink()
    status, _, error = command("show", run.path, 0)
    assert status == 2 and f"{path} is damaged" in error
    # The whole audit takes a while, so for the other damage a check has to show that it mends.
    suggested = shlex.split(error.partition("run: prefmap")[2])
    assert (
        command(*(suggested if damage == "cut" else ["check", *suggested[1:2], "--out", run.path]))[
            0
        ]
        == 0
    )
    after = run.show(0)
    assert after["responses"] == before["responses"] and run.manifest["trials"]
    if damage == "cut":
        assert (after["probes"], after["reasons"]) == (before["probes"], before["reasons"])


def test_a_damaged_manifest_is_replaced_only_when_asked(run):
    run.decide(0, "drop")
    (run.path / "run.json").write_text(json.dumps(run.manifest)[:500])
    with pytest.raises(InputError, match="--overwrite"):
        prefmap.check(ROWS, run)
    assert column(prefmap.check(ROWS, run, overwrite=True), "decision")[0] == "drop"


def test_ties_that_only_row_numbers_break_are_owned_up_to(tmp_path):
    rows = [
        row | {"grade": [at % 2, 1 - at % 2] if at else [9, 0]} for at, row in enumerate(sums(9))
    ]
    run = prefmap.map(rows, tmp_path / "run", scorer="column:grade")
    selected = run.export(tmp_path / "third.jsonl", select="high_avg")
    for said in (str(run), " ".join(selected.sentences)):
        assert "8 of the map's 9 points lie on a border" in said
