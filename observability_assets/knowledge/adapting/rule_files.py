"""Prometheus' alerting rules as pairs: what each alert says and measures, and the runbook that it links to."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import yaml
from pydantic import BaseModel, ValidationError

from observability_assets.knowledge.adapting.pairs import Pair
from observability_assets.knowledge.documents import MAX_FILE
from observability_assets.knowledge.glossary import spaced
from resources.config.errors import InputError
from resources.sources.reading import files_under
from resources.sources.text_file import naming, open_text

SUFFIXES = (".yml", ".yaml", ".json", ".rules")
MAX_TEXT = 1000
_LINK_KEYS = r"(?i)runbook|playbook|^(docs?|documentation|wiki)(_url|_link)?$"
_TEXT_KEYS = ("summary", "title", "description", "message")
_SERVICE_KEYS = ("service", "component", "app", "job", "type", "team")
_TEMPLATE = re.compile(r"\{\{.*?\}\}", re.DOTALL)
# In PromQL, only a metric's name has such a mark in it without being called.
_METRIC = re.compile(r"\b[A-Za-z]\w*[_:][\w:]*\b(?!\s*\()")
_NOT_METRICS = re.compile(r"\{[^}]*\}|\[[^]]*\]|\b(by|without|on|ignoring|group_left|group_right)\s*(\([^)]*\))?")


class Rule(BaseModel, coerce_numbers_to_str=True):
    # A recording rule has none.
    alert: str = ""
    expr: str = ""
    labels: dict[str, str | bool | None] | None = None
    annotations: dict[str, str | bool | None] | None = None


class Group(BaseModel):
    rules: list[Rule] | None = None


class RuleFile(BaseModel):
    groups: list[Group] | None = None


def read_rules(path: Path) -> list[Pair]:
    """From a file or a folder. Plain rule files and Kubernetes' PrometheusRule objects are read."""
    rules = [rule for file in files_under(path, SUFFIXES) for rule in _rules_in(file) if rule.alert]
    if not rules:
        raise InputError(f"{path} has no alerting rules; give Prometheus rule files or PrometheusRule objects")
    if not (pairs := [pair for rule in rules for pair in _pairs_of(rule, str(path.resolve()))]):
        raise InputError(f"none of the {len(rules):,} alerts in {path} has an annotation such as runbook_url")
    return pairs


def _rules_in(file: Path) -> Iterator[Rule]:
    with naming(file, "utf-8"), open_text(file, "utf-8") as stream:
        if len(text := stream.read(10 * MAX_FILE + 1)) > 10 * MAX_FILE:
            raise InputError(f"{file} is over {10 * MAX_FILE >> 20} MiB; split it")
    try:
        for document in yaml.load_all(text, yaml.CSafeLoader):
            for each in document.get("items") or [document] if isinstance(document, dict) else ():
                content = each.get("spec", each) if isinstance(each, dict) else None
                groups = RuleFile.model_validate(content).groups if isinstance(content, dict) else None
                yield from (rule for group in groups or () for rule in group.rules or ())
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{file} is no rule file, at {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except (yaml.YAMLError, ValueError, TypeError) as error:
        line = f", line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise InputError(f"{file}{line}: it is not valid YAML; if it is a template, render it first") from None


def _texts(values: Mapping[str, object] | None) -> dict[str, str]:
    return {key: value for key, value in (values or {}).items() if isinstance(value, str)}


def _pairs_of(rule: Rule, origin: str) -> Iterator[Pair]:
    labels, notes = _texts(rule.labels), _texts(rule.annotations)
    metrics = dict.fromkeys(_METRIC.findall(_NOT_METRICS.sub(" ", rule.expr)))
    parts = [spaced(rule.alert), *(notes.get(key, "") for key in _TEXT_KEYS)]
    parts += [" ".join(labels.get(key, "") for key in _SERVICE_KEYS), " ".join(metrics)]
    words = (" ".join(_TEMPLATE.sub("", part).split())[:MAX_TEXT].rstrip(".") for part in parts)
    query = ". ".join(filter(None, words))
    for link in dict.fromkeys(
        value.strip() for key, value in {**labels, **notes}.items() if re.search(_LINK_KEYS, key)
    ):
        # A link may be made from the rule's own labels.
        filled = re.sub(r"\{\{-? *(?:\$labels|\.Labels)\.(\w+) *-?\}\}", lambda at: labels.get(at[1], at[0]), link)
        yield Pair(query=query, link=filled, rule=rule.alert, origin=origin)
