"""A plan as LLVM's text."""

from collections.abc import Sequence

from neurosat_ros.compiler.graph import Graph
from neurosat_ros.compiler.llvm.kernels import Kernels
from neurosat_ros.compiler.llvm.packing import Pack, Part, Slot, vector_size
from neurosat_ros.compiler.llvm.plan import BASES, SHARED, Call, Frame, Plan, Repeat, Store, Task
from neurosat_ros.compiler.llvm.text import DOUBLE, INDEX, POINTER, Function, Type, Value, literal

POOL = Value(POINTER, "@pool")
_ARITHMETIC = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv", "and": "and", "or": "or"}
_COMPARISONS = {"lt": "fcmp olt", "le": "fcmp ole", "eq": "fcmp oeq"}


class BodyWriter:
    """`code` is the function, whose arguments are the pointers `BASES`. `gradient` is where `outer` adds."""

    def __init__(
        self, name: str, graph: Graph, plan: Plan, frame: Frame, kernels: Kernels, lanes: int, gradient: Slot
    ) -> None:
        self.code = Function(name, [POINTER] * len(BASES))
        self._graph = graph
        self._plan = plan
        self._frame = frame
        self._kernels = kernels
        self._lanes = lanes
        self._gradient = gradient
        self._slot_type = Type("double", lanes)
        self._bases = dict(zip(BASES, self.code.arguments, strict=True))
        self._computed: dict[Pack, Value] = {}
        self._gathered: dict[tuple[int, ...], Value] = {}  # see `_gather`
        self._write(plan.tasks)

    def _write(self, tasks: Sequence[Task]) -> None:
        for task in tasks:
            if isinstance(task, Store):
                self._store(task)
            elif isinstance(task, Call):
                self._call(task)
            elif isinstance(task, Repeat):
                self._repeat(task)
            elif not task.inlined:
                self._pack(task)
            self.code.end_a_long_block()

    def _address(self, slot: Slot) -> Value:
        return self.code.offset(self._bases[slot.base], DOUBLE if slot.base == SHARED else self._slot_type, slot.offset)

    def _element(self, node: int) -> str:
        return "i1" if self._graph.is_flag(node) else "double"

    def _single(self, node: int) -> Value:
        """One node's value, in each member's lane."""
        if node in self._graph.values:
            return Type(self._element(node), self._lanes).constant(self._graph.values[node])
        if slot := self._plan.slots.get(node):
            if slot.base == SHARED:
                return self.code.splat(self.code.load(DOUBLE, self._address(slot)), self._lanes)
            return self.code.load(self._slot_type, self._address(slot))
        pack, lane = self._plan.packer.places[node]
        if len(pack.nodes) == 1:
            return self._pack(pack)
        if (node,) not in self._gathered:
            self._gathered[node,] = self.code.extract(self._pack(pack), lane)
        return self._gathered[node,]

    def _gather(self, nodes: tuple[int, ...]) -> Value:
        """A lone member's nodes as one vector. Unless that was a mere load, it is kept for the next use."""
        if len(nodes) == 1:
            return self._single(nodes[0])
        if nodes in self._gathered:
            return self._gathered[nodes]
        kind = Type(self._element(nodes[0]), vector_size(len(nodes)))
        parts = self._plan.packer.parts(nodes)
        vector = None
        filled: set[int] = set()
        for part in parts:
            if vector and isinstance(part.origin, int) and len(part.lanes) == 1:
                vector = self.code.insert(vector, self._single(part.origin), *part.lanes)
            elif vector:
                lanes = [kind.lanes + n if n in part.lanes else n if n in filled else None for n in range(kind.lanes)]
                vector = self.code.shuffle(vector, self._spread(part, kind), lanes)
            else:
                vector = self._spread(part, kind)
            filled.update(part.lanes)
        assert vector
        if len(parts) > 1 or not (parts[0].in_place or nodes[0] == nodes[-1] in self._plan.slots):
            self._gathered[nodes] = vector
        return vector

    def _spread(self, part: Part, kind: Type) -> Value:
        """A vector with the part's numbers in their lanes."""
        places = [part.lanes.get(lane) for lane in range(kind.lanes)]
        if part.origin is None:
            values = [self._graph.values[node] for node in part.lanes.values()]
            texts = (literal(values[0] if node is None else self._graph.values[node], kind.element) for node in places)
            return Value(kind, f"<{', '.join(f'{kind.element} {text}' for text in texts)}>")
        if isinstance(part.origin, int):
            return self.code.splat(self._single(part.origin), kind.lanes)
        if isinstance(part.origin, Slot):
            size = max(kind.lanes, vector_size(1 + max(part.lanes.values())))
            origin = self.code.load(Type("double", size), self._address(part.origin))
        else:
            origin = self._pack(part.origin)
        return origin if part.in_place and origin.type == kind else self.code.shuffle(origin, None, places)

    def _pack(self, pack: Pack) -> Value:
        if pack not in self._computed:
            nodes = [self._graph.nodes[node] for node in pack.nodes]
            operation = nodes[0].operation
            columns = list(zip(*(node.operands for node in nodes), strict=True))
            operands = list(map(self._gather, columns))
            if operation in ("min", "max"):
                constant = [all(map(self._is_a_plain_constant, column)) for column in columns]
                self._computed[pack] = self._extreme(operation, operands, constant)
            else:
                self._computed[pack] = self._operation(operation, operands)
        return self._computed[pack]

    def _is_a_plain_constant(self, node: int) -> bool:
        return (value := self._graph.values.get(node)) is not None and value == value

    def _operation(self, operation: str, operands: list[Value]) -> Value:
        code, first = self.code, operands[0]
        if operation in _ARITHMETIC:
            return code.binary(_ARITHMETIC[operation], *operands)
        if operation in _COMPARISONS:
            return code.compare(_COMPARISONS[operation], *operands)
        if operation == "where":
            return code.select(*operands)
        if operation == "not":
            return code.binary("xor", first, True)
        if operation == "neg":
            return code.let(first.type, f"fneg {first}")
        if operation == "fma":
            return code.multiply_add(*operands)
        return first if operation == "detach" else code.intrinsic(operation, first)

    def _extreme(self, operation: str, operands: list[Value], constant: list[bool]) -> Value:
        """A NaN on either side is passed on. The comparison passes on that of `b`, so a constant is taken as `a`."""
        a, b = operands[::-1] if constant[1] else operands
        chosen = self.code.select(self.code.compare("fcmp olt" if operation == "min" else "fcmp ogt", a, b), a, b)
        return chosen if any(constant) else self.code.select(self.code.compare("fcmp uno", a, a), a, chosen)

    def _store(self, store: Store) -> None:
        chunks = [store.nodes] if store.as_vector else [(node,) for node in store.nodes]
        for n, nodes in enumerate(chunks):
            self.code.store(self._gather(nodes), self._address(store.to.plus(n)))

    def _call(self, call: Call) -> None:
        code, kernels = self.code, self._kernels
        operation, operands, data = self._graph.nodes[call.node]
        sources = list(map(self._address, call.sources))
        results = self._address(call.results)
        if operation == "map":
            kernels.map(code, data, sources, results, len(operands) // len(sources))
        elif operation == "dense":
            weights = code.offset(POOL if data.home == "pool" else self._bases[SHARED], DOUBLE, data.start)
            kernels.dense(code, data, weights, sources[0], results, len(operands) // data.rows)
        elif operation == "outer":
            gradient = self._address(self._gradient.plus(data.start))
            kernels.outer(code, data, sources[0], sources[1], gradient, len(operands) // (data.rows + data.columns))
        elif operation == "fetch":
            self._fetch(sources[0], results, data)
        elif operation == "foreign":
            self._foreign(sources[0], len(operands), results, data)
        else:
            code.call(kernels.declare("neurosat_python", "void", [INDEX, POINTER, POINTER]), data[0], *sources, results)

    def _fetch(self, places: Value, results: Value, width: int) -> None:
        """Each member's row of a table."""
        for lane in range(self._lanes):
            place = self.code.cast("fptosi", self.code.load(DOUBLE, self.code.offset(places, DOUBLE, lane)), INDEX)
            self._kernels.into_lane(
                self.code, self.code.offset(self._bases[SHARED], DOUBLE, place), results, lane, width
            )

    def _foreign(self, source: Value, given: int, results: Value, found: int) -> None:
        """Foreign code takes one member at a time, whose numbers lie side by side."""
        numbers, answers = (self._address(self._frame.reserve(count)) for count in (given, found))
        for lane in range(self._lanes):
            self._kernels.out_of_lane(self.code, numbers, source, lane, given)
            self._kernels.foreign(self.code, numbers, answers)
            self._kernels.into_lane(self.code, answers, results, lane, found)

    def _any(self, flags: Value) -> Value:
        return self.code.compare("icmp ne", self.code.cast("bitcast", flags, Type(f"i{self._lanes}")), 0)

    def _repeat(self, repeat: Repeat) -> None:
        """The members whose flag is no longer set go through the turns too, and their results are dropped."""
        code = self.code
        first_mask = self._single(repeat.first_flag)
        outside = dict(self._gathered)  # the body may not run, so what it gathers is not known afterwards
        with code.when(self._any(first_mask)), code.carrying(first_mask) as masks:
            head, mask = code.block, masks[0]
            self._write(repeat.tasks)
            masks[0] = code.binary("and", mask, self._single(repeat.next_flag))
            for source, destination, slots in repeat.copies:
                self._kernels.blend(code, mask, self._address(source), self._address(destination), slots)
            code.repeat_if(self._any(masks[0]), head)
        self._gathered = outside
