"""The presets' architectures with random weights, for a machine that can download nothing."""

import torch
from transformers import AutoConfig, AutoModelForCausalLM

QWEN3 = {
    "model_type": "qwen3",
    "vocab_size": 151_936,
    "max_position_embeddings": 40_960,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "tie_word_embeddings": True,
}
SIZES = "num_hidden_layers", "num_attention_heads", "hidden_size", "intermediate_size"


def _shape(family, *sizes, **more):
    return family | dict(zip(SIZES, sizes, strict=True)) | more


SHAPES = {
    "qwen3-0.6b": _shape(QWEN3, 28, 16, 1024, 3072),
    "qwen3-1.7b": _shape(QWEN3, 28, 16, 2048, 6144),
    "qwen3-4b": _shape(QWEN3, 36, 32, 2560, 9728, max_position_embeddings=262_144),
    "qwen3-8b": _shape(QWEN3, 36, 32, 4096, 12288, tie_word_embeddings=False),
    "smollm2-135m": _shape(
        {"model_type": "llama", "vocab_size": 49_152, "tie_word_embeddings": True},
        *(30, 9, 576, 1536),
        num_key_value_heads=3,
        max_position_embeddings=8192,
    ),
}


def random_network(shape, device, dtype, loader=AutoModelForCausalLM, **changes):
    with torch.device(device):
        config = AutoConfig.for_model(**SHAPES[shape] | changes)
        return loader.from_config(config, dtype=dtype).eval().requires_grad_(False)
