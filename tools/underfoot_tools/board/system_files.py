"""The units and rules that a release adds to its board's system."""

import re

from underfoot import Config, UnderfootError
from underfoot.mavlink.address import LinkAddress
from underfoot.sources.cameras.jetson import RESTART_REQUEST
from underfoot_tools.firmware.places import UNITS
from underfoot_tools.firmware.profiles import FIRMWARE, Board, Sensor

RESTART_FILE = "/run/underfoot/restart-camera"
_SERIAL_PORT = re.compile(r"/dev/(serial/by-(id|path)/)?\w[\w.:+-]*", re.ASCII)
_ROS_UNIT = (
    "[Unit]",
    "After=network.target",
    "[Service]",
    "Environment=ROS_HOME=/run/underfoot/ros ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST",
    # Fast DDS would meet another user's nodes in shared memory, where neither may write to the other.
    "TemporaryFileSystem=/dev/shm:ro",
)
# If the loop dies, the process that commands must outlive it long enough to say stop. GStreamer ends cleanly on SIGINT.
_COMMANDING_UNIT = ("[Service]", "KillMode=control-group", "KillSignal=SIGINT")


def system_files(board: Board, sensor: Sensor, config: Config) -> dict[str, str]:
    """Each file's text, by its path from the root. Of the user's text they hold only a serial port's checked name."""
    files = {
        f"{UNITS}/underfoot.service": (FIRMWARE / "underfoot.service").read_text().splitlines(),
        "etc/sysusers.d/underfoot.conf": ['u underfoot - "underfoot terrain labelling"'],
    }
    if rules := _device_rules(board, sensor):
        files["etc/udev/rules.d/70-underfoot.rules"] = rules
    if board.governor:
        files[f"{UNITS}/underfoot-cpu.service"] = _governor_unit(board.governor)
    if board.service:
        files[f"{UNITS}/underfoot.service.d/10-underfoot-board.conf"] = ["[Service]", *board.service]
    if board.watchdog_s:
        files["etc/systemd/system.conf.d/underfoot.conf"] = ["[Manager]", f"RuntimeWatchdogSec={board.watchdog_s}"]
    if board.camera_daemon:
        files |= _camera_units(board.camera_daemon)
    if port := serial_port(config):
        rights = ["[Service]", "SupplementaryGroups=dialout", f"DeviceAllow={port} rw"]
        files[f"{UNITS}/underfoot.service.d/30-underfoot-autopilot.conf"] = rights
    if config.ros.middleware == "rclpy":
        files[f"{UNITS}/underfoot.service.d/40-underfoot-ros.conf"] = list(_ROS_UNIT)
    if config.gate.enabled or config.mavlink.avoid or config.mavlink.land:
        files[f"{UNITS}/underfoot.service.d/50-underfoot-stopping.conf"] = list(_COMMANDING_UNIT)
    return {name: "\n".join(lines) + "\n" for name, lines in files.items()}


def serial_port(config: Config) -> str | None:
    """The autopilot's, which the service may open."""
    address = LinkAddress.parse(config.mavlink.address) if config.mavlink.address else None
    if not address or address.kind != "serial":
        return None
    if not _SERIAL_PORT.fullmatch(address.place):
        raise UnderfootError(
            f"expected mavlink.address to be a port in /dev or /dev/serial/by-id, found {address.place[:80]!r}"
        )
    return address.place


def _device_rules(board: Board, sensor: Sensor) -> list[str]:
    rules = list(board.device_rules)
    if sensor.usb_id:  # a camera that USB has put to sleep may not wake
        vendor, product = sensor.usb_id.split(":")
        matches = f'ACTION=="add", SUBSYSTEM=="usb", ATTR{{idVendor}}=="{vendor}", ATTR{{idProduct}}=="{product}"'
        rules.append(f'{matches}, ATTR{{power/control}}="on"')
    return rules


def _governor_unit(governor: str) -> list[str]:
    return [
        "[Unit]",
        "Description=CPU settings for underfoot",
        "After=raspi-config.service nvpmodel.service",  # they set a governor of their own
        "[Service]",
        "Type=oneshot",
        f"ExecStart=-/bin/sh -c 'echo {governor} | tee /sys/devices/system/cpu/cpufreq/policy*/scaling_governor'",
    ]


def _camera_units(daemon: str) -> dict[str, list[str]]:
    """Units with which the service can have the daemon restarted by making one file, with no other right."""
    return {
        f"{UNITS}/underfoot.service.d/20-underfoot-camera.conf": [
            "[Unit]",
            "Wants=underfoot-camera.path",
            f"After={daemon}",
            "[Service]",
            f"Environment={RESTART_REQUEST}={RESTART_FILE}",
        ],
        f"{UNITS}/underfoot-camera.path": [
            "[Unit]",
            "Description=Wait for underfoot to find its camera wedged",
            "StopWhenUnneeded=yes",
            "[Path]",
            f"PathExists={RESTART_FILE}",
        ],
        f"{UNITS}/underfoot-camera.service": [
            "[Unit]",
            "Description=Restart the camera's daemon for underfoot",
            f"ConditionPathExists={RESTART_FILE}",  # a release's services all start at boot
            "[Service]",
            "Type=oneshot",
            f"ExecStart=/bin/rm -f {RESTART_FILE}",
            f"ExecStart=/bin/systemctl restart {daemon}",
        ],
    }
