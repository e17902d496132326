"""report.html, opened from a file in Chromium."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect

import prefmap
from prefmap.report import payload
from prefmap.report.listing import listed_rows, without_repeats
from tests.data.shapes import pair, write_jsonl
from tests.judged_runs import answered, doubles
from tests.report.runs import audited, checked, mapped, sums
from tests.report.test_summary import QUESTIONS

MARKUP = "</script><img src=x onerror=\"document.title='broken'\"><!--"


def expect_rows(page, rows):
    expect(page.locator("#table tbody button")).to_have_text([str(row) for row in rows])


def spot(page, across, up):
    """The screen position that is these shares of the way along the data's range."""
    page.locator("#map").scroll_into_view_if_needed()
    box = page.locator("#map").bounding_box()
    x, y = ((share + 0.04) / 1.08 for share in (across, 1 - up))
    return box["x"] + 54 + x * (box["width"] - 64), box["y"] + 10 + y * (box["height"] - 52)


def corners(rows):
    """Row 0 at the top right, row 1 at the top left, and all the others at the bottom left."""
    grades = {0: [3, 7], 1: [5, 5]}
    return [row | {"grade": grades.get(at, [1, 1])} for at, row in enumerate(rows)]


@pytest.fixture(scope="module")
def piled(tmp_path_factory):
    return mapped(tmp_path_factory.mktemp("piled"), corners(sums(3000)))


def test_the_first_screen_and_the_evidence(visit, full_run):
    page, found = visit(full_run, viewport={"width": 1366, "height": 768}), full_run.manifest
    expect(page.locator(".summary h2")).to_have_text(QUESTIONS)
    for text in ("2 rows have an exact copy", "10 rows look suspect", "prefmap review"):
        expect(page.locator(".summary").get_by_text(text)).to_be_in_viewport()
    expect(page.locator(".summary")).not_to_contain_text("AUROC")
    length = f"{found.selections['high_avg'].drift[0].selected:.2f}"
    accuracy = f"{found.trials['head'].arms[0]['accuracy']:.1%}"
    for text in ("Self-test: flipped labels", "AUROC is the chance", "Funnel", length, accuracy):
        expect(page.locator(".evidence")).to_contain_text(text)
    curve = found.self_test.faults["flipped"].curve
    assert len(page.locator(".chart .queue").last.get_attribute("points").split()) == len(
        curve.caught
    )
    expect(page.locator("#missing, #keep, #coverage")).to_have_count(0)


def test_hover_click_and_lasso(visit, piled):
    page = visit(piled)
    page.mouse.move(*spot(page, 1, 1))
    expect(page.locator("#tip")).to_contain_text("Row 0What is 0 plus 0?quality 5 · variability 4")
    page.mouse.move(*spot(page, 0, 0))
    expect(page.locator("#tip")).to_contain_text("and 2,997 more here")
    page.mouse.click(*spot(page, 0, 0))
    expect(page.locator("#shown")).to_have_text("1–10 of 2,998 rows")

    page.mouse.move(*spot(page, -0.03, 0.8))
    page.mouse.down()
    for corner in ((-0.03, 1.03), (1.03, 1.03), (1.03, 0.8)):
        page.mouse.move(*spot(page, *corner), steps=3)
    page.mouse.up()
    expect_rows(page, [0, 1])
    page.click("#selection")
    expect(page.locator("#shown")).to_have_text("1–10 of 3,000 rows")
    page.mouse.click(*spot(page, 0, 1))
    expect(page.locator("#row-title")).to_have_text("Row 1")


def test_zoom_and_select_by_keyboard(visit, piled):
    page = visit(piled)
    page.focus("#map")
    for key in ("+", *["ArrowUp"] * 4, *["ArrowRight"] * 4, "Enter"):
        page.keyboard.press(key)
    expect_rows(page, [0])
    page.keyboard.press("0")
    page.keyboard.press("Enter")
    expect(page.locator("#selection")).to_contain_text("3,000 selected")


