import subprocess
import sys
from pathlib import Path

import pytest
import torch

import pt2check.catalog
from pt2check.catalog.ops import (
    find_op,
    helper_releases,
    higher_order_releases,
    op_names,
    overloads_of,
    torch_namespaces,
)
from pt2check.catalog.releases import RELEASES, expand, parse_release
from tools.catalog.output import spans

INSTALLED = parse_release(torch.__version__)
measured = pytest.mark.skipif(INSTALLED not in RELEASES, reason="the installed torch is not in the catalog")


@pytest.mark.parametrize(
    ("text", "release"),
    [
        ("2.13.0+cpu", (2, 13)),
        ("2.9", (2, 9)),
        ("2.17.0.dev20261201+cu130", (2, 17)),
        ("2.8.0a0+git1234567", (2, 8)),
        ("2", None),
        ("latest", None),
        ("", None),
        ("2." + "9" * 5000, None),
    ],
)
def test_parse_release(text, release):
    assert parse_release(text) == release


def test_spans_survive_a_round_trip():
    names = [f"{major}.{minor}" for major, minor in RELEASES]
    for mask in range(0, 1 << len(RELEASES), 7):
        chosen = [index for index in range(len(RELEASES)) if mask >> index & 1]
        assert expand(spans({names[i] for i in chosen}, names)) == {RELEASES[i] for i in chosen}


@measured
def test_aten_matches_the_installed_torch():
    theirs = {
        f"aten.{schema.name.removeprefix('aten::')}.{schema.overload_name or 'default'}": str(schema)
        for schema in torch._C._jit_get_all_schemas()
        if schema.name.startswith("aten::")
    }
    ours = [find_op(name) for name in op_names() if name.startswith("aten.")]

    assert {op.name: op.schema(INSTALLED).text for op in ours if INSTALLED in op.releases} == theirs


class Mixed(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv2d(2, 2, 1)
        self.norm = torch.nn.BatchNorm2d(2)
        self.linear = torch.nn.Linear(4, 4)

    def forward(self, x):
        y = torch.nn.functional.interpolate(self.norm(self.conv(x)).relu_(), scale_factor=2.0, mode="bilinear")
        y = torch.nn.functional.silu(self.linear(y)).softmax(-1).transpose(1, 2).reshape(x.shape[0], -1)
        return y.cumsum(1).to(torch.float64) + torch.rand(1), y.cummax(0)[0].unsqueeze(0), y.split(8, 1)[0].erfinv()


@measured
def test_decomposes_predicts_run_decompositions():
    def ops(program):
        return {str(node.target) for node in program.graph.nodes if isinstance(node.target, torch._ops.OpOverload)}

    batch = {0: torch.export.Dim("batch")}
    program = torch.export.export(Mixed().eval(), (torch.randn(3, 2, 2, 2),), dynamic_shapes=(batch,))
    before, after = ops(program), ops(program.run_decompositions())

    assert {name for name in before | after if find_op(name).decomposes(INSTALLED)} == before - after
    assert {"aten.relu_.default", "aten.linear.default", "aten.silu.default"} <= before - after


def test_an_op_that_changed_has_each_releases_schema():
    op = find_op("aten._assert_tensor_metadata.default")
    oldest, newest = op.schema(RELEASES[0]), op.schema(None)

    assert "device" not in [parameter.name for parameter in oldest.parameters]
    assert "device" in [parameter.name for parameter in newest.parameters]
    assert (op.schemas[0], op.schemas[-1]) == (oldest, newest)
    assert (op.schema((1, 13)), op.schema((3, 0))) == (oldest, newest)


def test_tags():
    assert {"core", "pointwise"} <= find_op("aten.add.Tensor").tags(None)
    assert "view_copy" in find_op("aten.permute_copy.default").tags(None)
    assert "core" not in find_op("aten.linear.default").tags(None)


@pytest.mark.parametrize(
    ("name", "provider"),
    [
        ("quantized_decomposed.quantize_per_tensor.default", "torch.ao.quantization.fx._decomposed"),
        ("torchao.dequantize_affine.default", "torchao"),
        ("transformers.grouped_mm_fallback.default", "transformers.integrations.moe"),
        ("dim_order_ops._to_dim_order_copy.default", "executorch.exir"),
    ],
)
def test_ops_that_need_an_import(name, provider):
    op = find_op(name)

    assert (op.releases, op.provider) == (frozenset(), provider)
    assert op.provided_releases
    assert name.partition(".")[0] not in torch_namespaces()


def test_lookups():
    assert find_op("aten.add.Tensor").releases == set(RELEASES)
    assert find_op("aten.add.Tensor").provider is None
    assert find_op("aten.add.tensor") is None
    assert "aten.add.Scalar" in overloads_of("aten.add")
    assert overloads_of("aten.no_such_op") == ()
    assert higher_order_releases("wrap_with_autocast") == set(RELEASES)
    assert min(higher_order_releases("scan")) == (2, 6)
    assert helper_releases("_operator.add") == set(RELEASES)
    assert min(helper_releases("torch._functorch.predispatch._add_batch_dim")) == (2, 9)
    assert higher_order_releases("nothing") == helper_releases("builtins.eval") == frozenset()


def test_the_catalog_stands_alone_and_imports_nothing_heavy():
    code = (
        "import sys; sys.path.append(sys.argv[1]); from catalog import edge, loading, names, ops;"
        "ops.find_op('aten.add.Tensor').schema();"
        "print(sorted({'torch', 'pydantic', 'sympy', 'pt2check'} & set(sys.modules)))"
    )
    parent = Path(pt2check.catalog.__file__).parents[1]

    done = subprocess.run([sys.executable, "-c", code, parent], capture_output=True, text=True, check=True)

    assert done.stdout == "[]\n"
