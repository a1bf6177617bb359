"""Putting a kit and its first-boot step into a stock system that is not running."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from underfoot import UnderfootError
from underfoot.system.claims import claimed_file
from underfoot_tools.firmware.files import locked
from underfoot_tools.firmware.places import FIRST_BOOT, FLASHED_KIT
from underfoot_tools.firmware.profiles import Board
from underfoot_tools.firmware.roots import FolderRoot, Root
from underfoot_tools.firmware.stock import Stock

from . import disks
from .image import Image
from .order import Order
from .units import add_unit, awaits_wizard, skip_wizard

SPARE_BYTES = 30 << 20


class Flashing(ExitStack):
    """One flash. Making it checks everything and changes nothing, and `write` then does the work.

    `stock` is an image to copy to `output`, or a card or folder to add to in place.
    """

    def __init__(
        self,
        stock: Path,
        output: Path | None,
        *,
        board: Board,
        order: Order,
        overwrite: bool,
        skips_wizard: bool,
        say: Callable[[str], None],
    ) -> None:
        super().__init__()
        self._stock = stock
        self._output = output
        self._order = order
        self._say = say
        self._target = output or stock
        self.to_card = disks.is_disk(self._target)
        _check_places(stock, output)
        self.action = self._described()
        try:
            self._scratch = self._claim_target(overwrite)
            self._copy = self._scratch / "image"
            self._root = self._open_stock()
            self._boot_lines = order.plan_installation(board, Stock(self._root))
            has_wizard = awaits_wizard(self._root)
            self._skips_wizard = has_wizard and skips_wizard
            self.leaves_wizard = has_wizard and not skips_wizard
            self._check_root(board)
            if output and self.to_card:
                unpacked = self._copy if self._copy.exists() else stock
                disks.describe_card(output, needed=unpacked.stat().st_size)
        except BaseException:
            self.close()
            raise

    def write(self) -> None:
        kit = self._order.write(self._scratch, self._say)
        self._check_room(kit.stat().st_size + SPARE_BYTES)
        if self._output and not self._copy.exists():
            self._root = self._copied_stock()
        self._say(f"Adding {kit.stat().st_size / 1e6:.0f} MB, and reading it back.")
        self._add(kit)
        if not self._output:
            os.sync()
        elif self.to_card:
            disks.describe_card(self._output)  # it may have been mounted meanwhile
            disks.write_card(self._copy, self._output)
        else:
            self._copy.replace(self._output)

    def _described(self) -> str:
        name = disks.describe_card(self._target) if self.to_card else str(self._target)
        if not self._output:
            return f"Add underfoot to {name}"
        if self.to_card:
            return f"ERASE {name}, Imager's settings on it included, and write {self._stock} with underfoot"
        return f"Write {name}, a copy of {self._stock} with underfoot"

    def _claim_target(self, overwrite: bool) -> Path:
        """Keeps other commands off the target, and gives a scratch folder with room for an image."""
        parent: Path | None
        if self._output and not self.to_card:
            self.enter_context(claimed_file(self._output, overwrite))
            parent = self._output.parent
        else:
            # A card or a folder takes a lock itself, so no file need be put beside it.
            refusal = f"{self._target} is being written by another command; wait for it"
            self.enter_context(locked(self._target, refusal=refusal))
            parent = None if os.environ.get("TMPDIR") else Path("/var/tmp")  # /tmp is often in memory
        return Path(self.enter_context(TemporaryDirectory(prefix=".underfoot-", dir=parent)))

    def _open_stock(self) -> Root:
        if self._stock.is_dir():
            return FolderRoot(self._stock)
        if self._output and disks.is_compressed(self._stock):
            return self._copied_stock()
        return Image(self._stock, str(self._stock), self._scratch)

    def _copied_stock(self) -> Image:
        disks.copy_image(self._stock, self._copy)
        return Image(self._copy, str(self._stock), self._scratch)

    def _check_root(self, board: Board) -> None:
        if not isinstance(self._root, Image):
            if self._boot_lines:
                raise UnderfootError(
                    f"{self._stock}: the board {board.name} needs its boot partition; give its image or card"
                )
            return
        if self.leaves_wizard:  # for a folder, NVIDIA's own tool can still answer it
            raise UnderfootError(
                f"{self._stock}: it would wait for NVIDIA's set-up wizard, and not label; boot it once, answer the "
                "wizard and flash that card, or pass --skip-wizard for a board with no user to log in as"
            )
        if self._boot_lines:
            self._root.boot_partition()
        self._root.check()

    def _check_room(self, needed: int) -> None:
        free = self._root.free_bytes()
        if free < needed:
            raise UnderfootError(
                f"{self._stock}: expected {needed >> 20} MB free in its root file system, "
                f"found {free >> 20} MB; boot it once so that it grows, and flash that card"
            )

    def _add(self, kit: Path) -> None:
        self._root.put(kit, FLASHED_KIT, 0o600)
        add_unit(self._root, FIRST_BOOT, self._scratch)
        if self._skips_wizard:
            skip_wizard(self._root, self._scratch)
        if isinstance(self._root, Image):
            if self._boot_lines:
                self._root.add_boot_lines(self._boot_lines)
            self._root.check()


def _check_places(stock: Path, output: Path | None) -> None:
    if not stock.exists():
        raise UnderfootError(f"{stock}: no such image, card or folder; give the board's stock .img or .img.xz")
    if stock.is_dir() or disks.is_disk(stock):
        if output:
            raise UnderfootError(f"{stock}: a card or folder is added to in place; leave out -o")
        if stock.resolve() == Path("/"):
            raise UnderfootError("that is this machine's own root; use `underfoot install` for a running board")
    elif not output:
        raise UnderfootError(f"{stock} itself is never changed; name a new .img file or a card with -o")
    elif output.exists() and output.samefile(stock):
        raise UnderfootError(f"{stock} itself is never changed; choose another name for -o")
    elif not disks.is_disk(output) and output.suffix.lower() != ".img":
        raise UnderfootError(f"{output}: expected a name ending in .img, or a card such as /dev/sdb")
