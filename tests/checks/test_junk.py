"""The texts here are model-written."""

import pytest

import prefmap
from tests.builders import column
from tests.data.shapes import pair, write_jsonl

ASKED = "Explain how a kettle works, and why it switches itself off."
GOOD = (
    "A kettle heats water with a metal element. Steam then bends a small strip of two metals. That "
    "strip opens the switch, and the current stops before the kettle can boil dry."
)
FRENCH = "La bouilloire chauffe l'eau avec une résistance, puis la vapeur coupe le courant."
JUNK = {
    "looping": [
        "It boils. " + "Then the water gets hot. " * 5,
        "\n".join(f"{n}. Fill the kettle up." for n in range(1, 9)),
    ],
    "placeholder": ["<nooutput>", " TODO ", "[insert answer here]"],
    "cut_off": [GOOD + " After that the", GOOD[:-12]],
    "template_leak": ["It boils.<|im_end|>", "It boils.\n\n### Instruction:\nAsk more."],
    "other_language": [FRENCH, "水壶通过金属加热元件把水烧开，蒸汽会让开关自动断开电源。"],
    "refusal": ["I'm sorry, I can't help with that.", "我无法回答。"],
}
SOUND = [
    GOOD,
    "```python\n" + "print('the same line again')\n" * 9 + "```",
    "| yes | no | maybe so |\n" * 9,
    "None",
    f"{GOOD}\n\nParts:\n- the element\n- the strip\n- the switch",
    f"{GOOD}\n\nBest wishes,\nSam",
    "The token <|im_end|> ends a turn, and so does `</s>`.",
    "I can't help but admire it.",
    "I can't give exact figures, but here is the idea: steam trips a switch.",
    "Paris, Lyon, Marseille, Nice, Bordeaux, Toulouse, Strasbourg, Montpellier, Nantes, Lille",
]


def issues(tmp_path, rows):
    return column(prefmap.check(rows, tmp_path), "issues")


@pytest.mark.parametrize("name", JUNK)
def test_each_side_is_counted_apart(tmp_path, name):
    rows = [
        pair(f"{ASKED} {n}", *two)
        for n, two in enumerate(
            own for text in JUNK[name] for own in ((text, "Yes."), ("Yes.", text))
        )
    ]
    assert issues(tmp_path, rows) == [[name], [f"rejected_{name}"]] * len(JUNK[name])


def test_sound_responses_are_left_alone(tmp_path):
    rows = [pair(f"{ASKED} {n}", text, "No.") for n, text in enumerate(SOUND)]
    rows += [pair(f"{ASKED} {how}", FRENCH, "No.") for how in ("Answer in French.", "Translate.")]
    assert not any(issues(tmp_path, rows))


def test_ratings_and_instructions_have_sides_too(tmp_path):
    rated = [{"prompt": f"Q{score}", "response": "TODO", "score": score} for score in (0, 4)]
    assert issues(tmp_path / "a", rated) == [["rejected_placeholder"], ["placeholder"]]
    assert issues(tmp_path / "b", [{"prompt": "Q", "completion": "TODO"}]) == [["placeholder"]]


def test_rows_name_their_partners(tmp_path):
    wins = ["ab", "bc", "ca", "ab", "xy", "yx"]
    rows = [pair("q", *own) for own in wins] + [pair(ASKED, GOOD), pair(ASKED.upper(), GOOD)]
    tests = write_jsonl(tmp_path / "test.jsonl", [{"prompt": "Other"}, {"prompt": ASKED}])
    run = prefmap.check(rows, tmp_path / "run", eval=tests)
    assert [{own["check"]: own["rows"] for own in row} for row in column(run, "partners")] == [
        {"cycle": [1, 2]},
        {"cycle": [0, 2]},
        {"cycle": [0, 1]},
        {"duplicate": [0], "cycle": [1, 2]},
        {"contradiction": [5]},
        {"contradiction": [4]},
        {"leak": [1]},
        {"near_duplicate": [6], "near_leak": [1]},
    ]


def test_export_drops_what_fails_a_named_check(tmp_path):
    rows = [pair("Seen?"), pair("A", "TODO"), pair("B", "Yes", "TODO"), pair("C")]
    run = prefmap.check(rows, tmp_path / "run")
    with pytest.raises(prefmap.InputError, match="with --eval"):
        run.export(tmp_path / "out.jsonl", drop_failing="leak")
    with pytest.raises(prefmap.InputError, match=r"no check 'leek'.*near_leak"):
        run.export(tmp_path / "out.jsonl", drop_failing="leek")
    prefmap.check(rows, run.path, eval=write_jsonl(tmp_path / "test.jsonl", rows[:1]))
    kept = run.export(tmp_path / "out.jsonl", drop_failing="placeholder")
    assert (kept.kept, kept.leaked) == (3, [0]) and "--drop-failing leak" in " ".join(
        kept.sentences
    )
    assert run.export(tmp_path / "out.jsonl", drop_failing="fault").reasons == {"failed_check": 2}
