"""The small programs that the service's benchmarks send."""

import io
import zipfile
from functools import cache

import torch


@cache
def good() -> bytes:
    model = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.ReLU(), torch.nn.Linear(8, 2))
    saved = io.BytesIO()
    torch.export.save(torch.export.export(model, (torch.ones(2, 4),)), saved)
    return saved.getvalue()


def broken() -> bytes:
    """The same, with an operator that torch does not have."""
    saved = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(good())) as old, zipfile.ZipFile(saved, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"aten.relu.", b"aten.relu_fused."))
    return saved.getvalue()
