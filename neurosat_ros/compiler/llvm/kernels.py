"""The loops that a step calls: functions of many numbers, products with matrices, and copies.

Their arguments lie in the frame, whose every slot holds one number for each lane. A kernel may read and write up to a
vector's width past the end of its arguments, which the frame leaves spare.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

from neurosat_ros.compiler.graph import OF_TWO, Matrix
from neurosat_ros.compiler.llvm.elementary import LARGEST_ANGLE, PERIODIC, VECTORISED
from neurosat_ros.compiler.llvm.text import DOUBLE, INDEX, POINTER, Function, Type, Value

TILE_VECTORS = 4  # of a product with a matrix, at once


class Processor(NamedTuple):
    width: int  # numbers in a vector register
    registers: int


class Kernels:
    """Each method writes a call into `code`, and defines the kernel the first time."""

    def __init__(self, processor: Processor, lanes: int) -> None:
        self.definitions: dict[str, str] = {}
        self._processor = processor
        self._lanes = lanes
        self._slot = Type("double", lanes)
        self._vector = Type("double", processor.width)

    def _call(self, code: Function, name: str, write: Callable[..., None], *arguments: Value | int) -> None:
        if name not in self.definitions:
            kernel = Function(name, [each.type if isinstance(each, Value) else INDEX for each in arguments])
            write(kernel, *kernel.arguments)
            self.definitions[name] = kernel.text()
        code.call(f"@{name}", *arguments)

    def declare(self, name: str, result: str, parameters: Sequence[Type]) -> str:
        self.definitions[name] = f"declare {result} @{name}({', '.join(map(str, parameters))})"
        return f"@{name}"

    def _library_call(self, kernel: Function, name: str, operands: Sequence[Value]) -> Value:
        callee = self.declare(name, "double", [DOUBLE] * (2 if name in OF_TWO else 1))
        return kernel.let(DOUBLE, f"call double {callee}({', '.join(map(str, operands))})")

    def map(self, code: Function, name: str, sources: Sequence[Value], results: Value, slots: int) -> None:
        """A function of math.h."""

        def one_by_one(kernel: Function, count: Value, results: Value, *sources: Value) -> None:
            with kernel.counting(count) as (n, _):
                operands = [kernel.load(DOUBLE, kernel.offset(source, DOUBLE, n)) for source in sources]
                kernel.store(self._library_call(kernel, name, operands), kernel.offset(results, DOUBLE, n))

        def by_vectors(kernel: Function, count: Value, results: Value, source: Value) -> None:
            with kernel.counting(count, step=self._vector.lanes) as (n, _):
                numbers = kernel.load(self._vector, kernel.offset(source, DOUBLE, n))
                kernel.store(VECTORISED[name](kernel, numbers), kernel.offset(results, DOUBLE, n))
            if name in PERIODIC:
                with kernel.counting(count) as (n, _):
                    angle = kernel.load(DOUBLE, kernel.offset(source, DOUBLE, n))
                    with kernel.when(kernel.compare("fcmp ogt", kernel.intrinsic("fabs", angle), LARGEST_ANGLE)):
                        kernel.store(self._library_call(kernel, name, [angle]), kernel.offset(results, DOUBLE, n))

        write = by_vectors if name in VECTORISED else one_by_one
        self._call(code, f"map.{name}", write, slots * self._lanes, results, *sources)

    def dense(
        self, code: Function, matrix: Matrix, weights: Value, source: Value, results: Value, vectors: int
    ) -> None:
        """So many vectors times a matrix, a tile of the results at a time.

        A lone member takes a register's width of columns at once, where they lie side by side. Its last register may
        spill over into the next row, so the tiles go from right to left, and each from top to bottom.
        """
        abreast = self._vector.lanes if self._lanes == matrix.column_step == 1 else 1
        height = min(vectors, TILE_VECTORS)
        columns_at_once = abreast * ((self._processor.registers - height - 2) // height)
        for top, left in product(range(0, vectors, height), range(0, matrix.columns, columns_at_once)[::-1]):
            rows = range(min(height, vectors - top))
            columns = range(0, min(columns_at_once, matrix.columns - left), abreast)
            name = ".".join(map(str, ("dense", len(rows), len(columns), *matrix[2:])))
            self._call(
                code,
                name,
                lambda *given, rows=rows, columns=columns: self._write_tile(matrix, rows, columns, *given),
                code.offset(weights, DOUBLE, left * matrix.column_step),
                code.offset(source, self._slot, top * matrix.rows),
                code.offset(results, self._slot, top * matrix.columns + left),
            )

    def _write_tile(
        self, matrix: Matrix, rows: range, columns: range, kernel: Function, weights: Value, source: Value, to: Value
    ) -> None:
        weight_type = Type("double", columns.step)
        kind = Type("double", max(columns.step, self._lanes))
        tile = list(product(rows, columns))
        with kernel.counting(matrix.rows, *[kind.constant(0.0)] * len(tile)) as (n, sums):
            entries = kernel.offset(source, self._slot, n)
            weight_row = kernel.offset(weights, DOUBLE, n, matrix.row_step)
            x = [kernel.load(self._slot, kernel.offset(entries, self._slot, row * matrix.rows)) for row in rows]
            x = [kernel.splat(each, kind.lanes) for each in x]
            for column in columns:
                weight = kernel.load(weight_type, kernel.offset(weight_row, DOUBLE, column * matrix.column_step))
                weight = kernel.splat(weight, kind.lanes)
                for row in rows:
                    place = tile.index((row, column))
                    sums[place] = kernel.multiply_add(x[row], weight, sums[place])
        for (row, column), total in zip(tile, sums, strict=True):
            kernel.store(total, kernel.offset(to, self._slot, row * matrix.columns + column))

    def outer(self, code: Function, matrix: Matrix, left: Value, right: Value, gradient: Value, vectors: int) -> None:
        """Add to a matrix's gradient the outer products of so many pairs of vectors."""
        slot = self._slot

        def write(kernel: Function, left: Value, right: Value, gradient: Value) -> None:
            with kernel.counting(matrix.rows) as (n, _):
                entries = kernel.offset(left, slot, n)
                row = kernel.offset(gradient, slot, n, matrix.row_step)
                x = [kernel.load(slot, kernel.offset(entries, slot, m * matrix.rows)) for m in range(vectors)]
                for column in range(matrix.columns):
                    place = kernel.offset(row, slot, column * matrix.column_step)
                    total = kernel.load(slot, place)
                    for m in range(vectors):
                        y = kernel.load(slot, kernel.offset(right, slot, m * matrix.columns + column))
                        total = kernel.multiply_add(x[m], y, total)
                    kernel.store(total, place)
                    kernel.end_a_long_block()

        self._call(code, ".".join(map(str, ("outer", vectors, *matrix[2:]))), write, left, right, gradient)

    def blend(self, code: Function, mask: Value, source: Value, destination: Value, slots: int) -> None:
        """Copy the lanes of `mask` alone."""

        def write(kernel: Function, mask: Value, source: Value, destination: Value, count: Value) -> None:
            with kernel.counting(count) as (n, _):
                place = kernel.offset(destination, self._slot, n)
                new = kernel.load(self._slot, kernel.offset(source, self._slot, n))
                kernel.store(kernel.select(mask, new, kernel.load(self._slot, place)), place)

        if self._lanes == 1:  # its mask is set, or it would not be here
            code.copy(destination, source, slots)
        else:
            self._call(code, "blend", write, mask, source, destination, slots)

    def into_lane(self, code: Function, row: Value, slots: Value, lane: int, count: int) -> None:
        """From numbers that lie side by side to one lane of the frame."""
        self._copy(code, row, DOUBLE, code.offset(slots, DOUBLE, lane), self._slot, count)

    def out_of_lane(self, code: Function, row: Value, slots: Value, lane: int, count: int) -> None:
        self._copy(code, code.offset(slots, DOUBLE, lane), self._slot, row, DOUBLE, count)

    def _copy(self, code: Function, source: Value, source_step: Type, to: Value, to_step: Type, count: int) -> None:
        def write(kernel: Function, source: Value, to: Value, count: Value) -> None:
            with kernel.counting(count) as (n, _):
                number = kernel.load(DOUBLE, kernel.offset(source, source_step, n))
                kernel.store(number, kernel.offset(to, to_step, n))

        if self._lanes == 1:
            code.copy(to, source, count)
        elif count:
            self._call(code, f"copy.{source_step.lanes}.{to_step.lanes}", write, source, to, count)

    def foreign(self, code: Function, numbers: Value, results: Value) -> None:
        """Call the machine code whose address is the first of the numbers, on the rest."""
        address = code.cast("fptosi", code.load(DOUBLE, numbers), INDEX)
        code.call(code.cast("inttoptr", address, POINTER).name, code.offset(numbers, DOUBLE, 1), results)
