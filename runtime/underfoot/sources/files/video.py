"""A video file, by its own timestamps, depth and errors."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from underfoot.errors import UnderfootError
from underfoot.frames import check_size
from underfoot.images.reading import naming
from underfoot.images.samples import as_frame, turned
from underfoot.limits import MAX_SIDE
from underfoot.sources.base import Frame, Source

MOST_FPS = 1000
SHORTFALL_S = 0.2  # by which, and by two frames more, a whole file may end before its stated length
# The PyAV that a board's Python gets would otherwise refuse a title that is not UTF-8.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.partition(".")[0]) < 19 else {}
_UNKNOWN_COUNT = 1 << 30  # in the header of an AVI that was written to a pipe
_ORIENTATIONS = {90: 8, 180: 3, 270: 6}  # by degrees to the left


class Video(Source):
    live = False
    compressed = True

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path
        with self._open() as file, naming(path):
            stream = file.streams.best("video")
            self.size = stream.codec_context.width, stream.codec_context.height
            check_size(*self.size)
            fps = float(stream.guessed_rate or 0)
            self.fps = fps if 0 < fps <= MOST_FPS else Source.fps
            # Where the rate varies, a pause is no sign of lost frames.
            self._is_steady = stream.average_rate in (None, stream.guessed_rate)
            self.count = round(_stated_s(file, stream) * (stream.average_rate or self.fps)) or None

    def _open(self) -> Any:
        try:
            # Without the prefix a name could pass for a protocol. The flag has an AVI numbered by its index.
            file = av.open(f"file:{self._path}", container_options={"fflags": "+sortdts"}, **_ANY_TAGS)
            if file.streams.video and file.streams.best("video").codec_context:
                return file
            file.close()
            cause = "no video in it can be decoded"
        except av.FFmpegError as error:
            cause = str(error.strerror)
        raise UnderfootError(f"{self.name}: expected a video or a picture, found a truncated or other file ({cause})")

    def frames(self) -> Generator[Frame, None, None]:
        converter = VideoReformatter()
        number = -1
        first_s = last_s = None
        failed = smeared = False
        with self._open() as file:
            for picture in self._pictures(file):
                if picture is None:
                    failed = True
                    continue
                # AVI has no times of showing, so FFmpeg's are out of order.
                stamp = picture.dts if file.format.name == "avi" else picture.pts
                seconds = (last_s or 0) + 1 / self.fps if stamp is None else float(stamp * picture.time_base)
                lost = 0
                if last_s is not None and (self._is_steady or failed or smeared):
                    lost = max(int((seconds - last_s) * self.fps - 0.75), failed and stamp is None)
                number += 1 + lost
                first_s = seconds if first_s is None else first_s
                # Until the next key frame, each picture is built on the damaged one.
                smeared = picture.is_corrupt or ((failed or smeared) and not picture.key_frame)
                if smeared:
                    yield Frame(None, number, problem=f"{self.name}: frame {number} is damaged")
                else:
                    yield Frame(_pixels(picture, converter), number, position=seconds - first_s)
                last_s = seconds
                failed = False
        if number < 0:
            raise UnderfootError(f"{self.name}: expected frames, found none; the video is truncated or damaged")
        if failed:
            yield Frame(None, number + 1, problem=f"{self.name}: its end is damaged")

    def _pictures(self, file: Any) -> Iterator[av.VideoFrame | None]:
        """Each picture, or None for an error. It raises if the file ends before its stated length."""
        stream = file.streams.best("video")
        stream.codec_context.thread_type = "AUTO"
        stream.codec_context.options = {"max_pixels": str(MAX_SIDE**2)}
        reached_s = 0.0
        try:
            for packet in file.demux([stream] if stream.duration else []):  # the file's length is its longest stream's
                if packet.dts is not None:
                    end = max(packet.dts, packet.pts or 0) + (packet.duration or 0)
                    reached_s = max(reached_s, float(end * packet.time_base))
                try:
                    yield from packet.decode() if packet.stream is stream else ()
                except av.FFmpegError:
                    yield None
        except av.FFmpegError:
            yield None
        if reached_s and reached_s < _stated_s(file, stream) - SHORTFALL_S - 2 / self.fps:
            raise UnderfootError(
                f"{self.name}: expected {_stated_s(file, stream):.1f} s of video, found {reached_s:.1f}; "
                "it is truncated, so copy it again"
            )


def _stated_s(file: Any, stream: Any) -> float:
    if stream.frames == _UNKNOWN_COUNT:
        return 0
    ticks = stream.frames if file.format.name == "avi" else stream.duration  # FFmpeg shortens a cut AVI's duration
    return float(ticks * stream.time_base) if ticks else (file.duration or 0) / av.time_base


def _pixels(picture: av.VideoFrame, converter: VideoReformatter) -> np.ndarray:
    components = picture.format.components
    if components[0].bits > 8 and picture.format.name.startswith("gray"):
        pixels = picture.to_ndarray()  # the counts as they are
    else:
        pixels = converter.reformat(picture, format="bgr48le" if components[0].bits > 10 else "bgr24").to_ndarray()
    return turned(as_frame(pixels), _ORIENTATIONS.get(picture.rotation % 360, 1))
