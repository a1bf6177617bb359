import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

import naive
from underfoot.kernels.refine import refine
from underfoot.kernels.team import ALONE
from underfoot.model.extract import Features
from underfoot.model.paint import Spread
from underfoot.model.paint.full_size import full_size


@given(st.integers(32, 200), st.integers(32, 300), st.sampled_from([2, 5, 64]), st.sampled_from([(24, 32), (16, 128)]))
def test_full_size_maps_are_the_winner_of_bilinear_interpolation(height, width, classes, grid):
    logits = naive.bilinear(np.random.default_rng(width).normal(0, 4, (classes, 5, 7)), *grid)
    memberships = softmax(logits, 0).astype(np.float32)
    labels, confidence = full_size(memberships, height, width, ALONE)
    wanted = naive.bilinear(memberships, height, width)
    assert (wanted.max(0) - np.take_along_axis(wanted, labels[None], 0)).max() < 1e-5
    assert np.abs(confidence - 255 * wanted.max(0)).max() <= 0.51


def test_cells_without_membership_are_unknown():
    memberships = np.zeros((3, 24, 32), np.float32)
    memberships[1, :, :8] = 1
    labels, confidence = full_size(memberships, 48, 64, ALONE)
    assert (labels[:, :16] == 1).all()
    assert (labels[:, 18:] == 255).all() and not confidence[:, 18:].any()


def test_spreading_matches_its_twin(rng):
    points = (rng.random((60, 4)) * (640, 480, 12, 1)).astype(np.float32)
    scores = np.maximum(rng.normal(size=(60, 4)), 0).astype(np.float32)
    prior = rng.random((24, 4))
    painter = Spread(40, 5, 2, tuple(map(tuple, prior)))
    memberships = painter.memberships(Features(scores, np.empty((1, 480, 640)), points), scores)
    np.testing.assert_allclose(memberships, naive.spread(points, scores, (640, 480), 40, 5, 2, prior), atol=1e-5)


@pytest.mark.parametrize("planes", [1, 3])
def test_refining_matches_its_twin(rng, planes):
    memberships = softmax(rng.normal(size=(3, 4, 32)), 0).astype(np.float32)
    guide = rng.uniform(0, 255, (planes, 8, 64)).astype(np.float32)
    np.testing.assert_allclose(refine(memberships, guide, 0.1), naive.refine(memberships, guide, 0.1), atol=1e-5)


def test_an_edge_inside_a_cell_follows_the_picture():
    guide = np.full((1, 8, 64), 40, np.float32)
    guide[..., 31:] = 200
    bright = naive.blocks(guide[0] > 100, 2).mean(-1).astype(np.float32)
    refined = refine(np.stack([1 - bright, bright]), guide, 0.1)
    assert refined[1, :, 30].max() < 0.1 and refined[1, :, 31].min() > 0.8
