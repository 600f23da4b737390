"""The Python interface."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from pt2check.engine import check
from pt2check.execution import Call, Eager
from pt2check.limits import Limits
from pt2check.policy import discover_policy, load_policy, plan_for
from pt2check.policy.documents import validate
from pt2check.policy.placing import callers_accepted
from pt2check.readers.inputs import Checkable
from pt2check.report.result import Report
from pt2check_schemas.options import Device, Options, Preset

if TYPE_CHECKING:
    from torch.export import ExportedProgram

Verifiable: TypeAlias = "str | os.PathLike[str] | bytes | IO[bytes] | ExportedProgram"


def verify(
    source: Verifiable,
    *,
    dialect: str | None = None,
    policy: str | os.PathLike[str] | None = None,
    deep: bool = False,
    strict: bool = False,
    allow_global: Iterable[str] = (),
    target_torch: str | None = None,
    target_device: Device | None = None,
    baseline: "Verifiable | None" = None,
    target_backend: Iterable[str] = (),
    run: bool = False,
    reference: Callable[..., Any] | None = None,
    inputs: Iterable[Call] = (),
    preset: Preset | None = None,
    allow_compiled: bool = False,
    accepted: str | os.PathLike[str] | None = None,
) -> Report:
    """Check a `.pt2` file, given as a path, bytes or a binary file, or an `ExportedProgram` in memory.

    A fault of the program is in the report, never an exception. `UsageError` means that an option, the policy or the
    baseline is wrong. Without `policy`, the nearest `pt2check.toml` or `[tool.pt2check]` applies, as on the command
    line.

    `run` calls the program on its samples. `reference` is the eager model to compare the results with, and `inputs`
    are more calls to try, each as `(args, kwargs)`. Both imply `run`.
    """
    eager = Eager(reference, list(inputs))
    given = {
        "dialect": dialect,
        "deep": deep,
        "strict": strict,
        "allow_global": _names(allow_global),
        "target_torch": target_torch,
        "target_device": target_device,
        "target_backend": _names(target_backend),
        "run": run or eager.is_given,
        "preset": preset,
        "allow_compiled": allow_compiled,
    }
    options = validate(Options, given, "pt2check.verify")
    chosen = discover_policy(Path.cwd()) if policy is None else load_policy(Path(policy))
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    plan = plan_for(path, options, chosen, callers_accepted(None if accepted is None else Path(accepted), chosen))
    old = None if baseline is None else _checkable(baseline)
    return check(_checkable(source), plan, baseline=old, limits=Limits.from_environment(), eager=eager)


def _names(given: Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _checkable(source: Verifiable) -> Checkable:
    if isinstance(source, str | os.PathLike):
        return Path(source)
    return bytes(source) if isinstance(source, bytearray | memoryview) else source
