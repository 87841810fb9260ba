"""Today's JSON may say more than a release's did, but never less."""

import re


def lost(old, new, may_change=None, path=""):
    """What `old` says and `new` does not. A field whose path ends in the pattern `may_change` need only be there."""
    if may_change and re.search(rf"/({may_change})$", path):
        return []
    if isinstance(old, dict) and isinstance(new, dict):
        gone = [f"{path}/{key} is gone" for key in old if key not in new]
        return gone + [
            each for key in old if key in new for each in lost(old[key], new[key], may_change, f"{path}/{key}")
        ]
    if isinstance(old, list) and isinstance(new, list):
        return [each for item in old if item not in new for each in _lost_from_nearest(item, new, may_change, path)]
    return [] if old == new else [f"{path} was {old!r}, and is {new!r}"]


def _lost_from_nearest(item, candidates, may_change, path):
    differences = (lost(item, each, may_change, path) for each in candidates if isinstance(item, dict | list))
    return min(differences, key=len, default=[f"{path} no longer has {item!r}"])
