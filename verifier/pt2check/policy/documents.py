"""TOML that a person wrote, with each mistake named by its file, its key and the nearest valid spelling."""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from pt2check.common.spelling import suggest
from pt2check.errors import UsageError

Model = TypeVar("Model", bound=BaseModel)


def read_toml(path: Path) -> dict[str, Any]:
    # Most runs have no policy, and so are spared this import.
    import tomllib

    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path}: TOML must be UTF-8, and this is not: save it again as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: not valid TOML: {error}") from None


def digest(content: object) -> str:
    # TOML has dates, which JSON lacks.
    return hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()


def validate(model: type[Model], data: object, origin: object) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise UsageError("\n".join(f"{origin}: {_explain(model, mistake)}" for mistake in error.errors())) from None


def mistake(origin: object, key: str, problem: str) -> UsageError:
    return UsageError(f"{origin}: `{key}`: {problem}")


def _explain(model: type[BaseModel], error: ErrorDetails) -> str:
    keys, given = error["loc"], error["input"]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in keys).removeprefix(".")
    match error["type"]:
        case "extra_forbidden" if len(keys) > 1 and keys[-1] in model.model_fields:
            # In TOML a key belongs to the last heading above it.
            whole = "holds for the whole policy, and " if keys[0] == "override" and len(keys) == 3 else ""
            problem = f"{whole}belongs at the top of the file, above the first heading"
        case "extra_forbidden":
            problem = f"unknown key; {suggest(str(keys[-1]), _table_at(model, keys[:-1]).model_fields)}"
        case "missing" | "literal_error" if key == "version":
            problem = "write `version = 1`, the only version that this pt2check reads"
        case "missing":
            problem = "is required"
        case "literal_error":
            choices = re.findall(r"'(\w+)'", error["ctx"]["expected"])
            problem = f"unknown value `{given}`; {suggest(str(given), choices)}"
        case "string_type":
            problem = "must be text in quotes (as a number, 2.10 would be 2.1)"
        case "tuple_type" if isinstance(given, dict):
            problem = f"must be a list of tables: write `[[{key}]]`, with two brackets"
        case "tuple_type":
            problem = f'must be a list, such as `["{given}"]`'
        case "model_type" | "dict_type":
            problem = f"must be a table, under the heading `[{key}]`"
        case _:
            problem = error["msg"][0].lower() + error["msg"][1:]
    return f"`{key}`: {problem}"


def _table_at(model: type[BaseModel], keys: Sequence[str | int]) -> type[BaseModel]:
    for part in keys:
        if field := model.model_fields.get(str(part)):
            inner = (kind for kind in get_args(field.annotation) if isinstance(kind, type))
            model = next((kind for kind in inner if issubclass(kind, BaseModel)), model)
    return model
