"""Updating a board over ssh. The board's own updater does the work, and carries on if the link drops."""

import json
import shlex
import subprocess
import sys
from pathlib import Path
from typing import BinaryIO

from underfoot import UnderfootError
from underfoot_tools.firmware.kit import MANIFEST, Manifest
from underfoot_tools.firmware.places import HOME
from underfoot_tools.firmware.programs import run

LAUNCHER = f"/{HOME}/current/underfoot"
OPTIONS = ("-o", "ConnectTimeout=15", "-o", "ServerAliveInterval=5", "-o", "ServerAliveCountMax=6")


class Remote:
    """A board that ssh reaches. `yes` answers its updater's questions."""

    def __init__(self, host: str, *, yes: bool) -> None:
        self._host = host
        self._flags = ["--yes"] if yes else []

    def manifest(self) -> Manifest:
        """The manifest of the release that runs there."""
        manifest: Manifest = json.loads(self._ask(f"cat /{HOME}/current/{MANIFEST}"))
        return manifest

    def check_rights(self) -> None:
        """Raises if sudo would ask for a password there, with no terminal here to type it in."""
        if sys.stdin.isatty():
            return
        answer = self._ask(f'[ "$(id -u)" = 0 ] || sudo -n {LAUNCHER} update --help >/dev/null || echo refused')
        if "refused" in answer.split():
            raise UnderfootError(
                f"{self._host}: sudo wants a password, and there is no terminal to type it in; run this in one, "
                f"or let that user run `sudo {LAUNCHER}` without a password"
            )

    def apply(self, kit: Path) -> int:
        """Sends a kit and applies it. Gives the updater's exit status."""
        with kit.open("rb") as stream:
            answer = self._ask('kit=$(mktemp -p /var/tmp) && cat > "$kit" && echo "$kit"', stdin=stream)
        sent = answer.split()[-1]
        return self._update("--kit", sent, afterwards=f"rm -f {shlex.quote(sent)};")

    def roll_back(self) -> int:
        """Gives the updater's exit status."""
        return self._update("--rollback")

    def _update(self, *arguments: str, afterwards: str = "") -> int:
        """Runs the board's updater, with a terminal if there is one, so that it and sudo can ask their questions."""
        command = shlex.join([LAUNCHER, "update", *arguments, *self._flags])
        script = f'trap "" HUP; $([ "$(id -u)" = 0 ] || echo sudo) {command}; status=$?; {afterwards} exit $status'
        terminal = ["-t"] if sys.stdin.isatty() else []
        return subprocess.run(self._ssh(script, *terminal)).returncode

    def _ask(self, script: str, stdin: BinaryIO | None = None) -> str:
        try:
            return run(*self._ssh(script), timeout=3600, stdin=stdin)
        except UnderfootError as error:
            raise UnderfootError(
                f"{self._host}: {error}; check that ssh reaches it, and that it has underfoot"
            ) from None

    def _ssh(self, script: str, *options: str) -> list[str]:
        return ["ssh", *OPTIONS, *options, "--", self._host, f"sh -c {shlex.quote(script)}"]
