"""`label` skips a drive only if its folder holds that drive, labelled in that way."""

import json
import os
import signal
import subprocess
import sys

import cv2
import numpy as np
import psutil
import pytest

from fakes import eventually
from places import STORED


@pytest.fixture
def clip(scene, tmp_path):
    def write(name, shift=0, count=2):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(path, [np.roll(scene[0][::4, ::4], shift + step, 1) for step in range(count)])
        return path

    return write


def test_another_drive_or_another_model_is_never_taken_for_done(underfoot, clip, tmp_path):
    out = "--out", tmp_path / "out"
    underfoot("label", monday := clip("mon/drive.npy"), *out)
    before = (tmp_path / "out/drive/frames.jsonl").read_bytes()
    for arguments, cause in (
        ([clip("tue/drive.npy", 9)], "other frames"),
        ([monday, "--model", "surf-mlp"], "another model"),
    ):
        result = underfoot.answering("", "label", *arguments, *out)
        assert result.exit_code == 1 and cause in result.output and "skipped" not in result.output
    assert (tmp_path / "out/drive/frames.jsonl").read_bytes() == before
    assert "skipped" in underfoot("label", monday.parent.rename(tmp_path / "moved") / "drive.npy", *out)


def test_a_model_in_the_home_folder_is_found(underfoot, clip, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(STORED / "1"))
    underfoot("label", clip("drive.npy"), "--model", "~/cells-mlp.onnx", "--out", tmp_path / "out")
    assert len(list(tmp_path.glob("out/drive/labels/*.png"))) == 2


def test_a_folder_that_is_no_run_is_not_done(underfoot, clip, tmp_path):
    (tmp_path / "out/drive").mkdir(parents=True)
    assert "1 of 1" in underfoot.fails("label", clip("drive.npy"), "--out", tmp_path / "out")


def test_folders_keep_their_dots(underfoot, scene, tmp_path):
    for day in ("2026.05.01", "2026.05.02"):
        (tmp_path / day).mkdir()
        cv2.imwrite(str(tmp_path / day / f"{day}.png"), scene[0])
        underfoot("label", tmp_path / day, "--out", tmp_path / "out")
        assert json.loads((tmp_path / "out" / day / "frames.jsonl").read_text())["name"] == day


def test_a_drive_with_no_readable_frame_is_not_done(underfoot, tmp_path):
    (tmp_path / "drive").mkdir()
    for number in range(2):
        (tmp_path / f"drive/{number}.jpg").write_text("no")
    assert "1 of 1" in underfoot.fails("label", tmp_path / "drive", "--out", tmp_path / "out")
    assert not os.listdir(tmp_path / "out")


@pytest.mark.parametrize("drives", [1, 2])
def test_sigterm_ends_its_workers_and_leaves_nothing(clip, tmp_path, drives):
    clips = [clip(f"{number}.npy", count=1500) for number in range(drives)]
    with subprocess.Popen(
        [sys.executable, "-m", "underfoot_tools", "label", *clips, "-o", tmp_path / "out"]
    ) as command:
        eventually(lambda: list(tmp_path.glob("out/**/*.png")), 120)
        workers = psutil.Process(command.pid).children(recursive=True)
        command.send_signal(signal.SIGTERM)
        try:
            assert command.wait(30) != 0
            eventually(lambda: not [w for w in workers if w.is_running() and w.status() != psutil.STATUS_ZOMBIE], 10)
        finally:
            for worker in psutil.wait_procs(workers, 0)[1]:
                worker.kill()
    assert not os.listdir(tmp_path / "out")
