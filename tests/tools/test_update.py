"""Installing and updating, on a board that is a folder, with the real launcher, guard and service."""

import errno
import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import joblib
import numpy as np
import pytest

import fake_sensors
from fakes import write_calibration
from places import ROOT, STORED, SUPPORT
from stock_images import CONFIG_TXT, bare_root, tool
from underfoot import UnderfootError, load_config
from underfoot.model.file import load_model
from underfoot_export.graphs.mlp import Mlp
from underfoot_export.graphs.writer import serialise
from underfoot_tools.board import installer, prepare
from underfoot_tools.board.store import Store, manifest_of
from underfoot_tools.board.trial import label_test_frames
from underfoot_tools.commands import deploy_options
from underfoot_tools.deploy import remote
from underfoot_tools.deploy.first_boot import first_boot
from underfoot_tools.deploy.order import Order
from underfoot_tools.firmware.kit import Kit
from underfoot_tools.firmware.places import FLASHED_KIT
from underfoot_tools.firmware.profiles import Sensor, profile

OTHER_CLASSES = STORED / "1/cells-mlp.onnx"
QUIET = "[source]\naddress = 'sim:'\n[ros]\nconnect = []\nlisten = []\n[view]\nenabled = false\n"

# Ends the process just before its nth change to the disk or call of another program.
KILLED = """
import os, signal, sys
from pathlib import Path
from underfoot_tools.board.installer import Installer
from underfoot_tools.board.store import Store

left = int(sys.argv[3])

def count(event, arguments):
    global left
    changes = event in ("os.mkdir", "os.rename", "os.symlink", "os.remove", "os.rmdir", "os.chmod", "subprocess.Popen")
    if event == "os.mkdir" and os.path.isdir(arguments[0]) or event == "os.remove" and arguments[1] not in (None, -1):
        return
    if event == "os.remove" and not os.path.lexists(arguments[0]):
        return
    if changes or event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        left -= 1
        if not left:
            os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(count)
Installer(Store(Path(sys.argv[1]), sys.executable), print, lambda question: True).apply(Path(sys.argv[2]))
"""

RELEASED = "0ea309d"  # the last release in which the driver chose a ribbon camera's mode
# The command line of whichever release is on the path, for a board that is a folder, with only pip for its wheels.
ON_THE_BOARD = """
import os, sys
from pathlib import Path
from underfoot_tools.cli import main
from underfoot_tools.commands import deploy_options
from underfoot_tools.deploy import order

deploy_options.ROOT, deploy_options.PYTHON = Path(os.environ["FAKE_ROOT"]), sys.executable
order.pins_of = lambda *_: ["pip"]
os.sync = lambda: None
main()
"""


def put_on_path(scripts, folder, monkeypatch):
    """Shell scripts that stand in for the programs of their names."""
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


class Board:
    def __init__(self, root):
        self.root = root
        self.home = root / "opt/underfoot"
        self.saved = root.with_name("saved")

    @property
    def release(self):
        return (self.home / "current").resolve()

    @property
    def config(self):
        return load_config(self.release / "settings/vehicle.toml")

    def restore(self):
        shutil.rmtree(self.root)
        tool("cp", "-a", self.saved, self.root)

    def labels(self):
        assert (self.release / "libraries/pip").is_dir() and (self.release / "code/underfoot/version.py").is_file()
        assert (self.release / "system/etc/systemd/system/underfoot.service").is_file()
        assert os.access(self.release / "underfoot", os.X_OK)
        return label_test_frames(self.config, 1)[0].summary.frames == 1


