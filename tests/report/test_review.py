"""The real command, reviewed in Chromium."""

import json
import shutil
import signal
import socket
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from prefmap import open_run, review
from prefmap.errors import InputError
from prefmap.pipeline.runs import editing, save
from prefmap.store.decisions import DecisionLog
from prefmap.store.transaction import settled
from tests.data.shapes import pair
from tests.judged_runs import FAULTY, truth
from tests.report.runs import checked, sums

PREFMAP = [sys.executable, "-c", "from prefmap.cli.main import main; main()"]


@pytest.fixture
def serve():
    servers = []

    def start(path, *options):
        command = [*PREFMAP, "review", path, "--who", "tester", *options]
        servers.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        url = servers[-1].stdout.readline().strip()
        assert url.startswith("http://127.0.0.1:")
        return servers[-1], url

    yield start
    for server in servers:
        server.kill()
        server.communicate()


def press(page, key, said):
    page.keyboard.press(key)
    expect(page.locator("#saved")).to_contain_text(said)


def start_reviewing(page, row):
    page.click("#start")
    expect(page.locator("#row-title")).to_have_text(f"Row {row}")
    expect(page.locator("#row-body")).to_be_focused()


def logged(path):
    return {found.row: found.action for found in DecisionLog(path).standing()}


def test_decide_restart_and_export(visit, serve, tmp_path):
    data, run, out = tmp_path / "data.jsonl", tmp_path / "run", tmp_path / "clean.jsonl"
    rows = [{"prompt": f"Name {n}.", "chosen": f"Yes {n}", "rejected": f"No {n}"} for n in "ABCDE"]
    data.write_text("".join(json.dumps(row) + "\n" for row in rows))
    subprocess.run([*PREFMAP, "check", data, "--out", run], check=True)

    server, url = serve(run)
    page = visit(url)
    start_reviewing(page, 0)
    press(page, "k", "Saved: keep row 0")
    press(page, "d", "Saved: drop row 1")
    press(page, "f", "Saved: flip row 2")
    assert logged(run) == {0: "keep", 1: "drop", 2: "flip"}
    page.keyboard.press("s")
    expect(page.locator("#row-title")).to_have_text("Row 4")
    press(page, "d", "That was the last row")
    press(page, "u", "Undid the decision on row 4")
    server.kill()
    server.wait()
    press(page, "d", "Row 4 was not saved")
    expect(page.locator("#row .alert")).to_contain_text("did not answer")
    expect(page.locator("#row-status")).to_be_empty()

    server, url = serve(run)
    page = visit(url)
    expect(page.locator("#table .chip")).to_have_text(
        [f"{own} · tester" for own in ("keep", "drop", "flip")]
    )
    expect(page.locator(".rows .progress")).to_have_text(
        "3 of 5 rows reviewed · 2 changed or dropped (67%)"
    )
    start_reviewing(page, 3)
    subprocess.run([*PREFMAP, "export", run, out], check=True)
    flipped = rows[2] | {"chosen": "No C", "rejected": "Yes C"}
    assert list(map(json.loads, out.read_text().splitlines())) == [rows[0], flipped, *rows[3:]]
    press(page, "k", "Saved: keep row 3")
    server.send_signal(signal.SIGINT)
    assert server.wait(20) == 0
    assert open_run(run).records["decision"].to_pylist()[:3] == ["keep", "drop", "flip"]


def test_two_reviewers_get_different_rows_and_see_each_other(visit, serve, tmp_path):
    checked(tmp_path, sums(7000))
    first, second = visit(url := serve(tmp_path)[1]), visit(url)
    third = visit(serve(tmp_path, "--who", "Cy")[1])
    for row, page in enumerate((first, second, third)):
        start_reviewing(page, row)
    press(first, "d", "Saved: drop row 0")
    expect(first.locator("#row-title")).to_have_text("Row 3")
    press(second, "k", "Saved: keep row 1")
    expect(third.locator("#row .progress")).to_contain_text("2 of 7,000 rows")
    third.keyboard.press("Escape")
    chips = ["drop · tester", "keep · tester 2", "tester is here", "tester 2 is here"]
    expect(third.locator("#table .chip")).to_have_text(chips)
    third.get_by_label("Open row 0").click()
    expect(third.locator("#undo")).to_be_disabled()
    press(first, "u", "Undid the decision on row 0")
    assert logged(tmp_path) == {1: "keep"}

    second.keyboard.press("Escape")
    second.fill("#search", "plus 345")
    expect(second.locator("#shown")).to_have_text("1–10 of 11 rows")
    prompts = [f"What is {row} plus {row}?" for row in (345, *range(3450, 3459))]
    expect(second.locator("#table .clamped")).to_have_text(prompts)


