"""Tell the user of a long compilation, which a small computer may need at its first start."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

ON_A_TERMINAL, IN_A_LOG = 1.0, 4.0  # s of the processor's time, after which it is worth a line
CHECK_PERIOD = 0.2  # s
MESSAGE = "Compiling for this processor. The result is kept, so later starts are quick."


@contextmanager
def saying_if_slow() -> Iterator[None]:
    done = threading.Event()
    due = time.process_time() + (ON_A_TERMINAL if sys.stderr and sys.stderr.isatty() else IN_A_LOG)

    def watch() -> None:
        while not done.wait(CHECK_PERIOD):
            if time.process_time() > due:
                print(MESSAGE, file=sys.stderr, flush=True)
                return

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()
