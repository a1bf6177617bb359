"""The benchmarks run from a checkout, with any network for a rival."""

import re
import shutil
from importlib import import_module

import cv2
import numpy as np
import onnx
import pytest
from click.testing import CliRunner
from onnx import TensorProto, helper

from benchmarks import SUITES, common, models
from benchmarks.__main__ import main
from benchmarks.network import Network
from places import ROOT
from underfoot import UnderfootError
from underfoot.classes import UNKNOWN

PLAIN = "mean = [0, 0, 0]\nstd = [1, 1, 1]\n"


def write_network(path, shape, settings="", *, argmax_axis=None, element=TensorProto.FLOAT):
    """Its scores are its input, so its label is the strongest channel."""
    nodes = [helper.make_node("Cast", ["picture"], ["scores"], to=TensorProto.FLOAT)]
    output = helper.make_tensor_value_info("scores", TensorProto.FLOAT, None)
    if argmax_axis:
        nodes.append(helper.make_node("ArgMax", ["scores"], ["labels"], axis=argmax_axis))
        output = helper.make_tensor_value_info("labels", TensorProto.INT64, None)
    graph = helper.make_graph(nodes, "rival", [helper.make_tensor_value_info("picture", element, shape)], [output])
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 15)]), path)
    if settings:
        path.with_suffix(".toml").write_text(settings)
    return path


def stripes():
    """Blue, green and red, from left to right."""
    return cv2.resize(255 * np.eye(3, dtype=np.uint8)[None], (96, 40), interpolation=cv2.INTER_NEAREST)


@pytest.mark.parametrize(
    ("shape", "settings", "more", "wanted"),
    [
        ([1, 3, 8, 12], "", {}, [2, 1, 0]),
        ([1, 8, 12, 3], PLAIN + "order = 'bgr'", {}, [0, 1, 2]),
        (["n", 3, "h", "w"], "size = [12, 8]", {"argmax_axis": 1}, [2, 1, 0]),
        ([1, 8, 12, 3], "", {"argmax_axis": 3, "element": TensorProto.UINT8}, [2, 1, 0]),
        ([1, 3, 8, 12], "mean = [0, -300, 0]\nstd = [1, 1, 0.1]", {}, [2, 1, 1]),
    ],
)
def test_a_network_of_any_layout_labels_the_whole_frame(tmp_path, shape, settings, more, wanted):
    labels = Network(write_network(tmp_path / "n.onnx", shape, settings, **more))(stripes())
    assert np.array_equal(labels, np.tile(np.repeat(wanted, 32), (40, 1)))


def test_a_networks_classes_are_matched_to_the_datasets_by_name(tmp_path):
    path = write_network(tmp_path / "n.onnx", [1, 3, 8, 12], "classes = ['sky', '', 'grass']")
    rival = common.Setup(networks=(path,)).rivals([], classes=["grass", "sky"])["n"]
    assert rival(stripes())[0, ::32].tolist() == [0, UNKNOWN, 1]
    with pytest.raises(UnderfootError, match="one of grass, mud, found sky"):
        Network(path).dataset_labels(["grass", "mud"])


@pytest.mark.parametrize(
    ("shape", "settings", "message"),
    [([1, 3, "h", "w"], "", "size = "), ([1, 36], "", "1x3xHxW"), ([1, 3, 8, 12], "scale = 1", "its keys are")],
)
def test_a_network_that_cannot_be_fed_is_refused(tmp_path, shape, settings, message):
    with pytest.raises(UnderfootError, match=message):
        Network(write_network(tmp_path / "n.onnx", shape, settings))


def test_a_network_is_raced_and_scored_beside_ours(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(common, "TIMED_FRAMES", 1)
    monkeypatch.setattr(common, "find_spec", lambda name: None)  # as if OpenVINO were not installed
    monkeypatch.setattr(models, "shipped_names", lambda: ["offroad"])
    ycor = shutil.copytree(dataset, tmp_path / "ycor")
    shutil.copy(ycor / "classes.csv", ycor / "classes-five.csv")
    rival = write_network(tmp_path / "rival.onnx", [1, 3, 8, 12])
    setup = common.Setup(data=tmp_path, networks=(rival,), plot=tmp_path / "plot.png")
    times, _, _, accuracy = models.run(setup)
    assert times.header[-1] == "Speed over rival" and [row[0] for row in times.rows] == ["offroad", "rival"]
    name, miou, *_ = accuracy.rows[1]
    assert name == "rival" and 0 < miou < 100 and setup.plot.exists()


def test_a_suite_that_needs_data_says_so_before_any_runs():
    result = CliRunner().invoke(main, ["models", "landing"])
    assert result.exit_code == 1 and "naip-nir" in result.stderr and "DATA=folder" in result.stderr
    assert not result.stdout


def test_every_suite_is_listed_and_imports():
    suites = [path.stem for path in ROOT.glob("benchmarks/*.py") if re.search(r"(?m)^def run\(", path.read_text())]
    assert set(suites) <= set(SUITES)
    assert all(callable(import_module(f"benchmarks.{suite}").run) for suite in suites)
