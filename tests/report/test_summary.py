import prefmap
from prefmap.report.long_summary import long_summary
from tests.data.shapes import pair, write_jsonl
from tests.report.runs import sums

QUESTIONS = [
    "How many labels are wrong?",
    "What is broken?",
    "What does the data teach?",
    "What next?",
]


def test_four_answers_in_order_with_no_jargon(full_run):
    said = str(prefmap.open_run(full_run.path))
    assert [line for line in said.splitlines() if line.endswith("?")] == QUESTIONS
    assert "10 rows look suspect" in said and "2 rows have an exact copy" in said
    assert not any(word in said for word in ("AUROC", "S_corr", "skipped", "signal", "planted"))


def test_verbose_gives_findings_trust_funnel_and_next_commands(full_run, command):
    said = long_summary(full_run)
    assert said[0] == "Read 60 rows of a list in memory as plain pairs."
    assert "The review queue holds 10 rows, most suspect first." in said
    assert "2 rows have an exact copy in an earlier row." in said
    assert not any("circle" in sentence for sentence in said)
    assert set(full_run.manifest.self_test.sentences) < set(said)
    assert any("Of 60 rows, 2 went to the judge" in sentence for sentence in said)
    assert said[-2].endswith(f"prefmap review {full_run.path}")


def test_all_that_can_go_wrong_still_fits_200_words(tmp_path):
    faults = [
        ("", "No"),
        ("Same", "Same"),
        ("TODO", "No"),
        ("a b c " * 30, "TODO"),
        ("Yes 🎉", "No"),
        ("Sure", "No"),
    ]
    rows = [
        pair(
            f"Question {n}",
            *faults[n % 6],
            **{f"notes {k}": "a long remark " * 9 + str(n) for k in range(9)},
            vendor=f"vendor number {n % 6}",
        )
        for n in range(600)
    ]
    said = str(prefmap.check([*rows, *rows[:9], "junk", "junk"], tmp_path, by="vendor"))
    assert 170 < len(said.split()) <= 200 and "2 rows could not be read" in said
    assert all(question in said for question in QUESTIONS)


def test_a_bare_run_says_so_and_quotes_its_path(tmp_path):
    run = prefmap.check(sums(2), tmp_path / "my run")
    assert "No row has a fault" in str(run) and f"--out '{run.path}'" in str(run)
    assert run.summary(verbose=True).endswith(f"prefmap export '{run.path}' clean.jsonl")
    assert "prefmap review" not in run.summary(verbose=True)


def test_a_notebook_shows_markup_as_text(tmp_path):
    shown = prefmap.check(
        write_jsonl(tmp_path / "<b>x.jsonl", sums(2)), tmp_path / "run"
    )._repr_html_()
    assert "&lt;b&gt;x" in shown and "<b>" not in shown
