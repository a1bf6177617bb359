"""An adapted model keeps what its base knew. The people and the water here are made unlike training's own."""

import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from underfoot import Labeler
from underfoot.sim import Drive
from underfoot_export.training import choice

BASE = Labeler("offroad").classes
QUICK = ("--steps", 2, "--views", 4)


def write_strokes(folder, trail, bush, frames=12):
    """As LabelMe saves a line down the trail, and one along the far wood."""
    folder.mkdir()
    for number in range(frames):
        frame, ids = Drive(number % 4).render(number)
        horizon = np.isin(ids, (1, 2)).any(1).argmax()
        lines = {
            trail: [[float(np.flatnonzero(ids[y] == 1).mean()), y] for y in range(280, 480, 40)],
            bush: [[20, int(horizon) - 15], [620, int(horizon) - 15]],
        }
        shapes = [{"label": name, "shape_type": "linestrip", "points": points} for name, points in lines.items()]
        cv2.imwrite(str(folder / f"{number:02}.png"), frame)
        (folder / f"{number:02}.json").write_text(json.dumps({"imagePath": f"{number:02}.png", "shapes": shapes}))
    return folder


@pytest.fixture(scope="module")
def picked(tmp_path_factory):
    return write_strokes(tmp_path_factory.mktemp("strokes") / "picked", "trail", "bush")


@pytest.fixture(scope="module")
def mine(underfoot, picked):
    underfoot("train", picked, "--drivable", "trail", "-o", picked.parent / "mine.onnx")
    return picked.parent / "mine.onnx"


@pytest.fixture(scope="module")
def unseen():
    return [Drive(seed).render(20) for seed in range(6)]


def drivable(labeler, frame):
    free = [label for label, entry in enumerate(labeler.spec.classes) if entry.role == "drivable"]
    return np.isin(labeler(frame).labels, free)


def roles(path):
    return {entry.name: entry.role for entry in Labeler(path).spec.classes}


def test_the_users_classes_come_first_in_colours_that_differ_from_the_bases(mine):
    labeler = Labeler(mine)
    assert labeler.classes == ["bush", "trail", *BASE]
    colours = np.array([list(bytes.fromhex(entry.colour[1:])) for entry in labeler.spec.classes])
    gaps = np.linalg.norm(colours[:, None] - colours, axis=2)
    assert gaps[np.triu_indices(len(colours), 1)].min() >= 70


def test_the_new_ground_is_learned_and_the_sky_and_grass_are_not_forgotten(mine, unseen):
    labeler = Labeler(mine)
    names = np.take(labeler.classes, [labeler(frame).labels for frame, _ in unseen])
    ids = np.array([ids for _, ids in unseen])
    for id_, name in ((1, "trail"), (7, "bush"), (2, "grass"), (8, "sky")):
        assert (names[ids == id_] == name).mean() > 0.9, name


def test_a_person_on_the_trail_is_not_drivable(mine, unseen):
    labeler, shares = Labeler(mine), []
    trousers = [(90, 55, 40), (25, 25, 25), (60, 85, 95), (200, 200, 205), (40, 40, 130), (70, 70, 70)]
    for (frame, ids), colour in zip(unseen, trousers, strict=True):
        frame, x = frame.copy(), int(np.flatnonzero(ids[400] == 1).mean())
        legs = np.zeros(ids.shape, bool)
        legs[310:400, x - 22 : x - 4] = legs[310:400, x + 4 : x + 22] = True
        frame[legs] = colour
        frame[235:310, x - 26 : x + 26] = colour[::-1]
        cv2.circle(frame, (x, 220), 15, (130, 155, 200), cv2.FILLED)
        shares.append(drivable(labeler, frame)[legs].mean())
    assert np.mean(shares) < 0.2


def test_open_water_is_no_more_drivable_than_under_the_base(mine, unseen):
    lakes = [frame.copy() for frame, _ in unseen]
    ripples = 6 * np.sin(np.arange(200) ** 0.8)[:, None, None]
    for lake in lakes:
        lake[280:] = 0.4 * lake[200:0:-1] + np.array([75, 60, 40]) + ripples
    ours, base = (
        np.mean([drivable(labeler, lake)[290:] for lake in lakes]) for labeler in (Labeler(mine), Labeler("offroad"))
    )
    assert ours <= min(base + 0.01, 0.2)


