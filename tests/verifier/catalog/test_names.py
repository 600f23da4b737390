import io
import pickletools
import zipfile

import pytest
import torch

from pt2check.catalog.names import (
    is_harmless_global,
    pytree_provider,
    pytree_releases,
    reviewed_global,
    size_function_releases,
    size_functions,
)
from pt2check.catalog.releases import RELEASES


def test_what_torch_pickles_for_ordinary_tensors_is_harmless():
    marked = torch.ones(3, 2)
    torch._dynamo.mark_dynamic(marked, 0, min=2, max=8)
    float8 = torch.ones(2).to(torch.float8_e5m2)
    buffer = io.BytesIO()
    torch.save([torch.nn.Linear(2, 2).state_dict(keep_vars=True), marked, float8, torch.eye(2).to_sparse()], buffer)

    pickled = zipfile.ZipFile(buffer).read("archive/data.pkl")
    names = {argument.replace(" ", ".") for code, argument, _ in pickletools.genops(pickled) if code.name == "GLOBAL"}

    assert {"__builtin__.set", "torch._dynamo.decorators._DimRange", "torch.float8_e5m2"} <= names
    assert {name for name in names if not is_harmless_global(name)} == set()


@pytest.mark.parametrize(
    "name",
    [
        "torch.storage._load_from_bytes",
        "torch.load",
        "builtins.getattr",
        "builtins.eval",
        "builtins.type",
        "functools.partial",
        "torch.Tensor.apply_",
        "transformers.cache_utils.QuantoQuantizedLayer",
        "transformers.cache_utils.DynamicCache.update",
        "transformers.pipelines.pipeline",
        "torchao.quantization.quantize_",
        "__main__.DynamicCache",
    ],
)
def test_names_that_can_run_code_are_in_neither_tier(name):
    assert not is_harmless_global(name)
    assert reviewed_global(name) is None


@pytest.mark.parametrize(
    "name",
    [
        "transformers.cache_utils.DynamicCache",
        "transformers.cache_utils:StaticLayer",
        "transformers.modeling_outputs.BaseModelOutput",
        "transformers.models.clip.modeling_clip.CLIPOutput",
        "torchao.quantization.Int8Tensor",
        "torchao.quantization.quantize_.workflows.int8.int8_tensor.Int8Tensor",
        "torchao.quantization.quantize_.workflows.int8.int8_tensor.QuantizeTensorToInt8Kwargs",
        "torchao.quantization.granularity.PerRow",
        "torchao.quantization.quant_primitives.MappingType",
    ],
)
def test_library_data_classes_are_reviewed_but_not_harmless(name):
    assert reviewed_global(name) == name.partition(".")[0]
    assert not is_harmless_global(name)


def test_torchs_own_pytree_types():
    assert pytree_releases("builtins.dict") == set(RELEASES)
    assert min(pytree_releases("torch.Size")) == (2, 6)
    assert pytree_releases("transformers.cache_utils.DynamicCache") == frozenset()
    assert pytree_provider("builtins.dict") is pytree_provider("acme.Prediction") is None


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("transformers.modeling_outputs.CausalLMOutputWithPast", "`import transformers.modeling_outputs`"),
        ("transformers.cache_utils.DynamicCache", "executorch.register_dynamic_cache_export_support()"),
        ("transformers.cache_utils:DynamicCache", "register_pytree_node(transformers.cache_utils.DynamicCache)"),
        ("transformers.cache_utils:EncoderDecoderCache", "(transformers.cache_utils.EncoderDecoderCache)"),
    ],
)
def test_library_pytree_types_say_how_to_register_them(name, advice):
    assert advice in pytree_provider(name)


@pytest.mark.parametrize("head", ["Symbol", "Add", "FloorDiv", "Max", "Piecewise", "Rational", "floor"])
def test_ordinary_size_functions_are_read_everywhere(head):
    assert size_function_releases(head) == size_function_releases(head, in_shape=True) == set(RELEASES)


@pytest.mark.parametrize("head", ["BitwiseFn_bitwise_and", "OpaqueUnaryFn_sqrt"])
def test_some_size_functions_are_read_only_outside_shapes(head):
    assert head in size_functions()
    assert size_function_releases(head) == set(RELEASES)
    assert size_function_releases(head, in_shape=True) == frozenset()


@pytest.mark.parametrize("head", ["sympify", "Function", "Lambda", "eval"])
def test_other_heads_are_unknown(head):
    assert head not in size_functions()
    assert size_function_releases(head) == frozenset()
