"""Real architectures from `transformers`, cut to two narrow layers, with random weights. Nothing is downloaded."""

from typing import Any

import torch
from torch.export import Dim

from tools.backends.probes import Model, Whole

_GPT2: dict[str, Any] = {"n_embd": 32, "n_layer": 2, "n_head": 4, "vocab_size": 99, "use_cache": False}
_ENCODER = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 64}
_TEXT = _ENCODER | {"vocab_size": 99, "max_position_embeddings": 64}
_DECODER = _TEXT | {"num_key_value_heads": 2, "use_cache": False}
_PATCHES = _ENCODER | {"image_size": 32, "patch_size": 8}
_TWO_SIDED = {
    "d_model": 32,
    "vocab_size": 99,
    "use_cache": False,
    "pad_token_id": 0,
    "decoder_start_token_id": 1,
    **{f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in (("layers", 2), ("attention_heads", 4))},
    "encoder_ffn_dim": 64,
    "decoder_ffn_dim": 64,
}

# The model's class, its settings, and the names of its inputs.
ARCHITECTURES: dict[str, tuple[str, dict[str, Any], str]] = {
    "gpt2": ("GPT2LMHeadModel", _GPT2, "input_ids"),
    # torch 2.13 raises while it decomposes GPT-2's fused attention.
    "gpt2_eager": ("GPT2LMHeadModel", _GPT2 | {"attn_implementation": "eager"}, "input_ids"),
    "bert": ("BertForMaskedLM", _TEXT, "input_ids attention_mask"),
    "llama": ("LlamaForCausalLM", _DECODER, "input_ids attention_mask"),
    "t5": (
        "T5ForConditionalGeneration",
        {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4, "vocab_size": 99, "use_cache": False},
        "input_ids decoder_input_ids",
    ),
    "vit": ("ViTForImageClassification", _PATCHES, "pixel_values"),
    "resnet": (
        "ResNetForImageClassification",
        {"embedding_size": 8, "hidden_sizes": [16, 32], "depths": [1, 1]},
        "pixel_values",
    ),
    "whisper": (
        "WhisperForConditionalGeneration",
        _TWO_SIDED | {"num_mel_bins": 8, "max_source_positions": 16, "max_target_positions": 32},
        "input_features decoder_input_ids",
    ),
    "swin": (
        "SwinForImageClassification",
        {"image_size": 32, "patch_size": 2, "embed_dim": 8, "depths": [2, 1], "num_heads": [2, 2], "window_size": 4},
        "pixel_values",
    ),
    "convnext": (
        "ConvNextForImageClassification",
        {"num_stages": 2, "hidden_sizes": [8, 16], "depths": [1, 1]},
        "pixel_values",
    ),
    "wav2vec2": (
        "Wav2Vec2ForCTC",
        _ENCODER | {"conv_dim": [8, 8], "conv_stride": [4, 2], "conv_kernel": [8, 3], "num_conv_pos_embeddings": 8},
        "input_values",
    ),
}
# The calls of these are probes. The others are kept out of the tables, to test the predictions on.
PROBED = ("gpt2", "bert", "llama", "t5", "vit", "resnet")


def _sample(name: str) -> torch.Tensor:
    shapes = {"pixel_values": (2, 3, 32, 32), "input_features": (2, 8, 32), "input_values": (2, 160)}
    if name in shapes:
        return torch.randn(shapes[name])
    return torch.ones(2, 6, dtype=torch.int64) if name == "attention_mask" else torch.randint(3, 99, (2, 6))


def build(name: str, dynamic: bool = False) -> Whole:
    """The model, returning its logits. If `dynamic`, so is its batch."""
    import transformers

    class_name, settings, inputs = ARCHITECTURES[name]
    names = inputs.split()
    kind = getattr(transformers, class_name)
    torch.manual_seed(0)
    network = kind(kind.config_class(**settings))
    model = Model(lambda m, *given: m.network(**dict(zip(names, given, strict=True))).logits, network=network)
    shapes = tuple({0: Dim.AUTO(max=8)} for _ in names) if dynamic else None
    return Whole(f"{name}, dynamic batch" if dynamic else name, model, tuple(map(_sample, names)), shapes)
