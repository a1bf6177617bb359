import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

from underfoot import Labeler
from underfoot.model.extract import CellGrid
from underfoot.model.file import open_session
from underfoot_export.augment.cells import cell_values
from underfoot_export.augment.scene import Scene
from underfoot_export.augment.views import Views
from underfoot_export.data.opening import open_dataset
from underfoot_export.training.network import student, teacher
from underfoot_export.training.network.batches import ViewTensors
from underfoot_export.training.network.calibration import best_temperature
from underfoot_export.training.network.checkpoint import Checkpoint
from underfoot_export.training.network.finish import Finish
from underfoot_export.training.network.torch_net import TorchNet

QUICK = ("--method", "cells-context", "--views", 100, "--batch", 8)
BRIEF = ("--method", "cells-context", "--views", 8, "--batch", 4, "--steps", 4)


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


@pytest.fixture
def dino(tmp_path, monkeypatch):
    """The folder of a tiny DINOv2. Its weights are random, but a token still shows its patch's colour."""
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    config = Dinov2Config(hidden_size=48, num_hidden_layers=1, num_attention_heads=2, mlp_ratio=1, patch_size=14)
    Dinov2Model(config).save_pretrained(tmp_path / "dino")
    monkeypatch.setattr(teacher, "HEAD_STEPS", 100)
    return tmp_path / "dino"


def test_a_student_learns_frames_with_no_labels_from_the_teacher_alone(dataset, dino):
    views = Views(open_dataset(dataset, ["train"]), (256, 128), upright=True, seed=0)
    even = torch.ones(4)
    half_labelled = [
        Scene(pixels, labels if number % 2 else np.full_like(labels, 255))
        for number, (pixels, labels) in enumerate(views.scenes)
    ]
    lessons = teacher.lessons(str(dino), half_labelled, even)
    pool = ViewTensors(views, CellGrid(256, 128, True), 3).pool(range(64))
    truth = pool["labels"].numpy().copy()
    pool["labels"][:] = 255
    learner = student.Student(TorchNet("unet-1", 20, 4), even)
    learner.fit(pool, lessons, steps=50, batch=6, seed=0, checkpoint=Checkpoint(None, ""), saved=None)

    never_labelled = pool["scene"].numpy() % 2 == 0
    logits, _ = learner.net.raw(cell_values(pool["cells"].numpy()[never_labelled]))
    for label in range(4):  # guessing would get a quarter
        recall = (logits.argmax(1)[truth[never_labelled] == label] == label).mean()
        assert recall > 0.75, label


def test_a_teacher_changes_the_model_and_is_asked_only_once(underfoot, dataset, dino, tmp_path, monkeypatch):
    command = "train", dataset, *BRIEF, "--teacher", dino, "-o", tmp_path / "taught"
    with monkeypatch.context() as patch:
        patch.setattr(student.Student, "fit", lambda *_, **__: open(tmp_path / "power cut"))  # noqa: SIM115
        assert "power cut" in underfoot.fails(*command)
    shutil.rmtree(dino)
    underfoot(*command)
    underfoot("train", dataset, *BRIEF, "-o", tmp_path / "alone")
    assert (tmp_path / "taught").read_bytes() != (tmp_path / "alone").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["alone", "taught"]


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


def test_views_repeat_and_their_labels_stay_on_their_pixels(dataset, tmp_path):
    root = shutil.copytree(dataset, tmp_path / "data")
    table = root / "classes.csv"
    table.write_text(table.read_text().replace("high_vegetation", "obstacle"))
    views = Views(open_dataset(root, ["train"]), (256, 128), upright=True, seed=0)
    for number in range(150):
        view = views.view(number, strangers=0.3)
        np.testing.assert_array_equal(view.pixels, views.view(number, strangers=0.3).pixels)
        assert (view.labels == 255).all() == view.strange
        plain = views.view(number, strength=0)
        if (plain.labels == 3).mean() > 0.02:
            assert (plain.pixels[plain.labels == 3][:, 0] > 200).mean() > 0.93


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

    def save_and_stop(self, name, state, save=Checkpoint.save):
        save(self, name, state)
        raise OSError("power cut")

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "save", save_and_stop)
        underfoot.fails(*command)
    path = root / "train" / changed / "0003.png"
    ImageOps.mirror(Image.open(path)).save(path)  # every class keeps its count of pixels
    assert "remove it to start again" in underfoot.fails(*command)
