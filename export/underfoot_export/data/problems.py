"""One error for all that is wrong with a dataset."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from underfoot import UnderfootError

MOST_LISTED = 40


def refuse(path: Path, problems: Sequence[str]) -> None:
    """Raise with the problems, if there are any. Some of each kind are listed, so that one kind cannot hide another."""
    if not problems:
        return
    if len(problems) == 1:
        raise UnderfootError(problems[0])
    by_kind = defaultdict(list)
    for problem in problems:
        _, _, after_file = problem.partition(": ")
        first_words = tuple(after_file.split()[:3])
        by_kind[first_words].append(problem)
    most = max(3, MOST_LISTED // len(by_kind))
    lines = [f"{path} has {len(problems)} problems:"]
    for alike in by_kind.values():
        lines += alike[:most]
        if len(alike) > most:
            lines.append(f"and {len(alike) - most} more like that")
    raise UnderfootError("\n  ".join(lines))