def test_colouring_repaints_and_its_legend_selects(visit, full_run):
    page = visit(full_run)
    by_region = page.locator("#map").screenshot()
    page.select_option("#colour", "s_corr")
    expect(page.locator("#table thead")).to_contain_text("s_corr")
    assert page.locator("#map").screenshot() != by_region
    page.select_option("#colour", "by:source")
    page.locator("#legend").get_by_text("exam").click()
    expect_rows(
        page, [row for row in without_repeats(listed_rows(full_run), np.arange(60)) if row % 2][:10]
    )


def test_sort_search_and_filter(visit, full_run):
    page = visit(full_run)
    expect_rows(page, range(10))
    page.select_option(
        "#verdict", "partner_wrong" if full_run.values("neighbor")[1] == 0 else "unrelated"
    )
    expect_rows(page, [1])
    page.click("#broken .line")
    expect_rows(page, [58, 59])
    page.select_option("#issues", "")
    page.select_option("#scope", "all")
    page.select_option("#colour", "margin")
    page.locator("#table").get_by_role("button", name="margin").click()
    order = np.argsort(full_run.numbers("margin"), kind="stable")
    expect_rows(page, order[:10])
    page.click("#next-page")
    expect_rows(page, order[10:20])
    page.fill("#search", "42 PLUS")
    expect_rows(page, [42])


def test_a_row_opens_with_its_evidence_and_links(visit, full_run):
    page = visit(full_run)
    page.get_by_label("Open row 0").press("Enter")
    expect(page.locator("#row-text > .responses mark")).to_have_text(["2", "0"])
    evidence, first = page.locator("#row-why"), full_run.table.slice(0, 1).to_pylist()[0]
    expect(page.locator("#row-text")).to_contain_text("score 0 by column:grade")
    expect(evidence).to_contain_text("it scores that one 3.00, and the other 0.00.")
    expect(evidence).to_contain_text("The sum is 0.")
    expect(page.locator(".partner").first).to_contain_text(f"What is {first['neighbor']} plus")
    edges = sorted(full_run.read("edges.parquet").to_pylist(), key=lambda edge: edge["shift"])
    links = [str(edge["teacher"]) for edge in edges if edge["student"] == 0]
    links += [str(edge["student"]) for edge in edges if edge["teacher"] == 0]
    expect(page.locator(".graph a")).to_have_text(links)
    page.locator(".graph").get_by_label(f"Open row {links[0]}").first.click()
    expect(page.locator("#row-title")).to_have_text(f"Row {links[0]}")
    for key, row in (("ArrowLeft", 0), ("ArrowRight", 1)):
        page.keyboard.press(key)
        expect(page.locator("#row-title")).to_have_text(f"Row {row}")
    page.keyboard.press("Escape")
    expect(page.locator("#table").get_by_label("Open row 1")).to_be_focused()


def test_markup_stays_text_everywhere(visit, tmp_path, tiny_model, scripted_server):
    rows = [pair(f"{MARKUP} {n}", MARKUP, "=1+1") | {MARKUP: MARKUP} for n in range(40)]
    data = write_jsonl(tmp_path / f"{MARKUP[9:]}.jsonl", rows)

    def scorer(prompt, response):
        return (
            (3 if response == MARKUP else 9) if prompt.endswith(" 0") else 1 + (response == MARKUP)
        )

    scorer.__name__ = f"a{MARKUP}a"
    run = prefmap.audit(
        data, tmp_path / "run", scorer=scorer, model=tiny_model, by=MARKUP, influence="off"
    )
    ruling = {"reason": MARKUP, "label_is": "wrong", "fault": "other", "correction": None}
    scripted_server.script = lambda _: json.dumps(
        {"first": ruling, "second": ruling, "related": True}
    )
    run.arbitrate(judge=MARKUP, judge_url=scripted_server.url, top=1, controls=0)
    run.export(tmp_path / "half.jsonl", select="random", balance=MARKUP)
    page = visit(run)
    page.select_option("#colour", f"by:{MARKUP}")
    page.mouse.move(*spot(page, 1, 1))
    page.mouse.down()
    expect(page.locator("#tip")).to_contain_text(MARKUP)
    page.mouse.up()
    for place in (
        ".summary",
        ".evidence",
        ".causes",
        "#table",
        "#row-text",
        "#row-why",
        "#row-evidence",
    ):
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.locator("#legend")).to_contain_text(MARKUP[:40])
    expect(page.locator("img")).to_have_count(0)
    assert page.title() == f"{data} · prefmap"
    expect(page.locator("h1")).to_have_text(str(data))


