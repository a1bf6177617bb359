import json
import shutil

import cv2
import numpy as np
from PIL import Image

from underfoot import Labeler
from underfoot.images.reading import read_frame
from underfoot.sim import Drive, Flight
from underfoot_export.data.opening import open_dataset


def test_it_picks_sharp_frames_of_each_scene_with_guesses_that_load(underfoot, tmp_path, caplog):
    video = cv2.VideoWriter(str(tmp_path / "drive.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (320, 240))
    for number in range(60):
        frame = Drive(number // 15, 320, 240).render(number / 300)[0][..., np.roll(range(3), number // 15)] * (
            number < 45
        )
        video.write(cv2.rotate(frame if number % 3 == 0 else cv2.blur(frame, (7, 1)), cv2.ROTATE_180))
    video.release()
    Image.fromarray(np.arange(240).repeat(320).reshape(240, 320) < 30).save(tmp_path / "body.png")
    (tmp_path / "v.toml").write_text("[mounting]\nrotation = 180\nmask = 'body.png'\n")
    underfoot(
        "pick", tmp_path / "drive.avi", "-n", 3, "--config", tmp_path / "v.toml", "-o", picked := tmp_path / "picked"
    )
    numbers = sorted(int(path.stem[-6:]) for path in picked.glob("*.png"))
    assert [number // 15 for number in numbers] == [0, 1, 2] and not any(number % 3 for number in numbers)
    for export in (picked, picked / "for-cvat.zip"):
        dataset = open_dataset(export, ["train"])
        frame, labels = dataset.read(dataset.samples[0])
        guessed = np.take(Labeler().classes, Labeler()(frame).labels)
        assert (np.take([*dataset.table.names, ""], labels, mode="clip") == guessed)[:205].mean() > 0.95
        assert (labels[215:238, 2:-2] == 255).all() and guessed[2, 160] == "sky"
    assert "model's own guesses" in caplog.text
    underfoot("train", picked, "--from", "offroad", "--steps", 2, "-o", tmp_path / "m.onnx")
    assert sorted(Labeler(tmp_path / "m.onnx").classes) == sorted(Labeler().classes)
    assert "exists already" in underfoot.fails("pick", tmp_path / "drive.avi", "-o", picked)
    assert "record it first" in underfoot.fails("pick", "sim:", "-o", tmp_path / "other")


def test_thermal_frames_are_viewable_and_their_labels_train_on_the_counts(underfoot, tmp_path):
    np.save(tmp_path / "flight.npy", stack := np.array([Flight(seed).render(0)[0] for seed in range(4)]))
    underfoot("pick", tmp_path / "flight.npy", "-n", 2, "-o", picked := tmp_path / "picked")
    for path in picked.glob("*.json"):
        assert (
            read_frame(path.with_suffix(".png")).dtype == np.uint8 and read_frame(path.with_suffix(".png")).std() > 20
        )
        boxes = {"field": [[0, 0], [99, 99]], "wood": [[120, 120], [220, 220]]}
        shapes = [{"label": name, "shape_type": "rectangle", "points": box} for name, box in boxes.items()]
        path.write_text(json.dumps(json.loads(path.read_text()) | {"shapes": shapes}))
    dataset = open_dataset(picked, ["train"])
    assert any((dataset.read(dataset.samples[0])[0] == frame).all() for frame in stack)
    said = underfoot("train", picked, "--landable", "field", "--views", 8, "-o", tmp_path / "m.onnx")
    assert "thermal frames, view above" in said and "field (landable)" in said


def test_a_report_sets_two_models_beside_the_worst_frames(underfoot, dataset, tmp_path):
    data = shutil.copytree(dataset / "valid", tmp_path / "valid")
    (tmp_path / "classes.csv").write_text((dataset / "classes.csv").read_text())
    Image.new("L", (640, 480), 7).save(data / "labels/0009.png")
    underfoot("evaluate", "offroad", data, "--compare", "offroad-mono", "--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert page.index("0009.png") < page.index("0008.png") and page.count("data:image/jpeg") == 8
    assert "Confusion of offroad-mono" in page and "Not drivable, but called so" in page and 'src="http' not in page


def test_frames_come_bare_for_those_who_draw_strokes(underfoot, dataset, tmp_path):
    underfoot("pick", dataset / "train/images", "-n", 2, "--no-guesses", "-o", tmp_path / "picked")
    assert [json.loads(path.read_text())["shapes"] for path in tmp_path.glob("picked/*.json")] == [[], []]
