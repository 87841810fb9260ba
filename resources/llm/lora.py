"""Trains a LoRA adapter, with a penalty for citing an id that was not shown. It needs the extra `tuning`."""

import io
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path

import peft
import torch
import transformers

from resources.llm.citations import Vocabulary
from resources.llm.local_model import DEVICE, LocalModel
from resources.llm.messages import Sample

RANK = 16
# Only the upper layers are tuned, so the backward pass stops half way.
FROZEN_SHARE = 0.5
LEARNING_RATE = 1e-3
WARM_UP_SHARE = 0.05
MAX_GRADIENT = 1.0
CITATION_PENALTY = 1.0
ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")


def train(base: str, samples: Sequence[Sample], on_step: Callable[[float], None]) -> bytes:
    """One step for each sample, in order. `on_step` hears its loss. Returns PEFT's folder as a zip file."""
    torch.manual_seed(0)
    model = LocalModel(base)
    network = peft.get_peft_model(model.network, _config(model))
    weights = [each for each in network.parameters() if each.requires_grad]
    optimizer = torch.optim.AdamW(weights, LEARNING_RATE, weight_decay=0)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, int(WARM_UP_SHARE * len(samples)), len(samples))
    vocabulary = Vocabulary(model.tokenizer.batch_decode([[token] for token in range(len(model.tokenizer))]))
    for sample in samples:
        prompt = model.prompt_tokens(sample.messages)
        reply = [*model.tokenizer.encode(sample.reply, add_special_tokens=False), model.tokenizer.eos_token_id]
        tokens = torch.tensor([prompt + reply[:-1]], device=DEVICE)
        logits = network(tokens, use_cache=False, logits_to_keep=len(reply)).logits[0]
        written = (model.tokenizer.decode(reply[:place]) for place in range(len(reply)))
        loss = loss_of(logits, reply, [vocabulary.continuing(each, sample.citing, sample.ids) for each in written])
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, MAX_GRADIENT)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        on_step(loss.item())
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        network.save_pretrained(folder, save_embedding_layers=False)
        for name in ADAPTER_FILES:
            archive.writestr(zipfile.ZipInfo(name), (Path(folder) / name).read_bytes())
    return packed.getvalue()


def loss_of(logits: torch.Tensor, reply: Sequence[int], allowed: Sequence[Sequence[int]]) -> torch.Tensor:
    """Cross-entropy, plus the unlikelihood of every token that would make an id that was not shown.

    `allowed` has the other tokens for each place within an id, and is empty for the rest.
    """
    chances = logits.log_softmax(-1)
    penalty = sum(-chances[place, list(tokens)].logsumexp(0) for place, tokens in enumerate(allowed) if tokens)
    return (-chances[range(len(reply)), list(reply)].sum() + CITATION_PENALTY * penalty) / len(reply)


def _config(model: LocalModel) -> peft.LoraConfig:
    depth = model.network.config.num_hidden_layers
    linear = (name for name, each in model.network.base_model.named_modules() if isinstance(each, torch.nn.Linear))
    return peft.LoraConfig(
        task_type="CAUSAL_LM",
        r=RANK,
        lora_alpha=2 * RANK,
        target_modules=sorted({name.rpartition(".")[2] for name in linear}),
        layers_to_transform=list(range(int(FROZEN_SHARE * depth), depth)),
    )
