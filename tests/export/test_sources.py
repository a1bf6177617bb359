"""Training from several datasets, and the teacher that labels what they leave open."""

import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from underfoot import Labeler, UnderfootError
from underfoot_export.augment.library import Library
from underfoot_export.data.checks import checked_dataset
from underfoot_export.data.formats.base import Origin
from underfoot_export.data.mixing import mixed
from underfoot_export.data.opening import open_dataset
from underfoot_export.training.job import Job, run
from underfoot_export.training.methods import ContextOptions
from underfoot_export.training.network.material import material
from underfoot_export.training.teacher import backbone, head, lessons, outliner, pretrained

BRIEF = ("--views", 8, "--batch", 4, "--steps", 4)


@pytest.fixture
def dino(tmp_path, monkeypatch):
    """The folder of a tiny DINOv2. Its weights are random, but a token still shows its patch's colour."""
    from transformers import Dinov2WithRegistersConfig, Dinov2WithRegistersModel

    torch.manual_seed(0)
    config = Dinov2WithRegistersConfig(
        hidden_size=48, num_hidden_layers=1, num_attention_heads=2, mlp_ratio=1, patch_size=14
    )
    Dinov2WithRegistersModel(config).save_pretrained(tmp_path / "dino")
    monkeypatch.setattr(head, "STEPS", 150)
    monkeypatch.setattr(pretrained, "cache_home", lambda: tmp_path / "cache")
    return tmp_path / "dino"


