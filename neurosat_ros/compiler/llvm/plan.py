"""The order of a function's work, and where in memory its numbers lie.

Elementary operations work in registers. The others are calls of kernels and loops, whose operands and results lie in
the frame. Each number is stored as soon as it is known, so that it does not hold a register while it waits.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from neurosat_ros.compiler.graph import ELEMENTARY, OF_TWO, Body, Graph
from neurosat_ros.compiler.llvm.packing import Pack, Packer, Slot

FRAME, SHARED, STATE, NEXT_STATE = BASES = "frame", "shared", "state", "next_state"
DEEPEST_INLINED = 3  # packs; a longer chain leaves the processor nothing else to do while it waits


class Frame:
    """The working memory of the members that fly at once. Each of its slots holds one number for each of them."""

    def __init__(self, slots_in_a_vector: int) -> None:
        self.slots_in_a_vector = slots_in_a_vector
        self.size = 0

    def reserve(self, count: int) -> Slot:
        """Whole vectors, with room for one that overhangs the end."""
        start, vector = self.size, self.slots_in_a_vector
        self.size += (count + 2 * (vector - 1)) // vector * vector
        return Slot(FRAME, start)


@dataclass(eq=False)
class Store:
    """Of nodes side by side. It may spoil the rest of a vector's width."""

    to: Slot
    nodes: tuple[int, ...]
    as_vector: bool


@dataclass(eq=False)
class Call:
    """Of the kernel for a node."""

    node: int
    sources: list[Slot]
    results: Slot


class Copy(NamedTuple):
    source: Slot
    destination: Slot
    slots: int


@dataclass(eq=False)
class Repeat:
    """While a flag is set: do the tasks, and copy their results to where the next turn reads them."""

    first_flag: int
    next_flag: int
    tasks: list["Task"]
    copies: list[Copy]


Task = Pack | Store | Call | Repeat


class _Region:
    """The function's body, or a loop's."""

    def __init__(self, writable: set[int]) -> None:
        self.groups: list[list[Task]] = [[]]  # each is a task, and the stores that wait for it
        self.group_of: dict[int, int] = {}  # for each node that is computed here
        self.writable = writable  # nodes whose slots are filled anew each time that the region runs

    def add(self, task: Task, nodes: Iterable[int]) -> None:
        self.group_of.update(dict.fromkeys(nodes, len(self.groups)))
        self.groups.append([task])

    @property
    def tasks(self) -> list[Task]:
        return [task for group in self.groups for task in group]


