"""Work on every core, in forked processes that share what is already in memory."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import cv2
from joblib import cpu_count
from torch.utils.data import DataLoader, Dataset

Task = TypeVar("Task")
Done = TypeVar("Done")
MOST_WORKERS = 32


def forked(work: Callable[[Task], Done], tasks: Sequence[Task], *, least_each: int) -> Iterator[Done]:
    """What `work` makes of each task, in order. A worker is started only for `least_each` tasks or more."""
    cv2.setNumThreads(0)  # its thread pool does not survive a fork
    workers = min(cpu_count(), MOST_WORKERS, len(tasks) // least_each)
    loader = DataLoader(
        _Work(work),
        batch_size=None,
        sampler=tasks,
        num_workers=workers,
        collate_fn=_unchanged,
        multiprocessing_context="fork" if workers else None,
    )
    return iter(loader)


class _Work(Dataset[Any]):
    def __init__(self, work: Callable[[Any], Any]) -> None:
        self._work = work

    def __getitem__(self, task: Any) -> Any:
        return self._work(task)


def _unchanged(done: Any) -> Any:
    return done
