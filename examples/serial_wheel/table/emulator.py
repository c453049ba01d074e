"""The `table` preset with table.ino on its board, behind a pseudo-terminal, to try driver.py without hardware.

python emulator.py /tmp/table
"""

import math
import os
import random
import signal
import sys
import time
import tty
from contextlib import suppress
from pathlib import Path

INERTIA, DRAG, GYRO_NOISE = 0.008, 2e-5, math.radians(0.03)  # SI
ROTOR, STALL_TORQUE, NO_LOAD_SPEED, DEAD_BAND, DRY, VISCOUS = 1e-4, 0.04, 4000 * math.pi / 30, 0.05, 3e-4, 1e-6
COUNTS_PER_TURN, TIMEOUT, STEP = 100, 0.3, 1e-3


class Table:
    time = rate = speed = angle = duty = commanded = 0.0

    def run_until(self, end: float) -> None:
        while (step := min(STEP, end - self.time)) > 0:
            voltage = math.copysign((abs(self.duty) - DEAD_BAND) / (1 - DEAD_BAND), self.duty)
            driven = abs(self.duty) > DEAD_BAND and self.time < self.commanded + TIMEOUT
            torque = driven * STALL_TORQUE * (voltage - self.speed / NO_LOAD_SPEED) - VISCOUS * self.speed
            torque -= max(-DRY, min(torque + ROTOR * self.speed / STEP, DRY))  # dry friction holds a stopped wheel
            turning = -(torque + DRAG * self.rate) / (INERTIA - ROTOR)
            self.rate, self.speed = self.rate + turning * step, self.speed + (torque / ROTOR - turning) * step
            self.angle, self.time = self.angle + self.speed * step, self.time + step

    def answer(self) -> str:
        count = math.floor(self.angle / (2 * math.pi) * COUNTS_PER_TURN)
        return f"S {round(self.time * 1e6) % 2**32} {count} {random.gauss(self.rate, GYRO_NOISE):.5f}\r\n"


def main(link: Path) -> None:
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    link.symlink_to(os.ttyname(theirs))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    table, began = Table(), time.monotonic()
    try:
        with suppress(KeyboardInterrupt), os.fdopen(ours, "rb") as commands:
            for line in commands:
                table.run_until(time.monotonic() - began)
                with suppress(ValueError):
                    table.duty, table.commanded = round(255 * float(line.removeprefix(b"D "))) / 255, table.time
                    os.write(ours, table.answer().encode())
    finally:
        link.unlink()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
