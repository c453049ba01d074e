"""A scenario's setpoints from a CSV file."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from neurosat_ros.errors import UserError
from neurosat_ros.spec.base import Block

MAX_ROWS = 500_000


class SetpointFile(Block):
    file: str
    interpolate: bool = False  # in a line from row to row; otherwise each row holds until the next
    encoding: str = "utf-8"

    def entries(self, folder: Path) -> list[dict[str, Any]]:
        """As they would stand in the scenario file. `folder` is that file's."""
        from neurosat_ros.tables.channels import RATES, SETPOINTS
        from neurosat_ros.tables.columns import Hints
        from neurosat_ros.tables.csv_reader import read_csv

        path = folder / Path(self.file).expanduser()
        try:
            series = read_csv(path, Hints(encoding=self.encoding, profile=True)).series
        except OSError as error:
            raise UserError(f"{path}: {error.strerror}") from None
        except UserError as error:  # less its advice on options, which a scenario does not have
            cause = re.sub(r";[^;]*--(column|unit).*", f"; {_FORM}", str(error))
            raise UserError(cause.replace("--encoding", "`encoding:`")) from None
        keys = next((keys for keys in (SETPOINTS, RATES) if series.keys() >= set(keys)), None)
        if keys is None:
            raise UserError(f"{path}: lacks a rate about one of the three axes; {_FORM}")
        times, rates = series[keys[0]].times, np.column_stack([series[key].values for key in keys])
        if len(times) > MAX_ROWS:
            raise UserError(f"{path}: has more than the limit of {MAX_ROWS:,} rows")
        if len(lacking := times[~np.isfinite(rates).all(axis=1)]):
            raise UserError(f"{path}: the row of {lacking[0]:g} s lacks a rate")
        if len(early := np.flatnonzero(np.diff(times) <= 0)):
            raise UserError(f"{path}: times must increase, but {times[early[0] + 1]:g} s follows {times[early[0]]:g} s")
        if not self.interpolate:
            return [{"time": time, "rate": rate} for time, rate in zip(times.tolist(), rates.tolist(), strict=True)]
        # An entry ramps from the one before, so each aims at the next row, and the first row needs one of its own.
        starts = np.append(times[0], np.maximum(times[:-1], times[0] + _AT_ONCE))
        rows = zip(starts.tolist(), rates.tolist(), (times - starts).tolist(), strict=True)
        return [{"time": time, "rate": rate, "ramp": max(ramp, 0)} for time, rate, ramp in rows]


_AT_ONCE = 1e-6  # s
_FORM = "write a header such as `time [s], wx [deg/s], wy [deg/s], wz [deg/s]`"
