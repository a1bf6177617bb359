import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from sklearn import metrics

from underfoot import Labeler, UnderfootError
from underfoot.classes import TerrainClass
from underfoot.model.file import load_model
from underfoot_export.data.class_file import read_class_table
from underfoot_export.data.opening import open_dataset
from underfoot_export.scoring.tally import Tally

CLEAN = "id,name,colour,role\n0,ignore,,\n1,trail,#b2b099,drivable\n2,sky,#0158ff,sky\n3,trail,#9c4c1e,drivable\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "My classes,,,\n\n" + CLEAN.replace("\n2", "\n,,,\n2.0") + "\n\n",
        CLEAN.replace("id,name,colour,role", "ID,Name,Color,Role")
        .replace("drivable", "Drivable")
        .replace("#b2b099", "B2B099"),
    ],
)
def test_class_tables_read_as_people_save_them(tmp_path, text):
    (tmp_path / "c.csv").write_bytes(text.encode())
    table = read_class_table(tmp_path / "c.csv")
    assert table.classes == (TerrainClass("trail", "#b2b099", "drivable"), TerrainClass("sky", "#0158ff", "sky"))
    assert table.index[[0, 1, 2, 3, 255]].tolist() == [255, 0, 1, 0, 255]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("300,a", "300"),
        ("x,a", "'x'"),
        ("2,a", "id 2"),
        ("5,", "name"),
        ("5,a,mauvish", "mauvish"),
        ("5,a,,fast", "fast"),
        ("5,trail", "role"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, message):
    (tmp_path / "c.csv").write_text(CLEAN + row)
    with pytest.raises(UnderfootError, match=f"line 6: .*{message}"):
        read_class_table(tmp_path / "c.csv")


def _append(path, text):
    path.write_text(path.read_text() + text)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda root: Image.new("L", (64, 48)).save(root / "train/labels/0003.png"), "640x480, found 64x48"),
        (lambda root: Image.new("L", (640, 480), 44).save(root / "train/labels/0003.png"), "[44]"),
        (lambda root: Image.new("RGB", (640, 480), "red").save(root / "train/labels/0003.png"), "colours"),
        (lambda root: (root / "train/labels/0003.png").unlink(), "0003.png"),
        (lambda root: (p := root / "train/labels/0003.png").write_bytes(p.read_bytes()[:1500]), "truncated"),
        (lambda root: (p := root / "train/images/0003.png").write_bytes(p.read_bytes()[:9000]), "truncated"),
        (lambda root: (root / "classes.csv").unlink(), "classes.csv: no such file"),
        (lambda root: [path.unlink() for path in (root / "train/images").iterdir()], "found none"),
    ],
)
@pytest.mark.parametrize("method", ["surf-mlp", "cells-mlp"])
def test_a_bad_dataset_gets_one_message(underfoot, dataset, tmp_path, damage, message, method):
    damage(shutil.copytree(dataset, tmp_path / "data"))
    assert message in underfoot.fails("train", tmp_path / "data", "--method", method, "-o", tmp_path / "m.onnx")
    assert not (tmp_path / "m.onnx").exists()


@pytest.mark.parametrize("flags", [("--method", "cells-mlp"), ("--from", "offroad"), ("--view", "above")])
def test_a_class_that_no_frame_shows_does_not_stop_training(underfoot, dataset, tmp_path, caplog, flags):
    root = shutil.copytree(dataset, tmp_path / "data")
    _append(root / "classes.csv", "20,lava\n21,rough_trail\n")
    underfoot("train", root, *flags, "--steps", 2, "--views", 8, "-o", tmp_path / "m.onnx")
    roles = {entry.name: entry.role for entry in load_model(tmp_path / "m.onnx").spec.classes}
    assert "lava" not in roles and "No frame shows lava" in caplog.text
    assert roles.get("rough_trail") == ("" if "--from" in flags else None)  # the table's role, and not the base's


def test_a_cut_keeps_neighbours_together(dataset):
    data = open_dataset(dataset, ["train"])
    samples = [replace(data.samples[0], image=number) for number in range(400)]
    rest, held = ([sample.image for sample in part.samples] for part in replace(data, samples=samples).cut(0.2))
    assert len(held) == 80 and sorted(rest + held) == list(range(400))
    assert (np.diff(held) > 1).sum() == 7


def test_figures_agree_with_scikit_learn(underfoot, dataset):
    labeler, truth, given = Labeler("offroad"), [], []
    names = {1: "smooth_trail", 2: "grass", 7: "high_vegetation", 8: "sky"}
    for path in sorted((dataset / "valid/images").iterdir()):
        ids = np.array(Image.open(dataset / "valid/labels" / path.name))
        truth.append(np.vectorize(lambda id_: labeler.classes.index(names[id_]))(ids))
        given.append(labeler(cv2.imread(str(path))).labels)
    truth, given = np.ravel(truth), np.ravel(given)
    scores = json.loads(underfoot("evaluate", "offroad", dataset, "--json"))
    iou = 100 * metrics.jaccard_score(
        truth, given, labels=[labeler.classes.index(n) for n in names.values()], average=None
    )
    assert [scores[f"iou_{name}"] for name in names.values()] == pytest.approx(iou, abs=0.051)
    assert scores["miou"] == pytest.approx(iou.mean(), abs=0.051)
    assert scores["pixel_accuracy"] == pytest.approx(100 * metrics.accuracy_score(truth, given), abs=0.051)
    assert "Confusion" in underfoot("evaluate", "offroad", dataset / "valid")


def test_unknown_is_wrong_and_ignored_pixels_do_not_count():
    tally = Tally(
        (TerrainClass("trail", "#000000", "drivable"), TerrainClass("rock", "#000000"), TerrainClass("ice", "#000000"))
    )
    tally.add(np.uint8([0, 0, 1, 1, 1, 1, 255]), np.uint8([0, 255, 0, 1, 1, 2, 0]))
    assert tally.scores() == {
        "miou": 41.7,
        "pixel_accuracy": 50,
        "unknown": 16.7,
        "iou_trail": 33.3,
        "iou_rock": 50,
        "rock_as_drivable": 25,
        "ground_as_blocked": 50,
    }


def test_confidence_figures(rng):
    confidence = rng.integers(0, 256, 200_000, np.uint8)
    right = rng.random(len(confidence)) < 0.8 * confidence / 255
    tally = Tally((TerrainClass("a", "#000000"), TerrainClass("b", "#000000")))
    tally.add(np.ones(len(right), np.uint8), right.astype(np.uint8), confidence)
    assert tally.confidence_auroc() == pytest.approx(metrics.roc_auc_score(right, confidence))
    assert tally.calibration_error() == pytest.approx(0.1, abs=0.005)


def test_a_model_of_other_classes_is_refused(underfoot, dataset):
    assert "--classes" in underfoot.fails("evaluate", "surf-mlp", dataset)
