"""GStreamer's launcher as a child process, which is always asked to end before it is killed."""

import atexit
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO

from underfoot.errors import UnderfootError

LAUNCHER = "gst-launch-1.0"
ENDING_S = 2.0
USUAL_PIPE_BYTES = 64 << 10
LARGEST_PIPE_BYTES = 1 << 20  # that Linux allows without privileges


def require_launcher() -> None:
    if not shutil.which(LAUNCHER):
        raise UnderfootError(
            f"{LAUNCHER} is not installed; run: sudo apt install gstreamer1.0-tools gstreamer1.0-plugins-good"
        )


class Launch:
    """A running pipeline. What leaves its last element can be read here."""

    def __init__(self, pipeline: Sequence[str], printed: IO[bytes] | None, errors: IO[bytes]) -> None:
        # A pipe of its own, since camera drivers print to standard output.
        self._pipe, writing = os.pipe()
        self._errors = errors
        self._ending = threading.Lock()
        try:
            self._child = subprocess.Popen(
                [LAUNCHER, "-q", "-e", *pipeline, "!", "fdsink", "sync=true", f"fd={writing}"],
                stdin=subprocess.DEVNULL,
                stdout=printed or subprocess.DEVNULL,
                stderr=errors,
                pass_fds=[writing],
                start_new_session=True,  # Ctrl-C is ours to handle
            )
        except BaseException:
            os.close(self._pipe)
            raise
        finally:
            os.close(writing)

    def widen_pipe(self, frame_bytes: int) -> None:
        """Let a frame pass in a few reads instead of dozens. The pipe stays under a frame, so none grows old in it."""
        wanted = min(frame_bytes // 2, LARGEST_PIPE_BYTES)  # Linux rounds it up to a power of two
        if sys.platform == "linux" and wanted > USUAL_PIPE_BYTES:
            import fcntl

            with suppress(OSError):  # a lower limit only costs time
                fcntl.fcntl(self._pipe, fcntl.F_SETPIPE_SZ, wanted)

    def fill(self, buffer: memoryview, wait_s: float) -> bool:
        """Read until the buffer is full. False if the pipeline ends first, or is silent for that long."""
        poller = select.poll()
        poller.register(self._pipe, select.POLLIN)
        while buffer:
            if not poller.poll(1000 * wait_s):
                return False
            count = os.readv(self._pipe, [buffer])
            if not count:
                return False
            buffer = buffer[count:]
        return True

    def complaint(self) -> str:
        """The first line of the child's errors."""
        self._errors.seek(0)
        return self._errors.readline(500).decode(errors="replace").strip() or "the pipeline stopped"

    def drain(self, wait_s: float) -> None:
        """Discard the output until the child ends, or for that long. It cannot end while the pipe is full."""
        deadline = time.monotonic() + wait_s
        discarded = memoryview(bytearray(USUAL_PIPE_BYTES))
        while self._child.poll() is None and time.monotonic() < deadline:
            if not self.fill(discarded, 0.01):
                time.sleep(0.005)

    def end(self) -> None:
        """Ask the child to end before killing it. Killed, it keeps its camera, which can wedge a Jetson's daemon."""
        with self._ending:  # the program's exit may call this beside the reader
            self._child.send_signal(signal.SIGINT)
            self.drain(ENDING_S)
            self._child.kill()
            self._child.wait()

    def close(self) -> None:
        self.end()
        os.close(self._pipe)


@contextmanager
def launched(pipeline: Sequence[str], printed: IO[bytes] | None = None) -> Iterator[Launch]:
    """The pipeline, running for the block. `printed` gets its standard output."""
    with tempfile.TemporaryFile() as errors:
        launch = Launch(pipeline, printed, errors)
        atexit.register(launch.end)
        try:
            yield launch
        finally:
            launch.close()
            atexit.unregister(launch.end)
