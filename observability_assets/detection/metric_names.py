"""What a metric measures, as far as its name tells."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from observability_assets.detection.signal import RESOURCES, Family
from resources.config.settings import FamilyName

UP, DOWN, EITHER = 1, -1, 0


@dataclass(frozen=True)
class Kind:
    family: Family
    direction: int
    # The smallest spread, as a share of the usual value: an idle gauge would make any blip look infinite.
    floor: float
    # Matched against the name's lower-case words.
    words: str


# The first match wins, so "memory errors" is memory and "network errors" is network.
KINDS: dict[FamilyName, Kind] = {
    "liveness": Kind(Family.LIVENESS, EITHER, 0.02, r"(^| )up$|\b(ready|alive|healthy|restarts?)\b"),
    "disk": Kind(Family.DISK, UP, 0.25, r"disk|dsk|\bfs\b|file ?system|\b(blk)?io|\bi o\b|storage|inode"),
    "cpu": Kind(Family.CPU, UP, 0.25, r"cpu|processor|\bload ?(avg|average|1|5|15)\b"),
    "memory": Kind(Family.MEMORY, UP, 0.1, r"\bmem(?!ber|cache)|memory|heap|\brss\b|swap|\boom"),
    "network": Kind(
        Family.NETWORK,
        UP,
        0.25,
        r"packet loss|retrans|\brtt\b|icmp|\bping\b|\b(net|tcp|packet).*(err|drop|los[st]|delay|latency|queue)",
    ),
    "success": Kind(Family.ERRORS, DOWN, 0.002, r"succe.*(rate|ratio|percent|pct)|success$|availability|\b[sr]r\b"),
    "errors": Kind(Family.ERRORS, UP, 0.25, r"\berr|fault|fail|\b5 ?(xx|\d\d)\b|exception|reject|timeouts"),
    "latency": Kind(
        Family.LATENCY, UP, 0.1, r"latenc|duration|(resp\w*|avg|mean|wait) time|\bm?rt\b|elapsed|delay|\bp ?9\d"
    ),
    "traffic": Kind(
        Family.TRAFFIC,
        EITHER,
        0.25,
        r"request|load|\b([qrt]ps|ops|cnt|num|net)\b|throughput|calls|count|traffic|network|packets|bytes",
    ),
    "other": Kind(Family.OTHER, EITHER, 0.25, r""),
}
# Every new process causes these, whatever the state of memory.
_CHURN = r"page ?faults?|pg(maj)?fault|memory failures"
# How many requests a histogram has timed says nothing of how long they took.
_TALLY = r"_(count|bucket)($|\{)"
_PERCENT = r"(?i)%|pct|perc|util"
_HEADROOM = r"\b(free|idle|avail|available|remaining)\b"


@dataclass(frozen=True)
class Meaning:
    family: str
    direction: int
    floor: float
    # A resource's utilisation, from 0 to 100.
    percent: bool
    counter: bool
    about_node: bool


def meaning_of(metric: str, patterns: Mapping[FamilyName, Sequence[str]]) -> Meaning:
    """`patterns` are the tenant's own. They come first, and see the name as it is spelt."""
    words = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", metric)).lower()
    own = (KINDS[name] for name in patterns if any(re.search(pattern, metric) for pattern in patterns[name]))
    # The whole name too, since "CPUutil" splits into no word that means anything.
    built_in = (kind for kind in KINDS.values() if re.search(kind.words, f"{metric.lower()} {words}"))
    usual = KINDS["other"] if re.search(_CHURN, words) else next(built_in)
    tally = usual.family is Family.LATENCY and bool(re.search(_TALLY, metric))
    kind = next(own, None) or (KINDS["traffic"] if tally else usual)
    return Meaning(
        family=kind.family.value,
        direction=DOWN if kind.direction == UP and re.search(_HEADROOM, words) else kind.direction,
        floor=kind.floor,
        percent=kind.family in RESOURCES and bool(re.search(_PERCENT, metric)),
        counter=tally or bool(re.search(r"[_-]total($|\{)", metric)),
        about_node=bool(re.match(r"(node|host)\b", words)),
    )
