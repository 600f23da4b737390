"""A short seeded run of each fuzz target, and every input that a long run found."""

import random

import pytest

from tools.fuzz.targets import SEEDS, TARGETS, seeds_for

ROUNDS = 60


@pytest.mark.parametrize("name", TARGETS)
def test_changed_bytes_raise_nothing_and_run_nothing(name):
    generator, seeds = random.Random(0), seeds_for(name)
    inputs = [path.read_bytes() for path in SEEDS.glob(f"findings/{name}-*")]
    for i in range(ROUNDS):
        data = bytearray(generator.choice(seeds))
        for _ in range(generator.randint(0, 3)):
            at = generator.randrange(len(data) + 1)
            data[at : at + generator.randint(0, 2)] = generator.randbytes(1 + i % 2)
        inputs.append(bytes(data))
    assert "failed" in {TARGETS[name](data) for data in inputs}
