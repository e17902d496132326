import numpy as np
import pytest

import prefmap
from benchmarks.causes import grouped
from prefmap.causes.chance import against_the_rest, needed_z
from prefmap.causes.topics import find_topics
from prefmap.data.read import read
from prefmap.errors import InputError
from tests.builders import record
from tests.data.shapes import pair
from tests.judged_runs import answered, doubles


def worse(run):
    return {
        (own["column"], own["value"]): own["worse_in"]
        for own in run.manifest["slices"]
        if own["worse"]
    }


def delivery(empty=()):
    return [
        pair(f"Question {n}", "" if n in empty else f"Yes {n}", f"No {n}")
        | {"Vendor": "abcd"[n % 4], "id": n, "score_x": n % 3}
        for n in range(200)
    ]


def test_a_group_with_flipped_labels_is_named_and_groups_by_coin_toss_are_not(
    shared_data, tmp_path
):
    records = read(shared_data / "pandalm_pairs.jsonl").records
    records = sorted(records, key=lambda own: len(str(own.prompt) + str(own.texts)))[:700]
    flipped = grouped(records, 0.4, np.random.default_rng(0))
    coins = np.random.default_rng(1).integers(4, size=(20, 700)).tolist()
    rows = [
        row | {f"coin{n}": own[at] for n, own in enumerate(coins)} for at, row in enumerate(flipped)
    ]
    run = prefmap.audit(rows, tmp_path, preset="cpu", by="group", influence="off")
    assert worse(run).keys() == {("group", "0")} and 'group "0" stands out' in str(run)
    assert sum(bool(worse(prefmap.check(rows, tmp_path, by=f"coin{n}"))) for n in range(20)) <= 1
    assert all(own["disagreement"]["of"] for own in run.manifest["slices"])


def test_faults_by_value_with_intervals(tmp_path):
    run = prefmap.check(delivery(empty=range(1, 80, 4)), tmp_path, by="vendor")
    assert worse(run) == {("Vendor", "b"): ["faults"]}
    faults = next(own["faults"] for own in run.manifest["slices"] if own["value"] == "b")
    assert (faults["count"], faults["of"], faults["rest"]) == (20, 50, 0)
    assert (faults["low"], faults["high"]) == pytest.approx((0.276, 0.538), abs=1e-3)
    assert worse(prefmap.map(delivery(empty=range(1, 80, 4)), tmp_path, scorer="labels"))


def test_one_fault_in_a_small_slice_is_no_finding(tmp_path):
    rows = [row | {"Vendor": "tiny" if at < 6 else "big"} for at, row in enumerate(delivery([0]))]
    assert not worse(prefmap.check(rows, tmp_path, by="Vendor"))


def test_columns_are_suggested_and_a_wrong_one_is_explained(tmp_path):
    run = prefmap.check(delivery(), tmp_path)
    assert run.manifest["useful_columns"] == ["Vendor"] and "--by with Vendor" in str(run)
    with pytest.raises(InputError, match=r"no column 'vendr'.*Vendor, id"):
        prefmap.check(delivery(), tmp_path, by="vendr")
    with pytest.raises(InputError, match="audit can make topics"):
        prefmap.check(delivery(), tmp_path, by="topic")


def test_a_sample_gives_each_slice_its_error_rate(tmp_path):
    rows = [row | {"batch": "first" if at < 20 else "later"} for at, row in enumerate(doubles())]
    run = prefmap.check(rows, tmp_path / "run", by="batch")
    run.estimate(answered(run, 160))
    errors = {
        own["value"]: (own["errors"]["count"], own["errors"]["of"])
        for own in run.manifest["slices"]
    }
    assert errors == {"first": (10, 20), "later": (0, 140)}
    assert "errors" in worse(run)["batch", "first"]


@pytest.mark.parametrize(("rate", "size"), [(0.5, 1), (0.01, 1), (0.3, 10)])
def test_chance_seldom_passes_for_rare_faults_or_clustered_rows(rate, size):
    rng, alarms = np.random.default_rng(0), 0
    prompt = np.arange(600) // size
    for _ in range(300):
        group, faulty = rng.integers(12, size=600)[prompt], (rng.random(600) < rate)[prompt]
        found = against_the_rest(group, 12, prompt, faulty, np.ones(600))
        alarms += found.z.max() >= needed_z(12, sides=1, false_alarm=0.05)
    assert alarms <= 15


def test_topics_are_named_by_their_own_words():
    subjects = ["Bake sourdough loaves", "写一首关于太阳系的诗"]
    records = [record(f"{subjects[n % 2]} {n}", ["a"], row=n) for n in range(160)]
    names = find_topics(records, np.eye(2, dtype="f")[np.arange(160) % 2])
    assert set(names[0::2]) == {"bake, loaves, sourdough"} and "太阳系" in names[1]
    assert find_topics(records[:100], np.eye(100, dtype="f")) is None


def test_an_audit_offers_topics_where_there_is_no_column(audited_doubles, tmp_path):
    found = prefmap.open_run(audited_doubles(tmp_path / "run")).manifest
    assert {own["value"]: own["rows"] for own in found["slices"]} == found["topics"]["rows"]
