"""Updating a board over ssh. The board's own updater does the work, and carries on if the link drops."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

from underfoot import UnderfootError

from .kit import MANIFEST, Manifest
from .store import HOME, run

LAUNCHER = f"/{HOME}/current/underfoot"
OPTIONS = ("-o", "ConnectTimeout=15", "-o", "ServerAliveInterval=5", "-o", "ServerAliveCountMax=6")


class Remote:
    def __init__(self, host: str) -> None:
        self._host = host

    def manifest(self) -> Manifest:
        manifest: Manifest = json.loads(self._ask(f"cat /{HOME}/current/{MANIFEST}"))
        return manifest

    def check_rights(self) -> None:
        """With no terminal here, nobody can answer sudo there."""
        if sys.stdin.isatty():
            return
        answer = self._ask(f'[ "$(id -u)" = 0 ] || sudo -n {LAUNCHER} update --help >/dev/null || echo refused')
        if "refused" in answer.split():
            raise UnderfootError(
                f"{self._host}: sudo wants a password, and there is no terminal to type it in; run this in one, "
                f"or let that user run `sudo {LAUNCHER}` without a password"
            )

    def apply(self, kit: Path, *flags: str) -> int:
        with kit.open("rb") as stream:
            sent = self._ask('kit=$(mktemp -p /var/tmp) && cat > "$kit" && echo "$kit"', stdin=stream).split()[-1]
        return self.update("--kit", sent, *flags, then=f"rm -f {shlex.quote(sent)};")

    def update(self, *arguments: str, then: str = "") -> int:
        """With a terminal, so that sudo and the updater can ask their questions. Gives the exit status."""
        command = shlex.join([LAUNCHER, "update", *arguments])
        script = f'trap "" HUP; $([ "$(id -u)" = 0 ] || echo sudo) {command}; status=$?; {then} exit $status'
        terminal = ["-t"] if sys.stdin.isatty() else []
        return subprocess.run(["ssh", *OPTIONS, *terminal, "--", self._host, f"sh -c {shlex.quote(script)}"]).returncode

    def _ask(self, script: str, **more: object) -> str:
        try:
            return run("ssh", *OPTIONS, "--", self._host, f"sh -c {shlex.quote(script)}", timeout=3600, **more)
        except UnderfootError as error:
            raise UnderfootError(
                f"{self._host}: {error}; check that ssh reaches it, and that it has underfoot"
            ) from None
