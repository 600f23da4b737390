"""The judgements that no package can supply. All are model-reviewed."""

_CONTAINERS = ("list", "dict", "set", "frozenset", "tuple", "int", "float", "complex", "bool", "str", "bytearray")

# Names outside torch's weights-only list that ordinary exports hold. Each only builds plain data.
EXTRA_HARMLESS = (
    *(f"builtins.{name}" for name in _CONTAINERS),
    # Protocol 2, which torch writes, uses the spellings of Python 2.
    *(f"__builtin__.{name}" for name in (*_CONTAINERS, "long", "unicode")),
    "collections.defaultdict",
    "collections.deque",
    "torch._dynamo.decorators._DimRange",
)

# Library classes that look like data but are left out of the reviewed tier, as patterns over their full names.
NOT_DATA = (
    # Their constructors import a quantization backend that the data chooses, and one backend compiles code.
    "transformers.cache_utils.QuantizedCache",
    "transformers.cache_utils.QuantoQuantizedLayer",
    "transformers.cache_utils.HQQQuantizedLayer",
    # Serving machinery that holds locks and allocators, and is no input of a model.
    "transformers.generation.continuous_batching.*",
    "transformers.generation.candidate_generator.*",
    # Stand-ins for an installation without torch.
    "transformers.utils.dummy_pt_objects.*",
    # They hold functions or operators to call later.
    "torchao.*.OperatorConfig",
    "torchao.*.RegisteredOps",
    "torchao.*._AffineFakeQuantizedTensor",
    # Importing a test module has effects of its own.
    "torchao.testing.*",
)

# All that the constructors and unpickling hooks of the remaining classes call. None imports or runs what its data
# names: the two tables hold only transformers' own layers, and `getattr` and `setattr` act on the instance's fields.
# A class of a later version that calls anything else stays out until someone has read it.
REVIEWED_CALLS = frozenset(
    """
    __delitem__ __init__ __setattr__ __setitem__ super TypeError ValueError all bool enumerate getattr hasattr
    isinstance iter len min range setattr str tuple type zip append fromkeys get items pop update OrderedDict
    defaultdict fields is_dataclass ceil floor

    Size Stream _log_api_usage_once _make_subclass _make_wrapper_subclass _set_obj_state contiguous device empty_like
    expand fold hann_window is_contiguous is_pinned item numel pad permute size square storage_offset stride
    suggest_memory_format tensor view zeros

    DYNAMIC_LAYER_TYPE_MAPPING[layer_type] STATIC_LAYER_TYPE_MAPPING[layer_type] DynamicCache DynamicLayer
    DynamicSlidingWindowLayer _register_model_output_pytree_node _replace_old_cache_name get_layer_types_and_kwargs
    get_seq_length get_text_config is_tensor warning_once

    LinearMMConfig _get_min_alignment add_tensors tensor_size_fp4x2_to_hp
    """.split()  # noqa: SIM905
)

# The keys are the ways that `inside/dump_libraries.py` tries.
PYTREE_ADVICE = {
    "import": "run `import {module}` before loading",
    "executorch": "call `transformers.integrations.executorch.register_dynamic_cache_export_support()` before loading",
    "exporter": "call `transformers.exporters.exporter_dynamo.register_pytree_node({module}.{name})` before loading",
}

# The features that may take the blame for a failed load or call, tried in this order. The measurements decide for which
# writers and readers each one does. The list keeps a feature that merely occurs in a failing file from being blamed.
CAUSES = (
    "hop-list-result",
    "hop:out_dtype",
    "hop:scan",
    "hop:while_loop",
    "effect-without-result",
    "helper:torch._functorch.predispatch._add_batch_dim",
    "global:torch._dynamo.decorators._DimRange",
)

# Features that only look guilty in one writer's files. 2.5 cannot reload a marked dimension that `dynamic_shapes`
# leaves out, but it does load the same class when `dynamic_shapes` names the dimension.
CLEARED = {("global:torch._dynamo.decorators._DimRange", "2.5")}
