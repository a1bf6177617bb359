"""One picture, in each form that cameras and editors save it."""

import io
import sys

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageOps

from underfoot import Labeler, Loop, UnderfootError, load_config, open_source
from underfoot.frames import apparent_kind
from underfoot.images.reading import read_frame
from underfoot.model.intake import Intake, Radiometric

RGB = np.uint8([[(120, 170, 240), (60, 140, 50)], [(150, 110, 80), (0, 0, 0)]]).repeat(32, 0).repeat(48, 1)
GREY = RGB[..., 1]
CELSIUS = np.linspace(-10.5, 39.5, RGB[..., 0].size, dtype=np.float32).reshape(GREY.shape)
NEWEST = pytest.mark.skipif(sys.version_info < (3, 11), reason="the libraries for this Python lack that form")
pillow_heif.register_heif_opener()


def gap(frame, wanted):
    assert frame.shape == wanted.shape
    return np.abs(frame.astype(int) - wanted).mean()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("suffix", "mode"),
    [
        *((suffix, "RGB") for suffix in ("jpg", "png", "webp", "avif", "heic", "tif")),
        *(("tif", mode) for mode in ("RGBA", "CMYK", "P")),
        ("png", "RGBA"),
    ],
)
def test_every_orientation_is_shown_as_pillow_shows_it(tmp_path, suffix, mode, orientation):
    picture = Image.fromarray(RGB).convert(mode, palette=Image.Palette.ADAPTIVE)
    picture.getexif()[274] = orientation
    wanted = np.array(ImageOps.exif_transpose(picture).convert("RGB"))
    picture.save(tmp_path / f"a.{suffix}", exif=picture.getexif().tobytes())
    assert gap(read_frame(tmp_path / f"a.{suffix}"), wanted[..., ::-1]) < 3
    assert gap(read_frame(tmp_path / f"a.{suffix}", band=1), wanted[..., 0]) < 3


@pytest.mark.parametrize("compression", [None, "lzw", "zlib", "zstd", "packbits", "lzma", "jpeg", "webp", "jpeg2000"])
@pytest.mark.parametrize("layout", [{}, {"tile": (32, 32)}])
def test_every_compression_of_tiff(tmp_path, compression, layout):
    tifffile.imwrite(tmp_path / "a.tif", RGB, compression=compression, **layout)
    assert gap(read_frame(tmp_path / "a.tif"), RGB[..., ::-1]) < 2


@pytest.mark.parametrize("mode", ["CMYK", pytest.param("YCbCr", marks=NEWEST), "LAB", "P"])
def test_every_colour_model_of_tiff(tmp_path, mode):
    Image.fromarray(RGB).convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / "a.tif")
    assert gap(read_frame(tmp_path / "a.tif"), RGB[..., ::-1]) < 2


@pytest.mark.parametrize(
    ("stored", "how", "wanted"),
    [
        (~GREY, {"photometric": "miniswhite"}, GREY),
        (~GREY.astype("u2"), {"photometric": "miniswhite"}, GREY.astype("u2")),
        (GREY > 130, {"photometric": "minisblack"}, np.uint8(255) * (GREY > 130)),
        pytest.param(GREY.astype("u2") << 4, {"bitspersample": 12}, GREY.astype("u2") << 4, marks=NEWEST),
        (np.dstack([GREY, ~GREY]), {"photometric": "minisblack", "extrasamples": ["unassalpha"]}, GREY),
        (RGB / np.float32(240), {"photometric": "rgb"}, np.uint8(RGB[..., ::-1] / 240 * 255.99)),
    ],
    ids=["white at 0", "white at 0 of 16 bits", "1 bit", "12 bits", "alpha", "float colour"],
)
def test_every_depth_of_tiff(tmp_path, stored, how, wanted):
    tifffile.imwrite(tmp_path / "a.tif", stored, **how)
    frame = read_frame(tmp_path / "a.tif")
    assert frame.dtype == wanted.dtype and gap(frame, wanted) < 0.5


@pytest.mark.parametrize("suffix", ["png", "tif", "ppm"])
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_deep_colour_uses_its_own_range_and_equal_channels_are_counts(tmp_path, suffix, bits):
    cv2.imwrite(str(path := tmp_path / f"a.{suffix}"), RGB.astype("u2") << (bits - 8))
    np.testing.assert_array_equal(read_frame(path), RGB)
    cv2.imwrite(str(path), np.dstack([counts := GREY + np.uint16(29_000)] * 3))
    np.testing.assert_array_equal(read_frame(path), counts)


