"""Symbolic sizes as trees, with their arithmetic and their infix text."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from typing import Any

from msgspec import Struct

Number = int | float | bool
Point = Mapping[str, Number]


class Apply(Struct, frozen=True):
    """A function of sympy or torch, by the name that `srepr` gives it."""

    head: str
    operands: tuple["Expr", ...]


# A string is the name of a symbol.
Expr = Apply | str | Number

_LARGEST_BITS = 512


def _bounded(value: Any) -> Any:
    if isinstance(value, int) and value.bit_length() > _LARGEST_BITS:
        raise OverflowError
    return value


def _power(base: Any, exponent: Any) -> Any:
    grows_by = (base.bit_length() - 1) * exponent if isinstance(base, int) else 0
    if abs(exponent) > _LARGEST_BITS or grows_by > _LARGEST_BITS:
        raise OverflowError
    return base**exponent


def _product(*factors: Any) -> Any:
    product = 1
    for factor in factors:
        product = _bounded(product * factor)
    return product


def _round(value: Any, digits: int | None = None) -> Any:
    """Python rounds an integer by computing ten to the power of the digits."""
    if digits is not None and abs(digits) > _LARGEST_BITS:
        raise OverflowError
    return round(value, digits)


def _ratio(numerator: Any, denominator: Any) -> Any:
    return numerator // denominator if numerator % denominator == 0 else numerator / denominator


def _same(value: Any) -> Any:
    return value


_COMPARISONS: dict[str, tuple[str, Callable[..., Any]]] = {
    "Equality": ("==", operator.eq),
    "Unequality": ("!=", operator.ne),
    "LessThan": ("<=", operator.le),
    "StrictLessThan": ("<", operator.lt),
    "GreaterThan": (">=", operator.ge),
    "StrictGreaterThan": (">", operator.gt),
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "Add": lambda *terms: sum(terms),
    "Mul": _product,
    "Rational": _ratio,
    "Max": lambda *values: max(values),
    "Min": lambda *values: min(values),
    "Abs": abs,
    "Not": operator.not_,
    "ExprCondPair": lambda value, condition: (value, condition),
    "Piecewise": lambda *pairs: next(value for value, condition in pairs if condition),
    "CeilDiv": lambda a, b: -(-a // b),
    "ModularIndexing": lambda a, b, c: a // b % c,
    "LShift": lambda a, b: a * _power(2, b),
    "RShift": operator.rshift,
    "RoundToInt": _round,
    "RoundDecimal": lambda value, digits: _round(float(value), digits),
    "TruncToInt": math.trunc,
    "TruncToFloat": lambda value: float(math.trunc(value)),
    "ToFloat": float,
    "Identity": _same,
    "OpaqueUnaryFn_sqrt": math.sqrt,
    "BitwiseFn_bitwise_and": lambda *values: reduce(operator.and_, values),
    "BitwiseFn_bitwise_or": lambda *values: reduce(operator.or_, values),
    **dict.fromkeys(("Pow", "FloatPow", "PowByNatural"), _power),
    **dict.fromkeys(("Mod", "PythonMod"), operator.mod),
    **dict.fromkeys(("FloorDiv", "CleanDiv"), operator.floordiv),
    **dict.fromkeys(("IntTrueDiv", "FloatTrueDiv"), operator.truediv),
    **dict.fromkeys(("FloorToInt", "floor"), math.floor),
    **dict.fromkeys(("CeilToInt", "ceiling"), math.ceil),
    **{head: compare for head, (_, compare) in _COMPARISONS.items()},
}
ARITHMETIC = frozenset({*_FUNCTIONS, "And", "Or", "Where"})


def evaluate(expr: Expr, point: Point) -> Number | None:
    """The value at a point, or None if a symbol has none there or the arithmetic is undefined."""
    try:
        value = _evaluate(expr, point)
    except (ArithmeticError, LookupError, TypeError, ValueError, StopIteration):
        return None
    return value if isinstance(value, int | float) else None


def _evaluate(expr: Expr, point: Point) -> Any:
    if isinstance(expr, str):
        return point[expr]
    if not isinstance(expr, Apply):
        return expr
    # As in Python, an operand that does not decide the result may be undefined.
    if expr.head in ("And", "Or"):
        return (all if expr.head == "And" else any)(_evaluate(operand, point) for operand in expr.operands)
    if expr.head == "Where":
        condition, then, otherwise = expr.operands
        return _evaluate(then if _evaluate(condition, point) else otherwise, point)
    operands = [_evaluate(operand, point) for operand in expr.operands]
    if expr.head != "Piecewise" and tuple in map(type, operands):
        raise TypeError
    return _bounded(_FUNCTIONS[expr.head](*operands))


def subexpressions(expr: Expr) -> Iterator[Expr]:
    """The expression and everything inside it."""
    pending = [expr]
    while pending:
        part = pending.pop()
        yield part
        if isinstance(part, Apply):
            pending.extend(part.operands)


def is_data_dependent(symbol: str) -> bool:
    """torch names a size that comes from an input's shape `s<n>`, and one that comes from data `u<n>` or `zuf<n>`."""
    return symbol.startswith(("u", "zuf"))


_INFIX = {
    "Or": (" or ", 1),
    "And": (" and ", 2),
    **{head: (f" {sign} ", 3) for head, (sign, _) in _COMPARISONS.items()},
    "Add": (" + ", 4),
    "Mul": ("*", 5),
    "FloorDiv": ("//", 5),
    "IntTrueDiv": ("/", 5),
    "Rational": ("/", 5),
    "Mod": ("%", 5),
    "PythonMod": ("%", 5),
    "Pow": ("**", 6),
}


def show(expr: Expr, enclosing: int = 0) -> str:
    """Infix text, such as `2*s0 + 1`."""
    if not isinstance(expr, Apply):
        return str(expr)
    if expr.head not in _INFIX:
        return f"{expr.head}({', '.join(map(show, expr.operands))})"
    sign, strength = _INFIX[expr.head]
    text = sign.join(show(operand, strength) for operand in expr.operands).replace("+ -1*", "- ").replace("+ -", "- ")
    return f"({text})" if strength <= enclosing else text
