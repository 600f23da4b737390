"""The requests that one converter gets about one file, within the check's limits."""

import signal
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from msgspec import Struct, convert

from pt2check.analysis.context import Context, Progress
from pt2check.analysis.interface import Port
from pt2check.analysis.mutations import mutated_inputs
from pt2check.converters import values
from pt2check.converters.complaints import lacks_memory
from pt2check.converters.known import Adapter
from pt2check.execution.conversion.process import IDLE, Launch, Message, Process, Purpose, python_variable
from pt2check.limits import LimitError
from pt2check.program.findings import UndecidedError
from pt2check.program.treespec import NAMEDTUPLE, Tree
from pt2check.program.values import Tensor

# The stage of a call of the converted model.
CALL = "call"
# Loading, at most three stages of a conversion, and the calls.
_STEPS = 5


class Answer(Struct):
    # The last stage that was started. None while torch, and not the converter, is at work.
    stage: str | None = None
    # What it raised, or how it crashed; the operators that it says it lacks; and the words of its whole message.
    complaint: str | None = None
    lacks: list[str] = []
    words: list[str] = []
    # Why we could not try.
    cannot: str | None = None
    # How the converted model's inputs or results are not the program's, and at which input.
    misfit: str | None = None
    input: int | None = None
    # Of a conversion: whether this machine can run the result, and what that rounds to.
    runs: bool = False
    precision: str = "float32"
    # Of a call.
    values: list[Any] = []
    # Of a survey.
    steps: list[Message] = []
    remedies: list[Message] = []

    @property
    def worked(self) -> bool:
        return not (self.complaint or self.cannot or self.misfit)


class Session:
    """Each method raises UndecidedError if the converter is not installed, or passes a limit."""

    def __init__(
        self,
        adapter: Adapter,
        purpose: Purpose,
        file: Path,
        context: Context,
        deadline: float,
        progress: Progress | None,
        closing: ExitStack,
    ) -> None:
        """`file` is our own copy. To `convert`, it must have been admitted."""
        self.adapter = adapter
        self.deadline = deadline
        self.versions: dict[str, str] = {}
        self._limits = context.limits
        self._launch = Launch.of(adapter, purpose, context.limits)
        self._progress = progress
        self._folder = Path(tempfile.mkdtemp(dir=file.parent))
        self._about: Message = {"file": str(file), "folder": str(self._folder), "samples": None} | _about(context)
        if purpose == "read":
            self._about["libraries"] = []
        self._process: Process | None = None
        self._is_waiting = False
        closing.callback(self._release)

    def set_samples(self, samples: Sequence[Any]) -> None:
        self._about["samples"] = values.write(samples, self._folder / "samples")

    @property
    def is_open(self) -> bool:
        """Whether the model that was made last is still there."""
        return bool(self._process and self._process.has_file)

    def make(self, **how: Any) -> Answer:
        """Convert the program, or read the converted file."""
        self.begin(self._launch.purpose, **how)
        return self.answer()

    def call(self, inputs: Sequence[Any], *, restart: bool) -> Answer:
        self.begin("call", inputs=values.write(inputs, self._folder / "inputs"), restart=restart)
        answer = self.answer()
        if answer.worked:
            answer.values = values.read(answer.values, self._folder / "results")
        return answer

    def survey(self, culprit: str | None = None) -> Answer:
        self.begin("survey", culprit=culprit)
        return self.answer()

    def begin(self, do: str, **how: Any) -> None:
        """Without waiting, so that several converters can work at once."""
        if self._process is None:
            try:
                self._process = IDLE.take(self._launch)
            except OSError as error:
                raise self._not_installed(f"`{self._launch.python}` cannot be started: {error.strerror}") from None
        self._process.send(self._about | how | {"do": do})
        self._is_waiting = True

    def answer(self) -> Answer:
        process, stage, done = self._process, None, 0
        assert process
        if process.greeting is None:
            process.greeting = self._greeting(process)
        self.versions = process.greeting["versions"]
        while "stage" in (message := self._receive(process)):
            stage, done = message["stage"], _STEPS - 1 if message["stage"] == CALL else done + 1
            if self._progress:
                self._progress(done, _STEPS)
        self._is_waiting = False
        if "died" in message:
            message = self._death(process, message["died"])
        if message.get("out_of_memory"):
            self._close()
            raise LimitError(self._limits, "memory_bytes", "the converter's memory")
        return convert(message | {"stage": stage}, Answer)

    def _greeting(self, process: Process) -> Message:
        message = self._receive(process)
        if "versions" in message:
            return message
        why = message.get("missing") or process.last_words().strip().rpartition("\n")[2] or "it ends at once"
        self._close()
        raise self._not_installed(f"`{self._launch.python}` cannot import it ({why[:200]})")

    def _not_installed(self, why: str) -> UndecidedError:
        elsewhere = f"if that is in another environment, name its Python in {python_variable(self.adapter)}"
        return UndecidedError("converter-not-installed", f"{why}: {self.adapter.install}; {elsewhere}")

    def _receive(self, process: Process) -> Message:
        try:
            return process.receive(self.deadline)
        except TimeoutError:
            self._close()
            raise LimitError(self._limits, "seconds", "the converter's time") from None

    def _death(self, process: Process, status: int) -> Message:
        out_of_memory = lacks_memory(process.last_words())
        process.has_file = False
        if not process.is_alive:
            self._close()
        if status == -getattr(signal, "SIGKILL", 0):
            raise UndecidedError("converter-killed", "its process was killed, as when the machine runs out of memory")
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return {"complaint": f"a crash ({cause})", "out_of_memory": out_of_memory}

    def _close(self) -> None:
        if self._process:
            self._process.close()
        self._process, self._is_waiting = None, False

    def _release(self) -> None:
        process = self._process
        if process and process.greeting and process.greeting["reusable"] and not self._is_waiting:
            if process.has_file:
                process.send({"do": "end"})
            IDLE.give_back(process)
        else:
            self._close()


