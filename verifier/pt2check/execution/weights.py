"""One pass over every member: its checksum, and whether the floats in it are finite."""

from collections.abc import Iterator

import numpy as np
import torch
from msgspec import Struct
from msgspec.structs import replace

from pt2check.analysis.context import Context, Progress
from pt2check.archive.zips import COPY_AGAIN
from pt2check.execution.streaming import Streaming
from pt2check.program.findings import Finding, Gap, listing
from pt2check.program.model import Blob, Stored
from pt2check.program.values import ITEM_BYTES
from pt2check.readers.files import Package
from pt2check.rules.weights import CHECKSUM, NON_FINITE, about


class Encoding(Struct, frozen=True):
    """With the sign cleared, a float's bits are `infinity` for an infinity, and above `finite` unless it is finite."""

    width: int
    finite: int
    infinity: int | None = None


_HALF = Encoding(2, 0x7BFF, 0x7C00)
_SINGLE = Encoding(4, 0x7F7FFFFF, 0x7F800000)
_DOUBLE = Encoding(8, 0x7FEFFFFFFFFFFFFF, 0x7FF0000000000000)
_ENCODINGS = {
    "float16": _HALF,
    "complex32": _HALF,
    "bfloat16": Encoding(2, 0x7F7F, 0x7F80),
    "float32": _SINGLE,
    "complex64": _SINGLE,
    "float64": _DOUBLE,
    "complex128": _DOUBLE,
    "float8_e5m2": Encoding(1, 0x7B, 0x7C),
    "float8_e4m3fn": Encoding(1, 0x7E),
}


class Span(Struct):
    """The bytes of a blob that one tensor shows, and the largest magnitude among them so far."""

    context: Context
    stored: Stored
    encoding: Encoding
    start: int
    end: int
    largest: int = 0
    # The first bytes of a float that the last chunk cut in two.
    carried: bytes = b""

    def feed(self, chunk: memoryview, at: int) -> None:
        part: bytes | memoryview = chunk[max(self.start - at, 0) : max(self.end - at, 0)]
        if self.carried:
            part = self.carried + part
        width = self.encoding.width
        usable = len(part) - len(part) % width
        self.carried = bytes(part[usable:])
        if usable:
            # As signed numbers the largest is the largest positive float, and as unsigned the largest negative one.
            signed, unsigned = (int(np.frombuffer(part[:usable], self._integers(kind)).max()) for kind in "iu")
            self.largest = max(self.largest, signed, unsigned & ((1 << 8 * width - 1) - 1))

    def _integers(self, kind: str) -> np.dtype[np.generic]:
        native: np.dtype[np.generic] = np.dtype(f"{kind}{self.encoding.width}")
        return native.newbyteorder() if self.stored.payload and self.stored.payload.swapped else native


def scan_weights(package: Package, contexts: list[Context], progress: Progress | None) -> Iterator[Finding | Gap]:
    spans: dict[Blob, list[Span]] = {member: [] for member in package.members}
    owners: dict[Blob, list[tuple[Context, Stored]]] = {}
    unscanned: list[str] = []
    for context in contexts:
        for stored in context.usage.stored:
            if stored.payload:
                owners.setdefault(stored.payload.blob, []).append((context, stored))
            if stored.payload and (span := _span(context, stored)):
                spans.setdefault(stored.payload.blob, []).append(span)
            elif _may_hold_floats(stored):
                unscanned.append(stored.fqn)
    if unscanned:
        why = "they are pickled objects, tensor subclasses, views with gaps, or of a rare float type"
        yield Gap("weights-not-scanned", f"the values of {listing(unscanned)}", why)

    def feed(blob: Blob, chunk: memoryview, at: int) -> None:
        for span in spans[blob]:
            if span.start < at + len(chunk) and at < span.end:
                span.feed(chunk, at)

    streaming = Streaming(spans, feed)
    # Not every release of `zipfile` can inflate several members at once.
    cores = torch.get_num_threads() if all(member.stored for member in package.members) else 1
    streaming.run(cores, progress)
    for blob, inside in spans.items():
        if blob in streaming.damaged:
            yield from _damage(blob, owners.get(blob, []))
        yield from filter(None, map(_finding, inside))
    if streaming.undecided:
        raise streaming.undecided


def _damage(blob: Blob, owners: list[tuple[Context, Stored]]) -> Iterator[Finding]:
    message = "the bytes of a member do not match its checksum"
    for context, stored in owners:
        yield replace(about(stored, message, COPY_AGAIN), rule=CHECKSUM.name, program=context.program.name)
    if not owners:
        yield Finding(rule=CHECKSUM.name, message=message, help=COPY_AGAIN, member=blob.name)


def _span(context: Context, stored: Stored) -> Span | None:
    tensor, payload = stored.tensor, stored.payload
    if not (tensor and payload and tensor.dtype in _ENCODINGS and tensor.layout == "strided") or stored.pickled:
        return None
    reach, offset = tensor.reach, tensor.offset
    if reach is None or not isinstance(offset, int) or offset < 0:
        return None
    # A view with gaps does not show all that lies between its ends.
    if reach - offset > (tensor.elements or 0):
        return None
    item = ITEM_BYTES[tensor.dtype]
    start, end = (payload.start + min(count * item, payload.size) for count in (offset, reach))
    return Span(context, stored, _ENCODINGS[tensor.dtype], start, end)


def _may_hold_floats(stored: Stored) -> bool:
    floats = stored.tensor and stored.tensor.dtype.startswith(("float", "bfloat", "complex"))
    return stored.pickled or bool(floats and stored.payload)


def _finding(span: Span) -> Finding | None:
    is_infinity = span.largest == span.encoding.infinity
    if span.largest <= span.encoding.finite or (is_infinity and not span.stored.is_parameter):
        return None
    # An export gives this name to a tensor that `forward` spells out, as in `torch.tensor(float("nan"))`.
    if not span.stored.is_parameter and span.stored.fqn.rpartition(".")[2].startswith("lifted_tensor_"):
        return None
    what = "a parameter" if span.stored.is_parameter else "a buffer or constant"
    help = "export a checkpoint from before training diverged, or keep this layer in a wider dtype"
    finding = about(span.stored, f"{what} holds {'infinity' if is_infinity else 'NaN'}", help)
    return replace(finding, rule=NON_FINITE.name, program=span.context.program.name)
