import json
import lzma
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fakes import write_calibration
from places import ROOT
from stock_images import CONFIG_TXT, ROOT_AT, bare_root, boot_file, make_image, root_file, tool
from underfoot import UnderfootError, load_config
from underfoot.kernels.jit import CACHE_FOLDER
from underfoot_tools.board.system_files import system_files
from underfoot_tools.deploy import disks
from underfoot_tools.firmware.boot_config import with_boot_lines
from underfoot_tools.firmware.kit import Kit, file_sha256
from underfoot_tools.firmware.profiles import Board, Sensor, System, profile, profiles

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ("mcopy", "mkfs.vfat", "debugfs", "sfdisk"))), reason="needs mtools and e2fsprogs"
)
STORED = ROOT / "tests/stored/1"
IMAGER = {"firstrun.sh": "#!/bin/bash\nset_hostname rover\n", "user-data": "#cloud-config\n", "cmdline.txt": "a b=c\n"}


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stock")
    return make_image(folder / "stock.img", bare_root(folder / "root"), 64, IMAGER)


def kit_in(image, tmp_path):
    (tmp_path / "kit.zip").write_bytes(root_file(image, "/var/lib/underfoot-kit.zip"))
    return Kit(tmp_path / "kit.zip")


@pytest.mark.parametrize("compressed", [False, True])
def test_an_image_gets_the_kit_and_keeps_the_rest(underfoot, stock, few_wheels, tmp_path, compressed):
    if compressed:
        (tmp_path / "s.img.xz").write_bytes(lzma.compress(stock.read_bytes(), preset=0))
        stock = tmp_path / "s.img.xz"
    Image.fromarray(np.tri(480, 640, -400, bool)).save(tmp_path / 'my "body".png')
    (tmp_path / "v.toml").write_text("# mine\n[source]\nsensor_mode = 'full'\n[mounting]\nmask = 'my \"body\".png'\n")
    before = file_sha256(stock)
    out = tmp_path / "odd ?name@@1.img"
    flags = (
        "--board",
        "pi5",
        "--sensor",
        "imx477",
        "--model",
        STORED / "cells-mlp.onnx",
        "--config",
        tmp_path / "v.toml",
    )
    said = underfoot("flash", stock, "-o", out, *flags, "--view", *few_wheels)
    out = out.rename(tmp_path / "out.img")
    assert file_sha256(stock) == before
    assert {name: boot_file(out, name) for name in IMAGER} == IMAGER
    assert boot_file(out, "config.txt").startswith(CONFIG_TXT)
    assert "[all]\ndtparam=watchdog=on\ncamera_auto_detect=0\n" in boot_file(out, "config.txt")
    tool("e2fsck", "-fn", f"{out}?offset={ROOT_AT}")
    assert b"first_boot" in root_file(out, "/etc/systemd/system/underfoot-first-boot.service")
    assert b"Mode:  0600" in tool("debugfs", "-R", "stat /var/lib/underfoot-kit.zip", f"{out}?offset={ROOT_AT}")
    with zipfile.ZipFile(kit_in(out, tmp_path).path) as kit:
        changes = json.loads(kit.read("settings/set.json"))
        config = kit.read("settings/incoming.toml").decode()
        assert kit.read(f"settings/{changes['model.name']}") == (STORED / "cells-mlp.onnx").read_bytes()
        assert config.startswith("# mine") and f"settings/{re.search(r'files/[^ ]+png', config)[0]}" in kit.namelist()
        assert changes["view.token"] in said and changes["view.token"] not in kit.read("manifest.json").decode()
        assert {"code/underfoot/models/offroad.onnx", "code/underfoot/outputs/view/page.js"} <= set(kit.namelist())