def _about(context: Context) -> Message:
    """What the process must know of the program. The libraries' names are our catalog's, and not the file's."""
    program, interface, written = context.program, context.interface, mutated_inputs(context.usage)
    signatures = (call.signature for call in program.module_calls if call.signature)
    specs = (spec for one in signatures for spec in (one.in_spec, one.out_spec) if isinstance(spec, Tree))
    trees = [tree for spec in specs for tree in spec.subtrees() if tree.class_name]
    providers = (callee.op.provider for callee in context.usage.mentions if callee.op)
    return {
        "name": "model" if program.layout == "live" else program.name,
        "is_live": program.layout == "live",
        "libraries": sorted(set(filter(None, providers))),
        "types": {tree.class_name: _fields(tree, context) for tree in trees},
        "signature": {
            "inputs": [_port(port, [port.name], is_written=port.name in written) for port in interface.inputs],
            "outputs": [_port(port, []) for port in interface.outputs],
        },
    }


def _fields(tree: Tree, context: Context) -> list[str] | None:
    if tree.type != NAMEDTUPLE:
        return None
    named = context.program.namedtuple_fields.get(tree.class_name or "", [])
    return named if len(named) == len(tree.children) else [f"field{i}" for i in range(len(tree.children))]


def _port(port: Port, names: list[str], *, is_written: bool = False) -> Message:
    """A converted model may also call it by its key or its attribute, as `logits` for `result.logits`."""
    key = port.label.rstrip("]'").replace("['", ".").rpartition(".")[2]
    names = list(dict.fromkeys([*names, port.label, key]))
    if isinstance(port.value, Tensor):
        kind = "complex" if port.value.dtype.startswith("complex") else "tensor"
    else:
        kind = "number" if port.argument.names else "none" if port.argument.value is None else "constant"
    return {"names": names, "kind": kind, "is_scalar": not port.sizes, "is_written": is_written}
