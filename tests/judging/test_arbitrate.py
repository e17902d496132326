import json
import re
import subprocess
import sys
import threading

import pytest

import prefmap
from prefmap import arbitrate, decide
from prefmap.errors import InputError, ModelError
from prefmap.store.decisions import DecisionLog
from prefmap.store.folder import RunFolder
from tests.judged_runs import FAULTY, QUEUE, ROWS, answered, doubles, knowing_judge
from tests.servers import Raw, shown


@pytest.fixture
def server(scripted_server):
    scripted_server.script = knowing_judge
    return scripted_server


@pytest.fixture
def run(tmp_path, audited_doubles):
    return audited_doubles(tmp_path / "run")


@pytest.fixture
def judge(run, server):
    defaults = {"judge": "m", "judge_url": server.url, "top": len(QUEUE), "controls": 30}
    return lambda path=run, **options: arbitrate(path, **defaults | options)


def decided(run):
    return RunFolder.open(run).decisions()[0]


def always_wrong(body):
    ruling = {"reason": "No.", "label_is": "wrong", "fault": "other", "correction": None}
    return json.dumps({"first": ruling, "second": ruling, "related": False})


@pytest.mark.parametrize(
    ("kind", "action"), [("pairs", "flip"), ("rated", "relabel"), ("instructions", "drop")]
)
def test_a_knowing_judge_recovers_exactly_the_faults(
    audited_doubles, tmp_path, judge, kind, action
):
    path = audited_doubles(tmp_path / kind, kind)
    result = judge(path, controls=50)
    run, manifest = RunFolder.open(path), prefmap.open_run(path).manifest
    assert result.applied and sorted(result.confirmed) == FAULTY == sorted(decided(path))
    for row, decision in decided(path).items():
        corrected = {"pairs": (0, 1), "rated": (4 * (row % 3 == 0),), "instructions": None}
        assert (decision.action, decision.labels) == (action, corrected[kind])
        assert (decision.by, decision.who) == ("judge", "m")
    for row in result.verdicts:
        partner = run.values("neighbor")[row]
        names = ["right", "wrong"] if partner is None else ["valid_difference", "wrong"]
        names = ["partner_wrong", "both_wrong"] if partner in FAULTY else names
        assert run.values("verdict")[row] == names[row in FAULTY]
        assert run.values("verdict_fault")[row] == ("factual error" if row in FAULTY else None)
        assert partner is None or run.values("verdict_reason")[row].endswith(f"row {partner}.)")
    assert "10 confirmed as wrong" in prefmap.open_run(path).summary(verbose=True)
    assert run.values("decision")[:2] == [None, action]
    assert manifest["funnel"] == {
        "rows": ROWS,
        "candidates": 20,
        "confirmed": 10,
        "review_saved": 0.875,
    }
    assert manifest["arbitration"]["planted"] == {"wrong": 50, "of": 50}
    assert manifest["stages"]["arbitrate"]["computed"] == 2 * (20 + 50 + 50)


def test_a_second_run_asks_nothing_and_logs_nothing(run, judge, server):
    first = judge()
    log, server.bodies = DecisionLog(run).path.read_bytes(), []
    assert judge() == first
    assert not server.bodies and DecisionLog(run).path.read_bytes() == log


def test_a_judge_that_fails_its_controls_gives_advice_until_it_is_accepted(run, judge, server):
    server.script = always_wrong
    result = judge()
    assert (result.applied, result.confirmed, decided(run)) == (False, [], {})
    assert "advice" in " ".join(result.sentences)
    assert RunFolder.open(run).values("verdict").count(None) == ROWS - len(QUEUE)
    for accept in (False, True):
        result = judge(accept=accept)
        said = [*result.sentences, str(prefmap.open_run(run)), (run / "report.html").read_text()]
        assert all("did not pass its test" in own for own in said[-3:])
        assert not re.search("confirmed as wrong|less to review|Review saved", " ".join(said), re.I)
    assert result.confirmed == list(QUEUE)


def test_few_controls_are_not_taken_to_show_chance(judge, server):
    assert "too few to tell" in " ".join(judge(controls=1).sentences)
    server.script = always_wrong
    assert "little or no better than chance" in " ".join(judge(judge="bad").sentences)


def test_the_count_of_confirmed_errors_follows_later_decisions(run, judge):
    judge(controls=50)
    decide(run, FAULTY[0], "keep")
    assert "9 confirmed as wrong" in prefmap.open_run(run).summary(verbose=True)


def test_a_better_judge_replaces_earlier_rulings_but_not_a_persons(run, judge, server):
    server.script = always_wrong
    judge(accept=True)
    decide(run, 1, "keep")
    server.script = knowing_judge
    assert judge(judge="better").confirmed == FAULTY[1:]
    assert decided(run)[1].by == "person"
    server.script = always_wrong
    assert judge(judge="worse").confirmed == FAULTY[1:]


