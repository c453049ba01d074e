"""Run a study in a folder, on many cores or a cluster. Each finished piece is saved, so it can be taken up again."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from neurosat_ros.errors import UserError, suggest
from neurosat_ros.files import check_unused, write_result, write_whole
from neurosat_ros.spec.base import validate
from neurosat_ros.spec.yaml_file import read_yaml, to_yaml
from neurosat_ros.studies.monte_carlo.campaigns.study import Piece, Study
from neurosat_ros.studies.monte_carlo.campaigns.tally import Tally
from neurosat_ros.studies.monte_carlo.requirements.study import Verification

STUDY = "study.yaml"
FIRST_SUITES = ["nominal", "dispersed", "wheel_failure", "rough", "slews"]  # of `standard`, in format version 1
EARLIER_WEIGHTS = {  # the digests of all that earlier releases shipped
    "neural": {"ca6bb04effb9"},
    "pid": {"b9a9f1aa2526"},
    "feedback-linearization": {"9e1c6f2116bb"},
    "self-tuning": {"59a10b6086ab"},
}


def labelled(given: list[str]) -> dict[str, str]:
    """Short labels for names and paths, which may stand between commas."""
    parts = (part.strip() for text in given for part in ([text] if Path(text).is_file() else text.split(",")))
    sources = list(dict.fromkeys(parts))
    stems = [source.rpartition(".py:")[2] if ".py:" in source else Path(source).stem for source in sources]
    return {stem if stems.count(stem) == 1 else source: source for stem, source in zip(stems, sources, strict=True)}


def read_study(folder: Path) -> Study | Verification:
    data = read_yaml(folder / STUDY)
    if "scenario" in data:
        return validate(Verification, data, folder / STUDY, flown=True)
    return validate(Study, data, folder / STUDY)


def of_earlier_release(folder: Path, study: Study | Verification, shipped: set[str]) -> Study | Verification | None:
    """The study in that folder, if the same command made it when the package was older.

    The controllers labelled `shipped` then had other weights, or the campaign had fewer suites.
    """
    if not (folder / STUDY).exists():
        return None
    old, new = (stored := read_study(folder)).plain(), study.plain()
    if old == new or list(stored.controllers) != list(study.controllers):
        return None
    for label in shipped:  # a user's own model may have had the same label
        if label not in EARLIER_WEIGHTS or {*stored.controllers[label].split()} <= EARLIER_WEIGHTS[label]:
            new["controllers"][label] = stored.controllers[label]
    if isinstance(stored, Study) and isinstance(study, Study) and list(stored.campaign.suites) == FIRST_SUITES:
        new["campaign"]["suites"] = {name: new["campaign"]["suites"].get(name) for name in FIRST_SUITES}
    return stored if old == new else None


def open_folder(folder: Path, study: Study | Verification) -> None:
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
    if count == 1:  # another process would only have to start and compile afresh
        with ThreadPoolExecutor(1) as thread:
            yield thread, 1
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


def _piece_path(folder: Path, study: Study | Verification, number: int) -> Path:
    return folder / "pieces" / f"{number}{study.SUFFIX}"


def finished_pieces(folder: Path, study: Study | Verification) -> Iterator[Path]:
    """In their fixed order."""
    return filter(Path.exists, (_piece_path(folder, study, number) for number, _ in enumerate(study.pieces())))


def fly_study(folder: Path, flyer: Any, executor: Executor, width: int, advance: Callable[[int], None]) -> None:
    """`flyer` gives the bytes of each piece of its `study`. `advance` is told the episodes of each that is done."""
    flying: dict[Future[bytes], tuple[Path, int]] = {}

    def collect() -> None:
        for done in wait(flying, return_when=FIRST_COMPLETED).done:
            path, count = flying.pop(done)
            write_whole(path, done.result())
            advance(count)

    try:
        for number, piece in enumerate(flyer.study.pieces()):
            if (path := _piece_path(folder, flyer.study, number)).exists():
                advance(piece.size)
                continue
            flying[executor.submit(flyer.packed, piece)] = path, piece.size
            if len(flying) >= 2 * width:
                collect()
        while flying:
            collect()
    finally:
        for waiting in flying:
            waiting.cancel()


def as_text(table: pl.DataFrame) -> pl.DataFrame:
    """A name that a spreadsheet would take for a formula gets a leading apostrophe."""
    return table.with_columns(cs.string().str.replace(r"^([=+\-@\t\r])", "'$1"))


def gather(folder: Path, study: Study) -> Tally:
    """Total the finished pieces in their fixed order, and join them as episodes.csv."""
    tally = Tally()

    def rows() -> Iterator[bytes]:
        for path in finished_pieces(folder, study):
            piece = pl.read_parquet(path.read_bytes())
            if "drift" not in piece:  # format version 1 lacks it
                piece.insert_column(piece.get_column_index("settled") + 1, pl.lit(None, pl.Float64).alias("drift"))
            yield as_text(piece).write_csv(include_header=not tally.cells).encode()
            tally.add(piece)

    write_result(folder / "episodes.csv", rows())
    return tally


def episode_text(study: Study, layout: str, suite: str, number: int) -> str:
    """One episode as a scenario file."""
    for kind, name, names in (("layout", layout, study.satellites), ("suite", suite, study.campaign.suites)):
        if name not in names:
            raise UserError(f"the study has no {kind} '{name}'; {suggest(name, names)}")
    scenario = study.scenarios(Piece(layout, suite, number, 1))[0]
    return f"# Episode {number} of suite {suite!r}, layout {layout!r}, seed {study.seed}.\n{to_yaml(scenario.plain())}"


def scenario_text(study: Verification, number: int) -> str:
    """One episode as a scenario file."""
    scenario = study.episode(number).replace(dispersions="none")
    return f"# Episode {number}, seed {study.seed}.\n{to_yaml(scenario.plain())}"
