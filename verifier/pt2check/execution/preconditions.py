"""What real kernels require and fake ones do not check, because the result's shape does not depend on it."""

from typing import Any

from pt2check.execution.fakes import Concrete
from pt2check.execution.operators import Ambient

# For each product, the two parameters that must have one dtype.
_FACTORS = {
    **dict.fromkeys(("mm", "bmm"), ("self", "mat2")),
    **dict.fromkeys(("linear", "convolution", "conv1d", "conv2d", "conv3d"), ("input", "weight")),
    "matmul": ("self", "other"),
    "addmm": ("mat1", "mat2"),
    "baddbmm": ("batch1", "batch2"),
}


def unmet_precondition(op: str, given: dict[str, Any], derived: Any, ambient: Ambient) -> str | None:
    first, dim = next(iter(given.values()), None), given.get("dim")
    result = derived[0] if isinstance(derived, list) and derived else derived
    if isinstance(first, Concrete) and isinstance(result, Concrete) and type(dim) is int:
        rank = len(first.sizes)
        if len(result.sizes) == rank > 0 and not -rank <= dim < rank:
            return f"`dim` is {dim}, but the tensor has {rank} dimensions"
    names = _FACTORS.get(op.removeprefix("aten.").removesuffix(".default"), ())
    dtypes = [factor.dtype for name in names if isinstance(factor := given.get(name), Concrete)]
    if len(set(dtypes)) > 1 and not ambient.autocast:
        return f"its factors must have one dtype, and are {' and '.join(dtypes)}"
    return None