@pytest.fixture(scope="module")
def installed(underfoot, few_wheels, tmp_path_factory):
    folder = tmp_path_factory.mktemp("board")
    board = Board(bare_root(folder / "root"))
    for name in ("run/systemd/system", "boot/firmware", "sys/firmware/devicetree/base", "var/lib/underfoot", "../bin"):
        (board.root / name).mkdir(parents=True)
    (board.root / "boot/firmware/config.txt").write_text(CONFIG_TXT)
    (board.root / "sys/firmware/devicetree/base/model").write_text("Raspberry Pi 5 Model B Rev 1.0\0")
    (board.root / "var/lib/underfoot/drive.mcap").write_text("a recording")
    fakes = {
        "systemctl": f'exec {sys.executable} -IS {SUPPORT}/fake_systemctl.py "$@"',
        "nvpmodel": f'exec {sys.executable} -IS {SUPPORT}/fake_nvpmodel.py "$@"',
        "systemd-sysusers": "",
        "chgrp": "",
        "journalctl": "echo cannot open rtsp://me:hunter22@cam/ with hunter22",
        "sync": "",
    }
    (folder / "v.toml").write_text("# my notes\n" + QUIET)
    with pytest.MonkeyPatch.context() as patch:
        put_on_path(fakes, folder / "bin", patch)
        patch.setenv("FAKE_ROOT", str(board.root))
        patch.setattr(deploy_options, "ROOT", board.root)
        patch.setattr(deploy_options, "PYTHON", sys.executable)
        patch.setattr(os, "sync", lambda: None)
        underfoot("install", "--config", folder / "v.toml", "--model", "offroad", *few_wheels)
        tool("cp", "-a", board.root, board.saved)
        yield board


@pytest.fixture
def board(installed):
    installed.restore()
    return installed


def test_an_installation_runs_and_undoes_itself(underfoot, board):
    assert manifest_of(board.release)["board"] == "pi5" and board.labels()
    assert "dtparam=watchdog=on" in (board.root / "boot/firmware/config.txt").read_text()
    assert (board.root / "etc/systemd/system/multi-user.target.wants/underfoot.service").is_symlink()
    assert b"smooth_trail" in tool(board.release / "underfoot", "models", "offroad")
    underfoot("install", "--undo", "--yes")
    assert (board.root / "boot/firmware/config.txt").read_text() == CONFIG_TXT
    assert not board.home.exists() and not [path for path in board.root.rglob("*") if path.is_symlink()]
    assert next(board.root.glob("var/lib/underfoot/settings-*/vehicle.toml")).read_text().startswith("# my notes")
    assert (board.root / "var/lib/underfoot/drive.mcap").exists()


@pytest.mark.long
def test_new_class_ids_need_a_yes_and_settings_survive(underfoot, board, few_wheels, tmp_path):
    refused = underfoot.answering("n", "update", "--model", OTHER_CLASSES)
    assert refused.exit_code == 1 and "Class ids change from 0 smooth_trail" in refused.output
    assert board.release.name == "1" and os.listdir(board.home / "releases") == ["1"]
    underfoot("update", "--model", OTHER_CLASSES, "--yes")
    (tmp_path / "new.toml").write_text(QUIET + "[budget]\nms = 50\n")
    underfoot("update", "--config", tmp_path / "new.toml")
    underfoot("update", "--release", *few_wheels)
    assert board.config.budget.ms == 50 and Path(board.config.model.name).read_bytes() == OTHER_CLASSES.read_bytes()
    assert next(board.release.glob("settings/earlier/*")).read_text().startswith("# my notes")
    assert sorted(os.listdir(board.home / "releases")) == ["3", "4"] and len(os.listdir(board.home / "shared")) == 2
    underfoot("update", "--rollback")
    assert board.release.name == "3" and (board.home / "previous").resolve().name == "4"


