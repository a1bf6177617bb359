"""What a user asks to put on a board, checked and packed as a kit."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from underfoot import UnderfootError, load_config
from underfoot.config.loading import Config
from underfoot.frames import Kind
from underfoot.model.file import load_model
from underfoot.system.addresses import redacted

from .kit import Manifest, short_digest, write_kit
from .profiles import Board, System, boot_lines, choose_sensor, profile
from .release import code_files, pins_of, wheel_files
from .settings import pack_config, packed, place_outputs, read_document
from .stock import Stock
from .trial import label_test_frames


@dataclass
class Order:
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
    _manifest: Manifest = field(default_factory=lambda: {"set": {}})
    _target: tuple[Board, System] | None = None

    def plan_installation(self, board: Board, stock: Stock) -> tuple[str, ...]:
        """Refuses what would not work together on that board. Gives its lines for config.txt."""
        system, config = stock.system_for(board), self._config()
        sensor, attachment = choose_sensor(board, self.sensor, config.source.address)
        stock.require(attachment.packages, f"the sensor {sensor.name}")
        if self.power_mode is not None and not board.has_power_modes:
            raise UnderfootError(f"the board {board.name} has no power modes; leave out --power-mode")
        if self.camera_port is not None and not (attachment.overlay and len(board.camera_ports) > 1):
            raise UnderfootError(
                f"the sensor {sensor.name} on the board {board.name} has no port to choose; leave out --camera-port"
            )
        if config.model.provider.lower() != "cpu" and not self.own_wheels:
            raise UnderfootError(
                f"the stock onnxruntime has no provider {config.model.provider}; "
                "pass the board's own build with --wheel"
            )
        address = config.source.address or attachment.address
        model = _check_fit(config, address, sensor.input)
        self._target = board, system
        self._manifest |= {"board": board.name, "sensor": sensor.name, "system": system.name}
        self._manifest |= {"power_mode": self.power_mode, "camera_port": self.camera_port}
        self._manifest["set"]["source.address"] = address
        self.facts |= {"Board": f"{board.about}, with {system.about} (Python {system.python})", "Model": model}
        self.facts["Sensor"] = f"{sensor.about}, at {redacted(address)}"
        return boot_lines(board, attachment, self.camera_port)

    def plan_release(self, running: Manifest) -> None:
        """A new release for a board that has one."""
        self._target = profile(Board, running["board"]), profile(System, running["system"])

    def write(self, scratch: Path, say: Callable[[str], None], running: Manifest | None = None) -> Path:
        config, files = self._config(), dict[str, Path]()
        if self.config:
            files |= pack_config(self.config, config, scratch)
        if self.model:
            load_model(self.model)
            self._manifest["set"]["model.name"] = packed(self.model, files)
        if self.view:
            token = config.view.token or secrets.token_urlsafe(12)
            self._manifest["set"] |= {"view.host": "0.0.0.0", "view.token": token, "view.enabled": True}
            self.facts["View"] = f"http://<the board's address>:{config.view.port}/#{token}"
        files |= {f"settings/wheels/{wheel.name}": wheel for wheel in self.own_wheels}
        if self._target:
            files |= (code := code_files(self.release, scratch))
            pins = pins_of(code, self._target[1])
            self._manifest["pins"] = short_digest(pins)
            if self.own_wheels or self._manifest["pins"] != (running or {}).get("pins"):
                files |= wheel_files(pins, *self._target, self.wheels, say)
        # These may hold passwords, so they travel with the settings, which only the service may read.
        (scratch / "set.json").write_bytes(msgspec.json.encode(self._manifest["set"]))
        manifest = {key: value for key, value in self._manifest.items() if key != "set"}
        write_kit(scratch / "kit.zip", manifest, files | {"settings/set.json": scratch / "set.json"})
        return scratch / "kit.zip"

    def _config(self) -> Config:
        config = load_config(self.config, {"model.name": self.model})
        if self.config:
            place_outputs(read_document(self.config))
        return config


def _check_fit(config: Config, address: str, kind: Kind | None) -> str:
    here = {"source.address": address, "model.provider": "cpu"}  # only the board can prove its own provider
    loop = label_test_frames(config.changed(here), 1, kind)[0]
    return f"{loop.labeler.model.name}: {', '.join(loop.labeler.classes)}"
