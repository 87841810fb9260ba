"""Sentence embeddings from a small ONNX model, out of the Hugging Face hub's cache or a folder."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from resources.config.cores import usable_cores
from resources.lake.files import digest

Vectors = NDArray[np.float32]
# The first is a quarter of the size and twice as fast.
WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
MAX_TOKENS = 256
# With more unknown tokens than this, a text is in a language that the model cannot read.
MAX_UNKNOWN = 0.1


class NoEmbedder(Exception):
    """The message says why, as a clause."""


class Embedder:
    def __init__(self, tokenizer: Path, weights: Path) -> None:
        import onnxruntime
        import tokenizers

        settings = tokenizers.Tokenizer.from_file(str(tokenizer))
        settings.truncation, settings.padding = tokenizers.Truncation(max_length=MAX_TOKENS), None
        self._tokenizer = settings.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        # Vectors compare only with those of the very same weights.
        self.identity = digest(weights)

    def reads(self, text: str) -> bool:
        tokens = self._tokenizer.tokenize(text, add_special_tokens=False)
        return bool(tokens) and sum(token in ("[UNK]", "<unk>") for token in tokens) <= MAX_UNKNOWN * len(tokens)

    def embed(self, texts: Sequence[str], on_each: Callable[[], None] = lambda: None) -> Vectors:
        """One at a time on each core. That is as fast as batches, and a vector never depends on its neighbours."""
        vectors = []
        with ThreadPoolExecutor(usable_cores()) as threads:
            for vector in threads.map(self.vector, texts):
                vectors.append(vector)
                on_each()
        return np.stack(vectors)

    def vector(self, text: str) -> Vectors:
        """Of unit length."""
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {each.name: inputs[each.name] for each in self._session.get_inputs()})[0]
        total = states[0].sum(axis=0)
        return np.asarray(total / np.linalg.norm(total), np.float32)


@lru_cache(maxsize=2)
def open_embedder(model: str, download: bool = False) -> Embedder:
    """`model` is a name on the hub, or a folder."""
    if not model:
        raise NoEmbedder("no embedding model is set")
    try:
        return Embedder(_file(model, ["tokenizer.json"], download), _file(model, WEIGHTS, download))
    except ImportError:
        raise NoEmbedder("the extra `embeddings` is not installed") from None
    except NoEmbedder:
        raise
    # Neither library has an exception of its own for a damaged file.
    except Exception as error:  # noqa: BLE001
        raise NoEmbedder(f"{model} cannot be loaded ({str(error).splitlines()[0][:120]})") from None


def _file(model: str, names: Sequence[str], download: bool) -> Path:
    if (folder := Path(model).expanduser()).is_absolute():
        if not (found := [folder / name for name in names if (folder / name).is_file()]):
            raise NoEmbedder(f"{folder} has no {names[-1]}")
        return found[0]
    import huggingface_hub.errors

    for name in names:
        if isinstance(cached := huggingface_hub.try_to_load_from_cache(model, name), str):
            return Path(cached)
    if not download:
        raise NoEmbedder(f"{model} is not downloaded; `ontoscope memory add` fetches it")
    for name in names:
        with suppress(huggingface_hub.errors.RemoteEntryNotFoundError):
            return Path(huggingface_hub.hf_hub_download(model, name))
    raise NoEmbedder(f"{model} has no {names[-1]}")