def test_a_release_that_does_not_start_is_rolled_back(underfoot, board, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        (tmp_path / "new.toml").write_text(QUIET.replace("enabled = false", f"port = {taken.getsockname()[1]}"))
        assert "went back" in underfoot.fails("update", "--config", tmp_path / "new.toml")
    assert board.release.name == "1" and board.labels() and not (board.home / "trial").exists()
    assert "no earlier" in underfoot.fails("update", "--rollback")


@pytest.mark.long
def test_an_update_killed_at_any_step_leaves_a_release_that_labels(board, few_wheels, tmp_path, monkeypatch):
    monkeypatch.setenv("FAKE_WITHOUT_SERVICE", "1")
    order = Order(model="offroad-mono", wheels=few_wheels[1])
    order.plan_release(manifest_of(board.release))
    kit = order.write(tmp_path, print)
    script = KILLED.replace("left = int", "os.sync = lambda: None\nleft = int")
    outcomes = []
    for step in itertools.count(1):
        board.restore()
        status = subprocess.run([sys.executable, "-c", script, board.root, kit, str(step)], capture_output=True)
        assert board.labels(), step
        outcomes.append(board.config.model.name)
        if status.returncode != -signal.SIGKILL:
            break
        if outcomes[-1] == "offroad-mono" and (board.home / "pending").exists():  # the guard can still go back
            for arguments in ("starting", "stopped"):
                tool(board.home / "current/guard", arguments, env=os.environ | {"SERVICE_RESULT": "signal"})
            assert board.release.name == "1"
    print(f"killed at {step - 1} steps")
    assert status.returncode == 0, status.stderr
    assert step > 25 and outcomes == sorted(outcomes) and set(outcomes) == {"offroad", "offroad-mono"}


@pytest.mark.parametrize("fault", ["model", "checksum", "truncated", "path", "wheel", "full at first", "full midway"])
def test_a_bad_update_changes_nothing(underfoot, board, tmp_path, monkeypatch, fault):
    kit = Order(model=str(OTHER_CLASSES)).write(tmp_path, print)
    flags = ["--kit", kit]
    message = "whole kit"
    if fault == "model":  # it loads, but gives no class any membership
        spec = load_model(OTHER_CLASSES).spec
        blank = Mlp([np.zeros((36, len(spec.classes)))], [-np.ones(len(spec.classes))])
        (tmp_path / "m.onnx").write_bytes(serialise(blank.to_onnx(), spec))
        flags = ["--model", tmp_path / "m.onnx"]
        message = "expected labels for the test frame"
    elif fault in ("checksum", "path"):
        with zipfile.ZipFile(kit) as whole:
            parts = {name: whole.read(name) for name in whole.namelist()}
        with zipfile.ZipFile(kit, "w") as altered:
            for name, data in parts.items():
                if fault == "checksum":
                    altered.writestr(name, data + b" " if name.endswith("onnx") else data)
                else:
                    altered.writestr(name.replace("set.json", "../../x"), data.replace(b"set.json", b"../../x"))
    elif fault == "truncated":
        os.truncate(kit, kit.stat().st_size // 2)
    elif fault == "wheel":
        flags = ["--release", OTHER_CLASSES]
        message = "whole wheel"
    elif fault == "full at first":
        monkeypatch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(10**9, 10**9, 10**6))
        message = "make room"
    else:

        def fill(*_):
            raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(Kit, "unpack", fill)
        message = "No space"
    assert message in underfoot.fails("update", *flags, "--yes")
    assert os.listdir(board.home / "releases") == ["1"] and board.labels()


def test_the_doctor_reports_and_packs_no_secret(underfoot, board, tmp_path, monkeypatch):
    config = board.release / "settings/vehicle.toml"
    text = config.read_text().replace("sim:", "rtsp://me:hunter22@cam/")
    config.write_text(
        text.replace("enabled = false", "token = 'swordfish-swordfish'  # was opensesame") + "[budget]\nms = 5000\n"
    )
    monkeypatch.setattr("underfoot_tools.board.doctor.LEAST_FREE_BYTES", 0)
    monkeypatch.setattr("underfoot_tools.profiling.board.SYS", tmp_path)
    assert "when installed, p99.9 is" in underfoot("doctor", "--bundle", tmp_path / "report.zip")
    with zipfile.ZipFile(tmp_path / "report.zip") as report:
        texts = {name: report.read(name).decode() for name in report.namelist()}
    assert json.loads(texts["config.json"])["source"]["address"] == "rtsp://***@cam/***"
    assert "cannot open" in texts["journal.txt"] and "numba==" in texts["versions.txt"]
    assert not [secret for secret in ("hunter22", "swordfish", "opensesame") if secret in "".join(texts.values())]

    monkeypatch.setenv("FAKE_STATUS", "stale: the sensor is silent")
    (flags := tmp_path / "devices/platform/soc/soc:firmware").mkdir(parents=True)
    (flags / "get_throttled").write_text("50005")
    config.write_text(text + "[budget]\nms = 0.001\n")
    result = underfoot.answering("", "doctor")
    failures = {line.split()[1]: line for line in result.stdout.splitlines() if line.startswith("FAIL")}
    assert result.exit_code == 3 and list(failures) == ["camera", "throttling", "budget"]
    assert "cable" in failures["camera"] and "supply" in failures["throttling"] and "budget.ms" in failures["budget"]


@pytest.fixture
def released_code(tmp_path):
    archive = subprocess.run(["git", "archive", RELEASED], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the project's history")
    (folder := tmp_path / "released").mkdir()
    tool("tar", "-xC", folder, input=archive.stdout)
    return [folder, folder / "runtime", folder / "export", folder / "tools"]


@pytest.mark.long
def test_a_calibrated_board_keeps_its_view_through_an_update_from_the_last_release(
    underfoot, board, released_code, few_wheels, scene, tmp_path, monkeypatch
):
    def old_underfoot(folders, *arguments):
        environment = {"PYTHONPATH": os.pathsep.join(map(str, folders)), "XDG_CACHE_HOME": str(tmp_path)}
        tool(sys.executable, "-c", ON_THE_BOARD, *arguments, env=os.environ | environment, cwd=tmp_path)

    def mode_in_use():
        next(iter(board.config.loop(frames=1)))
        return camera.instances[-1].mode[0]

    camera = type("Picamera2", (fake_sensors.Picamera2,), {"scene": scene[0], "instances": []})
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=camera))
    monkeypatch.setenv("FAKE_WITHOUT_SERVICE", "1")
    write_calibration(tmp_path / "front.yaml")
    config = tmp_path / "v.toml"
    config.write_text("[mounting]\ncalibration = 'front.yaml'\n[ground]\nheight_m = 1.4\npitch_deg = 5\n")
    order = Order(wheels=few_wheels[1])
    order.plan_release(manifest_of(board.release))
    kit = order.write(tmp_path, print)
    shutil.rmtree(board.home)
    old_underfoot(released_code, "install", "--config", config, *few_wheels)
    old_release = board.release
    # So that the new release need not compile its kernels again, its code is there as that of an earlier one.
    tool("cp", "-an", board.saved / "opt/underfoot/shared", board.home)
    tool("cp", "-a", board.saved / "opt/underfoot/releases/1", board.home / "releases/0")
    (board.home / "previous").symlink_to("releases/0")

    old_underfoot([old_release / "code"], "update", "--kit", kit)
    assert board.release != old_release and mode_in_use() == (640, 480)
    assert "sensor_mode" not in (old_release / "settings/vehicle.toml").read_text()  # which it could not read
    underfoot("update", "--rollback")
    assert board.release == old_release
    underfoot("update", "--rollback")

    underfoot("update", "--config", config)
    assert mode_in_use() == (640, 480)
    write_calibration(tmp_path / "front.yaml", focal=400.0)
    assert "source.sensor_mode" in underfoot.fails("update", "--config", config)
    config.write_text(config.read_text() + "[source]\nsensor_mode = 'full'\n")
    underfoot("update", "--config", config)
    assert mode_in_use() == (1640, 1232)


