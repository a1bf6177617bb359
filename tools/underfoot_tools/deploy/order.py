"""What a user asks to put on a board, checked and packed as a kit."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from underfoot import Config, UnderfootError, load_config
from underfoot.limits import Kind
from underfoot.model.file import load_model
from underfoot.system.redaction import redacted
from underfoot_tools.board.system_files import serial_port
from underfoot_tools.board.trial import label_test_frames
from underfoot_tools.firmware.kit import Manifest, short_digest, write_kit
from underfoot_tools.firmware.profiles import Attachment, Board, Sensor, System, boot_lines, choose_sensor, profile
from underfoot_tools.firmware.settings import pack_config, packed, place_outputs, read_document
from underfoot_tools.firmware.stock import Stock

from .release import code_files, pins_of, wheel_files


@dataclass(kw_only=True)
class Order:
    """The flags of `flash`, `install` or `update`. Without a `plan_` call, its kit holds only settings."""

    config: Path | None = None
    model: str | None = None
    sensor: str | None = None
    view: bool = False
    power_mode: int | None = None
    camera_port: int | None = None
    own_wheels: tuple[Path, ...] = ()
    wheels: Path | None = None  # a folder to take the pinned wheels from
    release: Path | None = None  # a wheel; by default, the running copy
    facts: dict[str, str] = field(default_factory=dict)  # for people
    _manifest: Manifest = field(default_factory=dict)
    _changes: dict[str, object] = field(default_factory=dict)  # to the board's config, by key
    _target: tuple[Board, System] | None = None

    def plan_installation(self, board: Board, stock: Stock) -> tuple[str, ...]:
        """Plans a first release, and refuses what would not work on that board. Gives its lines for config.txt."""
        system = stock.system_for(board)
        config = self._config()
        sensor, attachment = choose_sensor(board, self.sensor, config.source.address)
        stock.require(attachment.packages, f"the sensor {sensor.name}")
        if config.ros.middleware == "rclpy" and not config.ros.setup:
            stock.require_ros()
        self._check_hardware_flags(board, sensor, attachment)
        if config.model.provider.lower() != "cpu" and not self.own_wheels:
            raise UnderfootError(
                f"the stock onnxruntime has no provider {config.model.provider}; "
                "pass the board's own build with --wheel"
            )
        address = config.source.address or attachment.address
        self.facts["Model"] = _tried_model(config, address, sensor.input)
        self.facts["Board"] = f"{board.about}, with {system.about} (Python {system.python})"
        self.facts["Sensor"] = f"{sensor.about}, at {redacted(address)}"
        self._target = (board, system)
        self._changes["source.address"] = address
        self._manifest |= {
            "board": board.name,
            "sensor": sensor.name,
            "system": system.name,
            "power_mode": self.power_mode,
            "camera_port": self.camera_port,
        }
        return boot_lines(board, attachment, self.camera_port)

    def plan_release(self, running: Manifest) -> None:
        """Plans a new release for a board that has one."""
        self._target = (profile(Board, running["board"]), profile(System, running["system"]))

    def write(self, scratch: Path, say: Callable[[str], None], running: Manifest | None = None) -> Path:
        """Writes the kit into `scratch`, and gives its path. Wheels that the `running` release has are left out."""
        files = self._settings_files(scratch)
        if self._target:
            board, system = self._target
            code = code_files(self.release, scratch)
            files |= code
            pins = pins_of(code, system)
            self._manifest["pins"] = short_digest(pins)
            has_wheels = running is not None and running.get("pins") == self._manifest["pins"]
            if self.own_wheels or not has_wheels:
                files |= wheel_files(pins, board=board, system=system, offered=self.wheels, say=say)
        write_kit(scratch / "kit.zip", self._manifest, files)
        return scratch / "kit.zip"

    @contextmanager
    def temporary_kit(self, say: Callable[[str], None], running: Manifest | None = None) -> Iterator[Path]:
        """The kit, for as long as the block lasts."""
        with TemporaryDirectory(dir="/var/tmp") as scratch:  # /tmp is often in memory
            yield self.write(Path(scratch), say, running)

    def _settings_files(self, scratch: Path) -> dict[str, Path]:
        config = self._config()
        files = pack_config(self.config, config, scratch) if self.config else {}
        if self.model:
            load_model(self.model)
            self._changes["model.name"] = packed(self.model, files)
        if self.view:
            token = config.view.token or secrets.token_urlsafe(12)
            self._changes |= {"view.host": "0.0.0.0", "view.token": token, "view.enabled": True}
            self.facts["View"] = f"http://<the board's address>:{config.view.port}/#{token}"
        files |= {f"settings/wheels/{wheel.name}": wheel for wheel in self.own_wheels}
        # The changes may hold passwords, so they travel with the settings, which only the service may read.
        (scratch / "set.json").write_bytes(msgspec.json.encode(self._changes))
        files["settings/set.json"] = scratch / "set.json"
        return files

    def _check_hardware_flags(self, board: Board, sensor: Sensor, attachment: Attachment) -> None:
        if self.power_mode is not None and not board.has_power_modes:
            raise UnderfootError(f"the board {board.name} has no power modes; leave out --power-mode")
        has_choice_of_port = attachment.overlay and len(board.camera_ports) > 1
        if self.camera_port is not None and not has_choice_of_port:
            raise UnderfootError(
                f"the sensor {sensor.name} on the board {board.name} has no port to choose; leave out --camera-port"
            )

    def _config(self) -> Config:
        config = load_config(self.config, {"model.name": self.model})
        if self.config:
            place_outputs(read_document(self.config))
        serial_port(config)
        return config


def _tried_model(config: Config, address: str, kind: Kind | None) -> str:
    """The model's name and classes, once it has labelled a frame such as that sensor gives."""
    here = {"source.address": address, "model.provider": "cpu"}  # only the board can prove its own provider
    loop, _ = label_test_frames(config.changed(here), 1, kind)
    return f"{loop.labeler.model.name}: {', '.join(loop.labeler.classes)}"
