"""What a host must have to load and run a compiled model."""

import re
from collections.abc import Iterator

from pt2check.analysis.compiled.gpus import built_for, built_on
from pt2check.analysis.compiled.instructions import instruction_set
from pt2check.analysis.needs import Need, class_need, import_help, op_needs, pytree_needs, releases_with, torch_need
from pt2check.catalog.callees import Callee, resolve
from pt2check.catalog.compiled import (
    INTERFACE_PREFIXES,
    UNMEASURED_PREFIXES,
    blob_releases,
    entry_points,
    layout_releases,
    prefix_releases,
    source_releases,
    symbol_releases,
)
from pt2check.catalog.releases import Release
from pt2check.plan.host import (
    NO_VECTORS,
    Version,
    format_version,
    machine_name,
    parse_version,
    platform_name,
    widest_set,
)
from pt2check.program.compiled import CompiledModel, Library

# A library may require a libstdc++ or a glibc by one of these versions, and use nothing else that is as new.
_IMPLIED = {
    "CXXABI_1.3.10": "GLIBCXX_3.4.22",
    "CXXABI_1.3.11": "GLIBCXX_3.4.23",
    "CXXABI_1.3.12": "GLIBCXX_3.4.26",
    "CXXABI_1.3.13": "GLIBCXX_3.4.29",
    "CXXABI_1.3.14": "GLIBCXX_3.4.31",
    "CXXABI_1.3.15": "GLIBCXX_3.4.33",
    "GLIBC_ABI_DT_RELR": "GLIBC_2.36",
}
_OF_TORCH = r"lib(torch(_cpu|_cuda)?|c10(_cuda)?|gomp(-\w+)?)\.so.*"
_OF_THE_SYSTEM = r"lib(c|m|dl|rt|pthread|mvec|stdc\+\+|gcc_s)\.so.*|ld(-linux|64).*"
_STANDARD_CPP = re.compile(r"_Z(T[VTIS])?(N[KRO]*)?(S[tsoida]|[dn][law])")
_LIBRARY_HELP = {
    _OF_TORCH: "part of torch",
    _OF_THE_SYSTEM: "part of the system",
    r"libcuda\.so.*": "part of NVIDIA's driver",
}
_WEIGHTS_HELP = {
    "pickles": "`aoti_load_package` leaves them out: load with `load_pt2(path, load_weights_from_disk=True)`",
    "absent": "the package does not hold them: call `load_constants` before the first call",
}


def compiled_needs(model: CompiledModel) -> list[Need]:
    return [need for need in _needs(model) if need.name]


def _needs(model: CompiledModel) -> Iterator[Need]:
    yield Need("platform", platform_of(model) or "", "the operating system that it was compiled for")
    yield Need("machine", machine_of(model) or "", "the architecture that it was compiled for")
    if metadata := model.metadata:
        if (cpu := instruction_set(model)) and widest_set(cpu) != NO_VECTORS:
            yield Need("cpu", cpu, "a processor without these stops with an illegal instruction")
        yield Need("device", metadata.device, "the device that it was compiled for")
        if capability := built_for(model):
            yield Need("compute_capability", capability, "the lowest that its kernels hold code for")
        elif capability := built_on(model):
            yield Need("compute_capability", capability, "that of the GPU that compiled it")
    if loaders := loaded_by(model):
        yield torch_need(loaders)
    for family, library in (("GLIBC", "the C library"), ("GLIBCXX", "libstdc++")):
        if version := newest_version(model, family):
            name = format_version(version)
            yield Need(family.lower(), name, f"{library} must have `{family}_{name}`")
    for name in linked_libraries(model):
        yield Need("library", name, _library_help(name) or "install it where the dynamic linker finds it")
    if model.build:
        help = "the package holds only sources, which torch compiles on each load"
        yield Need("compiler", model.build.compiler, help)
        for folder in model.build.include_folders:
            yield Need("headers", folder, "torch compiles with the paths of the host that wrote the package")
    yield from op_needs(callees(model), None)
    yield from map(class_need, model.classes)
    yield from pytree_needs(pytree_types(model), None)
    for name in tree_imports(model):
        yield Need("import", name, import_help(name))
    if model.weights in _WEIGHTS_HELP:
        yield Need("weights", "outside the library", _WEIGHTS_HELP[model.weights])


def platform_of(model: CompiledModel) -> str | None:
    recorded = model.metadata.platform if model.metadata else None
    return (platform_name(recorded) or recorded) if recorded else "linux" if model.library else None


