"""underfoot's lines in a Raspberry Pi's config.txt."""

import re
from collections.abc import Sequence

_OUR_BLOCK = re.compile(rb"\r?\n# underfoot\r?\n.*?# end of underfoot(\r?\n)?", re.DOTALL)


def with_boot_lines(content: bytes, lines: Sequence[str]) -> bytes:
    """config.txt with our lines in a marked block at its end, where they override the rest."""
    rest = _OUR_BLOCK.sub(b"", content)
    if not lines:
        return rest
    block = ["", "# underfoot", "[all]", *lines, "# end of underfoot", ""]
    return rest + "\n".join(block).encode()
