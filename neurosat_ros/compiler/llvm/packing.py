"""Which numbers of a lone member are computed together, as one vector.

A batch fills a vector's lanes with its members. A lone member fills them with the like nodes that one operation on an
array made, wherever that takes fewer instructions. Each number gets the same bits either way.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from neurosat_ros.compiler.graph import Graph

# Costs, in instructions. They were tuned on the flight of a day.
SCALAR = 1.3  # an operation on one number, with its share of loads and stores
PERMUTE = 1.3  # moving numbers to other lanes, or one number into or out of a vector
FLAG_FACTOR = 2.0  # flags have registers of their own, in which they cannot change lanes


class Slot(NamedTuple):
    """A place in memory."""

    base: str  # the name of a pointer
    offset: int

    def plus(self, count: int) -> "Slot":
        return Slot(self.base, self.offset + count)


@dataclass(eq=False)
class Pack:
    """Like nodes, one in each lane. An `inlined` pack is computed where it is used, to stay in a register."""

    nodes: tuple[int, ...]
    inlined: bool = False


class Part(NamedTuple):
    """Some lanes of a vector that is being put together."""

    origin: Pack | Slot | int | None  # a pack, a vector in memory, a single node, or constants
    lanes: dict[int, int]  # for each lane, its place in the origin; or its node, for constants

    @property
    def in_place(self) -> bool:
        return self.origin is None or (
            not isinstance(self.origin, int) and all(lane == place for lane, place in self.lanes.items())
        )


def vector_size(count: int) -> int:
    """The next power of two."""
    return 1 << (count - 1).bit_length()


class Packer:
    """`slots` are those of the nodes that lie in memory. `places` has the pack and the lane of each of the others."""

    def __init__(self, graph: Graph, slots: Mapping[int, Slot], width: int) -> None:
        self.places: dict[int, tuple[Pack, int]] = {}
        self._graph = graph
        self._slots = slots
        self._width = width
        self._at_hand: set[tuple[int, ...]] = set()  # vectors that were put together, and numbers that were taken out

    def packs(self, nodes: Sequence[int], used_alone: set[int]) -> Iterator[Pack]:
        """For the nodes of one operation on an array, in an order in which they can be computed."""
        levels: dict[int, int] = {}
        alike: dict[tuple[int, str], list[int]] = defaultdict(list)
        for node in nodes:
            operation, operands, _ = self._graph.nodes[node]
            levels[node] = 1 + max(levels.get(operand, 0) for operand in operands)
            alike[levels[node], operation].append(node)
        for _, group in sorted(alike.items()):
            for first in range(0, len(group), self._width):
                chunk = tuple(group[first : first + self._width])
                together = len(chunk) > 1 and self._decide(chunk, used_alone)
                yield from map(self.add, [chunk] if together else [(node,) for node in chunk])

    def add(self, nodes: tuple[int, ...]) -> Pack:
        pack = Pack(nodes)
        for lane, node in enumerate(nodes):
            self.places[node] = pack, lane
        return pack

    def _is_in_a_vector(self, node: int) -> bool:
        return node in self.places and len(self.places[node][0].nodes) > 1

    def _decide(self, nodes: tuple[int, ...], used_alone: set[int]) -> bool:
        """Whether these are cheaper as a vector."""
        columns = list(zip(*(self._graph.nodes[node].operands for node in nodes), strict=True))
        taken_out = {(node,) for column in columns for node in column if self._is_in_a_vector(node)} - self._at_hand
        apart = SCALAR * len(nodes) + PERMUTE * len(taken_out)
        together = SCALAR + sum(map(self.cost, columns)) + PERMUTE * len(used_alone.intersection(nodes[1:]))
        self._at_hand.update(columns if together <= apart else taken_out)
        return together <= apart

    def is_worth_a_vector(self, nodes: tuple[int, ...]) -> bool:
        """Whether numbers that are stored side by side are better stored at once."""
        return len(nodes) > 1 and self.cost(nodes) <= len(nodes) + PERMUTE * sum(map(self._is_in_a_vector, nodes))

    def cost(self, nodes: tuple[int, ...]) -> float:
        """Of putting these together as a vector."""
        if nodes in self._at_hand:
            return 0.0
        parts = self.parts(nodes)
        moves = sum(PERMUTE for part in parts if not part.in_place)
        blends = max(0, sum(part.in_place for part in parts) - 1)
        return (moves + blends) * (FLAG_FACTOR if self._graph.is_flag(nodes[0]) else 1)

    def parts(self, nodes: Sequence[int]) -> list[Part]:
        by_origin: dict[Pack | int | None, dict[int, int]] = defaultdict(dict)
        in_memory: list[tuple[Slot, int]] = []
        for lane, node in enumerate(nodes):
            if node in self._graph.values:
                by_origin[None][lane] = node
            elif node in self._slots:
                in_memory.append((self._slots[node], lane))
            elif self._is_in_a_vector(node):
                pack, place = self.places[node]
                by_origin[pack][lane] = place
            else:
                by_origin[node][lane] = 0
        return [*self._loads(in_memory, nodes), *(Part(*pair) for pair in by_origin.items())]

    def _loads(self, in_memory: list[tuple[Slot, int]], nodes: Sequence[int]) -> Iterator[Part]:
        """As few vectors from memory as hold these slots."""
        remaining = sorted(in_memory)
        while remaining:
            start, first_lane = remaining[0]
            near = [(slot, lane) for slot, lane in remaining if slot < start.plus(self._width)]
            del remaining[: len(near)]
            if near[-1][0] == start:
                yield Part(nodes[first_lane], {lane: 0 for _, lane in near})
                continue
            if all(slot.offset - lane == start.offset - first_lane >= 0 for slot, lane in near):
                start = start.plus(-first_lane)
            yield Part(start, {lane: slot.offset - start.offset for slot, lane in near})
