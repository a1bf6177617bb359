"""One small scene, saved as each tool saves it."""

import base64
import io
import json
import shutil
import zipfile
from itertools import groupby
from xml.sax.saxutils import quoteattr

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pycocotools import mask as coco

from underfoot import UnderfootError
from underfoot.classes import TerrainClass
from underfoot_export.data.checks import checked_dataset
from underfoot_export.data.class_file import read_class_table, write_class_table
from underfoot_export.data.formats.coco import _unpacked
from underfoot_export.data.opening import open_dataset

NAMES = ["grass", "obstacle", "sky"]
COLOURS = [(0x80, 0xFF, 0), (0xFF, 0, 0), (1, 0x58, 0xFF)]
BOXES = [(0, 0, 24, 64, 48), (2, 0, 0, 64, 16), (1, 10, 30, 22, 40)]  # class, left, top, right, bottom; later on top
WANTED = np.full((48, 64), 255, np.uint8)
for label, left, top, right, bottom in BOXES:
    WANTED[top:bottom, left:right] = label
IDS = np.where(WANTED == 255, 0, WANTED + 1).astype(np.uint8)
RGB = np.uint8([(0, 0, 0), *COLOURS])[IDS]
PICTURE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
TABLE = "id,name,colour\n0,ignore,\n" + "".join(
    f"{i + 1},{n},#{bytes(COLOURS[i]).hex()}\n" for i, n in enumerate(NAMES)
)


def put(root, files):
    for name, content in files.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".npy":
            np.save(path, content)
        elif isinstance(content, np.ndarray | Image.Image):
            (Image.fromarray(content) if isinstance(content, np.ndarray) else content).save(path)
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content))
    return root


def paletted(ids, colours):
    image = Image.fromarray(ids.astype(np.uint8))
    image.putpalette(np.uint8(colours).tobytes())
    return image


def encoded(array):
    Image.fromarray(array).save(data := io.BytesIO(), "PNG")
    return base64.b64encode(data.getvalue()).decode()


def runs(flat):
    return [0] * int(flat[0]) + [len(list(group)) for _, group in groupby(flat)]


def labelme(names=NAMES, **more):
    shapes = [
        {"label": names[0], "shape_type": "polygon", "points": [[0, 24], [63, 24], [63, 47], [0, 47]]},
        {"label": names[2], "shape_type": "rectangle", "points": [[63, 15], [0, 0]]},
        {
            "label": names[1],
            "shape_type": "mask",
            "points": [[10, 30], [21, 39]],
            "mask": encoded(np.ones((10, 12), bool)),
        },
    ]
    return {"version": "5", "shapes": shapes, "imagePath": "a.png", "imageHeight": 48, "imageWidth": 64} | more


def cvat(rle="0, 120", name="a.png", names=NAMES):
    labels = "".join(f"<label><name>{name}</name></label>" for name in NAMES if name in names)
    grass, rock, sky = map(quoteattr, names)
    return (
        f"<annotations><meta><job><labels>{labels}</labels></job></meta><image name='{name}' width='64' height='48'>"
        f"<mask label={rock} rle='{rle}' left='10' top='30' width='12' height='10' z_order='1'/>"
        f"<polygon label={grass} points='0,24;64,24;64,48;0,48' z_order='0'/>"
        f"<box label={sky} xtl='0' ytl='0' xbr='64' ybr='16'/></image></annotations>"
    )


def coco_file(change=lambda counts: counts, name="a.png"):
    packed = coco.encode(np.asfortranarray(WANTED == 1).view(np.uint8))["counts"].decode()
    shapes = [
        [[0, 24, 64, 24, 64, 48, 0, 48]],
        {"size": [48, 64], "counts": change(packed)},
        {"size": [48, 64], "counts": change(runs((WANTED == 2).ravel("F")))},
    ]
    annotations = [
        {"image_id": 7, "category_id": 10 + i, "segmentation": shape, "area": int((i == WANTED).sum())}
        for i, shape in enumerate(shapes)
    ]
    categories = [{"id": 10 + i, "name": name} for i, name in enumerate(NAMES)]
    images = [{"id": 7, "file_name": name, "width": 64, "height": 48}]
    return {"images": images, "annotations": annotations[::-1], "categories": categories}


