"""What a `[[tenants.<name>.links]]` section may say: a template for addresses in the tenant's own tools."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal
from urllib.parse import quote, urlsplit

from pydantic import BeforeValidator, Field

from resources.config.source_settings import Section

LinkPlace = Literal["metrics", "spans", "logs", "kubernetes", "trace", "change", "commit"]
_EVERYWHERE = ("service", "component", "namespace", "from", "to", "from_ms", "to_ms", "from_us", "to_us")
PLACEHOLDERS: dict[LinkPlace, tuple[str, ...]] = {
    "metrics": (*_EVERYWHERE, "metric"),
    "spans": (*_EVERYWHERE, "operation"),
    "logs": _EVERYWHERE,
    "kubernetes": _EVERYWHERE,
    "trace": (*_EVERYWHERE, "trace_id"),
    "change": (*_EVERYWHERE, "commit"),
    "commit": (*_EVERYWHERE, "commit"),
}
# With a dollar, since Grafana's addresses have braces of their own.
_PLACEHOLDER = re.compile(r"\$\{([^{}]*)(\}?)")
# What a template's own text may have without being encoded.
_RESERVED = "%:/?#[]@!$&'()*+,;="


class LinkTemplate(Section):
    title: str = Field(pattern=r"\S", max_length=60)
    on: Annotated[list[LinkPlace], BeforeValidator(lambda on: [on] if isinstance(on, str) else on)] = Field(
        min_length=1
    )
    url: str
    # In which * stands for any text. With none, it is for all.
    services: list[str] = []

    def model_post_init(self, _: object) -> None:
        parts = urlsplit(self.url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("`url` must begin with http:// or https:// and a host")
        if re.search(r"[$@{}\\\s]", parts.netloc):
            raise ValueError("the host in `url` must be written out, with no placeholder, user or password")
        for name, closing in _PLACEHOLDER.findall(self.url):
            if not closing:
                raise ValueError("a ${ in `url` has no closing }")
            for place in (each for each in self.on if name not in PLACEHOLDERS[each]):
                known = ", ".join(PLACEHOLDERS[place])
                raise ValueError(f"there is no placeholder ${{{name}}} on {place!r}; use one of {known}")
        for name in re.findall(r"(?<!\$)\{(\w+)\}", self.url):
            raise ValueError(f"write a placeholder with a dollar, as ${{{name}}}")

    def filled(self, values: Mapping[str, str | None]) -> str | None:
        """None if it needs a value that is not known, or one that would break out of a quoted string in it."""
        needed = {name: values.get(name) or "" for name, _ in _PLACEHOLDER.findall(self.url)}
        has_strings = re.search(r'["`]|%22|%60', self.url)
        if not all(needed.values()) or (has_strings and re.search(r'["`\\\n]', "".join(needed.values()))):
            return None
        url = _PLACEHOLDER.sub(lambda found: quote(needed[found[1]], safe=""), self.url.strip())
        return quote(url, safe=_RESERVED)
