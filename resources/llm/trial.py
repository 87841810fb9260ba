"""Asks each configured model one small question."""

import time
from collections.abc import Iterator
from typing import get_args

from resources.config.model_settings import Role
from resources.llm.gateway import Gateway
from resources.llm.messages import ModelFailure, Request, said


def try_models(gateway: Gateway) -> Iterator[tuple[str, str, str]]:
    """Each model's name, status and note."""
    roles: dict[str, Role] = {gateway.model_for(role): role for role in reversed(get_args(Role))}
    return (try_model(gateway, role, model) for model, role in roles.items())


def try_model(gateway: Gateway, role: Role, model: str) -> tuple[str, str, str]:
    began = time.monotonic()
    # A question that the cache cannot have.
    question = f"It is {time.time():.6f}. Reply with the word ok."
    try:
        gateway.account(question).ask(Request(role, [said("user", question)], names=(), model=model))
    except ModelFailure as failure:
        return model, "missing", str(failure)
    return model, "ok", f"answered in {time.monotonic() - began:.1f} s"
