"""What ordinary `torch.nn` code does. The sweep converts each model whole, and each of its calls alone."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import nn, randn
from torch.nn import functional as F

from tools.backends.probes import Model, Whole

Case = tuple[Any, ...]


def _indices(limit: int, *shape: int) -> torch.Tensor:
    return torch.randint(0, limit, shape)


def _convolutions() -> Iterator[Case]:
    for rank in (1, 2, 3):
        x = randn(2, 4, *[6] * rank)
        plain, transposed = getattr(nn, f"Conv{rank}d"), getattr(nn, f"ConvTranspose{rank}d")
        options: list[dict[str, Any]] = [{}, {"padding": 1, "stride": 2, "bias": False}, {"groups": 2}]
        for chosen in (*options, {"dilation": 2}):
            yield plain(4, 4, 3, **chosen), x
            yield transposed(4, 4, 3, **chosen), x
        yield transposed(4, 2, 3, stride=2, padding=1, output_padding=1), x
        yield plain(4, 2, 3), x[0]
        for padding in ("same", "valid"):
            yield plain(4, 2, 3, padding=padding), x
        yield plain(4, 2, 2, padding="same"), x
        for mode in ("reflect", "replicate", "circular"):
            yield plain(4, 2, 3, padding=1, padding_mode=mode), x


def _pools() -> Iterator[Case]:
    for rank in (1, 2, 3):
        x = randn(2, 3, *[6] * rank)
        largest, average = getattr(nn, f"MaxPool{rank}d"), getattr(nn, f"AvgPool{rank}d")
        for pool in (largest, average):
            yield pool(2), x
            yield pool(3, 2, 1), x
            yield pool(3, 2, ceil_mode=True), x
        yield largest(2, dilation=2), x
        yield largest(3, 2, return_indices=True), x
        yield average(3, 1, 1, count_include_pad=False), x
        yield (lambda x, rank=rank: getattr(F, f"max_pool{rank}d")(x, 2)), x
        yield (lambda x, rank=rank: getattr(F, f"avg_pool{rank}d")(x, 2)), x
        for size in (1, 3, 4):
            yield getattr(nn, f"AdaptiveAvgPool{rank}d")(size), x
            yield getattr(nn, f"AdaptiveMaxPool{rank}d")(size), x
        yield getattr(nn, f"LPPool{rank}d")(2, 2), x
        pool, unpool = largest(2, return_indices=True), getattr(nn, f"MaxUnpool{rank}d")(2)
        yield Model(lambda m, x: m.unpool(*m.pool(x)), pool=pool, unpool=unpool), x
    yield nn.AvgPool2d(3, divisor_override=2), randn(2, 3, 6, 6)


def _norms() -> Iterator[Case]:
    for rank in (1, 2, 3):
        x = randn(2, 4, *[3] * rank)
        batch, instance = getattr(nn, f"BatchNorm{rank}d"), getattr(nn, f"InstanceNorm{rank}d")
        for layer in (batch(4), batch(4, affine=False), batch(4, track_running_stats=False), nn.GroupNorm(2, 4)):
            yield layer, x
        for layer in (instance(4), instance(4, affine=True), instance(4, track_running_stats=True)):
            yield layer, x
        yield nn.LocalResponseNorm(3), x
    yield nn.BatchNorm1d(4), randn(3, 4)
    yield nn.GroupNorm(2, 4, affine=False), randn(2, 4, 3, 3)
    x = randn(2, 3, 8)
    for layer in (nn.LayerNorm(8), nn.LayerNorm([3, 8]), nn.LayerNorm(8, bias=False), nn.LayerNorm(8, 1e-6, False)):
        yield layer, x
    for layer in (nn.RMSNorm(8), nn.RMSNorm(8, 1e-6), nn.RMSNorm(8, None, False), nn.RMSNorm(8, 1e-6, False)):
        yield layer, x
    yield (lambda x: F.normalize(x, dim=-1)), x
    yield (lambda x: F.normalize(x, p=1)), x
    yield nn.utils.parametrizations.weight_norm(nn.Conv1d(3, 2, 3)), x
    yield nn.utils.parametrizations.spectral_norm(nn.Linear(8, 2)), x


def _activations() -> Iterator[Case]:
    names = (
        "ReLU ReLU6 LeakyReLU ELU SELU CELU GELU SiLU Mish Hardswish Hardsigmoid Hardtanh Hardshrink Softshrink "
        "Softplus Softsign Tanhshrink LogSigmoid Sigmoid Tanh PReLU RReLU GLU Dropout Dropout2d AlphaDropout Flatten "
        "Softmax2d"
    )
    x = randn(2, 4, 3, 4)
    for name in names.split():
        yield getattr(nn, name)(), x
    for layer in (nn.GELU("tanh"), nn.PReLU(4), nn.Softplus(2, 10), nn.Threshold(0.1, 2.0), nn.LeakyReLU(0.2)):
        yield layer, x
    for softmax in (nn.Softmax(-1), nn.Softmax(1), nn.LogSoftmax(-1), nn.Softmin(1)):
        yield softmax, x
    for name in ("ReLU", "ReLU6", "SiLU", "Hardswish", "LeakyReLU", "ELU", "Dropout"):
        yield nn.Sequential(nn.Linear(4, 4), getattr(nn, name)(inplace=True)), x


def _sequences() -> Iterator[Case]:
    x = randn(2, 3, 8)
    for kind in (nn.LSTM, nn.GRU, nn.RNN):
        options: list[dict[str, Any]] = [{}, {"batch_first": True}, {"bidirectional": True}, {"num_layers": 2}]
        for chosen in (*options, {"bias": False}):
            yield kind(8, 4, **chosen), x
        yield Model(lambda m, x: m.layer(x)[0], layer=kind(8, 4, batch_first=True)), x
    yield nn.LSTM(8, 6, proj_size=3, bidirectional=True), x
    yield nn.LSTM(8, 6, proj_size=3), x
    yield nn.RNN(8, 4, nonlinearity="relu"), x
    yield nn.GRU(8, 4), x, randn(1, 3, 4)
    yield nn.LSTM(8, 4), x, (randn(1, 3, 4), randn(1, 3, 4))
    for cell in (nn.LSTMCell, nn.GRUCell, nn.RNNCell):
        yield cell(8, 4), x[0]
    yield Model(lambda m, x: m.layer(x, x, x), layer=nn.MultiheadAttention(8, 2, batch_first=True)), x
    padding = torch.tensor([[False, False, True], [False, False, False]])
    attention = nn.MultiheadAttention(8, 2, batch_first=True)
    yield Model(lambda m, x, mask: m.layer(x, x, x, mask, False)[0], layer=attention), x, padding
    yield nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), x
    yield nn.TransformerDecoderLayer(8, 2, 16, batch_first=True), x, randn(2, 4, 8)
    q, k, v = randn(2, 4, 3, 8), randn(2, 4, 3, 8), randn(2, 4, 3, 8)
    attend: Any = F.scaled_dot_product_attention
    yield attend, q, k, v
    yield attend, q[0], k[0], v[0]
    yield attend, q, k, v, torch.ones(3, 3).tril().bool()
    yield attend, q, k, v, randn(2, 1, 3, 3)
    yield (lambda *qkv: attend(*qkv, is_causal=True)), q, k, v
    yield (lambda *qkv: attend(*qkv, scale=0.3)), q, k, v
    yield (lambda *qkv: attend(*qkv, enable_gqa=True)), q, k, v
    yield (lambda *qkv: attend(*qkv, enable_gqa=True)), q, randn(2, 2, 3, 8), randn(2, 2, 3, 8)
    yield nn.Embedding(9, 4), _indices(9, 2, 3)
    yield nn.Embedding(9, 4, padding_idx=0), _indices(9, 3).int()
    for mode in ("sum", "mean", "max"):
        yield nn.EmbeddingBag(9, 4, mode=mode), _indices(9, 2, 3)
    yield nn.EmbeddingBag(9, 4), _indices(9, 5), torch.tensor([0, 2])
    for layer in (nn.Linear(8, 4), nn.Linear(8, 4, bias=False)):
        for given in (x[0], x, x[0, 0]):
            yield layer, given
    yield nn.Bilinear(8, 3, 2), x[0], randn(3, 3)


def _resampling() -> Iterator[Case]:
    modes = {1: ("linear",), 2: ("bilinear", "bicubic"), 3: ("trilinear",)}
    for rank, smooth in modes.items():
        x = randn(2, 2, *[4] * rank)
        for mode in ("nearest", "nearest-exact", "area", *smooth):
            yield nn.Upsample(scale_factor=2, mode=mode), x
            yield nn.Upsample(size=(7,) * rank, mode=mode), x
        for mode in ("nearest", *smooth):
            yield nn.Upsample(scale_factor=1.5, mode=mode), x
        for mode in smooth:
            yield nn.Upsample(scale_factor=2, mode=mode, align_corners=True), x
            yield nn.Upsample(size=(3,) * rank, mode=mode, align_corners=True), x
        for mode in ("constant", "reflect", "replicate", "circular"):
            yield (lambda x, mode=mode, rank=rank: F.pad(x, [1, 2] * rank, mode)), x
    x, grid = randn(2, 4, 4, 4), torch.rand(2, 3, 3, 2) * 2 - 1
    yield (lambda x: F.pad(x, [1, -1], value=2.0)), x
    for mode in ("bilinear", "bicubic"):
        yield (lambda x, mode=mode: F.interpolate(x, size=(3, 3), mode=mode, antialias=True)), x
    for mode in ("bilinear", "nearest", "bicubic"):
        yield (lambda x, grid, mode=mode: F.grid_sample(x, grid, mode, align_corners=False)), x, grid
    for edge in ("border", "reflection"):
        yield (lambda x, grid, edge=edge: F.grid_sample(x, grid, padding_mode=edge, align_corners=True)), x, grid
    yield (lambda x, grid: F.grid_sample(x, grid, align_corners=False)), randn(2, 2, 3, 3, 3), torch.rand(2, 2, 2, 2, 3)
    for aligned in (False, True):
        yield (lambda theta, aligned=aligned: F.affine_grid(theta, [2, 3, 5, 4], aligned)), randn(2, 2, 3)
    for layer in (nn.PixelShuffle(2), nn.PixelUnshuffle(2), nn.ChannelShuffle(2), nn.Unflatten(1, (2, 2))):
        yield layer, x
    for unfold in (nn.Unfold(2), nn.Unfold(2, stride=2), nn.Unfold(3, padding=1), nn.Unfold(2, dilation=2)):
        yield unfold, x
    yield nn.Fold((4, 4), 2, stride=2), randn(2, 8, 4)
    yield nn.Fold((4, 4), 2), randn(2, 8, 9)
    yield nn.Fold((3, 3), 3, padding=1), randn(2, 9, 9)


def _assign(index: Callable[[torch.Tensor], Any], value: Callable[[torch.Tensor], Any]) -> Callable[..., Any]:
    def forward(x: torch.Tensor) -> torch.Tensor:
        result = x * 2
        result[index(x)] = value(x)
        return result

    return forward


# Each takes one tensor of the shape [2, 4, 6].
_TENSOR_CODE: list[Callable[[Any], Any]] = [
    lambda x: (x + 1, x - 0.5, 1 - x, x * 2, x / 3, 2 / x, -x, x**2, x.abs() ** 0.5, 2**x, x // 2, x % 2),
    lambda x: (x + x[0], x - x[:, :1], x * x, x / (x + 9), x.abs() ** x, x.add(x, alpha=2)),
    lambda x: (x > 0, x >= 0, x < 1, x <= 1, x == 0, x != 0, x > x[0], x >= x[0], x < x[0], x <= x[0], x == x[0]),
    lambda x: ((x > 0) & (x < 1), (x > 0) | (x < -1), (x > 0) ^ (x < 1), ~(x > 0), x != x[0]),
    lambda x: (torch.logical_and(x > 0, x < 1), torch.logical_or(x > 0, x < 1), torch.logical_not(x > 0)),
    lambda x: (torch.bitwise_and(x > 0, x < 1), torch.bitwise_or(x > 0, x < 1), torch.logical_xor(x > 0, x < 1)),
    lambda x: (x.long() & 3, x.long() | 1, x.long() << 1, x.long() >> 1, x.long() % 3, x.long() // 2, x.long() / 2),
    lambda x: (x.long() + 1, x.long() * 0.5, x.long() * x, (x > 0) * x, x.long() == 1, x.int() + x.long()),
    lambda x: (x.div(2, rounding_mode="floor"), x.div(2, rounding_mode="trunc"), x.fmod(2), x.remainder(x + 9)),
    lambda x: (x.exp(), x.abs().log(), x.abs().sqrt(), x.abs().rsqrt(), x.sin(), x.cos(), x.erf(), x.square()),
    lambda x: (x.abs().log1p(), x.expm1(), x.abs().log2(), x.abs().log10(), x.exp2(), x.tan(), x.atan(), x.sinh()),
    lambda x: (x.floor(), x.ceil(), x.round(), x.trunc(), x.sign(), x.frac(), x.reciprocal(), x.atan2(x + 1)),
    lambda x: (x.clamp(-1, 1), x.clamp(min=0), x.clamp(max=0.5), x.clamp_min(0), x.clip(0, 1), x.clamp(x[0], x[1])),
    lambda x: (torch.maximum(x, x[0]), torch.minimum(x, x[0]), torch.max(x, x[0]), torch.min(x, x[0])),
    lambda x: (x.isnan(), x.isinf(), x.isfinite(), x.nan_to_num(), x.lerp(x[0], 0.3), x.addcmul(x, x)),
    lambda x: (torch.where(x > 0, x, x * 2), torch.where(x > 0, x, 0.0), torch.where(x > 0, 1.0, 0.0)),
    lambda x: (x.masked_fill(x > 0, 0), x.masked_fill(x[0] > 0, float("-inf")), x.masked_fill(x > 0, x[0, 0, 0])),
    lambda x: (x.sum(), x.sum(1), x.sum((0, 2), keepdim=True), x.mean(), x.mean(-1, True), x.mean((1, 2))),
    lambda x: ((x > 0).sum(), (x > 0).sum(1), x.long().sum(1), x.prod(), x.prod(1), x.count_nonzero(1)),
    lambda x: (x.max(), x.min(), x.max(1), x.min(1), x.amax(1), x.amin((1, 2)), x.argmax(), x.argmax(-1), x.argmin(1)),
    lambda x: (x.max(-1, keepdim=True)[0], x.min(1)[1], x.aminmax(dim=1)),
    lambda x: (x.var(), x.var(1), x.var(-1, unbiased=False, keepdim=True), x.std(), x.std(1), torch.var_mean(x, 1)),
    lambda x: (x.norm(), x.norm(dim=-1), x.norm(1, 1), torch.linalg.norm(x, dim=1), x.logsumexp(1)),
    lambda x: ((x > 0).any(), (x > 0).all(), (x > 0).any(1), (x > 0).all(-1, keepdim=True)),
    lambda x: (x.cumsum(1), (x > 0).cumsum(-1), x.long().cumsum(1), x.softmax(-1, dtype=torch.float32)),
    lambda x: x.cumprod(1),
    lambda x: x.logcumsumexp(1),
    lambda x: (x.topk(2), x.topk(2, 1, largest=False), x.topk(3)[0]),
    lambda x: (x.sort(), x.sort(1, descending=True), x.argsort(-1)),
    lambda x: x.sort(stable=True, dim=1),
    lambda x: (x.view(8, 6), x.reshape(2, -1), x.flatten(), x.flatten(1), x.view_as(x), x.reshape(1, 2, 2, 2, 6)),
    lambda x: (x.permute(2, 0, 1), x.transpose(1, 2).contiguous(), x[0].t(), x[0].T, x.mT, x.movedim(0, -1)),
    lambda x: (x.unsqueeze(0), x[:, :1].squeeze(1), x[:1].squeeze(), x[None, ..., None], x[:1, :1].squeeze((0, 1))),
    lambda x: (x[:1].expand(3, -1, -1), x[0].expand_as(x), x.repeat(2, 1, 1), x.tile(2), x[0].broadcast_to(2, 4, 6)),
    lambda x: (x.repeat_interleave(2, 1), x.repeat_interleave(2)),
    lambda x: (x[0], x[:, -1], x[:, 1:], x[..., ::2], x[:, :-1], x.narrow(1, 1, 2), x.select(2, 1)),
    lambda x: (x.chunk(2, -1), x.split(2, 1), x.split([1, 5], 2), x.unbind(0), x.tensor_split(2, 1)),
    lambda x: (torch.cat([x, x]), torch.cat([x, x, x], -1), torch.stack([x, x], 1), torch.hstack([x, x])),
    lambda x: (torch.concat([x, x], 1), torch.vstack([x, x]), torch.cat([x, x.long()])),
    lambda x: (x.flip(1), x.flip((0, 2)), x.roll(1, 1), x.roll((1, -1), (1, 2)), x.tril(), x.triu(1), x.roll(2)),
    lambda x: (x.diagonal(0, 1, 2), x[0, 0].diag(), x[0].diag_embed()),
    lambda x: x.diff(dim=1),
    lambda x: x.unfold(2, 3, 1),
    lambda x: x.as_strided((2, 2), (1, 2)),
    lambda x: (x.half(), x.long(), x.int(), x.bool(), x.double(), x.type_as(x), x.to("cpu"), x.to(x.long())),
    lambda x: (x.half().float(), x.long().float(), (x > 0).float(), x.detach() + 1, x.clone(), (x > 0).long()),
    lambda x: x.bfloat16().float(),
    lambda x: x.abs().to(torch.uint8).float(),
    lambda x: x.to(torch.int8).float(),
    lambda x: x.view(torch.int32),
    lambda x: x[None].contiguous(memory_format=torch.channels_last) + 1,
    lambda x: (x + torch.zeros(6), x + torch.ones(6), x + torch.full((6,), 2.0), x + torch.tensor(2.0)),
    lambda x: (x + torch.arange(6), x + torch.arange(1, 7), x + torch.arange(0, 3, 0.5), x + torch.linspace(0, 1, 6)),
    lambda x: (x @ torch.eye(6), x + x.new_zeros(6), x + x.new_ones(6), x + x.new_full((6,), 3)),
    lambda x: (
        torch.zeros_like(x) + x,
        torch.ones_like(x) + x,
        torch.full_like(x, 2) + x,
        torch.empty_like(x).copy_(x),
    ),
    lambda x: (x + torch.randn_like(x), x + torch.rand_like(x), x + torch.randn(6), x + torch.rand(6)),
    lambda x: (x + torch.randint(0, 3, (6,)), torch.bernoulli(x.sigmoid())),
    lambda x: x[0].softmax(-1).multinomial(2, replacement=True),
    lambda x: F.dropout(x, 0.3, training=True),
    lambda x: F.gumbel_softmax(x),
    lambda x: torch.meshgrid(x[0, 0], x[1, 1], indexing="ij"),
    lambda x: (x @ x.mT, x[0] @ x[1].T, x @ x[0, 0], x[0, 0] @ x[0, 1], x.bmm(x.mT), x[0].mm(x[1].T)),
    lambda x: (x[0, 0].outer(x[0, 1]), x[0, 0].dot(x[0, 1]), x[0].mv(x[0, 0]), torch.baddbmm(x @ x.mT, x, x.mT)),
    lambda x: (torch.einsum("bij,bkj->bik", x, x), torch.einsum("bij->bj", x), torch.einsum("i,j->ij", *x[0, :2])),
    lambda x: torch.einsum("bij,bkj,bkl->bil", x, x, x),
    lambda x: torch.einsum("...ii->...i", x[..., :4]),
    lambda x: torch.tensordot(x, x, ([2], [2])),
    lambda x: (F.cosine_similarity(x, x + 1), F.pairwise_distance(x[0], x[1])),
    lambda x: (torch.cdist(x, x + 1), torch.cdist(x[0], x[1])),
    lambda x: torch.cdist(x, x + 1, p=1),
    lambda x: torch.linalg.cross(x[..., :3], x[..., 3:]),
    lambda x: (x[:, [0, 2]], x[x.argmax(0)[0]], x[[0, 1], [1, 2]], x[:, [0, 1], [1, 2]], x[[0, 1], :, [1, 2]]),
    lambda x: (
        x.gather(2, x.argmax(2, True)),
        x.index_select(1, x[0].argmax(0)),
        x.take_along_dim(x.argmax(1, True), 1),
    ),
    lambda x: (x.scatter(2, x.argmax(2, True), 1.0), x.scatter(2, x.argmax(2, True), x * 2)),
    lambda x: x.scatter_add(2, x.argmax(2, True), x[..., :1]),
    *(
        lambda x, how=how, own=own: x.scatter_reduce(2, x.argmax(2, True), x[..., :1], how, include_self=own)
        for how in ("sum", "prod", "mean", "amax", "amin")
        for own in (True, False)
    ),
    lambda x: x.index_add(0, torch.tensor([1, 0]), x),
    lambda x: x.index_copy(0, torch.tensor([1, 0]), x),
    lambda x: x.index_fill(1, torch.tensor([1]), 2.0),
    lambda x: x.index_put((torch.tensor([1, 0]),), x, accumulate=True),
    lambda x: x.masked_scatter(x > 0, x * 2),
    lambda x: F.one_hot(x.argmax(-1), 6),
    lambda x: torch.searchsorted(torch.linspace(-1, 1, 5), x),
    lambda x: torch.isin(x.long(), torch.tensor([0, 1])),
    _assign(lambda x: (slice(None), 0), lambda x: 1.0),
    _assign(lambda x: (slice(None), slice(1, 3)), lambda x: x[:, :2]),
    _assign(lambda x: (..., slice(0, None, 2)), lambda x: x[..., :3]),
    _assign(lambda x: x > 0, lambda x: 0.0),
    _assign(lambda x: torch.tensor([1]), lambda x: x[:1]),
    _assign(lambda x: (slice(None), x[0].argmax(0)[:1]), lambda x: x[:, :1]),
    lambda x: (x * 2).add_(x).mul_(2).div_(3).sub_(1).clamp_(0, 1).sigmoid_(),
    lambda x: ((x * 2).masked_fill_(x > 0, 0), (x * 2).zero_() + x, (x * 2).fill_(1) + x),
    lambda x: ((x * 2).uniform_(), (x * 2).normal_(), (x * 2).bernoulli_(0.5)),
    lambda x: x[x > 0],
    lambda x: x.masked_select(x > 0),
    lambda x: torch.where(x > 0),
    lambda x: (x[0] > 0).nonzero(),
    lambda x: x.long().unique(),
    lambda x: x.long().unique(return_inverse=True, return_counts=True),
    lambda x: x.long().unique_consecutive(),
    lambda x: x.flatten().abs().long().bincount(),
    lambda x: (F.cross_entropy(x[0], x[1].argmax(1)), F.nll_loss(x[0], x[1].argmax(1))),
    lambda x: F.cross_entropy(x[0], x[1].argmax(1), label_smoothing=0.1),
    lambda x: (F.mse_loss(x[0], x[1]), F.l1_loss(x[0], x[1]), F.smooth_l1_loss(x[0], x[1])),
    lambda x: F.binary_cross_entropy_with_logits(x[0], x[1].sigmoid()),
    lambda x: F.kl_div(x[0].log_softmax(1), x[1].softmax(1), reduction="batchmean"),
    lambda x: torch.fake_quantize_per_tensor_affine(x, 0.1, 0, -128, 127),
]


def _cases() -> Iterator[Case]:
    for family in (_sequences, _convolutions, _pools, _norms, _activations, _resampling):
        yield from family()
    for code in _TENSOR_CODE:
        yield code, randn(2, 4, 6)


def everyday_models() -> Iterator[Whole]:
    """A model's name holds its place in this file, so add new ones at the end, or sweep into a new folder."""
    for number, (model, *inputs) in enumerate(_cases()):
        yield Whole(f"everyday {number} {type(model).__name__}", model, tuple(inputs))
