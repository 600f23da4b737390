"""Programs that convert although a very similar call does not. They keep an obstacle's key from being too wide.

When a report blocks a program that the converter takes, add the program here and measure its operators again.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import nn, randn
from torch.export import Dim
from torch.nn import functional as F

from tools.backends.probes import Model, Whole

_BATCH = {0: Dim("batch", max=16)}


def _ids(*shape: int) -> torch.Tensor:
    return torch.randint(0, 3, shape)


def _all_but_the_batch(tensor: torch.Tensor) -> dict[int, Any]:
    return {axis: Dim.AUTO(max=12) for axis in range(1, tensor.dim())}


def _route(scores: torch.Tensor) -> torch.Tensor:
    best, places = scores.topk(2)
    return torch.zeros_like(scores).scatter(-1, places, best.softmax(-1))


def _put(x: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    result = x * 2
    result[places] = 1.0
    return result


def _layers() -> Iterator[Whole]:
    rows, sequence, image, volume = randn(4, 6), randn(2, 4, 8), randn(2, 4, 8, 8), randn(2, 2, 4, 4, 4)
    yield Whole("deep LSTM", nn.LSTM(8, 4, 3, batch_first=True), (sequence,))
    yield Whole("deep two-way LSTM", nn.LSTM(8, 4, 2, batch_first=True, bidirectional=True), (sequence,))
    yield Whole("idle dropout", nn.Sequential(nn.Conv2d(4, 2, 1), nn.FeatureAlphaDropout(0.3)), (image,))
    for norm, given in ((nn.BatchNorm2d, image), (nn.BatchNorm1d, rows.T)):
        yield Whole(f"{norm.__name__} of the batch", norm(4, momentum=None, track_running_stats=False), (given,))
        yield Whole(
            f"{norm.__name__} as its kernel",
            lambda x: torch.native_batch_norm(x, None, None, None, None, True, 0.0, 1e-5)[0],
            (given,),
        )
    yield Whole("instance norm with statistics", nn.InstanceNorm2d(4, momentum=0.0, track_running_stats=True), (image,))
    yield Whole("plain half layer norm", nn.LayerNorm(6, elementwise_affine=False), (rows.half(),))
    yield Whole("pool that rounds up for nothing", nn.AvgPool3d(2, ceil_mode=True), (volume,))
    yield Whole("fold of single pixels", nn.Fold((2, 4), 1), (sequence,))
    yield Whole("embedding with a largest norm", nn.Embedding(5, 3, max_norm=1.0), (_ids(2, 3),))


def _computed_filters() -> Iterator[Whole]:
    def scaled(convolve: Any, module: Any, x: torch.Tensor) -> torch.Tensor:
        return convolve(x, module.weight * x.mean())  # type: ignore[no-any-return]

    for rank in (1, 2, 3):
        given, weight = randn(2, 4, *[4] * rank), randn(4, 4, *[3] * rank)
        plain, transposed = getattr(F, f"conv{rank}d"), getattr(F, f"conv_transpose{rank}d")
        ways = {"plain": plain, "padded": partial(plain, padding="same"), "transposed": transposed}
        ways["general"] = lambda x, weight, rank=rank: torch.convolution(
            x, weight, None, [1] * rank, [0] * rank, [1] * rank, False, [0] * rank, 1
        )
        for name, convolve in ways.items():
            model = Model(partial(scaled, convolve), weight=nn.Parameter(weight))
            yield Whole(f"{name} {rank}d filter that is scaled", model, (given,))
        yield Whole(f"transposed {rank}d filter that is given", transposed, (given, weight))


def _after_a_reshape() -> Iterator[Whole]:
    def layer(name: str, inner: nn.Module, *shape: int) -> Whole:
        model = Model(lambda module, x: module.inner(x.reshape(shape)), inner=inner)
        return Whole(f"reshape, {name}", model, (randn(shape).flatten(),))

    settings: tuple[dict[str, Any], ...] = (
        {},
        {"batch_first": True},
        {"bidirectional": True},
        {"num_layers": 2},
        {"bias": False},
    )
    kinds: dict[str, Any] = {
        "LSTM": nn.LSTM,
        "GRU": nn.GRU,
        "RNN": nn.RNN,
        "relu RNN": partial(nn.RNN, nonlinearity="relu"),
    }
    for name, kind in kinds.items():
        for setting in settings:
            yield layer(f"{name} {setting}", kind(8, 4, **setting), 2, 4, 8)
        first = Model(lambda module, x: module.inner(x)[0], inner=kind(8, 4, batch_first=True))
        yield layer(f"{name}, first result", first, 2, 4, 8)
        yield Whole(f"{name} with no batch", kind(8, 4), (randn(4, 8),))
    yield layer("group norm", nn.GroupNorm(1, 6), 4, 6)
    yield layer("squeeze", Model(torch.squeeze), 4, 1, 6)
    yield layer("squeezed copy", Model(torch.squeeze_copy), 4, 1, 6, 1)
    yield layer("cross product", Model(lambda x: torch.cross(x, x + 1)), 8, 3)
    yield Whole("reshape, item", lambda x: x * x.sum().reshape(1).item(), (randn(4, 6),))
    bag = Model(
        lambda module, ids, weights: module.bag(ids.reshape(2, 3), per_sample_weights=weights.reshape(2, 3)),
        bag=nn.EmbeddingBag(5, 3, mode="sum"),
    )
    yield Whole("reshape, weighted bag", bag, (_ids(6), randn(6)))


def _dynamic() -> Iterator[Whole]:
    rows, sequence, image, volume = randn(4, 6), randn(2, 4, 8), randn(2, 4, 8, 8), randn(2, 2, 4, 4, 4)
    modes = [("bicubic", image), ("trilinear", volume), ("nearest", sequence), ("nearest", volume)]
    for mode, given in modes + [("nearest-exact", given) for given in (sequence, image, volume)]:
        resize = partial(F.interpolate, size=(6,) * (given.dim() - 2), mode=mode)
        yield Whole(f"{mode} {given.dim()} to a size", resize, (given,), (_all_but_the_batch(given),))
    doubled = partial(F.interpolate, scale_factor=2)
    yield Whole("trilinear doubling", partial(doubled, mode="trilinear"), (volume,), (_all_but_the_batch(volume),))

    any_size = ({2: Dim.AUTO(max=12), 3: Dim.AUTO(max=12)},)
    yield Whole("smooth doubling", partial(doubled, mode="bilinear", antialias=True), (image,), any_size)
    yield Whole("unshuffle of even sizes", lambda x: F.pixel_unshuffle(doubled(x), 2), (image,), any_size)
    yield Whole("PReLU of any size", nn.PReLU(4), (image,), any_size)
    yield Whole("global pool", lambda x: torch.ops.aten._adaptive_avg_pool2d(x, [1, 1]), (image,), (_BATCH,))
    yield Whole("put by index", _put, (rows, torch.tensor([0, 2, 1])), (_BATCH, {0: Dim("places", max=16)}))
    yield Whole("put by mask", lambda x: _put(x, x > 0), (rows,), (_BATCH,))
    yield Whole("add in each row", lambda x, ids: x.scatter_add(1, ids, x * 2), (rows, _ids(4, 6)), (_BATCH, _BATCH))
    yield Whole("set some rows", lambda x, ids: x.scatter(0, ids, 1.0), (rows, _ids(1, 6)), (_BATCH, None))
    for scatter in (torch.scatter, torch.scatter_add):
        yield Whole(
            f"{scatter.__name__} into some rows",
            lambda x, ids, source, scatter=scatter: scatter(x, 0, ids, source),
            (rows, _ids(2, 6), randn(2, 6)),
            (_BATCH, None, None),
        )


def _functions() -> Iterator[Whole]:
    rows, ids, places = randn(4, 6), _ids(4, 6), torch.tensor([0, 2])
    yield Whole("router", _route, (rows,))
    yield Whole("add along the last", lambda x, ids: x.scatter_add(-1, ids, x * 2), (rows, ids))
    for given in (ids, ids.int()):
        yield Whole(f"clamp {given.dtype}", lambda x: (x.clamp_min(1), x.clamp_min(0), x.clamp_max(1)), (given,))
        yield Whole(f"scatter {given.dtype}", lambda x, ids: x.scatter(1, ids, 1), (given, _ids(4, 2)))
    yield Whole("clamp to tensors", lambda x: x.clamp(torch.tensor(-1.0), torch.tensor(1.0)), (rows,))
    yield Whole("fill integers", lambda x, ids: (x.index_fill(0, ids, 0), x.index_fill(1, ids, 0)), (ids, places))
    yield Whole("fill a mask", lambda x, ids: x.index_fill(1, ids, True), (rows > 0, places))
    yield Whole("largest of a mask", lambda x: x.max(1).values, (rows > 0,))
    yield Whole("biased half variance", lambda x: x.var(1, unbiased=False), (rows.half(),))
    for count in (2, 3, 4):
        axes = tuple(randn(2 + axis) for axis in range(count))
        yield Whole(f"grid of {count}", lambda *axes: sum(torch.meshgrid(*axes, indexing="ij")), axes)
        yield Whole(f"square grid of {count}", lambda x, n=count: sum(torch.meshgrid([x] * n, indexing="ij")), axes[:1])
    yield Whole("search each row", torch.searchsorted, (rows.sort().values, randn(4, 2)))
    yield Whole("divide integers", lambda x: (x.divide(torch.arange(1, 7)), x[None].divide(x[None] + 1)), (ids,))
    for transform in (torch.fft.fft2, torch.fft.ifft2):
        yield Whole(f"{transform.__name__} of its own size", lambda x, f=transform: f(x, s=(4, 6)).abs(), (rows,))
    yield Whole("there and back", lambda x: torch.fft.ifft(torch.fft.fft(x, norm="ortho"), norm="ortho").real, (rows,))
    yield Whole("repeat all alike", lambda x: x.repeat_interleave(torch.tensor(2), 0), (rows,))
    yield Whole("repeat columns alike", lambda x: x.repeat_interleave(torch.tensor([2]), 1), (rows,))
    yield Whole("broadcast a number", lambda x, y: sum(torch.broadcast_tensors(y, x)), (rows, randn(())))
    yield Whole("broadcast a sum", lambda x: sum(torch.broadcast_tensors(x.sum(), x)), (rows,))
    yield Whole("expand to nothing", lambda x: x.sum().expand_as(x.mean()) + x, (rows,))


def _distances() -> Iterator[Whole]:
    def to_others(x: torch.Tensor) -> torch.Tensor:
        return torch.cdist(x, x + 1)

    yield Whole("distances by product", lambda x: torch.cdist(x, x + 1, 2, "use_mm_for_euclid_dist"), (randn(4, 6),))
    yield Whole("distances of many", to_others, (randn(30, 4),))
    yield Whole("precise distances of many", to_others, (randn(30, 4).double(),))
    yield Whole("distances of many in a batch", to_others, (randn(2, 30, 4),), (_BATCH,))
    for batch in ((), (2,)):
        codebook = Model(lambda module, x: torch.cdist(x, module.codes), codes=nn.Parameter(randn(*batch, 32, 4)))
        yield Whole(f"distances to a codebook {batch}", codebook, (randn(*batch, 3, 4),))


def counterexamples() -> Iterator[Whole]:
    for group in (_layers, _computed_filters, _after_a_reshape, _dynamic, _functions, _distances):
        yield from group()
