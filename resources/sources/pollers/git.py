"""A git repository on this machine."""

from collections.abc import Iterator

from resources.config.clock import iso
from resources.config.source_settings import Git
from resources.sources import git
from resources.sources.pollers.visit import Visit
from resources.sources.reading import Reading


def poll(source: Git, visit: Visit) -> Iterator[Reading]:
    head = git.run(source.path, ["rev-parse", "--verify", f"{source.ref}^{{commit}}"]).strip()
    selections = [[f"--since={iso(visit.window.start)}", f"--until={iso(visit.window.end)}", head]]
    # A commit may be merged long after it was made.
    if visit.recent and (seen := visit.memory.get("head", head)) != head:
        selections.append(["--ignore-missing", f"--since={iso(visit.earliest)}", head, f"^{seen}"])
    for selection in selections:
        yield git.commits(source.path, selection).labelled(str(source.path))
    if visit.recent:
        visit.memory["head"] = head
