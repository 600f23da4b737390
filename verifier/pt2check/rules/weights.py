"""Payloads: by their sizes and, in a deep check, by their bytes.

- Each tensor has a payload, with data, that is long enough for its sizes, strides and offset.
- Each member matches its checksum, and each parameter is finite.
- A sample input carries little more than it shows.
"""

from pt2check.analysis.context import Context
from pt2check.program.findings import Finding, Flaw, quote
from pt2check.program.model import Fact, Payload, Program, Stored
from pt2check.program.values import ITEM_BYTES, Tensor
from pt2check.rules.advice import SAVE_AGAIN
from pt2check.rules.metadata import impossibility
from pt2check.rules.rule import Findings, reported_rule, rule

# A batch that is a slice of a slightly larger one is not worth a warning.
_HIDDEN_FACTOR = 8
_HIDDEN_BYTES = 1024

MISSING_PAYLOAD = reported_rule(
    Flaw.MISSING_PAYLOAD.value,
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
    found_by=["execution/weights.py"],
)


@rule("weights/no-data", needs=Fact.NOTHING)
def no_data(program: Program, context: Context) -> Findings:
    """A weight has a shape but no values: it was a meta or a fake tensor when the program was saved.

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
    for stored in filter(lacks_data, context.usage.stored):
        yield about(
            stored,
            "a weight has no data, as when it is a meta or a fake tensor",
            "load real weights before the export, with `load_state_dict(..., assign=True)` if the model is on `meta`",
        )


def lacks_data(stored: Stored) -> bool:
    tensor, payload = stored.tensor, stored.payload
    if tensor and 0 in tensor.sizes:
        return False
    return stored.dataless or bool(tensor and (tensor.device == "meta" or (payload and payload.size == 0)))


@rule("weights/payload-size", needs=Fact.NOTHING)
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
    for stored in context.usage.stored:
        if stored.tensor and stored.payload:
            key = (stored.tensor, stored.payload.size)
            if key not in problems:
                problems[key] = _misfit(*key)
            if problems[key] and not lacks_data(stored):
                help = f"if it is a view of a larger tensor, `.clone()` it before the export; else {SAVE_AGAIN}"
                yield about(stored, f"{quote(stored.fqn)} {problems[key]}", help)


def _misfit(tensor: Tensor, size: int) -> str | None:
    item = ITEM_BYTES.get(tensor.dtype)
    if problem := impossibility(tensor):
        return problem
    if tensor.reach is None:
        return "is stored with a symbolic size"
    if item is None or tensor.layout != "strided":
        return None
    if tensor.reach * item > size:
        return f"is {tensor}, which with its strides and offset needs {tensor.reach * item:,} bytes, but has {size:,}"
    return f"has {size:,} bytes, which is no whole number of `{tensor.dtype}` elements" if size % item else None


@rule("weights/hidden-sample-data", "warning", Fact.NOTHING)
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
    if program.samples is None:
        return
    shown: dict[Payload, int] = {}
    for sample in program.samples.tensors:
        if sample.tensor and sample.payload:
            size = (sample.tensor.elements or 0) * ITEM_BYTES.get(sample.tensor.dtype, 1)
            shown[sample.payload] = shown.get(sample.payload, 0) + size
    for payload, size in shown.items():
        if payload.size >= _HIDDEN_FACTOR * size and payload.size - size >= _HIDDEN_BYTES:
            yield Finding(
                message=f"a sample input shows {size:,} bytes, but the file holds all {payload.size:,} of its storage",
                help="export with a copy, such as `data[:2].clone()`",
                member=payload.blob.name,
            )


def about(stored: Stored, message: str, help: str) -> Finding:
    module = stored.fqn.rpartition(".")[0]
    return Finding(message=message, help=help, value=stored.fqn, module=module, member=stored.member)