@pytest.mark.parametrize("has_xz", [True, False])
def test_an_image_unpacks_whole_or_not_at_all(tmp_path, monkeypatch, rng, has_xz):
    if not has_xz:
        monkeypatch.setenv("PATH", str(tmp_path))
    content = rng.bytes(9000) + bytes(3 * disks.BLOCK - 9000)
    packed = lzma.compress(content, preset=0)
    (tmp_path / "a.xz").write_bytes(packed)
    disks.copy_image(tmp_path / "a.xz", tmp_path / "a.img")
    assert (tmp_path / "a.img").read_bytes() == content
    for damaged in (packed[:-40], packed[:4000] + bytes(8) + packed[4008:]):
        (tmp_path / "a.xz").write_bytes(damaged)
        with pytest.raises(UnderfootError, match="truncated or damaged"):
            disks.copy_image(tmp_path / "a.xz", tmp_path / "a.img")


def test_flashing_again_replaces_what_was_flashed(underfoot, stock, few_wheels, tmp_path):
    underfoot("flash", stock, "-o", tmp_path / "a.img", "--board", "pi4", "--sensor", "imx219", *few_wheels)
    underfoot("flash", tmp_path / "a.img", "-o", tmp_path / "b.img", "--board", "pi4", "--sensor", "usb", *few_wheels)
    assert kit_in(tmp_path / "b.img", tmp_path).manifest["sensor"] == "usb"
    assert with_boot_lines(boot_file(tmp_path / "b.img", "config.txt").encode(), []) == CONFIG_TXT.encode()
    assert "imx219" not in boot_file(tmp_path / "b.img", "config.txt")


@pytest.mark.parametrize("as_image", [False, True])
def test_a_jetson_takes_a_folder_or_a_gpt_image(underfoot, few_wheels, tmp_path, as_image):
    packages = profile(Sensor, "imx219").on["jetson"].packages
    root = bare_root(tmp_path / "rootfs", "jammy", packages=packages)
    if as_image:
        image = make_image(tmp_path / "sd.img", root, 64, label="gpt")
        underfoot("flash", image, "-o", tmp_path / "out.img", "--board", "jetson-orin", *few_wheels)
        kit = kit_in(tmp_path / "out.img", tmp_path)
    else:
        underfoot("flash", root, "--board", "jetson-orin", *few_wheels)
        kit = Kit(root / "var/lib/underfoot-kit.zip")
        assert (root / "etc/systemd/system/multi-user.target.wants/underfoot-first-boot.service").is_symlink()
    assert (kit.manifest["system"], kit.manifest["sensor"]) == ("jammy", "imx219")


@pytest.mark.parametrize(
    ("flags", "overlays"),
    [
        (["--board", "pi5"], ["imx219,cam0", "imx219"]),
        (["--board", "pi5", "--camera-port", 0], ["imx219,cam0"]),
        (["--board", "pi5", "--camera-port", 1], ["imx219"]),
        (["--board", "pi4"], ["imx219"]),
    ],
)
def test_a_named_camera_is_looked_for_on_each_port(underfoot, stock, few_wheels, tmp_path, flags, overlays):
    underfoot("flash", stock, "-o", tmp_path / "out.img", "--sensor", "imx219", *flags, *few_wheels)
    assert re.findall(r"dtoverlay=(.*)", boot_file(tmp_path / "out.img", "config.txt")) == overlays


def test_a_calibration_of_a_wide_sensors_whole_view_is_taken(underfoot, stock, tmp_path):
    write_calibration(tmp_path / "front.yaml", size=(640, 360))
    (tmp_path / "v.toml").write_text("[source]\nsensor_mode = 'full'\n[mounting]\ncalibration = 'front.yaml'\n")
    flags = "--board", "pi5", "--sensor", "imx708", "--config", tmp_path / "v.toml", "--dry-run"
    assert "IMX708" in underfoot("flash", stock, "-o", tmp_path / "out.img", *flags)


def test_a_file_system_too_new_for_e2fsck_is_not_called_damaged(underfoot, stock, tmp_path):
    image = shutil.copy(stock, tmp_path / "new.img")
    tool("debugfs", "-w", "-R", "feature FEATURE_C20", f"{image}?offset={ROOT_AT}")  # as orphan_file is to 1.46
    refusal = underfoot.fails("flash", image, "-o", tmp_path / "out.img", "--board", "pi5")
    assert "e2fsprogs 1.47" in refusal and "has errors" not in refusal


