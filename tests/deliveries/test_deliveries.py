import json
import shutil

import pytest

import prefmap
from tests.data.shapes import pair, write_jsonl
from tests.judged_runs import answered, doubles


def week(count=100, start=0):
    return [
        pair(f"Question {n}", f"Yeah {n}", f"Nope {n}") | {"vendor": "ab"[n % 2]}
        for n in range(start, start + count)
    ]


@pytest.fixture
def faulty(tmp_path):
    """5 copies and 1 unreadable row in 100."""
    return write_jsonl(tmp_path / "data.jsonl", [*week(94), *week(5), "junk"])


@pytest.mark.parametrize(
    ("limits", "failed"),
    [
        (["duplicate>5"], 0),
        (["duplicate>6%", "tie", "unreadable>1%"], 0),
        (["duplicate > 4"], 1),
        (["duplicate>0.05"], 1),
        (["duplicate", "unreadable", "fault>1%", "looping"], 3),
    ],
)
def test_a_line_for_each_limit_passed(command, faulty, limits, failed):
    status, said, error = command(
        "check", faulty, "--out", "run", "--json", *(f"--fail-on={own}" for own in limits)
    )
    assert (status, len(error.splitlines())) == (3 * bool(failed), failed)
    assert json.loads(said)["checks"]["duplicate"]["count"] == 5
    assert (faulty.parent / "run" / "report.html").exists()


@pytest.mark.parametrize(
    ("limit", "said"),
    [
        ("dupes", "Choose from empty_response"),
        ("duplicate<5", "can't read"),
        ("error_rate>5", "Give a share"),
        ("leak", "needs --eval"),
        ("error_rate>5%", "needs a sample"),
        ("worse_slice", "needs --by"),
    ],
)
def test_a_limit_that_could_never_fail_is_refused(command, faulty, limit, said):
    status, _, error = command("check", faulty, "--out", "run", "--fail-on", limit)
    assert status == 2 and said in error


def test_python_gets_an_exception_with_the_result(tmp_path):
    run = prefmap.check(doubles(), tmp_path / "run")
    assert run.estimate(answered(run, 160), fail_on="error_rate>7%").wrong == 10
    with pytest.raises(prefmap.LimitPassed, match=r"10 \(6.25%\)") as passed:
        run.estimate(fail_on="error_rate>0.06")
    assert passed.value.result.rate == 10 / 160
    assert "fail_on" not in run.manifest["settings"]


def test_every_verb_that_reports_gives_json(command, full_run, tmp_path, scripted_server):
    data = write_jsonl(tmp_path / "data.jsonl", doubles())
    predictions = write_jsonl(tmp_path / "model.jsonl", [{"row": 0, "choice": 1}])
    for key, *words in (
        ("map", "map", data, "--out", "run", "--scorer", "column:grade"),
        ("rows", "sample", "run", "sheet.csv"),
        ("action", "decide", "run", 0, "keep"),
        ("prompt", "show", "run", 0),
        ("kept", "export", "run", "out.jsonl", "--select", "high_avg"),
        ("accuracy", "rescore", "run", predictions),
        (
            "verdicts",
            "arbitrate",
            shutil.copytree(full_run.path, tmp_path / "full"),
            "--judge",
            "j",
            "--judge-url",
            scripted_server.url,
            "--top",
            1,
            "--controls",
            0,
        ),
        ("arms", "trial", "full", "--seeds", 2),
        ("added", "compare", "run", "full"),
    ):
        status, said, error = command(*words, "--json")
        assert status == 0 and key in json.loads(said), error


def test_rows_are_matched_wherever_they_stand(tmp_path):
    before = week(6)
    flipped = before[1] | {"chosen": "Nope 1", "rejected": "Yeah 1"}
    after = [before[5], flipped, before[0], before[0], before[2] | {"chosen": "Yes!"}, before[3]]
    found = prefmap.check(before, tmp_path / "a").compare(prefmap.check(after, tmp_path / "b"))
    assert (found.added, found.removed, found.relabelled, found.unchanged) == (
        [3, 4],
        [2, 4],
        [(1, 1)],
        3,
    )
    assert not any(own.differs for own in found.rates + found.shortcuts)


def test_what_differs_beyond_chance_is_named(tmp_path):
    def spoilt(at, row):
        if row["vendor"] == "b" and at < 60:
            return row | {"chosen": "TODO"}
        return row | {"chosen": f"Sure {at}"} if at > 100 else row | {"rejected": f"Sure {at}"}

    before = [
        row | {"rejected": f"Sure {at}"} if at % 2 else row for at, row in enumerate(week(400))
    ]
    after = [spoilt(at, row) for at, row in enumerate(week(400))]
    runs = [
        prefmap.check(own, tmp_path / name, by="vendor")
        for name, own in (("a", before), ("b", after))
    ]
    found = prefmap.compare(*runs)
    differing = {
        (own.value, own.name) for own in found.rates + found.shortcuts + found.slices if own.differs
    }
    assert {(None, "placeholder"), (None, "sure_opener"), ("b", "faults")} <= differing
    assert ("a", "faults") not in differing
    assert "Up: rows that fail placeholder, from 0% to 7.5%." in found.sentences


def test_halves_of_one_real_set_seldom_differ(shared_data, tmp_path):
    rows = json.loads((shared_data / "dpo_en_demo.json").read_text(encoding="utf-8"))
    halves = [prefmap.check(rows[at::2], tmp_path / str(at)) for at in (0, 1)]
    found = prefmap.compare(*halves)
    assert found.shortcuts and not any(own.differs for own in found.rates + found.shortcuts)
