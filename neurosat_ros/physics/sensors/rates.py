"""The sensors of the rate loop together: the gyro and the tachometers."""

from collections.abc import Sequence

from neurosat_ros.arrays import Floats
from neurosat_ros.physics.faults import Faults
from neurosat_ros.physics.sensors.gyro import GyroErrors
from neurosat_ros.physics.sensors.noise import Noise
from neurosat_ros.physics.sensors.tachometers import TachometerErrors
from neurosat_ros.physics.signals import Nanos
from neurosat_ros.spec.scenario import Scenario


class RateErrors:
    def __init__(self, scenarios: Sequence[Scenario], faults: Faults) -> None:
        self._noise = Noise(scenarios, stream=0)
        self._gyro = GyroErrors(scenarios, faults)
        self._tachometers = TachometerErrors(scenarios, faults)

    def draw(self, times: Nanos) -> tuple[Floats, Floats]:
        """What is added to the next readings of rate and of wheel speed, (batch, times, ...)."""
        split = self._gyro.WIDTH
        normal = self._noise.draw(times.shape[-1], split + self._tachometers.width)
        return self._gyro.draw(times, normal[..., :split]), self._tachometers.draw(times, normal[..., split:])
