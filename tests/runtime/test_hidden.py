"""What the camera cannot see is never free."""

import cv2
import numpy as np
import pytest

import naive
from fakes import noisy, write_calibration
from underfoot import Labeler, Loop, Mounting
from underfoot.config.sections import GroundConfig
from underfoot.sim import Drive
from underfoot.sources.memory import Frames

DRIVABLE = [0, 1, 2]


@pytest.fixture
def reports(tmp_path):
    def label(*frames, mask=None, **settings):
        mounting = Mounting(mask=mask, calibration=write_calibration(tmp_path / "c.yaml"))
        ground = GroundConfig(height_m=1.4, pitch_deg=4, **settings)
        return list(Loop(Frames(frames), mounting=mounting, ground=ground, budget_ms=1e4))

    return label


def veiled(frame, opacity, colour, rng):
    return noisy(frame * (1 - opacity[..., None]) + opacity[..., None] * colour, rng, 1.5)


def spoilt(frame, how, rng):
    y, x = np.mgrid[:480, :640]
    if how == "smeared":
        return frame[np.minimum(np.arange(480), 240)]
    if how == "dust":
        return veiled(frame, 0.94 * np.clip((y - 215) / 40, 0, 1), (170, 190, 205), rng)
    if how == "flare":
        return veiled(frame, 0.95 * np.exp(-((x - 320) ** 2 + (y - 330) ** 2) / 170**2), (235, 248, 255), rng)
    hidden = {"lower half": y >= 240, "lower quarter": y >= 360, "patch": (abs(x - 320) < 90) & (abs(y - 390) < 70)}
    return np.where(hidden[how][..., None], np.uint8(128), frame)


@pytest.mark.parametrize("how", ["lower half", "lower quarter", "patch", "smeared", "dust", "flare"])
def test_hidden_ground_is_not_drivable_from_the_frame_that_hides_it(reports, scene, rng, how):
    clear, hidden, again = reports(scene[0], spoilt(scene[0], how, rng), scene[0])
    assert not np.isin(hidden.labels[395:430, 300:340], DRIVABLE).any()
    assert hidden.ground.free_m < 4.5 < 6 < min(clear.ground.free_m, again.ground.free_m)
    if how in ("lower half", "smeared", "dust"):
        assert hidden.status == "blind" and "hidden" in hidden.reason


@pytest.mark.parametrize("cut", [440, 415, 380])
def test_a_cut_stream_is_not_drivable_up_to_its_edge(scene, cut):
    frame = scene[0].copy()
    frame[cut:] = 128
    (report,) = Loop(Frames([frame]))
    assert not np.isin(report.labels[cut + 16 :], DRIVABLE).any()


def test_a_class_that_only_its_cost_makes_free_is_withdrawn_too(reports, scene, rng):
    costs = dict.fromkeys(["puddle", "obstacle", "low_vegetation", "sky"], 50)
    (report,) = reports(spoilt(scene[0], "patch", rng), costs=costs)
    assert report.ground.free_m < 4.5


def test_ground_in_plain_sight_keeps_its_labels():
    labeler = Labeler()
    frames = [Drive(seed).render(seed)[0] for seed in range(6)]
    frames += [cv2.GaussianBlur(frame, (0, 0), 1.5) for frame in frames] + [frame // 3 for frame in frames]
    for frame, report in zip(frames, Loop(Frames(frames), smooth=False), strict=True):
        assert (report.labels == labeler(frame).labels).mean() > 0.995


def test_a_large_plain_bonnet_blinds_nothing_once_it_is_masked(reports, scene, tmp_path):
    frame = scene[0].copy()
    frame[290:] = 60
    cv2.imwrite(str(tmp_path / "body.png"), np.repeat(np.arange(480) >= 290, 640).reshape(480, 640) * np.uint8(255))
    assert reports(frame)[0].status == "blind"
    (masked,) = reports(frame, mask=tmp_path / "body.png")
    assert masked.status != "blind" and (masked.labels[:288] != 255).all()


def test_the_cells_looks_match_their_twin(rng):
    from underfoot.kernels.hidden import cell_looks, sharpest_specks

    picture = rng.integers(0, 256, (128, 256), np.uint8)
    np.testing.assert_allclose(cell_looks(picture), naive.cell_looks(picture), rtol=1e-6)
    bends = np.pad(np.abs(np.diff(picture.astype(int), 2, axis=0)), ((1, 1), (0, 0)))
    np.testing.assert_array_equal(sharpest_specks(picture, 16)[:, 0], bends.reshape(16, -1).max(1))
