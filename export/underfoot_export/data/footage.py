"""The frames of a drive, as someone who labels them needs them."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from tqdm import tqdm

from underfoot import Mounting, UnderfootError
from underfoot.frames import checked
from underfoot.loop.blindness import blindness
from underfoot.model.extract.resize import resized
from underfoot.sources import Frame, Source
from underfoot.system.names import printable


def upright_frames(source: Source, mounting: Mounting, activity: str) -> Iterator[tuple[int, str, np.ndarray]]:
    """Each frame that has pixels: its place in the source, a name for its file, and the upright picture."""
    for index, name, frame in named_frames(source, activity):
        yield index, name, upright_pixels(frame, mounting)


def upright_pixels(frame: Frame, mounting: Mounting) -> np.ndarray:
    assert frame.pixels is not None
    return mounting.upright(checked(frame.pixels))


def named_frames(source: Source, activity: str) -> Iterator[tuple[int, str, Frame]]:
    if source.live:
        raise UnderfootError(f"{source.name}: expected a video, images or a recording; record it first, with --raw")
    # With the drive's name, so that several drives can share a folder.
    drive = "" if source.stills else Path(source.name.partition(" /")[0]).stem + "-"
    with closing(source.frames()) as frames:
        for index, frame in enumerate(tqdm(frames, activity, source.count, unit=" frames", mininterval=1)):
            if frame.pixels is not None:
                name = printable(drive + (frame.name or f"{frame.number:06d}"))  # labelling tools take only UTF-8
                yield index, name, frame


def shows_nothing(picture: np.ndarray) -> bool:
    """Whether the loop would call this viewable picture blind."""
    return bool(blindness(resized(np.atleast_3d(picture), planes=1, width=64, height=32)))
