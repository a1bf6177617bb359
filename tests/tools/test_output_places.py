"""Outputs are claimed, stops leave nothing behind, and any name that the system allows works."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import cv2
import numpy as np
import pytest

from fakes import eventually
from underfoot import UnderfootError, load_config

NOT_UTF8 = os.fsdecode(b"caf\xe9")


@contextmanager
def started(*arguments, **options):
    command = [sys.executable, "-m", "underfoot_tools", *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace", **options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def test_of_two_runs_into_one_folder_the_second_writes_nothing(scene, tmp_path):
    loops = []
    for number, model in enumerate(("offroad", "surf-mlp")):
        np.save(tmp_path / f"{number}.npy", [scene[0]] * 2)
        settings = {"source.address": str(tmp_path / f"{number}.npy"), "model.name": model}
        loops.append(load_config(None, settings | {"output.folder": str(tmp_path / "run")}).loop())
    loops[0].run()
    before = {path: path.read_bytes() for path in tmp_path.glob("run/**/*.*")}
    with pytest.raises(UnderfootError, match="another run"):
        loops[1].run()
    assert {path: path.read_bytes() for path in tmp_path.glob("run/**/*.*")} == before


def test_two_runs_in_one_second_each_get_a_folder(underfoot, tmp_path, monkeypatch):
    from underfoot_tools import following

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(time, "strftime", lambda *_: "2027-01-04_12-00-00")
    follow = following.follow

    def with_another_run_first(*arguments):
        monkeypatch.setattr(following, "follow", follow)
        underfoot("run", "sim:", "--frames", 2)
        return follow(*arguments)

    monkeypatch.setattr(following, "follow", with_another_run_first)
    underfoot("run", "sim:", "--frames", 3)
    assert sorted(len(log.read_text().splitlines()) for log in tmp_path.glob("underfoot-runs/*/frames.jsonl")) == [2, 3]


def test_a_training_holds_its_output_and_leaves_nothing_when_stopped(underfoot, dataset, tmp_path):
    archive = shutil.make_archive(tmp_path / "d", "zip", dataset)
    (scratch := tmp_path / "scratch").mkdir()
    train = "train", archive, "--method", "cells-mlp", "--views", 20, "-o", tmp_path / "out/m.onnx"
    with started(*train, "--steps", 10**8, env=os.environ | {"TMPDIR": str(scratch)}) as first:
        eventually(lambda: list(scratch.glob("underfoot-*")), 120)
        refused = underfoot.answering("", *train, "--overwrite")
        first.send_signal(signal.SIGTERM)
        assert first.wait(60) != 0
    assert not list(scratch.glob("underfoot-*"))
    assert refused.exit_code == 1 and "another command" in refused.output and not os.listdir(tmp_path / "out")


def test_a_claim_ends_with_its_process(underfoot, tmp_path):
    profile = "profile", "sim:", "--budget-ms", 1e4, "--json", tmp_path / "p.json"
    with started(*profile, "--seconds", 100):
        eventually(lambda: os.listdir(tmp_path), 60)
        assert "another command" in underfoot.fails(*profile, "--frames", 15)
    underfoot(*profile, "--frames", 15)
    assert os.listdir(tmp_path) == ["p.json"]


def test_a_run_over_files_that_is_stopped_early_says_so(scene, tmp_path):
    np.save(tmp_path / "long.npy", [scene[0][::4, ::4]] * 2000)
    with started("run", tmp_path / "long.npy", "--out", tmp_path / "run") as run:
        eventually(lambda: list(tmp_path.glob("run/labels/*.png")), 120)
        run.send_signal(signal.SIGTERM)
        said = run.communicate(timeout=60)[0]
    done = len((tmp_path / "run/frames.jsonl").read_text().splitlines())
    assert run.returncode == 1 and f"stopped early, after {done} of 2000 frames" in said


def test_a_run_stops_before_the_disk_has_no_inodes(underfoot, on_threads, tmp_path, monkeypatch):
    statvfs = os.statvfs

    def few_inodes(path):
        free = 503 - len(list(tmp_path.rglob("*.png")))
        return os.statvfs_result((*statvfs(path)[:5], 10_000, free, free, *statvfs(path)[8:]))

    monkeypatch.setattr(os, "statvfs", few_inodes)
    assert "more files" in underfoot.fails("run", "sim:", "--frames", 30, "--out", tmp_path, *on_threads)
    assert len(list(tmp_path.rglob("*.png"))) == 4


def test_names_that_are_not_utf8_work_everywhere(scene, tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (640, 480))
    for shift in range(12):
        video.write(np.roll(scene[0], 20 * shift, 1))
    video.release()
    drive = (tmp_path / "a.avi").rename(tmp_path / f"{NOT_UTF8}.avi").name
    for arguments in (
        ["run", drive, "--out", f"{NOT_UTF8}-run", "--record", f"{NOT_UTF8}.mcap", "--raw"],
        ["run", f"{NOT_UTF8}.mcap", "--out", "replayed"],
        ["label", drive, f"{NOT_UTF8}-run/overlay.mkv", "--out", f"{NOT_UTF8}-all"],
        ["pick", drive, "-n", 2, "-o", f"{NOT_UTF8}-picked"],
        ["profile", drive, "--budget-ms", 1e4, "--json", "p.json", "--html", "p.html"],
    ):
        with started(*arguments, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "utf-8:strict"}) as command:
            said = command.communicate(timeout=200)[0]
        assert command.returncode == 0, said
    assert len(list(tmp_path.glob("replayed/labels/*"))) == len(list(tmp_path.glob("*-all/overlay/labels/*"))) == 12
    assert json.loads((tmp_path / "p.json").read_text())["source"] == "caf%E9.avi"
    for address in (f"/dev/{NOT_UTF8}", f"rtsp://127.0.0.1:1/{NOT_UTF8}"):
        with started("run", address, "--no-output") as command:
            assert "Error: " in command.communicate(timeout=60)[0] and command.returncode == 1
