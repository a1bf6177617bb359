import json

import msgspec
import numpy as np
import onnx
import pytest

from underfoot import Labeler, UnderfootError
from underfoot.errors import ModelError
from underfoot.model.file import load_model
from underfoot.model.paint import Fill
from underfoot.model.shipped import model_path, shipped_names
from underfoot_export.graphs.builder import Graph
from underfoot_export.graphs.mlp import Mlp
from underfoot_export.graphs.writer import Compiled, serialise, write_model

DATA = model_path("surf-mlp").read_bytes()


def refusal(tmp_path, data):
    (tmp_path / "m.onnx").write_bytes(data)
    with pytest.raises(ModelError, match=r"m\.onnx") as caught:
        Labeler(tmp_path / "m.onnx")
    return str(caught.value)


def with_metadata(**changes):
    model = onnx.load_from_string(DATA)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    onnx.helper.set_model_props(model, metadata | {f"underfoot.{key}": value for key, value in changes.items()})
    return model.SerializeToString()


@pytest.mark.parametrize("name", shipped_names())
def test_shipped_models_are_standard_and_credited(name):
    model = onnx.load(model_path(name))
    onnx.checker.check_model(model, full_check=True)
    assert model.ir_version == 8
    assert [(entry.domain, entry.version) for entry in model.opset_import] == [("", 15)]
    assert "CC BY 4.0" in load_model(name).spec.credit


@pytest.mark.parametrize("data", [b"", b"hello", DATA[:9000], DATA[:9000] + bytes(4) + DATA[9004:]], ids=range(4))
def test_a_damaged_model_is_refused(tmp_path, data):
    assert "damaged" in refusal(tmp_path, data)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    assert "upgrade" in refusal(tmp_path, with_metadata(format="2"))


def test_a_strangers_graph_is_not_ours(tmp_path):
    model = onnx.load_from_string(DATA)
    del model.metadata_props[:]
    assert "underfoot export" in refusal(tmp_path, model.SerializeToString())


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [("extractor", "box", 0), ("extractor", "width", 10**6), ("extractor", "height", 32), ("painter", "prior", [[1]])],
)
def test_settings_are_checked_before_a_kernel_sees_them(tmp_path, part, key, value):
    spec = json.loads(msgspec.json.encode(load_model("surf-mlp").spec))
    spec[part][key] = value
    assert key in refusal(tmp_path, with_metadata(spec=json.dumps(spec)))


@pytest.mark.parametrize("name", shipped_names())
def test_a_painter_that_does_not_suit_the_extractor_is_refused(tmp_path, name):
    spec = msgspec.to_builtins(load_model(name).spec) | {"painter": msgspec.to_builtins(Fill())}
    assert "does not suit" in refusal(tmp_path, with_metadata(spec=json.dumps(spec)))


def test_a_graph_of_the_wrong_shape_is_refused(tmp_path):
    graph = Graph()
    graph("Relu", "features", output="memberships")
    model = graph.model((None, 36), {"memberships": (None, None)})
    assert "shape" in refusal(tmp_path, serialise(model, load_model("surf-mlp").spec))


def test_a_model_cannot_read_other_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = onnx.load_from_string(DATA)
    onnx.save(model, "outer.onnx", save_as_external_data=True, location="weights.bin")
    assert "expected an ONNX model" in refusal(tmp_path, serialise(model, load_model("surf-mlp").spec))


def test_a_graph_that_differs_from_its_source_is_not_written(tmp_path, rng):
    mlp = Mlp([rng.normal(size=(36, 5))], [np.ones(5)])
    compiled = Compiled(
        mlp.to_onnx(), load_model("surf-mlp").spec, lambda rows: mlp.memberships(rows) + 1e-3, [np.ones((4, 36), "f")]
    )
    with pytest.raises(UnderfootError, match="not written"):
        write_model(tmp_path / "m.onnx", compiled)
    assert not list(tmp_path.iterdir())


def test_a_mistyped_name_lists_the_shipped_models():
    with pytest.raises(ModelError, match="surf-svm"):
        Labeler("surf")
