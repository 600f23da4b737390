"""Payloads: by their sizes and, in a deep check, by their bytes.

- Each tensor has a payload, with data, that is long enough for its sizes, strides and offset.
- Each member matches its checksum, and each parameter is finite.
- A weight or a sample input carries little more than it shows.
- A tensor in memory is what its bytes say, and comes back so from a file.
"""

import sys
from collections.abc import Iterator

from pt2check.analysis.context import Context
from pt2check.analysis.fixes.storage import sample_inputs, trim_of, weight_inputs
from pt2check.analysis.mutations import bypassed_buffers, written_state
from pt2check.analysis.weights import used_weights
from pt2check.common.grouping import grouped
from pt2check.program import read_rules
from pt2check.program.findings import Finding, Fix, Subject, quote
from pt2check.program.model import Fact, Payload, Program, Stored
from pt2check.program.values import ITEM_BYTES, Tensor
from pt2check.rules.advice import SAVE_AGAIN
from pt2check.rules.metadata import impossibility
from pt2check.rules.rule import Findings, reported_rule, rule

# A batch that is a slice of a slightly larger one is not worth a warning.
_HIDDEN_FACTOR = 8
_HIDDEN_BYTES = 1024
# Earlier releases pickle their weights, flags included.
_SAVES_RAW_BYTES = (2, 9)

MISSING_PAYLOAD = reported_rule(
    read_rules.MISSING_PAYLOAD,
    """The member that should hold a weight or a constant is not in the archive.

    Why it matters:
        torch refuses the file. A tool that repacks archives may have dropped it.

    How to fix:
        Use the file as `torch.export.save` wrote it.

    Example:
        for name in archive.namelist():
            if not name.endswith("weight_0"):
                repacked.writestr(name, archive.read(name))
    """,
    kind="structure",
    found_by=["readers/stored.py"],
)
CHECKSUM = reported_rule(
    "weights/checksum",
    """A member's bytes do not match the checksum that was written with them (deep check).

    Why it matters:
        torch ignores checksums, so it loads damaged weights and gives wrong results.

    How to fix:
        Copy or download the file again, and compare its hash with the original's.

    Example:
        data = bytearray(Path("model.pt2").read_bytes())
        data[position_inside_a_weight] ^= 1
    """,
    kind="structure",
    found_by=["execution/weights.py"],
)
NON_FINITE = reported_rule(
    "weights/non-finite",
    """A parameter holds NaN or infinity, or a buffer holds NaN (deep check).

    Why it matters:
        It spreads to the outputs. Training diverged, or a cast to float16 overflowed. A buffer may hold infinity, as
        masks do.

    How to fix:
        Export an earlier checkpoint, or keep that layer in a wider dtype.

    Example:
        model.head.weight.data[0, 0] = 1e6
        program = export(model.half(), (x.half(),))
    """,
    "warning",
    kind="result",
    found_by=["execution/weights.py"],
)


@rule("weights/no-data", kind="structure", needs=Fact.NOTHING)
def no_data(program: Program, context: Context) -> Findings:
    """A weight in use has a shape but no values: it was a meta or a fake tensor when the program was saved.

    Why it matters:
        torch loads such a file and runs it, with zeros or meta tensors in place of the weights.

    How to fix:
        Build the model outside `torch.device("meta")` and `FakeTensorMode`, or load the checkpoint into it with
        `load_state_dict(..., assign=True)`, before the export.

    Example:
        with torch.device("meta"):
            model, x = Net(), torch.ones(2, 4)
        program = export(model, (x,))
    """
    empty = list(filter(lacks_data, context.usage.stored))
    if empty and (Fact.GRAPH | Fact.SIGNATURE) in program.facts:
        used = used_weights(program)
        empty = [stored for stored in empty if stored.fqn in used]
    for stored in empty:
        help = "load real weights before the export, with `load_state_dict(..., assign=True)` if the model is on `meta`"
        if stored.fqn in program.constants:
            help += "; in `forward`, use `.detach()` for `.data`, and a buffer for a NumPy array"
        yield about(stored, "a weight has no data, as when it is a meta or a fake tensor", help)


