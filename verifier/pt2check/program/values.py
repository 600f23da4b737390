"""A value's info: the dtype and sizes of a tensor, the expression of a scalar, or the class of an object.

A program has far fewer distinct infos than values, so a rule checks each info once.
"""

import math
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from pt2check.program.grammar import SizeGrammar, UnparsableError, UnsafeError
from pt2check.program.symbolic import Apply, Expr, Number, Point, evaluate, show, subexpressions

ITEM_BYTES = {
    **dict.fromkeys(("bool", "uint8", "int8", "float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz"), 1),
    **dict.fromkeys(("float8_e5m2fnuz", "float8_e8m0fnu"), 1),
    **dict.fromkeys(("int16", "uint16", "float16", "bfloat16"), 2),
    **dict.fromkeys(("int32", "uint32", "float32", "complex32"), 4),
    **dict.fromkeys(("int64", "uint64", "float64", "complex64"), 8),
    "complex128": 16,
}
_LARGEST_COUNT_BITS = 512
_SHORT_DTYPES = (("bfloat", "bf"), ("float", "f"), ("uint", "u"), ("int", "i"), ("complex", "c"))


class Formula(Struct, frozen=True, cache_hash=True):
    """The text of a symbolic value, and its tree if it parses."""

    text: str
    expr: Expr | None
    symbols: frozenset[str] = frozenset()
    heads: frozenset[str] = frozenset()
    unparsable: str | None = None
    unsafe: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Formula":
        try:
            expr = SizeGrammar().parse(text)
        except UnparsableError as error:
            return cls(text, None, unparsable=str(error))
        except UnsafeError as error:
            return cls(text, None, unsafe=str(error))
        inside = list(subexpressions(expr))
        symbols = frozenset(part for part in inside if isinstance(part, str))
        return cls(text, expr, symbols, frozenset(part.head for part in inside if isinstance(part, Apply)))

    def __str__(self) -> str:
        return "?" if self.expr is None else show(self.expr)


class Symbolic(Struct, frozen=True):
    """A value that is known only when the program runs. The hint is its value for the sample inputs."""

    formula: Formula
    hint: Number | None = None

    def __str__(self) -> str:
        return str(self.formula)


Size = int | Symbolic


def value_at(size: Number | Symbolic, point: Point) -> Number | None:
    if not isinstance(size, Symbolic):
        return size
    return None if size.formula.expr is None else evaluate(size.formula.expr, point)


def at_sample(sizes: Iterable[Size]) -> list[int] | None:
    """Their values for the sample inputs, if all are known."""
    values = [size.hint if isinstance(size, Symbolic) else size for size in sizes]
    known = [value for value in values if isinstance(value, int)]
    return known if len(known) == len(values) else None


class Tensor(Struct, frozen=True, cache_hash=True):
    dtype: str
    sizes: tuple[Size, ...]
    strides: tuple[Size, ...] = ()
    offset: Size = 0
    device: str = "cpu"
    layout: str = "strided"
    requires_grad: bool = False

    @property
    def symbolic(self) -> list[Symbolic]:
        return [size for size in (*self.sizes, *self.strides, self.offset) if isinstance(size, Symbolic)]

    @property
    def elements(self) -> int | None:
        """None if a size is symbolic, or if the product is far past what any tensor holds."""
        sizes = [size for size in self.sizes if isinstance(size, int)]
        if len(sizes) != len(self.sizes):
            return None
        if 0 in sizes:
            return 0
        return math.prod(sizes) if sum(size.bit_length() - 1 for size in sizes) <= _LARGEST_COUNT_BITS else None

    @property
    def reach(self) -> int | None:
        """How many elements its storage must have. None if that is not a plain number."""
        if len(self.sizes) != len(self.strides) or isinstance(self.offset, Symbolic):
            return None
        last = self.offset
        for size, stride in zip(self.sizes, self.strides, strict=True):
            if isinstance(size, Symbolic) or isinstance(stride, Symbolic):
                return None
            last += (size - 1) * stride
        return 0 if 0 in self.sizes else last + 1

    def __str__(self) -> str:
        short = next((self.dtype.replace(a, b, 1) for a, b in _SHORT_DTYPES if self.dtype.startswith(a)), self.dtype)
        place = "" if self.device == "cpu" else f" on {self.device}"
        return f"{short}[{', '.join(map(str, self.sizes))}]{place}"


class Scalar(Struct, frozen=True, cache_hash=True):
    type: Literal["int", "float", "bool"]
    value: Number | Symbolic

    @property
    def symbolic(self) -> list[Symbolic]:
        return [self.value] if isinstance(self.value, Symbolic) else []

    def __str__(self) -> str:
        return f"{self.type}({self.value})"


class Opaque(Struct, frozen=True, cache_hash=True):
    """An object of a custom class or, with no class, a value whose info could not be read."""

    class_name: str | None = None

    @property
    def symbolic(self) -> list[Symbolic]:
        return []

    def __str__(self) -> str:
        return self.class_name or "?"


ValueInfo = Tensor | Scalar | Opaque
UNKNOWN = Opaque()


def shapes_conflict(a: Tensor, b: Tensor) -> bool:
    """Whether two tensors differ in rank or in a static size, whatever their symbols stand for."""
    return len(a.sizes) != len(b.sizes) or any(
        x != y and isinstance(x, int) and isinstance(y, int) for x, y in zip(a.sizes, b.sizes, strict=True)
    )
