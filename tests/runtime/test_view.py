import http.client
import json
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from browsing import LAPTOP, PHONE, SIDEWAYS, overflows
from fakes import eventually, free_port, write_calibration
from underfoot import Loop, UnderfootError, load_config
from underfoot.outputs.base import Losses
from underfoot.outputs.view import saving, server
from underfoot.outputs.view.snapshot import verdict

TOKEN = "a-token-for-tests"
PAINTED = "id => document.getElementById(id).getContext('2d').getImageData(0, 0, 999, 999).data.some(Boolean)"


@pytest.fixture
def viewed(tmp_path):
    @contextmanager
    def run(token=None, own_process=True, size=(320, 240), changes=None):
        settings = {"source.address": "sim:", "source.size": size, "budget.ms": 1000, "view.enabled": True}
        settings |= {"view.port": (port := free_port()), "view.token": token, "view.folder": str(tmp_path / "saved")}
        settings |= {"mounting.calibration": str(write_calibration(tmp_path / "c.yaml", size, 0.8 * size[0]))}
        settings |= {"output.own_process": own_process, "ground.height_m": 1.4, "ground.pitch_deg": 4}
        loop = load_config(None, settings | (changes or {})).loop()
        thread = threading.Thread(target=loop.run)
        thread.start()
        try:
            eventually(lambda: loop.summary.statuses["ok"] > 1)
            yield loop, port
        finally:
            loop.stop()
            thread.join()

    return run


def status(port, path, method="GET", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=10)) as link:
        link.request(method, path, headers={name.replace("_", "-"): value for name, value in headers.items()})
        return link.getresponse().status


def test_a_phone_sees_it_saves_a_frame_and_notices_a_lost_link(viewed, page, tmp_path):
    with viewed(TOKEN) as (_, port):
        page.goto(f"http://127.0.0.1:{port}/#wrong")
        expect(page.locator("#detail")).to_contain_text("token is wrong")
        page.goto(f"http://127.0.0.1:{port}/#{TOKEN}")
        expect(page.locator("#status")).to_have_text("DRIVE")
        expect(page.locator("#detail")).to_contain_text("Free for")
        expect(page.locator("#notes")).to_contain_text("Simulated")
        expect(page.locator("#about")).to_contain_text("offroad")
        expect(page.locator("#legend ul").first).to_have_text("Drivable:smooth_trailgrassrough_trail")
        expect(page.locator("#ahead")).to_contain_text("too near to check")
        expect(page.locator("#latency")).to_contain_text("A typical frame takes")
        eventually(lambda: all(page.evaluate(PAINTED, name) for name in ("overlay", "grid", "times")))
        page.click("#save")
        expect(page.locator("#saved")).to_contain_text("Saved")
        page.screenshot(path=tmp_path / "live.png", full_page=True)
    expect(page.locator("#status")).to_have_text("LOST")
    assert not page.evaluate(PAINTED, "overlay") and page.is_disabled("#save")
    page.screenshot(path=tmp_path / "lost.png")
    guesses = json.loads(next(tmp_path.glob("saved/*.json")).read_text())
    assert (tmp_path / "saved" / guesses["imagePath"]).exists() and "sky" in {
        shape["label"] for shape in guesses["shapes"]
    }


def test_a_page_of_another_origin_can_neither_read_nor_save(viewed, page, tmp_path):
    with (
        viewed() as (_, port),
        HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as other,
    ):
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        attempt = "([url, how]) => fetch(url, how).then(answer => answer.text(), () => '')"
        for path, method in (("state", "GET"), ("pictures/160", "GET"), ("save", "POST")):
            for how in ({"headers": {"X-Underfoot-Token": "none"}}, {"mode": "no-cors"}, {}):
                assert page.evaluate(attempt, [f"http://127.0.0.1:{port}/{path}", how | {"method": method}]) == ""
        page.goto("about:blank")
        other.shutdown()
        assert status(port, "/state", X_Underfoot_Token="none") == 200
        assert status(port, "/state", X_Underfoot_Token="none", Host=f"rebound.example:{port}") == 403
        assert status(port, "/save", "POST", X_Underfoot_Token="none", Origin="http://other.example") == 403
    assert not (tmp_path / "saved").exists()


def test_nothing_is_drawn_unwatched_and_a_stalled_browser_holds_up_nothing(viewed, monkeypatch):
    drawn, draw = [], server.snapshot
    monkeypatch.setattr(server, "snapshot", lambda *arguments: drawn.append(1) or draw(*arguments))
    with viewed(own_process=False) as (loop, port), socket.create_connection(("127.0.0.1", port)) as stalled:
        assert not drawn
        stalled.sendall(b"GET /pictures/640 HTTP/1.1\r\nHost: localhost\r\nX-Underfoot-Token: none\r\n\r\n" * 500)
        before = loop.summary.frames
        eventually(lambda: drawn and loop.summary.frames > before + 20)
        assert status(port, "/state", X_Underfoot_Token="none") == 200 and not loop.summary.statuses["late"]


