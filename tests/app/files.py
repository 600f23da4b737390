"""A small program that passes, and one that fails."""

from functools import cache

from tests.editing import EditableArchive
from tests.models import saved


def good() -> bytes:
    return saved("mlp")


@cache
def broken() -> bytes:
    return EditableArchive(good()).retarget("relu", "torch.ops.aten.relu_fused.default").bytes()
