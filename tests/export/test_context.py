import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

from underfoot import Labeler
from underfoot.model.file import open_session
from underfoot_export.augment.views import Views
from underfoot_export.context import student
from underfoot_export.context.checkpoint import Checkpoint
from underfoot_export.context.finish import Finish, best_temperature
from underfoot_export.context.net import Net
from underfoot_export.context.wiring import OnnxLayers, wire
from underfoot_export.data.dataset import open_dataset
from underfoot_export.graphs.builder import Graph

QUICK = ("--method", "cells-context", "--views", 100, "--batch", 8)


def test_the_graph_computes_what_torch_does():
    torch.manual_seed(0)
    net, cells, graph = Net(20, 5), torch.randn(4, 20, 32, 64), Graph()
    net(cells)  # moves batch normalisation's running figures
    graph("Identity", wire(OnnxLayers(net.weights(), graph), "features", 5)["logits"], output="logits")
    session = open_session(graph.model((4, 20, 32, 64), {"logits": (4, 5, 32, 64)}).SerializeToString())
    np.testing.assert_allclose(
        session.run(None, {"features": cells.numpy()})[0], net.eval()(cells)["logits"].detach(), atol=1e-4
    )


def test_an_interrupted_training_resumes_to_the_same_model(underfoot, dataset, tmp_path, monkeypatch):
    command = ("train", dataset, *QUICK, "--steps", 80, "-o")
    underfoot(*command, tmp_path / "whole.onnx")
    assert json.loads(underfoot("evaluate", tmp_path / "whole.onnx", dataset, "--json"))["pixel_accuracy"] > 90

    def save_and_stop(self, name, state, save=Checkpoint.save):
        if state["step"] == 30:
            save(self, name, state)
            raise OSError("power cut")

    with monkeypatch.context() as patch:
        patch.setattr(student, "SAVE_EVERY_S", 0)
        patch.setattr(Checkpoint, "save", save_and_stop)
        underfoot.fails(*command, tmp_path / "resumed.onnx")
    assert "other frames or settings" in underfoot.fails(*command, tmp_path / "resumed.onnx", "--seed", 5)
    underfoot(*command, tmp_path / "resumed.onnx")
    assert (tmp_path / "resumed.onnx").read_bytes() == (tmp_path / "whole.onnx").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["resumed.onnx", "whole.onnx"]


def test_training_with_a_teacher(underfoot, dataset, tmp_path):
    from transformers import Dinov2Config, Dinov2Model

    config = Dinov2Config(hidden_size=48, num_hidden_layers=4, num_attention_heads=2, mlp_ratio=1, patch_size=14)
    Dinov2Model(config).save_pretrained(tmp_path / "dino")
    underfoot("train", dataset, *QUICK, "--steps", 60, "--teacher", tmp_path / "dino", "-o", tmp_path / "m.onnx")
    assert Labeler(tmp_path / "m.onnx").classes == ["smooth_trail", "grass", "high_vegetation", "sky"]
    assert json.loads(underfoot("evaluate", tmp_path / "m.onnx", dataset, "--json"))["pixel_accuracy"] > 60


def test_the_temperature_undoes_overconfidence(rng):
    logits = rng.normal(0, 2, (1, 4, 200, 200))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    assert best_temperature(1.8 * logits, labels, np.eye(4)) == pytest.approx(1.8, rel=0.06)


def test_views_repeat_and_their_labels_stay_on_their_pixels(dataset, tmp_path):
    root = shutil.copytree(dataset, tmp_path / "data")
    table = root / "classes.csv"
    table.write_text(table.read_text().replace("high_vegetation", "obstacle"))
    views = Views(open_dataset(root, ["train"]), (256, 128), True, seed=0)
    for number in range(150):
        view = views.view(number, strangers=0.3)
        np.testing.assert_array_equal(view.pixels, views.view(number, strangers=0.3).pixels)
        assert (view.labels == 255).all() == view.strange
        plain = views.view(number, strength=0)
        if (plain.labels == 3).mean() > 0.02:
            assert (plain.pixels[plain.labels == 3][:, 0] > 200).mean() > 0.93


def test_novelty_is_not_clipped_to_the_range_of_familiar_samples(rng):
    torch.manual_seed(0)
    net, samples = Net(20, 3), rng.uniform(-1, 1, (4, 20, 32, 64)).astype(np.float32)
    graph = Finish(net, np.eye(3), novelty_threshold=0.5).to_onnx(samples).graph
    (subtraction,) = (node for node in graph.node if "novelty" in node.output)
    assert [node.op_type for node in graph.node if subtraction.input[0] in node.output] == ["Conv"]


@pytest.mark.parametrize("changed", ["labels", "images"])
def test_a_checkpoint_does_not_resume_on_changed_data(underfoot, dataset, tmp_path, monkeypatch, changed):
    root = shutil.copytree(dataset, tmp_path / "data")
    command = ("train", root, "--method", "cells-context", "--views", 8, "--steps", 2, "-o", tmp_path / "m.onnx")

    def save_and_stop(self, name, state, save=Checkpoint.save):
        save(self, name, state)
        raise OSError("power cut")

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "save", save_and_stop)
        underfoot.fails(*command)
    path = root / "train" / changed / "0003.png"
    ImageOps.mirror(Image.open(path)).save(path)  # every class keeps its count of pixels
    assert "remove it to start again" in underfoot.fails(*command)
