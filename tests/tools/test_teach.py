"""Whole sittings at the page of `underfoot teach`, in a real Chromium."""

import json
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from browsing import LAPTOP, PHONE, SIDEWAYS, overflows
from fakes import eventually
from underfoot import Labeler, UnderfootError
from underfoot.classes import TerrainClass
from underfoot.sim import Drive, Flight
from underfoot_export.data.opening import open_dataset
from underfoot_tools.teach import reel
from underfoot_tools.teach.workbook import Workbook

COLOUR_AT = """([x, y]) => {
  const easel = document.getElementById('easel');
  return [...easel.getContext('2d').getImageData(x * easel.width, y * easel.height, 1, 1).data.slice(0, 3)];
}"""
ON_THE_TRAIL = (0.45, 0.97), (0.55, 0.97), (0.5, 0.8)
IN_THE_SKY = (0.4, 0.05), (0.6, 0.1)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("teach") / "drive.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, (320, 240))
    for number in range(12):
        writer.write(Drive(number // 6, 320, 240).render(number / 20)[0])
    writer.release()
    return path


@contextmanager
def teaching(source, folder, *flags):
    """The process, and the address that it prints."""
    command = [sys.executable, "-m", "underfoot_tools", "teach", source, *flags]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, next(line for line in process.stderr if "http://" in line).split()[-1]
        finally:
            process.kill()


def opened(page, address):
    page.goto(address)
    expect(page.locator("#where")).to_contain_text("frame")


def paint(page, places):
    page.locator("#easel").scroll_into_view_if_needed()
    box = page.locator("#easel").bounding_box()
    points = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in places]
    with page.expect_response(lambda response: response.request.method == "PUT") as answer:
        page.mouse.move(*points[0])
        page.mouse.down()
        for point in points[1:]:
            page.mouse.move(*point, steps=5)
        page.mouse.up()
    return answer.value


def add_class(page, name, colour, role, button="Add as new"):
    page.evaluate("document.getElementById('editor').open = true")
    page.fill("#class-name", name)
    page.fill("#class-colour", colour)
    page.select_option("#class-role", role)
    page.get_by_role("button", name=button).click()
    expect(page.get_by_role("radio", checked=True)).to_contain_text(name)


def stored_labels(folder):
    return sorted(shape["label"] for path in folder.glob("*.json") for shape in json.loads(path.read_text())["shapes"])


def looks_blue(page, place):
    red, _, blue = page.evaluate(COLOUR_AT, place)
    return blue > red + 60


def test_a_sitting_teaches_a_new_class_survives_a_kill_and_writes_the_model(page, video, tmp_path):
    page.set_viewport_size(LAPTOP)
    strokes = tmp_path / "mine-strokes"
    beside_the_stroke = 0.42, 0.88
    with teaching(video, tmp_path) as (_, address):
        opened(page, address)
        assert not looks_blue(page, beside_the_stroke)
        add_class(page, "<b>lane", "#0000ff", "drivable")
        paint(page, ON_THE_TRAIL)
        eventually(lambda: looks_blue(page, beside_the_stroke))

        page.keyboard.press("z")
        eventually(lambda: stored_labels(strokes) == [] and not looks_blue(page, beside_the_stroke))
        paint(page, ON_THE_TRAIL)
        first = page.inner_text("#where")
        page.keyboard.press("n")
        expect(page.locator("#where")).not_to_contain_text(first.split(",")[0])
        assert looks_blue(page, beside_the_stroke)
        paint(page, ON_THE_TRAIL)
        page.keyboard.press("8")
        paint(page, IN_THE_SKY)
        paint(page, [(0.1, 0.1)])
        page.keyboard.press("e")
        paint(page, [(0.1, 0.1)])
        expect(page.locator("#findings")).to_contain_text("it agrees with")
    assert stored_labels(strokes) == ["<b>lane", "<b>lane", "sky"]

    with teaching(video, tmp_path) as (_, address):
        opened(page, address)
        expect(page.locator("#where")).to_contain_text("2 painted")
        page.keyboard.press("9")
        add_class(page, "lane", "#0000ff", "drivable", button="Change")
        assert stored_labels(strokes) == ["lane", "lane", "sky"]
        page.click("#write")
        expect(page.locator("#written")).to_contain_text("Wrote mine.onnx from 2 frames", timeout=200_000)
        page.screenshot(path=tmp_path / "written.png")
    labeler = Labeler(tmp_path / "mine.onnx")
    frame, _ = Drive(0, 320, 240).render(0.12)
    assert labeler.spec.classes[labeler(frame).labels[220, 160]] == TerrainClass("lane", "#0000ff", "drivable")
    assert set(Labeler().classes) < set(labeler.classes)


def test_a_finger_paints_on_a_phone_and_a_stale_tab_overwrites_nothing(browser, page, video, tmp_path):
    with teaching(video, tmp_path) as (process, address), browser.new_page(viewport=PHONE, has_touch=True) as phone:
        for tab in (page, phone):
            opened(tab, address)
        touches = phone.context.new_cdp_session(phone)
        for kind, points in (("Start", [(160, 240)]), ("Move", [(180, 200)]), ("Move", [(200, 240)]), ("End", [])):
            event = {"type": f"touch{kind}", "touchPoints": [{"x": x, "y": y} for x, y in points]}
            touches.send("Input.dispatchTouchEvent", event)
        expect(phone.locator("#where")).to_contain_text("1 painted")
        for screen in (SIDEWAYS, PHONE):
            phone.set_viewport_size(screen)
            phone.screenshot(path=tmp_path / f"{screen['width']}.png")
            assert not overflows(phone)
            expect(phone.locator("#easel")).to_be_in_viewport(ratio=0.99)

        page.keyboard.press("8")
        assert paint(page, IN_THE_SKY).status == 409
        expect(page.locator("#trouble")).to_contain_text("Another tab")
        assert stored_labels(tmp_path / "mine-strokes") == ["smooth_trail"]

        origin = address.partition("#")[0]
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(urllib.request.Request(f"{origin}outline", headers={"X-Underfoot-Token": "none"}))
        process.kill()
        phone.touchscreen.tap(100, 100)
        expect(phone.locator("#trouble")).to_contain_text("not saved yet")


def test_thermal_frames_are_taught_on_their_counts(page, tmp_path):
    page.set_viewport_size(LAPTOP)
    np.save(tmp_path / "flight.npy", np.array([Flight(seed).render(0)[0] for seed in range(3)]))
    with teaching("flight.npy", tmp_path, "--view", "above") as (_, address):
        opened(page, address)
        paint(page, ON_THE_TRAIL)
        page.keyboard.press("2")
        paint(page, IN_THE_SKY)
        page.click("#write")
        expect(page.locator("#written")).to_contain_text("Wrote", timeout=200_000)
    spec = Labeler(tmp_path / "mine.onnx").spec
    assert spec.input == "thermal" and set(spec.classes) == set(Labeler("aerial-thermal").spec.classes)
    dataset = open_dataset(tmp_path / "mine-strokes", ["train"])
    assert dataset.read(dataset.samples[0])[0].dtype == np.uint16


def test_it_refuses_before_the_painting_what_it_could_not_finish(underfoot, video, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "record it first" in underfoot.fails("teach", "sim:")
    (tmp_path / "taken.onnx").touch()
    assert "--overwrite" in underfoot.fails("teach", video, "-o", "taken.onnx")
    assert "cells-context" in underfoot.fails("teach", video, "--from", "surf-mlp")
    (tmp_path / "other").mkdir()
    (tmp_path / "other/notes.json").write_text("[]")
    assert "expected a LabelMe file" in underfoot.fails("teach", video, "--strokes", "other")
    (tmp_path / "other/notes.json").rename(tmp_path / "other/holiday.png")
    assert "holiday.png has no LabelMe file" in underfoot.fails("teach", video, "--strokes", "other")
    assert not (tmp_path / "mine-strokes").exists()


def test_a_long_drive_is_thinned_evenly_and_blind_frames_are_left_out(tmp_path, scene, monkeypatch):
    monkeypatch.setattr(reel, "MOST_FRAMES", 10)
    frame = cv2.resize(scene[0], (64, 48))
    frames = ((str(number), frame * (number < 100)) for number in range(130))
    assert reel.Reel(frames, tmp_path).names == [str(number) for number in range(0, 100, 16)]
    assert len(list(tmp_path.iterdir())) == 7


def test_the_workbook_keeps_what_labelme_drew_and_refuses_what_training_could_not_read(tmp_path, scene):
    classes = TerrainClass("trail", "#aaaaaa", "drivable"), TerrainClass("=rock", "#ff0000")
    box = {"label": "Trail", "shape_type": "rectangle", "points": [[0, 0], [9, 9]], "description": "mine"}
    Workbook(tmp_path, classes).put_shapes("a.b", [box], scene[0])
    workbook = Workbook(tmp_path, ())
    assert workbook.classes == classes
    workbook.put_class("trail", TerrainClass("path", "#aaaaaa", "drivable"))
    assert Workbook(tmp_path, ()).shapes("a.b") == [box | {"label": "path"}]
    (tmp_path / "classes.csv").unlink()
    assert [entry.name for entry in Workbook(tmp_path, classes).classes] == ["trail", "=rock", "path"]
    for name in ("PATH", "ignore", "a\nb"):
        with pytest.raises(UnderfootError, match="called"):
            workbook.put_class(None, TerrainClass(name, "#000000"))
    for shape in (box, box | {"label": "path", "points": [[1e9, 0], [0, 0]]}, {"label": "path"}):
        with pytest.raises(UnderfootError):
            workbook.labels("a.b", [shape], (480, 640))
