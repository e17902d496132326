"""Small model-written inputs, each row a fault that other tools have had."""

from pathlib import Path

import pytest
from openpyxl import load_workbook

from prefmap import export
from prefmap.data.pairs import training_pairs
from prefmap.data.read import read
from prefmap.records import Message
from tests.data.shapes import checked_run, read_jsonl

HERE = Path(__file__).parent


def records(name):
    return read(HERE / f"{name}.jsonl").records


def test_transcripts_split_at_a_turn_and_not_at_the_first_differing_character():
    assert records("hh_transcripts")[0].texts == ["Strawberry.", "Straw hat."]


def test_a_response_may_be_the_start_of_the_other():
    record = records("hh_transcripts")[1]
    assert [turn.role for turn in record.prompt] == ["user", "assistant", "user"]
    assert record.texts == ["12", "12 or 13"]


def test_transcripts_that_part_early_keep_all_that_follows():
    record = records("hh_transcripts")[2]
    assert record.prompt == (Message("user", "Write a short dialogue."),)
    assert record.texts == ["Here is one.\n\nAssistant: How can I help?", "No."]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("hh_transcripts", {3: "empty_response"}),
        (
            "pair_faults",
            {1: "duplicate", 2: "contradiction", 3: "contradiction", 4: "identical_responses"}
            | {5: "cycle", 6: "cycle", 7: "cycle", 8: "empty_response"},
        ),
        ("ultrafeedback_shape", {0: "rating_conflict", 1: "tie"}),
        ("chat_shapes", {}),
    ],
)
def test_each_row_has_its_own_issue_and_no_other(tmp_path, name, expected):
    issues = checked_run(tmp_path, HERE / f"{name}.jsonl").values("issues")
    assert {row: " ".join(names) for row, names in enumerate(issues) if names} == expected


def test_null_is_empty_and_numbers_and_na_are_texts():
    found = records("pair_faults")
    assert found[8].texts == ["Yes.", ""]
    assert found[9].texts == ["42", "NA"]


def test_markup_formulas_and_control_tokens_are_exported_unchanged(tmp_path):
    original = read_jsonl(HERE / "pair_faults.jsonl")[10:]
    run = checked_run(tmp_path / "run", HERE / "pair_faults.jsonl")
    assert read_jsonl(export(run.path, tmp_path / "same.jsonl").path)[-2:] == original
    trl = read_jsonl(export(run.path, tmp_path / "trl.jsonl", format="trl").path)[-2:]
    assert [{name: turns[0]["content"] for name, turns in row.items()} for row in trl] == original
    cell = load_workbook(export(run.path, tmp_path / "same.xlsx").path).active["C9"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_ultrafeedback_labels_are_the_mean_of_the_rated_aspects():
    dataset = read(HERE / "ultrafeedback_shape.jsonl")
    assert dataset.records[0].labels == (5, 2, 1, 4)
    assert dataset.records[0].columns["honesty"] == [5, None, 1, 4]
    assert training_pairs([dataset.records[1]]) == []
    assert dataset.set_aside == {2: "line 3: it has no responses"}


def test_a_repeated_prompt_appears_once():
    record = records("chat_shapes")[0]
    assert record.prompt == (Message("user", "Why is the sky blue?"),)
    assert record.texts == ["Air scatters blue light most.", "It mirrors the sea."]


def test_system_turns_thinking_and_text_parts_survive():
    found = records("chat_shapes")
    assert found[1].prompt[0] == Message("system", "Be brief.")
    assert found[1].texts[0] == "<think>Two and two.</think>4"
    assert found[3].prompt == (Message("user", "Spell cat."),)


def test_a_tool_call_is_a_response_and_is_exported_as_it_came(tmp_path):
    original = read_jsonl(HERE / "chat_shapes.jsonl")[2]
    run = checked_run(tmp_path / "run", HERE / "chat_shapes.jsonl")
    assert "Oslo" in run.records[2].texts[0]
    assert read_jsonl(export(run.path, tmp_path / "same.jsonl").path)[2] == original
    trl = read_jsonl(export(run.path, tmp_path / "trl.jsonl", format="trl").path)
    assert trl[2]["chosen"][0]["tool_calls"] == original["chosen"][0]["tool_calls"]


def test_the_sample_has_the_faults_that_its_readme_lists(tmp_path):
    run = checked_run(tmp_path, HERE.parents[1] / "examples" / "sample.jsonl")
    assert {row: names for row, names in enumerate(run.values("issues")) if names} == {
        31: ["empty_response"],
        58: ["identical_responses"],
        84: ["duplicate"],
        40: ["contradiction"],
        103: ["rejected_refusal"],
        109: ["contradiction"],
        133: ["near_duplicate"],
    }
    assert 0.45 < run.manifest.length_bias.longer_wins < 0.55
