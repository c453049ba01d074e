"""A study's folder. Each finished piece is saved, so the study can be taken up again, but only by what began it."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from neurosat_ros.errors import UserError
from neurosat_ros.files import check_unused, write_result, write_whole
from neurosat_ros.spec.base import validate
from neurosat_ros.spec.yaml_file import read_yaml, to_yaml
from neurosat_ros.studies.monte_carlo.campaigns.study import CampaignStudy
from neurosat_ros.studies.monte_carlo.piece import BARE_TABLE, SUFFIX, Piece, read_piece
from neurosat_ros.studies.monte_carlo.requirements.study import Verification
from neurosat_ros.studies.monte_carlo.runner import Workers
from neurosat_ros.studies.monte_carlo.study import RELEASE, UNKNOWN, Job, S, Study

FIRST_SUITES = ["nominal", "dispersed", "wheel_failure", "rough", "slews"]  # of `standard`, in 0.1.0
SECOND_SUITES = [*FIRST_SUITES, "at_rest", "slow_turn", "zero_crossing", "ground_pass", "tumble"]  # and in 0.2.0
EARLIER_WEIGHTS = {  # the digests of all that earlier releases shipped
    "neural": {"ca6bb04effb9", "a04131c94e9e"},
    "pid": {"b9a9f1aa2526", "2a81e5ba908a"},
    "feedback-linearization": {"9e1c6f2116bb"},
    "self-tuning": {"59a10b6086ab", "9e329d498345"},
}
_ONCE_IMPLIED = ("star_tracker", "magnetometer")  # before 0.3.0, a perfect one was stored as none at all


def _inputs(study: Study) -> dict[str, Any]:
    return study.model_copy(update={"provenance": None}).plain()


def _without_perfect_sensors(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    return {key: _without_perfect_sensors(part) for key, part in data.items() if part or key not in _ONCE_IMPLIED}


def _same_command(stored: Study, study: Study, shipped: Collection[str]) -> bool:
    """Whether an earlier release would have made `stored` where this one makes `study`."""
    if type(stored) is not type(study) or list(stored.controllers) != list(study.controllers):
        return False
    old, new = (_without_perfect_sensors(_inputs(each)) for each in (stored, study))
    for label in shipped:  # a user's own model may have had the same label
        if label not in EARLIER_WEIGHTS or set(stored.controllers[label].split()) <= EARLIER_WEIGHTS[label]:
            new["controllers"][label] = stored.controllers[label]
    if isinstance(stored, CampaignStudy) and list(stored.campaign.suites) in (FIRST_SUITES, SECOND_SUITES):
        new["campaign"]["suites"] = {name: new["campaign"]["suites"].get(name) for name in stored.campaign.suites}
    return bool(old == new)


@dataclass(frozen=True)
class StudyFolder:
    path: Path

    @property
    def _file(self) -> Path:
        return self.path / "study.yaml"

    def read(self) -> CampaignStudy | Verification:
        data = read_yaml(self._file)
        if "scenario" in data:
            return validate(Verification, data, self._file, flown=True)
        return validate(CampaignStudy, data, self._file, flown=True)

    def of_earlier_release(self, study: S, shipped: Collection[str]) -> S | None:
        """The study that is there, if the same command made it with another release of this package.

        The controllers labelled `shipped` may then have had other weights, and the campaign fewer suites.
        """
        if not self._file.exists():
            return None
        stored: Any = self.read()
        if stored.provenance and stored.provenance.release == RELEASE:
            return None
        return stored if _same_command(stored, study, shipped) else None

    def match(self, study: S) -> S:
        """Refuse unless the folder is unused or holds this very study. Returns it with the date on which it began."""
        if not self._file.exists():
            check_unused(self.path)
            return study
        stored: Any = self.read()
        advice = "which is never overwritten; choose another folder"
        # As text, since the order of the controllers and the suites matters.
        if not stored.provenance or not study.provenance or repr(_inputs(stored)) != repr(_inputs(study)):
            raise UserError(f"{self.path}: holds another study, {advice}")
        for label, program in study.provenance.programs.items():
            if program == UNKNOWN or program != stored.provenance.programs.get(label):
                raise UserError(
                    f"{self.path}: the code that flies '{label}' {'may have' if program == UNKNOWN else 'has'} "
                    f"changed since, so this holds another study, {advice}"
                )
        return study.model_copy(update={"provenance": stored.provenance})

    def _piece_path(self, study: Study, number: int) -> Path:
        bare = isinstance(study, CampaignStudy) and not study.provenance
        return self.path / "pieces" / f"{number}{BARE_TABLE if bare else SUFFIX}"

    def finished(self, study: Study) -> list[bool]:
        """For each batch."""
        return [self._piece_path(study, number).exists() for number, _ in enumerate(study.batches())]

    def pieces(self, study: Study) -> Iterator[Piece]:
        """Those that are finished, in their fixed order."""
        return (read_piece(self._piece_path(study, number)) for number, done in enumerate(self.finished(study)) if done)

    def complete(self, job: Job, workers: Workers, advance: Callable[[int], None]) -> None:
        """Fly what is missing. `advance` is told the number of episodes of each piece that is there."""
        if not self._file.exists():
            write_whole(self._file, to_yaml(job.study.plain()).encode())
        batches = list(job.study.batches())
        finished = self.finished(job.study)
        advance(sum(batch.size for batch, done in zip(batches, finished, strict=True) if done))
        missing = ((number, batch) for number, batch in enumerate(batches) if not finished[number])
        for number, piece in workers.fly(job, missing):
            write_whole(self._piece_path(job.study, number), piece.to_bytes())
            advance(batches[number].size)

    def write_csv(self, name: str, tables: Iterable[pl.DataFrame]) -> Path:
        """The tables as one. A name that a spreadsheet would take for a formula gets a leading apostrophe."""
        texts = (table.with_columns(cs.string().str.replace(r"^([=+\-@\t\r])", "'$1")) for table in tables)
        rows = (table.write_csv(include_header=not number).encode() for number, table in enumerate(texts))
        return write_result(self.path / name, rows)

    def write_text(self, name: str, text: str) -> Path:
        """Returns the path that it took; see `write_result`."""
        return write_result(self.path / name, text.encode())