@pytest.fixture
def with_wizard(tmp_path):
    """A Jetson's root file system, as NVIDIA's script leaves it."""
    root = bare_root(tmp_path / "rootfs", "jammy", packages=profile(Sensor, "imx219").on["jetson"].packages)
    (root / "etc/systemd/system/default.target").symlink_to("/lib/systemd/system/nv-oem-config.target")
    return root


def test_an_image_that_would_wait_for_its_wizard_is_refused_or_boots_past_it(
    underfoot, with_wizard, few_wheels, tmp_path
):
    image = make_image(tmp_path / "sd.img", with_wizard, 64, label="gpt")
    out = tmp_path / "out.img"
    command = "flash", image, "-o", out, "--board", "jetson-orin", *few_wheels
    assert "--skip-wizard" in underfoot.fails(*command)
    assert "Done" in underfoot(*command, "--skip-wizard")
    links = {"default.target": "multi-user.target", "multi-user.target.wants/nvresizefs.service": "nvresizefs.service"}
    for link, target in links.items():
        found = tool("debugfs", "-R", f"stat /etc/systemd/system/{link}", f"{out}?offset={ROOT_AT}").decode()
        assert re.search(rf'link dest: ".*/{target}"', found)
    assert b"nvresizefs.sh" in root_file(out, "/etc/systemd/system/nvresizefs.service")


def test_a_folder_with_its_wizard_is_not_called_done(underfoot, with_wizard, few_wheels):
    said = underfoot("flash", with_wizard, "--board", "jetson-orin", *few_wheels)
    assert "l4t_create_default_user.sh" in said and "Done" not in said


@pytest.mark.parametrize(
    ("flags", "config", "message"),
    [
        (["--sensor", "lepton"], "", "is for colour frames, found thermal"),
        (["--model", STORED / "texton-bayes.onnx"], "", "is for thermal frames, found colour"),
        (["--model", STORED / "colour.png"], "", "expected an ONNX model"),
        (["--sensor", "rtsp"], "", "needs an address"),
        (["--sensor", "usb"], "[source]\naddress = 'picamera2:0'", "found picamera2"),
        ([], "[source]\naddress = 'drive.mp4'", "found files"),
        ([], "[source]\naddress = 'gst:v4l2src'", "needs gstreamer1.0-tools"),
        ([], "[source]\nsensor_mode = 'full'\n[mounting]\ncrop = [600, 0, 64, 64]", "holds the crop"),
        ([], "[mounting]\ncrop = [0, 0, 64, 64]", "source.sensor_mode"),
        (["--camera-port", 0], "", "no port to choose"),
        ([], "[ground]\nheight_m = 1", "calibration"),
        ([], "[model]\nprovider = 'cuda'", "--wheel"),
        ([], "[model]\npriors = {lava = 0.1}", "lava"),
        ([], "[output]\nfolder = '/home/pi/runs'", "/var/lib/underfoot"),
        (["--power-mode", 1], "", "no power modes"),
        (["--board", "jetson-orin"], "", "expected jammy"),
        (["--board", "pc"], "", "amd64"),
        (["--board", "pi3"], "", "pi4, pi5"),
    ],
)
def test_what_does_not_fit_is_refused_before_writing(underfoot, stock, tmp_path, flags, config, message):
    (tmp_path / "v.toml").write_text(config)
    arguments = stock, "-o", tmp_path / "out.img", "--board", "pi5", "--config", tmp_path / "v.toml", *flags
    assert message in underfoot.fails("flash", *arguments)
    assert os.listdir(tmp_path) == ["v.toml"]


