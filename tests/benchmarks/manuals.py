"""Long manuals, with short queries that their authors linked to one page each. They stand in for long runbooks.

A query is an entry of the project's release notes. The words of its links are removed, as they name the page.
"""

import gzip
import html
import re
from dataclasses import dataclass
from pathlib import Path

MIN_WORDS, MAX_WORDS = 8, 60
_LINK = re.compile(r'<a class="(?:reference internal|link|xref)" href="([^"#]+)[^>]*>.*?</a>', re.DOTALL)


@dataclass(frozen=True)
class Manual:
    pages: dict[str, str]
    pairs: list[tuple[str, str]]


def python(docs: Path):
    """From Debian's python3.11-doc."""
    root = docs / "python3.11" / "html"
    pages = {path.name.replace(".rst.txt", ".rst"): path.read_text() for path in root.glob("_sources/library/*.txt")}
    notes = gzip.decompress((root / "whatsnew" / "changelog.html.gz").read_bytes()).decode()
    entries = re.findall(r'<li><p><a class="reference external".*?</a>: (.*?)</p>', notes, re.DOTALL)
    return Manual(pages, _pairs(entries, pages, ".rst"))


def postgresql(docs: Path):
    """From Debian's postgresql-doc-15, without its programming interfaces."""
    pages, entries = {}, []
    for path in sorted((docs / "postgresql-doc-15" / "html").glob("*.html")):
        body = path.read_text().split('<div class="navfooter">')[0].split("</table>", 1)[-1]
        if path.name.startswith("release"):
            entries += re.findall(r'<li class="listitem"><p>(.*?)</p>', body, re.DOTALL)
        elif not path.name.startswith(("bookindex", "index", "spi", "ecpg", "infoschema", "pl")):
            headed = re.sub(r"<h([1-4])[^>]*>", lambda found: f"\n\n{'#' * int(found[1])} ", re.sub(r"\s+", " ", body))
            pages[f"{path.stem}.md"] = _text(re.sub(r"</(p|h\d|tr|pre)>", "\n\n", headed))
    return Manual(pages, _pairs(entries, pages, ".md"))


def _pairs(entries, pages, suffix):
    found = {}
    for entry in entries:
        linked = {Path(each).stem + suffix for each in _LINK.findall(entry)}
        words = re.sub(
            r"\([A-Z][^()]*\)\s*(§\s*)*$|(Patch|Contributed) by.*", "", " ".join(_text(_LINK.sub("", entry)).split())
        )
        if len(linked) == 1 and linked <= pages.keys() and MIN_WORDS <= len(words.split()) <= MAX_WORDS:
            found[words.strip()] = linked.pop()
    return list(found.items())


def _text(markup):
    return html.unescape(re.sub(r"<[^>]*>", "", markup))
