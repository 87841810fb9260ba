"""Which tokens may come next while a model writes an id, if the id is to be one that it was shown."""

from collections import defaultdict
from collections.abc import Collection, Sequence


class Vocabulary:
    def __init__(self, texts: Sequence[str]) -> None:
        """`texts` has the text of each token, by its number."""
        self._by_initial = defaultdict[str, list[tuple[int, str]]](list)
        for token, text in enumerate(texts):
            self._by_initial[text[:1]].append((token, text))

    def continuing(self, written: str, field: str, ids: Collection[str]) -> list[int]:
        """Empty unless the JSON `written` so far stops inside a string of its last field, the list `field`."""
        cited = written.partition(f'"{field}":[')[2]
        if cited.count('"') % 2 == 0:
            return []
        begun = cited.rpartition('"')[2]
        # With its closing quote, or e1 would pass because e12 was shown.
        endings = {f'{each.removeprefix(begun)}"' for each in ids if each.startswith(begun)}
        candidates = ((ending, *each) for ending in endings for each in self._by_initial[ending[0]])
        return sorted({token for ending, token, text in candidates if ending.startswith(text[: len(ending)])})
