"""Cuts a text into units that each still mean something."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import polars as pl
from markdown_it import MarkdownIt

from observability_assets.detection.templates import first_of_template
from observability_assets.knowledge.document import Unit
from observability_assets.rollups.log_lines import VARIABLE

# About as much as the embedding model reads.
UNIT_CHARACTERS = 1000
MAX_TEMPLATES = 200
_MARKDOWN = MarkdownIt("commonmark").enable("table").disable("inline")
_LISTS = ("bullet_list_open", "ordered_list_open")


@dataclass(frozen=True)
class Block:
    """A paragraph, a list item, a table or a piece of code. Lines count from 1."""

    headings: tuple[str, ...]
    first_line: int
    last_line: int
    text: str
    is_code: bool = False


def blocks_of(markdown: str) -> list[Block]:
    """A command is in the same block as the words before it, or else those after."""
    joined: list[Block] = []
    for block in _blocks(markdown):
        last = joined[-1] if joined and joined[-1].headings == block.headings else None
        if last and (block.is_code or last.is_code):
            text, is_code = f"{last.text}\n\n{block.text}", last.is_code and block.is_code
            joined[-1] = replace(last, last_line=block.last_line, text=text, is_code=is_code)
        else:
            joined.append(block)
    return joined


def units_of(blocks: Sequence[Block]) -> Iterator[Unit]:
    for headings, section in groupby(blocks, key=lambda block: block.headings):
        for run in _packed(list(section)):
            yield Unit(run[0].first_line, run[-1].last_line, " > ".join(headings), "\n\n".join(b.text for b in run))


def templates_of(log: str) -> str:
    """A thousand lines that differ in their numbers say one thing."""
    patterns = Counter(pl.Series(log.split("\n")).str.slice(0, 400).str.replace_all(VARIABLE, "#").str.strip_chars())
    counts = Counter[str]()
    for pattern, template in zip(patterns, first_of_template(patterns), strict=True):
        counts[template] += patterns[pattern]
    return "\n".join(f"{template} (×{count})" for template, count in counts.most_common(MAX_TEMPLATES) if template)


def _blocks(markdown: str) -> Iterator[Block]:
    lines, tokens, above = markdown.split("\n"), _MARKDOWN.parse(markdown), dict[int, str]()
    code = {number for token in tokens if token.type in ("fence", "code_block") for number in range(*token.map or [0])}
    for position, token in enumerate(tokens):
        is_block = token.level == 1 if token.type == "list_item_open" else not token.level and token.type not in _LISTS
        if not is_block or not token.map or token.type == "hr":
            continue
        if token.type == "heading_open":
            level = int(token.tag[1])
            above = {n: text for n, text in above.items() if n < level} | {level: tokens[position + 1].content}
            continue
        headings, (first, end) = tuple(above.values()), token.map
        end = next(n for n in range(end, first, -1) if n == first + 1 or lines[n - 1].strip())
        if token.type == "fence" and re.fullmatch(r"logs?", token.info.strip().lower()):
            yield Block(headings, first + 1, end, templates_of(token.content), is_code=True)
        elif code.intersection(range(first, end)):
            yield Block(headings, first + 1, end, "\n".join(lines[first:end]), token.type in ("fence", "code_block"))
        else:
            for run in _packed([Block(headings, n + 1, n + 1, lines[n]) for n in range(first, end)]):
                yield Block(headings, run[0].first_line, run[-1].last_line, "\n".join(each.text for each in run))


def _packed(blocks: Sequence[Block]) -> Iterator[Sequence[Block]]:
    first, size = 0, 0
    for number, block in enumerate(blocks):
        if size and size + len(block.text) > UNIT_CHARACTERS:
            yield blocks[first:number]
            first, size = number, 0
        size += len(block.text) + 1
    yield blocks[first:]
