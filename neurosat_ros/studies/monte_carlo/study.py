"""What every study has: seeded episodes, the batches that they are flown in, and a record of what flew."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from neurosat_ros.arrays import leaves
from neurosat_ros.simulation.rollout import Rollout
from neurosat_ros.spec.base import Block, Count
from neurosat_ros.studies.monte_carlo.piece import Piece

RELEASE = version("neurosat_ros")
UNKNOWN = "unknown"  # in place of the digest of a program that could not be traced
ROUNDING = 1e-10  # of an array's largest number, or of 1e-4; a smaller one is noise, which differs between processors


class Batch(NamedTuple):
    """Episodes that are flown together, and stored as one `Piece`."""

    first: int
    size: int
    layout: str = ""  # of a campaign
    suite: str = ""

    @property
    def numbers(self) -> range:
        return range(self.first, self.first + self.size)


class Provenance(Block):
    release: str
    date: date  # on which it was begun
    programs: dict[str, str]  # by controller; see `program_digest`


class Study(Block):
    """All that decides the episodes. It is stored as study.yaml."""

    episodes: Count
    seed: Count
    controllers: dict[str, str]  # label to a digest of its model
    provenance: Provenance | None = None  # releases before 0.3.0 stored none

    @abstractmethod
    def batches(self) -> Iterator[Batch]:
        """In a fixed order, which numbers the pieces."""

    @abstractmethod
    def check(self) -> None:
        """Raise a `UserError` if it cannot be flown. A stored study is reported without this."""


S = TypeVar("S", bound=Study)
J = TypeVar("J", bound="Job")


@dataclass(frozen=True)
class Job(ABC, Generic[S]):
    """A study with its controllers' models, so that a worker on another machine needs no file."""

    study: S

    @abstractmethod
    def fly(self, batch: Batch) -> Piece: ...

    @abstractmethod
    def programs(self) -> dict[str, str]:
        """By controller: the `program_digest` of what this process would fly."""

    def begun(self: J) -> J:
        """Checked, and with a record of what flies."""
        self.study.check()
        provenance = Provenance(release=RELEASE, date=date.today(), programs=self.programs())
        return replace(self, study=self.study.model_copy(update={"provenance": provenance}))


def program_digest(rollouts: Sequence[Rollout], with_parameters: bool = True) -> str:
    """A hash of the operations that were traced, and of the numbers that they start from.

    So it changes with a gain in any module that a law imports, and not with a comment. Each rollout must have flown
    one sample. The parameters of flight code are addresses in this process, and must be left out.
    """
    digest = hashlib.sha256()
    for rollout in rollouts:
        loop = rollout.loop
        if loop.digest is None:
            return UNKNOWN
        digest.update(loop.digest.encode())
        for numbers in leaves((loop.shared if with_parameters else None, loop.own, loop.state)):
            finite = np.nan_to_num(numbers, nan=0, posinf=0, neginf=0).clip(-1e30, 1e30)
            significant = np.abs(finite) > ROUNDING * np.abs(finite).max(initial=1e-4)
            digest.update(np.where(significant, finite, 0).astype(np.float32).tobytes())
    return digest.hexdigest()[:12]


def labelled(given: Sequence[str]) -> dict[str, str]:
    """Short labels for names and paths, which may stand between commas."""
    parts = (part.strip() for text in given for part in ([text] if Path(text).is_file() else text.split(",")))
    sources = list(dict.fromkeys(parts))
    stems = [source.rpartition(".py:")[2] if ".py:" in source else Path(source).stem for source in sources]
    return {stem if stems.count(stem) == 1 else source: source for stem, source in zip(stems, sources, strict=True)}
