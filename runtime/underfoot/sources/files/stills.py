"""An image, or a folder of them."""

from collections import Counter
from collections.abc import Generator
from pathlib import Path

from underfoot.errors import FrameError, UnderfootError
from underfoot.images.reading import SUFFIXES, list_images, read_frame
from underfoot.sources.base import Frame, Source
from underfoot.system.prefetch import prefetched


class Stills(Source):
    live = False
    stills = True
    compressed = True
    fps = 10.0

    def __init__(self, path: Path, band: int | None = None) -> None:
        self.name, self._band = str(path), band
        self._paths = list_images(path) if path.is_dir() else [path]
        if not self._paths:
            inner = next(
                (folder for folder in (path / "images", *sorted(path.glob("*/images"))) if folder.is_dir()), None
            )
            remedy = f"did you mean {inner}?" if inner else "name the folder that holds the frames"
            raise UnderfootError(f"{path}: expected images ({' '.join(SUFFIXES)}), found none; {remedy}")
        self.count = len(self._paths)
        self._stems = Counter(path.stem.casefold() for path in self._paths)

    def frames(self) -> Generator[Frame, None, None]:
        yield from prefetched(self._read, range(len(self._paths)))

    def _read(self, number: int) -> Frame:
        path = self._paths[number]
        name = path.stem if self._stems[path.stem.casefold()] == 1 else path.name
        try:
            return Frame(read_frame(path, self._band), number, name=name)
        except FrameError as error:
            return Frame(None, number, name=name, problem=str(error))
