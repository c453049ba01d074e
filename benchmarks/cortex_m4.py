"""Flight code on an emulated Cortex-M4: flash, RAM, and instructions a step, over whole flights.

Each flight is flown in Python. The board is given the cycle's memory and inputs at every sample, and takes that step.

apt install gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm
python benchmarks/cortex_m4.py [rates] [mission]
"""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neurosat_ros import load_satellite, load_scenario
from neurosat_ros.control.models.c_library import POINTING, RATE
from neurosat_ros.control.models.loading import load_supervised
from neurosat_ros.control.pointing import PointingParameters
from neurosat_ros.flight_code.cycles import Flown, fly
from neurosat_ros.flight_code.files import flight_code
from neurosat_ros.flight_code.footprint import COMPILER, FLAGS, compiled, footprint
from neurosat_ros.spec.scenario import Scenario

# With -icount shift=0 an instruction takes a nanosecond, and the board's SysTick counts at 25 MHz.
INSTRUCTIONS_A_TICK = 40
EMULATOR = "qemu-system-arm -M mps2-an386 -nographic -nic none -semihosting -icount shift=0 -kernel board"
BOARD = r"""#include "neurosat.h"
#define REGISTER(address) (*(volatile uint32_t *)(address))
#define CLOCK REGISTER(0xe000e018)
enum { STACK = 0x20100000, PAINTED = 4096, OPEN = 1, WRITE = 5, READ = 6, EXIT = 0x18, READING = 1, WRITING = 5 };

static uint32_t host(int call, uint32_t first, const void *second, uint32_t third)
{
    const uint32_t arguments[] = {first, (uint32_t)second, third};
    register uint32_t r0 __asm__("r0") = call;
    register const void *r1 __asm__("r1") = call == EXIT ? (void *)0x20026 : arguments;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

static __attribute__((noinline)) void run(void)
{
    const uint32_t in = host(OPEN, (uint32_t)"in", (void *)READING, 2);
    const uint32_t out = host(OPEN, (uint32_t)"out", (void *)WRITING, 3);
    struct { PREFIX_measurement measurement; PREFIX_request request; } given;
    struct { float ticks, stack; PREFIX_command command; } found;
    PREFIX_state state;
    volatile uint32_t *top;
    __asm__ volatile("mov %0, sp" : "=r"(top));

    uint32_t before = CLOCK;
    const int sky_wrong = neurosat_sky_self_test();
    const uint32_t sky_ticks = (before - CLOCK) & 0xffffff;
    const uint32_t structs = sizeof state + sizeof given + sizeof found.command;
    const float first[] = {sky_wrong || PREFIX_self_test(), sky_ticks, structs};
    host(WRITE, out, first, sizeof first);

    PREFIX_init(&state);
    for (int n = 1; n <= PAINTED; n++) top[-n] = 0xdeadbeef;
    while (!host(READ, in, &state.memory, sizeof state.memory) && !host(READ, in, &given, sizeof given)) {
        before = CLOCK;
        PREFIX_update(&state, &given.measurement, &given.request, &found.command);
        found.ticks = (before - CLOCK) & 0xffffff;
        uint32_t depth = PAINTED;
        while (top[-depth] == 0xdeadbeef) depth--;
        found.stack = 4 * depth;
        host(WRITE, out, &found, sizeof found);
    }
}

void reset(void)
{
    REGISTER(0xe000ed88) = 0xf << 20; /* the floating-point unit */
    REGISTER(0xe000e014) = 0xffffff, REGISTER(0xe000e010) = 5; /* the clock */
    run();
    host(EXIT, 0, 0, 0);
}

__attribute__((section(".vectors"), used))
static const struct { uint32_t stack; void (*start)(void); } vectors = {STACK, reset};
"""


class Case(NamedTuple):
    scenario: Scenario
    limits: str


def rates() -> Case:
    """A rigid body with four wheels, through a failed wheel and a setpoint out of reach."""
    setpoints = [{"time": 1, "rate": [0.04, -0.02, 0.03]}, {"time": 20, "rate": [0, 3, 0]}, {"time": 35}]
    faults = [{"time": 10, "kind": "dead", "wheel": 1}, {"time": 40, "kind": "gyro_dropout", "duration": 1}]
    scenario = load_scenario("steps").replace(setpoints=setpoints, faults=faults, duration=50)
    return Case(scenario, "160 kB, 16 kB and 200,000")


