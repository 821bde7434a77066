"""Convert ibm-granite/granite-4.0-350m from safetensors to a Q8_0 GGUF file, without torch: to_gguf.py FOLDER OUT."""

import json
import struct
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]
Tensor = NDArray[np.float32]


class Checkpoint:
    """A safetensors file of bfloat16 weights, a type that numpy lacks."""

    def __init__(self, path: Path) -> None:
        data = memoryview(path.read_bytes())
        start = 8 + struct.unpack_from("<Q", data)[0]
        self.index: Json = json.loads(bytes(data[8:start]))
        self.data = data[start:]

    def weight(self, name: str) -> Tensor:
        entry = self.index[f"model.{name}.weight"]
        begin, end = entry["data_offsets"]
        upper_halves = np.frombuffer(self.data[begin:end], np.uint16)
        tensor: Tensor = (upper_halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])
        return tensor


def add_architecture(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["shared_intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def add_tokenizer(writer: gguf.GGUFWriter, config: Json, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokens, kinds = [""] * config["vocab_size"], [gguf.TokenType.NORMAL] * config["vocab_size"]
    for text, number in tokenizer["model"]["vocab"].items():
        tokens[number] = text
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("dbrx")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template((folder / "chat_template.jinja").read_text(encoding="utf-8"))


def interleave(tensor: Tensor, heads: int) -> Tensor:
    """llama.cpp rotates adjacent pairs; the checkpoint stores each head's two halves apart."""
    return tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)


def add_weights(writer: gguf.GGUFWriter, config: Json, checkpoint: Checkpoint) -> None:
    def add(name: str, tensor: Tensor) -> None:
        kind = gguf.GGMLQuantizationType.F32 if tensor.ndim == 1 else gguf.GGMLQuantizationType.Q8_0
        writer.add_tensor(f"{name}.weight", gguf.quants.quantize(tensor, kind), raw_dtype=kind)

    weight = checkpoint.weight
    add("token_embd", weight("embed_tokens"))
    add("output_norm", weight("norm"))
    for layer in range(config["num_hidden_layers"]):
        source, block = f"layers.{layer}", f"blk.{layer}"
        gate, up = np.split(weight(f"{source}.shared_mlp.input_linear"), 2)
        add(f"{block}.attn_norm", weight(f"{source}.input_layernorm"))
        add(f"{block}.attn_q", interleave(weight(f"{source}.self_attn.q_proj"), config["num_attention_heads"]))
        add(f"{block}.attn_k", interleave(weight(f"{source}.self_attn.k_proj"), config["num_key_value_heads"]))
        add(f"{block}.attn_v", weight(f"{source}.self_attn.v_proj"))
        add(f"{block}.attn_output", weight(f"{source}.self_attn.o_proj"))
        add(f"{block}.ffn_norm", weight(f"{source}.post_attention_layernorm"))
        add(f"{block}.ffn_gate", gate)
        add(f"{block}.ffn_up", up)
        add(f"{block}.ffn_down", weight(f"{source}.shared_mlp.output_linear"))


def main(folder: Path, out: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(out, "granite")
    add_architecture(writer, config)
    add_tokenizer(writer, config, folder)
    add_weights(writer, config, Checkpoint(folder / "model.safetensors"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
