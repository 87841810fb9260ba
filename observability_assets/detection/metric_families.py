"""The built-in families of metric, and the words of a name that give each."""

import re
from dataclasses import dataclass

from observability_assets.detection.signal import Family
from resources.config.settings import FamilyName

UP, DOWN, EITHER = 1, -1, 0


@dataclass(frozen=True)
class Kind:
    # None for a metric that is not judged.
    family: Family | None
    direction: int
    # The smallest spread, as a share of the usual value: an idle gauge would make any blip look infinite.
    floor: float
    # Matched against the name's lower-case words.
    words: str
    # The smallest spread of a count, where a healthy service often has none and then a few.
    few: float = 0


# The first match wins, so "memory errors" is memory and "network errors" is network.
KINDS: dict[FamilyName, Kind] = {
    "expiry": Kind(
        Family.EXPIRY,
        DOWN,
        0,
        r"(?<!keys.)expir(y|ation|es?|ing)\b(?!.*(keys|err|fail))|not after|valid until"
        r"|\b(cert|ssl|tls|licen[cs]e).*\b(ttl|remaining|left)\b",
    ),
    "oom": Kind(Family.OOM, UP, 0.02, r"\boom(?!.score)|out of memory"),
    "restarts": Kind(Family.RESTARTS, UP, 0.02, r"\brestart(s|ed)?\b|crash ?loop"),
    "throttling": Kind(
        Family.THROTTLING, UP, 0.25, r"(cpu|cfs).*throttl|throttl\w* (ratio|share|percent|periods|seconds)", few=1
    ),
    "liveness": Kind(
        Family.LIVENESS,
        EITHER,
        0.02,
        r"(^| )up$|(?<!messages.)(?<!jobs.)\b(ready|alive|healthy)\b|replicas (un)?available|number (un)?available"
        r"|(deployment|replicaset) available|status (waiting|(last )?terminated)|node (status )?condition",
    ),
    "disk": Kind(
        Family.DISK,
        UP,
        0.25,
        r"disk|dsk|\bfs\b|file ?system|(?<!network.)(?<!net.)\b(blk)?io(?!redis|t\b)|\bi o\b|storage|inode"
        r"|volume (stats|available|usage)",
    ),
    "cpu": Kind(Family.CPU, UP, 0.25, r"cpu|(?<!otelcol.)processor|\bload ?(avg|average|1|5|15)\b"),
    "memory": Kind(Family.MEMORY, UP, 0.1, r"\bmem(?!ber|cache)|memory|heap|\brss\b|swap|paging (usage|util)"),
    "gc": Kind(Family.GC, UP, 0.25, r"\bgc\b|garbage coll", few=3),
    "network": Kind(
        Family.NETWORK,
        UP,
        0.25,
        r"packet loss|retrans|\brtt\b|icmp|\bping\b|\b(net|tcp|packet).*(err|drop|los[st]|delay|latency|queue)"
        r"|\b(sen[dt]|recv|received?) queue$",
    ),
    "pool": Kind(
        Family.POOL,
        UP,
        0.25,
        r"\b(conn\w*|thread|db|worker|jdbc|sql) ?pool|hikari|\bdb client connection|pgbouncer pools|\bgo sql\b"
        r"|(?<!buffer )\bpool (wait|us|in use|util|active|busy|pending|idle|free|avail|exhaust|conn|acqui|timeout)"
        r"|(threads|workers) busy|busy (threads|workers)|executor active|jdbc connections"
        r"|\bpgxpool|\bpool (checked out|overflow)"
        r"|\bpg stat activity count|threads (connected|running)|\brq pending",
        few=1,
    ),
    "queue": Kind(
        Family.QUEUE,
        UP,
        0.25,
        r"\blag\b|backlog|\bbehind\b|oldest (\w+ )?message|queue (depth|size|len)|\bqueued\b(?! total)"
        r"|\bqueue( messages)?$|pending (tasks|messages|jobs|requests)"
        r"|(messages|tasks|jobs) (pending|ready|visible|waiting|unack)"
        r"|\b(num|consumer) (ack )?pending|undelivered messages|\bqueue enqueued|\benqueued jobs$",
        few=2,
    ),
    "success": Kind(Family.ERRORS, DOWN, 0.002, r"succe.*(rate|ratio|percent|pct)|success$|availability"),
    "errors": Kind(
        Family.ERRORS,
        UP,
        0.25,
        r"\berr|(?<!de)fault|fail|\b5 ?(xx|\d\d)\b|exception|reject|timeouts|deadlock|throttle[ds]|rate limited",
    ),
    # Requests under way are their rate times their duration, and it is the duration that faults raise.
    "concurrency": Kind(
        Family.LATENCY,
        UP,
        0.25,
        r"(active|concurrent|current|outstanding) requests|(requests|rq) active|in ?(flight|progress)",
        few=2,
    ),
    "latency": Kind(
        Family.LATENCY, UP, 0.1, r"latenc|duration|(resp\w*|avg|mean|wait) time|\brt\b|elapsed|delay|\bp ?9\d"
    ),
    "traffic": Kind(
        Family.TRAFFIC,
        EITHER,
        0.25,
        r"request|load|\b([qrt]ps|ops|cnt|num|net)\b|throughput|calls|count|traffic|network|packets|bytes"
        r"|responses|invocations|\brq\b|\b(server|client) (handled|started)",
    ),
    "other": Kind(Family.OTHER, EITHER, 0.25, r""),
    "ignored": Kind(None, EITHER, 0, r""),
}