def test_other_scripts_on_a_dark_phone(visit, tmp_path, tiny_model):
    rows = [
        pair("中国的首都是哪里？", "中国的首都是北京。", "中国的首都是上海。"),
        pair("ما هي عاصمة مصر؟", "العاصمة هي القاهرة.", "العاصمة هي " + "ا" * 300),
    ]
    run = audited(
        tmp_path, [row | dict(*rows[at : at + 1]) for at, row in enumerate(sums(60))], tiny_model
    )
    page = visit(run, viewport={"width": 360, "height": 740}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 27)")
    page.click("#theme")
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 246, 243)")
    assert page.locator("#table td.wide").first.bounding_box()["width"] > 220
    page.get_by_label("Open row 0").click()
    expect(page.locator("#row-text > .responses mark")).to_have_text(["北京", "上海"])
    why, text = (page.locator(own).bounding_box()["y"] for own in ("#row-why section", "#row-text"))
    assert why < text
    page.click("#forward")
    expect(page.locator("#row-text > .responses .passage").first).to_have_css("direction", "rtl")
    assert page.locator("#row-body").evaluate("body => body.scrollWidth <= body.clientWidth")


@pytest.mark.parametrize(
    ("row", "shown"),
    [
        ({"responses": ["A", "B", "C"], "scores": [1, 3, 5]}, "Best against worst"),
        ({"response": "Answer", "score": 3}, "label 3"),
        ({"completion": "Answer 0"}, "8 characters"),
    ],
)
def test_a_bare_run_says_what_did_not_run(visit, tmp_path, row, shown):
    row = {"prompt": "Say it."} | row
    page = visit(checked(tmp_path, [row, row | {"prompt": ""}, row, row]))
    expect(page.locator("#trust")).to_contain_text("No row is ranked as suspect")
    expect(page.locator("#missing")).to_contain_text("No influence graph was scored.")
    expect_rows(page, [2, 3, 1, 0])
    page.get_by_label("Open row 3").click()
    expect(page.locator("#row-text")).to_contain_text(shown)
    page.click("#forward")
    expect(page.locator("#row-text")).to_have_text(
        "This row was set aside: item 2: it has no prompt"
    )


def test_a_large_run_says_whose_text_it_holds(visit, tmp_path, monkeypatch, tiny_model):
    monkeypatch.setattr(payload, "MOST_TEXTS", 8)
    page = visit(audited(tmp_path, sums(60), tiny_model))
    expect(page.locator("#coverage")).to_contain_text("the text of 8")
    expect(page.locator("#coverage")).to_contain_text("8 of the queue's 10")
    page.select_option("#scope", "all")
    page.fill("#search", "50")
    expect(page.locator("#hidden-matches")).to_contain_text("Not searched: 52 rows")
    page.get_by_label("Open row 50").click()
    expect(page.locator("#row-text")).to_contain_text("not in this file")


def test_each_chart_is_a_click_from_its_rows(visit, tmp_path):
    rows = [
        row | {"batch": "a,b" if at < 20 else "c", "id": 2**60 + at}
        for at, row in enumerate(doubles())
    ]
    run = prefmap.check(rows, tmp_path / "run", by=["batch", "id"])
    run.estimate(answered(run, 160))
    page = visit(run)
    expect(page.locator("#wrong .rate strong")).to_have_text("6%")
    page.get_by_text("See the 10 that the sample found").click()
    expect_rows(page, range(1, 20, 2))
    page.locator("#teaches .line", has_text="coming first").click()
    expect(page.locator("#shown")).to_contain_text("of 150 rows")
    worse = page.locator(".slices tr", has=page.locator(".chip"))
    worse.get_by_role("link", name="a,b").click()
    expect(page.locator("#shown")).to_contain_text("of 20 rows")
    page.get_by_label("Open row 1", exact=True).click()
    expect(page.locator("#row-evidence")).to_contain_text(str(2**60 + 1))
    # The sample's answer flipped it, and the file shows that.
    expect(page.locator(".response.best")).to_contain_text("as corrected")
    expect(page.locator(".response.best")).to_contain_text("Doubling 1 gives 2")


