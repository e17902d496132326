"""Loaders here are closures, which Ray sends whole, since its workers can't import the tests."""

import os
import signal
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

import prefmap
from prefmap.errors import InputError, ModelError
from prefmap.models import hardware, language
from prefmap.models.catalog import Catalog
from prefmap.models.presets import PRESETS
from prefmap.models.remote import cluster
from prefmap.models.runtime import GPU_JOB_TOKENS
from prefmap.settings import ModelOptions
from tests.tiny import save_tiny_model

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="the ray extra is not installed")

SAMPLE = Path(__file__).parents[2] / "examples" / "sample.jsonl"


@pytest.fixture(scope="module", autouse=True)
def loopback_only():
    """conftest.py keeps Ray to loopback. Its sockets need a shorter folder than tmp_path."""
    with pytest.MonkeyPatch.context() as patch, TemporaryDirectory() as folder:
        patch.setenv("RAY_TMPDIR", folder)
        patch.delenv("RAY_ADDRESS", raising=False)
        yield


@pytest.fixture(scope="module")
def address(loopback_only):
    command = [sys.executable, Path(__file__).with_name("ray_cluster.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as running:
        yield running.stdout.readline().decode().strip()


def test_two_workers_equal_one_process_also_when_one_is_killed(
    address, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("prefmap.models.runtime.CPU_JOB_TOKENS", 400)
    monkeypatch.setattr("prefmap.models.engine.requests.MAX_REPEATED_SHARE", 1)
    options = {"model": save_tiny_model(tmp_path / "tiny"), "limit": 24, "dtype": "float32"}
    log, load_engine = tmp_path / "jobs.log", language.load_engine

    def same_on_both(k):
        prefmap.influence(SAMPLE, tmp_path / "ray", k=k, ray=address, **options)
        with monkeypatch.context() as patch:
            patch.setattr(language, "load_engine", load_engine)
            prefmap.influence(SAMPLE, tmp_path / "local", k=k, preset="cpu", **options)
        found, expected = (prefmap.open_run(tmp_path / name).edges for name in ("ray", "local"))
        assert len(found) == 24 * k
        for column in expected.column_names:
            np.testing.assert_allclose(found[column], expected[column], atol=1e-4)

    def load_to_die(*arguments):
        engine = load_engine(*arguments)

        def work(requests):
            with log.open("ab", buffering=0) as file:
                file.write(b".")
                if file.tell() == 5:
                    os.kill(os.getpid(), signal.SIGKILL)
            return engine(requests)

        return work

    same_on_both(k=1)
    monkeypatch.setattr(language, "load_engine", load_to_die)
    same_on_both(k=6)
    printed = capsys.readouterr()
    assert log.stat().st_size >= 10
    assert printed.err.count("A Ray worker failed") == 1 and not printed.out


def test_jobs_stream_through_lasting_workers_and_failures_are_told(address, monkeypatch):
    def load(device):
        def work(items):
            if items == ["refuse"]:
                raise InputError("That is no reward model.")
            return [os.getpid(), 1 / items[0]]

        return work

    def jobs():
        for number in range(30):
            drawn.append(number)
            yield [1]

    with cluster.join(address) as joined:
        from prefmap.models.remote import ray_actors

        assert joined.precision("auto") == hardware.precision("auto")
        pool, drawn, results = ray_actors.RayPool(joined, load), [], []
        for finished in pool.run(jobs()):
            assert len(drawn) - len(results) <= ray_actors.JOBS_PER_LANE * 2
            results.append(finished)
        assert sorted(finished.job for finished in results) == drawn == list(range(30))
        workers = {finished.outputs[0] for finished in [*results, *pool.run([[1]] * 30)]}
        assert len(workers) <= pool.lanes == 2

        monkeypatch.setattr(ray_actors, "TRIES", 2)
        with pytest.raises(ModelError, match="failed 2 times on one job: ZeroDivisionError"):
            list(pool.run([[0]]))
        with pytest.raises(InputError, match=r"^On a Ray worker: That is no reward model\.$"):
            list(pool.run([["refuse"]]))


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ([{"CPU": 4}, {"CPU": 64, "GPU": 8}, {"GPU": 1}], (9, {"num_gpus": 1, "num_cpus": 0})),
        ([{}, {"CPU": 16}, {"CPU": 34}], (12, {"num_cpus": 4})),
    ],
)
def test_the_workers_hardware_counts_and_not_the_drivers(nodes, expected, monkeypatch):
    listed = [{"Alive": True, "Resources": own} for own in nodes]
    monkeypatch.setattr("ray.nodes", lambda: [*listed, {"Alive": False, "Resources": {"GPU": 2}}])
    monkeypatch.setattr(cluster.Cluster, "_worker", ("bfloat16", False, 80 * 10**9))
    models = Catalog(ModelOptions(), None, cluster.Cluster())
    assert models.cluster.lanes() == expected
    has_gpus = "num_gpus" in expected[1]
    assert models.preset == PRESETS["gpu" if has_gpus else "cpu"]
    assert (models.runtime.job_tokens == GPU_JOB_TOKENS) == has_gpus


def test_an_unreachable_cluster_is_an_error_that_loses_nothing(tmp_path, monkeypatch):
    prefmap.check(SAMPLE, tmp_path, limit=5)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(ModelError, match=r"Can't join the Ray cluster at 127\.0\.0\.1"):
            prefmap.audit(SAMPLE, tmp_path, limit=5, ray=f"127.0.0.1:{reserved.getsockname()[1]}")
    assert {file: file.read_bytes() for file in before} == before


@pytest.mark.parametrize(
    ("given", "fix"),
    [("local", "HOST:PORT"), ("ray://127.0.0.1:1", "HOST:PORT"), ("auto", r"prefmap\[ray\]")],
)
def test_a_bad_address_or_a_missing_extra_says_what_to_do(given, fix, monkeypatch):
    monkeypatch.setattr(cluster, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=fix), cluster.join(given):
        pass
