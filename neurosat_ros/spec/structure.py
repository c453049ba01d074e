"""The satellite file's `modes`: bending and slosh, as a finite-element model gives them with the hub held."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import Field, model_validator

from neurosat_ros.arrays import Floats
from neurosat_ros.spec import units as u
from neurosat_ros.spec.base import Block, Direction, NonNegative, Positive, Triple

MAX_MODES = 32
FREQUENCY_RANGE = (1e-4, 1e5)  # Hz; far beyond the slowest slosh and the stiffest panel


class StructuralMode(Block):
    frequency: Positive[u.Frequency]  # Hz, with the hub held
    damping: NonNegative[u.Number] = 0.0  # the ratio to critical damping
    coupling: Triple[u.Coupling] | None = None  # sqrt(kg) m; a satellite's modes always have it
    axis: Direction | None = Field(None, exclude=True)  # with `share`, stands in for the coupling
    share: NonNegative[u.Number] | None = Field(None, exclude=True)  # of the inertia about that axis

    def superseded(self, changes: Mapping[str, Any]) -> set[str]:
        return {"coupling"} if changes.keys() & {"axis", "share"} else set()

    @model_validator(mode="after")
    def _complete(self) -> "StructuralMode":
        by_share = self.coupling is None
        if (self.axis is not None, self.share is not None) != (by_share, by_share):
            raise ValueError("give either coupling, or both axis and share")
        for key in ("damping", "share"):
            if (ratio := getattr(self, key) or 0) >= 1:
                raise ValueError(f"{key} is a ratio below 1; write `{ratio:g} %` if it is that")
        lowest, highest = FREQUENCY_RANGE
        if not lowest <= self.frequency <= highest:
            raise ValueError(f"frequency must be between {lowest:g} and {highest:g} Hz")
        return self

    def coupled_to(self, inertia: Floats) -> "StructuralMode":
        """With a coupling d in place of an axis and a share, which is  d' inverse(inertia) d."""
        if self.axis is None or self.share is None:
            return self
        axis = np.array(self.axis)
        coupling = axis * np.sqrt(self.share / (axis @ np.linalg.solve(inertia, axis)))
        return self.model_copy(update={"coupling": tuple(coupling.tolist()), "axis": None, "share": None})
