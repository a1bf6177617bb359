"""A real Dask cluster of two worker processes, on loopback."""

import os
import signal
import threading

import numpy as np
import pytest
from distributed import LocalCluster

from fakes import eventually, free_port
from underfoot_export import parallel


@pytest.fixture(scope="module")
def cluster():
    options = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False}}
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **options) as cluster:
        yield cluster


def kill_a_busy_worker(cluster, killed):
    def busy():
        working = [
            state.name
            for state in list(cluster.scheduler.workers.values())
            if any("_part" in str(task.key) for task in list(state.processing))
        ]
        return working and cluster.workers[working[0]].pid

    killed.append(eventually(busy, 120))
    os.kill(killed[0], signal.SIGKILL)


@pytest.mark.parametrize("method", [["cells-mlp", "--views", 200], ["texton-svm", "--textons", 20, "--svm-search"]])
@pytest.mark.long
def test_two_workers_give_the_same_model_though_one_is_killed(underfoot, flight, cluster, tmp_path, method):
    underfoot("train", flight, "--method", *method, "-o", tmp_path / "alone")
    killer = threading.Thread(target=kill_a_busy_worker, args=(cluster, killed := []))
    killer.start()
    underfoot("train", flight, "--method", *method, "-o", tmp_path / "shared", "--cluster", cluster.scheduler_address)
    killer.join()
    assert killed and (tmp_path / "shared").read_bytes() == (tmp_path / "alone").read_bytes()


def test_drives_are_labelled_alike_anywhere_and_a_bad_one_loses_no_other(underfoot, scene, cluster, tmp_path):
    for name, shift in (("a", 0), ("b", 50)):
        np.save(tmp_path / f"{name}.npy", [np.roll(scene[0], shift + step, 1) for step in range(3)])
    drives = tmp_path / "a.npy", tmp_path / "b.npy"
    underfoot("run", drives[1], "--out", tmp_path / "one")
    underfoot("label", *drives, "--out", tmp_path / "far", "--cluster", cluster.scheduler_address)
    (tmp_path / "c.npy").write_text("no")
    assert "1 of 3" in underfoot.fails("label", tmp_path / "c.npy", *drives, "--out", tmp_path / "near")
    assert len({(tmp_path / run / "labels/000002.png").read_bytes() for run in ("one", "far/b", "near/b")}) == 1
    assert sorted(os.listdir(tmp_path / "near")) == ["a", "b"]
    assert "skipped" in underfoot("label", drives[0], "--out", tmp_path / "near")


def test_a_scheduler_that_is_not_there_is_named(underfoot, dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "CONNECTING_S", 0.5)
    address = f"tcp://127.0.0.1:{free_port()}"
    assert "no Dask scheduler" in underfoot.fails("train", dataset, "--cluster", address, "-o", tmp_path / "m")