def test_a_step_down_and_its_model_are_shown():
    (report,) = Loop("sim:", frames=1)
    run = SimpleNamespace(simulated=False, losses=Losses())
    shown = verdict(replace(report, step=2, model="/models/quick.onnx"), run)
    assert (shown["model"], shown["notes"]) == ("quick.onnx", ["Stepped down 2 to keep the budget"])


def test_beyond_loopback_it_needs_a_token():
    with pytest.raises(UnderfootError, match=r"view\.token"):
        load_config(None, {"source.address": "sim:", "view.enabled": True, "view.host": "0.0.0.0"}).loop()


def test_two_quick_presses_save_two_frames_however_slow_the_disk_is(viewed, page, tmp_path, monkeypatch):
    disk_is_ready = threading.Event()
    write = saving.write_for_labelling
    monkeypatch.setattr(saving, "write_for_labelling", lambda *arguments: disk_is_ready.wait() and write(*arguments))
    monkeypatch.setattr(time, "strftime", lambda *_: "2027-01-04_12-00-00")
    with viewed(own_process=False) as (loop, _):
        page.goto(loop.settings.view.address)
        page.dblclick("#save")
        page.wait_for_timeout(10_500)  # longer than any limit on a request
        expect(page.locator("#saved")).to_have_text("Saving.")
        disk_is_ready.set()
        expect(page.locator("#saved")).to_have_text(re.compile(r"^Saved .*\.png$"))
    assert len(list(tmp_path.glob("saved/*.png"))) == len(list(tmp_path.glob("saved/*.json"))) == 2


def test_a_blind_camera_says_stop_and_its_black_picture_is_not_saved(viewed, page, tmp_path):
    fault = {"fault.kind": "covered", "fault.after_s": 1, "fault.for_s": 100}
    with viewed(changes=fault) as (loop, _):
        page.goto(loop.settings.view.address)
        expect(page.locator("#detail")).to_contain_text("Blind")
        expect(page.locator("#status")).to_have_text("STOP")
        page.click("#save")
        expect(page.locator("#saved")).to_contain_text("Not saved")
    assert not (tmp_path / "saved").exists()


def test_a_blocked_way_says_stop_although_the_labels_are_ok(viewed, page):
    with viewed(changes={"ground.costs": {"smooth_trail": 100, "rough_trail": 100}}) as (loop, _):
        page.goto(loop.settings.view.address)
        expect(page.locator("#detail")).to_contain_text("ahead is not drivable")
        expect(page.locator("#status")).to_have_text("STOP")


@pytest.mark.parametrize("screen", [PHONE, SIDEWAYS, LAPTOP], ids=["phone", "sideways", "laptop"])
def test_the_page_fits_the_screen_and_shows_the_ground(viewed, page, tmp_path, screen):
    page.set_viewport_size(screen)
    with viewed() as (loop, _):
        page.goto(loop.settings.view.address)
        eventually(lambda: page.evaluate(PAINTED, "grid"))
        page.screenshot(path=tmp_path / "page.png", full_page=True)
        assert not overflows(page)
        for name in ("overlay",) if screen is PHONE else ("overlay", "grid"):
            expect(page.locator(f"#{name}")).to_be_in_viewport(ratio=0.99)


def test_the_verdict_gets_through_a_link_that_is_too_slow_for_the_pictures(viewed, page):
    with viewed(size=(640, 480)) as (loop, _):
        page.goto(loop.settings.view.address)
        eventually(lambda: page.evaluate(PAINTED, "overlay"))
        page.evaluate("setInterval(() => (window.wasLost ||= document.body.dataset.word === 'lost'), 20)")
        slow = {"offline": False, "latency": 60, "downloadThroughput": 500_000 / 8, "uploadThroughput": 500_000 / 8}
        page.context.new_cdp_session(page).send("Network.emulateNetworkConditions", slow)
        page.wait_for_timeout(4000)
        assert page.evaluate(PAINTED, "overlay")

        page.route("**/pictures/*", lambda route: None)  # which never answers
        expect(page.locator("#lag")).to_have_text("Waiting for a picture.")
        assert not page.evaluate(PAINTED, "overlay") and not page.evaluate("window.wasLost")


def test_the_age_runs_on_between_answers(viewed, page):
    with viewed() as (loop, _):
        page.goto(loop.settings.view.address)
        expect(page.locator("#about")).to_contain_text("old")
        page.route("**/state", lambda route: None)
        page.wait_for_function(
            "() => /([5-9]\\d\\d ms|1\\.\\d s) old/.test(document.body.innerText.split('Opacity')[0])"
        )
        expect(page.locator("#status")).to_have_text("LOST")


def test_the_address_that_run_prints_opens_whatever_letters_its_token_has(page, tmp_path):
    config = tmp_path / "vehicle.toml"
    config.write_text(f'[view]\nport = {free_port()}\ntoken = "schlüssel-für-tests"\n', encoding="utf-8")
    command = [sys.executable, "-m", "underfoot_tools", "run", "sim:", "--view", "--no-output", "--config", config]
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as process:
        try:
            address = next(line for line in process.stderr if "http://" in line).split()[-1]
            page.goto(address)
            expect(page.locator("#status")).to_have_text("LABELS ONLY")
        finally:
            process.terminate()
