import base64
import json
import re
import zlib
from pathlib import Path

import numpy as np
import pytest

import prefmap
from prefmap.report import payload as module
from prefmap.report.details import detail_batches
from prefmap.report.listing import listed_rows
from prefmap.report.payload import payload
from prefmap.report.sentences.causes import Names
from prefmap.store.draft import Draft
from prefmap.store.folder import RunFolder
from tests.data.shapes import read_jsonl, vote
from tests.report.runs import checked, sums


def unpack(text):
    return zlib.decompress(base64.b64decode(text))


@pytest.mark.parametrize("seed", range(3))
def test_numbers_of_any_size_keep_four_digits(tmp_path, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=200) * 10.0 ** rng.integers(-20, 20, 200)
    values[rng.random(200) < 0.1] = np.nan
    run = Draft.open(checked(tmp_path, sums(200)).path)
    run.set_column("base", range(200), values)
    planes = np.frombuffer(unpack(payload(run, Names(), {})["columns"]["base"]["values"]), np.uint8)
    read = planes.reshape(4, -1).T.copy().view("<f4").ravel()
    np.testing.assert_allclose(read, values, rtol=2e-5)


def test_text_stops_at_its_budget_with_the_worst_rows_in(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "FILE_BYTES", 0)
    monkeypatch.setattr(module, "LEAST_TEXT_BYTES", 30_000)
    data = payload(checked(tmp_path, sums(3600) + sums(400)), Names(), {})
    rows = [detail["row"] for batch in data["texts"] for detail in json.loads(unpack(batch))]
    assert sum(map(len, data["texts"])) <= 30_000
    assert rows[:400] == list(range(3600, 4000))
    assert len(set(rows)) == data["with_text"] < 4000


def test_text_uses_the_room_that_there_is(tmp_path):
    assert payload(checked(tmp_path, sums(12_000)), Names(), {})["with_text"] == 12_000


def all_in(run):
    """The report's file, and all that is packed in it."""
    page = (run.path / "report.html").read_text(encoding="utf-8")
    data = json.loads(re.search('id="data"[^>]*>(.*?)</script>', page)[1])
    return page + json.dumps(data) + "".join(unpack(own).decode() for own in data["texts"])


def test_the_file_holds_no_other_column_unless_it_is_named(tmp_path):
    rows = read_jsonl(Path(__file__).parents[1] / "cases" / "runs" / "private_columns.jsonl")
    secrets = {row[name] for row in rows for name in ("annotator_email", "user_ip")}
    held = all_in(prefmap.check(rows, tmp_path))
    assert rows[0]["prompt"] in held and not any(own in held for own in secrets)
    held = all_in(prefmap.check(rows, tmp_path, by="user_ip"))
    assert {own for own in secrets if own in held} == {row["user_ip"] for row in rows}


def test_raters_models_and_sources_are_not_named_in_the_file(tmp_path):
    rows = [
        vote(
            "A" if rater == "zed@x.org" else "AB"[n % 2],
            prompt=f"Q{n}",
            annotator=rater,
            grade=[n, 1],
            source=f"shop{n % 2}",
            reference="hush",
        )
        | dict(zip(("model_a", "model_b")[:: 1 - 2 * (n % 2)], ("titan", "dwarf"), strict=True))
        for n in range(80)
        for rater in ("ann@x.org", "bob@x.org", "zed@x.org")
    ]
    run = prefmap.map([*rows, ["eve@x.org"]], tmp_path / "run", scorer="column:grade")
    run.export(tmp_path / "third.jsonl", select="random")
    assert all(own in run.summary(verbose=True) for own in ("zed@x.org", "titan"))
    held = all_in(run)
    assert "Rater 3" in held and "model 1" in held
    assert not any(own in held for own in ("@x.org", "titan", "dwarf", "shop0", "hush"))
    assert "zed@x.org" in all_in(prefmap.check([*rows, ["eve@x.org"]], run.path, by="annotator"))


def test_the_queue_is_listed_first_and_then_every_other_flagged_row(full_run):
    listed = listed_rows(full_run).tolist()
    flagged = set(np.flatnonzero(full_run.has("candidates") | full_run.has("verdict")))
    assert listed[:10] == list(range(10))
    assert sorted(listed) == sorted({*range(10), *flagged, 58, 59})


def test_details_are_the_same_from_memory_and_from_disk(tmp_path):
    in_memory = checked(tmp_path, [row if at % 7 else "junk" for at, row in enumerate(sums(30))])
    assert in_memory.records
    rows = np.array([29, 0, 8, 14, 1])
    on_disk = RunFolder.open(tmp_path)
    (details,) = detail_batches(on_disk, rows)
    assert [details] == list(detail_batches(in_memory, rows))
    assert details[2]["prompt"] == [("user", "What is 8 plus 8?")]
    assert set(details[3]) == {"row", "set_aside"}
    assert "records" not in vars(on_disk)


def test_a_hub_shows_its_strongest_links(full_run, monkeypatch):
    monkeypatch.setattr("prefmap.report.details.MOST_LINKS", 2)
    edges = full_run.read("edges.parquet").to_pylist()
    hub = int(np.bincount([edge["teacher"] for edge in edges]).argmax())
    shifts = [edge["shift"] for edge in edges if edge["teacher"] == hub]
    ((found,),) = detail_batches(full_run, np.array([hub]))
    assert found["students"]["count"] == len(shifts) > 2
    assert found["students"]["shifts"] == pytest.approx([min(shifts), max(shifts)], abs=1e-3)
