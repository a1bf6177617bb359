"""A flashed Debian image under QEMU: real systemd, a real V4L2 driver, and no network."""

import base64
import re
import time
from pathlib import Path

import pexpect
import pytest
from debian import BUILD, stock_pc

from benchmarks.fake_autopilot import AUTO, MANUAL, FakeAutopilot
from fakes import eventually, write_calibration
from underfoot import load_config
from underfoot_tools.board.system_files import system_files
from underfoot_tools.firmware.profiles import Board, Sensor, profile

MODEL = Path(__file__).parents[1] / "stored/1/cells-mlp.onnx"  # it has no opinion on whether checkers are familiar
# An emulated CPU is some twenty times slower than a real one.
CONFIG = "[source]\nsize = [320, 180]\nfps = 5\n[budget]\nms = 2000\nmax_age_ms = 5000\n"
VIVID = "/sys/bus/platform/drivers/vivid"


class Machine:
    def __init__(self, image):
        self._image = image
        self._qemu = None
        self.rover = FakeAutopilot(mode=MANUAL)  # on its third serial port

    def power_on(self, root="rw"):
        _, kernel, ram_disk = stock_pc()
        line = f"root=/dev/vda2 {root} console=ttyS1 systemd.debug_shell=ttyS0 systemd.mask=serial-getty@ttyS0.service"
        arguments = ["-accel", "tcg", "-cpu", "Westmere", "-m", "2G", "-nic", "none", "-display", "none"]
        arguments += ["-kernel", str(kernel), "-initrd", str(ram_disk), "-append", line, "-monitor", "none"]
        arguments += ["-drive", f"file={self._image},format=raw,if=virtio", "-serial", "stdio"]
        arguments += ["-serial", f"file:{BUILD}/console.log", "-serial", self.rover.address]
        self._qemu = pexpect.spawn("qemu-system-x86_64", arguments)
        self._qemu.expect("# ", 600)
        self("stty -echo cols 400; export PS1= SYSTEMD_PAGER= SYSTEMD_COLORS=0 TERM=dumb HOME=/root")

    def cut_power(self):
        self._qemu.close(force=True)

    def __call__(self, command, seconds=600, status=0):
        self._qemu.sendline(f'{command}; echo "<$?"">"')
        self._qemu.expect(r"<(\d+)>", seconds)
        said = re.sub(r"\x1b\[[?\d;]*\w|\r", "", self._qemu.before.decode(errors="replace")).strip()
        assert status is None or int(self._qemu.match[1]) == status, said
        return said

    def write(self, path, text):
        self(f"mkdir -p {Path(path).parent} && echo {base64.b64encode(text.encode()).decode()} | base64 -d > {path}")

    def unit(self, name):
        return self(f"systemctl show --value -p {name} underfoot", status=None)

    def wait_for(self, status, other_than="0", seconds=300):
        start = time.monotonic()
        while not (self.unit("MainPID") not in ("0", other_than) and self.unit("StatusText").startswith(status)):
            assert time.monotonic() - start < seconds, self("journalctl -n 60 -u 'underfoot*'")
            assert not self.unit("StatusText").startswith("blind"), self.unit("StatusText")
            time.sleep(3)
        print(f"\n{status} after {time.monotonic() - start:.0f} s of emulation")


@pytest.fixture(scope="module")
def machine(underfoot):
    (BUILD / "vehicle.toml").parent.mkdir(parents=True, exist_ok=True)
    (BUILD / "vehicle.toml").write_text(CONFIG)
    image = BUILD / "flashed.img"
    settings = ("--model", MODEL, "--config", BUILD / "vehicle.toml")
    underfoot("flash", stock_pc()[0], "-o", image, "--overwrite", "--board", "pc", *settings)
    machine = Machine(image)
    machine.power_on()
    yield machine
    machine.cut_power()


def test_a_first_boot_reaches_ok_though_the_power_is_cut_midway(machine):
    machine("until ls /opt/underfoot/shared/*.wheels/pip* 2>/dev/null; do sleep 1; done")
    machine.cut_power()
    machine.power_on()
    machine.wait_for("ok", seconds=2400)
    # Its last step restarts systemd, which answers nobody meanwhile.
    machine("until systemctl is-active underfoot-first-boot 2>&1 | grep -qx inactive; do sleep 1; done")
    machine("test ! -e /var/lib/underfoot-kit.zip")
    assert machine("ls /sys/class/net") == "lo"
    assert machine(f"stat -c %U /proc/{machine.unit('MainPID')}") == "underfoot"


def test_systemd_and_the_doctor_find_no_fault(machine):
    assert machine("systemd-analyze verify --recursive-errors=no underfoot.service") == ""
    print(score := machine("systemd-analyze security underfoot.service | tail -1"))
    assert float(re.search(r": ([\d.]+)", score)[1]) <= 2.5
    print(findings := machine("underfoot doctor --bundle /tmp/report.zip"))
    assert re.search(r"ok +cache +warm", findings)
    listening = machine("""awk '$4 == "0A" {print $2}' /proc/net/tcp""").split()
    assert {address for address in listening if not address.endswith(":0016")} == {"0100007F:1D18", "0100007F:21C2"}


@pytest.mark.parametrize("signal", ["KILL", "STOP"])
def test_it_recovers_from_a_crash_and_a_hang(machine, signal):
    machine(f"kill -{signal} {(process := machine.unit('MainPID'))}")
    machine.wait_for("ok", other_than=process)
    assert signal == "KILL" or "Watchdog timeout" in machine("journalctl -u underfoot -n 30")


