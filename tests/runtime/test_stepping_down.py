"""No step down is less able to refuse than the step above it."""

import cv2
import numpy as np
import pytest

from fakes import Slowed, noisy
from underfoot import Labeler, Loop
from underfoot.sources import Frame, Source
from underfoot_export.data.class_file import write_class_table


@pytest.fixture(scope="module")
def fallback(underfoot, scene, tmp_path_factory):
    """A cells-mlp, as the manual advises, with the default model's classes."""
    folder, teacher = tmp_path_factory.mktemp("fallback"), Labeler()
    labels = teacher(scene[0]).labels
    labels[:60] = np.arange(640) // 80  # some of every class
    for name, picture in (("images", scene[0]), ("labels", labels)):
        (folder / name).mkdir()
        cv2.imwrite(str(folder / name / "0.png"), picture)
    write_class_table(folder / "classes.csv", dict(enumerate(teacher.spec.classes)))
    underfoot("train", folder, "--method", "cells-mlp", "--views", 40, "-o", folder / "own.onnx")
    return folder / "own.onnx"


@pytest.mark.parametrize("frames_to_change", [1, 40])
def test_what_the_model_finds_unfamiliar_stays_so_on_its_fallback(scene, rng, clock, fallback, frames_to_change):
    small, judge = scene[0][::2, ::2], Labeler()
    strange = np.ascontiguousarray(np.rot90(small, 2))
    assert judge(strange).unfamiliar and not judge(small).unfamiliar

    class Changing(Source):
        name, fps, share = "camera", 60.0, 0.0

        def frames(self):
            for number in range(5000):
                clock.sleep(1 / self.fps)
                yield Frame(noisy(small * (1 - self.share) + strange * self.share, rng, 2), number)

    source, stepped = Changing(), []
    source.clock = clock
    throttled = Slowed(clock)
    throttled.delay = 0.03
    for report in Loop(source, throttled, fallbacks=[fallback], budget_ms=25, max_age_ms=1e4):
        if report.model == str(fallback) and report.pixels is not None:
            stepped.append((report.status, judge(report.pixels).unfamiliar))
            if stepped.count(("ok", False)) >= 5:  # it does drive on its fallback
                source.share = min(1, source.share + 1 / frames_to_change)
        if sum(unfamiliar for _, unfamiliar in stepped) >= 8:
            break
    assert {status for status, unfamiliar in stepped if unfamiliar} == {"unfamiliar"}
