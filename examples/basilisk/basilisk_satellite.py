"""A satellite file as a Basilisk simulation (`pip install bsk`): a rigid hub with balanced wheels."""

from collections.abc import Sequence

import numpy as np
from Basilisk.architecture import messaging
from Basilisk.simulation import reactionWheelStateEffector, spacecraft
from Basilisk.utilities import SimulationBaseClass
from scipy.linalg import null_space

from neurosat_ros.spec.satellite import Satellite, Wheel


def _configure(wheel: Wheel, speed: float) -> object:
    config = reactionWheelStateEffector.RWConfigPayload()
    across = null_space([wheel.axis])[:, 0]
    settings = {
        "RWModel": reactionWheelStateEffector.BalancedWheels,
        "gsHat_B": list(wheel.axis),
        "w2Hat0_B": across.tolist(),
        "w3Hat0_B": np.cross(wheel.axis, across).tolist(),
        "Js": wheel.inertia,
        "Omega": float(speed),
        "Omega_max": wheel.max_speed,
        "u_max": wheel.max_torque,
        "fCoulomb": wheel.coulomb_friction,
        "cViscous": wheel.viscous_friction,
        "P_max": -1.0,  # off
        "betaStatic": -1.0,  # off
    }
    for name, value in settings.items():
        setattr(config, name, value)
    return config


class BasiliskSatellite:
    def __init__(self, satellite: Satellite, step: float, rate: Sequence[float] = (0, 0, 0), speed: float = 0) -> None:
        self.simulation, self._count = SimulationBaseClass.SimBaseClass(), len(satellite.wheels)
        self.process = self.simulation.CreateNewProcess("satellite")
        self.process.addTask(self.simulation.CreateNewTask("dynamics", round(step * 1e9)))
        self.body, self.wheels = spacecraft.Spacecraft(), reactionWheelStateEffector.ReactionWheelStateEffector()
        self.body.hub.mHub, self.body.hub.IHubPntBc_B = satellite.mass, [list(row) for row in satellite.inertia]
        self.body.hub.omega_BN_BInit = [float(part) for part in rate]
        self._configs = [_configure(wheel, speed) for wheel in satellite.wheels]  # Basilisk only borrows them
        for config in self._configs:
            self.wheels.addReactionWheel(config)
        self.body.addStateEffector(self.wheels)
        self._command = messaging.ArrayMotorTorqueMsg().write(messaging.ArrayMotorTorqueMsgPayload())
        self.wheels.rwMotorCmdInMsg.subscribeTo(self._command)
        for priority, model in ((2, self.wheels), (1, self.body)):  # in this order a command acts in its own step
            self.simulation.AddModelToTask("dynamics", model, ModelPriority=priority)

    def start(self) -> None:
        self.simulation.InitializeSimulation()
        self.run_until(0)

    def command(self, torques: Sequence[float]) -> None:
        payload = messaging.ArrayMotorTorqueMsgPayload()
        payload.motorTorque = list(torques)
        self._command.write(payload)

    def run_until(self, seconds: float) -> None:
        self.simulation.ConfigureStopTime(round(seconds * 1e9))
        self.simulation.ExecuteSimulation()

    @property
    def rate(self) -> list[float]:
        return list(self.body.scStateOutMsg.read().omega_BN_B)

    @property
    def wheel_speeds(self) -> list[float]:
        return list(self.wheels.rwSpeedOutMsg.read().wheelSpeeds[: self._count])
