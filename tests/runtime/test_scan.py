import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.lockstep import report_of
from driving import cell_at, config_with, ground_of, labels_with, post
from fakes import observed
from underfoot.classes import UNKNOWN
from underfoot.kernels.scan import BLOCKED, UNSEEN, trace_beams
from underfoot.products.cost_grid import SCAN_ANGLES
from underfoot.vehicle.state import Pose

GROUND = ground_of(config_with())


def naive_beam(cells, angle):
    distances = np.arange(0.0005, 40, 0.001)
    rows = np.floor(len(cells) // 2 + distances * np.sin(angle)).astype(int)
    columns = (distances * np.cos(angle)).astype(int)
    inside = (rows >= 0) & (rows < len(cells)) & (columns < cells.shape[1])
    met = np.append(cells[rows[inside], columns[inside]], UNSEEN)
    if (met == UNSEEN).all():
        return np.inf, distances[len(met) - 1], 0
    enters = (met != UNSEEN).argmax()
    ends = enters + (met[enters:] != 0).argmax()
    return distances[enters], distances[ends], met[ends] == BLOCKED


@pytest.mark.parametrize("seed", range(5))
def test_beams_match_their_twin(seed):
    rng = np.random.default_rng(seed)
    cells = rng.choice(3, (12, 17), p=(0.85, 0.05, 0.1)).astype(np.uint8)
    cells[:, :seed] = UNSEEN
    angles = rng.uniform(-1.55, 1.55, 40)
    found = trace_beams(cells, np.column_stack([np.cos(angles), np.sin(angles)]), 0.0)
    np.testing.assert_allclose(found.T, [naive_beam(cells, angle) for angle in angles], atol=0.002)


def test_an_obstacle_on_the_left_lies_at_positive_angles():
    scan = GROUND(observed(labels_with(post(3, 1)))).scan
    nearest = np.nanargmin(scan.obstacle_m)
    assert np.degrees(SCAN_ANGLES[nearest]) == pytest.approx(18.4, abs=5)
    assert scan.obstacle_m[nearest] == pytest.approx(2.9, abs=0.3)
    assert np.isnan(scan.obstacle_m[SCAN_ANGLES <= 0]).all() and scan.free_m[len(SCAN_ANGLES) // 2] > 6


@given(st.integers(0, 999), st.sampled_from([None, (-6.0, 0.0), (4.0, 8.0)]))
def test_no_beam_clears_ground_that_is_not_seen_to_be_free(seed, tilt):
    rng = np.random.default_rng(seed)
    labels = labels_with(post(*rng.uniform((1.5, -2), (6, 2))))
    top, left = rng.integers((80, 0), (240, 320))
    labels[top : top + 20, left : left + 40] = UNKNOWN
    grid = GROUND(observed(labels, pose=Pose(tilt=tilt)))
    distances = np.arange(grid.scan.clear_from_m, 9, 0.013)[:, None]
    cleared = distances <= grid.scan.free_m
    rows, columns, _ = cell_at(
        grid, (distances * np.cos(SCAN_ANGLES))[cleared], (distances * np.sin(SCAN_ANGLES))[cleared]
    )
    assert np.isin(grid.costs[rows, columns], (0, 30)).all() and (tilt or cleared.any())


@pytest.mark.parametrize("status", ["late", "blind"])
def test_any_other_status_has_no_distances(status):
    scan = report_of(GROUND, labels_with(post(3, 0)), 0, status).ground.scan
    assert np.isnan(scan.free_m).all() and np.isnan(scan.obstacle_m).all()