LABELMAP = "# label:color_rgb:parts:actions\nbackground:0,0,0::\n" + "".join(
    f"{name}:{','.join(map(str, colour))}::\n" for name, colour in zip(NAMES, COLOURS, strict=True)
)
RUGD = "0 void 0 0 0\n" + "".join(f"{i + 1} {name} {' '.join(map(str, COLOURS[i]))}\n" for i, name in enumerate(NAMES))
FLAT_GRASS = {"image_id": 7, "category_id": 10, "segmentation": [0, 24, 64, 24, 64, 48, 0, 48], "area": 1536}
BARE_BOX = {"image_id": 7, "category_id": 10, "segmentation": [], "bbox": [0, 0, 64, 24]}
YOLO = "".join(
    f"{label} " + " ".join(f"{x / 64} {y / 48}" for x, y in ((x0, y0), (x1, y0), (x1, y1), (x0, y1))) + "\n"
    for label, x0, y0, x1, y1 in BOXES[::-1]
)
OURS = {"classes.csv": TABLE, "train/images/a.png": PICTURE}
FORMATS = {
    "index": OURS | {"train/labels/a.png": IDS},
    "16 bits": OURS | {"train/labels/a.png": IDS.astype(np.uint16)},
    "grey as RGB": OURS | {"train/labels/a.png": np.dstack([IDS] * 3)},
    "palette": OURS | {"train/labels/a.png": paletted(IDS, np.arange(12) * 9)},
    "palette, renumbered": OURS | {"train/labels/a.png": paletted(3 - IDS, [*COLOURS[::-1], (0, 0, 0)])},
    "colours": OURS | {"train/labels/a.png": RGB},
    "a transparent layer": OURS
    | {"train/labels/a.png": np.dstack([RGB | 9 * (IDS == 0)[..., None].view("u1"), 200 * (IDS > 0).view("u1")])},
    "colours in three columns": {
        "classes.csv": "Name;R;G;B\n"
        + "".join(f"{n};{';'.join(map(str, c))}\n" for n, c in zip(NAMES, COLOURS, strict=True)),
        "Images/a.PNG": PICTURE,
        "Masks/a_mask.png": RGB,
    },
    "RUGD": {
        "RUGD_frames-with-annotations/creek/creek_1.png": PICTURE,
        "RUGD_annotations/creek/creek_1.png": RGB,
        "RUGD_annotations/RUGD_annotation-colormap.txt": RUGD,
    },
    "YCOR": {
        "train/iid000/rgb.jpg": PICTURE,
        "train/iid000/labels.png": np.where(IDS[..., None], RGB, 255).astype("u1"),
    },
    "LabelMe": {"a.png": PICTURE, "a.json": labelme(), "unlabelled.png": PICTURE},
    "LabelMe, from Windows": {"img/a.png": PICTURE, "json/a.json": labelme(imagePath="..\\img\\a.png")},
    "LabelMe, embedded": {"a.json": labelme(imageData=encoded(PICTURE))},
    "CVAT": {"annotations.xml": cvat(), "images/default/a.png": PICTURE},
    "VOC": {
        "labelmap.txt": LABELMAP,
        "JPEGImages/a.jpg": PICTURE,
        "JPEGImages/b.jpg": PICTURE,
        "SegmentationClass/a.png": RGB,
        "SegmentationObject/a.png": RGB[::-1],
        "Annotations/a.xml": "<annotation/>",
        "ImageSets/Segmentation/train.txt": "a\n",
    },
    "COCO": {
        "annotations/instances_train2017.json": coco_file(),
        "train2017/a.png": PICTURE,
        "val2017/a.png": PICTURE[::-1],
    },
    "COCO, a file for each split": {"train/_annotations.coco.json": coco_file(), "train/a.png": PICTURE},
    "COCO, beside its panoptic masks": {
        "annotations/instances_train.json": coco_file(),
        "annotations/panoptic_train.json": coco_file() | {"annotations": [{"image_id": 7, "segments_info": []}]},
        "annotations/panoptic_train/a.png": RGB[::-1],
        "images/a.png": PICTURE,
    },
    "COCO, as things and stuff": {
        "things_train.json": coco_file() | {"annotations": coco_file()["annotations"][:2]},
        "stuff_train.json": coco_file() | {"annotations": [FLAT_GRASS, BARE_BOX]},
        "a.png": PICTURE,
    },
    "LabelMe, embedded, with a namesake elsewhere": {
        "b/a.json": labelme(imageData=encoded(PICTURE)),
        "other/a.png": PICTURE[:40],
        "third/a.png": PICTURE[:40],
    },
    "LabelMe, renamed": {"b.json": labelme(), "b.png": PICTURE, "other/a.png": PICTURE[:40]},
    "LabelMe, beside a stray mask": {"a.png": PICTURE, "a.json": labelme(), "a_mask.png": IDS[::-1]},
    "arrays": OURS | {"train/labels/a.npy": IDS.astype(np.int64)},
    "a class at 255": {
        "classes.csv": TABLE.replace("3,sky", "255,sky"),
        "images/a.png": PICTURE,
        "labels/a.png": np.where(IDS == 3, 255, IDS).astype("u1"),
    },
    "void at 255": OURS | {"classes.csv": TABLE + "255,void\n", "train/labels/a.png": np.where(IDS, IDS, WANTED)},
    "VOC, with no colours": {
        "labelmap.txt": "background:::\n" + "".join(f"{name}:::\n" for name in NAMES),
        "JPEGImages/a.jpg": PICTURE,
        "SegmentationClass/a.png": np.uint8([(0, 0, 0), (128, 0, 0), (0, 128, 0), (128, 128, 0)])[IDS],
    },
    "Roboflow": {
        "train/a_jpg.rf.0a.jpg": PICTURE,
        "train/a_jpg.rf.0a_mask.png": IDS,
        "train/_classes.csv": "Pixel Value, Class\n0, background\n1, grass\n2, obstacle\n3, sky\n",
    },
    "mmsegmentation": {"classes.csv": TABLE, "img_dir/train/a.jpg": PICTURE, "ann_dir/train/a.png": IDS},
    "CamVid": {"classes.csv": TABLE, "train/a.png": PICTURE, "trainannot/a.png": IDS},
    "CamVid, in colours": {
        "class_dict.csv": "name,r,g,b\nVoid,0,0,0\ngrass,128,255,0\nobstacle,255,0,0\nsky,1,88,255\n",
        "train/a.png": PICTURE,
        "train_labels/a_L.png": RGB,
    },
    "YOLO": {"data.yaml": f"train: ../train/images\nnames: {NAMES}", "train/images/a.jpg": PICTURE}
    | {"train/labels/a.txt": YOLO},
    "YOLO, beside its pictures": {"classes.txt": "\n".join(NAMES), "a.jpg": PICTURE, "a.txt": YOLO},
}