def test_a_stock_image_that_will_not_do_is_named(underfoot, stock, few_wheels, tmp_path):
    def refusal(image):
        return underfoot.fails("flash", image, "-o", tmp_path / "out.img", "--board", "pi4", *few_wheels)

    assert "python3-picamera2" in refusal(make_image(tmp_path / "a.img", bare_root(tmp_path / "a", packages=()), 64))
    assert "64-bit" in refusal(make_image(tmp_path / "b.img", bare_root(tmp_path / "b", architecture="armhf"), 64))
    assert "MB free" in refusal(make_image(tmp_path / "c.img", bare_root(tmp_path / "c"), 24))
    os.truncate(tmp_path / "c.img", ROOT_AT + 4096)
    assert "download it again" in refusal(tmp_path / "c.img")
    (tmp_path / "d.img.xz").write_bytes(lzma.compress(os.urandom(9000))[:5000])
    assert "truncated" in refusal(tmp_path / "d.img.xz")
    assert "no partition table" in refusal(STORED / "colour.png")
    assert "never changed" in underfoot.fails("flash", stock, "-o", stock, "--overwrite", "--board", "pi4")
    assert "never changed" in underfoot.fails("flash", stock, "--board", "pi4")
    assert not (tmp_path / "out.img").exists() and not list(tmp_path.glob(".*"))


@pytest.fixture
def card(tmp_path, monkeypatch):
    """A file that passes for a card, and what lsblk says of it."""
    path = tmp_path / "sdz"
    path.touch()
    os.truncate(path, 200 << 20)
    facts = {"path": str(path), "type": "disk", "size": 200 << 20, "vendor": "Acme ", "model": "Reader"}
    facts |= {"ro": False, "rm": True, "hotplug": True, "tran": "usb", "mountpoints": [None]}
    monkeypatch.setattr(disks, "is_disk", lambda candidate: candidate == path)
    monkeypatch.setattr(disks, "run", lambda *_: json.dumps({"blockdevices": [facts]}))
    return path, facts


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"children": [{"mountpoints": ["/media/me/bootfs"]}]}, "mounted at /media/me/bootfs"),
        ({"children": [{"mountpoints": [None], "children": [{"mountpoints": ["/"]}]}]}, "system"),
        ({"rm": False, "hotplug": False, "tran": "nvme"}, "built-in"),
        ({"size": 100 << 20}, "too small"),
        ({"type": "part"}, "whole card"),
        ({"ro": True}, "lock"),
    ],
)
def test_the_wrong_disk_is_refused(underfoot, stock, card, facts, message):
    card[1].update(facts)
    assert message in underfoot.fails("flash", stock, "-o", card[0], "--board", "pi4", "--yes")
    assert not card[0].stat().st_blocks


def test_a_card_is_named_and_erased_only_on_a_yes(underfoot, stock, card, few_wheels, tmp_path):
    command = "flash", stock, "-o", card[0], "--board", "pi4", *few_wheels
    assert re.search(r"ERASE .*sdz \(Acme Reader, 0.2 GB\)", underfoot(*command, "--dry-run"))
    assert underfoot.answering("n", *command).exit_code == 1
    assert not card[0].stat().st_blocks
    assert underfoot.answering("y", *command).exit_code == 0
    assert kit_in(card[0], tmp_path).manifest["board"] == "pi4"


def test_a_card_from_imager_is_added_to_in_place(underfoot, stock, card, few_wheels, tmp_path):
    shutil.copy(stock, card[0])
    assert "ERASE" not in underfoot("flash", card[0], "--board", "pi5", "--yes", *few_wheels)
    assert kit_in(card[0], tmp_path).manifest["board"] == "pi5"
    assert {name: boot_file(card[0], name) for name in IMAGER} == IMAGER


def test_a_card_that_loses_data_is_caught(stock, card, monkeypatch):
    monkeypatch.setattr(os, "posix_fadvise", lambda descriptor, *_: os.pwrite(descriptor, b"!", 9_000_000))
    with pytest.raises(UnderfootError, match="read back"):
        disks.write_card(stock, card[0])


def test_every_profile_names_what_exists(underfoot):
    for board in profiles(Board).values():
        assert set(board.systems) <= set(profiles(System)) and profile(Sensor, board.sensor).attachment(board)
        assert board.name in underfoot("boards")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
