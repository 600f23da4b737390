"""A shop's three models. `python export_models.py` exports them into dist/."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.export import Dim, export


@torch.library.custom_op("shop::soft_clip", mutates_args=())
def soft_clip(x: Tensor) -> Tensor:
    return torch.tanh(x)


@soft_clip.register_fake
def _(x: Tensor) -> Tensor:
    return torch.empty_like(x)


class Ranker(nn.Module):
    """Scores a search query. Its embedding is float32, against a house rule."""

    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(5000, 16)
        self.head = nn.Linear(16, 1)

    def forward(self, ids: Tensor) -> Tensor:
        scores: Tensor = self.head(self.words(ids).mean(1))
        return scores


class Pricer(nn.Module):
    """Suggests a discount, with an operator that the host must register."""

    def __init__(self) -> None:
        super().__init__()
        self.net = nn.Linear(8, 1)

    def forward(self, features: Tensor) -> Tensor:
        discount: Tensor = soft_clip(self.net(features))
        return discount


def tagger() -> nn.Module:
    """Tags a product photo. It is exported for one photo at a time."""
    return nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 20))


def main() -> None:
    batch = ({0: Dim("batch", max=256)},)
    programs = {
        "search/ranker": export(Ranker().eval(), (torch.ones(2, 12, dtype=torch.int64),), dynamic_shapes=batch),
        "search/pricer": export(Pricer().eval(), (torch.ones(2, 8),), dynamic_shapes=batch),
        "photos/tagger": export(tagger().eval(), (torch.ones(1, 3, 32, 32),)),
    }
    for name, program in programs.items():
        path = Path("dist", f"{name}.pt2")
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.export.save(program, path)


if __name__ == "__main__":
    main()
