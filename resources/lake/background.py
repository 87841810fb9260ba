"""One piece of work goes on while the next is got ready, and no more wait than that."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self


class Background:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._last: Future[Any] | None = None

    def then(self, work: Callable[..., object], *arguments: object) -> None:
        """It raises what the work before it raised."""
        self._finish()
        self._last = self._thread.submit(work, *arguments)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown()
        self._finish()

    def _finish(self) -> None:
        last, self._last = self._last, None
        if last:
            last.result()