class Plan:
    """`tasks` compute what `results` need of `nodes`, and store each list of results from its slot on.

    `slots` are those of the nodes that are known beforehand, and `users` is `Graph.users` of all that is needed.
    """

    def __init__(
        self,
        graph: Graph,
        frame: Frame,
        slots: dict[int, Slot],
        users: dict[int, list[int]],
        nodes: Sequence[int],
        results: dict[Slot, Sequence[int]],
    ) -> None:
        self.slots = dict(slots)
        self.packer = Packer(graph, self.slots, frame.slots_in_a_vector)
        self._graph = graph
        self._frame = frame
        self._users = users
        self._consumers: dict[Pack, dict[Task, _Region]] = defaultdict(dict)
        self._packs: dict[Pack, _Region] = {}
        self._results: dict[int, Sequence[Slot]] = {}  # of the nodes that have many

        statement_sizes = Counter(graph.statement_of.get(node) for node in users)
        alone = {
            node for node in users if node not in graph.statement_of or statement_sizes[graph.statement_of[node]] == 1
        }
        alone = {node for node in alone if graph.nodes[node].operation in ELEMENTARY}
        self._used_alone = {node for node, others in users.items() if alone.issuperset(others)}

        region = _Region({node for node, slot in slots.items() if slot.base == STATE})
        self._plan(region, nodes)
        for start, values in results.items():
            self._store(region, start, values)
        self.tasks = region.tasks
        self._choose_inlined()

    def _plan(self, region: _Region, nodes: Sequence[int]) -> None:
        graph = self._graph
        needed = [
            node for node in nodes if node in self._users and graph.nodes[node].operands and node not in self.slots
        ]
        for _, group in groupby(needed, lambda node: graph.statement_of.get(node, -node)):
            first, *_ = statement = list(group)
            if graph.nodes[first].operation not in ELEMENTARY:
                self._plan_block(region, first)
                continue
            if self._frame.slots_in_a_vector > 1:
                packs = self.packer.packs(statement, self._used_alone)
            else:
                packs = (self.packer.add((node,)) for node in statement)
            for pack in packs:
                region.add(pack, pack.nodes)
                self._packs[pack] = region
                self._consume(pack, region, (each for node in pack.nodes for each in graph.nodes[node].operands))

    def _plan_block(self, region: _Region, node: int) -> None:
        operation, operands, data = self._graph.nodes[node]
        if operation == "pick":
            self.slots[node] = self._results[operands[0]][data]
            region.group_of[node] = region.group_of[operands[0]]
            region.writable.add(node)
        elif operation == "loop":
            self._plan_loop(region, node, operands, data)
        else:
            parts, count = _operands_and_results(operation, operands, data)
            call = Call(node, [self._side_by_side(region, part) for part in parts], self._frame.reserve(count))
            self._results[node] = [call.results.plus(n) for n in range(count)]
            region.add(call, [node])

    def _plan_loop(self, region: _Region, node: int, operands: tuple[int, ...], body: Body) -> None:
        """A carried value stays in the slot of its first value, if it never changes or nothing else reads that."""
        flag, *firsts = operands
        changed = [n for n, carried in enumerate(body.carried) if body.results[n] != carried]
        homes = {n: self.slots[firsts[n]] for n in changed if self._may_overwrite(region, firsts[n])}
        unchanged = set(range(len(firsts))).difference(changed)
        homes |= {n: self.slots[firsts[n]] for n in sorted(unchanged) if firsts[n] in self.slots}
        homeless = [n for n in range(len(firsts)) if n not in homes]
        start = self._frame.reserve(len(homeless))
        homes |= {n: start.plus(place) for place, n in enumerate(homeless)}
        self._store(region, start, [firsts[n] for n in homeless])
        self._results[node] = [homes[n] for n in range(len(firsts))]
        self.slots.update(zip(body.carried, self._results[node], strict=True))

        inside = _Region(set())
        self._plan(inside, body.nodes)
        following = self._frame.reserve(len(changed))
        self._store(inside, following, [body.results[n] for n in changed])
        repeat = Repeat(flag, body.again, inside.tasks, list(_copies(following, [homes[n] for n in changed])))
        self._consume(repeat, region, [flag])
        self._consume(Store(following, (), False), inside, [body.again])
        region.add(repeat, [node])

    def _may_overwrite(self, region: _Region, node: int) -> bool:
        return node in region.writable and len(self._users[node]) == 1

    def _side_by_side(self, region: _Region, nodes: Sequence[int]) -> Slot:
        start = self.slots.get(nodes[0]) if nodes else None
        if start and start.base != SHARED and all(self.slots.get(x) == start.plus(n) for n, x in enumerate(nodes)):
            return start
        start = self._frame.reserve(len(nodes))
        self._store(region, start, nodes)
        return start

    def _store(self, region: _Region, start: Slot, nodes: Sequence[int]) -> None:
        width = self._frame.slots_in_a_vector
        for first in range(0, len(nodes), width):
            chunk = tuple(nodes[first : first + width])
            store = Store(start.plus(first), chunk, self.packer.is_worth_a_vector(chunk))
            ready = max((region.group_of[node] for node in chunk if node in region.group_of), default=-1)
            region.groups[ready].append(store)
            self._consume(store, region, chunk)

    def _consume(self, task: Task, region: _Region, nodes: Iterable[int]) -> None:
        for node in nodes:
            if place := self.packer.places.get(node):
                self._consumers[place[0]][task] = region

    def _choose_inlined(self) -> None:
        """Those with one consumer in their own region, up to a depth."""
        depths: dict[Any, int] = defaultdict(int)
        for pack, region in self._packs.items():
            (consumer, its_region), *others = self._consumers[pack].items()
            pack.inlined = not others and its_region is region and depths[pack] < DEEPEST_INLINED
            if pack.inlined:
                depths[consumer] = max(depths[consumer], depths[pack] + 1)


def _operands_and_results(operation: str, operands: tuple[int, ...], data: Any) -> tuple[list[tuple[int, ...]], int]:
    """Each of a kernel's arguments, and how many results it has."""
    if operation == "map":
        count = len(operands) // (2 if data in OF_TWO else 1)
        return [operands[first : first + count] for first in range(0, len(operands), count)], count
    if operation == "dense":
        return [operands], len(operands) // data.rows * data.columns
    if operation == "outer":
        left = len(operands) // (data.rows + data.columns) * data.rows
        return [operands[:left], operands[left:]], 0
    return [operands], data[1] if operation == "python" else data


def _copies(source: Slot, destinations: Sequence[Slot]) -> Iterator[Copy]:
    """One for each run of destinations that lie side by side."""
    for _, run in groupby(enumerate(destinations), lambda pair: pair[1].plus(-pair[0])):
        (first, destination), *rest = run
        yield Copy(source.plus(first), destination, 1 + len(rest))
