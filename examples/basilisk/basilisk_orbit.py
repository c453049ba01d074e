"""A scenario's orbit in Basilisk, with every disturbance, under Basilisk's own nadir pointing and unloading.

Its field is a centred dipole, its Sun stands still, and it has no attitude filter: all less work than ours.
As in ours, the field, the air and the shadow are worked out once a control period.
"""

import numpy as np
from Basilisk.architecture import messaging
from Basilisk.fswAlgorithms import (
    attTrackingError,
    hillPoint,
    mrpFeedback,
    mtbMomentumManagement,
    rwMotorTorque,
    tamComm,
)
from Basilisk.simulation import (
    GravityGradientEffector,
    MtbEffector,
    eclipse,
    exponentialAtmosphere,
    facetDragDynamicEffector,
    facetSRPDynamicEffector,
    gravityEffector,
    magneticFieldCenteredDipole,
    magnetometer,
    simpleNav,
    spacecraft,
    sphericalHarmonicsGravityModel,
)
from Basilisk.utilities import RigidBodyKinematics
from basilisk_satellite import BasiliskSatellite

from neurosat_ros.control.actuation.unloading import COIL_GAIN, bias_speeds
from neurosat_ros.physics.environment import DIFFUSE, DRAG_COEFFICIENT, SPECULAR, sky_of
from neurosat_ros.physics.orbit import J2
from neurosat_ros.spec.orbit import EARTH_GRAVITY, EARTH_RADIUS
from neurosat_ros.spec.scenario import Scenario

SCALE_HEIGHT = 64e3  # m, of the air near 500 km
BANDWIDTH = 0.5  # rad/s, of its attitude loop about the heaviest axis
NADIR_FROM_HILL = [[0, 1, 0], [0, 0, -1], [-1, 0, 0]]


def _message(kind: str, **fields: object) -> object:
    return getattr(messaging, f"{kind}Msg")().write(getattr(messaging, f"{kind}MsgPayload")(**fields))


def _coils(axes: np.ndarray, dipoles: list[float]) -> object:
    return _message("MTBArrayConfig", numMTB=len(dipoles), GtMatrix_B=axes.ravel().tolist(), maxMtbDipoles=dipoles)