def test_a_disagreement_replaces_nothing_until_it_is_settled(visit, serve, tmp_path):
    run = open_run(checked(tmp_path / "run", sums(3)).path)
    first, second = visit(url := serve(run.path)[1], "#row=0"), visit(url, "#row=0")
    press(first, "d", "Saved: drop row 0")
    press(second, "f", "Saved as a disagreement")
    expect(second.locator("#question")).to_contain_text("tester chose drop")
    result = run.export(tmp_path / "out.jsonl")
    assert (result.kept, result.disagreements) == (2, [0])
    first.keyboard.press("Escape")
    first.get_by_text("1 disagreement to settle").click()
    expect(first.locator("#table tbody button")).to_have_text(["0"])
    first.get_by_label("Open row 0").click()
    first.get_by_text("Settle as flip").click()
    expect(second.locator("#disputes")).to_be_hidden()
    result = run.export(tmp_path / "out.jsonl")
    assert (result.changed, result.disagreements) == (1, [])


def test_after_a_restart_one_keeps_ones_name_and_skips_what_is_decided(visit, serve, tmp_path):
    checked(tmp_path, [*sums(5), "junk"])
    open_run(tmp_path).decide([1, 2], "keep", who="Ann")
    server, url = serve(tmp_path)
    page = visit(url)
    page.fill("#me", "Bo")
    page.keyboard.press("Enter")
    expect(page.locator(".rows .progress")).to_contain_text("2 of 5 rows")
    start_reviewing(page, 0)
    press(page, "d", "Saved: drop row 0")
    expect(page.locator("#row-title")).to_have_text("Row 3")
    server.kill()
    page = visit(serve(tmp_path)[1], "#row=0", storage_state=page.context.storage_state())
    expect(page.locator("#me")).to_have_value("Bo")
    press(page, "u", "Undid the decision on row 0")


def test_clicks_and_keys_act_on_the_row_that_was_seen(visit, serve, tmp_path):
    checked(tmp_path, sums(5))
    page = visit(serve(tmp_path)[1])
    start_reviewing(page, 0)
    page.hover("#drop")
    for count in (1, 2):  # So slow a double click that the next row is already there.
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(page.locator("#row-title")).to_have_text("Row 1")
    with settled(tmp_path):  # The server must wait for this lock.
        page.keyboard.type("kkf")
        expect(page.locator("#saved")).to_have_text("Saving…")
        expect(page.locator("#row-title")).to_have_text("Row 1")
    expect(page.locator("#row-title")).to_have_text("Row 2")
    assert [(own.row, own.action) for own in DecisionLog(tmp_path).standing()] == [
        (0, "drop"),
        (1, "keep"),
        (1, "flip"),
    ]
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".response.best")).to_contain_text("The sum is 4 exactly.")


def test_putting_an_empty_pair_back_is_asked_first_and_errors_are_shown(visit, serve, tmp_path):
    checked(tmp_path, [pair(chosen=""), pair("Other?"), "junk"])
    page = visit(serve(tmp_path)[1])
    expect(page.locator(".rows .progress")).to_have_text("0 of 1 rows reviewed")
    start_reviewing(page, 0)
    press(page, "k", "Row 0 was not saved")
    expect(page.locator("#question")).to_contain_text("empty response, so exports leave it out")
    assert not logged(tmp_path)
    page.get_by_text("Yes, keep it").click()
    expect(page.locator("#row-title")).to_have_text("Row 1")
    (tmp_path / "decisions.jsonl").rename(tmp_path / "moved")
    (tmp_path / "decisions.jsonl").mkdir()
    press(page, "d", "Row 1 was not saved")
    expect(page.locator("#row .alert")).to_contain_text("decisions.jsonl")


def test_an_answer_moves_the_prompts_other_pairs(visit, serve, tmp_path):
    rows = [
        *sums(6),
        pair(sums(1)[0]["prompt"], sums(1)[0]["chosen"], "Zero."),
        pair(sums(1)[0]["prompt"], sums(1)[0]["rejected"], "None."),
    ]
    with editing(checked(tmp_path, rows).path) as run:
        run.set_column("suspicion", range(8), [0.9, 0.5, 0.45, 0.4, 0.1, 0.1, 0.35, 0.6])
        run.set_column("reasons", [0, 1, 2, 3, 7], [["Made up."]] * 5)
        save(run)
    page = visit(serve(tmp_path)[1])
    expect(page.locator("#table tbody button")).to_have_text(list("07123"))
    start_reviewing(page, 0)
    press(page, "f", "Saved: flip row 0")
    expect(page.locator("#row-title")).to_have_text("Row 6")
    expect(page.locator("#row-why")).to_contain_text("Moved up")
    page.keyboard.press("Escape")
    expect(page.locator("#table tbody button")).to_have_text(list("061237"))