def machine_of(model: CompiledModel) -> str | None:
    recorded = model.metadata.machine if model.metadata else None
    return (machine_name(recorded) or recorded) if recorded else model.library.machine if model.library else None


def contradiction(model: CompiledModel) -> str | None:
    """How the libraries' own headers differ from what the metadata says."""
    platform, machine = platform_of(model), machine_of(model)
    for library in model.libraries:
        if platform in ("darwin", "win32") or (machine and machine_name(machine) and machine != library.machine):
            return f"is for linux on {library.machine}, but the package says {platform} on {machine}"
    return None


def newest_version(model: CompiledModel, family: str) -> Version | None:
    names = (_IMPLIED.get(name, name) for library in model.libraries for name in library.versions)
    matches = (re.fullmatch(rf"{family}_([0-9]{{1,4}}(?:\.[0-9]{{1,4}}){{1,3}})", name) for name in names)
    return max((parse_version(match[1]) for match in matches if match), default=None)


def linked_libraries(model: CompiledModel) -> list[str]:
    own = {library.member.rpartition("/")[2] for library in model.libraries}
    return list(dict.fromkeys(name for library in model.libraries for name in library.linked if name not in own))


def comes_with_torch_or_system(library: str) -> bool:
    return bool(re.fullmatch(f"{_OF_TORCH}|{_OF_THE_SYSTEM}", library))


def _library_help(name: str) -> str | None:
    return next((help for pattern, help in _LIBRARY_HELP.items() if re.fullmatch(pattern, name)), None)


def callees(model: CompiledModel) -> list[Callee]:
    """Only operators: the proxy executor also takes `call_torchbind`, whose object the package holds."""
    resolved = (resolve(f"torch.ops.{name}", None, {}) for name in model.ops)
    return [callee for callee in resolved if callee.is_operator or callee.kind == "missing"]


def pytree_types(model: CompiledModel) -> list[str]:
    specs = (model.wrapper.in_spec, model.wrapper.out_spec) if model.wrapper else ()
    return list(dict.fromkeys(name for spec in specs if spec for tree in spec.subtrees() if (name := tree.class_name)))


def tree_imports(model: CompiledModel) -> list[str]:
    specs = (model.wrapper.in_spec, model.wrapper.out_spec) if model.wrapper else ()
    return list(dict.fromkeys(name for spec in specs if spec for name in spec.imports()))


def compiled_entries(model: CompiledModel) -> dict[str, list[str]]:
    """What a policy's `[target]` must list for the model."""
    needs = compiled_needs(model)
    return {key: [n.name for n in needs if n.kind == kind] for key, kind in (("ops", "op"), ("pytree_types", "pytree"))}


def torch_symbols(model: CompiledModel) -> list[str]:
    """The functions of torch's C interface that the libraries import, as far as we can know who exports them."""
    # A library of custom operators exports functions with torch's prefix, too.
    has_other_provider = any(_library_help(name) is None for name in linked_libraries(model))
    names = dict.fromkeys(name for library in model.libraries for name in library.imports)
    return [
        name
        for name in names
        if symbol_releases(name)
        or (name.startswith(INTERFACE_PREFIXES) and not name.startswith(UNMEASURED_PREFIXES) and not has_other_provider)
    ]


def uncompared_symbols(model: CompiledModel) -> list[str]:
    """The other imports that name no version, except those of the C++ standard library, which torch also exports."""
    compared = set(torch_symbols(model))
    names = (name for library in model.libraries for name, versioned in library.imports.items() if not versioned)
    return [name for name in names if name not in compared and not _STANDARD_CPP.match(name)]


def missing_entry_points(library: Library, release: Release) -> list[str]:
    return sorted(entry_points(release) - library.exports.keys())


def loaded_by(model: CompiledModel) -> list[Release]:
    """The measured releases in which nothing that we know of keeps the library from loading."""
    if model.library is None:
        return []
    found = set(layout_releases(model.layout))
    if model.weights == "blob":
        found &= blob_releases()
    if model.shadowed_by:
        found -= prefix_releases()
    if not model.has_source:
        found -= source_releases()
    for name in torch_symbols(model):
        found &= symbol_releases(name)
    for callee in callees(model):
        found &= releases_with(callee)
    return [release for release in sorted(found) if not missing_entry_points(model.library, release)]
