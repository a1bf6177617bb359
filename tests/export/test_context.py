import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

from underfoot import Labeler
from underfoot.model.file import open_session
from underfoot_export.training.network import student
from underfoot_export.training.network.calibration import best_temperature, novelty_threshold
from underfoot_export.training.network.checkpoint import Checkpoint
from underfoot_export.training.network.finish import Finish
from underfoot_export.training.network.torch_net import TorchNet

QUICK = ("--method", "cells-context", "--views", 100, "--batch", 8)
BRIEF = ("--method", "cells-context", "--views", 8, "--batch", 4, "--steps", 4)


@pytest.mark.long
def test_an_interrupted_training_resumes_to_the_same_model(underfoot, dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(student, "POOL_VIEWS", 40)  # so it stops within the second of three
    command = ("train", dataset, *QUICK, "--steps", 80, "-o")
    underfoot(*command, tmp_path / "whole.onnx")
    assert json.loads(underfoot("evaluate", tmp_path / "whole.onnx", dataset, "--json"))["pixel_accuracy"] > 90

    def save_and_stop(self, state, save=Checkpoint.save):
        if state["step"] == 30:
            save(self, state)
            raise OSError("power cut")

    with monkeypatch.context() as patch:
        patch.setattr(student, "SAVE_EVERY_S", 0)
        patch.setattr(Checkpoint, "save", save_and_stop)
        underfoot.fails(*command, tmp_path / "resumed.onnx")
    assert "other frames or settings" in underfoot.fails(*command, tmp_path / "resumed.onnx", "--seed", 5)
    underfoot(*command, tmp_path / "resumed.onnx")
    assert (tmp_path / "resumed.onnx").read_bytes() == (tmp_path / "whole.onnx").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["resumed.onnx", "whole.onnx"]


def test_caution_takes_a_rare_hazards_share_from_each_drivable_class(underfoot, dataset, scene, tmp_path):
    root = shutil.copytree(dataset, tmp_path / "data")
    with (root / "classes.csv").open("a") as table:
        table.write("5,post\n")
    for path in root.glob("train/labels/*"):
        ids = np.array(Image.open(path))
        ids[300:400, 310:330] = 5
        Image.fromarray(ids).save(path)
    for caution in (0, 2):
        underfoot("train", root, *BRIEF, "--caution", caution, "-o", tmp_path / str(caution))
    assert Labeler(tmp_path / "0").classes == ["smooth_trail", "grass", "high_vegetation", "sky", "post"]
    plain = Labeler(tmp_path / "0")(scene[0]).memberships
    cautious = Labeler(tmp_path / "2")(scene[0]).memberships

    # The vegetation has no role either, but it is common.
    wanted = plain.copy()
    wanted[..., :2] = np.maximum(plain[..., :2] - 2 * plain[..., 4:], 0)
    np.testing.assert_allclose(cautious, wanted / wanted.sum(2, keepdims=True), atol=1e-4)
    assert (cautious.argmax(2) < 2).sum() < (plain.argmax(2) < 2).sum()


def test_the_temperature_undoes_overconfidence(rng):
    logits = rng.normal(0, 2, (1, 4, 200, 200))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    assert best_temperature(1.8 * logits, labels, np.eye(4)) == pytest.approx(1.8, rel=0.06)


def test_the_threshold_is_lowered_for_unfamiliar_pictures_but_only_so_far():
    class Echo:
        def raw(self, cells):
            return None, cells

    familiar = np.linspace(-20, 0, 1001)
    assert novelty_threshold(Echo(), familiar, []) == pytest.approx(-0.08)
    assert novelty_threshold(Echo(), familiar, [5.0]) == pytest.approx(-0.08)
    assert novelty_threshold(Echo(), familiar, [-0.5]) == pytest.approx(-0.5)
    assert novelty_threshold(Echo(), familiar, [-15.0]) == pytest.approx(-1)
    assert novelty_threshold(Echo(), familiar - 10, []) == -2


def test_a_frame_stranger_than_any_sample_passes_the_threshold_of_the_8_bit_graph(rng):
    torch.manual_seed(0)
    net = TorchNet("unet-1", 20, 3)
    cells = np.tile(rng.uniform(-1, 1, (40, 20, 1, 1)).astype(np.float32), (1, 1, 16, 16))
    net(torch.from_numpy(cells))  # moves batch normalisation's running figures
    _, novelty = net.raw(cells)
    order = np.argsort(novelty)
    familiar = order[:30]
    strange = order[-1]
    threshold = float(novelty[familiar[-1]] + novelty[strange]) / 2
    assert threshold > 0  # an 8-bit range always reaches zero
    graph = Finish(net, np.eye(3), novelty_threshold=threshold).to_onnx(cells[familiar])
    session = open_session(graph.SerializeToString())
    unfamiliar = np.array([session.run(["novelty"], {"features": frame[None]})[0].item() > 0 for frame in cells])
    assert unfamiliar[strange] and not unfamiliar[familiar].any()


@pytest.mark.parametrize("changed", ["labels", "images"])
def test_a_checkpoint_does_not_resume_on_changed_data(underfoot, dataset, tmp_path, monkeypatch, changed):
    root = shutil.copytree(dataset, tmp_path / "data")
    command = ("train", root, "--method", "cells-context", "--views", 8, "--steps", 2, "-o", tmp_path / "m.onnx")

    def save_and_stop(self, state, save=Checkpoint.save):
        save(self, state)
        raise OSError("power cut")

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "save", save_and_stop)
        underfoot.fails(*command)
    path = root / "train" / changed / "0003.png"
    ImageOps.mirror(Image.open(path)).save(path)  # every class keeps its count of pixels
    assert "remove it to start again" in underfoot.fails(*command)
