"""From the command's flags to a sitting."""

from dataclasses import replace
from pathlib import Path

from underfoot import Config
from underfoot.build import mounting_of, source_of
from underfoot.classes import TerrainClass
from underfoot.frames import apparent_kind
from underfoot.model.shipped import DEFAULT_MODELS
from underfoot_export.data.footage import upright_frames
from underfoot_export.data.scratch import scratch_folder
from underfoot_export.training.choice import shipped_base
from underfoot_export.training.job import Job
from underfoot_export.training.network.base_model import read_base
from underfoot_export.training.network.inheritance import knows_such_frames

from .preview import Preview
from .reel import Reel
from .sitting import Sitting
from .workbook import Workbook

# Where no base has classes to hand on. A table needs two.
FIRST_CLASSES = {
    "ahead": (TerrainClass("ground", "#b2b099", "drivable"), TerrainClass("obstacle", "#ff0000")),
    "above": (TerrainClass("field", "#80ff00", "landable"), TerrainClass("obstacle", "#ff0000")),
}


def open_sitting(settings: Config, job: Job, *, view: str | None) -> Sitting:
    """`job` has the folder of strokes, the model's file, and any base that the user named."""
    source = source_of(settings)
    source.kind = settings.source.input or source.kind
    footage = upright_frames(source, mounting_of(settings, source), "Reading")
    reel = Reel(((name, pixels) for _, name, pixels in footage), scratch_folder())

    kind = source.kind or apparent_kind(reel.pixels(reel.names[0]))
    view = view or ("above" if settings.aerial.enabled else None)
    name = str(job.base or shipped_base(kind, view) or DEFAULT_MODELS.get(kind, DEFAULT_MODELS["grey"]))
    base = read_base(name, None if kind == "colour" else 1)
    spec = base.spec
    view = view or ("ahead" if getattr(spec.extractor, "upright", True) else "above")
    as_grey = (spec.input, kind) == ("grey", "colour")  # such a base is given the frames without their colour
    knows = knows_such_frames(spec, "grey" if as_grey else kind, upright=view == "ahead")

    workbook = Workbook(Path(str(job.dataset)), spec.classes if knows else FIRST_CLASSES[view])
    job = replace(job, base=name if knows else job.base, input=source.kind, options={"view": view}, valid_share=0)
    return Sitting(reel, workbook, Preview(base, keeps_classes=knows), job)
