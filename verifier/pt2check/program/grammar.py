"""A closed grammar for the Python text in a file. Text is parsed into a tree and never evaluated."""

import ast
import re
import warnings

from pt2check.program.symbolic import Apply, Expr

_BINARY: dict[type[ast.AST], str] = {
    ast.Add: "Add",
    ast.Mult: "Mul",
    ast.Div: "IntTrueDiv",
    ast.FloorDiv: "FloorDiv",
    ast.Mod: "Mod",
    ast.Pow: "Pow",
    ast.LShift: "LShift",
    ast.RShift: "RShift",
    ast.BitAnd: "And",
    ast.BitOr: "Or",
    ast.And: "And",
    ast.Or: "Or",
    ast.Eq: "Equality",
    ast.NotEq: "Unequality",
    ast.LtE: "LessThan",
    ast.Lt: "StrictLessThan",
    ast.GtE: "GreaterThan",
    ast.Gt: "StrictGreaterThan",
}
_LARGEST_LITERAL_BITS = 512


class UnparsableError(ValueError):
    """The text is no expression."""


class UnsafeError(ValueError):
    """The text is an expression, but more than arithmetic."""

    def __init__(self, code: ast.AST | str) -> None:
        super().__init__(code if isinstance(code, str) else ast.unparse(code))


class Grammar:
    """Numbers and Python's operators. A subclass says which names, calls and other forms it accepts."""

    binary = _BINARY

    def parse(self, text: str) -> Expr:
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(text.strip(), mode="eval")
        except (SyntaxError, ValueError, MemoryError) as error:
            raise UnparsableError(error.msg if isinstance(error, SyntaxError) else "it is not Python text") from None
        return self.convert(tree.body)

    def convert(self, node: ast.expr) -> Expr:
        match node:
            case ast.Constant(value=int(value)) if value.bit_length() > _LARGEST_LITERAL_BITS:
                raise UnparsableError("a number is too large for a size")
            case ast.Constant(value=int(value) | float(value)):
                return value
            case ast.UnaryOp(op=ast.USub()):
                return _negated(self.convert(node.operand))
            case ast.UnaryOp(op=ast.Not() | ast.Invert()):
                return Apply("Not", (self.convert(node.operand),))
            case ast.BinOp(op=ast.Sub()):
                return Apply("Add", (self.convert(node.left), _negated(self.convert(node.right))))
            case ast.BinOp() if type(node.op) in self.binary:
                return self.apply(self.binary[type(node.op)], [node.left, node.right])
            case ast.BoolOp():
                return self.apply(_BINARY[type(node.op)], node.values)
            case ast.Compare() if all(type(sign) in _BINARY for sign in node.ops):
                terms = [self.convert(term) for term in (node.left, *node.comparators)]
                pairs = [Apply(_BINARY[type(sign)], (terms[i], terms[i + 1])) for i, sign in enumerate(node.ops)]
                return pairs[0] if len(pairs) == 1 else Apply("And", tuple(pairs))
            case ast.IfExp():
                return self.apply("Where", [node.test, node.body, node.orelse])
        return self.other(node)

    def apply(self, head: str, operands: list[ast.expr]) -> Apply:
        return Apply(head, tuple(self.convert(operand) for operand in operands))

    def other(self, node: ast.expr) -> Expr:
        raise UnsafeError(node)


def _negated(expr: Expr) -> Expr:
    return Apply("Mul", (-1, expr)) if isinstance(expr, Apply | str) else -expr


_SIZE_CHARACTERS = re.compile(r"""[\w .,'"()+\-*/%<>=!&|~]*""", re.ASCII)
_ALIASES = {
    "Eq": "Equality",
    "Ne": "Unequality",
    "Le": "LessThan",
    "Lt": "StrictLessThan",
    "Ge": "GreaterThan",
    "Gt": "StrictGreaterThan",
}
_CONSTANTS: dict[str, Expr] = {
    "true": True,
    "false": False,
    "oo": float("inf"),
    "int_oo": float("inf"),
    "nan": float("nan"),
}


class SizeGrammar(Grammar):
    """A size in either of torch's spellings: infix, or sympy's `srepr`.

    Any plain name can be called here; a rule then holds the names to those that torch writes. A string is accepted
    only where sympy does not evaluate it.
    """

    def parse(self, text: str) -> Expr:
        expr = super().parse(text)
        # sympy joins the lines and has a tokenizer of its own, so it could read anything else differently from us.
        if not _SIZE_CHARACTERS.fullmatch(text):
            raise UnsafeError(ascii(text))
        return expr

    def other(self, node: ast.expr) -> Expr:
        match node:
            case ast.Name(id=name):
                return _CONSTANTS.get(name, name)
            case ast.Call(func=ast.Name(id="Symbol"), args=[ast.Constant(value=str(name))]) if (
                name.isidentifier() and _plain_keywords(node)
            ):
                return name
            case ast.Call(func=ast.Name(id="Float"), args=[ast.Constant(value=str(digits))]) if _plain_keywords(node):
                try:
                    return float(digits)
                except ValueError:
                    raise UnsafeError(node) from None
            case ast.Call(func=ast.Name(id="Integer"), args=[number], keywords=[]):
                return self.convert(number)
            case ast.Call(func=ast.Name(id="Piecewise"), keywords=[]):
                return Apply("Piecewise", tuple(self._piece(piece) for piece in node.args))
            case ast.Call(func=ast.Name(id=head), keywords=[]):
                return self.apply(_ALIASES.get(head, head), node.args)
        raise UnsafeError(node)

    def _piece(self, node: ast.expr) -> Expr:
        return self.apply("ExprCondPair", node.elts) if isinstance(node, ast.Tuple) else self.convert(node)


def _plain_keywords(call: ast.Call) -> bool:
    return all(
        keyword.arg and isinstance(keyword.value, ast.Constant) and isinstance(keyword.value.value, int | None)
        for keyword in call.keywords
    )
