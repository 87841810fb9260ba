"""The exception at the root of a Java, Python or .NET stack trace. The ones that wrap it say little."""

import re
from collections import Counter
from collections.abc import Iterable

from observability_assets.rollups.log_lines import VARIABLE

MAX_ROOT = 200
# Where OpenTelemetry, Elastic's schema and Logstash's encoder put a stack trace that is not in the message.
STACK_KEYS = ("exception.stacktrace", "error.stack_trace", "stack_trace")
# Every stack trace has one of these, so a query need fetch nothing else.
STACK_HINT = r"Caused by: |Traceback \(most| ---> |(\s|\\t)at [\w$.<>/`]+\("

_ROOT = "root exception: "
_TYPE = r"(?:[\w$]+\.)+[\w$`+]+"
# In a lookahead, since a collector may have joined the lines.
_WRAPPED = rf"(?=({_TYPE}.{{0,{MAX_ROOT}}}))"
_END = re.compile(r"\s+(?:at [\w$.<>/`]+\(|\.\.\. \d+ |--- End of)")
# One that is indented is the cause of a suppressed exception.
_JAVA = re.compile(r"^Caused by: (\S.*)", re.MULTILINE)
_JOINED_JAVA = re.compile(rf"(?<=\S )Caused by: {_WRAPPED}")
_DOTNET = re.compile(rf" ---> (?:\(Inner Exception #\d+\) )?{_WRAPPED}")
# Python prints the root's traceback first.
_PYTHON = re.compile(r"Traceback \(most recent call last\):\n(?:[ \t].*\n)+(\S.*)")
_UNWRAPPED = re.compile(rf"^({_TYPE}(?: \(\w+\))?(?::.*)?)\n\s+at ", re.MULTILINE)
_FRAMES = re.compile(r"(?:\n|\\n)(?:\s|\\t)+(?:at |File ).*|\s+Traceback \(most recent call.*", re.DOTALL)
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*+)"?')
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\", "/": "/"}


def root_exception(text: str) -> str | None:
    text = _unescaped(text).replace("\r\n", "\n")
    wrapped = _JAVA.findall(text) or _DOTNET.findall(text) or _JOINED_JAVA.findall(text)
    roots = _PYTHON.findall(text)[:1] or wrapped[-1:] or _UNWRAPPED.findall(text)[:1]
    return _END.split(roots[0][: 2 * MAX_ROOT])[0].strip()[:MAX_ROOT] if roots else None


def with_root(words: str, stacks: Iterable[str]) -> str:
    """Adds the stacks' commonest root exception, unless the words already have it."""
    roots = [root for root in map(root_exception, stacks) if root]
    kinds = Counter(map(_masked, roots))
    for kind, _ in kinds.most_common(1):
        if kind not in _masked(words):
            example = next(root for root in roots if _masked(root) == kind)
            return f"{words}{'; ' if words else ''}{'commonest ' if len(kinds) > 1 else ''}{_ROOT}{example}"
    return words


def root_alone(summary: str) -> str:
    """For where there is little room. A summary that names no root exception stays whole."""
    return summary.partition(_ROOT)[2] or summary


def without_frames(text: str) -> str:
    """What comes before a stack trace's first frame, on one line."""
    head = _FRAMES.sub("", text)
    return " ".join(head.split()) if head and head != text else text


def _masked(text: str) -> str:
    return re.sub(VARIABLE, "#", text, flags=re.ASCII)


def _unescaped(text: str) -> str:
    """A line of JSON or logfmt has its stack trace in one of its strings."""
    if "\n" in text.strip() or "\\n" not in text:
        return text
    strings = "\n".join(each for each in _QUOTED.findall(text) if "\\n" in each) or text
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), strings)