def test_an_update_with_no_terminal_for_sudo_says_so_before_it_sends_anything(underfoot, board, tmp_path, monkeypatch):
    fakes = {
        "ssh": f'for last; do :; done; echo "$last" >> {tmp_path}/asked; exec sh -c "$last"',
        "id": "echo 1000",
        "sudo": "echo 'sudo: a password is required' >&2; exit 1",
    }
    put_on_path(fakes, tmp_path, monkeypatch)
    for change in (["--rollback"], ["--model", "offroad"]):
        assert "no terminal" in underfoot.fails("update", "--host", "pi@rover", *change)
    assert "mktemp" not in (tmp_path / "asked").read_text()


def test_an_update_over_ssh_hands_its_kit_and_flags_to_the_boards_updater(underfoot, board, tmp_path, monkeypatch):
    fakes = {
        "ssh": 'for last; do :; done; exec sh -c "$last"',
        "id": "echo 0",
        "updater": f'echo "$@" > {tmp_path}/called; [ "$2" != --kit ] || cp "$3" {tmp_path}/sent.zip; exit 7',
    }
    put_on_path(fakes, tmp_path, monkeypatch)
    monkeypatch.setattr(remote, "LAUNCHER", str(tmp_path / "updater"))
    monkeypatch.setattr(remote, "HOME", str(board.home).lstrip("/"))
    command = "update", "--host", "pi@rover"
    assert underfoot.answering("", *command, "--rollback").exit_code == 7
    assert (tmp_path / "called").read_text() == "update --rollback\n"
    assert underfoot.answering("", *command, "--model", OTHER_CLASSES, "--yes").exit_code == 7
    _, _, kit, flag = (tmp_path / "called").read_text().split()
    assert flag == "--yes" and not Path(kit).exists()
    assert any(name.endswith(".onnx") for name in Kit(tmp_path / "sent.zip").part("settings"))


