"""Only the parts of an address that are known to be safe are ever shown or stored. All hosts here are on loopback."""

import json
import shutil
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fakes import free_port

SECRET = "Hunter22x"
SOURCES = [
    "rtsp://me@example.org:SECRET@HOST/x",
    "rtsp://me:a/SECRET@HOST/x",
    "rtsp://SECRET@HOST",
    "rtsp://HOST/x?sig=SECRET",
    "rtsp://HOST/SECRET",
    "rtps://SECRET@HOST",
    "admin:SECRET@HOST",
    "gst:rtspsrc location=rtsp://HOST/x user-pw=ab&SECRET ! decodebin",
    "gst:rtspsrc location=rtsp://HOST/x user-pw=ab!SECRET ! decodebin",
    "gst:rtspsrc location=rtsp://HOST/x odd-name='ab SECRET' ! decodebin",
]


@pytest.mark.parametrize("address", SOURCES)
def test_no_output_holds_a_sources_secret(underfoot, tmp_path, caplog, capfd, address):
    if address.startswith("gst") and not shutil.which("gst-launch-1.0"):
        pytest.skip("needs GStreamer")
    address = address.replace("SECRET", SECRET).replace("HOST", f"127.0.0.1:{free_port()}")
    (config := tmp_path / "c.toml").write_text(f"[source]\naddress = {json.dumps(address)}\n")
    outputs = "--out", tmp_path / "run", "--record", tmp_path / "run.mcap"
    said = underfoot.answering("", "run", "--config", config, "--wait", "--frames", 2, *outputs).output
    said += underfoot.answering("", "run", address, "--no-output").output
    said += underfoot.answering("", "doctor", "--config", config, "--bundle", tmp_path / "report.zip").output
    with zipfile.ZipFile(tmp_path / "report.zip") as report:
        said += "".join(report.read(name).decode() for name in report.namelist())
    said += "".join(path.read_text() for path in tmp_path.glob("run/*.jsonl"))
    said += "".join(path.read_text("latin-1") for path in tmp_path.glob("*.mcap"))
    assert "***" in said and SECRET not in said + caplog.text + "".join(capfd.readouterr())


@pytest.mark.parametrize(
    "line",
    [
        'connect = ["tcp/127.0.0.1:1#password=SECRET"]',
        'connect = ["nonsense/127.0.0.1:1#password=SECRET"]',
        'connect = "tcp/127.0.0.1:1#pin=SECRET"',
        'listen = ["tls/127.0.0.1:1#pin=SECRET"]',
        'pin = "SECRET"',
    ],
)
def test_no_output_holds_an_endpoints_secret(underfoot, tmp_path, line):
    line = line.replace("SECRET", SECRET).replace(":1#", f":{free_port()}#")
    other = "connect = []" if line.startswith("listen") else "listen = []"
    (config := tmp_path / "c.toml").write_text(f"[ros]\n{line}\n{other}\n")
    said = ""
    for flags in (["--out", tmp_path / "r.mcap"], ["--ros"]):
        said += underfoot.answering("", "run", "sim:", "--config", config, "--frames", 1, *flags).output
    underfoot.answering("", "doctor", "--config", config, "--bundle", tmp_path / "report.zip")
    with zipfile.ZipFile(tmp_path / "report.zip") as report:
        said += "".join(report.read(name).decode() for name in report.namelist())
    assert SECRET not in said + "".join(path.read_text("latin-1") for path in tmp_path.glob("*.mcap"))


@given(
    st.sampled_from(
        [
            "rtsp://me:{}@cam/x",
            "rtsp://{}@cam",
            "rtsp://cam/x?k={}",
            "me:{}@cam",
            "tcp/cam:1#k={}",
            "gst:a user-pw={} ! b",
        ]
    ),
    st.lists(st.tuples(st.text("@:/?#&= %'!", max_size=2), st.text("@:/?#&=%", max_size=2)), min_size=40, max_size=40),
)
def test_no_punctuation_lets_a_secret_through(form, surroundings):
    from underfoot.system.redaction import redacted

    for before, after in surroundings:
        assert SECRET not in redacted(form.format(f"p-{before}{SECRET}{after}"))


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://me:pw@cam.local:554/live", "rtsp://***@cam.local:554/***"),
        ("rtsp://me:p/w@cam", "rtsp://***@cam"),
        ("rtsp://me:s3@c/r#et@10.0.0.2/cam", "rtsp://***@10.0.0.2/***"),
        ("tcp/[::1]:7447#password=x", "tcp/[::1]:7447#***"),
        ("gst:v4l2src device=/dev/video1 ! image/jpeg,width=640 ! jpegdec", None),
        ("ros:/camera/image_raw", None),
        ("picamera2:0", None),
        ("drives/2027-01-04T12:30:05.mp4", None),
        ("10.0.0.12:80/token", "***"),
        ("replay:drives/day one.mp4", None),
    ],
)
def test_what_is_safe_is_still_shown(address, shown):
    from underfoot.system.redaction import redacted

    assert redacted(address) == (shown or address)
