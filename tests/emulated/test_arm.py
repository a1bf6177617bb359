"""What `flash` puts on a Raspberry Pi or a Jetson, installed and run under QEMU. It shows results, not speed."""

import os
import re
import signal
import socket
import subprocess
from types import SimpleNamespace

import cv2
import msgspec
import numpy as np
import pytest
import tifffile
from debian import BUILD, arm_python
from jetson import jetson_python, set_online
from PIL import Image

from stock_images import bare_root, make_image, root_file, tool
from underfoot.model.shipped import AERIAL_MODEL, shipped_names
from underfoot_tools.board.store import Store, manifest_of
from underfoot_tools.deploy.order import Order
from underfoot_tools.firmware.kit import Kit
from underfoot_tools.firmware.places import FLASHED_KIT
from underfoot_tools.firmware.profiles import System, profile

QUIET = """
source = {address = "sim:", size = [160, 120], fps = 1}
budget = {ms = 60000, max_age_ms = 60000}
ros = {enabled = false}
view = {enabled = false}
"""
LABEL_A_FRAME = """
import underfoot
labeler = underfoot.Labeler()
import onnxruntime
print(onnxruntime.__version__, labeler(labeler.test_card(480, 640)).labels.shape)
"""


@pytest.fixture(scope="module")
def release(underfoot, tmp_path_factory):
    folder = tmp_path_factory.mktemp("arm")
    stock = make_image(folder / "stock.img", bare_root(folder / "stock"), 400)
    underfoot("flash", stock, "-o", folder / "card.img", "--board", "pi4", "--model", "offroad")
    (folder / "kit.zip").write_bytes(root_file(folder / "card.img", "/var/lib/underfoot-kit.zip"))
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("NUMBA_BOUNDSCHECK")
        store = Store(folder / "root", str(arm_python()))
        store.home.mkdir(parents=True)
        yield store.stage(Kit(folder / "kit.zip"), print)  # its pip has --no-index


def test_it_is_the_boards_python_and_numpy(release, tmp_path):
    (tmp_path / "c.toml").write_text("[model]\nname = 'offroad'\n[budget]\nms = 10000")
    said = tool(release / "underfoot", "doctor", "--config", tmp_path / "c.toml")
    assert re.search(rb"Python 3\.11\S* on aarch64, numpy 1\.24", said)


@pytest.mark.parametrize("model", [name for name in shipped_names() if name != AERIAL_MODEL])
def test_labels_agree_with_this_machines(underfoot, release, dataset, tmp_path, model):
    assert_labels_agree(underfoot, release, dataset, tmp_path, model=model)


