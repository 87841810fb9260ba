"""Rules that tell from its spelling alone which host a name means."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

# A Wikimedia host is a word and four digits, of which the first is its data centre.
DATA_CENTRES = {"1": "eqiad", "2": "codfw", "3": "esams", "4": "ulsfo", "5": "eqsin", "6": "drmrs", "7": "magru"}
_WIKIMEDIA = re.compile(
    r"(?!(?:rfc|iso|cve|ubuntu|port|sha|rsa)\d)(?P<host>(?P<family>[a-z][a-z-]*[a-z])(?P<site>[1-7])\d{3}(?:-dev)?)"
    r"(?:\.[a-z]+\.wmnet|\.wikimedia\.org)?"
)
_DNS = re.compile(r"[a-z0-9-]+(?:\.[a-z0-9-]+)+")


@dataclass(frozen=True)
class HostName:
    name: str
    data_centre: str | None = None
    # The service that the name suggests, as "sessionstore" in "sessionstore2004".
    family: str | None = None


@dataclass(frozen=True)
class Naming:
    presets: Collection[str]
    host_patterns: Sequence[str] = ()

    def host(self, spelling: str) -> HostName | None:
        """By rules strict enough for free text."""
        bare = self.without_port(spelling)
        for pattern in self.host_patterns:
            if (match := re.fullmatch(pattern, bare)) and match[1]:
                return HostName(match[1].lower())
        if "wikimedia" in self.presets and (match := _WIKIMEDIA.fullmatch(bare.lower())):
            return HostName(match["host"], DATA_CENTRES[match["site"]], match["family"])
        return None

    def address(self, spelling: str) -> HostName | None:
        """For a field that names a component. In free text, any file name would look like one of these."""
        bare = self.without_port(spelling).lower().removesuffix(".")
        return HostName(bare) if "fqdn" in self.presets and _DNS.fullmatch(bare) else None

    def without_port(self, spelling: str) -> str:
        return re.sub(r":\d{1,5}$", "", spelling) if "fqdn" in self.presets else spelling
