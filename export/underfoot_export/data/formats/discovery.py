"""Telling which format a folder is in, and reading all of its splits."""

import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import ParseError

from underfoot import UnderfootError
from underfoot.images.labelme import RAW

from .base import SPLITS, Found, LabelledImage, Pictures, is_litter, read_text, walk
from .coco import add_coco
from .cvat import add_cvat
from .labelme import add_labelme, finish_labelme
from .legends import legend_in
from .mask_folders import mask_folders, read_masks, read_ycor

FORMATS = "images/ beside labels/, LabelMe or COCO JSON, or a CVAT, Pascal VOC, RUGD or YCOR folder"
# How each kind of label file shows itself, before it is parsed.
_MARKS = {".json": r'"(shapes|imagePath|annotations|images|categories|licenses)"', ".xml": r"<annotations[\s>]"}


def unwrapped(folder: Path) -> Path:
    """The folder that holds the dataset. Archives often hold one folder, and everything in that."""
    inner = [entry for entry in folder.iterdir() if not is_litter(entry)]
    if len(inner) == 1 and inner[0].is_dir() and inner[0].name.lower() not in SPLITS and not any(mask_folders(folder)):
        return unwrapped(inner[0])
    return folder


def read_all(path: Path, images: Path | None = None) -> Found:
    """Every split in a folder, or in one COCO or CVAT file. `images` is a folder to take the pictures from instead."""
    elsewhere = _pictures(walk(images)) if images else None
    if path.is_file():
        root = path.parent.parent if path.parent.name.lower() == "annotations" else path.parent
        found = _drawn([path], elsewhere or _pictures(walk(root)))
    else:
        found = _read_splits(path, elsewhere) or _read(path, elsewhere)
    if found is None:
        raise UnderfootError(f"{path}: expected pictures with labels ({FORMATS}), found none; check the folder")
    found.samples = [_with_raw_counts(sample) for sample in found.samples]
    return found


def _with_raw_counts(sample: LabelledImage) -> LabelledImage:
    """The sample with a thermal frame's raw counts, which `pick` keeps beside the picture that was labelled."""
    raw = sample.image.parent / RAW / f"{sample.image.stem}.png"
    return replace(sample, image=raw) if raw.is_file() else sample


def _read_splits(root: Path, elsewhere: Pictures | None) -> Found | None:
    """What the folders that are named after splits hold, if the root is not itself one set of masks."""
    splits = [entry for entry in sorted(root.iterdir()) if entry.is_dir() and entry.name.lower() in SPLITS]
    if not splits or any(mask_folders(root)):
        return None
    whole = Found(declared=legend_in(root))
    for folder in splits:
        if part := _read(folder, elsewhere):
            split = SPLITS[folder.name.lower()]
            whole.samples += [replace(sample, split=split) for sample in part.samples]
            whole.problems += [(split, problem) for _, problem in part.problems]
            whole.declared += part.declared
            whole.notes += part.notes
    return whole if whole.samples or whole.problems else None


def _read(folder: Path, elsewhere: Pictures | None) -> Found | None:
    files = walk(folder)
    documents = [path for path in files if _holds_labels(path)]
    found = read_masks(folder, files, elsewhere) or _drawn(documents, elsewhere or _pictures(files)) or read_ycor(files)
    return found if found and (found.samples or found.problems) else None


def _pictures(files: list[Path]) -> Pictures:
    """The pictures among the files, without the raw counts that lie beside viewable ones."""
    present = set(files)
    raw = {path for path in files if path.parent.name == RAW and path.parent.parent / path.name in present}
    return Pictures([path for path in files if path not in raw])


def _holds_labels(path: Path) -> bool:
    mark = _MARKS.get(path.suffix.lower())
    if not mark:
        return False
    with path.open("rb") as file:
        return bool(re.search(mark.encode(), file.read(1 << 16)))


def _drawn(documents: list[Path], pictures: Pictures) -> Found | None:
    """What these label files hold, which must all be of one tool."""
    found = Found()
    kinds = {}
    for path in documents:
        try:
            if path.suffix.lower() == ".xml":
                kinds["CVAT"] = path
                add_cvat(found, path, pictures)
                continue
            document = json.loads(read_text(path))
            if "shapes" in document:
                kinds["LabelMe"] = path
                add_labelme(found, path, document, pictures=pictures)
            elif "annotations" in document:
                kinds["COCO"] = path
                add_coco(found, path, document, pictures=pictures)
        except UnderfootError as error:
            found.problems.append(("", str(error)))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError, ParseError) as error:
            found.problems.append(("", f"{path}: it is truncated or damaged ({str(error)[:120]}); export it again"))
    if len(kinds) > 1:
        both = " and ".join(f"{kind} ({path})" for kind, path in kinds.items())
        raise UnderfootError(f"expected labels of one kind, found {both}; name the one file, or move the others")
    if "LabelMe" in kinds:
        finish_labelme(found, pictures)
    return found if found.samples or found.problems else None
