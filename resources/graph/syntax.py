"""A user's SPARQL as text: why the parser refuses it, and which of its terms the ontology lacks."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import accumulate, pairwise

from pyoxigraph import Store

from ontology.terms import TERMS, nearest_terms
from ontology.vocabulary import PREFIXES, shorten
from resources.config.errors import InputError

MAX_QUERY = 100_000
DEEPEST_QUERY = 100
MAX_QUOTED = 30
MAX_UNKNOWN_TERMS = 10
UPDATES = ("INSERT", "DELETE", "LOAD", "CLEAR", "DROP", "CREATE", "ADD", "MOVE", "COPY", "WITH")
# Those that are offered for a word that the parser stops at.
KEYWORDS = (
    *("SELECT", "ASK", "CONSTRUCT", "DESCRIBE", "PREFIX", "DISTINCT", "WHERE", "FILTER", "OPTIONAL", "UNION", "MINUS"),
    *("GRAPH", "BIND", "VALUES", "GROUP", "HAVING", "ORDER", "LIMIT", "OFFSET", "CONTAINS", "REGEX", "COUNT"),
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
# It only words messages. The parser alone decides what is valid.
_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
    | (?P<text>"{3}(?:\\.|[^\\])*?"{3} | '{3}(?:\\.|[^\\])*?'{3} | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*')
    | (?P<iri><[^<>"{}|^`\\\s]*>)
    | (?P<variable>[?$]\w+)
    | (?P<name>(?P<prefix>[\w-]*):(?P<local>(?:[\w.-]*[\w-])?))
    | (?P<word>[\w-]+)
    | (?P<mark>\S)""",
    re.VERBOSE | re.DOTALL,
)
Token = re.Match[str]


def check_query(sparql: str) -> None:
    """Oxigraph would follow a SERVICE clause. Misspelt, the word breaks the query only where it is that keyword."""
    # Oxigraph's parser recurses, and would overflow the stack.
    depths = accumulate(1 if each in "([{" else -1 for each in re.findall(r"[][(){}]", sparql[:MAX_QUERY]))
    if len(sparql) > MAX_QUERY or max(depths, default=0) > DEEPEST_QUERY:
        raise InputError(f"a query may have {MAX_QUERY:,} characters, and brackets {DEEPEST_QUERY} deep")
    harmless = re.sub(r"(?i)(servi)(c)(e)", lambda word: word[1] + ("K" if word[2] == "C" else "k") + word[3], sparql)
    try:
        Store().query(harmless, prefixes=PREFIXES)
    except SyntaxError as error:
        offset, why = _mistake(sparql, str(error))
        lines = sparql[:offset].split("\n")
        place = "" if offset is None else f" at line {len(lines)}, column {len(lines[-1]) + 1}"
        raise InputError(f"the query is not valid{place}: {why}") from None
    except RuntimeError as error:
        raise InputError(f"the query cannot be run: {error}") from None


def unknown_terms(sparql: str) -> dict[str, str]:
    """The IRIs in the ontology's namespaces that it does not define, each with a warning."""
    tokens = _tokens(sparql)
    prefixes, found = PREFIXES | _declared(tokens), dict[str, str]()
    for token in tokens:
        iri = prefixes.get(token["prefix"], "") + token["local"] if token["name"] else (token["iri"] or "")[1:-1]
        name = shorten(iri)
        prefix, _, local = name.partition(":")
        if name != iri and local and prefix in TERMS and local not in TERMS[prefix] and iri not in found:
            found[iri] = f"{name} is not in the ontology{_offer(nearest_terms(name))}"
        if len(found) == MAX_UNKNOWN_TERMS:
            break
    return found


def columns_of(sparql: str, variables: list[str]) -> list[str]:
    """Oxigraph sorts the variables of `SELECT *` by name, which turns ?s ?p ?o round. This is the order written."""
    tokens = _tokens(sparql)
    words = [each[0].upper() for each in tokens if each[0].upper() not in ("DISTINCT", "REDUCED")]
    if next((after for word, after in pairwise(words) if word == "SELECT"), "") != "*":
        return variables
    written = [each[0][1:] for each in tokens if each["variable"]]
    return sorted(variables, key=[*written, *variables].index)


