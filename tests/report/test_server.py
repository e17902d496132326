import pytest

import prefmap
from prefmap.report.server import review_app
from prefmap.store.decisions import DecisionLog
from tests.data.shapes import vote
from tests.report.runs import checked

TOKEN = {"Authorization": "Bearer secret"}


@pytest.fixture
def client(tmp_path):
    """Row 2 is a copy of row 0, row 3 is a tie and row 4 was set aside."""
    rows = [
        vote("A", prompt="One"),
        vote("A"),
        vote("A", prompt="One"),
        vote("tie", prompt="Hi"),
        "junk",
    ]
    return review_app(checked(tmp_path, rows), "secret", "tester").test_client()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 403),
        ({"Authorization": "Bearer wröng"}, 403),
        (TOKEN | {"Origin": "http://other.example"}, 403),
        (TOKEN | {"Origin": "http://localhost:1"}, 403),
        (TOKEN | {"Origin": "null"}, 403),
        (TOKEN | {"Host": "other.example"}, 400),
        (TOKEN | {"Host": "localhost.other.example"}, 400),
        (TOKEN | {"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
    ],
)
def test_only_the_page_with_the_token_is_answered(client, tmp_path, headers, status):
    assert client.get("/", headers=headers).status_code == status
    reply = client.post("/decide", json={"row": 0, "action": "drop"}, headers=headers)
    assert reply.status_code == status
    assert len(DecisionLog(tmp_path).standing()) == (status == 200)


@pytest.mark.parametrize("path", ["/run.json", "/static/page.py", "/../run.json"])
def test_no_file_is_served(client, path):
    assert client.get(path, headers=TOKEN).status_code in (404, 405)
    assert client.post(path, headers=TOKEN).status_code == 404


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/decide", {"row": 4, "action": "drop"}),
        ("/decide", {"row": 0, "action": "burn"}),
        ("/decide", {"row": 3, "action": "flip"}),
        ("/decide", {"row": 0, "action": "relabel", "labels": [2]}),
        ("/decide", []),
        ("/rows", {"rows": [-1]}),
        ("/search", {"text": "x" * 200_000}),
    ],
)
def test_a_bad_request_changes_nothing(client, tmp_path, path, body):
    reply = client.post(path, json=body, headers=TOKEN)
    assert 400 <= reply.status_code < 500 and reply.mimetype == "text/plain"
    assert not DecisionLog(tmp_path).path.exists()


def test_a_flip_logs_its_labels_and_covers_exact_copies(client):
    reply = client.post("/decide", json={"row": 2, "action": "flip"}, headers=TOKEN).json
    assert [(found["row"], found["labels"]) for found in reply["state"]["decisions"]] == [
        (0, [0, 1]),
        (2, [0, 1]),
    ]
    assert (
        client.post("/undo", json={"id": reply["id"]}, headers=TOKEN).json["state"]["decisions"]
        == []
    )


def test_dropping_a_copy_spares_the_first(client):
    reply = client.post("/decide", json={"row": 2, "action": "drop"}, headers=TOKEN).json
    assert [found["row"] for found in reply["state"]["decisions"]] == [2]


def test_a_log_that_cannot_be_written_is_not_reported_as_saved(client, tmp_path):
    DecisionLog(tmp_path).path.mkdir()
    reply = client.post("/decide", json={"row": 0, "action": "keep"}, headers=TOKEN)
    assert reply.status_code == 500 and "decisions.jsonl" in reply.text


def test_only_its_maker_can_undo_a_decision(client, tmp_path):
    made = client.post("/decide", json={"row": 0, "action": "drop"}, headers=TOKEN).json
    reply = client.application.test_client().post("/undo", json={"id": made["id"]}, headers=TOKEN)
    assert (reply.status_code, reply.text) == (400, "Only tester can undo that decision.")
    assert len(DecisionLog(tmp_path).standing()) == 1


def test_it_starts_without_reading_every_row_and_outlives_a_new_run(tmp_path):
    rows = [vote("A", prompt=f'Say "{n}"') for n in range(5)]
    prefmap.decide(checked(tmp_path, rows).path, 1, "drop")
    run = checked(tmp_path, rows[::-1])
    client = review_app(run, "secret", "tester").test_client()
    assert "records" not in vars(run)
    checked(tmp_path, rows[:2])
    state = client.post("/sync", json={}, headers=TOKEN).json["state"]
    assert [own["row"] for own in state["decisions"]] == [3]
    assert client.post("/search", json={"text": 'SAY "4'}, headers=TOKEN).json == [0]
