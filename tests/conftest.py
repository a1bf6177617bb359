import os

os.environ["NUMBA_BOUNDSCHECK"] = "1"  # an index out of range is otherwise silent
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import signal

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import settings

from underfoot.sim import Drive, Flight
from underfoot_export.simulate import write_simulated
from underfoot_tools.cli import main

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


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

    def _invoke(self, arguments):
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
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
