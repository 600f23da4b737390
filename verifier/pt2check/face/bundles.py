"""The parts of a file that a thin upload sends, and those that a server keeps for a recheck."""

from pt2check.readers.files import Package
from pt2check.readers.keeping import weightless_bundle
from pt2check.readers.thin import write_thin

__all__ = ["Package", "weightless_bundle", "write_thin"]
