import pytest

from underfoot import Mounting, UnderfootError

KALIBR = """cam0:
  camera_model: pinhole
  intrinsics: [500, 510, 320, 240]
  resolution: [640, 480]
  distortion_model: radtan
  distortion_coeffs: [-0.2, 0.05, 0, 0.01]
"""
INI = """# oST version 5.0 parameters

[image]

width
640

height
480

[narrow_stereo]

camera matrix
500 0 320
0 510 240
0 0 1

distortion
-0.2 0.05 0 0.01 0

rectification
1 0 0
0 1 0
0 0 1
"""
INFO = "height: 480\nwidth: 640\nk: [500, 0, 320, 0, 510, 240, 0, 0, 1]\ndistortion_model: {}\nd: {}\n"


def lens_in(tmp_path, text):
    (tmp_path / "lens.txt").write_bytes(text.encode())
    return Mounting(calibration=tmp_path / "lens.txt").lens


@pytest.mark.parametrize(
    ("text", "fisheye", "distortion"),
    [
        (KALIBR, False, [-0.2, 0.05, 0, 0.01]),
        (KALIBR.replace("radtan", "equidistant"), True, [-0.2, 0.05, 0, 0.01]),
        (INI, False, [-0.2, 0.05, 0, 0.01, 0]),
        (INI.replace("\n", " \r\n"), False, [-0.2, 0.05, 0, 0.01, 0]),
        (INFO.format("equidistant", [0.1, 0.2, 0.3, 0, 0]), True, [0.1, 0.2, 0.3, 0]),
        (INFO.format("plumb_bob", [0.1, 0.2, 0.3, 0.4, 0.5, 0]), False, [0.1, 0.2, 0.3, 0.4, 0.5]),
        (INFO.format("plumb_bob", []), False, [0, 0, 0, 0]),
        (INFO.format("''", []), False, [0, 0, 0, 0]),
    ],
)
def test_each_tools_file_gives_its_lens(tmp_path, text, fisheye, distortion):
    lens = lens_in(tmp_path, text)
    assert lens.matrix.tolist() == [[500, 0, 320], [0, 510, 240], [0, 0, 1]] and lens.size == (640, 480)
    assert (lens.fisheye, lens.distortion.tolist()) == (fisheye, distortion)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (KALIBR + KALIBR.replace("cam0", "cam1"), "2 cameras"),
        (INI + INI, "2 cameras"),
        ("k: " + "[" * 5000, "nested"),
        (KALIBR.replace("pinhole", "omni"), "omni"),
        (KALIBR.replace("radtan", "fov"), "fov"),
        (INFO.format("equidistant", [0.1] * 5), "at most 4 coefficients for a fisheye lens, found 5"),
    ],
)
def test_what_cannot_be_one_known_lens_is_named(tmp_path, text, message):
    with pytest.raises(UnderfootError, match=message):
        lens_in(tmp_path, text)
