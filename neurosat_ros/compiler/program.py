"""From a step function to its machine code, by way of two caches on disk. Neither can go stale.

    fingerprint of the step's code and data  ->  what its trace gave  ->  machine code, by a hash of the LLVM text

The first spares the tracing. After an edit that changes nothing in the trace, the second still spares the compiling.
"""

import gc
import pickle
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, NamedTuple

from neurosat_ros.arrays import tree_map
from neurosat_ros.compiler import machine
from neurosat_ros.compiler.fingerprint import PACKAGE, Fingerprint
from neurosat_ros.compiler.graph import Graph
from neurosat_ros.compiler.layout import Layout
from neurosat_ros.compiler.llvm.kernels import Processor
from neurosat_ros.compiler.llvm_ir import Module, Signature
from neurosat_ros.compiler.notice import saying_if_slow
from neurosat_ros.compiler.python_call import Callback
from neurosat_ros.compiler.tracer import Traced, flatten, lift

Step = Callable[..., tuple[Any, Any]]


class Translation(NamedTuple):
    text: str  # LLVM's
    frame: int  # numbers of working memory
    outputs: Layout
    digest: str | None  # see `Graph.digest`
    callbacks: Sequence[Callback]


class Program(NamedTuple):
    code: Any
    frame: int
    outputs: Layout
    digest: str | None
    callbacks: Sequence[Callback] = ()


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Tracing makes many small objects and no garbage, and looking for some would add half to its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def translate(
    step: Step,
    fixed: tuple[Hashable, ...],
    layouts: tuple[Layout, ...],
    batched: bool,
    unrolled: bool,
    processor: Processor,
) -> Translation:
    """`layouts` are those of the shared numbers, a member's own, its state and its inputs."""
    graph = Graph(unrolled)
    homes = "shared", "own", "own", "own"
    nodes = [[graph.add(home, (), n) for n in range(each.size)] for home, each in zip(homes, layouts, strict=True)]
    shared, own, state, inputs = (each.values(Traced(graph, row)) for each, row in zip(layouts, nodes, strict=True))
    following, outputs = step(*fixed, shared, own, state, inputs)
    signature = Signature._make([*nodes, flatten(graph, following, like=state), flatten(graph, outputs)])
    in_lanes = batched and not graph.callbacks  # Python must not be called for a lane whose numbers mean nothing
    module = Module(graph, signature, processor, processor.width if in_lanes else 1)
    output_layout = Layout(tree_map(lambda leaf: Traced(graph, lift(graph, leaf)), outputs))
    digest = graph.digest([*signature.next_state, *signature.outputs])
    return Translation(module.text, module.frame_size, output_layout, digest, graph.callbacks)


def _trace_key(arguments: tuple[Any, ...]) -> str | None:
    """None where a user's code takes part, as that may read files or anything else that a fingerprint cannot see."""
    fingerprint = Fingerprint((translate, arguments, machine.TARGET))
    return f"{fingerprint.digest}.trace" if fingerprint.complete and fingerprint.packages == {PACKAGE} else None


def _stored_program(trace_key: str) -> Program | None:
    if not (record := machine.read_cache(trace_key)):
        return None
    code_key, *details = pickle.loads(record)
    code = machine.read_cache(code_key)
    return Program(machine.load(code), *details) if code else None


@lru_cache(maxsize=64)
@_without_collecting()
def compile_step(
    step: Step, fixed: tuple[Hashable, ...], layouts: tuple[Layout, ...], batched: bool, unrolled: bool
) -> Program:
    arguments = step, fixed, layouts, batched, unrolled, machine.PROCESSOR
    trace_key = _trace_key(arguments)
    if trace_key and (program := _stored_program(trace_key)):
        return program
    text, frame, outputs, digest, callbacks = translate(*arguments)
    code_key = machine.key_of(text)
    if not (code := machine.read_cache(code_key)):
        with saying_if_slow():
            code = machine.assemble(text)
        machine.write_cache(code_key, code)
    if trace_key and not callbacks:
        with suppress(pickle.PicklingError, AttributeError):  # the outputs may be of a class that has no public name
            machine.write_cache(trace_key, pickle.dumps((code_key, frame, outputs, digest)))
    return Program(machine.load(code), frame, outputs, digest, callbacks)
