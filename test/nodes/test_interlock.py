"""What waits for `arm` after an outage, without ROS."""

import numpy as np
import pytest

from helpers import craft
from neurosat_ros.nodes.drivers.interlock import Interlock

PERIOD, GYRO, WHEELS = 0.1, 4, (0, 1, 2, 3)


class Bench:
    def __init__(self, layout=None, real=WHEELS, engaged=True, **driver):
        satellite = craft("6u", layout, driver=driver)
        self.count, self.now = len(satellite.wheels), 0.0
        self.timeout = satellite.driver.stale_after(PERIOD)
        self.interlock = Interlock(satellite, PERIOD, [n in real for n in range(self.count)])
        self.interlock.engaged = engaged

    def fly(self, seconds, silent=(), blind=False):
        """A silent sensor's last reading serves until it is stale. Returns the sensors that the cycle cannot read."""
        for age in np.arange(1, round(seconds / PERIOD) + 1) * PERIOD:
            self.now += PERIOD
            stale = silent if age >= self.timeout else ()
            rate = np.full(3, np.nan if GYRO in stale else 0.0)
            speeds = np.where(np.isin(range(self.count), stale), np.nan, 0.0)
            self.interlock.watch(self.now, rate, speeds, age if GYRO in silent else 0.0, blind)
            rate, speeds = self.interlock.admit(rate, speeds)
        return {*np.flatnonzero(np.isnan(speeds)), *[GYRO] * bool(np.isnan(rate).any())}


@pytest.mark.parametrize("silent", [(GYRO,), (2,), WHEELS, (*WHEELS, GYRO)])
@pytest.mark.parametrize(("driver", "limit"), [({}, 2), ({"timeout": 3}, 3)])
def test_a_sensor_is_withheld_until_arm_after_a_long_silence_and_not_after_a_short_one(silent, driver, limit):
    bench = Bench(**driver)
    for _ in range(2):
        bench.fly(limit - 0.2, silent)
        assert not bench.fly(0.1)
    bench.fly(limit + 0.2, silent)
    assert bool(bench.interlock.obstacle()) == (silent != (2,))
    assert bench.fly(60) == set(silent) and "`arm`" in bench.interlock.notice
    assert bench.interlock.driver_lost == (len(silent) > 1) and not bench.interlock.obstacle()
    bench.interlock.arm()
    assert not bench.fly(1) and not bench.interlock.driver_lost


@pytest.mark.parametrize("keys", [{"resume": True}, {"engaged": False}, {"real": ()}])
def test_nothing_waits_in_flight_before_the_first_control_or_in_a_simulation(keys):
    bench = Bench(**keys)
    bench.fly(10, (*WHEELS, GYRO))
    assert not bench.interlock.obstacle() and not bench.fly(0.1)
    assert not bench.interlock.held_up(0) and not bench.interlock.held_up(10)


@pytest.mark.parametrize("keys", [{"layout": "orthogonal"}, {"real": (0,)}])
def test_one_wheel_stops_the_run_if_it_is_needed_or_the_only_real_one(keys):
    bench = Bench(**keys)
    bench.fly(3, (0,))
    assert bench.interlock.driver_lost


def test_a_gyro_that_the_cycle_rejects_for_long_is_out_too():
    bench = Bench()
    assert not bench.fly(1.5, blind=True) and not bench.fly(0.1) and not bench.fly(1.5, blind=True)
    assert bench.fly(1, blind=True) == {GYRO}
    bench.interlock.arm()
    assert not bench.fly(0.1, blind=True)
