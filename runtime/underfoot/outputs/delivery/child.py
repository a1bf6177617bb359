"""One life of the outputs' process, as the loop's process sees it."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Pipe

from .protocol import PARCEL, Progress
from .shared_memory import Packer

KILLING_S = 2.0
# It finds its modules where this process does. multiprocessing would run the user's own script in it again.
PROGRAM = (
    "import os, sys; sys.path[:] = os.environ['UNDERFOOT_PATH'].split(os.pathsep); "
    "from underfoot.outputs.delivery.host import main; main(*sys.argv[1:])"
)


class Lost(Exception):
    """The process has died or hangs. The message says which."""


class Child:
    def __init__(self, output_names: Sequence[str], working_folder: str) -> None:
        self._packer = Packer()
        far_parcels, self._parcels = Pipe(duplex=False)
        self._answers, far_answers = Pipe(duplex=False)
        self._sent = 0
        self._taken = 0
        with far_parcels, far_answers:
            descriptors = [far_parcels.fileno(), far_answers.fileno(), self._packer.file.fileno()]
            self._process = subprocess.Popen(
                [sys.executable, "-c", PROGRAM, *map(str, descriptors), *output_names],
                pass_fds=descriptors,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                cwd=working_folder,
                env=os.environ | {"UNDERFOOT_PATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,  # Ctrl-C is for the loop, which then closes it
            )

    @property
    def untaken(self) -> int:
        """Parcels that it has yet to pick up."""
        return self._sent - self._taken

    def send(self, message: object) -> None:
        """It never waits while few parcels are untaken, since only a parcel's place goes through the pipe."""
        self._sent += 1
        with suppress(ConnectionError):  # `listen` finds that it is gone
            os.write(self._parcels.fileno(), PARCEL.pack(*self._packer.pack(message)))

    def listen(self, seconds: float) -> Progress:
        try:
            if not self._answers.poll(seconds):
                raise Lost(f"gave no answer for {seconds:.0f} s")
            progress: Progress = self._answers.recv()
        except (EOFError, OSError):
            self._kill()
            raise Lost(_ending(self._process.returncode)) from None
        return progress

    def note(self, progress: Progress) -> None:
        self._taken = progress.taken
        self._packer.release(progress.released)

    def end(self) -> None:
        self._kill()
        self._parcels.close()
        self._answers.close()
        self._packer.close()

    def _kill(self) -> None:
        self._process.kill()
        with suppress(subprocess.TimeoutExpired):  # a stalled disk can hold even a killed process
            self._process.wait(KILLING_S)


def _ending(code: int | None) -> str:
    if code is not None and code < 0:
        return f"died ({signal.strsignal(-code)})"
    return "stopped"
