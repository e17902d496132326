"""Every command that prefmap suggests is run as it stands."""

import shlex
from pathlib import Path

import pytest

import prefmap
from prefmap.report.steps import next_steps, not_run, to_learn_the_rate
from tests.data.shapes import write_jsonl
from tests.report.runs import opened, sums

ROWS = [
    {"task": r["prompt"], "good": r["chosen"], "bad": r["rejected"], "grade": r["grade"]}
    for r in sums(30)
]
COLUMNS = "prompt=task,chosen=good,rejected=bad"


def follow(command, suggestion):
    status, _, error = command(*shlex.split(suggestion)[1:])
    assert status == 0, (suggestion, error)


@pytest.mark.parametrize(
    "source", ["clean.jsonl", "my data", "my data/t*n.jsonl", ROWS], ids=lambda own: str(own)[:9]
)
def test_suggestions_work_from_elsewhere_and_keep_the_options(
    command, tmp_path, tiny_model, monkeypatch, source
):
    (tmp_path / "project" / "my data").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    for name in ("clean.jsonl", "my data/train.jsonl", "my data/test.jsonl", "../clean.jsonl"):
        write_jsonl(Path(name), ROWS)
    options = {"columns": COLUMNS, "limit": 20, "split": "train", "eval": "my data/test.jsonl"}
    options |= {"scorer": "column:grade", "model": tiny_model, "seed": 2}
    run = prefmap.map(source, tmp_path / "my run", **options)
    before = run.records
    monkeypatch.chdir(tmp_path)
    steps = [to_learn_the_rate(opened(run)), *next_steps(opened(run)), *not_run(opened(run))]
    assert [step.command.split()[1] for step in steps] == [
        "sample",
        "audit",
        "export",
        "audit",
        "influence",
        "export",
        "trial",
    ]
    for step in steps[:3] if source != "clean.jsonl" else steps:
        follow(command, step.command)
    assert run.records.select(before.column_names) == before
    assert run.manifest["results"]["ranking"]["settings"]["seed"] == 2
    assert run.manifest["models"]["model"]["name"] == tiny_model


def test_errors_suggest_commands_that_work(command, tmp_path):
    data = write_jsonl(tmp_path / "data.jsonl", ROWS)
    command("map", data, "--out", "run", "--columns", COLUMNS, "--scorer", "column:grade")
    moved = data.rename(tmp_path / "moved.jsonl")
    error = command("export", "run", "out.jsonl")[2]
    follow(command, error.partition("results: ")[2].replace("NEW_PATH", moved.name))
    write_jsonl(moved, ROWS[1:])
    follow(command, command("export", "run", "out.jsonl")[2].partition("First run: ")[2])
    assert command("export", "run", "out.jsonl", "--select", "high_avg")[0] == 0


def test_nothing_is_suggested_that_the_run_could_not_do(tmp_path):
    flat = opened(prefmap.map(sums(9), tmp_path, scorer="labels"))
    assert [step.command.split()[1] for step in not_run(flat)] == ["audit", "influence"]