def loaded(path, **more):
    dataset = checked_dataset(open_dataset(path, ["train"], for_checking=True, **more))
    ((frame, labels),) = map(dataset.read, dataset.samples)
    return dataset.table.names, frame, labels


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_labels(tmp_path, name, zipped):
    path = put(tmp_path / "export", FORMATS[name])
    names, _, labels = loaded(type(path)(shutil.make_archive(path, "zip", tmp_path, "export")) if zipped else path)
    assert names == NAMES
    np.testing.assert_array_equal(labels, WANTED)


@pytest.mark.parametrize(
    "files",
    [
        {"train.xml": cvat(), "val.xml": cvat(name="b.png"), "images/a.png": PICTURE, "images/b.png": PICTURE},
        {"json/a.json": labelme(), "json/b.json": labelme(imagePath="b.png")}
        | {"images/train/a.png": PICTURE, "images/val/b.png": PICTURE},
        {"classes.csv": TABLE, "splits/train.txt": "a\n", "splits/val.txt": "b\n"}
        | {f"{folder}/{name}.png": IDS for folder in ("images", "labels") for name in "ab"},
        {"data.yaml": f"train: images/x\nval: images/y\nnames: {NAMES}", "labels/x/a.txt": YOLO, "labels/y/b.txt": YOLO}
        | {"images/x/a.png": PICTURE, "images/y/b.png": PICTURE},
    ],
    ids=["a file for each", "folders of pictures", "lists", "YOLO"],
)
def test_splits_that_a_tool_wrote_are_kept(tmp_path, files):
    for split, name in (("train", "a"), ("valid", "b")):
        dataset = open_dataset(put(tmp_path, files), [split])
        assert dataset.is_split and [sample.image.stem for sample in dataset.samples] == [name]


