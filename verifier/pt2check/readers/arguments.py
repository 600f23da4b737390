"""Arguments, from their unions. Each distinct byte string is decoded once."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from msgspec import Raw

from pt2check.limits import LimitError
from pt2check.program.graph import NONE, UNREADABLE, Argument, Graph, Kind, dict_of, list_of, literal, reference
from pt2check.readers import wire
from pt2check.readers.decoding import Decoder, Fields, Items, Json, Path, key_of

_PLAIN: dict[str, tuple[Kind, Any]] = {
    "as_int": ("int", int | bool),
    "as_bool": ("bool", bool),
    "as_string": ("str", str),
    "as_operator": ("operator", str),
}
_SYMBOLIC: dict[str, tuple[Kind, str]] = {
    "as_sym_int": ("sym_int", "as_int"),
    "as_sym_float": ("sym_float", "as_float"),
    "as_sym_bool": ("sym_bool", "as_bool"),
}
_ITEMS = {
    **{f"{key}s": key for key in ("as_tensor", "as_optional_tensor", "as_int", "as_float", "as_bool", "as_string")},
    **{f"{key}s": key for key in _SYMBOLIC},
    "as_nested_tensors": "as_tensors",
    "as_int_lists": "as_ints",
    "as_float_lists": "as_floats",
}
_OTHERS = ("as_none", "as_scalar_type", "as_layout", "as_memory_format", "as_device", "as_complex", "as_custom_obj")
_KEYS = frozenset({*_PLAIN, *_ITEMS, *_ITEMS.values(), *_OTHERS, "as_graph", "as_string_to_argument"})


class ArgumentReader:
    def __init__(
        self,
        decoder: Decoder,
        dtypes: Mapping[int, str],
        features: set[str],
    ) -> None:
        self.known: dict[bytes, Argument] = {}
        self._known_items: dict[tuple[str, bytes], Argument] = {}
        self._decoder = decoder
        self._features = features
        self._enums: dict[str, tuple[Kind, Mapping[int, str]]] = {
            "as_scalar_type": ("dtype", dtypes),
            "as_layout": ("layout", wire.LAYOUTS),
            "as_memory_format": ("memory_format", wire.MEMORY_FORMATS),
        }

    def expect_tensors(self, names: Iterable[str]) -> None:
        """Nearly every argument names a tensor, and writing that as torch does is quicker than decoding it."""
        self.known |= {
            f'{{"as_tensor": {{"name": "{name}"}}}}'.encode(): Argument("tensor", name, "tensor", (name,))
            # JSON escapes no character of an identifier.
            for name in filter(str.isidentifier, names)
        }

    def read(self, raw: Json, path: Path, subgraph: Callable[[Raw, Path], Graph] | None = None) -> Argument:
        """Only the arguments of a call, for which `subgraph` is given, can hold a graph."""
        text = key_of(raw)
        if argument := self.known.get(text):
            return argument
        if len(path) > self._decoder.limits.json_depth:
            raise LimitError(self._decoder.limits, "json_depth", "the nesting of an argument")
        variant = self._decoder.variant(raw, _KEYS, path)
        if variant is None:
            return UNREADABLE
        key, value = variant
        self._features.add(f"arg:{key}")
        if key == "as_graph" and subgraph:
            return literal("graph", subgraph(value, (*path, key)))
        if key == "as_string_to_argument":
            items = self._decoder.decode(value, Fields, (*path, key))
            return dict_of({name: self.read(item, (*path, key, name), subgraph) for name, item in items.items()})
        argument = self._convert(key, value, (*path, key))
        if self._decoder.is_damaged(path):
            return UNREADABLE
        self.known[text] = argument
        return argument

    def read_all(self, raws: list[Raw], path: Path) -> list[Argument]:
        known = self.known
        return [known.get(key_of(raw)) or self.read(raw, (*path, i)) for i, raw in enumerate(raws)]

    def _convert(self, key: str, raw: Raw, path: Path) -> Argument:
        decode = self._decoder.decode
        match key:
            case "as_none":
                return NONE
            case "as_tensor":
                return reference("tensor", decode(raw, wire.Named, path).name)
            case "as_custom_obj":
                return reference("object", decode(raw, wire.CustomObject, path).name)
            case "as_float":
                return literal("float", float(decode(raw, wire.Float, path)))  # type: ignore[arg-type]
            case "as_complex":
                number = decode(raw, wire.Complex, path)
                return literal("complex", complex(float(number.real), float(number.imag)))
            case "as_device":
                return literal("device", str(decode(raw, wire.Device, path)))
            case "as_optional_tensor":
                return self._either(raw, ("as_tensor", "as_none"), path)
            case _ if key in _PLAIN:
                return literal(_PLAIN[key][0], decode(raw, _PLAIN[key][1], path))
            case _ if key in _SYMBOLIC:
                return self._either(raw, ("as_name", _SYMBOLIC[key][1]), path, _SYMBOLIC[key][0])
            case _ if key in _ITEMS:
                items = decode(raw, Items, path)
                return list_of([self._item(_ITEMS[key], item, (*path, i)) for i, item in enumerate(items)])
            case _ if key in self._enums:
                kind, names = self._enums[key]
                return literal(kind, self._decoder.member_of(names, decode(raw, int, path), path))
        self._decoder.lose("malformed", path, "is a graph, which only a call can take")
        return UNREADABLE

    def _item(self, key: str, raw: Raw, path: Path) -> Argument:
        """The lists of a program are made of the same few sizes."""
        spelling = key, key_of(raw)
        item = self._known_items.get(spelling) or self._convert(key, raw, path)
        if not self._decoder.is_damaged(path):
            self._known_items[spelling] = item
        return item

    def _either(self, raw: Raw, keys: tuple[str, str], path: Path, named: Kind = "tensor") -> Argument:
        variant = self._decoder.variant(raw, keys, path)
        if variant is None:
            return UNREADABLE
        key, value = variant
        if key == "as_name":
            return reference(named, self._decoder.decode(value, str, (*path, key)))
        return self._convert(key, value, (*path, key))