def test_thick_fog_is_still_unfamiliar(mine, unseen):
    labeler = Labeler(mine)
    for frame, _ in unseen:
        assert labeler((0.15 * frame + 170).astype(np.uint8)).unfamiliar and not labeler(frame).unfamiliar


def test_adapting_twice_keeps_every_class_and_the_bases_caution(underfoot, mine, tmp_path, scene):
    folder = write_strokes(tmp_path / "more", "lane", "bush", 2)
    for name, flags in (("kept", ()), ("same", ("--caution", 0.3)), ("none", ("--caution", 0))):
        underfoot("train", folder, "--from", mine, "--drivable", "lane", *QUICK, *flags, "-o", tmp_path / name)
    assert Labeler(tmp_path / "kept").classes == ["bush", "lane", "trail", *BASE]
    kept, same, none = (Labeler(tmp_path / name)(scene[0]).memberships for name in ("kept", "same", "none"))
    assert np.array_equal(kept, same) and not np.array_equal(kept, none)


@pytest.mark.parametrize("base", [(), ("--from", "offroad"), ("--from", "offroad-mono")], ids=str)
def test_a_role_may_name_a_class_that_only_the_base_has(underfoot, tmp_path, base):
    folder = write_strokes(tmp_path / "picked", "smooth_trail", "high_vegetation", 2)
    flags = "--drivable", "smooth_trail", "--drivable", "grass", "--drivable", "low_vegetation"
    underfoot("train", folder, *base, *flags, *QUICK, "-o", tmp_path / "m")
    assert list(roles(tmp_path / "m"))[:2] == ["smooth_trail", "high_vegetation"]
    assert roles(tmp_path / "m") == roles("offroad") | {"low_vegetation": "drivable"}
    assert "'lava'" in underfoot.fails("train", folder, *base, "--drivable", "lava", "-o", tmp_path / "n")


def test_many_frames_of_an_empty_trail_still_give_a_model_that_knows_hazards(underfoot, picked, tmp_path, monkeypatch):
    monkeypatch.setattr(choice, "ENOUGH_BESIDE_A_BASE", 8)
    underfoot("train", picked, *QUICK, "-o", tmp_path / "m")
    assert {"obstacle", "puddle"} < set(roles(tmp_path / "m"))


def test_training_says_when_none_of_the_users_classes_is_drivable(underfoot, picked, tmp_path):
    assert "is free to drive" in underfoot("train", picked, *QUICK, "-o", tmp_path / "m")


def test_hazards_are_never_dropped_to_fit_the_most_classes(underfoot, scene, tmp_path):
    def command(count):
        root = tmp_path / str(count)
        for folder in ("images", "labels"):
            (root / folder).mkdir(parents=True)
        cv2.imwrite(str(root / "images/a.png"), scene[0])
        Image.fromarray(np.tile(np.arange(640) * count // 640, (480, 1)).astype(np.uint8)).save(root / "labels/a.png")
        (root / "classes.csv").write_text("id,name\n" + "".join(f"{n},class{n}\n" for n in range(count)))
        return "train", root, "--from", "offroad", *QUICK, "-o", root / "m"

    underfoot(*command(59))
    assert Labeler(tmp_path / "59/m").classes[59:] == BASE[3:]
    assert "at most 64 classes" in underfoot.fails(*command(60))


def test_an_adapted_model_is_scored_under_a_coarser_table(underfoot, dataset, tmp_path):
    root = shutil.copytree(dataset, tmp_path / "data")
    (root / "coarse.csv").write_text("id,name,role\n1,ground,drivable\n2,ground,drivable\n7,trees\n8,above\n")
    underfoot("train", root, "--steps", 20, "-o", tmp_path / "m")
    scores = json.loads(underfoot("evaluate", tmp_path / "m", root, "--classes", "coarse.csv", "--json"))
    assert scores["iou_ground"] > 90 and "iou_obstacle" not in scores