def _tokens(sparql: str) -> list[Token]:
    return [each for each in _TOKEN.finditer(sparql) if not each["comment"]]


def _declared(tokens: list[Token]) -> dict[str, str]:
    triples = zip(tokens, tokens[1:], tokens[2:], strict=False)
    return {name["prefix"]: iri[0][1:-1] for word, name, iri in triples if word[0].upper() == "PREFIX" and name["name"]}


def _offer(names: list[str]) -> str:
    return f"; did you mean {' or '.join(names)}?" if names else ""


def _mistake(sparql: str, message: str) -> tuple[int | None, str]:
    """Where the mistake is, if that is known, and what it is."""
    if not (tokens := _tokens(sparql)):
        return None, "it is empty"
    if plain := next(_plain_mistakes(tokens), None):
        return plain
    if not (said := re.match(r"error at (\d+):(\d+): expected (?:one of )?(.*)", message, re.DOTALL)):
        return None, " ".join(message.split())[:200]
    # It lists all that could have come next: marks in quotes, classes of characters, keywords, and broken rules.
    marks = re.findall(r'(?:^|, )"([^"\\]+)"', said[3])
    phrases = re.findall(r"(?:^|, )([A-Za-z][\w *()-]*)(?=,|$)", said[3])
    if rules := [each for each in phrases if " " in each and "parsing failed" not in each]:
        hint = "; with GROUP BY or an aggregate, select only what is grouped by" if "unbound" in rules[0] else ""
        return None, rules[0] + hint
    offset = sum(len(line) + 1 for line in sparql.split("\n")[: int(said[1]) - 1]) + int(said[2]) - 1
    # It reads as many characters as a keyword has before it compares them, and then names only the longest keywords.
    offset -= 0 if marks else min(map(len, phrases), default=0)
    if not (rest := [each for each in tokens if each.end() > offset]):
        return None, "the parser reached its end, but it is incomplete or breaks a rule of SPARQL"
    quoted = " ".join(sparql[rest[0].start() :].partition("\n")[0].split())
    why = f"the parser cannot read {quoted[:MAX_QUOTED] + '…' * (len(quoted) > MAX_QUOTED)!r}"
    if expected := marks or [each for each in phrases if each in ("BY", "AS")]:
        return rest[0].start(), f"{why}; it expected {' or '.join(map(repr, expected))}"
    word = (rest[0]["word"] or "").upper()
    return rest[0].start(), why + _offer([] if word in KEYWORDS else get_close_matches(word, KEYWORDS, 1, 0.7))


def _plain_mistakes(tokens: list[Token]) -> Iterator[tuple[int, str]]:
    """Those for which the parser's own words would mislead."""
    prefixes, opened = PREFIXES | _declared(tokens), list[Token]()
    for token, following in pairwise([*tokens, tokens[-1]]):
        text, at = token[0], token.start()
        if text.upper() in UPDATES and not opened:
            yield at, f"{text.upper()} would change the graph; it must be a SPARQL SELECT, ASK, CONSTRUCT or DESCRIBE"
        elif text.upper() == "SERVICE" and following.lastgroup != "mark":
            yield at, "SERVICE is not allowed, as a query reads only this tenant's graph"
        elif token["name"] and token["prefix"] not in (*prefixes, "_"):
            yield at, f"the prefix {token['prefix']}: is not declared{_offer(nearest_terms(text))}"
        elif text in ("'", '"'):
            yield at, f"this {text} is never closed"
        elif text == "=" and following[0] == "=" and following is not token:
            yield at, "SPARQL compares with =, not =="
        elif text == "," and not opened:
            yield at, "SPARQL has no commas between variables"
        elif text.upper() in ("SELECT", "DISTINCT") and following[0].upper() == "COUNT":
            yield following.start(), "an expression needs brackets and a name, like (COUNT(*) AS ?n)"
        elif text in _CLOSERS:
            opened.append(token)
        elif text in _CLOSERS.values():
            if not opened:
                yield at, f"this {text} closes nothing"
            elif _CLOSERS[(last := opened.pop())[0]] != text:
                yield last.start(), f"this {last[0]} is not closed before the next {text}"
    yield from ((each.start(), f"this {each[0]} is never closed") for each in reversed(opened))
