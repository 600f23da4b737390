"""A parser for torch's operator schemas, such as `acme::soft_clip(Tensor x, float limit=1.0) -> Tensor`."""

import re
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import NoReturn, TypeVar

import msgspec

T = TypeVar("T")

_TOKEN = re.compile(
    r"""[A-Za-z_][A-Za-z0-9_]*|[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?j?|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
    r"|::|->|\.\.\.|\S"
)
_GENERICS = frozenset({"Dict", "Future", "Await", "RRef", "Union"})
_BASES = _GENERICS | {
    *("Tensor", "Scalar", "int", "SymInt", "float", "SymFloat", "bool", "SymBool", "complex", "str", "None"),
    *("ScalarType", "Layout", "MemoryFormat", "Device", "DeviceIndex", "Dimname", "QScheme", "NoneType"),
    *("Generator", "Storage", "Stream", "Any", "AnyClassType", "AnyEnumType", "Capsule", "PyObject"),
}
_MAX_DEPTH = 16


class SchemaError(ValueError):
    """The text is not an operator schema."""


class Type(msgspec.Struct, frozen=True, gc=False):
    """The type of a parameter or result."""

    kind: str
    """`optional`, `list`, `tuple`, or the base name as written: `Tensor`, `SymInt`, `Dict`, a class, a variable."""
    element: "Type | None"
    """What an optional or a list holds."""
    length: int | None
    """The 2 of `int[2]`. torch does not enforce it, and takes one number in place of such a list."""
    text: str
    """The type as written, without alias annotations."""


class Parameter(msgspec.Struct, frozen=True, gc=False):
    """One parameter of an operator."""

    name: str
    type: Type
    has_default: bool
    keyword_only: bool
    writes: bool


class OpSchema(msgspec.Struct, frozen=True, dict=True):
    """The signature of one overload."""

    name: str
    """As in a program, with `.default` spelled out: `aten.add.Tensor`."""
    parameters: tuple[Parameter, ...]
    returns: tuple[Type, ...]
    variadic: bool
    variadic_returns: bool
    text: str

    @cached_property
    def by_name(self) -> dict[str, Parameter]:
        return {parameter.name: parameter for parameter in self.parameters}

    @cached_property
    def written(self) -> tuple[str, ...]:
        """The names of the parameters that the operator writes to."""
        return tuple(parameter.name for parameter in self.parameters if parameter.writes)


@lru_cache(maxsize=8192)
def parse_schema(text: str) -> OpSchema:
    """Parse a schema, or raise `SchemaError` with the place and what was expected there."""
    return _Parser(text).schema()


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens: list[str] = [*_TOKEN.findall(text), ""]
        self.at = 0
        self.keyword_only = False
        self.variadic = False

    def schema(self) -> OpSchema:
        namespace = self.identifier("a name such as `acme::soft_clip`")
        self.expect("::", "`::` between the namespace and the name, as in `acme::soft_clip`")
        name = self.identifier("the operator's name")
        overload = self.identifier("the overload's name") if self.take(".") else "default"
        self.expect("(", "`(` and the parameters")
        parameters = tuple(parameter for parameter in self.items(self.parameter) if parameter is not None)
        self.expect("->", "`->` and the results (`-> ()` if there are none)")
        variadic_returns = self.take("...")
        returns: list[Type] = []
        if not variadic_returns:
            returns = self.items(self.result) if self.take("(") else [self.result()]
        self.expect("", "the end of the schema")
        full_name = f"{namespace}.{name}.{overload}"
        return OpSchema(full_name, parameters, tuple(returns), self.variadic, variadic_returns, self.text)

    def parameter(self) -> Parameter | None:
        if self.variadic:
            self.fail("`)`, because `...` ends the parameters")
        if self.take("*"):
            self.keyword_only = True
            return None
        if self.take("..."):
            self.variadic = True
            return None
        kind, writes = self.type(0)
        name = self.identifier(f"the name of the `{kind.text}` parameter")
        has_default = self.take("=")
        if has_default:
            self.skip_default()
        return Parameter(name, kind, has_default, self.keyword_only, writes)

    def result(self) -> Type:
        kind, _ = self.type(0)
        if self.tokens[self.at].isidentifier():
            self.at += 1
        return kind

    def type(self, depth: int) -> tuple[Type, bool]:
        """A type, and whether any of its alias annotations marks a write."""
        kind = self.base(depth)
        writes = self.alias()
        while True:
            if self.take("?"):
                kind = Type("optional", kind, None, f"{kind.text}?")
            elif self.take("["):
                digits = self.tokens[self.at]
                length = int(digits) if digits.isdecimal() and len(digits) < 10 and self.take(digits) else None
                self.expect("]", "`]`")
                kind = Type("list", kind, length, f"{kind.text}[{'' if length is None else length}]")
                writes |= self.alias()
            else:
                return kind, writes

    def base(self, depth: int) -> Type:
        if depth > _MAX_DEPTH:
            self.fail("a less deeply nested type")
        if self.take("("):
            return Type("tuple", None, None, self.members(depth))
        word = self.tokens[self.at]
        # As in torch, an unknown word in lower case is a type variable.
        if word not in _BASES and word != "__torch__" and not word[:1].islower():
            self.fail("a type such as `Tensor`, `int`, `float`, `bool`, `str`, `Tensor?` or `int[]`")
        name = self.identifier("a type")
        while self.take("."):
            name += "." + self.identifier("the rest of the class's name")
        if name in _GENERICS:
            self.expect("(", f"`(` and what the `{name}` holds")
            return Type(name, None, None, name + self.members(depth))
        return Type(name, None, None, name)

    def members(self, depth: int) -> str:
        return "(" + ", ".join(self.items(lambda: self.type(depth + 1)[0].text)) + ")"

    def alias(self) -> bool:
        """Skip an annotation such as `(a!)` or `(a -> *)`, and say whether it marks a write."""
        if not self.take("("):
            return self.take("!")
        writes = False
        while not self.take(")"):
            token = self.tokens[self.at]
            if token not in ("!", "*", "->", "|") and not token.isidentifier():
                self.fail("an alias annotation such as `(a!)`")
            writes |= token == "!"
            self.at += 1
        return writes

    def skip_default(self) -> None:
        if self.take("["):
            self.items(self.skip_literal, "]")
        else:
            self.skip_literal()

    def skip_literal(self) -> None:
        self.take("-")
        token = self.tokens[self.at]
        if not (token[:1].isalnum() or (len(token) > 1 and token[0] in "\"'")):
            self.fail("a default value")
        self.at += 1

    def items(self, item: Callable[[], T], close: str = ")") -> list[T]:
        """Comma-separated items, up to and including the closing bracket."""
        if self.take(close):
            return []
        found = [item()]
        while not self.take(close):
            self.expect(",", f"`,` or `{close}`")
            found.append(item())
        return found

    def identifier(self, wanted: str) -> str:
        token = self.tokens[self.at]
        if not (token.isascii() and token.isidentifier()):
            self.fail(wanted)
        self.at += 1
        return token

    def take(self, token: str) -> bool:
        if self.tokens[self.at] != token:
            return False
        self.at += 1
        return True

    def expect(self, token: str, wanted: str) -> None:
        if not self.take(token):
            self.fail(wanted)

    def fail(self, wanted: str) -> NoReturn:
        token = self.tokens[self.at]
        if not token:
            raise SchemaError(f"expected {wanted}, but the schema ends")
        column = [match.start() for match in _TOKEN.finditer(self.text)][self.at] + 1
        raise SchemaError(f"expected {wanted}, but found `{token[:40]}` at column {column}")
