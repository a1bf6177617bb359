"""What users stored with a release opens in every later one. Never regenerate these files: add new ones."""

import json

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory

from places import STORED
from underfoot import Labeler, Loop, load_config
from underfoot.images.reading import read_frame
from underfoot_tools.profiling.figures import read_profile


@pytest.mark.parametrize("model", sorted(STORED.glob("*/*.onnx")), ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_model_gives_its_stored_labels(model):
    labeler = Labeler(model)
    labels = labeler(read_frame(model.with_name(f"{labeler.spec.input}.png"))).labels
    assert (labels == np.load(model.with_name("labels.npz"))[model.stem]).mean() > 0.99


def test_a_stored_config_and_run_still_open():
    config = load_config(STORED / "1/vehicle.toml")
    assert (config.source.address, config.source.size, config.budget.ms) == ("picamera2:0", (640, 480), 33)
    assert read_profile(STORED / "1/frames.jsonl").frames == read_profile(STORED / "1/profile.json").frames == 3


def test_a_stored_recording_replays_to_the_labels_that_it_holds():
    assert load_config(STORED / "2/vehicle.toml").ground.height_m == 1.4
    with (STORED / "2/drive.mcap").open("rb") as file:
        found = make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages("/underfoot/labels")
        recorded = np.array([bytearray(message.decoded_message.data) for message in found])
    replayed = np.array([report.labels.ravel() for report in Loop(STORED / "2/drive.mcap")])
    assert len(replayed) == 2 and (replayed == recorded).mean() > 0.9  # the shipped model may have been retrained


def test_a_stored_recording_gets_its_grid_back_from_its_calibration(caplog):
    assert next(iter(Loop(STORED / "2/drive.mcap"))).ground is None and "--calibration" in caplog.text
    settings = {"source.address": str(STORED / "2/drive.mcap"), "mounting.calibration": str(STORED / "2/lens.json")}
    with (STORED / "2/drive.mcap").open("rb") as file:
        found = make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages("/underfoot/grid")
        recorded = np.array([message.decoded_message.data for message in found])
    replayed = np.array([report.ground.costs.ravel() for report in load_config(None, settings).loop()])
    assert (replayed == recorded)[recorded >= 0].mean() > 0.9


def test_a_recording_made_with_a_stored_model_replays_to_its_labels_grids_and_rows():
    """Of a turned and masked camera, with smoothing and a changing tilt."""
    pytest.importorskip("onnxruntime", "1.32")  # with the oldest board's libraries, one pixel in 1,500 differs
    recorded = {}
    with (STORED / "4/drive.mcap").open("rb") as file:
        for _, channel, _, message in make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages():
            recorded.setdefault(channel.topic.rpartition("/")[2], []).append(message)
    reports = list(Loop(STORED / "4/drive.mcap", STORED / "1/cells-context.onnx", budget_ms=1e4))
    assert len(reports) == 5
    for index, report in enumerate(reports):
        assert report.labels.tobytes() == recorded["labels"][index].data
        assert report.ground.costs.ravel().tolist() == list(recorded["grid"][index].data)
        then = {entry.key: json.loads(entry.value) for entry in recorded["status"][index].status[0].values}
        now = json.loads(json.dumps(report.row()))
        assert list(now) == [*list(then)[:14], "position", *list(then)[14:]]
        assert all(now.get(key) == then.get(key) for key in ("frame", "status", "drive", "pose", "ground"))
