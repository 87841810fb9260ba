"""Whether a name that leads nowhere was meant to be one that exists."""

import re

from rapidfuzz import fuzz


def likeness(written: str, name: str) -> float:
    """Out of 100. A name with a word or a number added, such as `cart-v2`, is as like as can be."""
    if re.fullmatch(rf"(.+-)?{re.escape(name)}(-.+|\d+)?", written):
        return 100
    return fuzz.ratio(_stem(written), _stem(name))


def letters(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())


def _stem(name: str) -> str:
    """Without the word that makes all Services' names alike."""
    return re.sub(r"service|svc", "", letters(name))
