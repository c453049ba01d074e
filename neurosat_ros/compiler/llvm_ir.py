"""A graph as LLVM's text: a loop over time, for several members of the batch at once, one in each vector lane.

All that a member reads and writes lies in one frame of memory, as slots of one number for each lane.
"""

from collections.abc import Sequence
from itertools import product, takewhile

from neurosat_ros.compiler.elementary import BEYOND_RANGE, VECTORISED
from neurosat_ros.compiler.graph import FLAGS, OF_TWO, Body, Graph, Matrix
from neurosat_ros.compiler.llvm_text import WIDE, WIDTH, counted, literal, load, multiply_add, put, splat

TILE = (4, 6)  # of a matrix product: 24 of the 32 vector registers
HOMES = {"pool": "@pool", "shared": "%shared"}
CALL = ("shared", "own", "state", "inputs", "outputs", "frame", "batch", "steps", "input_step", "output_step")
LEAST_ALIKE = 5  # numbers that are worth a vector: its load waits long for narrower stores before it
BLOCK = 400  # instructions; LLVM's time grows with the square of a block's length
_INSTRUCTIONS = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv", "neg": "fneg"}
_INSTRUCTIONS |= {"lt": "fcmp olt", "le": "fcmp ole", "eq": "fcmp oeq"}


def _kinds(lanes: int) -> tuple[str, str]:
    """Of numbers and of flags."""
    return ("double", "i1") if lanes == 1 else (f"<{lanes} x double>", f"<{lanes} x i1>")