class BasiliskOrbit(BasiliskSatellite):
    """After `run_until`, `errors` and `speeds` hold a row for each of the scenario's sample periods."""

    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario.satellite, scenario.step, scenario.initial.rate)
        self._craft, self._kept = scenario.satellite, []  # Basilisk only borrows its modules and messages
        start = sky_of(scenario).at(np.zeros(1))
        self.body.hub.r_CN_NInit, self.body.hub.v_CN_NInit = start.position[0].tolist(), start.velocity[0].tolist()
        self.process.addTask(self.simulation.CreateNewTask("control", round(scenario.period * 1e9)))
        self._add_gravity()
        self._add_air_and_light(np.linalg.norm(start.position) - EARTH_RADIUS, start.density.item(), start.sun[0])
        error = self._add_control()
        every = round(scenario.sample_period * 1e9)
        self._records = [error.attGuidOutMsg.recorder(every), self.wheels.rwSpeedOutMsg.recorder(every)]
        self._add(*self._records)

    def _add(self, *modules: object) -> None:
        for module in modules:
            self.simulation.AddModelToTask("control", module)

    def _connect(self, *pairs: tuple[object, object]) -> None:
        self._kept += pairs
        for inlet, outlet in pairs:
            inlet.subscribeTo(outlet)

    def _add_gravity(self) -> None:
        earth, model = gravityEffector.GravBodyData(), sphericalHarmonicsGravityModel.SphericalHarmonicsGravityModel()
        earth.planetName, earth.mu, earth.radEquator, earth.isCentralBody = "earth", EARTH_GRAVITY, EARTH_RADIUS, True
        model.muBody, model.radEquator, model.maxDeg = EARTH_GRAVITY, EARTH_RADIUS, 2
        model.cBar, model.sBar = [[1.0], [0.0] * 2, [-J2 / 5**0.5, 0.0, 0.0]], [[0.0], [0.0] * 2, [0.0] * 3]
        earth.gravityModel = model
        self._earth = _message("SpicePlanetState", PlanetName="earth", J20002Pfix=np.eye(3).tolist())
        self._connect((earth.planetBodyInMsg, self._earth))
        self.body.gravField.gravBodies = spacecraft.GravBodyVector([earth])
        gradient = GravityGradientEffector.GravityGradientEffector()
        gradient.addPlanetName("earth")
        self.body.addDynamicEffector(gradient)
        self._kept += [earth, model]
        self._add(gradient)

    def _add_air_and_light(self, altitude: float, density: float, sun: np.ndarray) -> None:
        air, shadow = exponentialAtmosphere.ExponentialAtmosphere(), eclipse.Eclipse()
        air.planetRadius, air.scaleHeight = EARTH_RADIUS, SCALE_HEIGHT
        air.baseDensity = density * np.exp(altitude / SCALE_HEIGHT)
        shadow.addPlanetToModel(self._earth)
        for model in (air, shadow):
            model.addSpacecraftToModel(self.body.scStateOutMsg)
        drag, light = (
            facetDragDynamicEffector.FacetDragDynamicEffector(),
            facetSRPDynamicEffector.FacetSRPDynamicEffector(),
        )
        light.setNumFacets(6)
        size = np.array(self._craft.size)
        for normal in np.vstack([np.eye(3), -np.eye(3)]):
            area, place = size.prod() / abs(normal @ size), normal * size / 2 - self._craft.center_of_mass
            drag.addFacet(area, DRAG_COEFFICIENT, normal, place)
            light.addFacet(area, np.eye(3), normal, np.zeros(3), place, DIFFUSE, SPECULAR)
        star = _message("SpicePlanetState", PlanetName="sun", PositionVector=(1.496e11 * sun).tolist())
        self._connect(
            (drag.atmoDensInMsg, air.envOutMsgs[0]),
            (shadow.sunInMsg, star),
            (light.sunInMsg, star),
            (light.sunEclipseInMsg, shadow.eclipseOutMsgs[0]),
        )
        for effector in (drag, light):
            self.body.addDynamicEffector(effector)
        self._add(air, shadow, drag, light)

    def _add_magnets(self, command: object, coils: object) -> object:
        """Returns the message of the field."""
        field = magneticFieldCenteredDipole.MagneticFieldCenteredDipole()
        field.g10, field.g11, field.h11, field.planetRadius = -29350e-9, -1410e-9, 4545e-9, 6371.2e3  # IGRF, 2025
        field.addSpacecraftToModel(self.body.scStateOutMsg)
        self._add(field)
        residual = _message("MTBCmd", mtbDipoleCmds=list(self._craft.residual_dipole)), _coils(np.eye(3), [1e3] * 3)
        for dipoles, layout in ((command, coils), residual):
            magnet = MtbEffector.MtbEffector()
            self._connect(
                (magnet.mtbCmdInMsg, dipoles), (magnet.mtbParamsInMsg, layout), (magnet.magInMsg, field.envOutMsgs[0])
            )
            self.body.addDynamicEffector(magnet)
            self._add(magnet)
        return field.envOutMsgs[0]

    def _add_control(self) -> object:
        craft, each = self._craft, self._craft.per_wheel
        navigation, nadir, error = simpleNav.SimpleNav(), hillPoint.hillPoint(), attTrackingError.attTrackingError()
        feedback, allocation = mrpFeedback.mrpFeedback(), rwMotorTorque.rwMotorTorque()
        sensor, reading = magnetometer.Magnetometer(), tamComm.tamComm()
        unloading = mtbMomentumManagement.mtbMomentumManagement()
        error.sigma_R0R = RigidBodyKinematics.C2MRP(np.transpose(NADIR_FROM_HILL)).tolist()
        heaviest = np.max(craft.inertia)
        feedback.K, feedback.P, feedback.Ki = 4 * heaviest * BANDWIDTH**2, 1.5 * heaviest * BANDWIDTH, 1.0
        feedback.integralLimit = 1.0
        allocation.controlAxes_B = reading.dcm_BS = np.eye(3).ravel().tolist()
        sensor.senNoiseStd = [craft.magnetometer.noise] * 3
        unloading.cGain, unloading.wheelSpeedBiases = COIL_GAIN, bias_speeds(craft).tolist()
        wheels = _message(
            "RWArrayConfig",
            numRW=len(craft.wheels),
            GsMatrix_B=craft.axes.T.ravel().tolist(),
            JsList=each("inertia").tolist(),
            uMax=each("max_torque").tolist(),
        )
        rods = craft.magnetorquers
        coils = _coils(np.transpose([rod.axis for rod in rods]), [rod.max_dipole for rod in rods])
        self._connect(
            (navigation.scStateInMsg, self.body.scStateOutMsg),
            (nadir.transNavInMsg, navigation.transOutMsg),
            (error.attNavInMsg, navigation.attOutMsg),
            (error.attRefInMsg, nadir.attRefOutMsg),
            (feedback.guidInMsg, error.attGuidOutMsg),
            (feedback.vehConfigInMsg, _message("VehicleConfig", ISCPntB_B=np.ravel(craft.inertia).tolist())),
            (allocation.vehControlInMsg, feedback.cmdTorqueOutMsg),
            (sensor.stateInMsg, self.body.scStateOutMsg),
            (sensor.magInMsg, self._add_magnets(unloading.mtbCmdOutMsg, coils)),
            (reading.tamInMsg, sensor.tamDataOutMsg),
            (unloading.tamSensorBodyInMsg, reading.tamOutMsg),
            (unloading.mtbParamsInMsg, coils),
            (unloading.rwMotorTorqueInMsg, allocation.rwMotorTorqueOutMsg),
            (self.wheels.rwMotorCmdInMsg, unloading.rwMotorTorqueOutMsg),
            *((module.rwParamsInMsg, wheels) for module in (feedback, allocation, unloading)),
            *((module.rwSpeedsInMsg, self.wheels.rwSpeedOutMsg) for module in (feedback, unloading)),
        )
        self._add(navigation, sensor, reading, nadir, error, feedback, allocation, unloading)
        return error

    @property
    def errors(self) -> np.ndarray:
        """From nadir pointing, rad."""
        return 4 * np.arctan(np.linalg.norm(self._records[0].sigma_BR, axis=1))

    @property
    def speeds(self) -> np.ndarray:
        return self._records[1].wheelSpeeds[:, : len(self._craft.wheels)]