def test_it_reads_a_video_and_a_tiff(release, scene, tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "a.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 10, (640, 480))
    for _ in range(2):
        video.write(scene[0])
    video.release()
    tifffile.imwrite(tmp_path / "a.tif", np.array([scene[0]] * 2), photometric="rgb", compression="zlib")
    for name in ("a.mp4", "a.tif"):
        assert b"2 ok" in tool(release / "underfoot", "run", tmp_path / name, "--no-output", "--budget-ms", "60000")


def assert_labels_agree(underfoot, release, dataset, tmp_path, *, model):
    command = "run", dataset / "train/images", "--model", model, "--no-overlay", "--out"
    underfoot(*command, tmp_path / "here")
    tool(release / "underfoot", *command, tmp_path / "arm")
    here, arm = (np.array([Image.open(p) for p in sorted(tmp_path.glob(f"{n}/labels/*"))]) for n in ("here", "arm"))
    print(f"\n{model}: {(here == arm).mean():.4%} of pixels agree")
    assert here.shape == (8, 480, 640) and (here == arm).mean() >= 0.999


@pytest.fixture(scope="module")
def installed_jetson(underfoot, tmp_path_factory):
    """JetPack 6's libraries, prepared as by the first boot of an AGX Orin, which has 8 of its 12 cores online."""
    folder = tmp_path_factory.mktemp("jetson")
    python, version = jetson_python(folder)
    set_online(folder, range(8))
    root = bare_root(folder / "root", "jammy")
    (folder / "v.toml").write_text(QUIET)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("NUMBA_BOUNDSCHECK", raising=False)
        if version != profile(System, "jammy").python:
            patch.setattr("underfoot_tools.firmware.stock.profile", lambda *_: jammy_with(version))
            patch.setenv("XDG_CACHE_HOME", str(BUILD / f"wheels-{version}"))
        underfoot("flash", root, "--board", "jetson-orin", "--config", folder / "v.toml")
        store = Store(root, str(python))
        store.home.mkdir(parents=True)
        release = store.stage(Kit(root / FLASHED_KIT), print)
        store.point("current", release)
        yield SimpleNamespace(folder=folder, python=python, store=store, release=release)


def jammy_with(python):
    return msgspec.structs.replace(profile(System, "jammy"), python=python)


@pytest.fixture
def jetson(installed_jetson):
    set_online(installed_jetson.folder, range(8))
    return installed_jetson


def program(jetson, text):
    """Of a user who has installed the package with pip."""
    path = os.pathsep.join(str(jetson.release / part) for part in ("code", "libraries"))
    environment = os.environ | {"PYTHONPATH": path, "NUMBA_CACHE_DIR": str(jetson.release / "code/cache")}
    command = ["sh", "-c", 'ulimit -c 0; exec "$@"', "sh", jetson.python, "-c", text]
    return subprocess.run(command, env=environment, capture_output=True, text=True, cwd=jetson.folder)


@pytest.mark.parametrize("online", [[range(8)], [range(4)], [range(4), range(8, 12)]], ids=str)
def test_a_jetsons_onnxruntime_aborts_with_cores_offline_but_not_in_underfoot(jetson, online):
    set_online(jetson.folder, *online)
    assert program(jetson, "import onnxruntime").returncode == -signal.SIGABRT
    labelled = program(jetson, LABEL_A_FRAME)
    assert (labelled.returncode, labelled.stdout.split()) == (0, ["1.23.2", "(480,", "640)"]), labelled.stderr
    assert "error" not in labelled.stderr.lower()


def test_a_jetson_with_every_core_online_loads_onnxruntime_as_it_is(jetson):
    set_online(jetson.folder, range(12))
    said = program(jetson, "import underfoot, onnxruntime; print(onnxruntime.capi.onnxruntime_pybind11_state.__file__)")
    assert said.stdout.startswith(str(jetson.release / "libraries")), said.stderr


def test_a_jetsons_labels_agree_with_this_machines(underfoot, jetson, dataset, tmp_path):
    assert_labels_agree(underfoot, jetson.release, dataset, tmp_path, model="offroad")


def test_a_jetsons_doctor_and_update_work_in_another_power_mode(jetson, tmp_path):
    set_online(jetson.folder, range(4))
    said = tool(jetson.release / "underfoot", "doctor", "--config", jetson.release / "settings/vehicle.toml")
    assert re.search(rb"on aarch64.*onnxruntime 1\.23\.2", said) and re.search(rb"ok +model", said)
    updated = jetson.store.stage(Kit(Order(model="offroad").write(tmp_path, print)), print)
    assert "smooth_trail" in manifest_of(updated)["classes"]


def test_a_jetsons_service_labels_with_no_privileges(jetson, tmp_path):
    """The unit's own command. A user namespace with no user in it has no capabilities, and can mount nothing."""
    unit = (jetson.release / "system/etc/systemd/system/underfoot.service").read_text()
    command = re.search(r"(?m)^ExecStart=(.*)", unit)[1].replace("/opt/underfoot/current", str(jetson.release)).split()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(str(tmp_path / "notify"))
        listener.settimeout(300)
        environment = {"NOTIFY_SOCKET": str(tmp_path / "notify"), "STATE_DIRECTORY": str(tmp_path)}
        with subprocess.Popen(["unshare", "--user", *command], env=os.environ | environment) as service:
            try:
                assert any(b"STATUS=ok" in listener.recv(4096) for _ in range(300))
            finally:
                service.kill()
