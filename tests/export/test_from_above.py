"""The shipped model from above, and training for that view."""

import cv2
import numpy as np
import pytest
import torch

from recipes import aerial_thermal
from underfoot import Labeler, Loop, load_config
from underfoot.classes import UNKNOWN, TerrainClass
from underfoot.sim import Drive, landscape
from underfoot.sim.landscape import Landscape, Viewpoint
from underfoot_export.augment import above
from underfoot_export.augment.camera import framed
from underfoot_export.augment.scene import Scene
from underfoot_export.training.network.caution import cautious_mixing, mixed_shares
from underfoot_export.training.network.student import false_alarm_loss


@pytest.fixture(scope="module")
def aerial():
    return Labeler("aerial-thermal")


@pytest.fixture(scope="module")
def flights():
    """Frames and labels from 60 m, over lands that the model never saw. One person stands below."""
    return [Landscape(seed).render(Viewpoint(x=50, y=70, height=60), [(55, 70)]) for seed in range(8)]


def test_it_finds_people_and_never_lands_on_water(aerial, flights):
    found = np.array([aerial(frame).labels for frame, _ in flights])
    truth = np.array([labels for _, labels in flights])
    assert (found[truth == landscape.PERSON] == aerial.classes.index("person")).mean() > 0.7
    landable = found == aerial.classes.index("open_ground")
    assert landable[truth == landscape.WATER].mean() < 0.02 and landable[truth == landscape.OPEN_GROUND].mean() > 0.85


def test_raw_counts_and_white_hot_levels_give_the_same_labels(aerial, flights):
    counts = flights[0][0]
    levels = cv2.normalize(counts, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    assert (aerial(counts).labels == aerial(levels).labels).mean() > 0.95


def test_a_view_from_the_ground_or_of_the_horizon_is_unfamiliar(aerial, flights, rng):
    assert not any(aerial(frame).unfamiliar for frame, _ in flights)
    assert aerial(cv2.cvtColor(Drive(3).render(0)[0], cv2.COLOR_BGR2GRAY)).unfamiliar
    ahead = Viewpoint(x=0, y=0, height=60, pitch_deg=-85)
    frame, _ = Landscape(0).render(ahead)
    frame[:190] = frame.min() - 1500  # a cold sky
    assert aerial(frame).unfamiliar


def test_a_camera_that_looks_down_gets_it(underfoot, flights, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), flights[0][0])
    assert "--looks-down" in underfoot.fails("run", tmp_path / "a.png", "--no-output")
    (report,) = Loop(tmp_path / "a.png", config=load_config(None, {"aerial.enabled": True}), budget_ms=60_000)
    assert (report.model, report.status) == ("aerial-thermal", "ok")


def test_adapting_keeps_its_size_and_its_people(underfoot, aerial, flights, tmp_path):
    underfoot("simulate", tmp_path / "flight", "--scene", "flight", "--frames", 4)
    underfoot("train", tmp_path / "flight", "--steps", 8, "--batch", 2, "-o", tmp_path / "mine.onnx")
    mine = Labeler(tmp_path / "mine.onnx")
    assert mine.spec.extractor == aerial.spec.extractor and mine.tells_unfamiliar
    people = np.concatenate([mine(frame).labels[labels == landscape.PERSON] for frame, labels in flights])
    assert (people == mine.classes.index("person")).mean() > 0.7


def test_caution_from_above_prefers_a_person_to_any_ground():
    classes = [TerrainClass("field", "#000000", "landable"), *(TerrainClass(n, "#000000") for n in ("road", "person"))]
    odds = np.log([[0.05, 0.6, 0.35]])
    winners = [mixed_shares(odds, cautious_mixing(classes, np.ones(3) / 3, caution), 1).argmax() for caution in (0, 1)]
    assert winners == [1, 2]


def test_only_a_view_with_nobody_in_it_pays_for_false_alarms():
    logits = torch.zeros(2, 2, 4, 4)
    labels = torch.zeros(2, 4, 4, dtype=torch.uint8)
    labels[1, 0, 0] = 1
    assert false_alarm_loss(logits, labels, [1]).item() == pytest.approx(np.log(2) / 2)


def test_half_of_the_views_have_their_frames_own_pixels(rng):
    pixels = rng.integers(0, 2, (64, 64, 3), np.uint8) * 255
    scene = Scene(pixels, pixels[..., 0])
    views = [framed(scene, above.framing(scene, (64, 64), rng, descending=False), (64, 64)) for _ in range(100)]
    assert 35 < sum((view.pixels[..., 0] == view.labels).all() for view in views) < 65


def test_a_box_becomes_an_ellipse_with_unknown_corners():
    labels = np.zeros((100, 100), np.uint8)
    aerial_thermal._draw_boxes(labels, [("person", 40, 40, 4, 4), ("car", 20, 20, 60, 40), ("dontcare", 0, 90, 9, 9)])
    names = [aerial_thermal.CLASSES[labels[y, x]].name for x, y in ((46, 42), (70, 40), (10, 10))]
    assert names == ["person", "vehicle", "open_ground"] and labels[21, 21] == labels[94, 4] == UNKNOWN