def test_two_good_judges_outvote_a_bad_one(judge, server):
    server.script = lambda body: (always_wrong if body["model"] == "b" else knowing_judge)(body)
    assert judge(judge=["a", "b", "c"]).confirmed == FAULTY


def test_errors_outside_the_candidates_are_shown_and_can_be_upheld(run, judge):
    judge(top=10, controls=75)
    before = prefmap.open_run(run).manifest
    found = [
        row for row, name in enumerate(RunFolder.open(run).values("verdict")) if row >= 10 and name
    ]
    assert found and set(found) <= set(FAULTY) - set(decided(run))
    for row in found:
        decide(run, row, "flip")
    judge(top=10, controls=75)
    after = prefmap.open_run(run).manifest["arbitration"]
    assert after["false_alarms_high"] < before["arbitration"]["false_alarms_high"]


def test_where_a_sample_exists_the_judge_is_measured_on_it(run, judge):
    lines = answered(prefmap.open_run(run), 60)
    prefmap.estimate(run, lines)
    wrong = sum(line["row"] in FAULTY for line in lines)
    told = f"against {wrong} of {wrong} labels that a person found wrong, and against 0 of"
    assert f"{told} {60 - wrong} found right" in " ".join(judge().sentences)


def test_nonsense_and_long_records_change_no_label(run, judge, server):
    def script(body):
        prompts = json.dumps(shown(body))
        if "Double 1." in prompts:
            return "Bananas"
        return Raw(400, "too long") if "Double 5." in prompts else knowing_judge(body)

    server.script = script
    result = judge(accept=True)
    assert (result.verdicts[1].doubt, result.verdicts[5].doubt) == ("invalid reply", "no reply")
    assert sorted(decided(run)) == [row for row in FAULTY if row not in (1, 5)]


def test_an_outage_changes_nothing_and_no_key_is_written(run, judge, server, monkeypatch, capsys):
    monkeypatch.setenv("PREFMAP_JUDGE_KEY", "sk-secret")
    before = (run / "run.json").read_bytes()
    server.script = lambda b: knowing_judge(b) if len(server.bodies) < 50 else Raw(503, "sk-secret")
    with pytest.raises(ModelError, match="503"):
        judge()
    assert (run / "run.json").read_bytes() == before and not decided(run)
    server.script = lambda b: Raw(400, "sk-secret") if "Double 2." in str(b) else knowing_judge(b)
    assert judge().confirmed == FAULTY
    assert "sk-secret" not in str(capsys.readouterr())
    assert not [file for file in run.iterdir() if b"sk-secret" in file.read_bytes()]


def test_sigkill_half_way_repeats_no_finished_call(run, judge, server):
    half_way, killed = threading.Event(), threading.Event()

    def script(body):
        if len(server.bodies) > 80:
            half_way.set()
            killed.wait(60)
        return knowing_judge(body)

    server.script = script
    command = [sys.executable, "-c", "from prefmap.cli.main import main; main()", "arbitrate", run]
    command += ["--judge", "m", "--judge-url", server.url, "--top", "20", "--controls", "30"]
    with subprocess.Popen([*command, "--judge-concurrency", "1"]) as process:
        assert half_way.wait(60)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        process.kill()
    killed.set()
    assert not decided(run)
    assert judge().confirmed == FAULTY
    assert len(server.bodies) == 2 * (20 + 30 + 30) + 1  # One was in the air.


def test_guidelines_reach_the_judge(judge, server, tmp_path):
    (tmp_path / "policy").write_text("Prefer {short} answers.")
    judge(guidelines=str(tmp_path / "policy"), controls=0, top=1)
    assert all("Prefer {short} answers." in str(body) for body in server.bodies)
    with pytest.raises(InputError, match="--guidelines"):
        judge(guidelines=str(tmp_path / "absent"))


def test_candidates_come_from_a_rule_where_there_is_no_queue(tmp_path, judge, tiny_model):
    run = prefmap.check(doubles(), tmp_path / "bare", limit=40)
    with pytest.raises(InputError, match=r"First run: prefmap audit .* --limit 40"):
        judge(run)
    prefmap.influence(doubles(), run, limit=40, model=tiny_model, k=2, z_threshold=1)
    flags = {own["row"]: own for own in run.records.to_pylist() if own["candidates"]}
    by_rule = {
        rule: {row for row, own in flags.items() if rule in [c["rule"] for c in own["candidates"]]}
        for rule in ("pairs", "calibrated")
    }
    assert set(judge(run, controls=0).verdicts) == by_rule["pairs"]
    by_z = sorted(by_rule["calibrated"], key=lambda row: flags[row]["z"])
    assert list(judge(run, controls=0, rule="calibrated").verdicts) == by_z
    with pytest.raises(InputError, match=r"flags no row.*pairs \(2\)"):
        judge(run, rule="rated")