def test_it_outlives_its_camera_and_starts_without_one(machine):
    process = machine.unit("MainPID")
    machine(f"echo vivid.0 > {VIVID}/unbind")
    machine.wait_for("stale")
    machine("until ls /var/lib/underfoot/faults/*.mcap 2>/dev/null; do sleep 1; done", 120)
    machine(f"echo vivid.0 > {VIVID}/bind")
    machine.wait_for("ok")
    assert machine.unit("MainPID") == process
    machine("systemctl stop underfoot && rmmod vivid && systemctl start underfoot")
    machine.wait_for("stale")
    machine("modprobe vivid")
    machine.wait_for("ok")


def test_an_update_over_ssh_and_one_that_fails(machine):
    machine("ssh-keygen -qN '' -t ed25519 -f ~/.ssh/id_ed25519 && cp ~/.ssh/id_ed25519.pub ~/.ssh/authorized_keys")
    machine("ssh-keyscan -T 60 127.0.0.1 > ~/.ssh/known_hosts")
    machine("cd /etc/underfoot && sed 's/2000/2500/' vehicle.toml > new.toml && cd /")
    assert "Release 2 is running" in machine("underfoot update --host 127.0.0.1 --config /etc/underfoot/new.toml")
    machine("printf '[view]\\nport = 22\\n' >> /etc/underfoot/new.toml")
    assert "went back" in machine("underfoot update --config /etc/underfoot/new.toml", status=1)
    machine.wait_for("ok")
    assert "Release 1 is running" in machine("underfoot update --host 127.0.0.1 --rollback")


def test_an_update_with_no_terminal_says_that_sudo_wants_a_password(machine):
    machine("useradd -mG sudo -p '*' pi && install -Do pi ~/.ssh/authorized_keys ~pi/.ssh/authorized_keys")
    assert "no terminal" in machine("underfoot update --host pi@127.0.0.1 --rollback < /dev/null", status=1)
    machine.write("/etc/sudoers.d/underfoot", "pi ALL=NOPASSWD: /opt/underfoot/current/underfoot\n")
    assert "Release 2 is running" in machine("underfoot update --host pi@127.0.0.1 --rollback < /dev/null")


def test_the_service_opens_only_the_autopilots_port_and_holds_the_rover_as_it_dies(machine, tmp_path):
    rover = machine.rover
    rover.parameters["AVOID_MARGIN"] = 9.0
    machine.write("/root/front.yaml", write_calibration(tmp_path / "front.yaml", (320, 180), 200.0).read_text())
    driving = '[mounting]\ncalibration = "front.yaml"\n[ground]\nheight_m = 1.0\npitch_deg = 15\n'
    driving += '[mavlink]\naddress = "/dev/ttyS2"\nbaud = 115200\navoid = true\n'
    machine.write("/root/rover.toml", CONFIG.replace("fps = 5", "fps = 1") + driving)
    machine("underfoot update --config /root/rover.toml", 1200)
    eventually(lambda: rover.messages("OBSTACLE_DISTANCE"), 300)
    assert re.findall(r"/dev/tty\S+", machine.unit("DeviceAllow")) == ["/dev/ttyS2"]
    process = machine.unit("MainPID")
    rover.mode = AUTO
    time.sleep(1)
    machine(f"kill -KILL {process}")
    assert "it has stopped" in eventually(lambda: rover.messages("STATUSTEXT"), 60)[0].text
    machine.wait_for("ok", other_than=process)
    machine("underfoot update --rollback")


def test_a_jetsons_units_let_the_service_have_its_camera_daemon_restarted(machine):
    """They go into /run, so the next boot is a PC's again. The camera always fails, and notes how it was started."""
    for name, text in system_files(profile(Board, "jetson-orin"), profile(Sensor, "imx219"), load_config()).items():
        if "underfoot-camera" in name or "service.d" in name:
            machine.write(name.replace("etc/", "/run/"), text)
    machine.write("/run/systemd/system/nvargus-daemon.service", "[Service]\nExecStart=/bin/sleep infinity\n")
    machine.write("/run/jetson.toml", "[source]\naddress = 'jetson:0'\n")
    command = "/opt/underfoot/current/underfoot service --config /run/jetson.toml"
    machine.write("/run/systemd/system/underfoot.service.d/99.conf", f"[Service]\nExecStart=\nExecStart={command}\n")
    launcher = "#!/bin/sh\ntouch /var/tmp/scratch && id -un >> $XDG_CACHE_HOME/launched\nexit 1\n"
    machine.write("/usr/bin/gst-launch-1.0", launcher)
    machine("chmod +x /usr/bin/gst-launch-1.0 && systemctl daemon-reload && systemctl start nvargus-daemon")
    daemon = "systemctl show --value -p InvocationID nvargus-daemon"
    first = machine(daemon)
    machine("systemctl restart underfoot")
    machine(f'while [ "$({daemon})" = {first} ]; do sleep 1; done', 120)
    assert machine("head -1 /run/underfoot/launched") == "underfoot"
    assert machine("systemctl is-active underfoot underfoot-camera.path").split() == ["active", "active"]


def test_it_recovers_from_a_power_cut(machine):
    machine.cut_power()
    machine.power_on()
    machine.wait_for("ok")


def test_it_runs_on_a_read_only_root_with_a_damaged_cache(machine):
    machine("find /opt/underfoot/current/code/cache/ -name 'steady*.nb?' -exec truncate -s 9 {} + && sync")
    machine("mount -o remount,ro /", status=None)
    machine.cut_power()
    machine.power_on("ro")
    assert machine("findmnt -no OPTIONS /").startswith("ro")
    machine.wait_for("ok", seconds=900)


def test_it_can_be_removed(machine):
    machine("mount -o remount,rw / && underfoot install --undo --yes")
    assert machine.unit("LoadState") == "not-found" and "vehicle.toml" in machine("ls /var/lib/underfoot/settings-*")
