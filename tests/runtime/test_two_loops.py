"""Two loops in one process."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from PIL import Image

from fakes import noisy
from underfoot import Labeler, Loop, load_config
from underfoot.sources.memory import Frames


def process_state():
    return gc.isenabled(), gc.get_freeze_count() > 0, sys.getswitchinterval()


def test_side_by_side_with_one_labeler_each_gives_and_writes_what_it_would_alone(scene, rng, tmp_path):
    labeler, before = Labeler(), process_state()
    drives = [[noisy(np.roll(scene[0], shift * number, 1)[::2, ::2], rng) for number in range(40)] for shift in (1, -9)]
    alone = [[report.labels for report in Loop(Frames(drive), labeler)] for drive in drives]
    loops = [
        Loop(Frames(drive), labeler, config=load_config(None, {"output.folder": str(tmp_path / str(index))}))
        for index, drive in enumerate(drives)
    ]
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(lambda loop: [report.labels for report in loop], loops))
    written = [[np.array(Image.open(path)) for path in sorted(tmp_path.glob(f"{index}/labels/*"))] for index in (0, 1)]
    np.testing.assert_array_equal(together, alone)
    np.testing.assert_array_equal(written, alone)
    assert process_state() == before


def test_the_first_to_end_leaves_the_process_as_the_other_needs_it(scene):
    before = process_state()
    first, second = (iter(Loop(Frames([scene[0]] * 3))) for _ in range(2))
    next(first)
    next(second)
    during = process_state()
    list(first)
    assert process_state() == during != before
    list(second)
    assert process_state() == before
