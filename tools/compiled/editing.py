"""Changed copies of packages, for measuring what a loader minds."""

import io
import struct
import zipfile
from pathlib import Path

from pt2check.limits import MIB

Members = dict[str, bytes]

# Every weight of the packages that `write_packages` compiles from `Scorer`.
WEIGHT = struct.pack("<f", 1.2345678)
# Where the header of a 64-bit ELF file has the offset of its table of sections.
_SECTIONS_FIELD = 40


def unzipped(path: Path) -> Members:
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members: Members, compression: int = zipfile.ZIP_STORED) -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, compression)
    return out.getvalue()


def library_of(members: Members) -> str:
    return next(name for name in members if name.endswith(".so"))


def without(members: Members, ending: str) -> Members:
    return {name: data for name, data in members.items() if not name.endswith(ending)}


def with_symbol_renamed(members: Members, symbol: str) -> Members:
    """The new name ends in `X`."""
    library = library_of(members)
    return members | {library: members[library].replace(f"{symbol}\0".encode(), f"{symbol[:-1]}X\0".encode())}


def with_second_model(members: Members, name: str) -> Members:
    """It comes last, and has other weights."""
    own = {member: data for member, data in members.items() if "/aotinductor/model/" in member}
    other_weight = struct.pack("<f", 2)
    return members | {m.replace("/model/", f"/{name}/"): data.replace(WEIGHT, other_weight) for m, data in own.items()}


def write_with_large_library(path: Path, members: Members, padding: int) -> None:
    """The library gets zeros before its table of sections, which is where a large model's weights are."""
    library = library_of(members)
    data = members[library]
    (sections,) = struct.unpack_from("<Q", data, _SECTIONS_FIELD)
    with zipfile.ZipFile(path, "w") as archive:
        for name in members:
            if name != library:
                archive.writestr(name, members[name])
        with archive.open(library, "w", force_zip64=True) as out:
            out.write(data[:_SECTIONS_FIELD] + struct.pack("<Q", sections + padding))
            out.write(data[_SECTIONS_FIELD + 8 : sections])
            for start in range(0, padding, MIB):
                out.write(bytes(min(MIB, padding - start)))
            out.write(data[sections:])