def test_a_second_update_waits_its_turn(underfoot, board):
    with Store(board.root).locked():
        assert "another installation or update" in underfoot.fails("update", "--rollback")


def test_a_board_says_what_needs_a_laptop_and_does_the_rest(underfoot, board, dataset, tmp_path):
    def on_the_board(*arguments):
        return subprocess.run([board.release / "underfoot", *arguments], capture_output=True, text=True, cwd=tmp_path)

    profiled = on_the_board("profile", STORED / "1/profile.json", "--html", "profile.html")
    page = (tmp_path / "profile.html").read_text()
    assert "matplotlib" in profiled.stderr and "matplotlib" in page and "Latency in ms" in page
    underfoot("pick", dataset / "train/images", "-n", 2, "-o", tmp_path / "picked")
    refused = on_the_board("evaluate", "offroad", "picked/for-cvat.zip")
    assert refused.returncode == 1 and "Traceback" not in refused.stderr
    assert "Error: this needs pycocotools, which a board's release leaves out" in refused.stderr


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs two cores")
def test_the_pythons_that_a_release_starts_see_its_libraries(board, scene, tmp_path):
    """Each Python that has those libraries from its start notes its command line."""
    note = f"import sys\nwith open({str(tmp_path / 'started')!r}, 'a') as file:\n    print(sys.orig_argv, file=file)\n"
    (board.release / "libraries/sitecustomize.py").write_text(note)
    for name in ("a.npy", "b.npy"):
        np.save(tmp_path / name, [scene[0][::4, ::4]])
    tool(board.release / "underfoot", "label", "a.npy", "b.npy", "--out", "out", cwd=tmp_path)
    started = (tmp_path / "started").read_text()
    assert "popen_loky" in started and "loky.backend.resource_tracker" in started


def test_the_service_has_a_cache_and_ends_its_own_children(board):
    unit = (board.release / "system/etc/systemd/system/underfoot.service").read_text().splitlines()
    assert {"Environment=XDG_CACHE_HOME=/run/underfoot", "RuntimeDirectory=underfoot", "KillMode=mixed"} <= set(unit)


