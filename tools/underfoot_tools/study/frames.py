"""The frames that a study trains and tests on."""

import logging
from dataclasses import replace
from pathlib import Path

from underfoot import UnderfootError
from underfoot_export.data.checks import checked_dataset
from underfoot_export.data.dataset import Dataset
from underfoot_export.data.opening import open_dataset

log = logging.getLogger(__name__)

TEST_SHARE = 0.34  # of a dataset with no splits; the paper has 10 of 29


def study_frames(
    dataset: Path, *, classes: Path | None, images: Path | None, band: int | None, train_frames: int, test_frames: int
) -> tuple[Dataset, Dataset]:
    """At most this many frames for training, which are checked, and for testing."""
    whole = open_dataset(dataset, ["train"], classes, band=band, images=images, for_checking=True)
    # The frames are our choice, so a class that they happen to lack is no mistake of the user's.
    whole = replace(whole, table=replace(whole.table, derived=True))
    others = [sample for sample in whole.others if sample.split == "valid"] or whole.others
    held = others
    if not held:
        count = round(max(train_frames / (1 - TEST_SHARE), test_frames / TEST_SHARE))
        whole, test = checked_dataset(whole.thinned(count)).cut(TEST_SHARE)
        held = test.samples
        if not held:
            raise UnderfootError(f"{dataset}: expected frames to test on, but each holds a rare class; label more")
        log.info("No split is given, so %d frames in blocks are kept for testing.", min(len(held), test_frames))
    train = checked_dataset(replace(whole.thinned(train_frames), others=others))
    return train, replace(train, samples=held, counts=None).thinned(test_frames)
