import numpy as np

from underfoot.classes import TerrainClass
from underfoot_export.training.network.inheritance import inherit
from underfoot_export.training.network.spreading import Cells, Spread

BASE = [
    TerrainClass("trail", "#aaaaaa", "drivable"),
    TerrainClass("water", "#0000ff"),
    TerrainClass("tree", "#00aa00"),
]
TRAIL, WATER, TREE = range(3)


def cells_at(place, called, rng, count=200):
    """Cells that look alike, and that the base gives one class."""
    looks = rng.normal(0, 0.1, (count, 4)) + np.eye(4)[place] * 3
    return Cells(looks.astype(np.float32), np.tile(np.eye(3, dtype=np.float32)[called] * 0.97 + 0.01, (count, 1)))


def test_a_stroke_overrules_the_base_on_like_cells_and_on_no_others(rng):
    pale_earth = cells_at(0, WATER, rng)
    spread = Spread(pale_earth, np.full(200, TRAIL, np.uint8), inherit(BASE, BASE, {}))
    assert (spread.memberships(cells_at(0, WATER, rng)).argmax(1) == TRAIL).all()
    lake = cells_at(1, WATER, rng)
    assert spread.memberships(lake)[:, WATER].min() > 0.9
    assert spread.strangeness(lake).min() > 0.9 > 0.1 > spread.strangeness(pale_earth).max()


def test_with_no_stroke_it_is_the_base(rng):
    cells = Cells.joined([cells_at(label, label, rng) for label in range(3)])
    spread = Spread(cells, np.full(600, 255, np.uint8), inherit(BASE, BASE, {}))
    np.testing.assert_allclose(spread.memberships(cells), cells.opinions, atol=0.03)


def test_the_agreement_counts_only_classes_of_the_bases_own_names(rng):
    cells = Cells.joined([cells_at(0, TRAIL, rng), cells_at(1, WATER, rng)])
    lane = TerrainClass("lane", "#ff00ff", "drivable")
    agreements = [Spread(cells, np.zeros(400, np.uint8), inherit(own, BASE, {})).agreement for own in (BASE, [lane])]
    np.testing.assert_allclose(agreements, [0.495, 0], atol=1e-4)


def test_a_new_name_takes_over_a_class_of_its_own_role_but_never_a_hazard(rng):
    inheritance = inherit([TerrainClass("lane", "#ff00ff", "drivable")], BASE, {})
    painted = Cells.joined([cells_at(0, TRAIL, rng), cells_at(1, WATER, rng)])
    spread = Spread(painted, np.zeros(400, np.uint8), inheritance)

    def name_of(cells):
        (label,) = set(spread.memberships(cells).argmax(1))
        return inheritance.classes[label].name

    assert [name_of(cells_at(2, label, rng)) for label in (TRAIL, WATER, TREE)] == ["lane", "water", "tree"]
    assert name_of(painted) == "lane"
