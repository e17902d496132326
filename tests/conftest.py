import os
import sys
from pathlib import Path

import pytest

import prefmap
from prefmap.cli.main import main
from tests.builders import SAMPLE
from tests.judged_runs import audited_doubles  # noqa: F401
from tests.report.runs import full_run  # noqa: F401
from tests.servers import llama_server, scripted_server  # noqa: F401

# Read when torch and Ray are first imported, by whichever test does that.
if workers := int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 0)):
    os.environ.setdefault("OMP_NUM_THREADS", str(max(os.cpu_count() // workers, 1)))
os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": "disabled"}
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    from tests.tiny import save_tiny_model

    return save_tiny_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Gives the exit status, stdout and stderr. An unexpected error fails the test."""

    def run(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["prefmap", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def audited_sample(tmp_path_factory):
    """The README's audit, with the cpu preset's real models. Copy it to change it."""
    return prefmap.audit(SAMPLE, tmp_path_factory.mktemp("audit"), preset="cpu")
