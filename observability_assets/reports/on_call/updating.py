"""Makes one service's updates in turn."""

from collections.abc import Callable, Iterable

from resources.config.errors import InputError
from resources.on_call.sending import Unavailable


def make_all(updates: Iterable[Callable[[], None]]) -> None:
    """One that is refused does not hold up the others, and is raised after them."""
    refusals = []
    for update in updates:
        try:
            update()
        except Unavailable:
            raise
        except InputError as refusal:
            refusals.append(refusal)
    if refusals:
        raise refusals[0]
