import json
from pathlib import Path

from pt2check.catalog.edge import (
    core_exceptions,
    dim_order_replacements,
    edge_dtype_choices,
    edge_dtypes_allowed,
    edge_raw_ops,
)
from pt2check.catalog.ops import find_op

VERDICTS = json.loads((Path(__file__).parent / "data" / "edge_verdicts.json").read_text())


def test_dtypes_get_the_answers_that_executorch_gave():
    cases = [(op, dtypes, allowed) for op, answers in VERDICTS.items() for dtypes, allowed in answers]

    assert [(op, dtypes, edge_dtypes_allowed(op, dtypes)) for op, dtypes, _ in cases] == cases
    assert {allowed for _, _, allowed in cases} == {True, False}


def test_arguments_with_one_alias_need_one_dtype():
    assert edge_dtypes_allowed("aten.max.dim", {"self": "float16", "__ret_0": "float16", "__ret_1": "int64"})
    assert not edge_dtypes_allowed("aten.max.dim", {"self": "float16", "__ret_0": "bfloat16", "__ret_1": "int64"})


def test_absent_arguments_are_unconstrained():
    assert edge_dtypes_allowed("aten.add.Tensor", {})
    assert edge_dtypes_allowed("aten.add.Tensor", {"self": "float32"})
    assert not edge_dtypes_allowed("aten.add.Tensor", {"self": "complex64"})


def test_an_op_with_no_entry_takes_any_mix_of_executorchs_dtypes():
    assert edge_dtypes_allowed("acme.clip.default", {"x": "complex64", "__ret_0": "bool"})
    assert not edge_dtypes_allowed("acme.clip.default", {"x": "float8_e5m2"})


def test_choices():
    assert edge_dtype_choices("aten.max.dim", "__ret_1") == {"int64"}
    assert "complex64" in edge_dtype_choices("acme.clip.default", "x") - edge_dtype_choices("aten.add.Tensor", "self")


def test_every_listed_op_is_in_the_catalog():
    replacements = dim_order_replacements()

    assert replacements["aten._to_copy.default"] == "dim_order_ops._to_dim_order_copy.default"
    assert "aten.sym_size.int" in core_exceptions() & edge_raw_ops()
    assert "aten.max.default" in core_exceptions() - edge_raw_ops()
    assert all(map(find_op, {*core_exceptions(), *edge_raw_ops(), *replacements, *replacements.values()}))
