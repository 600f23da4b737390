"""The caller's eager model beside the program. Only copies of it are called, so that it stays as it was."""

import copy
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import torch
from msgspec import Struct

from pt2check.analysis.context import Context
from pt2check.analysis.interface import Port
from pt2check.execution.operators import Ambient
from pt2check.execution.trial import trees
from pt2check.execution.trial.differences import Comparer, Difference
from pt2check.execution.trial.instance import Result, Runnable, seeded
from pt2check.execution.trial.record import Record
from pt2check.execution.trial.storage import copied
from pt2check.execution.walk import Unknown
from pt2check.program.findings import Finding, Gap, listing, quote
from pt2check.program.values import Tensor
from pt2check.rules.run import DIFFERS_FROM_REFERENCE

_HELP = (
    "look for a Python branch on a size or a value, and for state in a plain attribute, which an export fixes; "
    "if a pass changed the numbers on purpose, set `[tolerance]` in the policy"
)


class ReferenceFailedError(Exception):
    """The eager model could not be called, so that there is nothing to compare with."""

    def __init__(self, why: str, *, raised: bool = True) -> None:
        super().__init__(why)
        # Whether the fault lies with the caller's model, rather than with what we can build.
        self.raised = raised


class Expected(Struct):
    """What the eager model did in one call."""

    returned: Any
    inputs: list[Any]
    drew_random_numbers: bool


class Reference:
    """One copy of the model, whose state goes on from call to call."""

    def __init__(self, model: Callable[..., Any], context: Context) -> None:
        self._model = _copy_of(model)
        self._context = context

    def call(self, inputs: list[Any], seed: int) -> Expected:
        in_spec, _ = trees.specs_of(self._context.program)
        if any(isinstance(value, Unknown) for value in inputs):
            raise ReferenceFailedError("only unpickling would build a sample; pass the call in `inputs=`", raised=False)
        own = [_placed(value, port) for value, port in zip(copied(inputs), self._context.interface.inputs, strict=True)]
        try:
            args, kwargs = trees.nested(in_spec, iter(own))
            with _as_an_export_runs_it(), _other_generators_kept(), seeded(seed) as draws:
                returned = self._model(*args, **kwargs)
        except trees.NestingError as error:
            raise ReferenceFailedError(str(error), raised=False) from None
        except MemoryError:
            raise
        # The caller's own code decides what it raises.
        except Exception as error:
            reason = str(error).strip().partition("\n")[0][:200]
            raise ReferenceFailedError(f"the reference raises {type(error).__name__}: {reason}") from None
        return Expected(returned, own, draws.used)