def test_what_is_transparent_is_no_class_at_255(tmp_path):
    files = FORMATS["a class at 255"]
    layer = np.dstack([np.where(IDS, files["labels/a.png"], 255)] * 3 + [255 * (IDS > 0)]).astype("u1")
    np.testing.assert_array_equal(loaded(put(tmp_path, files | {"labels/a.png": layer}))[2], WANTED)


def test_a_class_table_gives_roles_and_merges_named_labels(tmp_path):
    put(tmp_path, FORMATS["CVAT"] | {"classes.csv": TABLE, "two.csv": "id,name,role\n1,Go,drivable\n2,stop\n3,stop\n"})
    names, _, labels = loaded(tmp_path, classes=tmp_path / "two.csv")
    assert names == ["Go", "stop"] and (labels == np.where(WANTED == 2, 1, WANTED)).all()


def test_named_labels_take_no_stray_table_from_above(tmp_path):
    put(tmp_path, {"classes.csv": "id,name\n1,other\n2,project\n"})
    assert loaded(put(tmp_path / "picked", FORMATS["LabelMe"]))[0] == NAMES


def test_labels_exported_without_their_pictures_find_them(tmp_path):
    put(tmp_path, {"labels/annotations.xml": cvat(), "frames/a.png": PICTURE})
    with pytest.raises(UnderfootError, match="--images"):
        loaded(tmp_path / "labels")
    assert (loaded(tmp_path / "labels/annotations.xml", images=tmp_path / "frames")[2] == WANTED).all()


@pytest.mark.parametrize("tool_turned_it", [False, True])
def test_labels_line_up_with_a_photo_that_exif_turns(tmp_path, tool_turned_it):
    exif = Image.Exif()
    exif[0x0112] = 6
    put(tmp_path, {"classes.csv": TABLE, "labels/a.png": IDS if tool_turned_it else np.rot90(IDS)})
    (tmp_path / "images").mkdir()
    Image.fromarray(np.rot90(RGB)).save(tmp_path / "images/a.jpg", exif=exif)
    _, frame, labels = loaded(tmp_path)
    assert (labels == WANTED).all() and frame[labels == 1, 2].mean() > 200


def test_a_stroke_labels_only_its_own_pixels(tmp_path):
    strokes = [
        {"label": NAMES[i], "shape_type": "linestrip", "points": [[5, y], [50, y]]} for i, y in enumerate((10, 35))
    ]
    labels = loaded(put(tmp_path, {"a.png": PICTURE, "a.json": labelme(shapes=strokes)}))[2]
    assert labels[[10, 22, 35], 20].tolist() == [0, 255, 1] and (labels == 0).sum() == 460


