"""The tables tell a call that converts from the very similar one that does not."""

import pytest
import torch
from torch import nn

from pt2check import verify
from tests.checking import found
from tools.backends.counterexamples import counterexamples
from tools.backends.probes import Whole

PROGRAMS = {program.name: program for program in counterexamples()}


def is_blocked(program, backend):
    return "backend/blocked" in found(verify(program.export(), target_backend=[backend]))


@pytest.mark.parametrize(
    ("backend", "name"),
    [
        ("coreml", "router"),
        ("coreml", "grid of 2"),
        ("onnx", "deep LSTM"),
        ("executorch", "plain 2d filter that is scaled"),
    ],
)
def test_an_ordinary_use_of_an_operator_with_an_obstacle_passes(backend, name):
    assert not is_blocked(PROGRAMS[name], backend)


@pytest.mark.parametrize(
    ("backend", "name", "model", "shape"),
    [
        ("onnx", "distances of many", lambda x: torch.cdist(x, x + 1), (5, 4)),
        ("openvino", "reshape, LSTM {}", nn.LSTM(8, 4), (2, 4, 8)),
    ],
)
def test_only_the_call_that_fails_is_blocked(backend, name, model, shape):
    assert not is_blocked(PROGRAMS[name], backend)
    assert is_blocked(Whole("similar", model, (torch.ones(shape),)), backend)
