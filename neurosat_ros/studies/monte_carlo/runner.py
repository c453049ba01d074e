"""Fly the batches of a study: in this process, on many cores, or on a Dask cluster."""

import pickle
import signal
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

from neurosat_ros.errors import Failure, UserError, first_line
from neurosat_ros.studies.monte_carlo.piece import Piece
from neurosat_ros.studies.monte_carlo.study import Batch, Job

CONNECT_TIMEOUT = 10  # s
LEAST_CLUSTER_WIDTH = 8  # batches, so that a cluster which grows with its queue has cause to
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1")
_confirmed: list[dict[str, str]] = []  # the programs that this worker has found to be its own


def _fly_on_worker(job: Job, batch: Batch) -> bytes:
    programs = job.study.provenance.programs
    if programs not in _confirmed:
        if job.programs() != programs:
            raise Failure("its code differs from this machine's; give it the same release, and the law's modules")
        _confirmed.append(programs)
    return job.fly(batch).to_bytes()


@dataclass(frozen=True)
class _Order:
    """Unpickling it flies the batch, so a task is only `pickle.loads` and some bytes.

    A scheduler then needs nothing of ours, and a worker that lacks it fails that task. Given our own function, Dask
    would restart the worker for ever.
    """

    job: Job
    batch: Batch

    def __reduce__(self) -> tuple[Any, ...]:
        return _fly_on_worker, (self.job, self.batch)


@dataclass(frozen=True)
class Workers:
    executor: Executor | None  # None for this process
    width: int = 1  # batches that they fly at once
    name: str = "a worker process"  # for messages

    def fly(self, job: Job, batches: Iterable[tuple[int, Batch]]) -> Iterator[tuple[int, Piece]]:
        """Numbered batches to numbered pieces, as they finish."""
        if self.executor is None:
            yield from ((number, job.fly(batch)) for number, batch in batches)
            return
        waiting = iter(batches)
        flying: dict[Future[bytes], int] = {}
        try:
            while True:
                for number, batch in islice(waiting, 2 * self.width - len(flying)):
                    flying[self.executor.submit(pickle.loads, pickle.dumps(_Order(job, batch)))] = number
                if not flying:
                    return
                for done in wait(flying, return_when=FIRST_COMPLETED).done:
                    yield flying.pop(done), Piece.from_bytes(done.result())
        except UserError:
            raise
        except Exception as error:
            raise Failure(f"{self.name} failed: {first_line(error)}") from error

    def fly_in_order(self, job: Job) -> Iterator[Piece]:
        early: dict[int, Piece] = {}
        following = 0
        for number, piece in self.fly(job, enumerate(job.study.batches())):
            early[number] = piece
            while following in early:
                yield early.pop(following)
                following += 1


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    from distributed import Client

    try:
        client = Client(address, timeout=CONNECT_TIMEOUT)
    except (OSError, ValueError) as error:
        raise UserError(f"no Dask scheduler at '{address}': {error}") from None
    with client:
        width = max(LEAST_CLUSTER_WIDTH, sum(client.nthreads().values()))
        name = f"the cluster at {address}, whose workers need this package,"
        yield Workers(client.get_executor(pure=False), width, name)


@contextmanager
def start_workers(job: Job, processes: int | None, scheduler: str | None = None) -> Iterator[Workers]:
    """One process for each core, unless their number is given."""
    if scheduler:
        with _cluster(scheduler) as workers:
            yield workers
        return
    import loky  # unlike multiprocessing, it does not run the user's script again in each worker

    count = len(list(islice(job.study.batches(), processes or loky.cpu_count())))
    if count == 1:  # another process would only have to start afresh
        yield Workers(None)
        return
    ignore_ctrl_c = signal.SIGINT, signal.SIG_IGN
    pool = loky.ProcessPoolExecutor(count, initializer=signal.signal, initargs=ignore_ctrl_c, env=_ONE_THREAD)
    try:
        yield Workers(pool, count)
    finally:
        pool.shutdown(kill_workers=True)
