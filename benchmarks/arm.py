"""Compiling for a Cortex-A76, as in a Raspberry Pi 5, beside compiling for x86; and flying on an emulated one.

python benchmarks/arm.py [COMMAND...]

Both are compiled on this computer, so the ratio is that of the work and not of the two processors. COMMAND starts a
Python for ARM that has the package's libraries, such as `qemu-aarch64 -cpu cortex-a76 -L SYSROOT PYTHON`. With it, a
flight and a batch are flown there and here, and compared.
"""

import io
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

import llvmlite.binding as llvm
import numpy as np

from neurosat_ros import load_scenario
from neurosat_ros.compiler import machine, program
from neurosat_ros.control.models.loading import load_supervised
from neurosat_ros.simulation.record import Record
from neurosat_ros.simulation.rollout import Rollout

TARGETS = {
    "x86 with AVX2": (machine.AVX2, "x86_64-unknown-linux-gnu", "skylake"),
    "x86 with AVX-512": (machine.AVX512, "x86_64-unknown-linux-gnu", "znver4"),
    "Cortex-A76": (machine.NEON, "aarch64-unknown-linux-gnu", "cortex-a76"),
}
EPISODES = {"a flight": 1, "a batch": 5}
SAMPLES = 200


def body_rate(record: Record) -> np.ndarray:
    return record.truth.rate


def fly(episodes: int) -> np.ndarray:
    """The preset `faults` under the network and its fallback, with a seed for each episode."""
    plan = load_scenario("faults")
    system = load_supervised("neural", plan.satellite, plan.period, "neural")
    return Rollout(system, [plan.replace(seed=seed) for seed in range(episodes)], body_rate).fly(SAMPLES)


def compare_compiling(name: str, episodes: int) -> None:
    with patch.object(program, "translate", wraps=program.translate) as translate:
        fly(episodes)  # a script's own function is traced in every process
    *step, _ = translate.call_args.args
    seconds = {}
    for target, (processor, triple, cpu) in TARGETS.items():
        text = program.translate(*step, processor).text
        began = time.process_time()
        machine.assemble(text, machine.target_machine(triple, cpu=cpu))
        seconds[target] = time.process_time() - began
    *x86, arm = seconds.values()
    times = ", ".join(f"{target} {took:.1f} s" for target, took in seconds.items())
    print(f"Compiling {name}: {times}. ARM over the faster x86: {arm / min(x86):.1f}")


def compare_flights(command: list[str]) -> None:
    done = subprocess.run([*command, str(Path(__file__).resolve()), "--fly"], stdout=subprocess.PIPE, check=True)
    theirs = np.load(io.BytesIO(done.stdout))
    for name, episodes in EPISODES.items():
        ours = fly(episodes)
        difference = np.abs(theirs[name] - ours).max()
        print(
            f"On {theirs['processor']}, {name}: rates up to {np.abs(ours).max():.2g} rad/s differ by {difference:.1g}"
        )
    same = (theirs["a flight"][:, 0] == theirs["a batch"][:, 0]).all()
    print(f"There, a member {'has' if same else 'DOES NOT HAVE'} the same bits alone as in the batch.")


def main() -> None:
    if sys.argv[1:] == ["--fly"]:
        flights = {name: fly(episodes) for name, episodes in EPISODES.items()}
        np.savez(result := io.BytesIO(), processor=llvm.get_process_triple(), **flights)
        sys.stdout.buffer.write(result.getvalue())
        return
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    for name, episodes in EPISODES.items():
        compare_compiling(name, episodes)
    if sys.argv[1:]:
        compare_flights(sys.argv[1:])


if __name__ == "__main__":
    main()
