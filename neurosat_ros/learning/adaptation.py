"""From telemetry to a fitted satellite, to weights tuned over its uncertainty, to a verdict on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from neurosat_ros.control.models.loading import current_weights, require_adaptable
from neurosat_ros.control.models.model_file import Coverage, ModelFile
from neurosat_ros.errors import UserError
from neurosat_ros.learning.curriculum import Curriculum
from neurosat_ros.learning.training import Job, train
from neurosat_ros.spec.campaign import Campaign, Suite, load_campaign
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.studies.identification import Identification, identify
from neurosat_ros.studies.monte_carlo.campaigns.comparison import Comparison, compare
from neurosat_ros.telemetry.measured import Telemetry

SIGMAS = 3.0


@dataclass(frozen=True)
class Adaptation:
    identification: Identification
    model: ModelFile  # it carries the fitted satellite
    comparison: Comparison

    @property
    def objection(self) -> str | None:
        """Why the model must not fly, if it must not."""
        before, after = self.comparison.before, self.comparison.after
        if after["lost"]:
            return f"it lost {after['lost']:g} of {self.comparison.episodes} episodes"
        if not self.comparison.clearly_better:
            return "its settled error is not clearly lower"
        return "its rms error is higher" if after["rms"] > 1.02 * before["rms"] else None


def _spread(deviations: Sequence[float | None], least: float, unknown: float) -> float:
    """What was not measured gets the spread of a satellite known only from its file."""
    return max(
        unknown if each is None else float(np.clip(SIGMAS * each, least, unknown)) for each in deviations or [None]
    )


def uncertain_suite(fitted: Satellite, period: float) -> Suite:
    uncertainty = fitted.uncertainty
    wheels, moments = uncertainty.wheels if uncertainty else (), np.sqrt(np.diag(fitted.inertia))
    entries = (
        [None]
        if not (uncertainty and uncertainty.inertia)
        else [
            None if each is None else each / (moments[i] * moments[j])
            for i, row in enumerate(uncertainty.inertia)
            for j, each in enumerate(row)
        ]
    )
    inertia, gain = _spread(entries, 0.03, 0.2), _spread([wheel.gain for wheel in wheels], 0.03, 0.15)
    return Suite(
        inertia_scale=(1 / (1 + inertia), 1 + inertia),
        inertia_shape=inertia / 3,
        axis_tilt=_spread([wheel.axis for wheel in wheels], np.radians(0.5), np.radians(3)),
        wheel_gain=(1 - gain, 1 + gain),
        coulomb_friction=(0, 0.01),
        delay=(0, _spread([wheel.delay and wheel.delay / period for wheel in wheels], 0.2, 1.5)),
        gyro_noise=(0.001, 0.005),
        speed_noise=(0.001, 0.005),
        stored_momentum=(0, 0.3),
        idle_speed=0.3,
        disturbance=(0.001, 0.015),
        momentum_used=0.15,
    )


def adapt(
    records: Sequence[Telemetry],
    nominal: Satellite,
    present: ModelFile,
    period: float,
    rounds: int,
    seed: int,
    command: str,
    report: Callable[[list[float]], object] = len,
) -> Adaptation:
    """With no `rounds`, the present weights are only told the fitted satellite."""
    require_adaptable(present)
    found = identify(records, nominal)
    if not found.useful:
        raise UserError("the data are not enough to fit the satellite; record manoeuvres about all three axes")
    fitted, near = found.satellite, uncertain_suite(found.satellite, period)
    failing = near.model_copy(update={"dead_wheel": 1.0, "size": (0.7, 4.0), "momentum_used": 0.1})
    trial = Campaign(suites={"near": near, "failing": failing})
    candidates = [
        replace(present, coverage=Coverage.just(nominal, period), command=command, seed=seed, satellite=fitted)
    ]
    if rounds:
        # A share of wide episodes keeps it from forgetting satellites that the fit has missed.
        suites = {f"near {n}": near for n in range(3)} | {
            "failing": failing,
            "wide": load_campaign("standard").suites["rough"],
        }
        job = Job(
            present.method,
            Curriculum(Campaign(suites=suites), fitted, period),
            rounds,
            seed,
            command,
            start=current_weights(present),
        )
        candidates.append(
            replace(
                train(job, report=report)[0],
                coverage=candidates[0].coverage,
                satellite=fitted,
            )
        )
        if not compare(candidates[0], candidates[1], fitted, period, trial, seed + 1).clearly_better:
            candidates.pop()
    before = replace(present, satellite=present.satellite or nominal)
    return Adaptation(found, candidates[-1], compare(before, candidates[-1], fitted, period, trial, seed))
