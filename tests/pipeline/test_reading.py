import random
import subprocess
import sys

import pytest

import prefmap
from prefmap.errors import InputError
from prefmap.store.folder import RunFolder
from tests.data.shapes import checked_run, pair, write_jsonl

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_every_row_is_accounted_for(tmp_path):
    data = write_jsonl(tmp_path / "a.jsonl", [pair(), "junk", pair()])
    run = checked_run(tmp_path / "run", data)
    assert dict(run.manifest.counts) == {"read": 3, "audited": 2, "set_aside": 1}
    assert run.values("row") == [0, 1, 2]
    assert run.values("issues") == [[], [], ["duplicate"]]
    assert [bool(reason) for reason in run.values("set_aside")] == [False, True, False]
    assert run.manifest.checks["duplicate"].count == 1
    assert "line 2" in run.manifest.input.sentences[1]
    assert set(run.manifest.stages) == {"read", "check", "shortcuts", "report"}


def test_results_are_kept_only_for_the_same_data_and_reading_options(tmp_path):
    data, folder = write_jsonl(tmp_path / "a.jsonl", [pair(), pair("Other?")]), tmp_path / "run"
    prefmap.map(data, folder, scorer="labels")
    moved = data.rename(tmp_path / "b.jsonl")
    assert checked_run(folder, moved).values("quality") == [0.5, 0.5]
    assert checked_run(folder, moved, limit=2, overwrite=True).values("quality") == [None, None]
    prefmap.map(moved, folder, scorer="labels", limit=2)
    write_jsonl(moved, [pair(), pair("Changed?")])
    assert checked_run(folder, moved, limit=2, overwrite=True).values("quality") == [None, None]


def test_bad_input_leaves_a_finished_run_as_it_was(tmp_path):
    checked_run(tmp_path, [pair()])
    for data in (tmp_path / "records.parquet", tmp_path / "missing.jsonl"):
        with pytest.raises(InputError, match=r"own files|no file"):
            checked_run(tmp_path, data)
    assert RunFolder.open(tmp_path).records[0].texts == ["Lima.", "Cusco."]


@pytest.mark.parametrize(
    "test_row",
    [{"question": "Seen?"}, {"task": "Seen?", "good": "a", "bad": "b"}, pair("Seen?")],
    ids=["prompts alone", "the same mapped columns", "another layout"],
)
def test_leaks_from_a_test_set(tmp_path, test_row):
    rows = [{"task": task, "good": "x", "bad": "y"} for task in ("New?", "Seen?")]
    tests = write_jsonl(tmp_path / "test.jsonl", [test_row])
    columns = "prompt=task,chosen=good,rejected=bad"
    run = checked_run(tmp_path / "run", rows, columns=columns, eval=str(tests))
    assert run.values("issues") == [[], ["leak"]]
    assert checked_run(tmp_path / "run", rows, columns=columns).values("issues") == [[], ["leak"]]


def test_pairs_that_a_length_limit_spoils(tmp_path):
    words = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
    fifty, hundred = (" ".join(random.Random(0).choices(words, k=k)) + " " for k in (50, 100))
    rows = [pair(), pair(hundred), pair("q", fifty + "yes", fifty + "no"), pair("q", hundred, "no")]
    run = checked_run(tmp_path, rows, max_length=64, tokenizer=TOKENIZER)
    assert run.values("issues") == [[], ["cut_empty"], ["cut_identical"], ["cut_question"]]
    again = prefmap.map(rows, tmp_path, scorer="labels")
    assert again.records["issues"] == run.table["issues"] and "cut to 64 tokens" in again.summary(
        verbose=True
    )
    assert (
        checked_run(tmp_path, rows[::-1], overwrite=True).values("issues")
        == run.values("issues")[::-1]
    )


def test_a_length_limit_needs_a_tokenizer_that_loads(tmp_path):
    with pytest.raises(InputError, match="go together"):
        checked_run(tmp_path, [pair()], max_length=64)
    with pytest.raises(InputError, match="--tokenizer: can't load"):
        checked_run(tmp_path, [pair()], max_length=64, tokenizer=str(tmp_path))


def test_checking_loads_no_torch_even_to_count_tokens(tmp_path):
    script = (
        "import sys; from tests.data.shapes import checked_run, pair;"
        f"checked_run({str(tmp_path)!r}, [pair()], max_length=9, tokenizer={TOKENIZER!r});"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
