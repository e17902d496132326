import json

import numpy as np
import pytest

import prefmap
from benchmarks.causes import votes_of
from tests.data.shapes import read_jsonl, vote

HABITS = {
    "careful": lambda rng, truth, longer: truth if rng.random() < 0.95 else -truth,
    "fair": lambda rng, truth, longer: truth if rng.random() < 0.8 else -truth,
    "hasty": lambda rng, truth, longer: 1 if rng.random() < 0.7 else truth,
    "wordy": lambda rng, truth, longer: longer if rng.random() < 0.7 else truth,
    "random": lambda rng, truth, longer: rng.choice([1, -1]),
}


def ballots(habits, count=300, seed=0):
    rng, rows = np.random.default_rng(seed), []
    for n in range(count):
        truth, longer = rng.choice([1, -1], 2)
        texts = {"response_a": ("good" if truth > 0 else "poor") + "!" * int(longer > 0)}
        texts["response_b"] = ("good" if truth < 0 else "poor") + "!" * int(longer < 0)
        for name, habit in habits.items():
            rows.append(
                vote(
                    "A" if habit(rng, truth, longer) > 0 else "B",
                    prompt=f"Q{n}",
                    rater=name,
                    **texts,
                )
            )
    return rows


def test_each_raters_habit_is_found(tmp_path):
    found = prefmap.check(ballots(HABITS), tmp_path).manifest["raters"]
    marks = {own["name"]: own["marks"] for own in found["raters"]}
    assert next(iter(marks)) == "careful" and not marks["careful"] and not marks["fair"]
    assert (
        "first" in marks["hasty"]
        and "longer" in marks["wordy"]
        and marks["random"] == ["agreement"]
    )


def test_like_raters_do_not_stand_out(tmp_path):
    habits = dict.fromkeys("abc", HABITS["fair"])
    runs = (prefmap.check(ballots(habits, 100, seed), tmp_path / str(seed)) for seed in range(10))
    assert not any(own["marks"] for run in runs for own in run.manifest["raters"]["raters"])


def test_agreement_by_hand(tmp_path):
    votes = ["AA", "AA", "BB", "AB"]
    rows = [
        vote(own, prompt=f"Q{n}", rater=who)
        for n, two in enumerate(votes)
        for who, own in zip("xy", two, strict=True)
    ]
    found = prefmap.check(rows, tmp_path).manifest["raters"]
    assert (found["agreement"], found["alpha"]) == pytest.approx((0.75, 1 - 0.25 / (30 / 56)))


def test_a_weighted_consensus_beats_the_majority_and_reaches_the_export(tmp_path):
    right = {}
    for consensus in ("majority", "weighted"):
        run = prefmap.check(ballots(HABITS), tmp_path / consensus, consensus=consensus)
        rows = read_jsonl(run.export(tmp_path / f"{consensus}.jsonl", format="trl").path)
        right[consensus] = sum("good" in json.dumps(row["chosen"]) for row in rows)
    assert right["weighted"] > right["majority"] + 10


def test_recorded_judges_as_raters(shared_data, tmp_path):
    votes = votes_of(read_jsonl(shared_data / "real_errors_mixed.jsonl"), ("ab", "ba"))
    raters = prefmap.check(votes, tmp_path).manifest["raters"]["raters"]
    assert raters[0]["name"] == "gpt4"
    assert [own["name"] for own in raters if "first" in own["marks"]] == ["chatgpt"]
