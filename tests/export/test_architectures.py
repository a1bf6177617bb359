"""A model file names its network's wiring, and can be adapted whichever wiring new models get."""

from functools import partial

import numpy as np
import onnx
import pytest
import torch
from torch.nn import functional

from places import STORED
from underfoot import Labeler
from underfoot.model.file import load_model, open_session
from underfoot_export.graphs.builder import Graph
from underfoot_export.graphs.writer import serialise
from underfoot_export.training.network import architectures
from underfoot_export.training.network.adapt import FROZEN
from underfoot_export.training.network.numpy_net import NOVELTY_WEIGHT, NumpyNet
from underfoot_export.training.network.onnx_net import OnnxLayers
from underfoot_export.training.network.rehearsal import Rehearsal
from underfoot_export.training.network.torch_net import TorchNet
from underfoot_export.training.network.wiring import Outputs

OFFROAD = STORED / "3/offroad.onnx"  # from before files named their wiring
QUICK = ("--steps", 4, "--views", 8)
EVERY_WIRING = [*architectures.ARCHITECTURES, "tiny"]


def tiny(layers, cells, classes):
    half = layers.conv("down2", cells, 8, size=5, stride=2)
    quarter = layers.conv("down4", half, 12, size=3, stride=2)
    lifted = layers.double(layers.double(layers.conv("lift", quarter, 8, relu=False)))
    logits = layers.conv("logits", layers.conv("join", cells, 8, skip=lifted), classes, relu=False)
    novelty = layers.conv("novelty", layers.mean(quarter), 1, relu=False)
    return Outputs(logits=logits, novelty=novelty, half=half, quarter=quarter)


@pytest.fixture
def tiny_is_the_default(monkeypatch):
    monkeypatch.setitem(architectures.ARCHITECTURES, "tiny", tiny)
    monkeypatch.setattr(architectures, "DEFAULT", "tiny")


def wiring_of(path):
    return load_model(path).session.get_modelmeta().custom_metadata_map.get("underfoot.network")


@pytest.mark.parametrize("name", EVERY_WIRING)
def test_the_graph_computes_what_torch_does(tiny_is_the_default, name):
    torch.manual_seed(0)
    net = TorchNet(name, 20, 5)
    cells = torch.randn(4, 20, 32, 64)
    net(cells)  # moves batch normalisation's running figures
    graph = Graph()
    outputs = architectures.ARCHITECTURES[name](OnnxLayers(net.weights(), graph, (20, 32, 64)), "features", 5)
    graph("Identity", outputs.logits, output="logits")
    session = open_session(graph.model((4, 20, 32, 64), {"logits": (4, 5, 32, 64)}).SerializeToString())
    (logits,) = session.run(None, {"features": cells.numpy()})
    np.testing.assert_allclose(logits, net.eval()(cells).logits.detach(), atol=1e-4)


@pytest.mark.parametrize("name", EVERY_WIRING)
@pytest.mark.parametrize("frozen", [(), FROZEN])
def test_the_numpy_net_has_torchs_outputs_and_gradients(tiny_is_the_default, name, frozen, rng):
    torch.manual_seed(0)
    net = TorchNet(name, 20, 3).eval()
    cells = torch.randn(2, 20, 16, 32)
    labels = rng.choice(np.uint8([0, 1, 2, 255]), (2, 16, 32))
    weights = np.float32([1, 2, 3])
    strange = np.array([True, False])
    outputs = net(cells)
    loss = functional.cross_entropy(
        outputs.logits, torch.tensor(labels).long(), torch.tensor(weights), ignore_index=255, reduction="sum"
    )
    novelty = functional.binary_cross_entropy_with_logits(
        outputs.novelty.flatten(), torch.tensor(strange).float(), reduction="sum"
    )
    (loss + NOVELTY_WEIGHT * 16 * 32 * novelty).backward()

    ours = NumpyNet(name, net.weights(), 3, frozen)
    np.testing.assert_allclose(ours.raw(cells.numpy())[0], outputs.logits.detach(), atol=1e-4)
    rehearsal = Rehearsal(
        labels=labels,
        label_weights=np.pad(weights, (0, 253)),
        opinions=np.zeros((2, 3, 16, 32), np.uint8),
    )
    gradients = ours.gradients(cells.numpy(), partial(rehearsal.gradient, np.arange(2)), strange)
    assert set(gradients) == set(net.convs) - set(frozen)
    for layer, gradient in gradients.items():
        conv = net.convs[layer]
        gain = (conv.norm.weight / (conv.norm.running_var + conv.norm.eps).sqrt()).detach().numpy() if conv.norm else 1
        wanted = conv.weight.grad.numpy().T
        np.testing.assert_allclose(gradient[:-1] * gain, wanted, atol=1e-3 * np.abs(wanted).max(), err_msg=layer)


def test_a_stored_model_adapts_alike_whichever_wiring_is_the_default(underfoot, dataset, scene, tmp_path, request):
    assert wiring_of(OFFROAD) is None
    underfoot("train", dataset, "--from", OFFROAD, *QUICK, "-o", tmp_path / "today")
    assert wiring_of(tmp_path / "today") == "unet-1"
    adapted = Labeler(tmp_path / "today")
    base = Labeler(OFFROAD)
    names = [np.take(labeler.classes, labeler(scene[0]).labels) for labeler in (adapted, base)]
    assert sorted(adapted.classes) == sorted(base.classes) and (names[0] == names[1]).mean() > 0.95

    request.getfixturevalue("tiny_is_the_default")
    underfoot("train", dataset, "--from", OFFROAD, *QUICK, "-o", tmp_path / "later")
    assert (tmp_path / "later").read_bytes() == (tmp_path / "today").read_bytes()


def test_a_new_wiring_trains_and_adapts_under_its_name(underfoot, dataset, tiny_is_the_default, tmp_path, monkeypatch):
    underfoot("train", dataset, "--method", "cells-context", *QUICK, "-o", tmp_path / "new")
    monkeypatch.setattr(architectures, "DEFAULT", "unet-1")
    underfoot("train", dataset, "--from", tmp_path / "new", *QUICK, "-o", tmp_path / "adapted")
    for name in ("new", "adapted"):
        assert wiring_of(tmp_path / name) == "tiny"
        assert sum(node.op_type == "Conv" for node in onnx.load(tmp_path / name).graph.node) == 6


@pytest.mark.parametrize(("name", "message"), [("unet-9", "found 'unet-9'; upgrade underfoot"), ("tiny", "not one")])
def test_a_model_of_an_unknown_or_wrong_wiring_still_labels_but_is_not_adapted(
    underfoot, dataset, scene, tiny_is_the_default, tmp_path, name, message
):
    renamed = tmp_path / "renamed.onnx"
    renamed.write_bytes(serialise(onnx.load(OFFROAD), load_model(OFFROAD).spec, {"underfoot.network": name}))
    np.testing.assert_array_equal(Labeler(renamed)(scene[0]).labels, Labeler(OFFROAD)(scene[0]).labels)
    assert message in underfoot.fails("train", dataset, "--from", renamed, "-o", tmp_path / "m")
