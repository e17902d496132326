"""Small data whose results are easy to foresee, and real runs of it."""

import json

import pytest

import prefmap
from prefmap.store.folder import RunFolder
from tests.servers import serving_a_script, shown

SUSPECTS = 10


def sums(count):
    """The grade opposes the first rows, less and less. Row 0's label really is wrong."""
    return [
        {
            "prompt": f"What is {row} plus {row}?",
            "chosen": f"The sum is {2 * row + 2 * (row == 0)} exactly.",
            "rejected": f"The sum is {2 * row + 2 * (row != 0)} exactly.",
            "source": ("quiz", "exam")[row % 2],
            "grade": [row % 7, row % 7 + (3 - row / 8 if row < SUSPECTS else -2 - row / count)],
        }
        for row in range(count)
    ]


FULL_ROWS = sums(58) + sums(58)[20:22]


def opened(run):
    return RunFolder.open(run.path)


def checked(path, rows, **options):
    return opened(prefmap.check(rows, path, **options))


def mapped(path, rows):
    return opened(prefmap.map(rows, path, scorer="column:grade"))


def audited(path, rows, model, **options):
    options = {"scorer": "column:grade", "model": model, "influence": "off"} | options
    return opened(prefmap.audit(rows, path, **options))


def adding_judge(body):
    def ruling(record):
        number = int(record["conversation"][0]["user"].split()[2])
        better = 1 if f" {2 * number} " in record["response_1"] else 2
        label_is = "right" if str(better) in record["label"] else "wrong"
        reason = f"The sum is {2 * number}."
        return {"reason": reason, "label_is": label_is, "fault": "other", "correction": better}

    rulings = {place: ruling(record) for place, record in shown(body).items()}
    return json.dumps(rulings | {"related": False})


@pytest.fixture(scope="session")
def full_run(tmp_path_factory, tiny_model):
    """60 rows, the last two copies, after every verb. For tests that change nothing."""
    folder = tmp_path_factory.mktemp("full")
    run = prefmap.open_run(
        audited(folder / "run", FULL_ROWS, tiny_model, influence="full", k=3, by="source").path
    )
    with serving_a_script() as server:
        server.script = adding_judge
        run.arbitrate(judge="adder", judge_url=server.url, top=2, controls=5)
    run.export(folder / "third.jsonl", select="high_avg")
    run.trial(seeds=2)
    return opened(run)
