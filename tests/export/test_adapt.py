import json
import shutil

import cv2
import numpy as np
import onnx
import pytest
import torch

from places import STORED
from underfoot import Labeler
from underfoot.model.shipped import model_path
from underfoot.sim import Drive
from underfoot_export.training import choice
from underfoot_export.training.network.architectures import unet_1
from underfoot_export.training.network.numpy_net import NumpyNet
from underfoot_export.training.network.onnx_net import weights_of
from underfoot_export.training.network.rehearsal import OPINION_WEIGHT, Rehearsal


def test_the_gradient_of_an_opinion_is_torchs(rng):
    opinions = rng.integers(0, 100, (2, 6, 3, 5), np.uint8)
    logits = torch.randn(2, 3, 5, 6, requires_grad=True)
    (-OPINION_WEIGHT * torch.tensor(opinions / 255).permute(0, 2, 3, 1) * logits.log_softmax(3)).sum().backward()
    unlabelled = np.full((2, 3, 5), 255, np.uint8)
    rehearsal = Rehearsal(labels=unlabelled, label_weights=np.zeros(256, np.float32), opinions=opinions)
    np.testing.assert_allclose(rehearsal.gradient(np.arange(2), logits.detach().numpy()), logits.grad, atol=1e-5)


def test_a_stored_models_weights_come_back_out_of_its_graph(scene):
    labeler = Labeler(STORED / "3/offroad.onnx")
    net = NumpyNet("unet-1", weights_of(onnx.load(STORED / "3/offroad.onnx"), unet_1, 8), 8)
    features = labeler.extract(scene[0])
    assert (net.raw(features.values)[0].argmax(1) == labeler.scores(features.values)[0].argmax(1)).mean() > 0.99


@pytest.fixture
def vineyard(dataset, tmp_path):
    """Other colours and other names, with no splits."""
    root = shutil.copytree(dataset / "train", tmp_path / "vineyard")
    (root / "classes.csv").write_text("id,name,role\n1,row,drivable\n2,straw\n7,vine\n8,sky,sky\n")
    for path in root.glob("images/*"):
        cv2.imwrite(str(path), cv2.imread(str(path))[..., [1, 2, 0]])
    return root


def test_adapting_learns_new_classes_in_the_same_graph(underfoot, vineyard, tmp_path, caplog):
    said = underfoot("train", vineyard, "--steps", 80, "-o", tmp_path / "a.onnx")
    assert "Picked --from offroad" in said and "On the 2 frames kept out" in said and "No split is given" in caplog.text
    scores = json.loads(underfoot("evaluate", tmp_path / "a.onnx", vineyard, "--json"))
    assert scores["miou"] > 80 and f"mIoU {scores['miou']}" in said
    labeler = Labeler(tmp_path / "a.onnx")
    assert not labeler(cv2.imread(str(vineyard / "images/0000.png"))).unfamiliar and "Yamaha" in labeler.spec.credit
    ours, base = (
        [node.op_type for node in onnx.load(path).graph.node] for path in (tmp_path / "a.onnx", model_path("offroad"))
    )
    assert sorted(ours) == sorted(base)
    for name in "bc":  # an adapted model adapts again, and a seed repeats it
        underfoot("train", vineyard, "--from", tmp_path / "a.onnx", "--steps", 8, "-o", tmp_path / name)
    assert (tmp_path / "b").read_bytes() == (tmp_path / "c").read_bytes()


def test_a_score_on_frames_that_were_learned_says_so(underfoot, vineyard, tmp_path, caplog):
    underfoot("train", vineyard, "--method", "cells-mlp", "--views", 8, "--valid-share", 0, "-o", tmp_path / "m")
    underfoot("evaluate", tmp_path / "m", vineyard)
    assert "learned from 8 of these frames" in caplog.text


def test_the_method_follows_the_data_and_what_is_installed(underfoot, flight, dataset, tmp_path, monkeypatch):
    assert "Picked --method cells-mlp" in underfoot(
        "train", flight, "--input", "nir", "--views", 8, "-o", tmp_path / "a"
    )
    monkeypatch.setattr(choice, "ENOUGH_BESIDE_A_BASE", 8)
    (tmp_path / "c.csv").write_text("id,name,role\n1,trail,drivable\n2,water\n7,obstacle\n8,sky,sky\n")
    with_hazards = "train", dataset, "--classes", tmp_path / "c.csv", "--views", 8, "--steps", 2
    assert "Picked --method cells-context" in underfoot(*with_hazards, "-o", tmp_path / "b")
    monkeypatch.setattr(choice, "find_spec", lambda name: None)
    assert "torch is not installed" in underfoot(*with_hazards, "-o", tmp_path / "c")
    for flags, message in (
        (["--from", "surf-mlp"], "cells-context"),
        (["--from", "offroad", "--method", "surf-svm"], "leave out"),
        (["-k", 2], "surf-knn"),
    ):
        assert message in underfoot.fails("train", dataset, *flags, "-o", tmp_path / "d")
    assert "offroad-mono" in underfoot.fails("train", flight, "--from", "offroad", "-o", tmp_path / "d")


def test_a_class_that_only_the_base_has_seen_keeps_its_place(underfoot, dataset, tmp_path, caplog):
    (tmp_path / "c.csv").write_text((dataset / "classes.csv").read_text() + "5,obstacle\n")
    underfoot(
        "train", dataset, "--classes", tmp_path / "c.csv", "--from", "offroad", "--steps", 4, "-o", tmp_path / "m"
    )
    assert Labeler(tmp_path / "m").classes[4] == "obstacle" and "No frame shows obstacle" in caplog.text


def test_unlabelled_pictures_join_an_adaptation_with_no_teacher(underfoot, dataset, tmp_path):
    (tmp_path / "bare").mkdir()
    cv2.imwrite(str(tmp_path / "bare/a.png"), Drive(77).render(0)[0])
    quick = "--steps", 4, "--views", 16
    bare = "--unlabelled", tmp_path / "bare", 1
    underfoot("train", dataset, "--from", "offroad", *quick, "-o", tmp_path / "without")
    underfoot("train", dataset, "--from", "offroad", *quick, *bare, "-o", tmp_path / "with")
    frame = Drive(78).render(0)[0]
    assert not np.array_equal(*(Labeler(tmp_path / name)(frame).memberships for name in ("with", "without")))
    from_above = "train", dataset, "--from", "offroad", "--view", "above", *bare, "-o", tmp_path / "m"
    assert "knows such frames" in underfoot.fails(*from_above)
