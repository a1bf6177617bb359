"""Whether to drive is decided once, and every output says the same."""

import json

import cv2
import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory

from fakes import write_calibration
from underfoot import Loop, load_config
from underfoot.sources.memory import Frames


@pytest.mark.parametrize(
    ("case", "reason"), [("free", ""), ("late", "late: "), ("dark", "blind: "), ("blocked", "not drivable")]
)
def test_every_output_gives_the_same_decision(scene, tmp_path, case, reason):
    frame = scene[0] * (case != "dark")
    if case == "blocked":
        cv2.rectangle(frame, (280, 380), (350, 479), (40, 50, 190), cv2.FILLED)
    cv2.imwrite(str(tmp_path / "frame.png"), frame)
    settings = {
        "source.address": str(tmp_path / "frame.png"),
        "budget.ms": 1e-4 if case == "late" else 1e4,
        "mounting.calibration": str(write_calibration(tmp_path / "c.yaml")),
        "ground.height_m": 1.4,
        "ground.pitch_deg": 4,
        "output.folder": str(tmp_path / "run"),
        "record.file": str(tmp_path / "r.mcap"),
    }
    (report,) = load_config(None, settings).loop()
    row, speed = json.loads((tmp_path / "run/frames.jsonl").read_text()), float(case == "free")
    with (tmp_path / "r.mcap").open("rb") as file:
        found = make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages()
        messages = {channel.topic.rpartition("/")[2]: message for _, channel, _, message in found}
    assert report.ground.speed_limit == row["ground"]["speed_limit"] == speed
    assert np.frombuffer(messages["speed_limits"].data, np.float32).any() == (report.status == "ok")
    published = {entry.key: json.loads(entry.value) for entry in messages["status"].status[0].values}
    assert (
        row["drive"] == published["drive"] == {"go": bool(speed), "speed_limit": speed, "reason": report.drive.reason}
    )
    assert reason in report.drive.reason and bool(report.drive.reason) != report.drive.go


def test_with_no_grid_there_is_no_leave_to_drive(scene):
    (report,) = Loop(Frames([scene[0]]), budget_ms=1e4)
    assert report.status == "ok" and not report.drive.go and "no cost grid" in report.drive.reason
