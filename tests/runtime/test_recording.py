import json
import os
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from PIL import Image
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from fakes import Camera, eventually, noisy, write_calibration
from underfoot import Loop, UnderfootError, load_config, open_source
from underfoot.loop.budget import Governor
from underfoot.outputs import black_box, recorder
from underfoot.sources import Frame
from underfoot.sources.memory import Frames

TYPES = get_typestore(Stores.ROS2_HUMBLE)


def loop_of(source, settings, frames=None, state=None):
    """Its outputs run on threads, where a test can reach into them."""
    config = load_config(None, settings | {"output.own_process": False})
    return Loop(source, config=config, frames=frames, service_folder=state)


def drive(scene, rng, count):
    return Frames([noisy(np.roll(scene[0], number, 1), rng, 6) for number in range(count)])


def messages(path):
    with path.open("rb") as file:
        found = make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages()
        return [(channel.topic.rpartition("/")[2], message) for _, channel, _, message in found]


def statuses(path):
    return [message.status[0].message for output, message in messages(path) if output == "status"]


def test_a_live_run_replays_to_the_same_labels(scene, clock, tmp_path, monkeypatch):
    """Through quality steps, a silence, a stale frame, a turn, a mask, and frames that the recorder missed."""

    class Troubled(Camera):
        def frames(self):
            for frame in super().frames():
                clock.sleep(0.15 * (frame.number == 20))
                yield Frame(np.roll(frame.pixels, frame.number, 1), frame.number, clock.now() - 9 * (frame.number == 9))

    def wander(governor, spent_ms):
        governor.level = (governor.level + 1) % len(governor.steps)

    Image.fromarray(np.tri(240, 320, -200, bool)).save(tmp_path / "body.png")
    monkeypatch.setattr(Governor, "observe", wander)
    offered, write = [], recorder.Recorder.write

    def missing_some(sink, report):
        if report.number % 7 != 5:
            write(sink, report)
        offered.append(report)

    monkeypatch.setattr(recorder.Recorder, "write", missing_some)
    settings = {
        "record.file": str(tmp_path / "r.mcap"),
        "record.raw": True,
        "record.rotate_mb": 2,
        "budget.max_age_ms": 5000,
    }
    settings |= {"mounting.rotation": 180, "mounting.mask": str(tmp_path / "body.png"), "model.priors": {"grass": 0.5}}
    loop = loop_of(
        Troubled(scene[0][::-1, ::-1], clock=clock),
        settings | {"model.name": "offroad", "model.fallbacks": ["offroad-mono"]},
        45,
    )
    live = {report.name: report for report in loop if eventually(lambda: len(offered) == loop.summary.frames)}
    (tmp_path / "body.png").unlink()
    replayed = list(Loop(tmp_path / "r.mcap"))
    assert 25 < len(replayed) < len(live) and {report.quality for report in replayed} == {0, 1, 2}
    assert {report.status for report in replayed} >= {"ok", "stale"}
    for report in [*replayed, *Loop(tmp_path / "r.0001.mcap")]:
        then = live[report.name]
        assert (report.step, report.model, report.unreadable) == (then.step, then.model, False)
        np.testing.assert_array_equal([report.labels, report.confidence], [then.labels, then.confidence])
        assert report.silent == then.silent
    unsmoothed = Loop(tmp_path / "r.mcap", smooth=False)
    assert any((report.labels != live[report.name].labels).any() for report in unsmoothed)


def test_other_readers_open_it_and_it_holds_no_secret(underfoot, scene, rng, tmp_path):
    settings = {"output.folder": str(path := tmp_path / "r.mcap"), "source.address": "rtsp://me:hunter22@cam"}
    settings |= {
        "mounting.calibration": str(write_calibration(tmp_path / "c.yaml")),
        "view.token": "swordfish-swordfish",
    }
    reports = list(loop_of(drive(scene, rng, 10), settings | {"ground.height_m": 1.4, "ground.pitch_deg": 4}))
    read = dict(messages(path))
    assert read["labels"].data == reports[-1].labels.tobytes() and read["label_info"].class_map[1].class_name == "grass"
    assert list(read["grid"].data) == reports[-1].ground.costs.ravel().tolist() and read["trail"].poses
    with AnyReader([path]) as bag:
        assert bag.topics["/underfoot/labels"].msgcount == 10
    with path.open("rb") as file:
        (metadata,) = make_reader(file).iter_metadata()
    assert json.loads(metadata.metadata["config"])["ground"]["height_m"] == 1.4
    assert b"hunter22" not in path.read_bytes() and b"swordfish" not in path.read_bytes()
    assert "10 in" in underfoot("profile", path, "--budget-ms", 9999)
    assert "--raw" in underfoot.fails("run", path, "--no-output")
    assert "exists already" in underfoot.fails("run", "sim:", "--out", path)


def test_a_quota_keeps_the_newest_parts(scene, rng, tmp_path):
    (tmp_path / "r.other.mcap").write_bytes(b"someone else's")
    loop_of(
        drive(scene, rng, 30), {"record.file": str(tmp_path / "r.mcap"), "record.raw": True, "record.quota_mb": 10}
    ).run()
    parts = sorted(tmp_path.glob("r.0*"))
    sizes = [part.stat().st_size for part in parts]
    # A part outgrows its quarter of the quota by one commit, whose size depends on the machine's pace.
    assert len(parts) > 1 and 2.5e6 < sum(sizes) <= 10e6 and (tmp_path / "r.other.mcap").exists()
    assert [frame.number for frame in open_source(parts[-1]).frames()][-1] == 29


