"""A graph as LLVM's text: a loop over time, for several members of the batch at once, one in each lane of a vector.

    run:    for each group of members
                copy their constants and their state into the frame
                begin:  compute what depends on constants alone
                for each time
                    copy their inputs in
                    step:   from the state and the inputs, to the next state and the outputs
                    copy their outputs out
                copy their state out

`llvm/plan.py` decides what `begin` and `step` do in which order, and `llvm/body.py` writes that down.
"""

from collections.abc import Sequence
from typing import NamedTuple

from neurosat_ros.compiler.graph import ELEMENTARY, Graph
from neurosat_ros.compiler.llvm.body import BodyWriter
from neurosat_ros.compiler.llvm.kernels import Kernels, Processor
from neurosat_ros.compiler.llvm.packing import Slot
from neurosat_ros.compiler.llvm.plan import NEXT_STATE, SHARED, STATE, Frame, Plan
from neurosat_ros.compiler.llvm.text import BYTE, DOUBLE, INDEX, POINTER, Function, Type, Value

WIDEST = 8  # numbers in a vector, on any processor. So many may be read past the end of the shared numbers
# Only with a frame pointer does LLVM align the vectors that it keeps on the stack, so that each lies in one cache line.
_ATTRIBUTES = 'attributes #0 = {nounwind "frame-pointer"="all" "min-legal-vector-width"="512"}'


class Arguments(NamedTuple):
    """`run` takes the address of these, as 64-bit integers. The first six are addresses."""

    shared: int
    own: int  # (batch, size)
    state: int  # (batch, size)
    inputs: int  # (steps, batch, size)
    outputs: int  # (steps, batch, size)
    frame: int  # a multiple of the widest vector's bytes
    batch: int
    steps: int
    input_step: int  # bytes from one time to the next
    output_step: int


class Signature(NamedTuple):
    """The nodes of a step's arguments and results."""

    shared: Sequence[int]
    own: Sequence[int]
    state: Sequence[int]
    inputs: Sequence[int]
    next_state: Sequence[int]
    outputs: Sequence[int]


def _in_a_row(nodes: Sequence[int], start: Slot) -> dict[int, Slot]:
    return {node: start.plus(n) for n, node in enumerate(nodes)}


def _unchanging(graph: Graph, signature: Signature) -> set[int]:
    """The computed numbers that are the same at every time. Flags are left out, as the frame holds none."""
    given = {*graph.values, *signature.shared, *signature.own}
    known = set(given)
    for node, (operation, operands, _) in enumerate(graph.nodes):
        if operation in ELEMENTARY and known.issuperset(operands):
            known.add(node)
    return {node for node in known - given if not graph.is_flag(node)}


class Module:
    """`text` defines `run`, which needs a frame of `frame_size` numbers. `lanes` is 1, or the processor's width."""

    def __init__(self, graph: Graph, signature: Signature, processor: Processor, lanes: int) -> None:
        self._graph = graph
        self._signature = signature
        self._lanes = lanes
        self._kernels = Kernels(processor, lanes)
        self._frame = frame = Frame(processor.width // lanes)
        self._own = frame.reserve(len(signature.own))
        self._inputs = frame.reserve(len(signature.inputs))
        self._outputs = frame.reserve(len(signature.outputs))

        # The first numbers of the state may be kept as they are, as a gradient is that `outer` adds to. The rest have
        # two places, which take turns as the state and the next state.
        pairs = enumerate(zip(signature.state, signature.next_state, strict=True))
        self._kept = next((n for n, (now, following) in pairs if now != following), len(signature.state))
        padding = -self._kept % frame.slots_in_a_vector
        self._state = frame.reserve(padding + len(signature.state)).plus(padding)
        self._spare_state = frame.reserve(len(signature.state) - self._kept)

        functions = [*self._begin_and_step(), self._run().text()]
        pool = "".join(f"\\{byte:02x}" for byte in b"".join([*graph.pool, bytes(8 * WIDEST)]))
        constants = f'@pool = private constant [{len(pool) // 3} x i8] c"{pool}", align 64'
        self.text = "\n".join([constants, *self._kernels.definitions.values(), *functions, _ATTRIBUTES])
        self.frame_size = frame.size * lanes + WIDEST

    def _begin_and_step(self) -> list[str]:
        graph, signature, kept = self._graph, self._signature, self._kept
        effects = [node for node in graph.order if graph.nodes[node].operation == "outer"]
        results = {Slot(NEXT_STATE, 0): signature.next_state[kept:], self._outputs: signature.outputs}
        unchanging = _unchanging(graph, signature)
        users = graph.users([*signature.next_state, *signature.outputs, *effects], known=unchanging)
        hoisted = sorted(unchanging.intersection(users))
        hoisted_start = self._frame.reserve(len(hoisted))

        slots = _in_a_row(signature.shared, Slot(SHARED, 0)) | _in_a_row(signature.own, self._own)
        hoisted_users = graph.users(hoisted)
        begin = Plan(graph, self._frame, slots, hoisted_users, sorted(hoisted_users), {hoisted_start: hoisted})

        slots |= _in_a_row(hoisted, hoisted_start) | _in_a_row(signature.inputs, self._inputs)
        slots |= _in_a_row(signature.state[:kept], self._state) | _in_a_row(signature.state[kept:], Slot(STATE, 0))
        step = Plan(graph, self._frame, slots, users, graph.order, results)
        return [
            BodyWriter(name, graph, plan, self._frame, self._kernels, self._lanes, self._state).code.text("noalias")
            for name, plan in (("begin", begin), ("step", step))
        ]

    def _run(self) -> Function:
        code, signature = Function("run", [POINTER], exported=True), self._signature
        given = {
            name: code.load(POINTER if n < 6 else INDEX, code.offset(code.arguments[0], INDEX, n))
            for n, name in enumerate(Arguments._fields)
        }
        last_member = code.binary("sub", given["batch"], 1)

        def address(slot: Slot) -> Value:
            return code.offset(given["frame"], Type("double", self._lanes), slot.offset)

        def move(rows: Value, slot: Slot, nodes: Sequence[int], inwards: bool) -> None:
            """Between the group's rows and the frame. Spare lanes repeat the last member."""
            copy = self._kernels.into_lane if inwards else self._kernels.out_of_lane
            for lane, member in enumerate(members):
                copy(code, code.offset(rows, DOUBLE, member, len(nodes)), address(slot), lane, len(nodes))

        def at_time(rows: str, step: str) -> Value:
            return code.offset(given[rows], BYTE, code.binary("mul", time, given[step]))

        changing, spare = address(self._state.plus(self._kept)), address(self._spare_state)
        with code.counting(given["batch"], step=self._lanes) as (first, _):
            members = [code.intrinsic("smin", code.binary("add", first, n), last_member) for n in range(self._lanes)]
            move(given["own"], self._own, signature.own, inwards=True)
            move(given["state"], self._state, signature.state, inwards=True)
            code.call("@begin", given["frame"], given["shared"], changing, spare)
            with code.counting(given["steps"], changing, spare) as (time, states):
                move(at_time("inputs", "input_step"), self._inputs, signature.inputs, inwards=True)
                code.call("@step", given["frame"], given["shared"], *states)
                move(at_time("outputs", "output_step"), self._outputs, signature.outputs, inwards=False)
                states.reverse()
            with code.when(code.compare("icmp ne", states[0], changing)):
                code.copy(changing, spare, (len(signature.state) - self._kept) * self._lanes)
            move(given["state"], self._state, signature.state, inwards=False)
        return code
