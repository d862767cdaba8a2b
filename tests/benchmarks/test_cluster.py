"""A real Dask scheduler and workers, on loopback, which share no folder with the client."""

import os
import signal
import socket
import subprocess

import pytest
from distributed import Client, LocalCluster

from tests.cohorts import COMMAND, riskbench_cli


@pytest.fixture
def cluster(tmp_path_factory):
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=tmp_path_factory.mktemp("workers"),
    ) as cluster:
        yield cluster


def test_a_cluster_that_loses_a_worker_gives_the_local_numbers(study, cluster, tmp_path):
    command = [*COMMAND, "run", study.suite, "--out", tmp_path, "--scheduler", cluster.scheduler_address]
    with Client(cluster) as client, subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        victim = next(iter(client.run(os.getpid).values()))
        study.wait_until(lambda: study.cell_files(tmp_path), process)
        os.kill(victim, signal.SIGKILL)
        said = process.communicate(timeout=180)[1]
        assert process.returncode == 0, said
        assert not [name for name in cluster.scheduler.worker_plugins if name.startswith("riskbench")]
    study.assert_same_numbers(tmp_path)


def test_workers_with_other_versions_are_refused(study, cluster, tmp_path):
    def install_an_older_numba(folder):
        import sys

        (folder / "numba-0.1.dist-info").mkdir(parents=True, exist_ok=True)
        (folder / "numba-0.1.dist-info" / "METADATA").write_text("Name: numba\nVersion: 0.1\n")
        sys.path.insert(0, str(folder))

    with Client(cluster) as client:
        client.run(install_an_older_numba, tmp_path / "site")
    refused = riskbench_cli(
        "run", study.suite, "--out", tmp_path / "out", "--scheduler", cluster.scheduler_address
    )
    assert refused.returncode == 2
    assert "numba 0.1, not" in refused.stderr
    assert not (tmp_path / "out").exists()


def test_a_scheduler_that_does_not_answer_is_named(study, tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        refused = riskbench_cli("run", study.suite, "--out", tmp_path, "--scheduler", address)
    assert (refused.returncode, address in refused.stderr) == (2, True)
