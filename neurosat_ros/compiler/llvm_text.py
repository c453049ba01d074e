"""Pieces of LLVM's text."""

import struct

WIDTH = 8  # numbers in a full vector
WIDE = f"<{WIDTH} x double>"


def literal(value: float, kind: str) -> str:
    text = "0x" + struct.pack(">d", value).hex()
    return text if kind == "double" else f"splat (double {text})"


def counted(count: str | int, body: str, after: str = "") -> str:
    """A function's body that does `body` for each %i below `count`, which is at least one."""
    return (
        f"entry:\nbr label %turn\nturn:\n%i = phi i64 [0, %entry], [%next, %turn]\n{body}\n"
        f"%next = add i64 %i, 1\n%more = icmp slt i64 %next, {count}\nbr i1 %more, label %turn, label %done\n"
        f"done:\n{after}\nret void"
    )


def load(result: str, unit: str, base: str, offset: int | str, kind: str) -> str:
    address = f"{result}.at = getelementptr {unit}, ptr {base}, i64 {offset}"
    return f"{address}\n{result} = load {kind}, ptr {result}.at, align 8"


def put(value: str, unit: str, base: str, offset: int | str, kind: str) -> str:
    return f"{value}.to = getelementptr {unit}, ptr {base}, i64 {offset}\nstore {kind} {value}, ptr {value}.to, align 8"


def multiply_add(result: str, kind: str, *operands: str | float) -> str:
    listed = ", ".join(f"{kind} {x if isinstance(x, str) else literal(x, kind)}" for x in operands)
    return f"{result} = call {kind} @llvm.fmuladd.{'' if kind == 'double' else 'v' + kind[1:].split()[0]}f64({listed})"


def splat(result: str, number: str, count: int, kind: str) -> str:
    """`count` copies of a number; or, if that is 1, the value of this `kind` as it is."""
    if count == 1:
        return f"{result} = bitcast {kind} {number} to {kind}"
    v = f"<{count} x double>"
    first = f"{result}.0 = insertelement {v} poison, double {number}, i64 0"
    return f"{first}\n{result} = shufflevector {v} {result}.0, {v} poison, <{count} x i32> zeroinitializer"
