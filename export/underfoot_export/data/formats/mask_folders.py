"""Folders with a mask for each picture: our own layout, Pascal VOC and CVAT's mask export, RUGD's and YCOR's."""

import re
from collections.abc import Sequence
from pathlib import Path

from underfoot.images.reading import is_image

from .base import Found, LabelledImage, Pictures, read_text, split_named
from .legends import YCOR, read_legend
from .masks import Mask

IMAGE_FOLDERS = ("images?", "imgs?", "jpegimages", "frames", "rgb", ".*_frames.*")
MASK_FOLDERS = ("labels?", "masks?", "segmentationclasspng", "segmentationclass", "(.*_)?annotations")
MASK_ENDING = r"[_-](mask|labels?|l|gt|seg)$"  # which a mask's name may add to its picture's


def mask_folders(folder: Path) -> tuple[Path | None, Path | None]:
    """The folder of the pictures, and that of the masks."""
    inner = sorted(entry for entry in folder.iterdir() if entry.is_dir())
    return _first_named(IMAGE_FOLDERS, inner), _first_named(MASK_FOLDERS, inner)


def read_masks(folder: Path, files: list[Path], elsewhere: Pictures | None) -> Found | None:
    image_folder, mask_folder = mask_folders(folder)
    masks = _images_in(mask_folder, files)
    if not (mask_folder and masks):
        return None
    images = _images_in(image_folder, files)
    # Where two masks share a stem, the PNG comes last and wins.
    by_name = {_key(path, mask_folder): path for path in sorted(masks, key=lambda path: path.suffix.lower() == ".png")}
    pairs: list[tuple[Path | None, str]]
    if elsewhere:
        pairs = [(elsewhere.find(name, folder), name) for name in by_name]
    elif image_folder:
        pairs = [(path, _key(path, image_folder)) for path in images]
    else:
        pairs = [(None, name) for name in by_name]

    found = Found(declared=read_legend(files))
    listed_splits = _voc_splits(files)
    with_ending = {re.sub(MASK_ENDING, "", name): name for name in by_name}
    unused = set(by_name)
    for image, name in pairs:
        split = listed_splits.get(name) or _split_above(name)
        if name not in by_name:
            name = with_ending.get(name, name)
        unused.discard(name)
        if image is None:
            problem = f"{by_name[name]}: it has no picture; export the pictures too, or pass --images"
            found.problems.append((split, problem))
        elif name in by_name:
            found.samples.append(LabelledImage(image, Mask(by_name[name]), split))
        elif not mask_folder.name.lower().startswith("segmentationclass"):  # VOC keeps its other tasks' pictures too
            found.problems.append((split, f"{image}: it has no label in {mask_folder}; add one, or remove the picture"))
    if unused and images:
        shown = ", ".join(by_name[name].name for name in sorted(unused)[:5])
        found.notes.append(f"{mask_folder}: {len(unused)} labels have no picture, and are left out ({shown})")
    return found


def read_ycor(files: list[Path]) -> Found | None:
    """YCOR's layout: a folder for each frame, with rgb.jpg and labels.png."""
    present = set(files)
    found = Found(declared=YCOR)
    for frame in dict.fromkeys(path.parent for path in files if path.name in ("rgb.jpg", "labels.png")):
        image = frame / "rgb.jpg"
        mask = frame / "labels.png"
        if image in present and mask in present:
            found.samples.append(LabelledImage(image, Mask(mask)))
        else:
            found.problems.append(("", f"{frame}: expected rgb.jpg and labels.png, found one; add the other"))
    return found if found.samples else None


def _first_named(patterns: Sequence[str], folders: Sequence[Path]) -> Path | None:
    for pattern in patterns:
        for folder in folders:
            if re.fullmatch(pattern, folder.name.lower()):
                return folder
    return None


def _images_in(folder: Path | None, files: list[Path]) -> list[Path]:
    if folder is None:
        return []
    return [path for path in files if path.is_relative_to(folder) and is_image(path)]


def _key(path: Path, folder: Path) -> str:
    """The name by which a picture and its mask pair."""
    return path.relative_to(folder).with_suffix("").as_posix().casefold()


def _split_above(key: str) -> str:
    first_folder, slash, _ = key.partition("/")
    return split_named(first_folder) if slash else ""


def _voc_splits(files: list[Path]) -> dict[str, str]:
    """The split of each picture that VOC's lists name."""
    lists = [path for path in files if path.parts[-3:-1] == ("ImageSets", "Segmentation") and split_named(path.stem)]
    return {name.strip().casefold(): split_named(path.stem) for path in lists for name in read_text(path).splitlines()}
