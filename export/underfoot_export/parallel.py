"""Work through joblib: on this machine's cores, or on a Dask cluster. Results never depend on which."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from joblib import Parallel, delayed, parallel_config
from tqdm import tqdm

from underfoot import UnderfootError
from underfoot.system.extras import require
from underfoot.system.redaction import redacted, scrubbed

Task = TypeVar("Task")
Done = TypeVar("Done")
CONNECTING_S = 15


def each(work: Callable[[Task], Done], tasks: Sequence[Task], activity: str, processes: bool = False) -> Iterator[Done]:
    """What `work` makes of each task, in order, behind a progress bar.

    Threads suit most work, since kernels, OpenCV and libsvm all let go of the interpreter.
    """
    # Dask would scatter a large argument to one worker, and lose it with that worker; a function it sends again.
    calls = (delayed(partial(work, task))() for task in tasks)
    pool = Parallel(-1, prefer="processes" if processes else "threads", return_as="generator", batch_size=1)
    return iter(tqdm(pool(calls), activity, len(tasks), unit=" parts", mininterval=1))


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """A block in which `each` uses that scheduler's workers. They need underfoot, and the data at the same path."""
    if not address:
        yield
        return
    require("cluster")
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=CONNECTING_S)
    except (OSError, ValueError):
        raise UnderfootError(
            f"{redacted(address)}: no Dask scheduler answers; start one with `dask scheduler`"
        ) from None
    with client:
        try:
            with parallel_config("dask", wait_for_workers_timeout=CONNECTING_S):
                yield
        except (TimeoutError, KilledWorker, ModuleNotFoundError) as error:
            raise UnderfootError(
                f"{redacted(address)}: its workers cannot do the work ({scrubbed(str(error), address)[:150]}); "
                "check that there are some, with this underfoot and enough memory"
            ) from None
