import re


class InputError(Exception):
    """A mistake that the user can mend. The message is one line: the cause and the way out."""


_SHORTAGES = {
    "No space left|disk is full|File too large|quota exceeded|disk I/O error": (
        "the disk is full; make room, and run this again"
    ),
    "Out of Memory Error": "this needs more memory; raise memory_limit_mb in ontoscope.toml, and run it again",
}


def shortage(error: BaseException | None) -> str | None:
    """Each engine reports a lack of disk or memory with an exception of its own, and Dagster wraps those."""
    if error is None:
        return None
    named = (advice for pattern, advice in _SHORTAGES.items() if re.search(pattern, str(error)))
    return next(named, None) or shortage(error.__cause__ or error.__context__)
