"""The view's Save button: a frame with its guesses, ready for labelling."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from aiohttp import web

from underfoot.classes import TerrainClass
from underfoot.errors import UnderfootError
from underfoot.images.labelme import guessed_shapes, write_for_labelling
from underfoot.report import Report
from underfoot.system.claims import new_stamped
from underfoot.system.names import printable

PAUSE_S = 0.3  # after each frame, so that the disk keeps time for the recording
MOST_WAITING = 16


class Saver:
    def __init__(self, folder: Path, classes: Sequence[TerrainClass]) -> None:
        self._folder = folder
        self._names = [entry.name for entry in classes]
        self._turn = asyncio.Lock()
        self._waiting = 0

    async def save(self, report: Report) -> web.Response:
        """Each press keeps the frame that it was for, however long it waits for its turn."""
        if report.pixels is None or report.status in ("blind", "stale"):
            raise web.HTTPConflict(text=printable(f"Not saved: {report.reason or 'there is no picture'}."))
        if self._waiting >= MOST_WAITING:
            raise web.HTTPTooManyRequests(text=f"Not saved: {MOST_WAITING} frames are still waiting for the disk.")
        self._waiting += 1
        await self._turn.acquire()
        try:
            path = await asyncio.to_thread(self._write, report)
        except (UnderfootError, OSError) as error:
            raise web.HTTPInsufficientStorage(text=printable(f"Not saved: {error}")) from None
        finally:
            self._waiting -= 1
            asyncio.get_running_loop().call_later(PAUSE_S, self._turn.release)
        return web.Response(text=printable(f"Saved {path}"))

    def _write(self, report: Report) -> Path:
        assert report.pixels is not None
        height, width = report.pixels.shape[:2]
        shapes = guessed_shapes(report.labels, self._names, (width, height))
        with new_stamped(self._folder, "frame", ".png") as path:
            write_for_labelling(path, report.pixels, report.span, shapes)
        return path
