"""Telling which format a folder is in, and reading all of its splits."""

import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import ParseError

import defusedxml.ElementTree

from underfoot import UnderfootError
from underfoot.images.labelme import RAW

from .base import SPLITS, Found, LabelledImage, Pictures, is_litter, read_text, start_of, walk
from .coco import add_coco, finish_coco
from .cvat import add_cvat
from .labelme import add_labelme, finish_labelme
from .legends import legend_in
from .mask_folders import mask_folders, read_masks, read_ycor
from .masks import Mask
from .splits import assign_splits
from .unread import refuse_unread
from .voc import add_voc
from .yolo import read_yolo

FORMATS = "images/ beside labels/, LabelMe or COCO JSON, or a CVAT, VOC, YOLO, Roboflow, CamVid, RUGD or YCOR folder"
# How each kind of label file shows itself, before it is parsed.
_MARKS = {".json": r'"(shapes|imagePath|annotations|images|categories|licenses)"', ".xml": r"<annotations?[\s>]"}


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
    if found is None or not found.samples:
        refuse_unread(*((path, walk(path)) if path.is_dir() else (path.parent, [path])))
    if found is None:
        raise UnderfootError(f"{path}: expected pictures with labels ({FORMATS}), found none; check the folder")
    if found.boxes:
        found.notes.append(f"{path}: {found.boxes} shapes have a box but no outline, and are left out")
    found.problems += _clashes(found.samples)
    found.samples = [_with_raw_counts(sample) for sample in found.samples]
    return found


def _clashes(samples: list[LabelledImage]) -> list[tuple[str, str]]:
    """The problems of pictures with two label files, and of masks with two pictures."""
    by_image: dict[tuple[Path, str], LabelledImage] = {}
    by_mask: dict[Path, LabelledImage] = {}
    problems = []
    for sample in samples:
        path = sample.label.path
        if (twin := by_image.setdefault((sample.image, sample.split), sample)) is not sample:
            problems.append((sample.split, f"{sample.image}: both {twin.label.path} and {path} label it; remove one"))
        elif isinstance(sample.label, Mask) and (twin := by_mask.setdefault(path, sample)) is not sample:
            problems.append((sample.split, f"{path}: its picture may be {twin.image} or {sample.image}; remove one"))
    return problems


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
            whole.boxes += part.boxes
            whole.notes += part.notes
    return whole if whole.samples or whole.problems else None


def _read(folder: Path, elsewhere: Pictures | None) -> Found | None:
    files = walk(folder)
    documents = [path for path in files if _holds_labels(path)]
    found = read_masks(folder, files, elsewhere, beside=not documents)
    if found is None or not found.samples:
        pictures = elsewhere or _pictures(files)
        found = _drawn(documents, pictures) or read_yolo(folder, files, pictures) or read_ycor(files) or found
    if found is None or not (found.samples or found.problems):
        return None
    assign_splits(found, folder, files)
    return found


def _pictures(files: list[Path]) -> Pictures:
    """The pictures among the files, without the raw counts that lie beside viewable ones."""
    present = set(files)
    raw = {path for path in files if path.parent.name == RAW and path.parent.parent / path.name in present}
    return Pictures([path for path in files if path not in raw])


def _holds_labels(path: Path) -> bool:
    mark = _MARKS.get(path.suffix.lower())
    return bool(mark and re.search(mark, start_of(path)))


def _drawn(documents: list[Path], pictures: Pictures) -> Found | None:
    """What these label files hold, which must all be of one tool."""
    found = Found()
    kinds = {}
    for path in documents:
        try:
            kinds[_add(found, path, pictures)] = path
        except UnderfootError as error:
            found.problems.append(("", str(error)))
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError, ParseError) as error:
            found.problems.append(("", f"{path}: it is truncated or damaged ({str(error)[:120]}); export it again"))
    kinds.pop("", None)
    if len(kinds) > 1:
        both = " and ".join(f"{kind} ({path})" for kind, path in kinds.items())
        raise UnderfootError(f"expected labels of one kind, found {both}; name the one file, or move the others")
    if "LabelMe" in kinds:
        finish_labelme(found, pictures)
    if "COCO" in kinds:
        finish_coco(found)
    return found if found.samples or found.problems else None


def _add(found: Found, path: Path, pictures: Pictures) -> str:
    """Add what the file holds, and name its tool. One with nothing to learn from has none."""
    if path.suffix.lower() == ".xml":
        root = defusedxml.ElementTree.fromstring(read_text(path))
        if root.tag == "annotations":
            add_cvat(found, path, root, pictures=pictures)
            return "CVAT"
        add_voc(found, path, root, pictures=pictures)
        return "" if root.find("object/polygon") is None else "VOC"
    document = json.loads(read_text(path))
    if "shapes" in document:
        add_labelme(found, path, document, pictures=pictures)
        return "LabelMe"
    if all(key in document for key in ("annotations", "images", "categories")):
        add_coco(found, path, document, pictures=pictures)
        return "COCO"
    return ""
