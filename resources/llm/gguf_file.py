"""Writes a model of the SmolLM2 family as the one file that llama.cpp serves. It needs the extra `tuning`."""

import json
import tempfile
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import transformers

from resources.llm.local_model import LocalModel

_QUANTIZED = gguf.GGMLQuantizationType.Q8_0
# llama.cpp has its own code for each way of splitting text, which it picks by name.
_SMOLLM_SPLITTING = ["Digits", "ByteLevel"]


def can_write(model: LocalModel) -> bool:
    config = model.network.config
    splitting = (_tokenizer_of(model).get("pre_tokenizer") or {}).get("pretokenizers", [])
    is_plain_llama = config.model_type == "llama" and config.rope_parameters["rope_type"] == "default"
    return is_plain_llama and [each["type"] for each in splitting] == _SMOLLM_SPLITTING


def write(model: LocalModel, path: Path) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    _add_shape(writer, model.network.config)
    _add_tokenizer(writer, model)
    _add_weights(writer, model.network)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: Any) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])


def _add_tokenizer(writer: gguf.GGUFWriter, model: LocalModel) -> None:
    tokenizer, numbers = model.tokenizer, range(model.network.config.vocab_size)
    special = tokenizer.added_tokens_decoder
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(list(numbers)))
    writer.add_token_types([gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in numbers])
    writer.add_add_bos_token(False)
    with tempfile.TemporaryDirectory() as folder:
        tokenizer.save_pretrained(folder)
        model.network.config.save_pretrained(folder)
        gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def _add_weights(writer: gguf.GGUFWriter, network: Any) -> None:
    config = network.config
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    rotated = {"q_proj": config.num_attention_heads, "k_proj": config.num_key_value_heads}
    for name, parameter in network.named_parameters():
        weights = parameter.detach().cpu().numpy()
        if heads := rotated.get(name.split(".")[-2]):
            # Transformers rotates a head's two halves together, and llama.cpp its neighbouring rows.
            weights = weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        renamed = names.get_name(name, try_suffixes=[".weight"])
        assert renamed
        if weights.ndim == 1:
            writer.add_tensor(renamed, weights.astype(np.float32))
        else:
            writer.add_tensor(renamed, gguf.quantize(weights, _QUANTIZED), raw_dtype=_QUANTIZED)


def _tokenizer_of(model: LocalModel) -> Any:
    """As it was published. Transformers puts its own way of splitting in the one that it loads."""
    try:
        return json.loads(Path(transformers.utils.cached_file(model.name, "tokenizer.json")).read_bytes())
    except (OSError, TypeError):
        return {}
