"""Measures what each release does with compiled packages, and writes the catalog's `compiled.json`.

python -m tools.compiled.measure WORK

WORK is the folder of `tools.catalog.measure`, with its environments. Each release must be a build for CUDA, though no
GPU is needed. Every step keeps its result there, so a run can be resumed.
"""

import argparse
import json
import sys
from functools import cache
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from pt2check import verify
from pt2check.archive.sources import in_memory
from pt2check.catalog.compiled import INTERFACE_PREFIXES
from pt2check.catalog.releases import format_release, releases
from pt2check.limits import Limits
from pt2check.readers.compiled.allowance import Allowance
from pt2check.readers.compiled.elf import ElfReader
from tools.catalog.output import DATA, spans, write
from tools.compiled import editing
from tools.compiled.environments import outcomes, packages

RELEASES = [format_release(release) for release in releases()]
# torch 2.5 raises while it writes a package.
WRITERS = RELEASES[1:]


def exported_symbols(work: Path, release: str) -> list[str]:
    kept = work / "dumps" / f"torch-{release}" / "symbols.json"
    if not kept.exists():
        (folder,) = (work / "envs" / f"torch-{release}").glob("lib/*/site-packages/torch/lib")
        names = [name for part in ("cpu", "cuda") for name in _interface_of(folder / f"libtorch_{part}.so")]
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(names))
    symbols: list[str] = json.loads(kept.read_text())
    return symbols


def _interface_of(library: Path) -> list[str]:
    with library.open("rb") as file:
        table = ELFFile(file).get_section_by_name(".dynsym")
        assert isinstance(table, SymbolTableSection)
        defined = (symbol.name for symbol in table.iter_symbols() if symbol["st_shndx"] != "SHN_UNDEF")
        return [name for name in defined if name.startswith(INTERFACE_PREFIXES)]


@cache
def _exports(package: Path) -> frozenset[str]:
    members = editing.unzipped(package)
    library = ElfReader(in_memory(members[editing.library_of(members)]), Allowance(Limits())).library("")
    return frozenset(library.exports)


def changed_copies(work: Path, release: str) -> dict[str, Path]:
    """Of the release's own package: without its sources, beside a model of a longer name, and less each entry point."""
    (plain,) = packages(work, release, ["plain"])
    members = editing.unzipped(plain)
    copies = {"no source": editing.without(members, ".cpp"), "prefix": editing.with_second_model(members, "model_2")}
    for name in sorted(_exports(plain)):
        if name.startswith("AOTInductor"):
            copies[name] = editing.with_symbol_renamed(members, name)
    folder = plain.parent / "changed"
    folder.mkdir(exist_ok=True)
    for name, copy in copies.items():
        (folder / f"{name}.pt2").write_bytes(editing.zipped(copy))
    return {name: folder / f"{name}.pt2" for name in copies}


def measure(work: Path) -> dict[str, object]:
    plain = {writer: packages(work, writer, ["plain"])[0] for writer in WRITERS}
    layouts: dict[str, set[str]] = {"flat": set(), "rooted": set()}
    (with_blob,) = packages(work, "2.13", ["blob_weights"])
    needs_source, takes_prefix, reads_blob = set(), set(), set()
    entry_points: dict[str, set[str]] = {}
    symbols: dict[str, set[str]] = {}
    for release in RELEASES:
        print(f"torch {release}", flush=True)
        for name in exported_symbols(work, release):
            symbols.setdefault(name, set()).add(release)
        copies = changed_copies(work, release) if release in WRITERS else {}
        results = outcomes(work, release, [*plain.values(), with_blob, *copies.values()])
        if isinstance(results[with_blob], float):
            reads_blob.add(release)
        ran = [path for path in plain.values() if isinstance(results[path], float)]
        for path in ran:
            layouts["flat" if "archive_format" in editing.unzipped(path) else "rooted"].add(release)
        for name, path in copies.items():
            if results[path] == results[plain[release]]:
                continue
            if name == "no source":
                needs_source.add(release)
            elif name == "prefix":
                takes_prefix.add(release)
            # A library also fails without a function that only it calls, which other releases' libraries lack.
            elif all(name in _exports(other) for other in ran):
                entry_points.setdefault(name, set()).add(release)

    def each_as_spans(table: dict[str, set[str]]) -> dict[str, str]:
        return {name: spans(table[name], RELEASES) for name in sorted(table)}

    return {
        "layouts": each_as_spans(layouts),
        "needs_source": spans(needs_source, RELEASES),
        "takes_prefix": spans(takes_prefix, RELEASES),
        "reads_blob": spans(reads_blob, RELEASES),
        "entry_points": each_as_spans(entry_points),
        "symbols": each_as_spans(symbols),
    }


def is_predicted(work: Path, package: Path) -> bool:
    ran = [release for release in RELEASES if isinstance(outcomes(work, release, [package])[package], float)]
    return verify(package).compiled[0].releases == ran


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.compiled.measure", description=__doc__)
    parser.add_argument("work", type=Path)
    work: Path = parser.parse_args().work.resolve()
    write(DATA / "compiled.json", measure(work), depth=2)
    if wrong := [writer for writer in WRITERS if not is_predicted(work, packages(work, writer, ["plain"])[0])]:
        sys.exit(f"the catalog does not explain which releases run the packages of {', '.join(wrong)}")


if __name__ == "__main__":
    main()
