"""Make a part for SmolLM2-135M with random weights. The last name of the path says which.

Usage: fixtures.py DIR/{peft,lora.gguf,mmproj.gguf,damaged.gguf,ruined.gguf}
"""

import json
import os
import shutil
import sys
from pathlib import Path

import gguf
import numpy as np
from safetensors.numpy import save_file

WIDTH, VALUE_WIDTH, LAYERS = 576, 192, 30
RANK = 64  # above vLLM's default limit
random = np.random.default_rng(1)


def noise(*shape):
    return random.normal(0, 0.1, shape).astype(np.float32)


def peft(path):
    path.mkdir()
    config = {"peft_type": "LORA", "r": RANK, "lora_alpha": RANK, "target_modules": ["v_proj"]}
    (path / "adapter_config.json").write_text(json.dumps(config))
    tensors = {}
    for layer in range(LAYERS):
        name = f"base_model.model.model.layers.{layer}.self_attn.v_proj"
        tensors |= {f"{name}.lora_A.weight": noise(RANK, WIDTH), f"{name}.lora_B.weight": noise(VALUE_WIDTH, RANK)}
    save_file(tensors, path / "adapter_model.safetensors")


def write(writer, tensors):
    for name, tensor in tensors.items():
        writer.add_tensor(name, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def lora(path):
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_type("adapter")
    writer.add_string("adapter.type", "lora")
    writer.add_float32("adapter.lora.alpha", RANK)
    tensors = {}
    for layer in range(LAYERS):
        name = f"blk.{layer}.attn_v.weight"
        tensors |= {f"{name}.lora_a": noise(RANK, WIDTH), f"{name}.lora_b": noise(VALUE_WIDTH, RANK)}
    write(writer, tensors)


def mmproj(path):
    """A LLaVA projector that makes 16 tokens of an image."""
    width, patch, side, layers = 32, 8, 4, 2
    writer = gguf.GGUFWriter(path, "clip")
    writer.add_bool("clip.has_vision_encoder", True)
    writer.add_string("clip.projector_type", "mlp")
    sizes = {
        "image_size": patch * side,
        "patch_size": patch,
        "embedding_length": width,
        "feed_forward_length": 2 * width,
        "projection_dim": WIDTH,
        "block_count": layers,
        "attention.head_count": 2,
    }
    for key, size in sizes.items():
        writer.add_uint32(f"clip.vision.{key}", size)
    writer.add_float32("clip.vision.attention.layer_norm_epsilon", 1e-5)
    writer.add_array("clip.vision.image_mean", [0.5] * 3)
    writer.add_array("clip.vision.image_std", [0.5] * 3)

    shapes = {"mm.0": (WIDTH, width), "mm.2": (WIDTH, WIDTH), "v.pre_ln": (width,)}
    for layer in range(layers):
        block = {f"attn_{part}": (width, width) for part in ("q", "k", "v", "out")}
        block |= {"ln1": (width,), "ln2": (width,), "ffn_up": (2 * width, width), "ffn_down": (width, 2 * width)}
        shapes |= {f"v.blk.{layer}.{name}": shape for name, shape in block.items()}
    tensors = {
        "v.class_embd": noise(width),
        "v.patch_embd.weight": noise(width, 3, patch, patch).astype(np.float16),
        "v.position_embd.weight": noise(side * side + 1, width),
    }
    for name, shape in shapes.items():
        tensors |= {f"{name}.weight": noise(*shape), f"{name}.bias": noise(shape[0])}
    write(writer, tensors)


def damaged(path, layers=(5, 15, 25)):
    """The model itself, with noise of its weights' own size in some of its 30 layers."""
    shutil.copy(Path(os.environ["TOOLS"]) / "smollm2.gguf", path)
    for tensor in gguf.GGUFReader(path, "r+").tensors:
        if tensor.name in {f"blk.{layer}.ffn_down.weight" for layer in layers}:
            tensor.data[:] += random.normal(0, tensor.data.astype(np.float32).std(), tensor.data.shape)


def ruined(path):
    damaged(path, range(0, 30, 3))


target = Path(sys.argv[1])
makers = {"peft": peft, "lora.gguf": lora, "mmproj.gguf": mmproj, "damaged.gguf": damaged, "ruined.gguf": ruined}
makers[target.name](target)
