import io
import struct
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from underfoot import UnderfootError
from underfoot.images import writing
from underfoot.images.drawing import tinted, viewable
from underfoot.images.pictures import decode_frame
from underfoot.images.reading import list_images, read_frame
from underfoot.model.intake import Intake

ORIENTATION = 274  # the EXIF tag


def encoded(pixels, form, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, form, **options)
    return file.getvalue()


@pytest.fixture
def picture(rng):
    return rng.integers(0, 256, (40, 50, 3), np.uint8)


@pytest.mark.parametrize(
    ("form", "options"),
    [
        ("JPEG", {}),
        ("JPEG", {"progressive": True}),
        ("JPEG", {"icc_profile": bytes(300_000)}),
        ("PNG", {}),
        ("BMP", {}),
        ("WEBP", {}),
    ],
    ids=["baseline", "progressive", "long header", "png", "bmp", "webp"],
)
def test_a_file_gives_the_decoders_pixels_or_an_error(tmp_path, picture, form, options):
    data = np.frombuffer(encoded(picture, form, **options), np.uint8)
    path = tmp_path / "a.jpg"
    data.tofile(path)
    np.testing.assert_array_equal(read_frame(path), cv2.imdecode(data, cv2.IMREAD_COLOR))
    np.testing.assert_array_equal(decode_frame(data.tobytes()), read_frame(path))
    for length in (0, 3, 20, 200, len(data) - 300):
        data[:length].tofile(path)
        with pytest.raises(UnderfootError, match=r"a\.jpg.*[Tt]runcated"):
            read_frame(path)


def test_a_photo_is_turned_by_its_tag_and_sized_by_itself_not_its_thumbnail(tmp_path, picture):
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    data = encoded(picture, "JPEG", exif=exif.tobytes() + encoded(picture[:8, :8], "JPEG"))
    (tmp_path / "a.jpg").write_bytes(data)
    assert read_frame(tmp_path / "a.jpg").shape == (50, 40, 3)


@pytest.mark.parametrize("padding", [b"", b"\xff"], ids=["plain", "padded marker"])
def test_a_huge_size_is_refused_before_decoding(tmp_path, picture, monkeypatch, padding):
    monkeypatch.delattr(cv2, "imdecode")
    jpeg = encoded(picture, "JPEG").replace(struct.pack(">HH", 40, 50), struct.pack(">HH", 40, 9000), 1)
    jpeg = jpeg.replace(b"\xff\xc0", padding + b"\xff\xc0", 1)
    for data in (jpeg, encoded(np.zeros((40, 9000), np.uint8), "PNG")):
        (tmp_path / "a.jpg").write_bytes(data)
        with pytest.raises(UnderfootError, match="9000x40"):
            read_frame(tmp_path / "a.jpg")
        with pytest.raises(UnderfootError, match="9000x40"):
            decode_frame(data)


def test_a_folder_is_listed_in_natural_order(tmp_path):
    for name in ("f10.JPG", "F2.png", "f2.jpg", "._f1.jpg", "notes.txt", "1.npy"):
        (tmp_path / name).touch()
    assert [path.name for path in list_images(tmp_path)] == ["1.npy", "f2.jpg", "F2.png", "f10.JPG"]


def test_a_label_map_is_a_palette_png_of_its_labels(tmp_path, rng):
    labels = rng.choice(np.uint8([0, 1, 63, 255]), (33, 94))[:, ::2]
    colours = rng.integers(0, 256, (256, 3), np.uint8)
    writing.write_labels(tmp_path / "a.png", labels, colours)
    with Image.open(tmp_path / "a.png") as image:
        assert image.mode == "P"
        np.testing.assert_array_equal(image, labels)
    np.testing.assert_array_equal(cv2.imread(str(tmp_path / "a.png"))[..., ::-1], colours[labels])
    (tmp_path / "taken.png").mkdir()
    with pytest.raises(UnderfootError, match="cannot write"):
        writing.write_labels(tmp_path / "taken.png", labels, colours)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.png", "taken.png"]


def test_counts_are_shown_as_the_model_sees_them(rng):
    counts = rng.integers(29_000, 30_000, (80, 100, 1)).astype(np.uint16)
    counts[0, :2, 0] = 0, 65535
    for span in (None, (29_300.0, 29_400.5)):
        levels = Intake("thermal")(counts, span)[..., 0]
        assert np.abs(viewable(counts, span).astype(int) - levels).max() <= 1


def test_labels_of_any_size_tint_a_grey_picture_in_place():
    colours = np.zeros((256, 3), np.uint8)
    colours[1] = 200, 0, 0
    canvas = np.zeros((6, 10, 3), np.uint8)
    tinted(np.full((4, 8), 100, np.uint8), np.uint8([[1, 255]]), colours, opacity=0.25, out=canvas[1:5, :8])
    assert (canvas[1:5, :4] == (75, 75, 125)).all()
    assert (canvas[1:5, 4:8] == 75).all()


def test_reading_writing_and_drawing_load_no_heavy_library(tmp_path, picture):
    (tmp_path / "a.jpg").write_bytes(encoded(picture, "JPEG"))
    program = (
        "import sys\n"
        "from underfoot.images import drawing, labelme, reading, writing\n"
        "from underfoot.camera import lens\n"
        "reading.read_frame(sys.argv[1])\n"
        "print(sorted({'av', 'numba', 'pillow_heif', 'tifffile', 'yaml'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path / "a.jpg"], text=True) == "[]\n"
