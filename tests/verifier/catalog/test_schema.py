import pytest
import torch

from pt2check.catalog.ops import find_op, op_names
from pt2check.catalog.schema import SchemaError, Type, parse_schema

# torch prints these types under other names than a schema uses.
TORCH_SPELLING = {"Scalar": "number", "SymInt": "int", "SymBool": "bool", "SymFloat": "float", "DeviceIndex": "int"}


def spelled_by_torch(kind):
    if kind.element is not None:
        return f"{kind.kind.title()}[{spelled_by_torch(kind.element)}]"
    return TORCH_SPELLING.get(kind.kind, "Tuple" if kind.kind == "tuple" else kind.kind)


def same_type(ours, theirs):
    """Compare down to the members of tuples and dictionaries, which we keep only as text."""
    return (
        str(theirs).replace("Dimname", "str").startswith(spelled_by_torch(ours).replace("Dimname", "str").rstrip("]"))
    )


def is_opaque(text):
    """torch prints some types that it cannot parse: Python objects, and classes that only another build has."""
    try:
        torch._C.parse_schema(text)
    except RuntimeError:
        assert "PyObject" in text or "__torch__" in text or "torch." in text
        return True
    return False


def test_every_schema_of_every_release_parses_as_in_torch():
    compared = 0
    for name in op_names():
        for ours in find_op(name).schemas:
            assert ours.name == name
            if is_opaque(ours.text):
                continue
            theirs = torch._C.parse_schema(ours.text)
            assert [(p.name, p.has_default, p.keyword_only, p.writes) for p in ours.parameters] == [
                (a.name, a.has_default_value(), a.kwarg_only, a.is_write) for a in theirs.arguments
            ], ours.text
            for parameter, argument in zip(ours.parameters, theirs.arguments, strict=True):
                listed = parameter.type.element if parameter.type.kind == "optional" else parameter.type
                assert listed.length == argument.N, ours.text
                assert same_type(parameter.type, argument.real_type), ours.text
            for kind, result in zip(ours.returns, theirs.returns, strict=True):
                assert same_type(kind, result.real_type), ours.text
            compared += 1
    assert compared > 4000


def test_custom_op():
    schema = parse_schema("acme::soft_clip(Tensor x, float limit=1.0) -> Tensor")

    assert schema.name == "acme.soft_clip.default"
    assert [(p.name, p.type.kind, p.has_default) for p in schema.parameters] == [
        ("x", "Tensor", False),
        ("limit", "float", True),
    ]
    assert schema.returns == (Type("Tensor", None, None, "Tensor"),)
    assert schema.written == ()


def test_writes_keywords_and_nested_types():
    schema = parse_schema("acme::fill.many(Tensor(a!)[] xs, Tensor?[] masks, *, int[2]? window=[1, -1]) -> ()")

    xs, masks, window = schema.parameters
    assert schema.written == ("xs",)
    assert (xs.type.text, masks.type.text, window.type.text) == ("Tensor[]", "Tensor?[]", "int[2]?")
    assert (masks.type.kind, masks.type.element.kind, masks.type.element.element.kind) == ("list", "optional", "Tensor")
    assert (masks.keyword_only, window.keyword_only, window.type.element.length) == (False, True, 2)
    assert schema.returns == ()


def test_variadic():
    schema = parse_schema("prim::call(str name, ...) -> ...")

    assert (len(schema.parameters), schema.variadic, schema.variadic_returns) == (1, True, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a name such as `acme::soft_clip`, but the schema ends"),
        ("clip(Tensor x) -> Tensor", "`::` between the namespace and the name"),
        ("acme.clip(Tensor x) -> Tensor", "but found `.` at column 5"),
        ("acme::clip(Tensor x)", "`-> ()` if there are none"),
        ("acme::clip(Tensor) -> Tensor", "the name of the `Tensor` parameter"),
        ("acme::clip(Tensr x) -> Tensor", "found `Tensr` at column 12"),
        ("acme::clip(Tensor x float y) -> Tensor", "expected `,` or `)`, but found `float`"),
        ("acme::clip(float y=) -> Tensor", "expected a default value"),
        ('acme::clip(str y="open) -> Tensor', "expected a default value"),
        ("acme::clip(Tensor(a! x) -> Tensor, Tensor", "the name of the `Tensor` parameter"),
        ("acme::clip(Tensor x) -> Tensor, Tensor", "expected the end of the schema"),
        ("acme::clip(..., int y) -> ()", "`...` ends the parameters"),
        ("acme::clip(" + "(" * 5000, "less deeply nested"),
    ],
)
def test_mistakes_are_explained(text, message):
    with pytest.raises(SchemaError) as caught:
        parse_schema(text)

    assert message in str(caught.value)


def test_a_cut_off_schema_raises_only_schema_errors():
    text = 'acme::f.g(Dict(str, t)(a!) d, Tensor(b -> *)[]? x=None, *, str s="a", int[2] n=[1, -2]) -> (Tensor y, int)'
    for end in range(len(text)):
        with pytest.raises(SchemaError):
            parse_schema(text[:end])