def test_progress_counts_the_queue(visit, serve, full_run, tmp_path):
    page = visit(serve(shutil.copytree(full_run.path, tmp_path / "run"))[1])
    start_reviewing(page, 0)
    press(page, "f", "Saved: flip row 0")
    expect(page.locator("#row .progress")).to_contain_text("1 of 10 queued rows")


def test_a_rating_is_relabelled_within_its_scale(visit, serve, tmp_path):
    rows = [
        {"prompt": "Add 2 and 2.", "response": text, "score": score, "id": 2**60 + 1}
        for text, score in (("5", 4), ("4", 0))
    ]
    checked(tmp_path, rows)
    page = visit(serve(tmp_path)[1])
    start_reviewing(page, 0)
    expect(page.locator("#row-evidence")).to_contain_text(str(2**60 + 1))
    page.keyboard.type("fr44")
    press(page, "Enter", "Row 0 was not saved")
    expect(page.locator("#row .alert")).to_contain_text("a whole number from 0 (worst) to 4")
    page.get_by_label("Label", exact=True).fill("1")
    page.click("#relabel")
    expect(page.locator("#row-title")).to_have_text("Row 1")
    (decision,) = DecisionLog(tmp_path).standing()
    assert (decision.labels, decision.by, decision.who) == ((1.0,), "person", "tester")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#row-text")).to_contain_text("label 1 · was 4")


@pytest.mark.parametrize(("labels", "wrong"), [((True, True), 5), ((0, 4), 2.5), ((0.5, 4), -1)])
def test_decide_refuses_a_label_that_the_data_could_not_have(tmp_path, labels, wrong):
    rows = [{"prompt": "Hi", "completion": str(at), "label": own} for at, own in enumerate(labels)]
    run = open_run(checked(tmp_path, rows).path)
    with pytest.raises(InputError, match="can't be labelled"):
        run.decide(0, "relabel", label=[wrong])
    assert run.decide(0, "relabel", label=[1]).labels == (1,)


def test_several_responses_are_relabelled_with_the_best_beside_the_worst(visit, serve, tmp_path):
    checked(tmp_path, [{"prompt": "Pick.", "responses": [*"abcd"], "scores": [3, 1, 2, 5]}])
    page = visit(serve(tmp_path)[1], "#row=0")
    expect(page.locator(".response .passage")).to_have_text(list("dbac"))
    page.get_by_label("Label of response 2").fill("4")
    press(page, "Enter", "Saved: relabel row 0")
    assert DecisionLog(tmp_path).standing()[0].labels == (3, 4, 2, 5)
    expect(page.locator(".response .passage")).to_have_text(list("dcab"))


def test_a_busy_port_and_a_wrong_folder_are_explained(full_run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        with pytest.raises(InputError, match="Give --port another"):
            review(full_run.path, port=taken.getsockname()[1])
    with pytest.raises(InputError, match="not a run folder"):
        review(tmp_path)


def test_the_sample_is_answered_blind(browser, serve, audited_doubles, tmp_path):
    run = audited_doubles(tmp_path / "run")
    server, url = serve(run, "--sample")
    page, rows = browser.new_page(), []
    page.goto(url)
    (other := browser.new_page()).goto(url)
    held = int(other.input_value("[name=row]"))
    for count in range(12):
        expect(page.locator("#progress")).to_contain_text(f"{count} of 150")
        page.wait_for_load_state()
        assert ("95% interval" in page.content()) == (count >= 10)
        assert "suspicion" not in page.content()
        line = {
            name: page.inner_text(f"#{name}") for name in ("prompt", "response_1", "response_2")
        }
        rows.append(int(page.input_value("[name=row]")))
        page.keyboard.press(str(truth(line | {"winner": ""})))
    expect(page.locator("#progress")).to_contain_text("12 of 150")
    other.reload()
    assert held not in rows and rows != sorted(rows) and not other.locator("[name=undo]").count()
    page.click("[name=undo]")
    expect(page.locator("#progress")).to_contain_text("11 of 150")
    assert page.request.post(url.replace("/?", "/rows?"), data={"rows": [0]}).status == 404
    assert logged(run) == {row: "flip" if row in FAULTY else "keep" for row in rows[:11]}
    server.send_signal(signal.SIGINT)
    assert server.wait(30) == 0 and open_run(run).manifest["estimate"]["answered"] == 11
