"""A mask for each picture: our own layout, and those of VOC, CVAT, mmsegmentation, CamVid, Roboflow, RUGD and YCOR."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from underfoot.images.reading import is_image

from .base import Found, LabelledImage, Pictures, split_named
from .legends import YCOR, read_legend
from .masks import Mask

IMAGE_FOLDERS = ("images?", "imgs?", "img_dir", "jpegimages", "frames", "rgb", ".*_frames.*", ".*stillsraw.*")
MASK_FOLDERS = (
    *("labels?", "masks?", "ann_dir", "segmentationclasspng", "segmentationclass", "(.*_)?annotations"),
    "labeledapproved.*",
)
TWIN_ENDING = r"(annot|_labels|_masks)$"  # which a folder of masks may add to the name of its pictures' folder
MASK_ENDING = r"[_-](mask|labels?|l|gt|seg)$"  # which a mask's name may add to its picture's


class _Layout(NamedTuple):
    image_folder: Path | None
    mask_folder: Path
    split: str = ""


def mask_folders(folder: Path) -> tuple[Path | None, Path | None]:
    """The folder of the pictures, and that of the masks."""
    inner = sorted(entry for entry in folder.iterdir() if entry.is_dir())
    return _first_named(IMAGE_FOLDERS, inner), _first_named(MASK_FOLDERS, inner)


def read_masks(folder: Path, files: list[Path], elsewhere: Pictures | None, *, beside: bool) -> Found | None:
    """With `beside`, masks may also lie among their pictures."""
    found = Found()
    pictures = [path for path in files if is_image(path)]
    for layout in _layouts(folder, beside=beside):
        images = [path for path in pictures if layout.image_folder and path.is_relative_to(layout.image_folder)]
        masks = [path for path in pictures if path.is_relative_to(layout.mask_folder)]
        if layout.image_folder == layout.mask_folder:
            masks = [path for path in masks if path.stem.endswith("_mask")]
            images = [path for path in images if not path.stem.endswith("_mask")]
        if masks := [path for path in masks if not path.parent.name.startswith("panoptic")]:  # those hold no classes
            _add_pairs(found, layout, images, masks, elsewhere)
    if not (found.samples or found.problems):
        return None
    found.declared = read_legend(files)
    return found


def _layouts(folder: Path, *, beside: bool) -> Iterator[_Layout]:
    image_folder, mask_folder = mask_folders(folder)
    twins = [(folder / re.sub(TWIN_ENDING, "", entry.name), entry) for entry in sorted(folder.iterdir())]
    twins = [(images, masks) for images, masks in twins if images != masks and images.is_dir()]
    if mask_folder:
        yield _Layout(image_folder, mask_folder)
    elif twins:
        yield from (_Layout(images, masks, split_named(images.name)) for images, masks in twins)
    elif beside:
        yield _Layout(folder, folder)


def _add_pairs(found: Found, layout: _Layout, images: list[Path], masks: list[Path], other: Pictures | None) -> None:
    """`other` are pictures to take instead."""
    image_folder, mask_folder, _ = layout
    exact: dict[str, list[Path]] = defaultdict(list)
    with_ending: dict[str, list[Path]] = defaultdict(list)
    for mask in masks:
        exact[_key(mask, mask_folder)].append(mask)
        with_ending[re.sub(MASK_ENDING, "", _key(mask, mask_folder))].append(mask)
    pairs: list[tuple[Path | None, str]]
    if other:
        pairs = [(other.find(name, mask_folder.parent), name) for name in exact]
    elif image_folder:
        pairs = [(path, _key(path, image_folder)) for path in images]
    else:
        pairs = [(None, name) for name in exact]

    unused = set(masks)
    for image, name in pairs:
        split = layout.split or _split_above(name)
        fitting = exact.get(name) or with_ending.get(name, [])
        unused -= set(fitting)
        fitting = [mask for mask in fitting if mask.suffix.lower() == ".png"] or fitting  # beside a JPEG preview
        if image is None:
            found.problems.append(
                (split, f"{fitting[0]}: it has no picture; export the pictures too, or pass --images")
            )
        elif len(fitting) > 1:
            found.problems.append((split, f"{image}: its label may be {fitting[0]} or {fitting[1]}; remove one"))
        elif fitting:
            found.samples.append(LabelledImage(image, Mask(fitting[0]), split))
        elif not mask_folder.name.lower().startswith("segmentationclass"):  # VOC keeps its other tasks' pictures too
            found.problems.append((split, f"{image}: it has no label in {mask_folder}; add one, or remove the picture"))
    if unused and images:
        shown = ", ".join(mask.name for mask in sorted(unused)[:5])
        found.notes.append(f"{mask_folder}: {len(unused)} labels have no picture, and are left out ({shown})")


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


def _key(path: Path, folder: Path) -> str:
    """The name by which a picture and its mask pair."""
    return path.relative_to(folder).with_suffix("").as_posix().casefold()


def _split_above(key: str) -> str:
    first_folder, slash, _ = key.partition("/")
    return split_named(first_folder) if slash else ""