def test_after_a_kill_it_opens_and_lacks_under_a_second(tmp_path):
    command = [sys.executable, "-m", "underfoot_tools", "run", "sim:", "--size", "160x120", "--raw", "--out"]
    with subprocess.Popen([*command, path := tmp_path / "r.mcap"]) as run:
        eventually(lambda: path.exists() and path.stat().st_size > 3e6, 90)
        time.sleep(0.3)
        run.kill()
        killed = time.time()
    with AnyReader([path]) as bag:
        assert killed - bag.end_time / 1e9 < 1
    assert len(statuses(path)) == len(list(Loop(path))) > 15
    os.truncate(path, path.stat().st_size - 1000)  # as a power cut might
    assert Loop(path).run().frames > 5


def test_after_a_full_disk_it_opens(scene, rng, tmp_path, monkeypatch):
    pwrite = os.pwrite
    monkeypatch.setattr(
        os, "pwrite", lambda descriptor, data, at: pwrite(descriptor, data[: max(0, 5_000_000 - at)], at)
    )
    monkeypatch.setattr(recorder, "COMMIT_S", 0)
    with pytest.raises(UnderfootError, match="disk is full"):
        loop_of(drive(scene, rng, 12), {"record.file": str(tmp_path / "r.mcap"), "record.raw": True}).run()
    assert len(statuses(tmp_path / "r.mcap")) == 4


def test_the_black_box_saves_its_last_seconds_on_a_fault_and_on_request(scene, tmp_path, monkeypatch, caplog):
    class Covered(Camera):
        def frames(self):
            for frame in super().frames():
                yield Frame(frame.pixels * (frame.number < 45), frame.number, frame.time)

    caplog.set_level("INFO", "underfoot")
    monkeypatch.setattr(black_box, "AFTER_S", 0.2)
    settings = {"ros.enabled": False, "view.enabled": False, "record.ring_s": 1}
    loop = loop_of(Covered(scene[0]), settings, state=tmp_path)
    for report in loop:
        if report.number > 75:
            loop.request_save()
            loop.stop()
    eventually(lambda: caplog.text.count("Saved the last") == 2)
    fault, asked = sorted(tmp_path.glob("faults/*"))
    assert {"ok", "blind"} <= set(statuses(fault)) and len(statuses(fault)) <= 36 and "blind" in statuses(asked)
    source = open_source(fault)
    assert source.run.models["offroad"] == loop.labeler.model.sha256
    assert Loop(source).run().statuses["blind"] == statuses(fault).count("blind")


def ros_image(pixels, encoding, padding=0):
    types, rows = TYPES.types, np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
    header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](12, 34), "eye")
    if encoding == "png":
        return types["sensor_msgs/msg/CompressedImage"](
            header, "rgb8; png compressed bgr8", cv2.imencode(".png", pixels)[1].ravel()
        )
    big = pixels.dtype.byteorder == ">"
    return types["sensor_msgs/msg/Image"](header, *pixels.shape[:2], encoding, big, rows.shape[1], rows.ravel())


@pytest.mark.parametrize("storage", [StoragePlugin.SQLITE3, StoragePlugin.MCAP])
def test_a_users_own_bag_is_a_source(underfoot, scene, rng, tmp_path, storage):
    frame, counts = scene[0][:64, :96].copy(), rng.integers(0, 60000, (64, 96), np.uint16)
    topics = {
        "/rgb": (ros_image(frame[..., ::-1].copy(), "rgb8", padding=4), frame),
        "/thermal": (ros_image(counts.astype(">u2"), "mono16"), counts),
        "/rgb/compressed": (ros_image(frame, "png"), frame),
        "/mosaic": (
            ros_image(np.tile(np.uint8([[200, 100], [100, 10]]), (32, 48)), "bayer_rggb8"),
            np.tile([10, 100, 200], (64, 96, 1)),
        ),
    }
    with Writer(tmp_path / "bag", version=9, storage_plugin=storage) as bag:
        for topic, (message, _) in topics.items():
            link = bag.add_connection(topic, message.__msgtype__, typestore=TYPES)
            for second in (1, 2):
                bag.write(link, second * 10**9, TYPES.serialize_cdr(message, message.__msgtype__))
    for path in (tmp_path / "bag", next(tmp_path.glob("bag/bag*"))):
        for topic, (_, wanted) in topics.items():
            _, last = open_source(path, topic=topic).frames()
            np.testing.assert_array_equal(last.pixels.squeeze(), wanted)
            assert (last.position, last.header) == (1, (12_000_000_034, "eye"))
    assert "--topic" in underfoot.fails("run", tmp_path / "bag", "--no-output")
    assert "2 in" in underfoot("run", tmp_path / "bag", "--topic", "rgb", "--no-output")
    Path(tmp_path / "bad.mcap").write_text("not a recording")
    assert "expected an MCAP" in underfoot.fails("run", tmp_path / "bad.mcap", "--no-output")
