"""A whole training step as one exported program: forward, backward, and Adadelta under a polynomial decay.

The parameters, the optimizer's state and the step counter become the program's mutated outputs, so that a runtime
trains by calling it again and again. Run `python examples/training_step.py`.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.export import ExportedProgram, export
from torch.export.experimental import _export_forward_backward

import pt2check


@dataclass(frozen=True)
class Settings:
    learning_rate: float = 1.0
    rho: float = 0.9
    eps: float = 1e-6
    weight_decay: float = 0.01
    maximize: bool = False
    decay_steps: int = 5
    decay_power: float = 2.0


class Regression(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 1))

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return nn.functional.mse_loss(self.layers(x), y)


def export_gradients(model: nn.Module, batch: tuple[Tensor, ...]) -> ExportedProgram:
    """A graph from the parameters and a batch to the loss and each parameter's gradient."""
    return _export_forward_backward(export(model, batch))


class TrainingStep(nn.Module):
    step: Tensor

    def __init__(self, model: nn.Module, batch: tuple[Tensor, ...], settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.gradients = export_gradients(model, batch).graph_module
        self.weights = nn.ParameterList(nn.Parameter(p.detach().clone(), False) for p in model.parameters())
        self.register_buffer("step", torch.zeros(()))
        for i, weight in enumerate(self.weights):
            self.register_buffer(f"square_average_{i}", torch.zeros_like(weight))
            self.register_buffer(f"delta_average_{i}", torch.zeros_like(weight))

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        s = self.settings
        loss: Tensor
        loss, *gradients = self.gradients(*self.weights, x, y)
        rate = s.learning_rate * (1 - self.step.clamp(max=s.decay_steps) / s.decay_steps) ** s.decay_power
        for i, (weight, raw) in enumerate(zip(self.weights, gradients, strict=True)):
            squares, deltas = self.get_buffer(f"square_average_{i}"), self.get_buffer(f"delta_average_{i}")
            gradient = (-raw if s.maximize else raw) + s.weight_decay * weight
            squares.copy_(s.rho * squares + (1 - s.rho) * gradient**2)
            delta = gradient * ((deltas + s.eps) / (squares + s.eps)).sqrt()
            deltas.copy_(s.rho * deltas + (1 - s.rho) * delta**2)
            weight.sub_(rate * delta)
        self.step.add_(1)
        return loss


def export_training_step(model: nn.Module, batch: tuple[Tensor, ...], settings: Settings) -> ExportedProgram:
    """Decomposing turns each write above into a pure computation and a mutated output."""
    program: ExportedProgram = export(TrainingStep(model, batch, settings), batch).run_decompositions({})
    return program


if __name__ == "__main__":
    sample = (torch.randn(16, 4), torch.randn(16, 1))
    program = export_training_step(Regression(), sample, Settings())
    pt2check.verify(program, deep=True).raise_for_errors()
    train = program.module()
    print([round(train(*sample).item(), 4) for _ in range(5)])