class Writer:
    """`own`, `state` and `inputs` are the arguments' nodes, and `following` and `outputs` the results'."""

    def __init__(self, graph: Graph, lanes: int, arguments: Sequence[list[int]], results: Sequence[list[int]]) -> None:
        self._graph, self._lanes = graph, lanes
        self._v, self._flag = _kinds(lanes)
        self._lines: list[str] = []
        self._helpers: dict[str, str] = {}
        self._slots: dict[int, int] = {}  # of the nodes that lie in the frame
        self._count = self._block = self.size = 0
        effects = [node for node in graph.order if graph.nodes[node][0] == "outer"]
        self._needed, self._deferred = graph.schedule([*results[0], *results[1], *effects])
        self._computed = self._reserve(len(graph.nodes) * (lanes == 1))
        own, self._state, inputs = (self._reserve(len(nodes), nodes) for nodes in arguments)
        outputs = self._reserve(len(results[1]))
        self._region(graph.order)
        self._store(outputs, results[1])
        self._assign(self._state, results[0])
        step, self._lines = self._lines, []
        self._helpers["step"] = self._define("step", "ptr noalias %frame, ptr noalias %shared", [*step, "ret void"])
        self._driver(own, inputs, outputs, *map(len, (*arguments, results[1])))

    @property
    def text(self) -> str:
        pool = "".join(f"\\{byte:02x}" for byte in b"".join([*self._graph.pool, bytes(8 * WIDTH)]))
        constants = f'@pool = private constant [{len(pool) // 3} x i8] c"{pool}", align 64'
        return "\n".join([constants, *self._helpers.values(), 'attributes #0 = {"min-legal-vector-width"="512"}'])

    def _define(self, name: str, parameters: str, lines: Sequence[str]) -> str:
        return "\n".join([f"define {'internal' * (name != 'run')} void @{name}({parameters}) #0 {{", *lines, "}"])

    def _new(self, instruction: str) -> str:
        self._count += 1
        self._lines.append(f"%t{self._count} = {instruction}")
        return f"%t{self._count}"

    def _reserve(self, count: int, nodes: Sequence[int] = ()) -> int:
        self._slots.update((node, self.size + n) for n, node in enumerate(nodes))
        start, vector = self.size, WIDTH // self._lanes
        self.size += (count + 2 * (vector - 1)) // vector * vector  # whole vectors, and room for one that overhangs
        return start

    def _at(self, slot: int) -> str:
        return self._new(f"getelementptr {self._v}, ptr %frame, i64 {slot}")

    def _value(self, node: int) -> str:
        operation, _, data = self._graph.nodes[node]
        if node in self._deferred:
            return self._new(self._computation(node))
        if node in self._slots:
            return self._new(f"load {self._v}, ptr {self._at(self._slots[node])}")
        if operation == "shared":
            number = self._new(f"load double, ptr {self._new(f'getelementptr double, ptr %shared, i64 {data}')}")
            self._lines.append(splat(f"{number}s", number, self._lanes, "double"))
            return f"{number}s"
        if operation == "flag":
            return str(data).lower() if self._lanes == 1 else f"splat (i1 {str(data).lower()})"
        return literal(data, self._v) if operation == "const" else f"%v{node}"

    def _place(self, node: int) -> tuple[str, int] | None:
        """Where a lone member's number lies, or can be put. A computed one has a slot by its node's number."""
        operation, operands, data = self._graph.nodes[node]
        if node in self._slots or operation == "shared":
            return ("%frame", self._slots[node]) if node in self._slots else ("%shared", data)
        computed = operands and operation not in FLAGS and node not in self._deferred
        return ("%frame", self._computed + node) if computed else None

    def _alike(self, nodes: Sequence[int]) -> int:
        """How many, from the first, are one expression of numbers that are the same or lie side by side."""
        first, known = nodes[0], self._graph.nodes
        if first in self._deferred:
            same = takewhile(lambda node: node in self._deferred and known[node][0] == known[first][0], nodes)
            columns = list(zip(*map(self._operands, same), strict=True))
            return min(map(self._alike, columns)) if len(columns[0]) >= LEAST_ALIKE else 1
        if known[first][0] in FLAGS:
            return 1
        if first in nodes[1:2] or not (place := self._place(first)):
            return len(list(takewhile(first.__eq__, nodes)))
        return next((n for n, node in enumerate(nodes) if self._place(node) != (place[0], place[1] + n)), len(nodes))

    def _abreast(self, nodes: Sequence[int]) -> str:
        """Those that are alike, as one vector. The rest of it is of no use."""
        if nodes[0] in self._deferred:
            values = [self._abreast(column) for column in zip(*map(self._operands, nodes), strict=True)]
            return self._new(self._instruction(self._graph.nodes[nodes[0]][0], values, WIDTH))
        if nodes[0] == nodes[1] or not (place := self._place(nodes[0])):
            number = self._new(f"bitcast double {self._value(nodes[0])} to double")
            self._lines.append(splat(f"{number}s", number, WIDTH, "double"))
            return f"{number}s"
        for node in nodes:
            if place[0] == "%frame" and node not in self._slots:
                self._lines.append(f"store double %v{node}, ptr {self._at(self._computed + node)}")
                self._slots[node] = self._computed + node
        address = self._new(f"getelementptr double, ptr {place[0]}, i64 {place[1]}")
        return self._new(f"load {WIDE}, ptr {address}, align 8")

    def _store(self, start: int, nodes: Sequence[int]) -> None:
        """A lone member leaves the vector lanes free for its own numbers. What they spoil is written afterwards."""
        done = 0
        while done < len(nodes):
            run = self._alike(nodes[done : done + WIDTH]) if self._lanes == 1 else 1
            if run >= LEAST_ALIKE:
                value = f"{WIDE} {self._abreast(nodes[done : done + run])}"
            else:
                value, run = f"{self._v} {self._value(nodes[done])}", 1
            self._lines.append(f"store {value}, ptr {self._at(start + done)}, align 8")
            self._split()
            done += run

    def _vector(self, nodes: Sequence[int], copy: bool = False) -> str:
        """Where these values lie side by side."""
        start = self._slots.get(nodes[0], 0)
        if copy or any(self._slots.get(node) != start + n for n, node in enumerate(nodes)):
            self._store(start := self._reserve(len(nodes)), nodes)
        return self._at(start)

    def _assign(self, start: int, nodes: Sequence[int], mask: str | None = None) -> None:
        """Replace values that these may depend on, in the lanes of `mask` alone."""
        changed = [n for n, node in enumerate(nodes) if self._slots.get(node) != start + n]
        if changed:
            v, flag, count = self._v, self._flag, changed[-1] + 1 - changed[0]
            source = self._vector(nodes[changed[0] :][:count], copy=True)
            to = self._at(start + changed[0])
            if mask:
                body = [load("%x", v, "%source", "%i", v), load("%y", v, "%to", "%i", v)]
                body += [f"%z = select {flag} %mask, {v} %x, {v} %y", put("%z", v, "%to", "%i", v)]
                self._call("blend", counted("%n", "\n".join(body)), source=source, to=to, n=count, mask=mask)
            else:
                self._lines.append(
                    f"call void @llvm.memcpy.p0.p0.i64(ptr {to}, ptr {source}, i64 {8 * count * self._lanes}, i1 0)"
                )

    def _split(self) -> None:
        if len(self._lines) > self._block + BLOCK:
            self._block = len(self._lines)
            self._lines.append(f"br label %b{self._block}\nb{self._block}:")

    def _call(self, name: str, body: str, **given: object) -> None:
        kinds = {
            key: "ptr" if key in ("source", "to", "matrix") else self._flag if key == "mask" else "i64" for key in given
        }
        self._helpers.setdefault(name, self._define(name, ", ".join(f"{kinds[key]} %{key}" for key in given), [body]))
        self._lines.append(f"call void @{name}({', '.join(f'{kinds[key]} {x}' for key, x in given.items())})")

    def _region(self, nodes: list[int]) -> None:
        for node in filter(self._needed.__contains__, nodes):
            operation, operands, data = self._graph.nodes[node]
            if operation == "pick":
                self._slots[node] = self._slots[operands[0]] + data
            elif operation in ("map", "dense", "fetch", "foreign", "python", "outer", "loop"):
                self._slots[node] = getattr(self, f"_{operation}")(operands, data)
            elif operands and node not in self._deferred:
                self._lines.append(f"%v{node} = {self._computation(node)}")
                self._split()

    def _operands(self, node: int) -> Sequence[int]:
        """The constant of a `min` or `max` comes first, as it needs no test for NaN."""
        operation, operands, _ = self._graph.nodes[node]
        return operands[::-1] if operation in ("min", "max") and operands[1] in self._graph.values else operands

    def _computation(self, node: int) -> str:
        return self._instruction(self._graph.nodes[node][0], list(map(self._value, self._operands(node))), self._lanes)

    def _instruction(self, operation: str, values: Sequence[str], lanes: int) -> str:
        (v, flag), (a, *rest) = _kinds(lanes), values
        if operation in _INSTRUCTIONS:
            return f"{_INSTRUCTIONS[operation]} {v} {', '.join([a, *rest])}"
        if operation in ("and", "or", "not"):
            return f"{operation} {flag} {a}, {rest[0]}" if rest else f"icmp eq {flag} {a}, zeroinitializer"
        if operation == "detach":
            return f"bitcast {v} {a} to {v}"
        if operation == "where":
            return f"select {flag} {a}, {v} {rest[0]}, {v} {rest[1]}"
        if operation in ("min", "max"):  # a NaN on either side is passed on
            first = self._new(f"fcmp {'olt' if operation == 'min' else 'ogt'} {v} {a}, {rest[0]}")
            chosen = self._new(f"select {flag} {first}, {v} {a}, {v} {rest[0]}")
            return f"select {flag} {self._new(f'fcmp uno {v} {a}, {a}')}, {v} {a}, {v} {chosen}"
        name = f"llvm.{operation.replace('fma', 'fmuladd')}.{f'v{lanes}' * (lanes > 1)}f64"
        return f"call {v} @{name}({', '.join(f'{v} {each}' for each in (a, *rest))})"

    def _map(self, operands: tuple[int, ...], name: str) -> int:
        if name in OF_TWO:
            half = len(operands) // 2
            source, other, start = self._vector(operands[:half]), self._vector(operands[half:]), self._reserve(half)
            self._helpers[name] = f"declare double @{name}(double, double)"
            lines = [load("%x", "double", "%source", "%i", "double"), load("%w", "double", "%matrix", "%i", "double")]
            lines += [f"%y = call double @{name}(double %x, double %w)", put("%y", "double", "%to", "%i", "double")]
            body = counted("%n", "\n".join(lines))
            self._call(f"map.{name}", body, source=source, matrix=other, to=self._at(start), n=half * self._lanes)
            return start
        source, start, count = self._vector(operands), self._reserve(len(operands)), len(operands) * self._lanes
        if name in VECTORISED:
            body, count = VECTORISED[name], -(-count // WIDTH)
        else:
            self._helpers[name] = f"declare double @{name}(double)"
            lines = [load("%x", "double", "%source", "%i", "double"), put("%y", "double", "%to", "%i", "double")]
            body = f"\n%y = call double @{name}(double %x)\n".join(lines)
        self._call(f"map.{name}", counted("%n", body), source=source, to=self._at(start), n=count)
        if name in BEYOND_RANGE:
            numbers = len(operands) * self._lanes
            self._call(f"mend.{name}", BEYOND_RANGE[name], source=source, to=self._at(start), n=numbers)
        return start

    def _dense(self, operands: tuple[int, ...], matrix: Matrix) -> int:
        """A tile of the result stays in registers. A lone member has WIDTH columns side by side in each.

        Its last register may reach past the row. What that spoils is written afterwards, or is spare.
        """
        v, (home, first, row_step, step, columns, rows) = self._v, matrix
        vectors, abreast = len(operands) // rows, WIDTH if self._lanes == step == 1 else 1
        source, start = self._vector(operands), self._reserve(vectors * columns + abreast - 1)
        kind, weight = (WIDE, WIDE) if abreast > 1 else (v, "double")
        for top, left in product(range(0, vectors, TILE[0]), range(0, columns, TILE[1] * abreast)[::-1]):
            ms, ns = range(min(TILE[0], vectors - top)), range(0, min(TILE[1] * abreast, columns - left), abreast)
            body = [f"%s{m}.{n} = phi {kind} [zeroinitializer, %entry], [%z{m}.{n}, %turn]" for m in ms for n in ns]
            body += [f"%a = getelementptr {v}, ptr %source, i64 %i"]
            body += [f"%row = getelementptr [{row_step} x double], ptr %matrix, i64 %i"]
            for m in ms:
                body += [load(f"%x{m}", v, "%a", m * rows, v), splat(f"%x{m}s", f"%x{m}", abreast, v)]
            for n in ns:
                body += [load(f"%w{n}", "double", "%row", n * step, weight)]
                body += [splat(f"%w{n}s", f"%w{n}", self._lanes, kind)]
                body += [multiply_add(f"%z{m}.{n}", kind, f"%x{m}s", f"%w{n}s", f"%s{m}.{n}") for m in ms]
            after = "\n".join(put(f"%z{m}.{n}", v, "%to", m * columns + n, kind) for m in ms for n in ns)
            self._call(
                "dense." + ".".join(map(str, (len(ms), len(ns), *matrix[2:]))),
                counted(rows, "\n".join(body), after),
                source=self._new(f"getelementptr {v}, ptr {source}, i64 {top * rows}"),
                matrix=self._new(f"getelementptr double, ptr {HOMES[home]}, i64 {first + left * step}"),
                to=self._at(start + top * columns + left),
            )
        return start

    def _outer(self, operands: tuple[int, ...], matrix: Matrix) -> int:
        """Add the products of some columns and as many rows to the gradient, which lies first in the state."""
        v, (*_, row_step, step, columns, rows) = self._v, matrix
        vectors = len(operands) // (rows + columns)
        body = [
            f"%a = getelementptr {v}, ptr %source, i64 %i",
            f"%row = getelementptr [{row_step} x {v}], ptr %to, i64 %i",
        ]
        body += [load(f"%x{m}", v, "%a", m * rows, v) for m in range(vectors)]
        for n in range(columns):
            body += [load(f"%g0.{n}", v, "%row", n * step, v)]
            for m in range(vectors):
                body += [load(f"%y{m}.{n}", v, "%matrix", m * columns + n, v)]
                body += [multiply_add(f"%g{m + 1}.{n}", v, f"%x{m}", f"%y{m}.{n}", f"%g{m}.{n}")]
            body += [put(f"%g{vectors}.{n}", v, "%row", n * step, v)]
        given = {"source": self._vector(operands[: vectors * rows]), "matrix": self._vector(operands[vectors * rows :])}
        name = "outer." + ".".join(map(str, (vectors, *matrix[2:])))
        self._call(name, counted(rows, "\n".join(body)), **given, to=self._at(self._state + matrix.start))
        return 0

    def _copy(self, slot: int, lane: int, outside: str, count: int, inwards: bool) -> None:
        """Between one lane of the frame and numbers that lie side by side."""
        inside = self._new(f"getelementptr double, ptr %frame, i64 {slot * self._lanes + lane}")
        (source, to), steps = (
            ((outside, inside), ("double", self._v)) if inwards else ((inside, outside), (self._v, "double"))
        )
        body = load("%x", steps[0], "%source", "%i", "double") + "\n" + put("%x", steps[1], "%to", "%i", "double")
        if count:
            self._call(f"copy.{inwards}", counted("%n", body), source=source, to=to, n=count)

    def _fetch(self, operands: tuple[int, ...], width: int) -> int:
        addresses, start = self._value(operands[0]), self._reserve(width)
        for lane in range(self._lanes):
            address = self._new(f"extractelement {self._v} {addresses}, i64 {lane}") if self._lanes > 1 else addresses
            offset = self._new(f"fptosi double {address} to i64")
            self._copy(start, lane, self._new(f"getelementptr double, ptr %shared, i64 {offset}"), width, inwards=True)
        return start

    def _foreign(self, operands: tuple[int, ...], results: int) -> int:
        given, count = self._reserve(len(operands)), len(operands)
        self._store(given, operands)
        start, (source, to) = self._reserve(results), (self._at(self._reserve(size)) for size in (count, results))
        for lane in range(self._lanes):
            self._copy(given, lane, source, count, inwards=False)
            address = self._new(f"fptosi double {self._new(f'load double, ptr {source}')} to i64")
            function, numbers = (
                self._new(f"inttoptr i64 {address} to ptr"),
                self._new(f"getelementptr double, ptr {source}, i64 1"),
            )
            self._lines.append(f"call void {function}(ptr {numbers}, ptr {to})")
            self._copy(start, lane, to, results, inwards=True)
        return start

    def _python(self, operands: tuple[int, ...], data: tuple[int, int]) -> int:
        source, start = self._vector(operands), self._reserve(data[1])
        self._helpers["python"] = "declare void @neurosat_python(i64, ptr, ptr)"
        self._lines.append(f"call void @neurosat_python(i64 {data[0]}, ptr {source}, ptr {self._at(start)})")
        return start

    def _loop(self, operands: tuple[int, ...], body: Body) -> int:
        first, flag, start = self._value(operands[0]), self._flag, self._reserve(len(body.carried), body.carried)
        self._store(start, operands[1:])
        name = f"loop{self._count}"
        self._lines.append(f"br label %{name}.from\n{name}.from:\nbr label %{name}\n{name}:")
        mask = self._new(f"phi {flag} [{first}, %{name}.from], [%{name}.again, %{name}.end]")
        going = self._new(f"icmp ne i{self._lanes} {self._new(f'bitcast {flag} {mask} to i{self._lanes}')}, 0")
        self._lines.append(f"br i1 {going}, label %{name}.body, label %{name}.after\n{name}.body:")
        outside = dict(self._slots)  # the body may not run, so a slot that it fills is not known to be filled
        self._region(body.nodes)
        self._lines.append(f"%{name}.again = and {flag} {mask}, {self._value(body.again)}")
        self._assign(start, body.results, mask if self._lanes > 1 else None)
        self._lines.append(f"br label %{name}.end\n{name}.end:\nbr label %{name}\n{name}.after:")
        self._slots = outside
        return start

    def _move(self, array: str, slot: int, count: int, inwards: bool) -> None:
        """Spare lanes repeat the last member."""
        for lane in range(self._lanes):
            member = self._new(f"call i64 @llvm.smin.i64(i64 {self._new(f'add i64 %first, {lane}')}, i64 %last)")
            row = self._new(f"getelementptr [{count} x double], ptr {array}, i64 {member}")
            self._copy(slot, lane, row, count, inwards)

    def _driver(self, own: int, inputs: int, outputs: int, *counts: int) -> None:
        add = self._lines.append
        for n, name in enumerate(CALL):
            add(
                f"%{name} = load {'ptr' if n < 6 else 'i64'}, ptr {self._new(f'getelementptr i64, ptr %call, i64 {n}')}"
            )
        add("%last = sub i64 %batch, 1\nbr label %start\nstart:\nbr label %members\nmembers:")
        add("%first = phi i64 [0, %start], [%others, %end]")
        self._move("%own", own, counts[0], inwards=True)
        self._move("%state", self._state, counts[1], inwards=True)
        add("br label %time\ntime:\n%i = phi i64 [0, %members], [%later, %time]")
        add("%in = mul i64 %i, %input_step\n%out = mul i64 %i, %output_step")
        self._move(self._new("getelementptr i8, ptr %inputs, i64 %in"), inputs, counts[2], inwards=True)
        add("call void @step(ptr %frame, ptr %shared)")
        self._move(self._new("getelementptr i8, ptr %outputs, i64 %out"), outputs, counts[3], inwards=False)
        add("%later = add i64 %i, 1\n%more = icmp slt i64 %later, %steps\nbr i1 %more, label %time, label %end\nend:")
        self._move("%state", self._state, counts[1], inwards=False)
        add(f"%others = add i64 %first, {self._lanes}\n%left = icmp slt i64 %others, %batch")
        add("br i1 %left, label %members, label %done\ndone:\nret void")
        self._helpers["run"] = self._define("run", "ptr %call", self._lines)
