import cv2
import numpy as np
import pytest
import tifffile

from underfoot import Labeler, Loop, UnderfootError, open_source
from underfoot.images.reading import read_frame
from underfoot.model.intake import Intake, Stretch
from underfoot.sources.memory import Frames


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("name", ["a.png", "a.tiff", "a.jpg", "a.raw", "a"])
@pytest.mark.parametrize("encoding", [".png", ".tiff"])
def test_files_are_read_by_content_and_not_by_name(tmp_path, rng, dtype, name, encoding):
    pixels = rng.integers(0, np.iinfo(dtype).max, (40, 50), dtype)
    (tmp_path / name).write_bytes(cv2.imencode(encoding, pixels)[1])
    for source in (tmp_path, tmp_path / name):
        (frame,) = open_source(source).frames()
        assert frame.pixels.dtype == dtype
        np.testing.assert_array_equal(frame.pixels, pixels)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("how", [{}, {"compression": "lzw"}, {"planarconfig": "separate"}, {"byteorder": ">"}], ids=str)
def test_a_band_tagged_as_alpha_is_read_unchanged(tmp_path, rng, dtype, how):
    bands = rng.integers(0, np.iinfo(dtype).max, (40, 50, 4), dtype)
    stored = np.moveaxis(bands, 2, 0) if "planarconfig" in how else bands
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", extrasamples=["unassalpha"], **how)
    for band in (1, 4):
        np.testing.assert_array_equal(read_frame(tmp_path / "a.tif", band), bands[..., band - 1])
    np.testing.assert_array_equal(read_frame(tmp_path / "a.tif"), bands[..., 2::-1] >> 8 * (dtype == np.uint16))
    with pytest.raises(UnderfootError, match="only 4"):
        read_frame(tmp_path / "a.tif", 5)


@pytest.mark.parametrize(("dtype", "shift"), [(np.uint8, 0), (np.uint16, 8)])
def test_colours_stored_plane_by_plane_are_read_right(tmp_path, rng, dtype, shift):
    planes = rng.integers(0, np.iinfo(dtype).max, (3, 40, 50), dtype)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate")
    np.testing.assert_array_equal(read_frame(tmp_path / "a.tif"), np.dstack(planes[::-1]) >> shift)


def test_files_that_cannot_be_one_frame_say_why(tmp_path):
    tifffile.imwrite(tmp_path / "bands.tif", np.zeros((6, 40, 50), np.uint16), photometric="minisblack")
    tifffile.imwrite(tmp_path / "degrees.tif", np.full((40, 50), np.nan, np.float32))
    (tmp_path / "cut.tif").write_bytes((tmp_path / "degrees.tif").read_bytes()[:2000])
    np.save(tmp_path / "objects.npy", np.array([{}]))
    for name, message in {
        "bands.tif": "--band",
        "degrees.tif": "float32",
        "cut.tif": "truncated",
        "objects.npy": "numpy.save",
    }.items():
        with pytest.raises(UnderfootError, match=f"{name}.*{message}"):
            read_frame(tmp_path / name)


@pytest.mark.parametrize(("shape", "count"), [((3, 40, 50), 3), ((40, 50), 1), ((2, 40, 50, 1), 2)])
@pytest.mark.parametrize("dtype", ["<u2", ">u2", "<i4"])
def test_a_stack_is_a_sequence_of_frames(tmp_path, rng, shape, count, dtype):
    stack = rng.integers(0, 9000, shape).astype(dtype)
    np.save(tmp_path / "a.npy", stack)
    frames = [frame.pixels for frame in open_source(tmp_path / "a.npy").frames()]
    assert frames[0].dtype == np.uint16
    np.testing.assert_array_equal(frames, stack.reshape(count, 40, 50))


def test_the_range_runs_between_percentiles_whatever_single_pixels_do(rng):
    counts = rng.integers(7000, 7800, (80, 100)).astype(np.uint16)
    counts[0, :2] = 0, 65535
    low, high = np.percentile(counts, (1, 99))
    assert np.abs(Intake("thermal")(counts)[..., 0] - np.clip((counts - low) * 255 / (high - low), 0, 255)).max() < 1.1


def test_an_offset_changes_no_label(thermal_model, thermal_frame):
    labeler = Labeler(thermal_model)
    labels = labeler(thermal_frame).labels
    assert len(np.unique(labels)) >= 3
    assert (labeler(np.minimum(thermal_frame, 60_000) + 500).labels != labels).mean() < 0.001


def test_the_loop_steadies_the_range_but_follows_a_shift_at_once(thermal_model, thermal_frame):
    frame = np.minimum(thermal_frame, 60_000)
    warmed = frame.copy()
    warmed[:40, :60] = np.percentile(frame, 99) + 600
    first, second, shifted = (report.span for report in Loop(Frames([frame, warmed, frame + 2000]), thermal_model))
    assert 0 < second[1] - first[1] < 100
    assert shifted == (first[0] + 2000, first[1] + 2000)


def test_a_radiometric_model_keeps_its_range_in_degrees(underfoot, flight, thermal_frame, tmp_path):
    underfoot(
        "train", flight, "--method", "texton-bayes", "--textons", 50, "--range-celsius", 0, 51, "-o", tmp_path / "m"
    )
    labeler = Labeler(tmp_path / "m")
    assert (labeler.intake(np.full((40, 40), 29315, np.uint16)) == 100).all()  # 20 C
    for frame, message in ((thermal_frame - 22_000, "radiometric output"), (np.uint8(thermal_frame), "16-bit")):
        with pytest.raises(UnderfootError, match=message):
            labeler(frame)


def test_kinds_of_input(underfoot, thermal_model, thermal_frame, scene, tmp_path):
    eight_bit = Intake("thermal")(thermal_frame)[..., 0]
    thermal = Labeler(thermal_model, input="thermal")
    for footage in (eight_bit, cv2.cvtColor(eight_bit, cv2.COLOR_GRAY2BGR)):
        assert (thermal(footage).labels == thermal(thermal_frame).labels).mean() > 0.98
    with pytest.raises(UnderfootError, match="offroad"):
        thermal(scene[0])
    with pytest.raises(UnderfootError, match="--input nir"):
        Labeler("offroad-mono", input="nir")
    assert "underfoot train --input thermal" in underfoot.fails("run", "sim:flight", "--out", tmp_path)
    twelve_bit = cv2.cvtColor(scene[0], cv2.COLOR_BGR2GRAY).astype(np.uint16) * 16
    mono = Labeler("offroad-mono", input="grey")
    assert (mono(twelve_bit).labels == mono(scene[0]).labels).mean() > 0.97


def test_headroom_keeps_a_person_brighter_than_the_warmest_ground():
    counts = np.tile(np.linspace(29_000, 29_200, 200), (200, 1)).astype(np.uint16)
    counts[100:104, 100:104] = 30_000
    plain, roomy = (Intake("thermal", Stretch(headroom=headroom))(counts)[..., 0] for headroom in (0, 1))
    assert plain[0, -1] == plain[101, 101] == roomy[101, 101] == 255
    assert int(roomy[0, -1]) == pytest.approx(128, abs=4)
