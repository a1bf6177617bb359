import pytest

from underfoot.system.address import Address, beside, is_path


@pytest.mark.parametrize(
    ("text", "scheme", "rest"),
    [
        ("SIM:flight", "sim", "flight"),
        ("picamera2:", "picamera2", ""),
        ("replay:a:b.mp4", "replay", "a:b.mp4"),
        ("C:\\frames", "", "C:\\frames"),
        ("runs/12:30", "", "runs/12:30"),
    ],
)
def test_an_address_is_a_scheme_and_the_rest(text, scheme, rest):
    assert Address.parse(text) == Address(text, scheme, rest)


def test_an_address_does_not_show_its_password():
    assert "secret" not in repr(Address.parse("rtsp://me:secret@camera/"))


@pytest.mark.parametrize("text", ["0", "sim:", "lepton:/dev/video2", "rtsp://camera/a", "gst:videotestsrc ! " * 99])
def test_a_camera_is_no_path(tmp_path, text):
    assert not is_path(text)
    assert beside(tmp_path, text) == text


@pytest.mark.parametrize("prefix", ["", "replay:"])
def test_only_a_relative_path_is_put_beside_a_folder(tmp_path, prefix):
    (tmp_path / "take:2.mp4").touch()
    for name in ("frames", "drive_12:30.mcap", "take:2.mp4"):
        assert beside(tmp_path, prefix + name) == f"{prefix}{tmp_path / name}"
    for name in ("", "/data/frames"):
        assert beside(tmp_path, prefix + name) == prefix + name
