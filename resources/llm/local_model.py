"""A small model in this process, for tuning and for trying what was tuned. It needs the extra `tuning`."""

import io
import tempfile
import zipfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import llguidance.hf
import llguidance.numpy
import peft
import torch
import transformers
from jinja2 import TemplateError
from safetensors import SafetensorError

from resources.config.errors import InputError
from resources.llm.messages import Json, Reply, Request, said

MAX_REPLY_TOKENS = 200
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# As llama.cpp's grammar does, this leaves a model no room to write white space for ever.
_COMPACT: Any = {"whitespace_flexible": False}


class LocalModel:
    def __init__(self, name: str, adapter: bytes | None = None) -> None:
        """`name` is on the Hugging Face hub, or is a folder. `adapter` is PEFT's folder as a zip file."""
        self.name = name
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name)
            self.network: Any = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        except (OSError, ValueError, SafetensorError) as error:
            raise InputError(f"the base model {name} cannot be loaded ({str(error).splitlines()[0][:160]})") from None
        try:
            self.prompt_tokens([said("system", "Rules"), said("user", "Evidence")])
        except (ValueError, TemplateError):
            raise InputError(f"the base model {name} has no chat template with a system message") from None
        if adapter:
            with tempfile.TemporaryDirectory() as folder:
                zipfile.ZipFile(io.BytesIO(adapter)).extractall(Path(folder))
                self.network = peft.PeftModel.from_pretrained(self.network, folder).merge_and_unload()
        self.network.to(DEVICE)

    def prompt_tokens(self, messages: Sequence[Json]) -> list[int]:
        return list(self.tokenizer.apply_chat_template(list(messages), add_generation_prompt=True)["input_ids"])

    def reply(self, request: Request) -> Reply:
        """The likeliest token at each step, among those that the request's schema allows, as a server would."""
        grammar = llguidance.LLMatcher.grammar_from_json_schema(dict(request.schema or {}), defaults=_COMPACT)
        matcher = llguidance.LLMatcher(self._guided_tokenizer, grammar)
        mask = llguidance.numpy.allocate_token_bitmask(1, self._guided_tokenizer.vocab_size)
        prompt, written, cache = self.prompt_tokens(request.messages), list[int](), None
        while not matcher.is_stopped() and len(written) < MAX_REPLY_TOKENS:
            unread = torch.tensor([written[-1:] or prompt], device=DEVICE)
            with torch.inference_mode():
                step = self.network(unread, cache=cache, use_cache=True, logits_to_keep=1)
            logits, cache = step.logits[:, -1].cpu().numpy(), step.cache
            llguidance.numpy.fill_next_token_bitmask(matcher, mask)
            llguidance.numpy.apply_token_bitmask_inplace(logits, mask)
            written.append(int(logits.argmax()))
            matcher.consume_token(written[-1])
        return Reply(
            text=self.tokenizer.decode(written, skip_special_tokens=True),
            tool_calls=[],
            finish_reason="stop" if matcher.is_stopped() else "length",
            input_tokens=len(prompt),
            output_tokens=len(written),
        )

    @cached_property
    def _guided_tokenizer(self) -> Any:
        return llguidance.hf.from_tokenizer(self.tokenizer, self.network.config.vocab_size)
