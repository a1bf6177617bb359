"""Running the system's programs."""

import re
import subprocess
from pathlib import Path
from typing import Any

from underfoot import UnderfootError


def run(*command: object, timeout: float = 60, **options: Any) -> str:
    """The output of a command that must succeed. `options` go to `subprocess.run`."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, capture_output=True, text=True, errors="replace", timeout=timeout, **options)
    except FileNotFoundError:
        raise UnderfootError(f"{words[0]} is not installed; install it and try again") from None
    except subprocess.TimeoutExpired:
        raise UnderfootError(f"{Path(words[0]).name} did not finish in {timeout:.0f} s") from None
    if done.returncode:
        raise UnderfootError(_cause_of_failure(done))
    return str(done.stdout)


def _cause_of_failure(done: "subprocess.CompletedProcess[str]") -> str:
    """The last line that starts with "error", or else the last line."""
    lines = (done.stderr or done.stdout).strip().splitlines()
    if not lines:
        return f"exit status {done.returncode}"
    errors = [line for line in lines if line.lower().startswith("error")]
    return re.sub(r"(?i)^error: ", "", (errors or lines)[-1])
