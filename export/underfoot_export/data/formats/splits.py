"""The splits that a tool wrote beside its labels, as lists or as folders."""

import re
from dataclasses import replace
from pathlib import Path

from .base import SPLITS, Found, Pictures, read_text, split_named


def assign_splits(found: Found, root: Path, files: list[Path]) -> None:
    """Give a split to each sample that a list names, or that has none and lies in a folder of that name."""
    listed = _listed(files, Pictures(list(dict.fromkeys(sample.image for sample in found.samples))))
    splits = [listed.get(sample.image) or sample.split or _by_folder(sample.image, root) for sample in found.samples]
    if "train" not in splits and not listed:  # a folder that is merely called test
        return
    found.samples = [replace(sample, split=split) for sample, split in zip(found.samples, splits, strict=True)]
    loose = [sample.image.name for sample in found.samples if not sample.split]
    if loose and "train" in splits:
        found.notes.append(f"{len(loose)} frames are in no split, and are left out ({', '.join(loose[:5])})")


def _listed(files: list[Path], pictures: Pictures) -> dict[Path, str]:
    lists = [path for path in files if re.fullmatch(rf"(autosplit_)?({'|'.join(SPLITS)})\.txt", path.name.lower())]
    lists = [path for path in lists if path.parent.name == "Segmentation"] or lists  # VOC's other tasks have their own
    listed = {}
    for path in lists:
        for line in read_text(path).splitlines():
            if picture := pictures.find(line.strip(), path.parent):
                listed[picture] = split_named(path.stem)
    return listed


def _by_folder(image: Path, root: Path) -> str:
    folders = image.parent.relative_to(root).parts if image.is_relative_to(root) else ()
    names = (re.sub(r"20\d\d$", "", folder.lower()) for folder in folders)  # COCO adds the year
    return next((SPLITS[name] for name in names if name in SPLITS), "")