@pytest.fixture
def sam(tmp_path):
    """The folder of a tiny SAM with random weights."""
    from transformers import SamConfig, SamModel

    torch.manual_seed(0)
    vision = {"hidden_size": 16, "output_channels": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = SamConfig(
        vision_config=vision | {"global_attn_indexes": [1], "mlp_dim": 16, "num_pos_feats": 16},
        prompt_encoder_config={"hidden_size": 32},
        mask_decoder_config={"hidden_size": 32, "mlp_dim": 16, "num_attention_heads": 2, "iou_head_hidden_dim": 8},
    )
    SamModel(config).save_pretrained(tmp_path / "sam")
    return tmp_path / "sam"


@pytest.fixture
def other(dataset, tmp_path):
    """The dataset's valid frames as a dataset of their own, with other ids, and its classes in another order."""
    root = shutil.copytree(dataset / "valid", tmp_path / "other")
    header, *rows = (dataset / "classes.csv").read_text().splitlines()
    rows = [f"{int(row.split(',')[0]) + 20},{row.split(',', 1)[1].upper()}" for row in reversed(rows)]
    (root / "classes.csv").write_text("\n".join([header, *rows]))
    for path in root.glob("labels/*"):
        Image.fromarray(np.array(Image.open(path)) + 20).save(path)
    return root


@pytest.fixture
def first(dataset, tmp_path):
    root = shutil.copytree(dataset, tmp_path / "first")
    shutil.rmtree(root / "valid")
    return root


def truths_of(dataset):
    valid = open_dataset(dataset, ["valid"])
    return [valid.read(sample)[1] for sample in valid.samples]


def test_classes_match_by_name_and_each_dataset_is_drawn_by_its_weight(dataset, first, other, rng):
    both = checked_dataset(mixed(open_dataset(first, ["train"]), [Origin(other, 3)]))
    truths = truths_of(dataset)
    for sample, truth in zip(both.samples[-len(truths) :], truths, strict=True):
        np.testing.assert_array_equal(both.read(sample)[1], truth)
    library = Library(both, (256, 128), upright=True, shares=np.full(4, 0.25))
    from_other = [both.samples[library.choose(rng)].origin.path == other for _ in range(4000)]
    assert np.mean(from_other) == pytest.approx(0.75, abs=0.03)


def test_only_exact_labels_are_held_out_and_every_such_dataset_gives_some(first, other):
    origins = [Origin(first / "train", 2), Origin(other, 1, "rough"), Origin(other / "images", 1, "none")]
    rest, held = mixed(open_dataset(first, ["train"]), origins).cut(0.3)
    assert {sample.origin for sample in held.samples} == {Origin(), origins[0]}
    assert {sample.origin for sample in rest.samples} == {Origin(), *origins}


def test_a_frame_that_is_kept_for_scoring_cannot_come_in_through_another_dataset(underfoot, dataset, other, tmp_path):
    assert "valid split" in underfoot.fails("train", dataset, "--also", other, 1, *BRIEF, "-o", tmp_path / "m")


def test_bad_sources_are_refused_by_their_cause(underfoot, first, other, tmp_path):
    def refusal(*flags):
        return underfoot.fails("train", first, *flags, "-o", tmp_path / "m")

    (tmp_path / "empty").mkdir()
    assert "--teacher" in refusal("--rough", other, 1)
    assert "--teacher" in refusal("--unlabelled", other, 1)
    assert "--teacher" in refusal("--outliner", other)
    assert "no such folder" in refusal("--also", tmp_path / "nowhere", 1)
    assert "found none" in refusal("--unfamiliar", tmp_path / "empty")
    (tmp_path / "empty/cut.jpg").write_bytes(b"\xff\xd8\xff")
    assert "cut.jpg" in refusal("--unfamiliar", tmp_path / "empty")
    assert "--also" in refusal("--also", other, 0)
    assert "--method cells-context" in refusal("--also", other, 1, "--from", "offroad")
    table = other / "classes.csv"
    table.write_text(table.read_text().replace("GRASS", "moss"))
    assert "found moss too" in refusal("--also", other, 1)
    with pytest.raises(UnderfootError, match="pairs"):
        run(Job(dataset=first, options={"also": [other]}))


def taught_labels(first, origin, dino, folder):
    """The labels that training gives to the frames of the further origin."""
    data = checked_dataset(mixed(open_dataset(first, ["train"]), [origin])).for_model(None)
    folder.mkdir()
    views, _ = material(data, ContextOptions(method="cells-context", teacher=str(dino)), size=(256, 128), folder=folder)
    scenes = zip(views.library.scenes, data.samples, strict=True)
    return np.array([scene.labels for scene, sample in scenes if sample.origin == origin])


def shrunk_truths(dataset, like):
    return np.array([Image.fromarray(truth).resize(like.shape[:0:-1], Image.NEAREST) for truth in truths_of(dataset)])


def test_the_teacher_labels_pictures_that_have_no_labels(dataset, first, other, dino, tmp_path):
    labels = taught_labels(first, Origin(other / "images", 1, "none"), dino, tmp_path / "work")
    truths = shrunk_truths(dataset, labels)
    for label in range(4):  # guessing would get a quarter
        assert (labels[truths == label] == label).mean() > 0.75, label


@pytest.mark.parametrize("kind", ["rough", "exact"])
def test_the_teacher_draws_rough_labels_again_and_leaves_exact_ones(dataset, first, other, dino, tmp_path, kind):
    for path in other.glob("labels/*"):
        ids = np.array(Image.open(path))
        ids[-20:] = ids[0, 320]  # a strip of sky on the ground
        Image.fromarray(ids).save(path)
    labels = taught_labels(first, Origin(other, 1, kind), dino, tmp_path / "work")
    right = labels == shrunk_truths(dataset, labels)
    assert right[:, -20:].mean() > 0.8 if kind == "rough" else not right[:, -20:].any()


def test_the_teacher_adds_other_classes_to_outlines_but_no_more_of_the_outlined_one(
    dataset, first, other, dino, tmp_path
):
    for path in other.glob("labels/*"):
        ids = np.array(Image.open(path))
        ids[~np.isin(ids, (ids[0, 320], ids[-1, 320]))] = 255  # only sky and trail are outlined
        ids[-20:] = 255  # and not the trail's near end
        Image.fromarray(ids).save(path)
    labels = taught_labels(first, Origin(other, 1), dino, tmp_path / "work")
    truths = shrunk_truths(dataset, labels)
    assert (labels[truths == 1] == 1).mean() > 0.75
    assert (labels[:, -20:][truths[:, -20:] == 0] == 255).mean() > 0.75


def test_a_teacher_changes_the_model_and_sees_each_frame_once(underfoot, first, other, dino, tmp_path, monkeypatch):
    looks = []
    look_at = backbone.Backbone._look_at
    monkeypatch.setattr(backbone.Backbone, "_look_at", lambda *given, count: looks.append(1) or look_at(*given, count))
    command = "train", first, *BRIEF, "--unlabelled", other / "images", 1, "--teacher", dino, "-o"
    underfoot(*command, tmp_path / "taught")
    frames = len([*first.glob("train/images/*"), *other.glob("images/*")])
    assert len(looks) == frames

    damaged = next((tmp_path / "cache").rglob("*.npy"))
    damaged.write_bytes(damaged.read_bytes()[:1000])
    underfoot(*command, tmp_path / "again")
    assert len(looks) == frames + 1
    assert (tmp_path / "again").read_bytes() == (tmp_path / "taught").read_bytes()

    underfoot("train", first, *BRIEF, "--method", "cells-context", "-o", tmp_path / "alone")
    assert (tmp_path / "taught").read_bytes() != (tmp_path / "alone").read_bytes()
    assert Labeler(tmp_path / "taught").classes == Labeler(tmp_path / "alone").classes


def test_the_outliner_sees_each_frame_that_lacks_exact_labels_once(
    underfoot, first, other, dino, sam, tmp_path, monkeypatch
):
    looks = []
    look_at = outliner.Outliner._look_at
    monkeypatch.setattr(outliner.Outliner, "_look_at", lambda self, frame: looks.append(1) or look_at(self, frame))
    command = "train", first, *BRIEF, "--rough", other, 1, "--teacher", dino, "--outliner"
    underfoot(*command, sam, "-o", tmp_path / "outlined")
    assert len(looks) == len([*other.glob("images/*")])
    assert "expected a SAM model" in underfoot.fails(*command, dino, "-o", tmp_path / "m")


def test_lessons_do_not_depend_on_how_many_workers_made_them(first, other, dino, tmp_path, monkeypatch):
    origin = Origin(other, 1, "rough")
    alone = taught_labels(first, origin, dino, tmp_path / "alone")
    monkeypatch.setattr(lessons, "LEAST_FOR_A_WORKER", 1)
    assert (taught_labels(first, origin, dino, tmp_path / "shared") == alone).mean() > 0.999
