"""Keeps a failure to record something from becoming a failure of the thing itself."""

import logging
import time
from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec

from resources.lake.home import Home

P = ParamSpec("P")
# A locked database is waited for once, and not at every span.
REST_SECONDS = 30
_resting: dict[object, float] = {}


def harmless(layer: str) -> Callable[[Callable[Concatenate[Home, P], None]], Callable[Concatenate[Home, P], None]]:
    def decorate(record: Callable[Concatenate[Home, P], None]) -> Callable[Concatenate[Home, P], None]:
        @wraps(record)
        def attempt(home: Home, /, *arguments: P.args, **options: P.kwargs) -> None:
            if time.monotonic() < _resting.get((home.path, layer), 0):
                return
            try:
                record(home, *arguments, **options)
            except Exception as error:  # noqa: BLE001
                _resting[home.path, layer] = time.monotonic() + REST_SECONDS
                logging.getLogger(__name__).warning("warning: not recording %s for now: %s", layer, error)

        return attempt

    return decorate
