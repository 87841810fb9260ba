"""The releases whose homes must keep working. To add one, list it here, with its settings in a folder of its name."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Release:
    commit: str
    # Where it keeps `open_home` and `Settings`. The defaults are today's.
    home_module: str = "resources.lake.home"
    settings_module: str = "resources.config.settings"

    @property
    def folder(self):
        return Path(__file__).with_name(self.commit)


RELEASES = [Release("1634cdf", home_module="resources.home", settings_module="resources.settings")]
TODAY = Release("HEAD")
