"""A kit and its first-boot step, into a stock system that is not running."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from underfoot import UnderfootError
from underfoot.system.claims import claimed_file

from . import disks
from .image import Image
from .kit import FIRST_BOOT, FLASHED_KIT
from .order import Order
from .profiles import Board
from .stock import FolderRoot, Root, Stock, add_unit
from .wizard import awaits_wizard, skip_wizard

SPARE_BYTES = 30 << 20


class Flashing(ExitStack):
    """Making one checks everything and changes nothing. `stock` is a file, or a card or folder to add to in place."""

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
        self._stock, self._output, self._order, self._say = stock, output, order, say
        self.to_card = disks.is_disk(output or stock)
        _check_places(stock, output)
        name = disks.describe_card(output or stock) if self.to_card else str(output or stock)
        # /tmp is often in memory, and too small for an image.
        near = output.parent if output and not self.to_card else None if os.environ.get("TMPDIR") else "/var/tmp"
        try:
            self.enter_context(
                claimed_file(output, overwrite) if output and not self.to_card else _locked(output or stock)
            )
            self._scratch = Path(self.enter_context(TemporaryDirectory(prefix=".underfoot-", dir=near)))
            self._copy, self._root = self._scratch / "image", self._open(stock)
            self._boot_lines = order.plan_installation(board, Stock(self._root))
            self._skips_wizard = skips_wizard and awaits_wizard(self._root)
            self.leaves_wizard = not skips_wizard and awaits_wizard(self._root)
            if self.leaves_wizard and isinstance(self._root, Image):  # NVIDIA's own tool can still do it for a folder
                raise UnderfootError(
                    f"{stock}: it would wait for NVIDIA's set-up wizard, and not label; boot it once, answer the "
                    "wizard and flash that card, or pass --skip-wizard for a board with no user to log in as"
                )
            if isinstance(self._root, Image):
                if self._boot_lines:
                    self._root.boot_partition()
                self._root.check()
            elif self._boot_lines:
                raise UnderfootError(
                    f"{stock}: the board {board.name} needs its boot partition; give its image or card"
                )
            if output and self.to_card:
                disks.describe_card(output, (self._copy if self._copy.exists() else stock).stat().st_size)
        except BaseException:
            self.close()
            raise
        erases = f"ERASE {name}, Imager's settings on it included, and write {stock} with underfoot"
        writes = f"Write {name}, a copy of {stock} with underfoot" if output else f"Add underfoot to {name}"
        self.action = erases if output and self.to_card else writes

    def write(self) -> None:
        kit = self._order.write(self._scratch, self._say)
        if self._root.free_bytes() < kit.stat().st_size + SPARE_BYTES:
            raise UnderfootError(
                f"{self._stock}: expected {(kit.stat().st_size + SPARE_BYTES) >> 20} MB free in its root file system, "
                f"found {self._root.free_bytes() >> 20} MB; boot it once so that it grows, and flash that card"
            )
        if self._output and not self._copy.exists():
            disks.copy_image(self._stock, self._copy)
            self._root = Image(self._copy, str(self._stock), self._scratch)
        self._say(f"Adding {kit.stat().st_size / 1e6:.0f} MB, and reading it back.")
        self._root.put(kit, FLASHED_KIT, 0o600)
        add_unit(self._root, FIRST_BOOT, self._scratch)
        if self._skips_wizard:
            skip_wizard(self._root, self._scratch)
        if isinstance(self._root, Image):
            if self._boot_lines:
                self._root.add_boot_lines(self._boot_lines)
            self._root.check()
        if self._output and self.to_card:
            disks.describe_card(self._output)
            disks.write_card(self._copy, self._output)
        elif self._output:
            self._copy.replace(self._output)
        else:
            os.sync()

    def _open(self, stock: Path) -> Root:
        if stock.is_dir():
            return FolderRoot(stock)
        if self._output and disks.is_compressed(stock):
            disks.copy_image(stock, self._scratch / "image")
            return Image(self._scratch / "image", str(stock), self._scratch)
        return Image(stock, str(stock), self._scratch)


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


@contextmanager
def _locked(place: Path) -> Iterator[None]:
    """A card or a folder takes a lock itself, so no file need be put beside it."""
    import fcntl  # which a laptop with Windows lacks

    descriptor = os.open(place, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UnderfootError(f"{place} is being written by another command; wait for it") from None
        yield
    finally:
        os.close(descriptor)
