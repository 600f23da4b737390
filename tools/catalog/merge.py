"""Merges what `measure` recorded into the catalog's data files and the tests' tables."""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from operator import itemgetter
from pathlib import Path
from typing import Any

from . import review
from .output import DATA, TEST_DATA, spans, write

Dump = dict[str, Any]


def read_each(folder: Path, name: str) -> dict[str, Dump]:
    """One file of each release, by a name such as `2.13`, oldest first."""
    found = {path.parent.name.removeprefix("torch-"): path for path in folder.glob(f"torch-*/{name}")}
    in_order = sorted(found, key=lambda release: tuple(map(int, release.split("."))))
    return {release: _read(found[release]) for release in in_order}


def read_dumps(folder: Path) -> dict[str, Dump]:
    sizes = read_each(folder, "sizes.json")
    return {release: facts | {"sizes": sizes[release]} for release, facts in read_each(folder, "facts.json").items()}


def by_name(dumps: dict[str, Dump], names: Callable[[Dump], Iterable[str]]) -> dict[str, str]:
    """The releases that have each name."""
    having: dict[str, set[str]] = defaultdict(set)
    for release, dump in dumps.items():
        for name in names(dump):
            having[name].add(release)
    return {name: spans(having[name], list(dumps)) for name in sorted(having)}


def merge_ops(dumps: dict[str, Dump], libraries: Iterable[Dump]) -> dict[str, list[Any]]:
    bare = by_name(dumps, lambda dump: dump["bare_ops"])
    variants: dict[str, dict[tuple[str, str, bool], set[str]]] = defaultdict(lambda: defaultdict(set))
    providers: dict[str, str] = {}

    def add(release: str, dump: Dump, names: Iterable[str]) -> None:
        for name in names:
            op = dump["ops"][name]
            variants[name][op["signature"], " ".join(op["tags"]), op["decomposes"]].add(release)
            if name in dump["providers"]:
                providers[name] = dump["providers"][name]

    for release, dump in dumps.items():
        add(release, dump, dump["ops"])
    for library in libraries:
        # A library's import also wakes parts of torch, and of other libraries, whose operators are not its own.
        add(library["versions"]["torch"].rpartition(".")[0], library, library["ops"].keys() - variants.keys())
    return {
        name: [
            bare.get(name, ""),
            [[spans(having, list(dumps)), *variant] for variant, having in variants[name].items()],
            *([providers[name]] if name in providers else []),
        ]
        for name in sorted(variants)
    }


def merge_targets(dumps: dict[str, Dump]) -> dict[str, Any]:
    return {
        "namespaces": sorted({name.partition(".")[0] for dump in dumps.values() for name in dump["bare_ops"]}),
        "higher_order": by_name(dumps, lambda dump: dump["higher_order"]),
        "helpers": by_name(dumps, lambda dump: dump["helpers"]),
    }


def merge_names(dumps: dict[str, Dump]) -> dict[str, Any]:
    heads = by_name(dumps, lambda dump: dump["sizes"]["written"]).keys()

    def numbers(sizes: Dump) -> list[str]:
        return [*sizes["number"], *(heads - sizes["written"] if sizes["unknown_number"] else ())]

    as_number = by_name(dumps, lambda dump: numbers(dump["sizes"]))
    in_shape = by_name(dumps, lambda dump: dump["sizes"]["shape"])
    return {
        "harmless": sorted({*review.EXTRA_HARMLESS, *by_name(dumps, lambda dump: dump["globals"])}),
        "pytrees": by_name(dumps, lambda dump: dump["pytrees"]),
        "size_functions": {head: [as_number.get(head, ""), in_shape.get(head, "")] for head in heads},
    }


def merge_reserved(dumps: dict[str, Dump]) -> dict[str, Any]:
    def by_group(key: str) -> dict[str, dict[str, str]]:
        groups = {release: dump[key] for release, dump in dumps.items()}
        return {name: by_name(groups, itemgetter(name)) for name in next(iter(groups.values()))}

    return {
        "attributes": by_group("attributes"),
        "globals": by_group("globals"),
        "abilities": by_name(dumps, itemgetter("abilities")),
        "device_types": list(by_name(dumps, itemgetter("device_types"))),
        "container_versions": sorted({version for dump in dumps.values() for version in dump["container_versions"]}),
    }


def merge_libraries(dump: Dump) -> dict[str, Any]:
    reviewed = []
    for name, calls in sorted(dump["classes"].items()):
        if any(fnmatchcase(name, pattern) for pattern in review.NOT_DATA):
            continue
        if unread := set(calls) - review.REVIEWED_CALLS:
            print(f"left out {name}, which calls {', '.join(sorted(unread))}: read it, then edit review.py")
        else:
            reviewed.append(name)
    ways = {name: way for way, names in dump["pytrees"].items() for name in names}
    return {
        "versions": dump["versions"],
        "reviewed": reviewed,
        "pytree_advice": review.PYTREE_ADVICE,
        "pytrees": dict(sorted(ways.items())),
    }


def merge_edge(dump: Dump) -> dict[str, Any]:
    tables = {
        name: [
            table["arguments"],
            {alias: " ".join(dtypes) for alias, dtypes in table["aliases"].items()},
            [" ".join(combination) for combination in table["combinations"]],
        ]
        for name, table in dump["dtypes"].items()
    }
    copied = ("versions", "core_exceptions", "raw_ops", "dim_order_replacements", "default_dtypes")
    return {key: dump[key] for key in copied} | {"dtypes": tables}


def _read(path: Path) -> Dump:
    dump: Dump = json.loads(path.read_text())
    return dump


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.catalog.merge", description=__doc__)
    parser.add_argument("work", type=Path, help="the folder that was given to `measure`")
    work: Path = parser.parse_args().work
    dumps = read_dumps(work / "dumps")
    libraries, executorch = (_read(work / "dumps" / name / "facts.json") for name in ("libraries", "executorch"))

    write(DATA / "releases.json", {release: dump["version"] for release, dump in dumps.items()}, depth=1)
    write(DATA / "ops.json", merge_ops(dumps, (libraries, executorch)), depth=1)
    write(DATA / "targets.json", merge_targets(dumps), depth=2)
    write(DATA / "names.json", merge_names(dumps), depth=2)
    write(DATA / "reserved.json", merge_reserved(read_each(work / "dumps", "reserved.json")), depth=3)
    write(DATA / "libraries.json", merge_libraries(libraries), depth=2)
    write(DATA / "edge.json", merge_edge(executorch), depth=2)
    write(TEST_DATA / "edge_verdicts.json", executorch["verdicts"], depth=1)


if __name__ == "__main__":
    main()
