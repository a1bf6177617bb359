"""Boards, sensors and operating systems, each described by one file in firmware_cfg/."""

import re
from importlib.resources import files
from typing import TypeVar

import msgspec

from underfoot import UnderfootError
from underfoot.limits import Kind
from underfoot.sources.opening import SCHEMES

FIRMWARE = files("firmware_cfg")


class _Profile(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    about: str
    name: str = ""  # the file's


class Board(_Profile, frozen=True, kw_only=True):
    """A vehicle computer."""

    family: str  # boards of one family attach a sensor alike
    architecture: str  # as dpkg names it
    systems: tuple[str, ...]
    sensor: str  # unless the user names another
    recognised_by: str = ""  # a pattern for the device tree's model
    boot_config: tuple[str, ...] = ()  # lines for config.txt
    watchdog_s: int = 0
    governor: str = ""
    has_power_modes: bool = False  # which nvpmodel sets
    camera_ports: tuple[str, ...] = ("",)  # what each adds to a camera's line in config.txt
    camera_daemon: str = ""  # a unit to restart when the camera keeps failing
    device_rules: tuple[str, ...] = ()
    service: tuple[str, ...] = ()  # lines that amend the unit


class Attachment(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How a sensor is attached to one family of boards."""

    address: str
    needs_address: bool = False  # `address` is only the scheme
    packages: tuple[str, ...] = ()  # that the stock system must hold
    boot_config: tuple[str, ...] = ()
    overlay: str = ""  # for config.txt, once for each port
    overlay_command: tuple[str, ...] = ()


class Sensor(_Profile, frozen=True, kw_only=True):
    """A camera, or another source of frames."""

    on: dict[str, Attachment]  # by the board's family, or "any"
    input: Kind | None = None
    usb_id: str = ""

    def attachment(self, board: Board) -> Attachment | None:
        return self.on.get(board.family) or self.on.get("any")


class System(_Profile, frozen=True, kw_only=True):
    """A release of an operating system."""

    python: str
    glibc: int  # its minor version


Profile = TypeVar("Profile", Board, Sensor, System)


def profiles(kind: type[Profile]) -> dict[str, Profile]:
    """Every board, sensor or system, by its name."""
    found = {
        entry.name.removesuffix(".toml"): msgspec.toml.decode(entry.read_bytes(), type=kind)
        for entry in (FIRMWARE / f"{kind.__name__.lower()}s").iterdir()
        if entry.name.endswith(".toml")
    }
    return {name: msgspec.structs.replace(found[name], name=name) for name in sorted(found)}


def profile(kind: type[Profile], name: str) -> Profile:
    known = profiles(kind)
    if name.lower() not in known:
        raise UnderfootError(f"expected the {kind.__name__.lower()} to be one of {', '.join(known)}, found {name!r}")
    return known[name.lower()]


def boot_lines(board: Board, attachment: Attachment, camera_port: int | None) -> tuple[str, ...]:
    """The lines for config.txt. Unless a port is named, the camera is looked for on each."""
    ports = board.camera_ports if camera_port is None else [board.camera_ports[camera_port]]
    overlays = [f"dtoverlay={attachment.overlay}{port}" for port in ports if attachment.overlay]
    return (*board.boot_config, *attachment.boot_config, *overlays)


def scheme_of(address: str) -> str:
    """What kind of source an address is; a V4L2 device counts as /dev/."""
    scheme = address.partition(":")[0].lower()
    if ":" in address and scheme in SCHEMES:
        return scheme.replace("rtsps", "rtsp")
    return "/dev/" if re.fullmatch(r"\d+|/dev/.*", address) else "files"


def choose_sensor(board: Board, name: str | None, address: str) -> tuple[Sensor, Attachment]:
    """The sensor named, or else the first that suits the config's address, the board's usual one foremost."""
    candidates = [profile(Sensor, name)] if name else [profile(Sensor, board.sensor), *profiles(Sensor).values()]
    attached = []
    for sensor in candidates:
        if attachment := sensor.attachment(board):
            attached.append((sensor, attachment))
    if not attached:
        fitting = ", ".join(sensor.name for sensor in profiles(Sensor).values() if sensor.attachment(board))
        raise UnderfootError(f"expected a sensor for the board {board.name} ({fitting}), found {name}")
    for sensor, attachment in attached:
        if not address and attachment.needs_address:
            raise UnderfootError(f"the sensor {sensor.name} needs an address; set source.address in the config")
        if not address or scheme_of(address) == scheme_of(attachment.address):
            return sensor, attachment
    wanted = ", ".join(sorted({scheme_of(attachment.address) for _, attachment in attached}))
    raise UnderfootError(
        f"expected a source for {name or board.name} ({wanted}), found {scheme_of(address)}; "
        "correct source.address in the config, or --sensor"
    )
