"""A wheel of the 6u preset behind a pseudo-terminal, to try driver.py without hardware.

    python emulator.py /tmp/wheel

Like many real wheels, it holds its last command for ever.
"""

import os
import random
import signal
import sys
import time
import tty
from contextlib import suppress
from pathlib import Path

INERTIA, MAX_TORQUE, MAX_SPEED, FRICTION, NOISE = 8e-5, 0.007, 628.0, 2e-7, 0.1  # SI


def main(link: Path) -> None:
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    link.symlink_to(os.ttyname(theirs))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    speed, torque, then = 0.0, 0.0, time.monotonic()
    try:
        with suppress(KeyboardInterrupt), os.fdopen(ours, "rb") as commands:
            for line in commands:
                now = time.monotonic()
                speed += (torque - FRICTION * speed) / INERTIA * (now - then)
                speed, then = max(-MAX_SPEED, min(speed, MAX_SPEED)), now
                with suppress(ValueError):
                    torque = max(-MAX_TORQUE, min(float(line.removeprefix(b"T ")), MAX_TORQUE))
                os.write(ours, f"S {random.gauss(speed, NOISE):.3f}\n".encode())
    finally:
        link.unlink()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
