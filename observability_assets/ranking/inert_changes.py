"""Changes to what people read about a system. They run nowhere, so they can break nothing."""

import re

_READ_BY_PEOPLE = re.compile(
    r"(?<![\w./-])(dashboards?|panels?|runbooks?|playbook pages?|handbooks?|docs|documentation|readme|changelog"
    r"|wiki pages?|postmortems?|(alert(ing)?|recording) (rules?|thresholds?)|on-?call|silences?|status page)(?![\w/-])"
)
# A change that has one of these acts on a running system, whatever else it mentions.
_LIVE = re.compile(r"\b(flags?|timeouts?|pools?|replicas?|routes?|routing|endpoints?|cach(e|ing)|(en|dis)abl\w+)\b")
_RELEASE = re.compile(r"\bv?\d+\.\d+|\bv\d+\b|\b(?=[a-f]*\d)[0-9a-f]{7,40}\b")
# What follows says why, or where to read more.
_ASIDE = re.compile(r"[,;(]|https?://|\s(?:see|per|because|after|as|following|and|with)\s")


def is_inert(kind: str, summary: str, component: str) -> bool:
    """`component` is what it was made to, which may itself be called `dashboard` or `docs`."""
    text = re.sub(rf"(?<![\w-]){re.escape(component.casefold())}(?![\w-])", "it", summary.casefold())
    if kind in ("deployment", "rollback"):
        # A release ships code, whatever its notes say that the code is for.
        text = "" if _RELEASE.search(text) else text.partition(":")[0]
    elif kind not in ("config", "other"):
        return False
    return bool(_READ_BY_PEOPLE.search(_ASIDE.split(text)[0])) and not _LIVE.search(text)
