"""The networks' wirings, by the names that model files give them.

A wiring that has shipped never changes, since users' models hold its weights in the order of its convolutions.
"""

from typing import Any

from .wiring import Layers, Outputs, Wiring

METADATA_KEY = "underfoot.network"
UNNAMED = "unet-1"  # the wiring of a model file without that entry
DEFAULT = "unet-2"  # the wiring of a network that learns from nothing


def unet_1(layers: Layers, cells: Any, classes: int) -> Outputs:
    """The U, and a last layer that looks at the cells again."""
    up2, up4, scene = _u_shape(layers, cells)
    lifted = layers.double(layers.conv("lift2", up2, 16, relu=False), smooth=True)
    logits = layers.conv("logits", layers.conv("join1", cells, 16, skip=lifted), classes, relu=False)
    return Outputs(logits=logits, novelty=layers.conv("novelty", scene, 1, relu=False), half=up2, quarter=up4)


def unet_2(layers: Layers, cells: Any, classes: int) -> Outputs:
    """The U, whose every place gives the logits of its four cells. No layer has to run on the whole grid."""
    up2, up4, scene = _u_shape(layers, cells)
    logits = layers.unfold(layers.conv("logits", up2, 4 * classes, relu=False))
    return Outputs(logits=logits, novelty=layers.conv("novelty", scene, 1, relu=False), half=up2, quarter=up4)


def _u_shape(layers: Layers, cells: Any) -> tuple[Any, Any, Any]:
    """Features at a half and a quarter of the grid's size, and of the whole scene.

    Every layer is a dense convolution, which 8-bit matrix instructions run near their peak.
    The number in a name says by how much the grid is shrunk there.
    """
    conv = layers.conv
    down2 = conv("down2a", cells, 32, size=2, stride=2)
    down2 = conv("down2b", down2, 32, size=3)
    down4 = conv("down4a", down2, 64, size=3, stride=2)
    down4 = conv("down4b", down4, 64, size=3)
    down8 = conv("down8a", down4, 128, size=3, stride=2)
    down8 = conv("down8b", down8, 128, size=3)

    scene = conv("scene", layers.mean(down8), 128)
    up8 = conv("up8", down8, 128, size=3, skip=conv("scene8", scene, 128, relu=False))

    lifted = layers.double(conv("lift8", up8, 64, relu=False))
    up4 = conv("up4", conv("join4", down4, 64, skip=lifted), 64, size=3)
    lifted = layers.double(conv("lift4", up4, 32, relu=False))
    up2 = conv("up2", conv("join2", down2, 32, skip=lifted), 32, size=3)
    return up2, up4, scene


ARCHITECTURES: dict[str, Wiring] = {"unet-1": unet_1, "unet-2": unet_2}
