"""Arithmetic that Python would compute without end has no value. A regression here hangs the test."""

import pytest

from pt2check import verify
from pt2check.program.values import Formula, Symbolic, Tensor, value_at

ENDLESS = [
    "RoundToInt(s0, -10**9)",
    "RoundDecimal(s0, -10**9)",
    "Mul(" + ",".join(["2**511"] * 14_000) + ")",
    "Pow(Pow(2, 511), 511)",
    "LShift(s0, 10**30)",
]


@pytest.mark.parametrize("text", ENDLESS, ids=range(len(ENDLESS)))
def test_endless_arithmetic_has_no_value(text):
    assert value_at(Symbolic(Formula.parse(text)), {"s0": 5}) is None


@pytest.mark.parametrize(
    ("text", "value"), [("RoundToInt(s0 / 2)", 2), ("Mul(2**200, s0)", 5 << 200), ("Where(s0 > 5, 1 // 0, 7)", 7)]
)
def test_ordinary_arithmetic_keeps_its_value(text, value):
    assert value_at(Symbolic(Formula.parse(text)), {"s0": 5}) == value


def test_a_tensor_of_endless_size_has_no_count():
    assert (Tensor("float32", (2**62,) * 100_000).elements, Tensor("float32", (2**62, 0)).elements) == (None, 0)


def test_an_endless_guard_under_a_baseline(edit):
    archive = edit("guarded")
    archive.program["guards_code"].append("round(L['x'].size()[0], -10**9) == 0")
    report = verify(archive.bytes(), baseline=archive.bytes())
    assert "shapes/failing-guard" in [violation.rule for violation in report.violations]