def lacks_data(stored: Stored) -> bool:
    tensor, payload = stored.tensor, stored.payload
    if tensor and 0 in tensor.sizes:
        return False
    return stored.dataless or bool(tensor and (tensor.device == "meta" or (payload and payload.size == 0)))


@rule("weights/payload-size", kind="structure", needs=Fact.NOTHING)
def payload_size(program: Program, context: Context) -> Findings:
    """A tensor's sizes, strides and offset reach past the end of its payload.

    Why it matters:
        torch refuses the file, and a runtime that maps the payload reads whatever lies behind it.

    How to fix:
        Make a weight that is a view of a larger tensor contiguous, with `.clone()`, before the export.

    Example:
        data = archive.read("model/data/weights/weight_0")
        repacked.writestr("model/data/weights/weight_0", data[:4])
    """
    problems: dict[tuple[Tensor, int], str | None] = {}
    for stored in (*context.usage.stored, *(program.samples.tensors if program.samples else ())):
        if stored.tensor and stored.payload:
            key = (stored.tensor, stored.payload.size)
            if key not in problems:
                problems[key] = _misfit(*key)
            if problems[key] and not lacks_data(stored):
                help = f"if it is a view of a larger tensor, `.clone()` it before the export; else {SAVE_AGAIN}"
                yield about(stored, f"{quote(stored.fqn) if stored.fqn else 'a sample input'} {problems[key]}", help)


def _misfit(tensor: Tensor, size: int) -> str | None:
    item = ITEM_BYTES.get(tensor.dtype)
    if problem := impossibility(tensor):
        return problem
    if (reach := tensor.reach) is None:
        return "is stored with a symbolic size"
    if item is None or tensor.layout != "strided":
        return None
    if reach * item > size:
        return f"is {tensor}, which with its strides and offset needs {reach * item:,} bytes, but has {size:,}"
    return f"has {size:,} bytes, which is no whole number of `{tensor.dtype}` elements" if size % item else None


@rule("weights/hidden-sample-data", "warning", kind="structure", needs=Fact.NOTHING, fixable="safe")
def hidden_sample_data(program: Program, context: Context) -> Findings:
    """A sample input is a small view of a large tensor, all of which is in the file.

    Why it matters:
        torch saves a view's whole storage, so exporting with `data[:2]` ships the data set to everyone who gets the
        model.

    How to fix:
        Export with `data[:2].clone()`. Do not drop the sample inputs instead: torch enforces guards only with them.

    Example:
        program = export(model, (training_set[:2],))
    """
    tensors = program.samples.tensors if program.samples else []
    for payload, size, views in _mostly_hidden(tensors):
        fix = Fix("trim-samples", "safe", (str(payload.start),))
        yield Finding(
            message=f"a sample input shows {size:,} bytes, but the file holds all {payload.size:,} of its storage",
            help="export with a copy, such as `data[:2].clone()`",
            fix=fix if _can_be_cut(payload, size, views, sample_inputs(context.usage), context) else None,
            member=payload.blob.name,
        )


@rule("weights/hidden-data", "warning", kind="structure", needs=Fact.STORED, fixable="safe")
def hidden_data(program: Program, context: Context) -> Findings:
    """A weight or a constant is a small view of a large tensor, all of which is in the file.

    Why it matters:
        torch saves a view's whole storage. The file is larger than the model, and ships the rows that were cut away.

    How to fix:
        Copy the slice, with `.clone()`, where the model takes it.

    Example:
        self.rows = nn.Parameter(table[:4])
    """
    for payload, size, views in _mostly_hidden(context.usage.stored):
        stored, inputs = views[0], weight_inputs(context.usage, views)
        fix = Fix("trim-weight", "safe", (stored.fqn,)) if _can_be_cut(payload, size, views, inputs, context) else None
        message = f"{quote(stored.fqn)} shows {size:,} bytes, but the file holds all {payload.size:,} of its storage"
        yield about(stored, message, "copy the slice with `.clone()` where the model takes it, and export again", fix)