def mission() -> Case:
    """Four wheels, two modes, six sun sensors, a tracker, coils and two cones: detumbling, and then slews."""
    sensors = load_satellite("3u-sun")
    satellite = load_satellite("6u-wings").replace(
        sun_sensors=sensors.sun_sensors,
        magnetometer=sensors.magnetometer,
        magnetorquers=sensors.magnetorquers,
        star_tracker={"noise": "20 arcsec", "axis": [0, 1, 0], "sun_exclusion": "40 deg", "earth_exclusion": "25 deg"},
        keep_out=[
            {"name": "camera", "axis": [0, 0, 1], "body": "sun", "angle": "35 deg"},
            {"name": "radiator", "axis": [0, -1, 0], "body": "sun", "angle": "20 deg"},
        ],
        max_rate="4 deg/s",
    )
    places = [
        "nadir",
        {"right_ascension": "150 deg", "declination": 0.4},
        {"right_ascension": "30 deg", "declination": 0.4},
    ]
    setpoints = [{"time": 5 + 45 * n, "point": {"axis": [0, 0, 1], "at": at}} for n, at in enumerate(places)]
    scenario = load_scenario("imaging", satellite).replace(
        setpoints=[{"time": 0, "detumble": True}, *setpoints], duration=140, requirements=()
    )
    return Case(scenario, "256 kB, 32 kB and 400,000")


def run_on_the_board(folder: Path, prefix: str, flown: Flown) -> np.ndarray:
    """All the numbers that it writes."""
    (folder / "board.c").write_text(BOARD.replace("PREFIX", prefix))
    np.hstack([flown.memory_rows, flown.input_rows]).astype("<f4").tofile(folder / "in")
    linking = ["-nostartfiles", "--specs=nano.specs", "-Wl,--section-start=.vectors=0,--entry=reset"]
    sources = ["board.c", "neurosat.o", "neurosat_self_test.c"]
    subprocess.run([COMPILER, *FLAGS.split(), *linking, *sources, "-lm", "-o", "board"], cwd=folder, check=True)
    subprocess.run(EMULATOR.split(), cwd=folder, timeout=600, check=True, input=b"", capture_output=True)
    return np.fromfile(folder / "out", "<f4")


def measure(name: str, case: Case) -> None:
    satellite, period, points = case.scenario.satellite, case.scenario.period, case.scenario.points
    prefix, system = POINTING if points else RATE, load_supervised("neural", satellite, period, "neural")
    flown = fly(system.pointing([PointingParameters.of(satellite, period)]) if points else system, case.scenario)
    with compiled(flight_code(satellite, name, period, "neural", "neural", page=False)) as folder:
        flash, _ = footprint(folder, prefix)
        (failed, sky_ticks, structs), rows = np.split(run_on_the_board(folder, prefix, flown), [3])
    ticks, stack, commands = np.split(rows.reshape(len(flown.input_rows), -1), [1, 2], axis=1)
    instructions = INSTRUCTIONS_A_TICK * (ticks + points * sky_ticks)
    misses = np.abs(commands - flown.command_rows)[:, : len(satellite.wheels)] / satellite.per_wheel("max_torque")
    print(f"{name}: self-test {'FAILED' if failed else 'passed'}; the limits are {case.limits}")
    print(f"  flash {flash / 1000:.1f} kB; RAM {(structs + stack.max()) / 1000:.1f} kB")
    print(f"  instructions a step: median {np.median(instructions):,.0f}, most {instructions.max():,.0f}")
    print(f"  of which the sky and a target: {points * INSTRUCTIONS_A_TICK * sky_ticks:,.0f}")
    print(f"  torques differ from Python's by at most {misses.max():.2%} of their limit, over {len(misses):,} steps")


def main() -> None:
    cases = {"rates": rates, "mission": mission}
    for name in sys.argv[1:] or cases:
        measure(name, cases[name]())


if __name__ == "__main__":
    main()
