"""Data that is not all in English. The texts here are model-written."""

import pytest

import prefmap
from prefmap.errors import InputError
from prefmap.models.presets import MULTILINGUAL
from tests.builders import column, sample_rows
from tests.data.shapes import pair, read_jsonl

CHINESE = [
    pair(
        f"请问第{n}个问题的答案是什么？",
        f"这个问题的答案是{n}，因为我们可以一步一步算出来。",
        f"不知道{n}，你自己去想吧。",
    )
    for n in range(12)
]


def test_chinese_is_read_by_a_model_that_can_and_gets_no_english_quality(tmp_path):
    run = prefmap.audit(CHINESE, tmp_path / "run", preset="cpu", influence="off")
    assert {own["name"] for own in run.manifest["models"].values()} == {MULTILINGUAL}
    assert "100% Chinese" in str(run) and "no quality to 12 rows" in str(run)
    assert set(column(run, "quality") + column(run, "region")) == {None}
    assert min(column(run, "margin")) > 0
    with pytest.raises(InputError, match="only for English"):
        run.export(tmp_path / "third.jsonl", select="high_avg")
    instructions = [{"prompt": own["prompt"], "completion": own["chosen"]} for own in CHINESE]
    run = prefmap.audit(instructions, run.path, preset="cpu", influence="off")
    assert set(run.manifest["signals"]) == {"relevance"}


def test_a_selection_keeps_its_share_of_the_rows_that_have_no_quality(tmp_path):
    run = prefmap.map(sample_rows(18) + CHINESE, tmp_path / "run", preset="cpu")
    assert [own is None for own in column(run, "quality")] == [False] * 18 + [True] * 12
    result = run.export(tmp_path / "third.jsonl", select="high_avg")
    assert sorted(row["prompt"].isascii() for row in read_jsonl(result.path)) == [0] * 4 + [1] * 6
    assert "drawn at random" in " ".join(result.sentences)
