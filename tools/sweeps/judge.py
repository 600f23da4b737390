"""What torch does with one of our own files. Each is tried in a forked process, since some crash torch or hang it."""

import io
import logging
import multiprocessing
import resource
import signal
import sys
import typing
import warnings
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from types import CodeType
from typing import Any, TypeVar

import torch
from msgspec import Struct

T = TypeVar("T")

# Inert stand-ins for code: a call of a built-in function with a number found nowhere else, and a missing module.
MARKER_NUMBER = 7310942
MARKER_CALL = f"ascii({MARKER_NUMBER})"
MARKER_MODULE = "pt2check_marker"

_CPU_SECONDS = 20
_MORE_MEMORY = 4 << 30


class Case(Struct):
    """One file to try. Its bytes are made only if they are needed."""

    label: str
    # None if torch refuses to write it.
    make: Callable[[], bytes | None]


class Opinion(Struct):
    # Such as `load: KeyError`. None if torch loads the file, builds its module and calls that on its samples.
    failure: str | None
    ran_marker: bool = False


def warm_up(data: bytes) -> None:
    """Have torch import what it needs once, before any fork."""
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    torch.set_num_threads(1)
    # torch's loader asks for the same few classes' hints for each object, which is most of its time.
    hints, known = typing.get_type_hints, {}

    def remembered(owner: Any, *arguments: Any, **options: Any) -> Any:
        if owner not in known:
            known[owner] = hints(owner, *arguments, **options)
        return known[owner]

    typing.get_type_hints = remembered  # type: ignore[assignment]
    _use(data)


def ask_torch(data: bytes) -> Opinion:
    return in_child(lambda: _watch(data)) or Opinion("crash")


def in_child(work: Callable[[], T]) -> T | None:
    """None if the child dies, or runs past its processor time."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_limited, args=(work, sender))
    child.start()
    sender.close()
    try:
        return typing.cast(T, receiver.recv())
    except EOFError:
        return None
    finally:
        receiver.close()
        child.join()


def _limited(work: Callable[[], object], sender: Connection) -> None:
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (_MORE_MEMORY, _MORE_MEMORY))
    sender.send(work())


def _use(data: bytes) -> str | None:
    stage = "load"
    try:
        program = torch.export.load(io.BytesIO(data))
        stage = "module"
        module = program.module()
        stage = "call"
        args, kwargs = program.example_inputs
        with torch.no_grad():
            module(*args, **kwargs)
    except Exception as error:
        return f"{stage}: {type(error).__name__}: {str(error)[-160:]!r}"
    return None


def _watch(data: bytes) -> Opinion:
    opinion = Opinion(None)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec" and isinstance(arguments[0], CodeType):
            opinion.ran_marker |= any(map(_calls_marker, _with_inner_code(arguments[0])))

    class Finder:
        """`importlib.import_module` raises no audit event."""

        def find_spec(self, name: str, *_: object) -> None:
            opinion.ran_marker |= MARKER_MODULE in name

    sys.addaudithook(audit)
    sys.meta_path.insert(0, Finder())
    opinion.failure = _use(data)
    return opinion


def _with_inner_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner_code(constant)


def _calls_marker(code: CodeType) -> bool:
    return "ascii" in code.co_names and MARKER_NUMBER in code.co_consts
