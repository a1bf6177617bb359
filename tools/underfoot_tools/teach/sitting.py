"""One sitting at the page: the frames, their strokes, and what those teach. Its methods are called one at a time."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np

from underfoot import Labeler, UnderfootError
from underfoot.classes import TerrainClass, palette
from underfoot.images.drawing import coloured, data_url, size_within, viewable
from underfoot.images.labelme import Shape, shapes_digest
from underfoot.limits import MIN_SIDE
from underfoot_export.data.colours import unused_colour
from underfoot_export.data.scratch import scratch_folder
from underfoot_export.training.job import Job, run
from underfoot_export.training.network.spreading import Cells

from .findings import lost_sentence, unseen_sentence
from .preview import Preview, right_on_unseen, spread_of
from .reel import Reel
from .workbook import Workbook

PICTURE_SIDE = 1280
OVERLAY_SIDE = 640
UNPAINTED_FRAMES = 24
UNPAINTED_WEIGHT = 0.5


class Sitting:
    def __init__(self, reel: Reel, workbook: Workbook, preview: Preview, job: Job) -> None:
        """`job` trains on the workbook's folder."""
        self._reel = reel
        self._workbook = workbook
        self._preview = preview
        self._job = job
        for name in workbook.names:
            reel.put(name, workbook.pixels(name))
        self.names = reel.names
        self._samples = Cells.joined([preview.sample(reel.pixels(name)) for name in self.names])
        self._stroked = {}  # the first frame is always there, so that there is something to learn from
        for name in (self.names[0], *workbook.names):
            pixels = reel.pixels(name)
            labels = workbook.labels(name, workbook.shapes(name), pixels.shape[:2])
            self._stroked[name] = preview.stroked(pixels, labels)
        self._written: Labeler | None = None  # the model, until the next change
        self._relearn()

    def outline(self) -> dict[str, Any]:
        classes = self._workbook.classes
        return {
            "frames": len(self.names),
            "taught": self._taught(),
            "classes": [{"name": entry.name, "colour": entry.colour, "role": entry.role} for entry in classes],
            "spare_colour": unused_colour(self._inheritance.classes),
            "folder": str(self._workbook.folder),
        }

    def frame(self, index: int) -> dict[str, Any]:
        name = self.names[index]
        pixels = self._reel.pixels(name)
        size = size_within(pixels.shape, PICTURE_SIDE, least=MIN_SIDE)
        picture = cv2.resize(viewable(pixels), size, interpolation=cv2.INTER_AREA)
        about = {"name": name, "size": pixels.shape[1::-1], "shapes": self._workbook.shapes(name)}
        return about | {"picture": data_url(picture, "jpeg"), **self._overlay(name, pixels)}

    def put_shapes(self, index: int, shapes: list[Shape], version: str) -> dict[str, Any]:
        """`version` is that of the shapes which these replace."""
        name = self.names[index]
        pixels = self._reel.pixels(name)
        labels = self._workbook.labels(name, shapes, pixels.shape[:2])
        # The same shapes come twice if an answer was lost.
        if shapes_digest(self._workbook.shapes(name)) not in (version, shapes_digest(shapes)):
            raise UnderfootError("Another tab has changed this frame, so that stroke was not kept.")
        self._workbook.put_shapes(name, shapes, pixels)
        self._stroked[name] = self._preview.stroked(pixels, labels)
        self._relearn()
        return self._overlay(name, pixels) | {"taught": self._taught()}

    def put_class(self, old_name: str | None, entry: TerrainClass) -> dict[str, Any]:
        self._workbook.put_class(old_name, entry)
        self._relearn()
        return self.outline()

    def findings(self) -> Callable[[], dict[str, Any]]:
        """The work of judging the strokes as they are now. It may run beside the other methods."""
        stroked = list(self._stroked.values())
        inheritance = self._inheritance
        spread = self._spread
        taught = self._taught()

        def judge() -> dict[str, Any]:
            memberships = spread.memberships(self._samples)
            # The frame most worth a stroke is doubtful, and unlike all that was painted.
            worth = (1 - memberships.max(1) + spread.strangeness(self._samples)).reshape(len(self.names), -1).mean(1)
            worth[taught] = -1
            sentences = [unseen_sentence(right_on_unseen(stroked, inheritance))]
            if taught and inheritance.same.any():
                sentences.append(self._lost(memberships.argmax(1), inheritance.classes))
            return {"next": np.argsort(-worth)[:2].tolist(), "sentences": sentences}

        return judge

    def write_model(self) -> dict[str, Any]:
        if not self._taught():
            raise UnderfootError("Paint a few strokes first.")
        with TemporaryDirectory(dir=scratch_folder()) as folder:
            model = run(self._job_with_unpainted(Path(folder))).model
        self._job = replace(self._job, overwrite=True)  # the file is now this sitting's own
        self._written = Labeler(model, input=self._job.input)
        sentences = [f"Wrote {model.name} from {len(self._taught())} frames. The overlay now shows that model."]
        if self._inheritance.same.any():
            sentences.append(self._lost(self._sampled_labels(self._written), model.spec.classes))
        return {"sentences": sentences}

    def _job_with_unpainted(self, folder: Path) -> Job:
        """The job, with frames that have no strokes. The user has seen the preview on those, and expects it."""
        unpainted = [name for name in self.names if not self._workbook.shapes(name)]
        if not (unpainted and self._inheritance.same.any()):
            return self._job
        for number, name in enumerate(unpainted[:: math.ceil(len(unpainted) / UNPAINTED_FRAMES)]):
            cv2.imwrite(str(folder / f"{number}.bmp"), viewable(self._reel.pixels(name)))  # which is quickest
        return replace(self._job, options={**self._job.options, "unlabelled": [(folder, UNPAINTED_WEIGHT)]})

    def _relearn(self) -> None:
        self._written = None
        self._inheritance = self._preview.inheritance(self._workbook.classes)
        self._spread = spread_of(list(self._stroked.values()), self._inheritance)

    def _taught(self) -> list[int]:
        return [index for index, name in enumerate(self.names) if self._workbook.shapes(name)]

    def _overlay(self, name: str, pixels: np.ndarray) -> dict[str, Any]:
        size = size_within(pixels.shape, OVERLAY_SIDE, least=MIN_SIDE)
        if self._written:
            labels, classes = self._written(pixels).labels, self._written.spec.classes
        else:
            labels, classes = self._preview.labels(self._spread, pixels, size), self._inheritance.classes
        has_opinion = self._inheritance.same.any() or self._taught()
        overlay = data_url(coloured(labels, palette(classes), size), "png") if has_opinion else None
        return {"overlay": overlay, "version": shapes_digest(self._workbook.shapes(name))}

    def _sampled_labels(self, labeler: Labeler) -> np.ndarray:
        grids = (labeler(self._reel.pixels(name)).memberships.argmax(2) for name in self.names)
        return np.hstack([self._preview.sampled_from(grid) for grid in grids])

    def _lost(self, labels: np.ndarray, classes: tuple[TerrainClass, ...]) -> str:
        return lost_sentence(self._samples.opinions.argmax(1), labels, base=self._preview.base_classes, classes=classes)
