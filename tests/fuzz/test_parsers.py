"""Sound files, changed at random for ten minutes a parser. Each must load or be refused, within limits."""

import os
import random
import re
import resource
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from underfoot import Mounting, UnderfootError, open_source
from underfoot.ros.cdr import decoded
from underfoot.ros.images import pixels_of
from underfoot_export.data.opening import open_dataset

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("export", "runtime")]
import test_bags as bags
import test_calibration as calibration
import test_video as video
from test_formats import FORMATS, PICTURE, put

SECONDS = float(os.environ.get("FUZZ_S", 600))
MOST_S = 10  # for one input
MOST_BYTES = 2 << 30
TOKEN = re.compile(rb"[-\d.]+|\w+|\"[^\"]*\"|\[[^][]*\]|\{[^{}]*\}|.", re.DOTALL)
ODD = [
    *b"0 -1 255 256 8192 99999999999999999999 1e308 nan -inf 0.5 null true [] {} [[]] [1] '' \"\" : , ; & *a".split(),
    *(b"\n", b" ", b"\0", b"\xff", "²".encode(), b"9" * 5000, b"[" * 5000, b"a," * 3000, b" " * 5000),
]
VOC = (
    "<annotation><filename>a.png</filename><object><name>grass</name><polygon><x1>1</x1><y1>1</y1><x2>30</x2><y2>1</y2>"
    "<x3>9</x3><y3>30</y3></polygon></object><object><name>sky</name><polygon><pt><x>1</x><y>1</y></pt></polygon>"
    "</object></annotation>"
)
DATASETS = {
    "COCO": [FORMATS["COCO"], FORMATS["COCO, as things and stuff"]],
    "LabelMe": [FORMATS["LabelMe"], FORMATS["LabelMe, renamed"]],
    "XML": [FORMATS["CVAT"], {"a.xml": VOC, "a.png": PICTURE}],
    "YOLO": [FORMATS["YOLO"], FORMATS["YOLO, beside its pictures"]],
    "tables": [
        FORMATS[name] for name in ("index", "colours in three columns", "RUGD", "VOC", "Roboflow", "CamVid, in colours")
    ],
}


def changed(data, rng):
    for _ in range(rng.choice((1, 1, 2, 4))):
        start, end = rng.choice([token.span() for token in TOKEN.finditer(data[:9000])] or [(0, 0)])
        if rng.random() < 0.3:  # a part of a list, or of a string
            start = rng.randrange(start, end + 1)
            end = min(start + rng.randrange(9), len(data))
        other = rng.randrange(len(data) + 1)
        new = rng.choice((rng.choice(ODD), rng.choice(ODD), b"", rng.randbytes(1), data[other : other + 20]))
        data = data[:start] + new + data[end:]
    return data


def hang(*_):
    pytest.fail("it hangs")


def fuzz(seeds, load):
    """`load` takes the key of one of the `seeds`, and its bytes."""
    rng = random.Random(0)
    signal.signal(signal.SIGALRM, hang)
    end = time.monotonic() + SECONDS
    tried = loaded = 0
    while time.monotonic() < end:
        key = rng.choice(list(seeds))
        data = changed(seeds[key], rng)
        tried += 1
        signal.alarm(MOST_S)
        try:
            with suppress(UnderfootError):
                load(key, data)
                loaded += 1
        except BaseException:
            print(key, data[:2000])
            raise
        finally:
            signal.alarm(0)
    print(f"{tried} tried, {loaded} loaded", file=sys.stderr)
    assert 0 < loaded < tried and 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < MOST_BYTES


@pytest.mark.parametrize("parser", DATASETS)
def test_labels(tmp_path, parser):
    roots = [put(tmp_path / str(number), files) for number, files in enumerate(DATASETS[parser])]
    texts = [
        (root, path) for root in roots for path in root.rglob("*.*") if path.suffix not in (".png", ".PNG", ".jpg")
    ]
    seeds = {(root, path): path.read_bytes() for root, path in texts}

    def load(key, data):
        root, path = key
        path.write_bytes(data)
        try:
            dataset = open_dataset(root, ["train"])
            for sample in dataset.samples:
                dataset.labels(sample, PICTURE.shape[:2])
        finally:
            path.write_bytes(seeds[key])

    fuzz(seeds, load)


def test_calibrations(tmp_path):
    def load(_, data):
        (tmp_path / "lens").write_bytes(data)
        Mounting(calibration=tmp_path / "lens")

    xml = "<s><k><data>500 0 320 0 500 240 0 0 1</data></k><d>0 0 0 0 0</d><width>640</width><height>480</height></s>"
    texts = calibration.KALIBR, calibration.INI, calibration.INFO.format("plumb_bob", [0.1] * 5), xml
    fuzz(dict(enumerate(text.encode() for text in texts)), load)


def test_image_messages():
    sent = {name: bags.message(bags.ROS2, name, data) for name, data in bags.ENCODINGS.items()}
    seeds = {name: bytes(bags.ROS2.serialize_cdr(message, message.__msgtype__)) for name, message in sent.items()}
    # Only their starts are changed, since the rest is pixels.
    starts = {name: data[:120] for name, data in seeds.items()}
    fuzz(starts, lambda name, start: pixels_of(decoded(start + seeds[name][120:], sent[name].__msgtype__)))


def test_frame_files(tmp_path):
    """Libraries parse these, so this tries what is made of their answers."""
    tifffile.imwrite(tmp_path / "a.tif", PICTURE, compression="lzw")
    tifffile.imwrite(tmp_path / "b.tif", np.float32([PICTURE[..., 0] / 7] * 2), photometric="minisblack")
    np.save(tmp_path / "c.npy", PICTURE)
    for name, mode in {"d.tif": "P", "e.png": "RGBA", "f.jpg": "RGB", "g.webp": "RGB"}.items():
        Image.fromarray(PICTURE).convert(mode).save(tmp_path / name)
    for name in ("h.mp4", "i.mkv", "j.avi"):
        video.write(tmp_path / name, ticks=range(4))

    def load(path, data):
        path.write_bytes(data)
        for _ in open_source(path).frames():
            pass

    fuzz({path: path.read_bytes() for path in sorted(tmp_path.iterdir())}, load)