class ReferenceComparison:
    """Holds calls of a program to the model's. Each output is reported once, for the first call that shows it wrong."""

    def __init__(self, model: Callable[..., Any], runnable: Runnable, record: Record) -> None:
        self._model = model
        self._runnable = runnable
        self._context = runnable.context
        self._record = record
        self._comparer = Comparer(self._context.policy.tolerance, self._context)
        # The `id` of each port that is known to be wrong.
        self._wrong: set[int] = set()
        self._nests_wrongly = False

    def fresh_model(self) -> Reference:
        return Reference(self._model, self._context)

    def compare(self, model: Reference, inputs: list[Any], result: Result, call: str, seed: int = 0) -> None:
        """Raises ReferenceFailedError. If it returns, the model has made the call, even if the program could not."""
        expected = model.call(inputs, seed)
        if result.failure:
            return
        try:
            differences = self._differences(result, expected)
        except trees.NestingError as error:
            if not self._nests_wrongly:
                self._nests_wrongly = True
                help = "pass the model that was exported, with the same wrapper around it"
                self._report(Finding(message=f"the reference returns something else {call}: {error}", help=help))
            return
        wrong = [
            (port, found) for port, found in differences if found.is_past_tolerance and id(port) not in self._wrong
        ]
        undecided = []
        if wrong and result.drew_random_numbers:
            random = self._runnable.random_outputs(inputs)
            undecided = [port.label for port, _ in wrong if id(port) in random]
            wrong = [(port, found) for port, found in wrong if id(port) not in random]
        if undecided:
            why = "they depend on random numbers, which the program and the model draw in different ways"
            self._record.skip(Gap("run-random", f"{listing(undecided)} against the reference", why))
        known = sum(not isinstance(output, Unknown) for output in result.outputs)
        self._record.compared_calls += known > len(undecided) or not result.outputs
        if wrong:
            self._wrong.update(id(port) for port, _ in wrong)
            self._report(self._finding(call, wrong, expected.drew_random_numbers and not result.drew_random_numbers))

    def _differences(self, result: Result, expected: Expected) -> list[tuple[Port, Difference]]:
        """For each output that the program could compute, and each input as the call left it."""
        interface = self._context.interface
        _, out_spec = trees.specs_of(self._context.program)
        theirs = [*trees.flat(out_spec, expected.returned, "result"), *expected.inputs]
        pairs = zip((*interface.outputs, *interface.inputs), (*result.outputs, *result.inputs), theirs, strict=True)
        return [
            (port, self._comparer.difference(ours, other, same_dtype=True))
            for port, ours, other in pairs
            if not isinstance(ours, Unknown)
        ]

    def _finding(self, call: str, wrong: list[tuple[Port, Difference]], only_the_model_is_random: bool) -> Finding:
        port, worst = max(wrong, key=lambda pair: pair[1].size)
        is_input = any(port is taken for taken in self._context.interface.inputs)
        name = f"the input {quote(port.label)}, as the call leaves it," if is_input else quote(port.label)
        message = f"against the reference {call}, {name} {worst.text}"
        if others := [other.label for other, _ in wrong if other is not port]:
            message += f"; {listing(others)} {'differs' if len(others) == 1 else 'differ'} too"
        help = _HELP
        if only_the_model_is_random:
            help = "the reference draws random numbers and the program does not: call `eval()` on it, as for the export"
        return Finding(message=message, help=help, graph=self._context.program.graph, value=port.argument.name)

    def _report(self, finding: Finding) -> None:
        self._record.report(DIFFERS_FROM_REFERENCE.name, finding)


def _placed(value: Any, port: Port) -> Any:
    """The model is on the devices that it was exported for, if this host has them."""
    if isinstance(value, torch.Tensor) and isinstance(port.value, Tensor) and port.value.device != "cpu":
        with suppress(RuntimeError, AssertionError, ImportError):
            return value.to(port.value.device)
    return value


def _copy_of(model: Callable[..., Any]) -> Callable[..., Any]:
    with suppress(Exception):
        return copy.deepcopy(model)
    # A lock cannot be copied, nor can a tensor that was computed from a parameter, as in weight norm.
    stand_ins: dict[int, Any] = {}
    owner = getattr(model, "__self__", model)
    for part in owner.modules() if isinstance(owner, torch.nn.Module) else [owner]:
        for name, value in getattr(part, "__dict__", {}).items():
            if name not in ("_modules", "_parameters") and not _can_be_copied(value):
                stand_ins[id(value)] = value.detach().clone() if isinstance(value, torch.Tensor) else value
    try:
        return copy.deepcopy(model, stand_ins)
    except Exception as error:
        raise ReferenceFailedError(f"`copy.deepcopy` fails for the reference: {error!r:.200}") from None


def _can_be_copied(value: Any) -> bool:
    with suppress(Exception):
        copy.deepcopy(value)
        return True
    return False


@contextmanager
def _as_an_export_runs_it() -> Iterator[None]:
    """An export never takes the fast path of torch's own transformer, which gives zeros for padded tokens."""
    had_fast_path = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with torch.no_grad(), Ambient().applied():
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(had_fast_path)


@contextmanager
def _other_generators_kept() -> Iterator[None]:
    python_state, numpy_state = random.getstate(), np.random.get_state()
    gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
    try:
        with torch.random.fork_rng(gpus):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
