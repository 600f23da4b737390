"""Compiles small AOTInductor packages with the torch that runs it, which may be any release from 2.6 on.

python -m tools.compiled.write_packages FOLDER KIND...
"""

import importlib
import sys
from pathlib import Path
from typing import Any

import torch
import torch._inductor
from torch import nn


@torch.library.custom_op("acme::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return x * 2


@twice.register_fake
def _(x: torch.Tensor) -> torch.Tensor:
    return torch.empty_like(x)


class Scorer(nn.Module):
    """Every weight is 1.2345678, so that a test can look for one. Inductor writes the bias into a kernel."""

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(8, 4)
        for parameter in self.parameters():
            nn.init.constant_(parameter, 1.2345678)

    def forward(self, x: torch.Tensor, *, mask: torch.Tensor) -> dict[str, torch.Tensor]:
        return {"scores": self.linear(x).relu() * mask}


class CustomScorer(Scorer):
    def forward(self, x: torch.Tensor, *, mask: torch.Tensor) -> dict[str, torch.Tensor]:
        return {"scores": twice(self.linear(x)) * mask}


class Encoder(nn.Module):
    """Ordinary layers, whose kernels check bounds, use threads and call torch's own."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(10, 16)
        self.convolution = nn.Conv1d(16, 16, 3, padding=1)
        self.layer = nn.TransformerEncoderLayer(16, 2, 16, batch_first=True, activation="gelu")

    def forward(self, ids: torch.Tensor, top: int) -> tuple[torch.Tensor, torch.Tensor]:
        hidden = self.layer(self.convolution(self.embedding(ids).mT).mT)
        return hidden.softmax(-1).topk(top).values, torch.linalg.vector_norm(hidden.cummax(1).values).erfinv()


def scorer_call() -> tuple[tuple[Any, ...], dict[str, Any]]:
    return (torch.ones(3, 8),), {"mask": torch.ones(3, 4)}


def encoder_call() -> tuple[tuple[Any, ...], dict[str, Any]]:
    return (torch.ones(2, 5, dtype=torch.int64), 3), {}


def export_scorer(model: nn.Module) -> torch.export.ExportedProgram:
    batch = torch.export.Dim("batch", max=64)
    return torch.export.export(model, *scorer_call(), dynamic_shapes={"x": {0: batch}, "mask": {0: batch}})


def _outside(form: str | None) -> dict[str, Any]:
    return {"aot_inductor.package_constants_in_so": False, "aot_inductor.package_constants_on_disk_format": form}


# Inductor's settings for each kind of package.
KINDS: dict[str, dict[str, Any]] = {
    "plain": {},
    "encoder": {"cpp.threads": 4, "cpp.min_chunk_size": 1},
    "custom_op": {},
    "appended_weights": {"aot_inductor.force_mmap_weights": True},
    "blob_weights": _outside("binary_blob"),
    "pickled_weights": _outside("pickle_weights"),
    "no_weights": _outside(None),
    "sources": {"aot_inductor.package_cpp_only": True},
    "avx2": {"cpp.simdlen": 256, "cpp.march": "x86-64-v3"},
}


def write_package(kind: str, path: Path) -> None:
    if kind == "encoder":
        program = torch.export.export(Encoder().eval(), *encoder_call())
    else:
        program = export_scorer(CustomScorer() if kind == "custom_op" else Scorer())
    torch._inductor.aoti_compile_and_package(program, package_path=str(path), inductor_configs=dict(KINDS[kind]))


def trust_the_compiler() -> None:
    """Otherwise torch compiles and loads a probe for each instruction set, which takes longer than the models."""
    instruction_sets: Any = importlib.import_module("torch._inductor.cpu_vec_isa")
    instruction_sets.VecISA.check_build = lambda self, code: True


def main(folder: str, *kinds: str) -> None:
    trust_the_compiler()
    settings: Any = importlib.import_module("torch._inductor.config")
    # Precompiling the headers takes as long as two models.
    if len(kinds) <= 2 and hasattr(settings.aot_inductor, "precompile_headers"):
        settings.aot_inductor.precompile_headers = False
    for kind in kinds:
        write_package(kind, Path(folder).resolve() / f"{kind}.pt2")


if __name__ == "__main__":
    main(*sys.argv[1:])