@given(st.integers(0, 2**32), st.floats(0.001, 0.999))
def test_packed_runs_unpack_as_cocos_own_library_packs_them(seed, density):
    mask = np.random.default_rng(seed).random((90, 70)) < density
    assert _unpacked(coco.encode(np.asfortranarray(mask).view(np.uint8))["counts"].decode()) == runs(mask.ravel("F"))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"annotations.xml": cvat("0, 119")}, "a.png: a shape of obstacle .* 119 pixels, not 120"),
        ({"c.json": coco_file(lambda counts: counts[:-1] if isinstance(counts, list) else counts)}, "runs add up"),
        ({"c.json": coco_file(lambda counts: counts + "9" if isinstance(counts, str) else counts)}, "runs add up"),
        ({"c.json": coco_file(name="../outside.png")}, "inside the dataset"),
        ({"annotations.xml": cvat(name="../outside.png")}, "inside the dataset"),
        ({"b.json": labelme(imagePath="../outside.png")}, "inside the dataset"),
        ({"a.json": json.dumps(labelme())[:200]}, "truncated"),
        ({"a.json": labelme(shapes=[{"label": "a", "points": [[0, 0], [1e12, 0], [0, 5]]}])}, "far outside"),
        ({"a.json": labelme(imageWidth=10**6)}, "8192"),
        ({"annotations.xml": "<!DOCTYPE a [<!ENTITY e 'x'>]>" + cvat()}, "damaged"),
        ({"annotations.xml": "<annotations><track/></annotations>"}, "CVAT for images"),
        ({"a.json": labelme(), "annotations.xml": cvat()}, "one kind"),
        ({"a.json": labelme(["grass", "rock", "sky"]), "classes.csv": TABLE}, "found rock"),
        ({}, "LabelMe or COCO"),
        ({"a.json": labelme(), "a copy.json": labelme()}, "both .* label it"),
        ({"b.json": labelme(), "b.png": PICTURE}, "its picture may be"),
        (OURS | {"train/images/a.jpg": PICTURE, "train/labels/a.png": IDS}, "its picture may be"),
        (OURS | {"train/labels/a_gt.png": IDS, "train/labels/a_seg.png": IDS}, "its label may be"),
        ({"a_mask.png": IDS.clip(0, 1), "_classes.csv": "id,name\n0,background\n1,trail"}, "background was left out"),
        ({"a_mask.png": IDS}, "data/classes.csv: no such file"),
        ({"a.txt": "0 .5 .5 .2 .2", "classes.txt": "trail"}, "YOLO's boxes"),
        ({"a.txt": "0 5 5 20 5 20 20", "classes.txt": "trail"}, "a.txt, line 1"),
        ({"a.txt": YOLO, "classes.txt": "trail"}, "one of the 1 classes"),
        ({"labels/a.txt": YOLO}, "data.yaml"),
        ({"gtFine/a_gtFine_labelIds.png": IDS}, "Cityscapes"),
        ({"tasks.json": [{"annotations": [{"result": [{"type": "polygonlabels"}]}]}]}, "Label Studio"),
        ({"a.xml": "<annotation><object><name>a</name><bndbox></bndbox></object></annotation>"}, "VOC's boxes"),
    ],
)
def test_bad_labels_are_refused_with_their_cause(tmp_path, files, message):
    put(tmp_path, {"outside.png": PICTURE, "data/a.png": PICTURE})
    with pytest.raises(UnderfootError, match=message):
        loaded(put(tmp_path / "data", files))


@pytest.mark.parametrize("name", ["../escaped.png", "..\\escaped.png", "/tmp/escaped.png", "C:\\escaped.png"])
def test_a_path_that_leaves_its_archive_is_refused(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(name, "")
    with pytest.raises(UnderfootError, match="leaves the archive"):
        loaded(tmp_path / "a.zip")


def test_a_class_named_like_a_formula_or_a_tag_stays_text(underfoot, tmp_path):
    names = ["=SUM(A1) $\\frac$", "<script>alert(1)</script>", "sky"]
    put(tmp_path / "d", {"annotations.xml": cvat(names=names), "a.png": PICTURE})
    underfoot("train", tmp_path / "d", "--method", "cells-mlp", "--views", 8, "-o", tmp_path / "m.onnx")
    assert names[1] in underfoot("evaluate", tmp_path / "m.onnx", tmp_path / "d", "--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "<script" not in page and "&lt;script&gt;" in page
    write_class_table(tmp_path / "c.csv", {i: TerrainClass(name, "#000000") for i, name in enumerate(names)})
    assert "0,'=SUM" in (tmp_path / "c.csv").read_text() and read_class_table(tmp_path / "c.csv").names == names


def test_all_problems_are_listed_at_once(underfoot, tmp_path):
    files = {f"train/images/{name}.png": np.roll(PICTURE, ord(name)) for name in "abcd"}
    files |= {"train/labels/a.png": IDS, "train/labels/b.png": IDS[:40], "train/labels/c.png": RGB + 3}
    files |= {
        "valid/images/e.png": files["train/images/a.png"],
        "valid/labels/e.png": IDS,
        "classes.csv": TABLE,
    }
    said = underfoot.fails("train", put(tmp_path, files), "-o", tmp_path / "m.onnx")
    for words in ("4 problems", "d.png: it has no label", "found 64x40", "#030303", "in the valid split"):
        assert words in said
