"""How a user names a metric: `requests`, or `requests{code="500"}` for some of its series."""

import difflib
import re
from collections.abc import Collection
from dataclasses import dataclass

from resources.config.errors import InputError

NAMES_OFFERED = 12
_LABEL = r'\s*([^=,"{}!~\s]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^,"{}~\s]+))\s*(?:,|$)'


@dataclass(frozen=True)
class Selector:
    name: str
    labels: dict[str, str]


def selector_of(text: str) -> Selector:
    name, brace, rest = text.strip().partition("{")
    labels = rest.removesuffix("}")
    if brace and (labels == rest or re.sub(_LABEL, "", labels).strip()):
        raise InputError(f'cannot read the labels in {text!r}; write them like requests{{code="500",method="GET"}}')
    pairs = re.findall(_LABEL, labels)
    return Selector(name.strip(), {key: re.sub(r"\\(.)", r"\1", quoted) or bare for key, quoted, bare in pairs})


def offer(wanted: str, names: Collection[str]) -> str:
    """The names, or those most like the wanted one."""
    nearest = sorted(difflib.get_close_matches(wanted, sorted(names), NAMES_OFFERED, cutoff=0))
    more = f" and {len(names) - len(nearest)} more" if len(names) > len(nearest) else ""
    return (", ".join(nearest) or "none") + more