def _can_be_cut(payload: Payload, shown: int, views: list[Stored], inputs: set[str], context: Context) -> bool:
    is_known = (Fact.GRAPH | Fact.SIGNATURE) in context.program.facts
    trim = trim_of(payload, views, inputs, context.usage) if is_known else None
    return trim is not None and not _hides_much(trim.size, shown)


def _hides_much(size: int, shown: int) -> bool:
    return size >= _HIDDEN_FACTOR * shown >= 0 and size - shown >= _HIDDEN_BYTES


def _mostly_hidden(tensors: list[Stored]) -> Iterator[tuple[Payload, int, list[Stored]]]:
    """Each payload of which its tensors show little, with the bytes that they show."""
    sizes = {tensor: _shown_bytes(tensor) for tensor in {stored.tensor for stored in tensors}}
    # Nearly always, each tensor fills its payload.
    if not any(stored.payload and stored.payload.size > sizes[stored.tensor] for stored in tensors):
        return
    for payload, views in grouped((stored.payload, stored) for stored in tensors if stored.payload).items():
        shown = sum(sizes[view.tensor] for view in views)
        if _hides_much(payload.size, shown):
            yield payload, shown, views


def _shown_bytes(tensor: Tensor | None) -> int:
    """A tensor that we cannot measure may show everything."""
    if tensor is None or tensor.elements is None:
        return sys.maxsize
    return tensor.elements * ITEM_BYTES.get(tensor.dtype, 1)


@rule("weights/lost-on-save", "warning", kind="result", needs=Fact.GRAPH | Fact.SIGNATURE | Fact.STORED)
def lost_on_save(program: Program, context: Context) -> Findings:
    """A program in memory has a weight that will not come back from a file as it is.

    Why it matters:
        torch saves the bytes of a lazily conjugated or negated tensor without that flag. It also saves `state_dict` and
        `constants` apart, so a view in one stops following a tensor in the other. The loaded program gives other
        results, and the file does not show why.

    How to fix:
        Call `resolve_conj()` or `resolve_neg()` on the tensor. Take a view of state in `forward`, not in `__init__`.

    Example:
        self.register_buffer("kernel", spectrum.conj())
        pt2check.verify(export(model, (x,)))
    """
    if program.layout != "live":
        return
    for stored in context.usage.stored if (context.usage.writer or (0, 0)) >= _SAVES_RAW_BYTES else ():
        if stored.lazily:
            message = f"{quote(stored.fqn)} is lazily {stored.lazily}, and a save drops that flag, so its signs change"
            yield about(stored, message, "call `.resolve_conj().resolve_neg()` on it where the model takes it")
    written = {spec.target for spec, _ in written_state(context.usage)}
    # A buffer that the program bypasses is never read, so nothing is lost if it stops following its constant.
    bypassed = set(bypassed_buffers(context.usage))
    weights = grouped((s.payload, s) for s in program.weights.values() if s.payload and s.fqn not in bypassed)
    for constant in program.constants.values():
        shared = weights.get(constant.payload, []) if constant.payload and constant.payload.size else []
        if shared and not written.isdisjoint(stored.fqn for stored in (constant, *shared)):
            message = (
                f"{quote(constant.fqn)} shares its storage with {quote(shared[0].fqn)}, and each call writes to it, "
                "but a save stores them apart"
            )
            yield about(constant, message, "take the view in `forward`, or make both persistent buffers")


def about(stored: Stored, message: str, help: str, fix: Fix | None = None) -> Finding:
    module = stored.fqn.rpartition(".")[0]
    subject = Subject("weight", stored.fqn)
    return Finding(
        message=message, help=help, subject=subject, fix=fix, value=stored.fqn, module=module, member=stored.member
    )
