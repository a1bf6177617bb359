import json

import numpy as np
import pytest

from browsing import overflows
from underfoot.classes import TerrainClass
from underfoot_export.scoring.dangers import DangerTally, worst_apart

CLASSES = [
    TerrainClass("trail", "#aaaaaa", "drivable"),
    TerrainClass("bush", "#00aa00"),
    TerrainClass("rock", "#ff0000"),
]


def test_a_missed_rock_nearby_is_worse_than_one_far_off_or_a_verge_or_any_needless_stop():
    dangers = DangerTally()
    for box, label in ((np.s_[80:, :20], 2), (np.s_[20:40, :20], 2), (np.s_[80:, :30], 1)):
        truth = np.zeros((100, 100), np.uint8)
        truth[box] = label
        dangers.add(truth, np.zeros_like(truth), CLASSES, upright=True)
    dangers.add(np.zeros_like(truth), np.full_like(truth, 2), CLASSES, upright=True)
    first, *others = worst_apart(dangers.by_frame(np.array([30_000, 20_000, 800])), 6)
    assert first == 0 and sorted(others) == [1, 2]


def test_the_worst_frames_are_not_neighbours():
    badness = np.full(240, 0.1)
    badness[100:108] = 5
    badness[[20, 200]] = 2
    assert worst_apart(badness, 3) == [100, 20, 200]


def test_an_evaluation_opens_with_its_finding_and_explains_its_words_on_a_phone(underfoot, dataset, page, tmp_path):
    said = underfoot("evaluate", "offroad", dataset, "--json", "--report", tmp_path / "report.html")
    scores = json.loads(said)
    page.goto((tmp_path / "report.html").as_uri())
    assert page.inner_text("p").startswith(f"offroad labels {scores['pixel_accuracy']:.0f}% of the pixels")
    terms = page.locator("dt").all_inner_texts()
    assert {"mIoU", "Recall", "AUROC", "Dangerous mistakes"} <= set(terms) and "p99" not in terms
    assert not overflows(page)
    assert min(figure.bounding_box()["width"] for figure in page.locator("figure").all()) > 140


@pytest.mark.parametrize(("budget", "opening"), [(5000, "This run keeps"), (0.01, "This run does not show")])
def test_a_profile_does_too(underfoot, page, tmp_path, budget, opening):
    easy = "--size", "160x120", "--fps", 8, "--max-age-ms", 5000  # so that no frame is stale on a busy machine
    underfoot("run", "sim:", "--frames", 12, *easy, "--budget-ms", 5000, "--out", tmp_path / "run")
    command = "profile", tmp_path / "run", "--budget-ms", budget, "--html", tmp_path / "page.html"
    underfoot.answering(None, *command)
    page.goto((tmp_path / "page.html").as_uri())
    assert page.inner_text("p").startswith(opening)
    assert {"p99.9", "Jitter"} <= set(page.locator("dt").all_inner_texts()) and not overflows(page)
