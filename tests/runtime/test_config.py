import json
from importlib.resources import files

import cv2
import numpy as np
import pytest
from PIL import Image

from underfoot import Labeler, Loop, Mounting, UnderfootError, load_config
from underfoot.sources.memory import Frames


def test_flags_override_the_file_and_its_paths_start_beside_it(underfoot, scene, tmp_path):
    cv2.imwrite(str(tmp_path / "frame.png"), scene[0])
    text = '[source]\naddress = "frame.png"\n[model]\nname = "surf-mlp"\n[budget]\nms = 7\n'
    text += '[output]\nfolder = "out"\noverlay = false\n'
    (tmp_path / "c.toml").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    underfoot("run", "--config", tmp_path / "c.toml", "--budget-ms", 9000)
    row = json.loads((tmp_path / "out/frames.jsonl").read_text())
    assert (row["model"], row["budget_ms"]) == ("surf-mlp", 9000)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["frames.jsonl", "labels"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[modle]\nname = 'a'", "modle.name.*model.name"),
        ("[budget]\nmax_age = 3", "budget.max_age;.*budget.max_age_ms"),
        ("[source]\nrotation = 90", "mounting.rotation"),
        ("budget_ms = 3", "budget.ms"),
        ("source = 'sim:'", "unknown key source;.*source\\."),
        ("[source]\ninput = 'color'", "source.input.*nearest valid value is colour"),
        ("[mounting]\nrotation = -90", "mounting.rotation.*nearest valid value is 270"),
        ("[budget]\nms = '10'", "budget.ms cannot be '10'.*float"),
        ("[budget]\nms = nan", "budget.ms cannot be nan"),
        ("[model]\nthreads = 0", "model.threads.*>= 1"),
        ("[source]\naddress = sim:", "line 2"),
        pytest.param("a = " + "[" * 5000, "TOML", id="deep"),
    ],
)
def test_a_mistake_names_the_key_and_the_nearest_valid_one(tmp_path, text, message):
    (tmp_path / "c.toml").write_text(text)
    with pytest.raises(UnderfootError, match=f"c.toml.*{message}"):
        load_config(tmp_path / "c.toml")


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_mounted_camera_is_cropped_turned_and_masked(scene, tmp_path, rotation):
    body = np.zeros((480, 640), np.uint8)
    body[420:, 100:300] = 255

    def as_mounted(picture):
        turned = np.rot90(picture, rotation // 90)
        return np.pad(turned, [(20, 5), (10, 7), (0, 0)][: turned.ndim])

    Image.fromarray(as_mounted(body)).save(tmp_path / "body.png")
    mounting = Mounting(rotation, (10, 20, *np.rot90(body, rotation // 90).shape[::-1]), tmp_path / "body.png")
    (report,) = Loop(Frames([as_mounted(scene[0])]), mounting=mounting)
    wanted = Labeler()(scene[0])
    np.testing.assert_array_equal(report.labels, np.where(body, 255, wanted.labels))
    np.testing.assert_array_equal(report.confidence, np.where(body, 0, wanted.confidence))
    assert not report.result.memberships[-1, 20].any()


def test_a_mask_may_be_painted_on_a_transparent_layer(scene, tmp_path):
    layer = np.zeros((480, 640, 4), np.uint8)
    layer[400:, :, 3] = 255
    Image.fromarray(layer).save(tmp_path / "body.png")
    (report,) = Loop(Frames([scene[0]]), mounting=Mounting(mask=tmp_path / "body.png"))
    np.testing.assert_array_equal(report.labels == 255, layer[..., 3] > 0)


def test_a_mounting_that_does_not_fit_stops_the_run(scene, tmp_path):
    Image.fromarray(np.eye(64, dtype=bool)).save(tmp_path / "small.png")
    for mounting, message in (
        (Mounting(crop=(600, 0, 64, 64)), "crop"),
        (Mounting(mask=tmp_path / "small.png"), "64x64"),
    ):
        with pytest.raises(UnderfootError, match=message):
            Loop(Frames([scene[0]] * 2), mounting=mounting).run()


def test_the_shipped_starting_point_is_valid():
    assert load_config(files("firmware_cfg") / "vehicle.toml").source.wait
