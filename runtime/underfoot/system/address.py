"""A source's address, taken apart once: a path, a camera's number or device, or `scheme:` and what that takes."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

# One letter before a colon is a Windows drive.
_WITH_SCHEME = re.compile(r"(?s)([A-Za-z][A-Za-z0-9]+):(.*)")


@dataclass(frozen=True, repr=False)  # no repr, since an address may hold a password
class Address:
    """Only the form is known here. `sources.opening` knows which schemes exist."""

    text: str  # as it was given
    scheme: str  # in lower case; empty if there is none
    rest: str  # what follows the scheme's colon; with no scheme, the whole text

    @classmethod
    def parse(cls, text: str) -> "Address":
        parts = _WITH_SCHEME.fullmatch(text)
        if parts is None:
            return cls(text, scheme="", rest=text)
        return cls(text, scheme=parts[1].lower(), rest=parts[2])

    @property
    def is_device(self) -> bool:
        """Whether it has the form of a V4L2 camera's number or device."""
        return self.text.isdecimal() or self.text.startswith("/dev/")


def is_path(text: str, folder: Path = Path()) -> bool:
    """Whether an address names a file or folder. One such as `take:2.mp4` does if `folder` holds it."""
    if "://" in text or text.isdecimal():
        return False
    return not Address.parse(text).scheme or os.path.exists(folder / text)


def beside(folder: Path, text: str) -> str:
    """The address with its relative path, alone or after `replay:`, starting from `folder`. Others stay as they are."""
    address = Address.parse(text)
    if address.scheme == "replay":
        return f"replay:{beside(folder, address.rest)}"
    if text and is_path(text, folder):
        return str(folder / os.path.expanduser(text))
    return text
