import shutil

import cv2
import numpy as np
import pytest

from underfoot_export.augment import light
from underfoot_export.augment.barriers import add_barrier
from underfoot_export.augment.camera import recoloured
from underfoot_export.augment.carpets import carpet, level_patch
from underfoot_export.augment.collage import cut_figures
from underfoot_export.augment.library import Library
from underfoot_export.augment.scene import Scene
from underfoot_export.augment.views import Views
from underfoot_export.data.opening import open_dataset

GROUND = np.arange(256) < 2
SKY = 3


@pytest.fixture(scope="module")
def with_obstacles(dataset, tmp_path_factory):
    root = shutil.copytree(dataset, tmp_path_factory.mktemp("views") / "data")
    table = root / "classes.csv"
    table.write_text(table.read_text().replace("high_vegetation", "obstacle"))
    return open_dataset(root, ["train"])


def views_of(dataset, folder=None, **settings):
    return Views(Library(dataset, (256, 128), upright=True, folder=folder), seed=0, **settings)


def test_views_repeat_and_their_labels_stay_on_their_pixels(with_obstacles):
    views = views_of(with_obstacles)
    for number in range(150):
        view = views.view(number, strangers=0.3)
        np.testing.assert_array_equal(view.pixels, views.view(number, strangers=0.3).pixels)
        assert (view.labels == 255).all() == view.strange
        plain = views.view(number, strength=0)
        if (plain.labels == SKY).mean() > 0.02:
            assert (plain.pixels[plain.labels == SKY][:, 0] > 200).mean() > 0.93


def test_a_library_on_disk_gives_the_same_views_as_one_in_memory(with_obstacles, tmp_path):
    in_memory = views_of(with_obstacles, roaming=True)
    on_disk = views_of(with_obstacles, tmp_path, roaming=True)
    for number in range(40):
        np.testing.assert_array_equal(on_disk.view(number, 0.1).pixels, in_memory.view(number, 0.1).pixels)


def test_roaming_views_often_show_only_ground_and_their_places_lead_back_to_the_frame(with_obstacles):
    views = views_of(with_obstacles, roaming=True)
    only_ground = 0
    for number in range(150):
        view = views.view(number, strength=0)
        only_ground += GROUND[view.labels].mean() > 0.99
        source = views.library.scenes[view.scene].labels
        x, y = ((view.places + 1) / 2 * source.shape[::-1] - 0.5).astype(np.float32).transpose(2, 0, 1)
        traced = cv2.remap(source, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
        assert (traced != view.labels[8::16, 8::16])[view.untouched].sum() < 0.07 * traced.size
    assert 10 < only_ground < 45


def test_the_users_unfamiliar_pictures_are_shown_only_as_strangers(with_obstacles, tmp_path):
    stripes = np.tile(np.repeat(np.uint16([1000, 9000]), 40), (300, 5))
    cv2.imwrite(str(tmp_path / "raw.png"), stripes)
    views = views_of(with_obstacles, unfamiliar=[tmp_path / "raw.png"])

    def is_striped(view):
        grey = view.pixels.mean(2)
        return np.abs(np.diff(grey[::8, ::8], axis=1)).mean() > 3 * np.abs(np.diff(grey[::8, ::8], axis=0)).mean() + 3

    made = [views.view(number, strangers=0.5, strength=0) for number in range(100)]
    assert sum(is_striped(view) for view in made if view.strange) > 8
    assert not any(is_striped(view) for view in made if not view.strange)


def two_tone():
    labels = np.full((256, 512), SKY, np.uint8)
    labels[100:] = 0
    return Scene(np.where(labels[..., None], np.uint8(220), np.uint8([90, 100, 110])), labels)


@pytest.mark.parametrize("change", [light.resurface, light.add_shade, light.add_hard_shadow])
def test_shadows_and_weather_change_the_ground_alone(change, rng):
    scene = two_tone()
    for _ in range(3):
        change(scene, rng, ground=GROUND)
    before = two_tone()
    np.testing.assert_array_equal(scene.labels, before.labels)
    np.testing.assert_array_equal(scene.pixels[:90], before.pixels[:90])
    assert (scene.pixels != before.pixels).any()


def test_a_barrier_is_labelled_where_it_is_drawn_and_stands_on_the_ground(rng):
    for _ in range(30):
        scene = two_tone()
        add_barrier(scene, 7, rng, ground=GROUND)
        changed = (scene.pixels != two_tone().pixels).any(2)
        assert (scene.labels[changed] == 7).all()
        assert np.flatnonzero((scene.labels == 7).any(1)).max() >= 98


def test_only_what_stands_free_on_the_ground_is_a_figure():
    scene = two_tone()
    scene.labels[60:200, 100:140] = 7  # a person
    scene.labels[20:200, :50] = 7  # a wall that leaves the picture
    scene.labels[10:60, 300:400] = 7  # an aeroplane
    (figure,) = cut_figures(scene, 7, ground=GROUND)
    assert (figure.mask > 0.5).sum() == pytest.approx(140 * 40, rel=0.1)


def test_a_carpet_shows_nothing_but_real_ground_and_none_that_is_as_plain_as_a_wall(rng):
    scene = two_tone()
    assert level_patch(scene, rng, level=GROUND) is None
    scene.pixels[100:] = rng.integers(60, 140, (156, 512, 3))
    scene.labels[150:200, 200:260] = 7
    scene.pixels[150:200, 200:260] = 255
    for _ in range(20):
        view = carpet(level_patch(scene, rng, level=GROUND), (512, 256), rng)
        assert view.pixels.shape == (256, 512, 3) and view.pixels.max() < 140 and not view.labels.any()


def test_pale_ground_is_not_exposed_until_it_is_white(rng):
    pale = rng.integers(170, 210, (64, 64, 3), np.uint8)
    assert np.mean([(recoloured(pale, 1, rng) == 255).mean() > 0.5 for _ in range(200)]) < 0.01
