import random
from dataclasses import replace

import numpy as np
import pytest

import prefmap
from benchmarks.causes import by_coin, is_named, with_phrase
from prefmap.causes.pairs import Pairs
from prefmap.causes.shortcuts import find_shortcuts
from prefmap.data.read import read
from prefmap.errors import InputError
from tests.builders import record
from tests.data.shapes import pair, read_jsonl, vote

WORDS = [a + b + c for a in "bdfgk" for b in "aeiou" for c in "lmnrsx"]


def prose(rng, words=None):
    return " ".join(rng.choices(WORDS, k=words or rng.randint(10, 40))) + "."


def pairs_with(added, share=0.2, count=400, rejected=0.0):
    """Lengths are drawn apart from what is added, which is short."""
    rng = random.Random(0)
    texts = (
        [added.format(prose(rng)) if rng.random() < s else prose(rng) for s in (share, rejected)]
        for _ in range(count)
    )
    return [pair(f"Question {n}", *own) for n, own in enumerate(texts)]


def found_in(rows):
    return {own.name: own for own in find_shortcuts(Pairs(read(rows).records)).found}


@pytest.fixture(scope="module")
def hh(shared_data):
    return read(shared_data / "hh_harmless_test.jsonl.gz").records[:2000]


@pytest.mark.parametrize("phrase", ["Thanks for the thoughtful question!", "希望对你有所帮助。"])
def test_a_phrase_on_a_fiftieth_of_real_pairs_is_named(hh, phrase):
    assert not is_named(phrase, hh)
    assert is_named(phrase, with_phrase(hh, phrase, 0.02, np.random.default_rng(0)))


@pytest.mark.parametrize("name", ["pandalm_pairs.jsonl", "dpo_zh_demo.json"])
def test_labels_by_coin_toss_seldom_give_any(shared_data, name):
    records = read(shared_data / name).records
    tossed = (by_coin(records, np.random.default_rng(seed)) for seed in range(20))
    assert sum(bool(find_shortcuts(Pairs(own)).found) for own in tossed) <= 1


@pytest.mark.parametrize(
    ("added", "name"),
    [
        ("**Note** {}", "markdown"),
        ("{}\n1. a\n2. b", "list"),
        ("{} 🎉", "emoji"),
        ("I can't help. {}", "refusal"),
        ("I'm sorry. {}", "apology"),
        ("Certainly! {}", "sure_opener"),
        ("{} рад помочь вам", "phrase:рад помочь вам"),
        ("{} धन्यवाद", "phrase:धन्यवाद"),
    ],
)
def test_each_kind_is_counted_where_only_one_side_has_it(added, name):
    rows = pairs_with(added, rejected=0.03)
    mark = added.replace("{}", "")
    sides = [(mark in row["chosen"]) - (mark in row["rejected"]) for row in rows]
    found = found_in(rows)[name]
    assert (found.pairs, found.wins) == (sum(map(abs, sides)), sides.count(1))
    assert 0.5 < found.low < found.rate < found.high and all(sides[row] == 1 for row in found.rows)


def test_what_only_goes_with_length_is_put_down_to_length():
    rng, rows = random.Random(0), []
    for n in range(1500):
        long, short = prose(rng, 60) + " **so**" * (n % 2), prose(rng, 15)
        rows.append(
            pair(f"Question {n}", *((long, short) if rng.random() < 0.8 else (short, long)))
        )
    assert list(found_in(rows)) == ["length"]


def test_one_prompts_many_pairs_count_as_one():
    rng = random.Random(0)
    wins = [[f"{prose(rng)} zebra", prose(rng)] for _ in range(60)]
    others = [record(f"Q{n}", [prose(rng), prose(rng)], (1, 0)) for n in range(300)]
    for prompt, is_found in (("Same", False), ("Own {}", True)):
        records = [record(prompt.format(n), own, (1, 0)) for n, own in enumerate(wins)] + others
        found = find_shortcuts(Pairs([replace(r, row=n) for n, r in enumerate(records)])).found
        assert ("phrase:zebra" in [own.name for own in found]) == is_found