@pytest.mark.parametrize("name", profiles(Board))
def test_systemd_finds_the_units_sound_and_hardened(name, tmp_path):
    board = profile(Board, name)
    firmware = ROOT / "firmware_cfg"
    driving = load_config(None, {"mavlink.address": "/dev/serial0", "ros.middleware": "rclpy", "gate.enabled": True})
    files = system_files(board, profile(Sensor, "lepton"), driving)
    files["etc/systemd/system/first.service"] = (firmware / "underfoot-first-boot.service").read_text()
    files["etc/systemd/system/nvresizefs.service"] = (firmware / "nvresizefs.service").read_text()
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(re.sub(r"(?m)^(Exec\w+=[-+]?)/(opt|usr)\S+", r"\1/bin/true", text))
    units = sorted((tmp_path / "etc/systemd/system").glob("*.service"))
    paths = (tmp_path / "etc/systemd/system").glob("*.path")
    verified = subprocess.run(
        ["systemd-analyze", "verify", "--recursive-errors=no", *units, *paths], capture_output=True
    )
    assert (verified.returncode, verified.stderr) == (0, b"")
    scored = tool("systemd-analyze", "security", "--offline=true", units[-1]).decode()
    assert float(re.search(r"exposure level for underfoot.service: ([\d.]+)", scored)[1]) <= 2.5


def test_a_flash_holds_its_output_and_leaves_nothing_when_stopped(underfoot, stock, tmp_path):
    """The first one waits for its wheels, from a pip that never ends."""
    (tmp_path / "pip").mkdir()
    (tmp_path / "pip/__init__.py").write_text("import time; time.sleep(100)")
    (out := tmp_path / "out").mkdir()
    flash = ["flash", stock, "-o", out / "card.img", "--board", "pi4"]
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "NUMBA_CACHE_DIR": str(Path(CACHE_FOLDER).parents[1])}
    command = [sys.executable, "-m", "underfoot_tools", *flash]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True) as first:
        assert any("Fetching" in line for line in first.stdout)
        second = underfoot.answering("", *flash, "--dry-run")
        first.terminate()
    assert not os.listdir(out) and "another command" in second.output


def test_ubuntu_for_a_pi_is_flashed_for_ros_only_if_it_has_ros(underfoot, few_wheels, tmp_path):
    config = '[source]\naddress = "ros:/camera/image_raw"\n[mounting]\ncamera_info = "/camera/camera_info"\n'
    config += '[ground]\nheight_m = 1.0\npitch_deg = 15\n[ros]\nmiddleware = "rclpy"\n[gate]\nenabled = true\n'
    (tmp_path / "v.toml").write_text(config)
    flags = "-o", tmp_path / "out.img", "--board", "pi5", "--config", tmp_path / "v.toml", *few_wheels
    bare = make_image(tmp_path / "bare.img", bare_root(tmp_path / "bare", "noble", packages=()), 64)
    assert "has no ROS 2" in underfoot.fails("flash", bare, *flags)
    with_ros = bare_root(tmp_path / "ros", "noble", packages=("ros-jazzy-rclpy",))
    underfoot("flash", make_image(tmp_path / "ros.img", with_ros, 64), *flags)
    assert kit_in(tmp_path / "out.img", tmp_path).manifest["system"] == "noble"


def test_the_service_may_open_only_the_autopilots_port_and_its_name_stays_text():
    def allowed(address):
        files = system_files(
            profile(Board, "pc"), profile(Sensor, "sim"), load_config(None, {"mavlink.address": address})
        )
        return re.findall(r"DeviceAllow=(/.*)", "".join(files.values()))

    port = "/dev/serial/by-id/usb-ArduPilot_Pixhawk1_2E0-if00"
    assert allowed(port) == [f"{port} rw"] and allowed("udpin:127.0.0.1:14551") == []
    for hostile in ("/dev/ttyS0\nUser=root", "/dev/%i", "/dev/../etc/shadow", "/dev/ttyS0 rwm"):
        with pytest.raises(UnderfootError, match="a port in /dev"):
            allowed(hostile)
