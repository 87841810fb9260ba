"""What each fuzzy threshold catches and what it costs, on Wikimedia's service names and commit subjects."""

import gzip
import json
import random

import yaml

from observability_assets.identity.linking import MIN_FUZZY, WORD, near_name
from tests.commands import DATA


def misspelt(name, draw):
    """One letter dropped or doubled."""
    position = draw.choice([n for n, letter in enumerate(name) if letter.isalpha()])
    return name[:position] + name[position] * draw.choice([0, 2]) + name[position + 1 :]


if __name__ == "__main__":
    names = list(yaml.safe_load((DATA / "wikimedia/service.yaml").read_text())["service::catalog"])
    with gzip.open(DATA / "wikimedia/commits.jsonl.gz", "rt") as file:
        words = {word.casefold() for line in file for word in WORD.findall(json.loads(line)["subject"])} - set(names)
    draw = random.Random(0)
    typos = [(misspelt(name, draw), name) for name in names if len(name) > MIN_FUZZY for _ in range(10)]
    print(
        "| threshold | simulated typos mended | names taken for another service | subject words linked |"
        "\n|---|---|---|---|"
    )
    for threshold in (80, 85, 90, 92, 95):
        mended = sum(near_name(typo, names, threshold) == name for typo, name in typos)
        confused = sum(bool(near_name(name, [other for other in names if other != name], threshold)) for name in names)
        linked = sum(bool(near_name(word, names, threshold)) for word in words)
        print(f"| {threshold} | {mended / len(typos):.0%} | {confused} of {len(names)} | {linked} of {len(words):,} |")
