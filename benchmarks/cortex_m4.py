"""Flight code on an emulated Cortex-M4: flash, RAM, and instructions a step, while it runs its self-test.

apt install gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm
python benchmarks/cortex_m4.py [SATELLITE...]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from neurosat_ros import load_satellite
from neurosat_ros.flight_code.files import flight_code
from neurosat_ros.flight_code.footprint import COMPILER, FLAGS, footprint

# With -icount shift=0 an instruction takes a nanosecond, and the board's SysTick counts at 25 MHz.
INSTRUCTIONS_A_TICK = 40
PREFIXES = ["neurosat", "neurosat_pointing"]
BOARD = r"""#include <stdint.h>
#include "neurosat.h"
#define REGISTER(address) (*(volatile uint32_t *)(address))
enum { STACK = 0x20100000, PAINTED = 16384 };
static uint32_t most, deepest;

static void host(int call, const void *argument)
{
    register int r0 __asm__("r0") = call;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

static void say(uint32_t number)
{
    char text[12] = "           ";
    for (int i = 9; i == 9 || number; i--, number /= 10) text[i] = '0' + number % 10;
    host(4, text);
}

/* The linker sends the self-test's steps here. No step has more than ten arguments, and all are pointers. */
#define TIMED(name) \
int __real_##name(TEN); \
int __wrap_##name(TEN) { \
    volatile uint32_t *top; \
    __asm__ volatile("mov %0, sp" : "=r"(top)); \
    for (int n = 1; n <= PAINTED; n++) top[-n] = 0xdeadbeef; \
    const uint32_t before = REGISTER(0xe000e018); \
    const int commander = __real_##name(a, b, c, d, e, f, g, h, i, j); \
    const uint32_t ticks = (before - REGISTER(0xe000e018)) & 0xffffff; \
    uint32_t depth = PAINTED; \
    while (top[-depth] == 0xdeadbeef) depth--; \
    most = ticks > most ? ticks : most, deepest = depth > deepest ? depth : deepest; \
    return commander; \
}
#define TEN void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h, void *i, void *j
TIMED(neurosat_update)
TIMED(neurosat_pointing_update)

static void try(int (*test)(void), uint32_t state)
{
    most = deepest = 0;
    say(test()), say(most), say(state), say(4 * deepest);
}

void reset(void)
{
    REGISTER(0xe000ed88) = 0xf << 20; /* the floating-point unit */
    REGISTER(0xe000e014) = 0xffffff, REGISTER(0xe000e010) = 5;
    try(neurosat_self_test, sizeof(neurosat_state));
    try(neurosat_pointing_self_test, sizeof(neurosat_pointing_state));
    host(0x18, (void *)0x20026);
}

__attribute__((section(".vectors"), used))
static const struct { uint32_t stack; void (*start)(void); } vectors = {STACK, reset};
"""


def run_on_the_board(files: dict[str, str]) -> list[int]:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in (files | {"board.c": BOARD}).items():
            Path(folder, name).write_text(text)
        linking = ["-nostartfiles", "--specs=nano.specs", "-Wl,--section-start=.vectors=0,--entry=reset"]
        linking += [f"-Wl,--wrap={prefix}_update" for prefix in PREFIXES]
        sources = ["board.c", "neurosat.c", "neurosat_self_test.c"]
        subprocess.run([COMPILER, *FLAGS.split(), *linking, *sources, "-lm", "-o", "board"], cwd=folder, check=True)
        emulator = "qemu-system-arm -M mps2-an386 -nographic -nic none -semihosting -icount shift=0 -kernel board"
        done = subprocess.run(
            emulator.split(),
            cwd=folder,
            capture_output=True,
            text=True,
            timeout=120,
            check=True,
            stdin=subprocess.DEVNULL,
        )
    return [int(word) for word in done.stderr.splitlines()[-1].split()]


def main() -> None:
    for name in sys.argv[1:] or ["6u", "3u-coils"]:
        files = flight_code(load_satellite(name), name, 0.1, "neural", "neural", page=False)
        sizes, numbers = footprint(files, PREFIXES), run_on_the_board(files)
        for n, prefix in enumerate(PREFIXES):
            wrong, ticks, state, stack = numbers[4 * n : 4 * n + 4]
            print(
                f"{name}, {prefix}_step: self-test {f'FAILED at sample {wrong}' if wrong else 'passed'}; "
                f"flash {sizes[prefix][0] / 1000:.1f} kB; RAM {(state + stack) / 1000:.1f} kB, of which stack "
                f"{stack / 1000:.1f}; at most {ticks * INSTRUCTIONS_A_TICK:,} instructions a step"
            )


if __name__ == "__main__":
    main()
