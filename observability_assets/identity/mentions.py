"""The known names that a change's summary uses, as whole words, however it joins their parts."""

import re
from collections.abc import Container, Iterator
from functools import cache

from resources.lake.database import named_text

MAX_WORDS = 3
_TOKEN = re.compile(r"\w(?:[\w.-]*\w)?|\S")
# As in cart-1.4.2, cart-v2.1 and cart.pool_size. A file's name says less, and a hyphen makes another name.
_SUFFIX = re.compile(r"[-_]v?\d+(\.\d+)+\S*$|\.[a-z]+[_.][\w.]+$")
_LINKS = "on|to|of|for|in|from|at|and|with|by|behind|between|into|onto|after|back|is|was|has|now"
_BEFORE = re.compile(
    rf"\W?|{_LINKS}|service|app|up|down|out|(re)?(deploy|releas|start|boot|load|configur|siz|scal|build|pool)\w*"
    r"|(upgrad|downgrad|updat|migrat|roll|revert|bump|patch|promot|drain|depool|stop|paus|resum|rais|lower|increas"
    r"|decreas|reduc|tighten|loosen|chang|switch|mov|rotat|flush|enabl|disabl|tun|ship)(e|es|ed|s|ing|ped|ping)?|set"
)
_AFTER = re.compile(
    rf"\W?|{_LINKS}|v?\d.*|(service|server|app|pod|replica|deployment|cluster|instance|worker|config|configuration"
    r"|setting|flag|timeout|pool|limit|memory|cpu|version|image|release|rollout|certificate|credential|secret)s?"
    r"|deployed|released|restarted|upgraded|rolled|scaled"
)


def folded(name: str) -> str:
    """`Payment Service`, `payment-service` and `paymentservice` are one name."""
    return re.sub(r"[\s_-]", "", name.casefold())


def mentions(text: str, known: Container[str]) -> Iterator[str]:
    """The `folded` names among `known`. The longest wins, so `orders db` does not mention `orders` too."""
    words, position = _TOKEN.findall(text.casefold()), 0
    while position < len(words):
        size = 1
        for size in range(min(MAX_WORDS, len(words) - position), 0, -1):
            phrase = words[position : position + size]
            whole = folded("".join(phrase))
            name = whole if whole in known else folded(_SUFFIX.sub("", "".join(phrase)))
            if name in known and phrase[0][0].isalnum() and phrase[-1][-1].isalnum():
                if size > 1 or not is_common(phrase[0]) or _is_used_as_a_name(words, position):
                    yield name
                break
        position += size


def is_common(word: str) -> bool:
    """Whether it is an everyday word, or one of the trade's, besides being a name."""
    word = word.casefold()
    return word in _common_words() or word.removesuffix("s") in _common_words()


def _is_used_as_a_name(words: list[str], position: int) -> bool:
    """`Restart the gateway` and `raise search timeout` name one. `Clear the build cache` and `search tips` do not."""
    before = [word for word in words[:position] if word != "the"][-1:] or [""]
    after = words[position + 1 : position + 2] or [""]
    if after[0] in ("service", "`") or re.fullmatch(r"v\d.*|\d+\.\d.*", after[0]):
        return True
    # In `the release cache`, the word before is no verb.
    if position > 1 and words[position - 2] in ("the", "a", "an") and words[position - 1].isalpha():
        return False
    is_idiom = (before[0], words[position]) in (("in", "order"), ("by", "default"), ("to", "default"))
    return not is_idiom and bool(_BEFORE.fullmatch(before[0]) and _AFTER.fullmatch(after[0]))


@cache
def _common_words() -> frozenset[str]:
    return frozenset(named_text(__package__, "common_words.txt").split())
