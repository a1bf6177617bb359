"""Who listens on `ros.listen`. Only one Zenoh session can, and a program may have several, in several processes."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

_claims: Counter[tuple[str, ...]] = Counter()
_lock = threading.RLock()


@contextmanager
def claim_to_listen(endpoints: tuple[str, ...]) -> Iterator[bool]:
    """Gives True to the first of this program's sessions. Any other is a guest, and connects to that one."""
    with _lock:
        _claims[endpoints] += 1
        is_first = _claims[endpoints] == 1
    try:
        yield is_first
    finally:
        with _lock:
            _claims[endpoints] -= 1
