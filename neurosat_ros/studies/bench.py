"""Run a study in a folder, on many cores or a cluster. Each finished piece is saved, so it can be taken up again."""

import io
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import polars.selectors as cs

from neurosat_ros.errors import UserError, suggest
from neurosat_ros.files import check_unused, replacing, write_whole
from neurosat_ros.spec.base import validate
from neurosat_ros.spec.yaml_file import read_yaml, to_yaml
from neurosat_ros.studies.study import Flyer, Piece, Study
from neurosat_ros.studies.tally import Tally

STUDY = "study.yaml"


def read_study(folder: Path) -> Study:
    return validate(Study, read_yaml(folder / STUDY), folder / STUDY)


def open_folder(folder: Path, study: Study) -> None:
    """Start a study there, or go on with the same one."""
    if (folder / STUDY).exists():
        stored = read_study(folder)
        if stored.model_dump_json() != study.model_dump_json():
            raise UserError(f"{folder}: holds another study, which is never overwritten; choose another folder")
    else:
        check_unused(folder)
        write_whole(folder / STUDY, to_yaml(study.plain()).encode())


@contextmanager
def workers(count: int, scheduler: str | None) -> Iterator[tuple[Executor, int]]:
    """An executor, and how many pieces it can fly at once."""
    if scheduler:
        from distributed import Client

        try:
            client = Client(scheduler, timeout=10)
        except (OSError, ValueError) as error:
            raise UserError(f"no Dask scheduler at '{scheduler}': {error}") from None
        with client:
            yield client.get_executor(pure=False), max(8, sum(client.nthreads().values()))
        return
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1"))
    before = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(
        count, multiprocessing.get_context("spawn"), signal.signal, (signal.SIGINT, signal.SIG_IGN)
    )
    try:
        yield pool, count
    except BaseException:
        for worker in set(multiprocessing.active_children()) - before:
            worker.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _piece_path(folder: Path, number: int) -> Path:
    return folder / "pieces" / f"{number}.parquet"


def fly_study(folder: Path, flyer: Flyer, executor: Executor, width: int, advance: Callable[[int], None]) -> None:
    """`advance` is told the number of episodes of each piece that is done."""
    flying: dict[Future[pl.DataFrame], tuple[Path, int]] = {}

    def collect() -> None:
        for done in wait(flying, return_when=FIRST_COMPLETED).done:
            (path, count), data = flying.pop(done), io.BytesIO()
            done.result().write_parquet(data)
            write_whole(path, data.getvalue())
            advance(count)

    for number, piece in enumerate(flyer.study.pieces()):
        if _piece_path(folder, number).exists():
            advance(piece.size)
            continue
        flying[executor.submit(flyer, piece)] = _piece_path(folder, number), piece.size
        if len(flying) >= 2 * width:
            collect()
    while flying:
        collect()


def as_text(table: pl.DataFrame) -> pl.DataFrame:
    """A name that a spreadsheet would take for a formula gets a leading apostrophe."""
    return table.with_columns(cs.string().str.replace(r"^([=+\-@\t\r])", "'$1"))


def gather(folder: Path, study: Study) -> Tally:
    """Total the finished pieces in their fixed order, and join them as episodes.csv."""
    tally = Tally()
    with replacing(folder / "episodes.csv") as file:
        for number, _ in enumerate(study.pieces()):
            if _piece_path(folder, number).exists():
                piece = pl.read_parquet(_piece_path(folder, number).read_bytes())
                as_text(piece).write_csv(file, include_header=not tally.cells)
                tally.add(piece)
    return tally


def episode_text(study: Study, layout: str, suite: str, number: int) -> str:
    """One episode as a scenario file."""
    for kind, name, names in (("layout", layout, study.satellites), ("suite", suite, study.campaign.suites)):
        if name not in names:
            raise UserError(f"the study has no {kind} '{name}'; {suggest(name, names)}")
    scenario = study.scenarios(Piece(layout, suite, number, 1))[0]
    # A block of true_satellite takes the keys that it lacks from satellite, and has every key that satellite has.
    return f"# Episode {number} of suite {suite!r}, layout {layout!r}, seed {study.seed}.\n{to_yaml(scenario.plain())}"
