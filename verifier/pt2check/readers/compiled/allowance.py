"""The limits on reading compiled code, counted over the whole package."""

from pt2check.limits import LimitError, Limits


class Allowance:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._bytes = 0
        self._entries = 0

    def take_bytes(self, size: int, what: str) -> None:
        """Before a source, a JSON member or a table of a library is read into memory."""
        if size > self.limits.compiled_bytes:
            raise LimitError(self.limits, "compiled_bytes", f"the size of {what}, {size:,} bytes,")
        self._bytes += size
        if self._bytes > self.limits.inflated_bytes:
            raise LimitError(self.limits, "inflated_bytes", "the size of all sources, metadata and symbol tables")

    def take_entries(self, count: int) -> None:
        """Before entries of a library's tables are parsed."""
        self._entries += count
        if self._entries > self.limits.library_entries:
            raise LimitError(self.limits, "library_entries", "the number of entries in the libraries' tables")
