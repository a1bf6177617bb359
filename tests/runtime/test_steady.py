import numpy as np
import pytest

import naive
from underfoot.kernels.steady import blend, exposure


@pytest.mark.parametrize(("planes", "grid"), [(3, (32, 64)), (1, (24, 32)), (1, (120, 160))])
def test_blending_matches_its_twin(rng, planes, grid):
    current = rng.random((5, *grid), np.float32)
    past = current + rng.normal(0, 0.08, current.shape).astype(np.float32)
    picture = rng.integers(0, 240, (planes, 32, 64), np.uint8)
    past_picture = picture + rng.integers(0, 8, picture.shape, np.uint8)
    settings = {"keep": 0.85, "jump": 0.3, "change": 0.2}
    frames = current, past, picture, past_picture
    np.testing.assert_allclose(blend(*frames, **settings), naive.blend(*frames, **settings), atol=1e-6)


@pytest.mark.parametrize(("planes", "low", "high"), [(3, 0, 255), (1, 40, 90), (1, 0, 0), (3, 255, 255)])
def test_exposure_matches_its_twin(rng, planes, low, high):
    picture = rng.integers(low, high, (planes, 32, 64), np.uint8, endpoint=True)
    assert exposure(picture) == pytest.approx(naive.exposure(picture))
