"""What an agent can look up. A tool's fields are its arguments, and its docstring is what a model reads of it."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_snake

from observability_assets.investigation.evidence.view import Item, View
from resources.config.errors import InputError
from resources.llm.messages import Json

MAX_ROWS = 5
NAMES_OFFERED = 8
Name = Annotated[str, Field(description="A service, pod or node.")]
Words = Annotated[str, Field(description="Words to look for.", max_length=200)]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def tool_name(cls) -> str:
        return to_snake(cls.__name__)

    @classmethod
    def declaration(cls) -> Json:
        schema = cls.model_json_schema()
        fields = {name: {k: v for k, v in each.items() if k != "title"} for name, each in schema["properties"].items()}
        parameters = {"type": "object", "properties": fields, "required": schema.get("required", [])}
        return {"name": cls.tool_name(), "description": cls.__doc__, "parameters": parameters}


class Tool(Arguments):
    def rows(self, view: View) -> Sequence[Item]:
        raise NotImplementedError


class TopAnomalies(Tool):
    """The most severe anomalies in one source."""

    source: Literal["metrics", "traces", "logs", "kubernetes", "alerts"]

    def rows(self, view: View) -> Sequence[Item]:
        return sorted(view.of(self.source), key=lambda item: -item.evidence.severity)


class ComponentSignals(Tool):
    """A component's anomalies and alerts."""

    component: Name

    def rows(self, view: View) -> Sequence[Item]:
        return view.of("metrics", "traces", "logs", "kubernetes", "alerts", about=_owner(view, self.component))


class FirstAnomaly(Tool):
    """A component's earliest anomaly."""

    component: Name

    def rows(self, view: View) -> Sequence[Item]:
        signals = (item for item in ComponentSignals(component=self.component).rows(view) if item.is_signal)
        return sorted(signals, key=lambda item: item.evidence.onset)[:1]


class Neighbours(Tool):
    """What a component calls, is called by, runs on and hosts."""

    component: Name

    def rows(self, view: View) -> Sequence[Item]:
        return view.of("neighbours", about=_owner(view, self.component))


class Changes(Tool):
    """A component's recent deployments and other changes."""

    component: Name

    def rows(self, view: View) -> Sequence[Item]:
        return view.of("changes", about=_owner(view, self.component))


class Owners(Tool):
    """The team that owns a component."""

    component: Name

    def rows(self, view: View) -> Sequence[Item]:
        return view.of("owners", about=_owner(view, self.component))


class SearchChat(Tool):
    """Recent chat messages."""

    words: Words

    def rows(self, view: View) -> Sequence[Item]:
        return _matching(view.of("chat"), self.words)


class SearchCommits(Tool):
    """Recent commits."""

    words: Words

    def rows(self, view: View) -> Sequence[Item]:
        return _matching(view.of("code"), self.words)


def _owner(view: View, component: str) -> str:
    if component not in view.components:
        names = dict.fromkeys([*(each.name for each in view.suspects), *view.components.values()])
        raise InputError(f"there is no such component; try one of {list(names)[:NAMES_OFFERED]}")
    return view.components[component]


def _matching(items: Sequence[Item], words: str) -> list[Item]:
    wanted = set(re.findall(r"\w+", words.casefold()))
    texts = [" ".join([item.evidence.summary, *item.about]).casefold() for item in items]
    hits = [(sum(word in text for word in wanted), item) for item, text in zip(items, texts, strict=True)]
    return [item for count, item in sorted(hits, key=lambda hit: -hit[0]) if count]