# These follow from any work or any new process, whatever the state of the resource that they name.
_CHURN = r"pag(e|ing) ?faults?|pg(maj)?fault|memory failures|cfs periods|alloc\w* (\w+ )?total$|mallocs|frees total"
_CLOCKS = (
    r"(?<!cold )\b(start|boot|end|creation|completion|scheduled?|ready|last (gc|run|reload|success\w*)) time\b"
    r"|\bup ?time\b|last seen|timestamp|^node time|^scrape "
)
_DESCRIPTIONS = r" (info|created|labels|annotations|owner|generation|version)$"
_SETTINGS = (
    r"\b(limits?|quota|allocatable|spec|desired|settings|gogc|gomemlimit)\b|\bresource requests\b"
    r"|\b(cpu|memory|storage) requests?( bytes| cores)?$|(filesystem|volume|stats|status|queue|storage) capacity"
    r"|\bmax (fds|(open |idle )?connections)"
    r"|\b(memory|connections?|pool|threads|idle|config) (max|min)( bytes| threads)?$"
    r"|\b(mem|memory|swap) total bytes$|filesystem (size bytes|files)$|^machine (cpu|memory)"
    r"|\bcpu (logical |physical )?count$|\bcpu (\w+ )?frequency"
)
# How much of a limit is used, or how often it is hit, is no setting.
_AGAINST_A_SETTING = r"\b(util\w*|ratio|percent\w*|pct|usage|used|remaining|exceeded|reached|hits?|err\w*|reject\w*)\b"


def words_of(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)).lower()


def kind_of(name: str, counts_events: bool) -> Kind:
    """Of a name with no labels. What counts events is no clock, description or setting, whatever its words."""
    words = words_of(name)
    # The whole name too, since "CPUutil" splits into no word that means anything.
    kinds = (kind for kind in KINDS.values() if re.search(kind.words, f"{name.lower()} {words}"))
    kind = next(kind for kind in kinds if not (counts_events and kind.family is Family.EXPIRY))
    is_setting = re.search(_SETTINGS, words) and not re.search(_AGAINST_A_SETTING, words)
    if not counts_events and (is_setting or re.search(_DESCRIPTIONS, words)):
        return KINDS["ignored"]
    if kind.family is not Family.EXPIRY and re.search(_CLOCKS, words):
        return KINDS["ignored"]
    return KINDS["other"] if re.search(_CHURN, words) else kind
