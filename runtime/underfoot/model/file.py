"""The model file: one ONNX graph, with everything else in its metadata."""

import hashlib
import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any

import msgspec
import onnxruntime

from underfoot.classes import MAX_CLASSES, TerrainClass
from underfoot.errors import ModelError, UnderfootError
from underfoot.limits import Kind

from .extract import ExtractorSettings
from .intake import Mapping, Radiometric, Stretch
from .paint import PainterSettings
from .shipped import model_path, shipped_names

FORMAT = 1
FORMAT_KEY = "underfoot.format"
SPEC_KEY = "underfoot.spec"
CHECKSUM_KEY = "underfoot.sha256"
BLANK_CHECKSUM = "checksum".ljust(64, "-")
CPU = "CPUExecutionProvider"
MAX_BYTES = 256 << 20

# For a program that imported onnxruntime before underfoot could turn its telemetry off.
onnxruntime.disable_telemetry_events()


class ModelSpec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """All that a model says of itself, beside its graph."""

    method: str
    classes: Annotated[tuple[TerrainClass, ...], msgspec.Meta(min_length=2, max_length=MAX_CLASSES)]
    input: Kind
    extractor: ExtractorSettings
    painter: PainterSettings
    credit: str = ""  # for the training data
    mapping: Mapping = Stretch()  # of raw counts
    priors: tuple[Annotated[float, msgspec.Meta(ge=1e-9, le=1)], ...] = ()  # the classes' shares in training

    def __post_init__(self) -> None:
        if self.painter.__struct_config__.tag != self.extractor.painter:
            raise ValueError("the painter does not suit the extractor")
        if self.priors and len(self.priors) != len(self.classes):
            raise ValueError("there must be a prior for each class")
        if isinstance(self.mapping, Radiometric) and self.input != "thermal":
            raise ValueError("only a thermal model can be radiometric")
        self.painter.check(len(self.classes))

    @property
    def planes(self) -> int:
        return 3 if self.input == "colour" else 1


@dataclass(frozen=True)
class Model:
    """A model file that has been checked, and is ready to run."""

    name: str
    spec: ModelSpec
    session: onnxruntime.InferenceSession
    data: bytes = field(repr=False)  # the whole file

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


def checksum(data: bytes, stored: str) -> str:
    """The SHA-256 of the file as it was before its checksum was filled in."""
    return hashlib.sha256(data.replace(stored.encode(), BLANK_CHECKSUM.encode())).hexdigest()


def find_provider(name: str) -> str:
    """onnxruntime's own name for a provider such as "cuda"."""
    available = {_short_name(full): full for full in onnxruntime.get_available_providers()}
    available.pop("azure", None)  # calls a web service
    if _short_name(name) not in available:
        raise UnderfootError(
            f"expected a provider that this onnxruntime has ({', '.join(available)}), found {name}; "
            "install a build that has it, or change model.provider"
        )
    return str(available[_short_name(name)])


def _short_name(provider: str) -> str:
    return provider.lower().removesuffix("executionprovider")


def open_session(graph: bytes, threads: int = 1, provider: str = CPU) -> onnxruntime.InferenceSession:
    """A session that runs the graph. `provider` is onnxruntime's own name for one."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # its errors reach us as exceptions
    # Helper threads may spin within a frame, but sleep between frames.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # No path exists below a device, so a graph cannot read other files as its weights.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    return onnxruntime.InferenceSession(graph, options, providers=[provider], enable_fallback=False)


def load_model(name_or_path: str | os.PathLike[str], threads: int = 1, provider: str = "cpu") -> Model:
    """The shipped model of this name, or else the one in this file."""
    name = os.fspath(name_or_path)
    path = model_path(name)
    if not path.is_file():
        raise ModelError(f"{name}: no such model file; give the path of one, or one of {', '.join(shipped_names())}")
    size = path.stat().st_size
    if size > MAX_BYTES:
        raise ModelError(f"{name}: expected a model of at most {MAX_BYTES >> 20} MB, found {size >> 20} MB")
    return parse_model(name, path.read_bytes(), threads=threads, provider=provider)


def parse_model(name: str, data: bytes, threads: int = 1, provider: str = "cpu") -> Model:
    """The model in these bytes. `name` is what messages call it."""
    provider = find_provider(provider)
    try:
        session = open_session(data, threads, provider)
        metadata = session.get_modelmeta().custom_metadata_map
    except Exception as error:  # onnxruntime's errors share no other base
        if newer := re.search(r"IR version: (\d+), max supported IR version: (\d+)", str(error)):
            raise ModelError(
                f"{name}: expected ONNX's IR version {newer[2]} at most, found {newer[1]}; "
                "export it again with that version, or upgrade onnxruntime"
            ) from error
        detail = " ".join(str(error).rpartition(" : ")[2].split())[-200:]  # a C++ signature may come first
        raise ModelError(
            f"{name}: expected an ONNX model, found a file that is damaged, of another type or too new for "
            f"onnxruntime {onnxruntime.__version__} ({detail}); export it again"
        ) from error
    if session.get_providers()[0] != provider:  # onnxruntime only warns if its libraries do not load
        raise UnderfootError(f"{provider} does not start; check its drivers and libraries, or change model.provider")
    spec = _read_spec(name, metadata)
    stored = metadata.get(CHECKSUM_KEY, BLANK_CHECKSUM)
    if len(stored) != len(BLANK_CHECKSUM) or checksum(data, stored) != stored:
        raise _damaged(name, "its checksum does not match")
    wanted = spec.extractor.input_shape(spec.planes)
    inputs = [(entry.type, _fixed_sides(entry.shape)) for entry in session.get_inputs()]
    if inputs != [("tensor(float)", wanted)]:
        raise _damaged(name, f"its extractor gives floats of shape {wanted}, but its graph takes {inputs}")
    return Model(name=name, spec=spec, session=session, data=data)


def _read_spec(name: str, metadata: dict[str, str]) -> ModelSpec:
    if FORMAT_KEY not in metadata:
        raise ModelError(
            f"{name}: expected an underfoot model, found an ONNX graph without underfoot's metadata; "
            "make one with `underfoot train` or `underfoot export`"
        )
    if metadata[FORMAT_KEY] != str(FORMAT):
        raise ModelError(
            f"{name}: expected model format {FORMAT}, found {metadata[FORMAT_KEY][:20]!r}, "
            "which is newer than this release; upgrade underfoot"
        )
    try:
        return msgspec.json.decode(metadata.get(SPEC_KEY, ""), type=ModelSpec)
    except (msgspec.DecodeError, RecursionError) as error:
        raise _damaged(name, str(error)) from error


def _damaged(name: str, fault: str) -> ModelError:
    return ModelError(f"{name}: the model is damaged or was edited: {fault}; copy or export it again")


def _fixed_sides(shape: list[Any]) -> tuple[int | None, ...]:
    """A graph's declared shape, with None for each side that may vary."""
    return tuple(side if isinstance(side, int) else None for side in shape)
