"""Work in threads, of which only a few pieces are under way at a time, so that memory stays bounded."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import Any, Self, TypeVar

Item = TypeVar("Item")
Done = TypeVar("Done")
# Each holds a few hundred thousand rows.
THREADS = 2


def side_by_side(work: Callable[[Item], Done], items: Iterable[Item]) -> Iterator[Done]:
    """Like an executor's `map`, which would take all the items at once."""
    rest = iter(items)
    # Most hours are one piece, which is quicker done than handed over.
    if len(first := list(islice(rest, 2))) < 2:
        yield from map(work, first)
        return
    with ThreadPoolExecutor(THREADS) as threads:
        under_way = deque[Future[Done]]()
        for item in chain(first, rest):
            under_way.append(threads.submit(work, item))
            if len(under_way) > THREADS:
                yield under_way.popleft().result()
        yield from (each.result() for each in under_way)


class Background:
    """One piece of work goes on while the next is got ready."""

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
