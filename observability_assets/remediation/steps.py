"""Carries out one step of a runbook."""

import asyncio
import os
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import PurePath
from urllib.parse import urlsplit

import httpx
import polars as pl

from observability_assets.knowledge.runbook import Http, Match, Step
from resources.config.errors import InputError
from resources.config.settings import Fixes
from resources.config.source_settings import secret

MAX_OUTPUT = 64 << 10
VARIABLES = ("PATH", "HOME", "LANG")
# With one of these, an argument would be code.
SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "fish", "pwsh"}


def objection(step: Step, allowed: Fixes) -> str | None:
    if step.command and any(PurePath(argument).name in SHELLS for argument in step.command):
        return f"{step.id} uses a shell, which is never allowed"
    if step.command and step.command[0] not in allowed.programs:
        return f"the program {step.command[0]} is not in fixes.programs"
    if step.http and (host := urlsplit(step.http.url).netloc) not in allowed.hosts:
        return f"the host {host} is not in fixes.hosts"
    return None


def perform(step: Step, allowed: Fixes) -> str:
    """Returns its value, or raises an InputError that says how it failed."""
    try:
        if step.http:
            return asyncio.run(asyncio.wait_for(_request(step.http, allowed), step.timeout_seconds))
        return _found(step.match) if step.match else _command(step, allowed)
    except (TimeoutError, subprocess.TimeoutExpired):
        raise InputError(f"it did not finish within {step.timeout_seconds:g} s") from None
    except (OSError, httpx.HTTPError, httpx.InvalidURL) as error:
        raise InputError(str(error) or type(error).__name__) from None


def _command(step: Step, allowed: Fixes) -> str:
    given = {name: os.environ[name] for name in (*VARIABLES, *allowed.variables) if name in os.environ}
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        with subprocess.Popen(
            step.command or [],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            env=given,
            start_new_session=True,
        ) as process:
            try:
                process.wait(step.timeout_seconds)
            finally:
                if process.returncode is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
        said, complaint = (_text(os.pread(each.fileno(), MAX_OUTPUT, 0)) for each in (output, errors))
    if process.returncode:
        raise InputError(f"it exited with {process.returncode}: {complaint or said}")
    return said


async def _request(http: Http, allowed: Fixes) -> str:
    """A redirect is a failure, since it could lead off the list."""
    variable = allowed.tokens.get(urlsplit(http.url).netloc)
    headers, body = {"Authorization": f"Bearer {secret(variable)}"} if variable else {}, b""
    async with (
        httpx.AsyncClient(timeout=None) as client,
        client.stream(http.method, http.url, json=http.body, headers=headers) as reply,
    ):
        async for piece in reply.aiter_bytes():
            if len(body := body + piece) >= MAX_OUTPUT:
                break
    if not reply.is_success:
        raise InputError(f"the server answered {reply.status_code}: {_text(body)}")
    return _text(body)


def _found(match: Match) -> str:
    """Polars' engine takes linear time, whatever the pattern."""
    text = pl.lit(match.text)
    found = pl.select(pl.coalesce(text.str.extract(match.regex, 1), text.str.extract(match.regex, 0))).item()
    if found is None:
        raise InputError("nothing matches")
    return str(found)


def _text(output: bytes) -> str:
    return output[:MAX_OUTPUT].decode(errors="replace").strip()
