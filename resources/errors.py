import re


class InputError(Exception):
    """A mistake that the user can mend. The message is one line: the cause and the way out."""


_NO_ROOM = re.compile(r"No space left|disk is full|File too large|quota exceeded|disk I/O error")


def lack_of_room(error: BaseException | None) -> bool:
    """Each engine reports a full disk with an exception of its own, and Dagster wraps those."""
    return error is not None and (
        bool(_NO_ROOM.search(str(error))) or lack_of_room(error.__cause__ or error.__context__)
    )