def test_links_name_rows_and_filters_and_back_retraces_them(visit, tmp_path):
    rows = [
        *sums(20),
        *sums(3),
        "junk",
        pair(sums(6)[5]["prompt"], sums(6)[5]["rejected"], sums(6)[5]["chosen"]),
    ]
    page = visit(checked(tmp_path, rows), "#issues=set_aside")
    expect_rows(page, [23])
    page.select_option("#issues", "duplicate")
    page.get_by_label("Open row 21").click()
    page.locator("#row-why").get_by_role("button", name="1").click()
    expect(page.locator("#row-title")).to_have_text("Row 1")
    page.go_back()
    expect(page.locator("#row-title")).to_have_text("Row 21")
    page.go_back()
    expect(page.locator("#row")).to_be_hidden()
    expect_rows(page, [20, 21, 22])
    page.go_back()
    expect_rows(page, [23])
    page = visit(checked(tmp_path, rows), "#row=24")
    expect(page.locator("#row-why")).to_contain_text("the opposite label to row 5")


def test_search_looks_past_the_flagged_rows_and_puts_a_row_number_first(visit, full_run):
    page = visit(full_run)
    page.fill("#search", "50")
    expect_rows(page, [50, 24, 25])
    page.select_option("#issues", "duplicate")
    expect_rows(page, [50])
    expect(page.locator("#hidden-matches")).to_contain_text("The filters hide 2 matching rows.")
    page.get_by_text("Show all").click()
    expect_rows(page, [50, 24, 25])


def test_what_did_not_pass_its_test_says_so(visit, full_run, command):
    page = visit(full_run, "#row=0")
    assert not full_run.manifest.signals["delta"].used
    delta = page.locator("#row-evidence dd.meaning", has_text="this row, as an example")
    expect(delta).to_contain_text("did not pass its test")
    assert "(which did not pass its test)" in command("show", full_run.path, 0)[1]
    expect(page.locator("#row-status .doubt", has_text="judge")).to_have_count(
        int(not full_run.manifest.arbitration.passed)
    )


def test_a_neighbour_about_something_else_is_not_shown(visit, audited_sample):
    table = audited_sample.queue.to_pylist()
    far = min(table, key=lambda own: own["neighbor_similarity"])
    assert far["neighbor_similarity"] < 0.5
    expect(visit(audited_sample, f"#row={far['row']}").locator(".partner")).to_have_count(0)


def test_the_map_names_its_regions(visit, full_run):
    page = visit(full_run)
    page.evaluate(
        "() => { window.drawn = []; CanvasRenderingContext2D.prototype.fillText = (text) => "
        "drawn.push(text); }"
    )
    page.click("#zoom-reset")
    page.wait_for_function(
        "() => ['high avg', 'low avg', 'high var'].every((own) => drawn.includes(own))"
    )
    expect(page.locator("#legend")).to_contain_text("high avg20 rows")


def test_lasso_and_pinch_by_touch(visit, piled):
    page = visit(piled, viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True)
    screen = page.context.new_cdp_session(page)

    def touch(*steps):
        for at, fingers in enumerate([*steps, []]):
            kind = "touchStart" if at == 0 else "touchMove" if fingers else "touchEnd"
            points = [{"x": x, "y": y, "id": n} for n, (x, y) in enumerate(fingers)]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    touch(
        *(
            [spot(page, *own)]
            for own in ((0.5, 0.5), (0.5, 0.8), (0.5, 1.03), (1.03, 1.03), (1.03, 0.5))
        )
    )
    expect_rows(page, [0])
    x, y = spot(page, 0, 1)
    touch(*([(x - gap, y), (x + gap, y)] for gap in (10, 14, 20, 30)))
    page.focus("#map")
    page.keyboard.press("Enter")
    expect_rows(page, [1])