def test_a_folder_loses_no_picture_without_a_word(tmp_path, caplog):
    for name, form in {
        "a.jfif": "JPEG",
        "b.avif": "AVIF",
        "c.jp2": "JPEG2000",
        "d.HEIC": "HEIF",
        "e.pcx": "PCX",
    }.items():
        Image.fromarray(RGB).save(tmp_path / name, form, tile_size=32 if form == "HEIF" else None)
    tifffile.imwrite(tmp_path / "f.tif", np.array([GREY] * 2), photometric="minisblack")
    Image.fromarray(RGB).save(tmp_path / "g.webp", append_images=[Image.fromarray(~RGB)], save_all=True)
    *frames, stack, animation = open_source(tmp_path).frames()
    assert len(frames) == 4 and all(gap(frame.pixels, RGB[..., ::-1]) < 3 for frame in frames)
    assert "e.pcx" in caplog.text and "stack of 2" in stack.problem and "animation" in animation.problem


@pytest.mark.parametrize("stored", [CELSIUS, CELSIUS + 273.15, CELSIUS.astype("i2")], ids=["C", "K", "whole C"])
def test_degrees_are_what_a_radiometric_model_takes(tmp_path, stored):
    tifffile.imwrite(tmp_path / "a.tif", stored)
    levels = Intake("thermal", Radiometric(-11, 40))(read_frame(tmp_path / "a.tif"))[..., 0]
    assert gap(levels, np.rint((CELSIUS + 11) * 5)) < (3 if stored.dtype == "i2" else 0.1)


@pytest.mark.parametrize("gap_value", [np.nan, -9999, -3.4e38])
def test_a_maps_gaps_take_none_of_the_range(tmp_path, gap_value):
    tifffile.imwrite(tmp_path / "a.tif", np.where(GREY, CELSIUS, np.float32(gap_value)))
    assert read_frame(tmp_path / "a.tif").min() == 26_265


def test_signed_values_of_no_known_unit_keep_their_contrast_but_are_no_temperatures(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", (10 * CELSIUS).astype("i2"))
    frame = read_frame(tmp_path / "a.tif")
    assert np.ptp(frame) == 500
    with pytest.raises(UnderfootError, match="expected temperatures"):
        Intake("thermal", Radiometric(0, 50))(frame)


def test_many_pages_are_a_sequence_or_else_bands(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for number in range(3):
            file.write(CELSIUS + number)
            file.write(GREY[::2, ::2], subfiletype=1)  # a thumbnail
    assert [frame.pixels[0, 0] for frame in open_source(tmp_path / "a.tif").frames()] == [26_265, 26_365, 26_465]
    assert [frame.pixels[0, 0] for frame in open_source(tmp_path / "a.tif", band=2).frames()] == [26_365]


def test_a_radiometric_jpeg_says_that_only_its_preview_was_read(tmp_path, caplog):
    Image.fromarray(GREY).save(file := io.BytesIO(), "JPEG")
    (tmp_path / "a.jpg").write_bytes(file.getvalue()[:2] + b"\xff\xe1\0\x0eFLIR\0\1\0\0FFF\0" + file.getvalue()[2:])
    assert gap(read_frame(tmp_path / "a.jpg"), GREY) < 2 and "only its preview" in caplog.text


def test_a_crosshair_is_no_colour_and_false_colour_is_refused_by_name(thermal_model, thermal_frame, scene):
    labeler = Labeler(thermal_model)
    levels = Intake("thermal")(thermal_frame)
    marked = levels.repeat(3, 2)
    cv2.drawMarker(marked, (marked.shape[1] // 2, len(marked) // 2), (0, 255, 0), markerSize=2000)
    assert apparent_kind(marked) == "grey" and apparent_kind(scene[0]) == "colour"
    assert (labeler(marked).labels == labeler(levels).labels).mean() > 0.9
    with pytest.raises(UnderfootError, match="false colour") as error:
        labeler(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO))
    assert "--band" not in str(error.value)


def test_black_hot_frames_get_the_labels_of_white_hot_ones_also_in_a_replay(thermal_model, thermal_frame, tmp_path):
    np.save(tmp_path / "a.npy", ~thermal_frame)
    settings = {"source.black_hot": True, "output.own_process": False}
    recorded = settings | {"record.file": str(tmp_path / "a.mcap"), "record.raw": True}
    for name, values in (("a.npy", recorded), ("a.mcap", settings), ("a.mcap", {})):
        (report,) = Loop(str(tmp_path / name), thermal_model, config=load_config(None, values))
        assert (report.result.labels == Labeler(thermal_model)(thermal_frame).labels).mean() > 0.99