@pytest.fixture
def jetson(board, tmp_path, monkeypatch):
    """In power mode 2, on a carrier for which Jetson-IO has no camera overlay."""
    stock = bare_root(tmp_path / "stock", "jammy", packages=profile(Sensor, "imx219").on["jetson"].packages)
    shutil.copytree(stock, board.root, dirs_exist_ok=True)
    (board.root / "sys/firmware/devicetree/base/model").write_text("NVIDIA Jetson AGX Orin Developer Kit\0")
    (board.root / "boot/firmware/config.txt").unlink()
    (board.root / "mode").write_text("2")
    (board.root / "reboots").touch()
    (board.root / "jetson.toml").write_text("[source]\naddress = 'jetson:0'\n")
    run = installer.run

    def without_overlays(*command, **more):
        if "jetson-io" in str(command[0]):
            command = "sh", "-c", "echo 'No configuration found for Camera IMX219 Dual' >&2; exit 1"
        return run(*command, **more)

    monkeypatch.setattr(installer, "run", without_overlays)
    monkeypatch.setattr("underfoot.sources.cameras.usb.SYSFS", tmp_path / "none")
    monkeypatch.setenv("FAKE_WITHOUT_SERVICE", "1")
    return board


def findings(underfoot):
    lines = underfoot.answering("", "doctor").stdout.splitlines()
    return {line.split()[1]: line for line in lines}


def test_an_installation_sets_the_power_mode_or_says_that_it_needs_a_restart(underfoot, jetson, few_wheels):
    command = "install", "--sensor", "usb", *few_wheels, "--power-mode"
    assert "sudo nvpmodel -m 0" in underfoot.fails(*command, 0)
    assert jetson.release.name == "1" and (jetson.root / "mode").read_text() == "2"
    underfoot(*command, 1)
    assert (jetson.root / "mode").read_text() == "1"


@pytest.mark.parametrize(("wanted", "restarts", "reached"), [(1, 0, 1), (0, 1, 0), (9, 1, 2)])
def test_a_first_boot_sets_the_power_mode_before_it_installs(underfoot, jetson, few_wheels, wanted, restarts, reached):
    underfoot("flash", jetson.root, "--board", "jetson-orin", "--sensor", "usb", "--power-mode", wanted, *few_wheels)
    store = Store(jetson.root, sys.executable)
    for _ in range(restarts):
        first_boot(store)
        assert jetson.release.name == "1"
    first_boot(store)
    assert jetson.release.name == "2" and not (jetson.root / FLASHED_KIT).exists()
    assert (jetson.root / "reboots").read_text().count("reboot") == restarts
    assert (jetson.root / "mode").read_text() == str(reached)
    assert findings(underfoot)["power"].startswith("ok" if reached == wanted else "FAIL")


def test_the_doctor_reports_an_overlay_that_was_not_set(underfoot, jetson, few_wheels):
    assert "No configuration found" in underfoot.fails("install", "--config", jetson.root / "jetson.toml", *few_wheels)
    finding = findings(underfoot)["overlay"]
    assert finding.startswith("FAIL") and "No configuration found" in finding and "jetson-io.py" in finding


def test_a_board_finds_its_only_ros_for_the_service(tmp_path, monkeypatch):
    def settled():
        (tmp_path / "set.json").write_text('{"ros.middleware": "rclpy"}')
        prepare._settle_config(tmp_path / "vehicle.toml", prepare.SETTINGS_FORMAT)
        return load_config(tmp_path / "vehicle.toml").ros.setup

    monkeypatch.setattr(prepare, "ROS_FOLDER", tmp_path)
    with pytest.raises(UnderfootError, match="found none"):
        settled()
    for name in ("jazzy", "kilted"):  # the second comes too late to be chosen
        (tmp_path / name).mkdir()
        (tmp_path / name / "setup.bash").touch()
        assert settled() == str(tmp_path / "jazzy/setup.bash")
