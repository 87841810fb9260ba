"""Writes the version in use as the files that a server loads."""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path

from observability_assets.tuning import adapters, extra
from resources.config.errors import InputError
from resources.lake.reader import Reader
from resources.llm.gateway import served_name


@dataclass(frozen=True)
class Export:
    version: str
    # What the server must call it.
    name: str
    base_model: str
    # For vLLM, and for llama.cpp. There is no GGUF file if the base model is of another family than SmolLM2.
    adapter: Path
    gguf: Path | None


def export(reader: Reader, folder: Path) -> Export:
    if not (adapter := adapters.in_use(reader)):
        raise InputError(f"{reader.name} has no tuned model in use; see `ontoscope model tune`")
    extra.require()
    from resources.llm import gguf_file
    from resources.llm.local_model import LocalModel

    name = served_name(reader.name, adapter.version)
    unpacked, gguf = folder / "adapters" / name, folder / f"{name}.gguf"
    model = LocalModel(adapter.base_model, adapter.files)
    zipfile.ZipFile(io.BytesIO(adapter.files)).extractall(unpacked)
    if not gguf_file.can_write(model):
        return Export(adapter.version, name, adapter.base_model, unpacked, None)
    # A server that watches the folder must never see half a file.
    gguf_file.write(model, draft := gguf.with_suffix(".part"))
    return Export(adapter.version, name, adapter.base_model, unpacked, draft.replace(gguf))
