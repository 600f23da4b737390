"""Guards: Python conditions over `L`, the arguments of `forward`, which torch pastes into a function and runs."""

import ast
import math
from collections.abc import Callable, Sequence

from pt2check.program.grammar import Grammar, UnsafeError
from pt2check.program.pasting import Fate, fate_of_guard
from pt2check.program.symbolic import Apply, Expr
from pt2check.program.values import Scalar, Symbolic, Tensor, ValueInfo

PathKey = str | int
# No point gives this symbol a value, so that a guard that holds it is undecided.
UNDECIDED = "?"
# Nor this one, which stands for what raises in torch, such as the size of a dimension that an input lacks.
FAILS = "!"

_FUNCTIONS = {
    **dict.fromkeys(("max", "torch.sym_max"), "Max"),
    **dict.fromkeys(("min", "torch.sym_min"), "Min"),
    **dict.fromkeys(("int", "math.trunc", "torch.sym_int", "cast_symbool_to_symint_guardless"), "TruncToInt"),
    **dict.fromkeys(("float", "torch.sym_float"), "ToFloat"),
    **dict.fromkeys(("math.sqrt", "torch._sym_sqrt", "torch.sym_sqrt"), "OpaqueUnaryFn_sqrt"),
    **dict.fromkeys(("pow", "math.pow"), "Pow"),
    "abs": "Abs",
    "round": "RoundToInt",
    "math.floor": "FloorToInt",
    "math.ceil": "CeilToInt",
    "torch.sym_not": "Not",
    "torch.sym_ite": "Where",
    **{name: name for name in ("len", "bool", "IsNonOverlappingAndDenseIndicator")},
    **{
        f"{module}{name}": name
        for module in ("math.", "torch._sym_")
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "asin", "acos", "atan", "log", "log2", "exp", "isnan")
    },
}
_CONSTANTS = {"inf": math.inf, "math.inf": math.inf, "math.nan": math.nan}
_METHODS = ("size", "stride", "storage_offset", "dim", "numel", "item")


class GuardGrammar(Grammar):
    """Turns a guard into a condition over the program's symbols."""

    binary = Grammar.binary | {
        ast.BitAnd: "BitwiseFn_bitwise_and",
        ast.BitOr: "BitwiseFn_bitwise_or",
        ast.BitXor: "BitwiseFn_bitwise_xor",
    }

    def __init__(self, find_input: Callable[[Sequence[PathKey]], ValueInfo | None]) -> None:
        self._find_input = find_input

    def parse(self, text: str) -> Expr:
        expr = super().parse(text)
        if fate_of_guard(text) is Fate.RUNS:
            raise UnsafeError(text)
        return expr

    def other(self, node: ast.expr) -> Expr:
        match node:
            case ast.Constant(value=None | str()):
                return UNDECIDED
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return self.apply(UNDECIDED, items)
            case ast.Name() | ast.Attribute() if _dotted(node) in _CONSTANTS:
                return _CONSTANTS[_dotted(node)]
            case ast.Call(ast.Name("len"), [ast.Subscript() | ast.Attribute() as owner], []):
                return self._size(owner, ast.Constant(0), node)
            case ast.Call(func=function, keywords=[]) if _dotted(function) in _FUNCTIONS:
                return self.apply(_FUNCTIONS[_dotted(function)], node.args)
            case (
                ast.Subscript(ast.Call(ast.Attribute(owner, "size"), [], []), index)
                | ast.Subscript(ast.Attribute(owner, "shape"), index)
                | ast.Call(ast.Attribute(owner, "size"), [index], [])
            ) if _integer(index) is not None:
                return self._size(owner, index, node)
            case ast.Call(ast.Attribute(owner, "dim"), [], []) | ast.Attribute(owner, "ndim") if tensor := self._tensor(
                owner, node
            ):
                return len(tensor.sizes)
            case ast.Call(ast.Attribute(owner, "numel"), [], []) if tensor := self._tensor(owner, node):
                return Apply("Mul", tuple(map(_expr, tensor.sizes)))
        value = self._find_input(self._path_to(node, node))
        return _expr(value.value) if isinstance(value, Scalar) else UNDECIDED

    def _tensor(self, owner: ast.expr, enclosing: ast.expr) -> Tensor | None:
        value = self._find_input(self._path_to(owner, enclosing))
        return value if isinstance(value, Tensor) else None

    def _size(self, owner: ast.expr, index: ast.expr, enclosing: ast.expr) -> Expr:
        value, dimension = self._find_input(self._path_to(owner, enclosing)), _integer(index) or 0
        if not isinstance(value, Tensor):
            return FAILS if isinstance(value, Scalar) else UNDECIDED
        return _expr(value.sizes[dimension]) if -len(value.sizes) <= dimension < len(value.sizes) else FAILS

    def _path_to(self, node: ast.expr, enclosing: ast.expr) -> list[PathKey]:
        """The way from `L` to a value."""
        match node:
            case ast.Name(id="L"):
                return []
            case ast.Subscript(owner, ast.Constant(str(key))):
                return [*self._path_to(owner, enclosing), key]
            case ast.Subscript(owner, key) if (index := _integer(key)) is not None:
                return [*self._path_to(owner, enclosing), index]
            case ast.Subscript(owner, key) if _is_literal(key):
                return [*self._path_to(owner, enclosing), UNDECIDED]
            case ast.Attribute(owner, name) if not name.startswith("__"):
                return [*self._path_to(owner, enclosing), name]
            case ast.Call(ast.Attribute(owner, name), [] | [ast.Constant(int())], []) if name in _METHODS:
                return [*self._path_to(owner, enclosing), UNDECIDED]
        raise UnsafeError(enclosing)


def _integer(node: ast.expr) -> int | None:
    match node:
        case ast.Constant(int(number)):
            return number
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
            return -number
    return None


def _is_literal(node: ast.expr) -> bool:
    """Whether it is the `repr` of a number, of None, or of a tuple of those and of strings."""
    match node:
        case ast.Constant(int() | float() | str() | None) | ast.Name("inf"):
            return True
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float()) | ast.Name("inf")):
            return True
        case ast.Tuple(items):
            return all(map(_is_literal, items))
    return False


def _dotted(node: ast.expr) -> str:
    match node:
        case ast.Name(id=name):
            return name
        case ast.Attribute(ast.Name(id=module), name):
            return f"{module}.{name}"
    return ""


def _expr(value: Symbolic | float) -> Expr:
    if not isinstance(value, Symbolic):
        return value
    return UNDECIDED if value.formula.expr is None else value.formula.expr
