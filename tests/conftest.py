import os

os.environ["NUMBA_BOUNDSCHECK"] = "1"  # an index out of range is otherwise silent
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # or torch's idle threads spin on the other worker's core
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import ensurepip
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import settings

from browsing import PHONE
from clock import ControlledClock
from underfoot.sim import Drive, Flight
from underfoot_export.data.simulate import write_simulated
from underfoot_tools.cli import main

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")
LONGEST_FILES = ("test_update.py", "test_docs.py", "test_rclpy.py", "test_teach.py")


def pytest_collection_modifyitems(items):
    """The longest go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.name not in LONGEST_FILES)


@pytest.fixture
def clock():
    controlled = ControlledClock()
    yield controlled
    controlled.end()


@pytest.fixture
def on_threads(tmp_path):
    """Flags that keep a command's outputs in this process, where a test can fake their disk."""
    (tmp_path / "threads.toml").write_text("[output]\nown_process = false\n")
    return "--config", tmp_path / "threads.toml"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def scene():
    """A simulated frame and its label ids."""
    frame, ids = Drive(seed=77).render(1.0)
    frame.flags.writeable = False
    return frame, ids


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    root = tmp_path_factory.mktemp("data") / "sim"
    write_simulated(root, "drive", 8)
    return root


class Command:
    def __call__(self, *arguments):
        """The standard output of a command that must succeed."""
        result = self._invoke(arguments)
        assert result.exit_code == 0, result.output
        return result.stdout

    def fails(self, *arguments):
        """The one message of a command that must refuse."""
        result = self._invoke(arguments)
        assert result.exit_code != 0, result.output
        assert result.stderr.count("Error: ") == 1, result.stderr
        return result.stderr.split("Error: ")[1]

    def answering(self, answer, *arguments):
        return self._invoke(arguments, answer)

    def _invoke(self, arguments, answer=None):
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
        try:
            return CliRunner().invoke(main, [str(argument) for argument in arguments], answer, catch_exceptions=False)
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)


@pytest.fixture(scope="session")
def underfoot():
    return Command()


@pytest.fixture(scope="session")
def flight(tmp_path_factory):
    root = tmp_path_factory.mktemp("data") / "flight"
    write_simulated(root, "flight", 12)
    return root


@pytest.fixture(scope="session")
def thermal_model(underfoot, flight):
    underfoot("train", flight, "--method", "texton-svm", "--textons", 200, "-o", flight / "model.onnx")
    return flight / "model.onnx"


@pytest.fixture
def thermal_frame():
    return Flight(seed=99).render(0)[0]


@pytest.fixture(scope="module")
def few_wheels(tmp_path_factory):
    """Flags that give a board only pip, from Python's own copy, so that nothing is downloaded."""
    places = Path(ensurepip.__file__).with_name("_bundled"), Path("/usr/share/python-wheels")
    wheel = next(wheel for place in places for wheel in place.glob("pip-*.whl"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("underfoot_tools.deploy.order.pins_of", lambda *_: [f"pip=={wheel.name.split('-')[1]}"])
        patch.setattr("underfoot_tools.deploy.release.cache_folder", lambda: cache)
        cache = tmp_path_factory.mktemp("wheels")
        yield "--wheels", wheel.parent


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A phone's tab. A script's error fails the test."""
    errors = []
    with browser.new_page(viewport=PHONE) as page:
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors
