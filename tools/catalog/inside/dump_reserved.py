"""Writes the names that the installed torch keeps for itself, and a few values that it accepts, as JSON.

Usage: dump_reserved OUTPUT. Each attribute of the built module is tried in each place of a weight's name.
"""

import contextlib
import copy
import dis
import io
import json
import math
import sys
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .registry import torch

# How a tried name becomes part of a weight's name: as that of a submodule, or of the weight itself.
PATTERNS = {"root": ("{}.leaf", "{}"), "inner": ("outer.{}.leaf", "outer.{}")}
SAMPLE = torch.tensor([1.0, 2.0])
GUARDS = {
    "guard on *args": "L['rest'][0].size()[0] == 2",
    "guard on flat_args": "L['flat_args'][0].size()[0] == 2",
    "guard with inf": "L['x'].size()[0] < inf",
}


class Probe(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.weight = torch.nn.Parameter(SAMPLE * 3)

    def forward(self, x: Any) -> Any:
        return x * self.weight


def renamed(program: Any, name: str) -> Any:
    """The probe's program as it would be if the model had called its weight something else."""
    result = copy.copy(program)
    result._graph_signature = copy.deepcopy(program.graph_signature)
    result.graph_signature.input_specs[0].target = name
    result._state_dict = {name: program.state_dict["weight"]}
    return result


def works(program: Any, expected: Any, *arguments: Any) -> bool:
    try:
        with torch.no_grad():
            return bool(torch.equal(program.module()(*arguments), expected))
    except Exception:
        return False


def reserved_attributes() -> dict[str, list[str]]:
    model = Probe()
    program, expected = torch.export.export(model, (SAMPLE,)), model(SAMPLE)
    candidates = {"root": dir(program.module()), "inner": dir(torch.nn.Module())}

    def is_usable(name: str, place: str) -> bool:
        return all(works(renamed(program, pattern.format(name)), expected, SAMPLE) for pattern in PATTERNS[place])

    if not all(is_usable("innocent", place) for place in PATTERNS):
        sys.exit("the probe fails even with an ordinary name")
    return {place: [name for name in names if not is_usable(name, place)] for place, names in candidates.items()}


def exported(forward: Callable[..., Any], *arguments: Any) -> Any:
    module = torch.nn.Module()
    module.forward = forward
    return torch.export.export(module, arguments)


def globals_of(program: Any) -> set[str]:
    instructions = dis.get_instructions(program.module().forward)
    return {instruction.argval for instruction in instructions if instruction.opname == "LOAD_GLOBAL"}


def globals_by_cause() -> Iterator[tuple[str, list[str]]]:
    """The names that the source of `forward` reads, by what in a program makes it read them."""
    always = globals_of(exported(lambda x: x, SAMPLE))
    with_operator = globals_of(exported(lambda x: x + 1, SAMPLE))
    yield "always", sorted(always)
    yield "operator", sorted(with_operator - always)
    programs = {
        "infinity": exported(lambda x: x + math.inf, SAMPLE),
        "nan": exported(lambda x: x + math.nan, SAMPLE),
        "device": exported(lambda x: x + torch.ones(2, device="cpu"), SAMPLE),
        "quoted weight": renamed(torch.export.export(Probe(), (SAMPLE,)), "0"),
    }
    for cause, program in programs.items():
        yield cause, sorted(globals_of(program) - with_operator)


def with_unused_region(x: Any) -> Any:
    with torch.no_grad():
        x.sin()
    return x + 1


def with_loop(x: Any) -> Any:
    from torch._higher_order_ops.while_loop import while_loop

    loop: Any = while_loop
    return loop(lambda y: y.sum() < 9, lambda y: (y * 2,), (x,))


def runs_once_saved(forward: Callable[[Any], Any]) -> bool:
    program = exported(forward, SAMPLE)
    try:
        torch.export.save(program, buffer := io.BytesIO())
        torch.export.load(io.BytesIO(buffer.getvalue())).module()(SAMPLE)
    except Exception:
        return False
    return True


def takes_guard(guard: str) -> bool:
    """Whether a call gets past a guard that holds, in the spelling of whichever release wrote the file."""
    program = exported(lambda x, *rest: x + rest[0], SAMPLE, SAMPLE.clone())
    program._guards_code = [guard]
    return works(program, SAMPLE * 2, SAMPLE, SAMPLE)


def abilities() -> Iterator[str]:
    program = exported(lambda x, scale: x + 1, SAMPLE, math.nan)
    if "_guards_fn" in dict(program.module().named_children()):
        yield "guards"
        yield from (ability for ability, guard in GUARDS.items() if takes_guard(guard))
    if works(program, SAMPLE + 1, SAMPLE, math.nan):
        yield "nan input"
    if runs_once_saved(with_unused_region):
        yield "region without results"
    # The first parameter of `uniform_` is called `from`.
    if runs_once_saved(lambda x: x + torch.empty(2).uniform_()):
        yield "default of a keyword"
    if runs_once_saved(lambda x: (x + 1, 0.5)):
        yield "float result"
    if runs_once_saved(with_loop):
        yield "while loop"


def device_types() -> list[str]:
    """torch lists them only when it refuses another."""
    try:
        torch.device("unknown")
    except RuntimeError as error:
        return str(error).partition("one of ")[2].partition(" device type")[0].split(", ")
    sys.exit("torch takes any device type")


def container_versions() -> Iterator[int]:
    for version in range(100):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr("root/.data/version", f"{version}\n")
        with contextlib.suppress(RuntimeError):
            torch._C.PyTorchFileReader(io.BytesIO(buffer.getvalue()))
            yield version


def main(output: str) -> None:
    facts = {
        "attributes": reserved_attributes(),
        "globals": dict(globals_by_cause()),
        "abilities": list(abilities()),
        "device_types": device_types(),
        "container_versions": list(container_versions()),
    }
    Path(output).write_text(json.dumps(facts))


if __name__ == "__main__":
    main(*sys.argv[1:])
