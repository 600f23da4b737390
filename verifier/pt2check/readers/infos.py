"""Tensor metadata and symbolic scalars. Each distinct info is decoded once."""

from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Raw

from pt2check.limits import LimitError, Limits
from pt2check.program.symbolic import Number
from pt2check.program.values import UNKNOWN, Formula, Scalar, Size, Symbolic, Tensor, ValueInfo
from pt2check.readers import wire
from pt2check.readers.decoding import Decoder, Json, Path, key_of

ScalarType = Literal["int", "float", "bool"]
Table = Literal["tensor", "int", "float", "bool"]

_LITERALS: dict[ScalarType, Any] = {"int": int | bool, "float": wire.Float, "bool": bool}


class Formulas(dict[str, Formula]):
    """Size expressions by their text."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits

    def __missing__(self, text: str) -> Formula:
        if len(text) > self._limits.expression_chars:
            raise LimitError(self._limits, "expression_chars", f"a size expression of {len(text):,} characters")
        formula = self[text] = Formula.parse(text)
        return formula


class InfoReader:
    def __init__(self, decoder: Decoder, dtypes: Mapping[int, str]) -> None:
        self._decoder = decoder
        self._dtypes = dtypes
        self.formulas = Formulas(decoder.limits)
        self._infos: dict[Table, dict[bytes, ValueInfo]] = {"tensor": {}, "int": {}, "float": {}, "bool": {}}
        self._sizes: dict[bytes, Size] = {}

    def table(self, kind: Table, raws: dict[str, Raw], path: Path) -> dict[str, ValueInfo]:
        known = self._infos[kind]
        return {name: known.get(key_of(raw)) or self.info(kind, raw, (*path, name)) for name, raw in raws.items()}

    def info(self, kind: Table, raw: Json, path: Path) -> ValueInfo:
        text = key_of(raw)
        if info := self._infos[kind].get(text):
            return info
        info = self._tensor(raw, path) if kind == "tensor" else Scalar(kind, self._scalar(kind, raw, path))
        if self._decoder.is_damaged(path):
            return UNKNOWN
        self._infos[kind][text] = info
        return info

    def _tensor(self, raw: Json, path: Path) -> Tensor:
        meta = self._decoder.decode(raw, wire.TensorMeta, path)
        return Tensor(
            self._decoder.member_of(self._dtypes, meta.dtype, (*path, "dtype")) or "",
            self._all_sizes(meta.sizes, (*path, "sizes")),
            self._all_sizes(meta.strides, (*path, "strides")),
            self._size(meta.storage_offset, (*path, "storage_offset")),
            str(meta.device),
            self._decoder.member_of(wire.LAYOUTS, meta.layout, (*path, "layout")) or "",
            meta.requires_grad,
        )

    def _all_sizes(self, raws: list[Raw], path: Path) -> tuple[Size, ...]:
        known = self._sizes.get
        return tuple([known(key_of(raw)) or self._size(raw, (*path, i)) for i, raw in enumerate(raws)])

    def _size(self, raw: Raw, path: Path) -> Size:
        text = key_of(raw)
        size = self._sizes.get(text)
        if size is None:
            value = self._scalar("int", raw, path)
            if isinstance(value, bool):
                self._decoder.lose("malformed", (*path, "as_int"), "is wrong: expected `int`, got `bool`")
            size = value if isinstance(value, Symbolic) else int(value)
            if not self._decoder.is_damaged(path):
                self._sizes[text] = size
        return size

    def _scalar(self, kind: ScalarType, raw: Json, path: Path) -> Number | Symbolic:
        variant = self._decoder.variant(raw, ("as_expr", f"as_{kind}"), path)
        if variant is None:
            return 0
        key, value = variant
        if key != "as_expr":
            return _number(self._decoder.decode(value, _LITERALS[kind], (*path, key)))
        expression = self._decoder.decode(value, wire.Expression, (*path, key))
        if kind != "bool" and expression.hint and f"as_{kind}" not in expression.hint:
            self._decoder.lose("malformed", (*path, key, "hint"), f"is wrong: expected `as_{kind}`")
        hint = next((_number(hint) for hint in (expression.hint or {}).values()), None)
        return Symbolic(self.formulas[expression.expr_str], hint)


def _number(value: Number | str) -> Number:
    return float(value) if isinstance(value, str) else value
