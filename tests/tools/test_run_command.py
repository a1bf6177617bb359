import json
import shutil
import signal
import subprocess
import sys
import time
from collections import namedtuple

import cv2
import numpy as np
import pytest
from PIL import Image

from underfoot import Labeler
from underfoot.sim import Drive


def rows(folder):
    return [json.loads(line) for line in (folder / "frames.jsonl").read_text().splitlines()]


def video_length(path):
    video = cv2.VideoCapture(str(path))
    return sum(1 for _ in iter(video.grab, False))


def write_video(path, count=30):
    drive = Drive(1, 320, 240)
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 10, (320, 240))
    for number in range(count):
        video.write(drive.render(number / 10)[0])
    video.release()
    return path


@pytest.fixture
def folder(scene, tmp_path):
    (tmp_path / "in").mkdir()
    for index, name in enumerate(["f10.PNG", "f2.png", "f1.jpg", "f1.png"]):
        cv2.imwrite(str(tmp_path / "in" / name), scene[0][:, : 600 + index])
    (tmp_path / "in/._f2.png").write_text("macOS")
    (tmp_path / "in/notes.txt").write_text("dry day")
    return tmp_path / "in"


@pytest.mark.parametrize("model", ["surf-mlp", "offroad"])
def test_a_folder_is_labelled_in_natural_order(underfoot, folder, tmp_path, model):
    out = tmp_path / "out"
    summary = underfoot("run", folder, "--model", model, "--out", out, "--budget-ms", 9000)
    assert "4 ok, 0 late" in summary and str(out) in summary
    assert [(row["name"], row["status"]) for row in rows(out)] == [
        (name, "ok") for name in ("f1.jpg", "f1.png", "f2", "f10")
    ]
    labeler = Labeler(model)
    with Image.open(out / "labels/f2.png") as image:
        assert image.mode == "P" and bytes(image.getpalette()[:3]).hex() == labeler.spec.classes[0].colour[1:]
        np.testing.assert_array_equal(image, labeler(cv2.imread(str(folder / "f2.png"))).labels)
    assert video_length(out / "overlay.mkv") == 4
    assert "already holds" in underfoot.fails("run", folder, "--out", out)


@pytest.mark.parametrize("name", ["f1.jpg", "f2.png"])
def test_an_unreadable_frame_is_counted_and_the_run_goes_on(underfoot, folder, tmp_path, caplog, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:20_000])
    assert "1 unreadable" in underfoot("run", folder, "--out", tmp_path / "out")
    assert name in caplog.text
    assert [row["status"] for row in rows(tmp_path / "out") if row.get("unreadable")] == ["blind"]
    assert len(list((tmp_path / "out/labels").iterdir())) == 3
    assert "truncated" in underfoot.fails("run", folder / name, "--out", tmp_path / "single")


def test_a_photo_is_turned_as_its_exif_tag_says(underfoot, scene, tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(scene[0][..., ::-1])).save(tmp_path / "photo.jpg", exif=exif)
    underfoot("run", tmp_path / "photo.jpg", "--out", tmp_path / "out")
    assert Image.open(tmp_path / "out/labels/photo.png").size == (640, 480)


def test_a_video_is_labelled_whole(underfoot, tmp_path):
    underfoot("run", write_video(tmp_path / "drive.mp4"), "--out", tmp_path / "out")
    assert [row["position"] for row in rows(tmp_path / "out")] == pytest.approx(np.arange(30) / 10)


@pytest.mark.parametrize("suffix", ["mp4", "avi", "mkv"])
def test_a_truncated_video_is_an_error(underfoot, tmp_path, suffix):
    path = write_video(tmp_path / f"drive.{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "truncated" in underfoot.fails("run", path, "--out", tmp_path / "out")
    assert suffix == "mp4" or len(rows(tmp_path / "out")) > 5


def test_bad_sources_leave_nothing_behind(underfoot, tmp_path):
    (tmp_path / "empty").mkdir()
    Image.new("1", (30_000, 30_000)).save(tmp_path / "huge.png")
    sources = {
        tmp_path / "empty": "found none",
        tmp_path / "no": "no such",
        tmp_path / "huge.png": "8192",
        "sim:moon": "sim:drive",
        "63": "video63",
    }
    for source, message in sources.items():
        assert message in underfoot.fails("run", source, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_run_stops_before_the_disk_is_full(underfoot, on_threads, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "total used free")(10**10, 10**10, 4096))
    assert "disk is full" in underfoot.fails("run", folder, "--out", tmp_path / "out", *on_threads)


def test_the_simulation_is_called_simulated_and_stops_at_a_count(underfoot, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        assert "simulated" in underfoot("run", "sim:", "--frames", 3)
    assert [len(rows(folder)) for folder in (tmp_path / "underfoot-runs").iterdir()] == [3, 3]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_outputs_stay_readable_when_a_run_is_stopped(tmp_path, stop):
    command = [sys.executable, "-m", "underfoot_tools", "run", "sim:", "--out", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        deadline = time.monotonic() + 120
        while len(list(tmp_path.glob("labels/0*.png"))) < 60 and time.monotonic() < deadline:
            time.sleep(0.05)
        process.send_signal(stop)
        summary = process.communicate(timeout=20)[0]
    assert len(rows(tmp_path)) >= 40 and video_length(tmp_path / "overlay.mkv") >= 10
    assert stop == signal.SIGKILL or (process.returncode == 0 and "Frames" in summary)
