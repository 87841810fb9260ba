"""Whether the extra `tuning` is installed. Importing it takes seconds, so that is left to whatever uses it."""

from importlib.util import find_spec

from resources.config.errors import InputError

MODULES = ("torch", "transformers", "peft", "llguidance", "gguf")


def is_installed() -> bool:
    return all(map(find_spec, MODULES))


def require() -> None:
    if not is_installed():
        raise InputError("this needs the extra `tuning`; run `make setup-tuning`, then use .venv-tuning/bin/ontoscope")