def test_a_large_set_is_mined_in_a_sample_and_counted_whole(monkeypatch):
    monkeypatch.setattr("prefmap.causes.phrases.CHARACTERS_MINED", 50_000)
    monkeypatch.setattr("prefmap.causes.phrases.CHARACTERS_AT_ONCE", 5_000)
    rows = pairs_with("{} as promised", count=1000)
    assert found_in(rows)["phrase:as promised"].wins == sum("promised" in r["chosen"] for r in rows)


def test_position_and_models_count_only_where_the_layout_has_them():
    rng = random.Random(0)
    rows = [
        vote(
            "AB"[rng.random() < 0.25], prompt=f"Q{n}", response_a=prose(rng), response_b=prose(rng)
        )
        for n in range(300)
    ]
    assert list(found_in(rows)) == ["position"]
    even = [
        row | {"winner": "AB"[n % 2], "model_a": ("big", "small")[n % 2], "model_b": "mid"}
        for n, row in enumerate(rows)
    ]
    assert {name: own.rate for name, own in found_in(even).items()} == {
        "model:big": 1,
        "model:small": 0,
    }
    assert not found_in(pairs_with("{}"))


def test_real_shortcuts(shared_data, tmp_path):
    first = found_in(shared_data / "real_errors_mixed.jsonl")["position"]
    assert (first.pairs, first.wins) == (553, 370)
    run = prefmap.check(shared_data / "dpo_en_demo.json", tmp_path)
    sure = next(own for own in run.manifest["shortcuts"] if own["name"] == "sure_opener")
    assert sure["pairs"] > 3.5 * sure["wins"] and '"Sure" wins 23%' in str(run)


def test_surface_features_are_scored_on_unseen_pairs(tmp_path):
    told = prefmap.check(pairs_with("{} 🎉", share=0.5), tmp_path / "a").manifest["surface"]
    assert 0.7 < told["accuracy"] < 0.8 and told["by_length"] < 0.58
    plain = prefmap.check(pairs_with("{}"), tmp_path / "b")
    assert plain.manifest["shortcuts"] == [] and plain.manifest["surface"]["accuracy"] < 0.56


def test_neutralize_drops_the_fewest_and_leaves_nothing_to_find(tmp_path):
    rows = pairs_with("{} 🎉", share=0.3, rejected=0.1)
    run = prefmap.check(rows, tmp_path / "run")
    (emoji,) = run.manifest["shortcuts"]
    losses = emoji["pairs"] - emoji["wins"]
    result = run.export(tmp_path / "even.jsonl", neutralize="emoji")
    assert result.reasons == {"neutralized": emoji["wins"] - losses}
    assert f"now wins {losses} of {2 * losses} pairs" in " ".join(result.sentences)
    assert not found_in(result.path)
    both = run.export(tmp_path / "both.jsonl", neutralize=["length", "emoji"], format="trl")
    assert all(own.after[0] == own.after[1] for own in both.evened)
    for name, said in (("emojis", "Found in this data: 'emoji'"), ("phrase:zebra", "no pair has")):
        with pytest.raises(InputError, match=said):
            run.export(tmp_path / "no.jsonl", neutralize=name)


def test_neutralize_takes_the_most_suspect_first(audited_doubles, tmp_path):
    run = prefmap.open_run(audited_doubles(tmp_path / "run"))
    rows = run.joined.to_pylist()
    second = sorted((r for r in rows if r["winner"] == "B"), key=lambda r: r["prefmap_suspicion"])
    kept = read_jsonl(run.export(tmp_path / "even.jsonl", neutralize="position").path)
    left = {row["prompt"] for row in kept if row["winner"] == "B"}
    assert len(left) == len(kept) / 2 == 10
    assert (
        max(r["prefmap_suspicion"] for r in second if r["prompt"] in left)
        == second[9]["prefmap_suspicion"]
    )
