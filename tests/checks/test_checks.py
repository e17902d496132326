import random
import string

import pytest

from prefmap.checks.leakage import find_leaks
from prefmap.checks.length import length_bias
from prefmap.checks.similarity import alike
from prefmap.checks.stage import run_checks
from prefmap.data.pairs import training_pairs
from prefmap.data.read import read
from prefmap.records import response_text
from prefmap.settings import CheckOptions
from tests.data.shapes import assistant, pair, user, vote


def faults(rows):
    dataset = read(rows)
    findings = run_checks(dataset.records, dataset.kind, CheckOptions())
    return {name: sorted(rows) for name, rows in findings.failing.items() if rows}


def prose(rng, words=60, letters=string.ascii_lowercase):
    return " ".join("".join(rng.choices(letters, k=5)) for _ in range(words))


def rated(response, score, prompt="q"):
    return {"prompt": prompt, "response": response, "score": score}


@pytest.mark.parametrize("letters", [string.ascii_lowercase, "天地人日月水火木金土山川"])
def test_rows_that_differ_by_a_word_are_near_duplicates_and_no_others(letters):
    rng = random.Random(0)
    rows = [pair(*(prose(rng, letters=letters) for _ in range(3))) for _ in range(100)]
    edited = [{name: text + " again" for name, text in row.items()} for row in rows[:40]]
    new_answers = [row | {"chosen": prose(rng)} for row in rows[40:70]]
    new_prompts = [row | {"prompt": prose(rng)} for row in rows[70:]]
    found = faults(rows + edited + new_answers + new_prompts)
    assert found == {"near_duplicate": list(range(100, 140))}


def test_a_long_shared_opening_makes_no_near_duplicate():
    opening = [user(prose(random.Random(0), 300)), assistant("Go on.")]
    assert faults([pair([*opening, user(question)]) for question in ("Why?", "Where to?")]) == {}


def test_short_texts_are_alike_only_if_typed_differently():
    assert alike("Red.", " red")
    assert not alike("2+2", "2-2")
    assert not alike("It is 1.5", "It is 15")


def test_a_vote_seen_from_the_other_side_contradicts_only_if_the_winner_differs():
    swapped = {"response_a": "y", "response_b": "x"}
    assert faults([vote("A"), vote("B", **swapped)]) == {"near_duplicate": [1]}
    assert faults([vote("A"), vote("A", **swapped)]) == {"contradiction": [0, 1]}


def test_a_cycle_takes_in_only_its_own_rows():
    wins = ["ab", "bc", "cd", "da", "de", "fa"]
    assert faults([pair("q", *win) for win in wins]) == {"cycle": [0, 1, 2, 3]}
    assert faults([pair("q", *win) for win in ["ab", "bc", "ac"]]) == {}
    assert faults([pair(str(at), *win) for at, win in enumerate(wins)]) == {}


def test_one_response_with_two_ratings_is_a_contradiction():
    rows = [rated("a", 1), rated("a", 4), rated("b", 2), rated("c", None)]
    assert faults(rows) == {"contradiction": [0, 1], "missing_label": [3]}


def test_a_helpful_response_that_is_wrong_conflicts():
    marks = [(4, 0), (0, 4), (4, 3)]
    rows = [rated(str(m), 0) | {"helpfulness": m[0], "correctness": m[1]} for m in marks]
    assert faults(rows) == {"rating_conflict": [0]}


def test_length_bias_leaves_out_equal_lengths_and_needs_preferences():
    rows = [pair("q", *texts) for texts in [("aa", "b"), ("aaa", "b"), ("a", "bb"), ("a", "b")]]
    bias = length_bias(read(rows).records)
    assert (bias.pairs, bias.longer_wins) == (3, pytest.approx(2 / 3))
    assert length_bias(read([{"prompt": "q", "completion": "a"}]).records) is None


def test_length_bias_does_not_grow_with_the_square_of_one_prompts_rows():
    rows = [rated("a" * size, size) for size in range(1, 500)]
    assert length_bias(read(rows).records).pairs == 64 * 63 // 2


def test_leaks_are_found_by_prompt_whatever_the_responses():
    rng = random.Random(1)
    prompts = [prose(rng) for _ in range(4)]
    tests = read([{"prompt": prompt, "completion": "x"} for prompt in prompts[:2]]).records
    training = [prompts[2], prompts[0], prompts[1].upper() + " thanks", prompts[2] + "!"]
    found = find_leaks(read([pair(prompt) for prompt in training]).records, tests)
    assert found == {"leak": {1: (0,)}, "near_leak": {2: (1,)}}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("uses", [5, 200])
def test_a_template_that_some_rows_share_hides_no_match_and_makes_none(seed, uses):
    rng = random.Random(seed)
    templates = [f"{prose(rng, 80)} {{}} {prose(rng, rng.choice([0, 80]))}" for _ in range(3)]
    asked = [
        (own, prose(rng, rng.choice([1, 3, 20, 20]))) for own in templates for _ in range(uses)
    ]
    asked += [("{}", prose(rng)) for _ in range(700)]
    rng.shuffle(asked)
    prompts = [template.format(slot) for template, slot in asked]
    long_slots = [(own, slot) for own, slot in asked if own != "{}" and len(slot) > 60][:1]
    edited = [template.format(slot + "s") for template, slot in long_slots]
    others = [own for own in asked if own[0] != "{}" and own not in long_slots]
    retyped = [template.format(slot).upper() for template, slot in others[:1]]
    again = list(range(len(prompts), len(prompts) + len(edited + retyped)))
    assert faults([pair(own, "Yes", "No") for own in prompts + edited + retyped]) == {
        "near_duplicate": again
    }
    unseen = [template.format(prose(rng, 2)) for template in templates]
    training, tests = (
        read([pair(p) for p in own]).records for own in (prompts, unseen + edited + retyped)
    )
    found = find_leaks(training, tests)
    assert not found["leak"] and len(found["near_leak"]) == len(again)


def test_a_row_and_its_several_edited_copies_are_no_template():
    words = prose(random.Random(0), 80).split()
    edits = [" ".join([*words[:at], "other", *words[at + 1 :]]) for at in range(5, 75, 12)]
    assert faults([pair(own) for own in (" ".join(words), *edits)]) == {
        "near_duplicate": [1, 2, 3, 4, 5, 6]
    }


def texts_of(pairs):
    return [response_text(p.chosen) + response_text(p.rejected) for p in pairs]


def test_every_two_responses_with_different_labels_make_a_pair():
    row = {"prompt": "q", "responses": [*"abcd", "", "b"], "scores": [2, 3, 2, None, 9, 1]}
    records = read([row]).records
    assert texts_of(training_pairs(records)) == ["ba", "ab", "bc", "cb"]
    row = {"prompt": "q", "responses": [*"abcd"], "scores": [2, 3, 1, 3]}
    assert texts_of(training_pairs(read([row]).records, "best-worst")) == ["bc"]


def test_rated_rows_pair_up_by_prompt():
    rows = [rated("a", 1), rated("z", 9, prompt="other"), rated("b", 3)]
    pairs = training_pairs(read(rows).records)
    assert (texts_of(pairs), pairs[0].rows) == (["ba"], (2, 0))
