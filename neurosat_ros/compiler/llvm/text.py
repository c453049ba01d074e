"""LLVM's text, an instruction at a time."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

LONGEST_BLOCK = 100  # instructions; LLVM's time grows with the square of a block's length


class Type(NamedTuple):
    """One number, or a vector of them."""

    element: str
    lanes: int = 1

    def __str__(self) -> str:
        return self.element if self.lanes == 1 else f"<{self.lanes} x {self.element}>"

    def of(self, element: str) -> "Type":
        return Type(element, self.lanes)

    def constant(self, value: float) -> "Value":
        text = literal(value, self.element)
        return Value(self, text if self.lanes == 1 else f"splat ({self.element} {text})")


class Value(NamedTuple):
    type: Type
    name: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


DOUBLE, INDEX, POINTER, BYTE = Type("double"), Type("i64"), Type("ptr"), Type("i8")
Operand = Value | float  # a number stands for a constant of the type that the instruction needs


def literal(value: float, element: str) -> str:
    return "0x" + struct.pack(">d", value).hex() if element == "double" else str(int(value))


def _typed(operands: Sequence[Operand]) -> list[Value]:
    kind = next(each.type for each in operands if isinstance(each, Value))
    return [each if isinstance(each, Value) else kind.constant(each) for each in operands]


class Function:
    """A function that returns nothing. Each method adds instructions, and returns their result."""

    def __init__(self, name: str, parameters: Sequence[Type], exported: bool = False) -> None:
        self.name = name
        self.arguments = [Value(kind, f"%a{n}") for n, kind in enumerate(parameters)]
        self.block = "entry"  # the label of the block that is being written
        self._exported = exported
        self._lines = ["entry:"]
        self._block_start = 0
        self._latch = ""  # the block that the last loop went back from

    def text(self, attribute: str = "") -> str:
        """`attribute` is that of its pointers."""
        parameters = ", ".join(f"{x.type} {attribute * (x.type == POINTER)} {x.name}" for x in self.arguments)
        head = f"define {'' if self._exported else 'internal '}void @{self.name}({parameters}) #0 {{"
        return "\n".join([head, *self._lines, "ret void", "}"])

    def do(self, instruction: str) -> None:
        self._lines.append(instruction)

    def let(self, kind: Type, instruction: str) -> Value:
        name = f"%t{len(self._lines)}"
        self._lines.append(f"{name} = {instruction}")
        return Value(kind, name)

    def binary(self, instruction: str, *operands: Operand) -> Value:
        a, b = _typed(operands)
        return self.let(a.type, f"{instruction} {a}, {b.name}")

    def compare(self, instruction: str, *operands: Operand) -> Value:
        a, b = _typed(operands)
        return self.let(a.type.of("i1"), f"{instruction} {a}, {b.name}")

    def select(self, flag: Value, *choices: Operand) -> Value:
        this, other = (x if isinstance(x, Value) else flag.type.of("double").constant(x) for x in choices)
        return self.let(this.type, f"select {flag}, {this}, {other}")

    def intrinsic(self, name: str, *operands: Operand) -> Value:
        values = _typed(operands)
        kind = values[0].type
        suffix = (f"v{kind.lanes}" if kind.lanes > 1 else "") + kind.element.replace("double", "f64")
        return self.let(kind, f"call {kind} @llvm.{name}.{suffix}({', '.join(map(str, values))})")

    def multiply_add(self, a: Operand, b: Operand, c: Operand) -> Value:
        return self.intrinsic("fmuladd", a, b, c)

    def cast(self, instruction: str, value: Value, kind: Type) -> Value:
        return self.let(kind, f"{instruction} {value} to {kind}")

    def shuffle(self, first: Value, second: Value | None, places: Sequence[int | None]) -> Value:
        """The lanes at `places` of the two vectors joined. A lane whose place is None may hold anything."""
        mask = ", ".join(f"i32 {'poison' if place is None else place}" for place in places)
        operands = f"{first}, {second or Value(first.type, 'poison')}"
        return self.let(
            Type(first.type.element, len(places)), f"shufflevector {operands}, <{len(places)} x i32> <{mask}>"
        )

    def insert(self, vector: Value, number: Value, lane: int) -> Value:
        return self.let(vector.type, f"insertelement {vector}, {number}, i64 {lane}")

    def extract(self, vector: Value, lane: int) -> Value:
        return self.let(Type(vector.type.element), f"extractelement {vector}, i64 {lane}")

    def splat(self, number: Value, count: int) -> Value:
        """So many copies of a number."""
        if count == number.type.lanes:
            return number
        first = self.insert(Value(Type(number.type.element, count), "poison"), number, 0)
        return self.let(first.type, f"shufflevector {first}, {first.type} poison, <{count} x i32> zeroinitializer")

    def offset(self, pointer: Value, unit: Type, count: Value | int, times: int = 1) -> Value:
        """The address that lies `count` times `times` units further on."""
        if count == 0:
            return pointer
        step = unit if times == 1 else f"[{times} x {unit}]"
        return self.let(
            POINTER, f"getelementptr {step}, {pointer}, {count if isinstance(count, Value) else f'i64 {count}'}"
        )

    def load(self, kind: Type, pointer: Value) -> Value:
        return self.let(kind, f"load {kind}, {pointer}, align 8")

    def store(self, value: Value, pointer: Value) -> None:
        self.do(f"store {value}, {pointer}, align 8")

    def call(self, callee: str, *arguments: Value | int) -> None:
        listed = ", ".join(str(each if isinstance(each, Value) else INDEX.constant(each)) for each in arguments)
        self.do(f"call void {callee}({listed})")

    def copy(self, destination: Value, source: Value, numbers: int) -> None:
        self.call("@llvm.memcpy.p0.p0.i64", destination, source, 8 * numbers, Type("i1").constant(0))

    def new_label(self) -> str:
        self.do("")  # so that the next label differs
        return f"b{len(self._lines)}"

    def begin(self, label: str) -> None:
        self.block, self._block_start = label, len(self._lines)
        self.do(f"{label}:")

    def go_on_at(self, label: str) -> None:
        self.do(f"br label %{label}")
        self.begin(label)

    def end_a_long_block(self) -> None:
        if len(self._lines) > self._block_start + LONGEST_BLOCK:
            self.go_on_at(self.new_label())

    @contextmanager
    def when(self, flag: Value) -> Iterator[None]:
        then, after = self.new_label(), self.new_label()
        self.do(f"br {flag}, label %{then}, label %{after}")
        self.begin(then)
        yield
        self.go_on_at(after)

    @contextmanager
    def carrying(self, *firsts: Value) -> Iterator[list[Value]]:
        """The head of a loop. The body replaces the values in the list by the next turn's, and calls `repeat_if`."""
        before, head = self.block, self.new_label()
        self.go_on_at(head)
        start = len(self._lines)
        values = [self.let(first.type, "") for first in firsts]
        yield values
        for n, (first, following) in enumerate(zip(firsts, values, strict=True)):
            self._lines[start + n] += f"phi {first.type} [{first.name}, %{before}], [{following.name}, %{self._latch}]"

    def repeat_if(self, flag: Value, head: str) -> None:
        after, self._latch = self.new_label(), self.block
        self.do(f"br {flag}, label %{head}, label %{after}")
        self.begin(after)

    @contextmanager
    def counting(self, end: Value | int, *firsts: Value, step: int = 1) -> Iterator[tuple[Value, list[Value]]]:
        """A loop of at least one turn, over a count from 0 to below `end`. See `carrying` for the list."""
        with self.carrying(INDEX.constant(0), *firsts) as values:
            head, count, others = self.block, values[0], values[1:]
            yield count, others
            values[:] = self.binary("add", count, step), *others
            self.repeat_if(self.compare("icmp slt", values[0], end), head)
