"""A recording is known by its own description, and a replay keeps each setting that the user does not change."""

import shutil
import time

import numpy as np
import pytest
from PIL import Image

from fakes import noisy, write_calibration
from places import ROOT
from underfoot import Loop, Mounting, UnderfootError, load_config, open_source
from underfoot.model.shipped import model_path

STORED = ROOT / "tests/stored/2/drive.mcap"


@pytest.fixture
def record(scene, rng, tmp_path):
    def run(name, count=6, state=None, frame=scene[0], **changes):
        np.save(tmp_path / "clip.npy", [noisy(frame, rng) for _ in range(count)])
        settings = {
            "source.address": str(tmp_path / "clip.npy"),
            "record.file": str(tmp_path / name),
            "record.raw": True,
        }
        settings |= {"ros.enabled": False, "view.enabled": False, "record.ring_s": 0, "budget.ms": 1e4}
        settings |= {key.replace("_", ".", 1): value for key, value in changes.items()}
        return list(Loop(config=load_config(None, settings), service_folder=state))

    return run


def numbers(path):
    return [frame.number for frame in open_source(path).frames()]


def test_a_separate_recording_with_a_parts_name_is_neither_read_nor_replaced(record, tmp_path):
    record("day.mcap", 2)
    record("day.2027.mcap", 3)
    assert (numbers(tmp_path / "day.mcap"), numbers(tmp_path / "day.2027.mcap")) == ([0, 1], [0, 1, 2])
    record("night.0001.mcap", 1)
    with pytest.raises(UnderfootError, match="no such file"):
        open_source(tmp_path / "night.mcap")
    record("night.mcap", 5, record_rotate_mb=1)
    assert (numbers(tmp_path / "night.mcap"), numbers(tmp_path / "night.0001.mcap")) == ([0, 1, 2, 3, 4], [0])


@pytest.mark.parametrize("service", [False, True])
def test_a_quota_deletes_only_its_own(scene, rng, tmp_path, service):
    np.save(tmp_path / "clip.npy", [noisy(scene[0], rng) for _ in range(25)])
    settings = {"source.address": str(tmp_path / "clip.npy"), "record.file": str(tmp_path / "drive.mcap")}
    settings |= {"record.raw": True, "record.quota_mb": 10, "ros.enabled": False, "view.enabled": False}
    others = [tmp_path / "drive.20270103.mcap", tmp_path / "drive_2020-01-01_00-00-00.20270103.mcap"]
    (notes := tmp_path / "drive_2020-01-01_00-00-00.mcap").write_bytes(bytes(5_000_000))
    loop = Loop(config=load_config(None, settings), service_folder=tmp_path if service else None)
    for other in others:
        other.write_bytes(STORED.read_bytes() + bytes(5_000_000))
    loop.run()
    assert all(path.exists() for path in [notes, *others])
    assert 2e6 < sum(path.stat().st_size for path in set(tmp_path.glob("*.mcap")) - {notes, *others}) <= 10e6


def test_the_services_quota_deletes_the_oldest_though_the_clock_goes_back(record, tmp_path, monkeypatch):
    shutil.copy(STORED, earlier_release := tmp_path / "drive_2030-01-01_00-00-00.mcap")
    for year in (2027, 2026, 1970, 1971):
        monkeypatch.setattr(time, "strftime", lambda *_, year=year: f"{year}-01-01_00-00-00")
        record("drive.mcap", 2, state=tmp_path, record_quota_mb=5, output_own_process=False)
    years = {path.name[6:10] for path in tmp_path.glob("*.mcap")}
    assert {"1970", "1971"} <= years and "2027" not in years and not earlier_release.exists()


def test_the_first_parts_name_still_opens_once_that_part_is_gone(underfoot, record, tmp_path, caplog):
    record("drive.mcap", 20, record_quota_mb=15)
    assert not (tmp_path / "drive.mcap").exists()
    left = numbers(tmp_path / "drive.mcap")
    assert left == list(range(left[0], 20)) and len(left) >= 10 and "drive.mcap is gone" in caplog.text
    assert f"{len(left)} in" in underfoot("profile", tmp_path / "drive.mcap")
    assert "exists already" in underfoot.fails("run", "sim:", "--out", tmp_path / "drive.mcap")


def test_a_folder_of_runs_with_other_settings_is_not_replayed_by_the_first_ones(record, tmp_path):
    record("runs/a.mcap", 1)
    record("runs/b.mcap", 1)
    assert len(list(Loop(tmp_path / "runs"))) == 2
    record("runs/c.mcap", 1, mounting_rotation=180)
    with pytest.raises(UnderfootError, match=r"c\.mcap was recorded with other settings"):
        Loop(tmp_path / "runs")


@pytest.fixture
def live(record, scene, tmp_path):
    """Of an upside-down camera, in r.mcap. The files that it was made with are gone."""
    Image.fromarray(np.tri(480, 640, -400, bool)[::-1, ::-1]).save(tmp_path / "body.png")
    reports = record(
        "r.mcap",
        frame=scene[0][::-1, ::-1],
        mounting_rotation=180,
        mounting_mask=str(tmp_path / "body.png"),
        mounting_calibration=str(write_calibration(tmp_path / "c.yaml")),
        model_priors={"grass": 0.6},
        model_smooth=False,
        ground_height_m=1.4,
        ground_pitch_deg=4,
        ground_speed=2.5,
    )
    for name in ("body.png", "c.yaml"):
        (tmp_path / name).unlink()
    return reports


@pytest.mark.parametrize("change", ["nothing", "calibration", "fault", "model", "moved model", "pace"])
def test_a_replay_keeps_every_setting_that_is_not_changed(live, tmp_path, change):
    settings = {
        "calibration": {"mounting.calibration": str(write_calibration(tmp_path / "new.yaml"))},
        "fault": {"fault.kind": "covered", "fault.after_s": 1000},
        "model": {"model.name": "offroad"},
        "moved model": {"model.name": str(shutil.copy(model_path("offroad"), tmp_path))},
        "pace": {"source.address": f"replay:{tmp_path}/r.mcap"},
    }.get(change, {})
    loop = load_config(
        None, {"source.address": str(tmp_path / "r.mcap"), "budget.ms": 1e4, "budget.max_age_ms": 1e4} | settings
    ).loop()
    last = [report for report in loop if report.pixels is not None][-1]
    np.testing.assert_array_equal(last.labels, live[-1].labels)
    np.testing.assert_array_equal(last.ground.costs, live[-1].ground.costs)
    assert last.row()["ground"] == live[-1].row()["ground"] and last.ground.speeds.max() == 2.5


def test_a_setting_that_is_given_wins_even_at_its_default(live, tmp_path):
    def first(settings):
        return next(
            iter(load_config(None, {"source.address": str(tmp_path / "r.mcap"), "budget.ms": 1e4} | settings).loop())
        )

    assert first({"ground.speed": 1}).ground.speeds.max() == 1
    np.testing.assert_array_equal(first({"mounting.rotation": 0}).pixels, live[0].raw)
    mounting = Mounting(calibration=write_calibration(tmp_path / "new.yaml"))
    np.testing.assert_array_equal(next(iter(Loop(tmp_path / "r.mcap", mounting=mounting))).labels, live[0].labels)


def test_a_grey_recording_replays_under_a_fault(record, scene, tmp_path):
    record("r.mcap", 2, frame=scene[0][..., 1])
    loop = load_config(None, {"source.address": str(tmp_path / "r.mcap"), "fault.kind": "covered"}).loop()
    assert list(loop.run().models) == ["offroad-mono"]
