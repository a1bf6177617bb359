import http.client
import json
import shutil
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from playwright.sync_api import expect, sync_playwright

from fakes import eventually, free_port, write_calibration
from underfoot import UnderfootError, load_config
from underfoot.outputs.view import server

TOKEN = "a-token-for-tests"
PAINTED = "id => document.getElementById(id).getContext('2d').getImageData(0, 0, 999, 999).data.some(Boolean)"


@pytest.fixture
def viewed(tmp_path):
    @contextmanager
    def run(token=None, own_process=True):
        settings = {"source.address": "sim:", "source.size": (320, 240), "budget.ms": 1000, "view.enabled": True}
        settings |= {"view.port": (port := free_port()), "view.token": token, "view.folder": str(tmp_path / "saved")}
        settings |= {"mounting.calibration": str(write_calibration(tmp_path / "c.yaml", (320, 240), 256.0))}
        loop = load_config(
            None, settings | {"output.own_process": own_process, "ground.height_m": 1.4, "ground.pitch_deg": 4}
        ).loop()
        thread = threading.Thread(target=loop.run)
        thread.start()
        try:
            eventually(lambda: loop.summary.statuses["ok"] > 1)
            yield loop, port
        finally:
            loop.stop()
            thread.join()

    return run


@pytest.fixture(scope="module")
def page():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        expect.set_options(timeout=20_000)
        yield browser.new_page(viewport={"width": 390, "height": 844})
        browser.close()


def status(port, path, method="GET", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=10)) as link:
        link.request(method, path, headers={name.replace("_", "-"): value for name, value in headers.items()})
        return link.getresponse().status


def test_a_phone_sees_it_saves_a_frame_and_notices_a_lost_link(viewed, page, tmp_path):
    with viewed(TOKEN) as (_, port):
        page.goto(f"http://127.0.0.1:{port}/#wrong")
        expect(page.locator("#detail")).to_contain_text("token is wrong")
        page.goto(f"http://127.0.0.1:{port}/#{TOKEN}")
        expect(page.locator("#status")).to_have_text("OK")
        expect(page.locator("#legend")).to_contain_text("smooth_trail")
        expect(page.locator("#ahead")).to_contain_text("Free to")
        eventually(lambda: all(page.evaluate(PAINTED, name) for name in ("overlay", "grid", "times")))
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        eventually(lambda: page.click("#save") or page.wait_for_timeout(400) or "Saved" in page.inner_text("#saved"))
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
        for path, method in (("state", "GET"), ("save", "POST")):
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
        stalled.sendall(b"GET /state HTTP/1.1\r\nHost: localhost\r\nX-Underfoot-Token: none\r\n\r\n" * 500)
        before = loop.summary.frames
        eventually(lambda: drawn and loop.summary.frames > before + 20)
        assert status(port, "/state", X_Underfoot_Token="none") == 200 and not loop.summary.statuses["late"]


def test_beyond_loopback_it_needs_a_token():
    with pytest.raises(UnderfootError, match=r"view\.token"):
        load_config(None, {"source.address": "sim:", "view.enabled": True, "view.host": "0.0.0.0"}).loop()


def test_two_frames_that_are_saved_at_once_are_both_kept(viewed, tmp_path, monkeypatch):
    write = server.write_for_labelling
    monkeypatch.setattr(server, "SAVE_S", 0)
    monkeypatch.setattr(server, "write_for_labelling", lambda *arguments: time.sleep(0.5) or write(*arguments))
    monkeypatch.setattr(time, "strftime", lambda *_: "2027-01-04_12-00-00")
    with viewed(own_process=False) as (_, port), ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(lambda _: status(port, "/save", "POST", X_Underfoot_Token="none"), range(2)))
    assert (
        len(list(tmp_path.glob("saved/*.png"))) == len(list(tmp_path.glob("saved/*.json"))) == answers.count(200) == 2
    )
