from itertools import pairwise

import cv2
import numpy as np
import pytest

from fakes import Keeper, noisy
from underfoot import Labeler, Loop, UnderfootError, load_config
from underfoot.model.intake import Intake
from underfoot.sources.memory import Frames


def changes(reports):
    return np.mean([a.labels != b.labels for a, b in pairwise(reports[5:])])


def test_smoothing_halves_the_flicker_of_a_still_scene(scene, rng):
    frames = [noisy(scene[0] // 2, rng) for _ in range(25)]
    assert changes(list(Loop(Frames(frames)))) < changes(list(Loop(Frames(frames), smooth=False))) / 2


def test_an_obstacle_shows_in_the_frame_that_it_appears_in(scene, rng):
    blocked = scene[0].copy()
    cv2.rectangle(blocked, (280, 290), (350, 390), (40, 50, 190), cv2.FILLED)
    labeler = Labeler()
    frames = [noisy(frame, rng) for frame in [scene[0]] * 10 + [blocked]]
    before, after = (report.labels[290:390, 280:350] for report in list(Loop(Frames(frames), labeler))[-2:])
    obstacle = labeler.classes.index("obstacle")
    assert not (before == obstacle).any()
    assert (after == obstacle).mean() > 0.8
    assert (after[labeler(frames[-1]).labels[290:390, 280:350] == obstacle] == obstacle).mean() > 0.995


def test_stills_never_influence_each_other(scene, rng, tmp_path):
    frames = [noisy(scene[0], rng) for _ in range(3)]
    for number, frame in enumerate(frames):
        cv2.imwrite(str(tmp_path / f"{number}.png"), frame)
    labeler = Labeler()
    for report, frame in zip(Loop(tmp_path), frames, strict=True):
        np.testing.assert_array_equal(report.confidence, labeler(frame).confidence)


def test_grey_frames_get_the_mono_model_unless_one_is_named(scene):
    grey = cv2.cvtColor(scene[0], cv2.COLOR_BGR2GRAY)
    frames = [grey, scene[0], cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)]
    assert [report.model for report in Loop(Frames(frames))] == ["offroad-mono", "offroad", "offroad-mono"]
    with pytest.raises(UnderfootError, match="offroad-mono"):
        Loop(Frames(frames), "offroad").run()


@pytest.mark.parametrize("model", ["offroad", "surf-mlp"])
def test_blind_frames_are_all_unknown(scene, rng, model):
    glow = np.linspace(30, 110, 480)[:, None, None] * np.ones((640, 3))
    frames = [noisy(np.full((480, 640, 3), level), rng, 3) for level in (2, 128, 255)]
    frames += [
        noisy(glow, rng, 3),
        rng.integers(0, 256, (480, 640, 3), np.uint8),
        rng.integers(0, 256, (60, 80, 3), np.uint8),
    ]
    *blind, sound = Loop(Frames([*frames, scene[0]]), model, budget_ms=1e4)
    assert [report.status for report in blind] == ["blind"] * 6
    assert all((report.labels == 255).all() and not report.confidence.any() for report in blind)
    assert sound.status == "ok"


def test_an_unfamiliar_scene_keeps_its_labels_at_zero_confidence(thermal_frame):
    false_colour = cv2.applyColorMap(Intake("thermal")(thermal_frame), cv2.COLORMAP_INFERNO)
    (report,) = Loop(Frames([false_colour]))
    assert report.status == "unfamiliar"
    assert (report.labels != 255).all() and not report.confidence.any()


def test_a_frame_over_budget_is_late_but_keeps_its_labels(scene):
    (report,) = Loop(Frames([scene[0]]), budget_ms=1e-4)
    assert report.status == "late" and report.confidence.any()


def test_a_run_over_files_waits_for_a_slow_sink(scene):
    sink = Keeper(0.01)
    Loop(Frames([scene[0]] * 30), sinks=[sink]).run()
    assert [report.number for report in sink.reports] == list(range(30)) and sink.closed


def test_a_program_may_refill_its_buffer(scene):
    frames = [np.roll(scene[0], 90 * number, 1) for number in range(6)]

    def refilling():
        buffer = np.empty_like(scene[0])
        for frame in frames:
            buffer[:] = frame
            yield buffer

    labeler = Labeler()
    for frame, report in zip(frames, list(Loop(Frames(refilling()), labeler, smooth=False)), strict=True):
        np.testing.assert_array_equal(report.pixels, frame)
        np.testing.assert_array_equal(report.labels, labeler(frame).labels)


def test_neither_the_caller_nor_a_sink_can_change_what_another_gets(scene):
    def scribble(report):
        for array in (report.labels, report.confidence, report.pixels, report.result.memberships):
            array[:] = 7

    class Scribbler(Keeper):
        write = staticmethod(scribble)

    keeper = Keeper(0.02)
    for report in Loop(Frames([scene[0]] * 3), smooth=False, sinks=[Scribbler(), keeper]):
        scribble(report)
    wanted = Labeler()(scene[0])
    for report in keeper.reports:
        np.testing.assert_array_equal([report.labels, report.confidence], [wanted.labels, wanted.confidence])
        np.testing.assert_array_equal(report.pixels, scene[0])
    assert len(keeper.reports) == 3


def test_settings_beside_a_labeler_apply_and_leave_it_as_it_was(scene):
    labeler, priors = Labeler(), {"grass": 0.9}
    (report,) = loop = Loop(Frames([scene[0]]), labeler, priors=priors, threads=2)
    np.testing.assert_array_equal(report.labels, Labeler(priors=priors)(scene[0]).labels)
    assert (report.labels != labeler(scene[0]).labels).any() and (loop.labeler.threads, labeler.threads) == (2, 1)
    with pytest.raises(UnderfootError, match="provider"):
        Loop(Frames([]), labeler, provider="abacus")
    with pytest.raises(UnderfootError, match="thermal"):
        Loop(Frames([]), labeler, input="thermal")


def test_a_loop_that_cannot_be_iterated_again_says_why(tmp_path):
    loop = load_config(None, {"source.address": "sim:", "output.folder": str(tmp_path)}).loop(frames=2)
    reports = iter(loop)
    next(reports)
    with pytest.raises(UnderfootError, match="running already"):
        loop.run()
    list(reports)
    with pytest.raises(UnderfootError, match="new Loop"):
        loop.run()
    assert len((tmp_path / "frames.jsonl").read_text().splitlines()) == 2
    bare = Loop("sim:", frames=2)
    assert len(list(bare)) == len(list(bare)) == 2
