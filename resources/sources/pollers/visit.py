from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from resources.config.clock import Window
from resources.sources.reading import ReadOptions


@dataclass
class Visit:
    """One poll of one source."""

    window: Window
    # Whether the window is in the open hour or the one before.
    recent: bool
    # Where the tenant's history begins.
    earliest: datetime
    folder: Path
    options: ReadOptions
    # Kept until the next poll. Change it only after yielding the rows that the change stands for.
    memory: dict[str, Any] = field(default_factory=dict)
    # Why the rows are incomplete.
    gaps: list[str] = field(default_factory=list)
    # The tables that it turned out to feed.
    tables: set[str] = field(default_factory=set)

    def save(self, reply: bytes, name: str = "reply.json") -> Path:
        """The file holds only until the next reply is saved."""
        (self.folder / name).write_bytes(reply)
        return self.folder / name
