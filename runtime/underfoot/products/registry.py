"""Every product, by its name in a report."""

from collections.abc import Callable

from .aerial import aerial_for
from .base import Product, Rig
from .ground import ground_for

# They run in this order. Each gives None if the rig is not set up for it.
PRODUCTS: dict[str, Callable[[Rig], Product | None]] = {
    "ground": ground_for,
    "aerial": aerial_for,
}


def products_for(rig: Rig) -> dict[str, Product]:
    made = {name: make(rig) for name, make in PRODUCTS.items()}
    return {name: product for name, product in made.items() if product is not None}
