"""Dtypes as people write them in a policy."""

from pt2check.common.spelling import suggest
from pt2check.policy.documents import mistake
from pt2check.program.values import ITEM_BYTES

_DTYPE_ALIASES = {"float": "float32", "double": "float64", "half": "float16", "long": "int64", "int": "int32"}


def read_dtype(text: str, origin: str, key: str) -> str:
    name = text.lower().removeprefix("torch.")
    name = _DTYPE_ALIASES.get(name, name)
    if name not in ITEM_BYTES:
        raise mistake(origin, key, f"unknown dtype `{text}`; {suggest(name, ITEM_BYTES)}")
    return name
