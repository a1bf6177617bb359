import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import naive
from underfoot.kernels.team import Team
from underfoot.model.extract import CellGrid, CellRows, Surf
from underfoot.model.extract.resize import resized


@given(st.integers(32, 120), st.integers(32, 150), st.sampled_from([(1, 1), (2, 1), (3, 1), (4, 1), (3, 3), (4, 3)]))
def test_resizing_averages_areas(height, width, layout):
    channels, planes = layout
    frame = np.random.default_rng(height).integers(0, 256, (height, width, channels), np.uint8)
    mixed = (
        frame[..., :3]
        if planes == 3
        else frame[..., :1]
        if channels < 3
        else frame[..., :3] @ [[0.114], [0.587], [0.299]]
    )
    wanted = naive.area_matrix(height, 32) @ mixed.transpose(2, 0, 1) @ naive.area_matrix(width, 48).T
    assert np.abs(resized(frame, planes, 48, 32) - wanted).max() <= 0.501


def test_resizing_a_tall_frame_stays_close_to_its_area_average(scene):
    frame = cv2.resize(scene[0], (1920, 1080))
    wanted = cv2.resize(frame, (256, 128), interpolation=cv2.INTER_AREA).transpose(2, 0, 1)
    assert np.abs(resized(frame, 3, 256, 128, Team(3)) - wanted.astype(int)).mean() < 1


@pytest.fixture(params=["scene", "noise"])
def grey(request, scene, rng):
    if request.param == "noise":
        return cv2.resize(rng.integers(0, 256, (60, 80), np.uint8), (240, 192))
    return cv2.cvtColor(scene[0], cv2.COLOR_BGR2GRAY)[100:292, 200:440].copy()


def test_points_are_the_strongest_maximum_of_each_box(grey):
    points = Surf(240, 192).build(1)(grey[..., None], 0).points
    strength, x, y, size = np.transpose(naive.strongest_points(grey, 4, 20))
    assert len(points) == len(strength) > 40
    np.testing.assert_allclose(points[:, 3], strength, rtol=1e-3)
    step = np.select([size <= 21, size <= 39], [2, 4], 8)
    assert (np.abs(points[:, :2] - np.c_[x, y]).max(1) <= step / 2).all()
    assert (np.abs(points[:, 2] * 9 / 1.2 - size) <= 1.5 * step + 1e-3).all()


@pytest.mark.parametrize("sigma", [3.0, 6.0])
def test_a_blob_is_found_where_it_lies(sigma):
    y, x = np.mgrid[:192, :240]
    grey = (40 + 200 * np.exp(-((x - 111.3) ** 2 + (y - 90.6) ** 2) / (2 * sigma**2))).astype(np.uint8)
    points = Surf(240, 192).build(1)(grey[..., None], 0).points
    found = points[points[:, 3].argmax()]
    np.testing.assert_allclose(found[:2], (111.3, 90.6), atol=0.4)
    assert 0.6 < found[2] / sigma < 1


@pytest.mark.parametrize("subregions", [3, 4])
def test_descriptors_match_their_twin(grey, subregions):
    settings = Surf(240, 192, subregions=subregions)
    features = settings.build(1)(grey[..., None], 0)
    wanted = [
        naive.descriptor(grey, *point[:3], subregions, settings.window, settings.sigma) for point in features.points
    ]
    assert features.values.shape[1] == 4 * subregions**2
    # A patch's edge may round the other way in float32.
    assert np.quantile(np.abs(features.values - wanted).max(1), 0.97) < 1e-4


def test_there_is_at_most_one_point_in_a_box(rng):
    points = Surf().build(1)(rng.integers(0, 256, (480, 640, 1), np.uint8), 0).points
    assert 600 < len(points) <= 768


@pytest.mark.parametrize("planes", [1, 3])
@pytest.mark.parametrize("content", ["scene", "noise", "black", "white"])
def test_cells_match_their_twin(scene, rng, planes, content):
    frames = {"scene": scene[0], "noise": rng.integers(0, 256, (128, 256, 3), np.uint8)}
    frame = frames.get(content, np.full((40, 40, 3), 255 * (content == "white"), np.uint8))
    features = CellGrid().build(planes)(frame, 0)
    np.testing.assert_allclose(features.values[0], naive.cells(features.picture), atol=2e-4)
    assert np.abs(features.values).max() <= 1


def test_cells_barely_change_with_exposure(scene):
    extract = CellGrid().build(3)
    assert np.abs(extract(scene[0], 0).values - extract(scene[0] // 2, 0).values).mean() < 0.02


def test_a_cells_row_holds_its_own_statistics_and_its_surroundings(scene):
    features = CellRows().build(3)(scene[0], 0)
    own = naive.blocks(naive.cells(features.picture), 2).mean(-1)
    rows = features.values.T.reshape(36, 16, 32)
    np.testing.assert_allclose(rows[:20], own, atol=2e-4)
    near = [
        ndimage.gaussian_filter(plane, (1, 1.5), mode="constant", truncate=8) for plane in (own[0], np.ones((16, 32)))
    ]
    np.testing.assert_allclose(rows[20], near[0] / near[1], atol=2e-4)
    np.testing.assert_allclose(rows[35], own[2].mean(), atol=1e-3)
