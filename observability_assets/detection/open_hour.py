"""Which minutes of an open hour have been judged already, on the rows that they still have."""

from collections.abc import Sequence
from datetime import datetime
from itertools import takewhile

import polars as pl

from observability_assets.baselines.profiles import PROFILES
from observability_assets.datasets.inputs import Inputs
from observability_assets.datasets.versions import hashed
from observability_assets.detection.telemetry import Telemetry
from resources.config.clock import MINUTE, minute_number

_MARK = "minutes:"


def digests(inputs: Inputs, telemetry: Telemetry) -> list[str]:
    """To be stored with what the signals are made from: of the profiles, the hour before, and each minute."""
    first, found = minute_number(inputs.hour), [0] * 61
    for rows in filter(len, telemetry.rows.values()):
        hashes = pl.DataFrame({"at": (rows["minute"] - first + 1).clip(0), "hash": rows.hash_rows()})
        for position, digest in hashes.group_by("at").sum().rows():
            found[position] += digest
    profiles = hashed([path.name for path in inputs.files(PROFILES, [inputs.hour])])
    return [" ".join([_MARK + profiles, *(f"{each % 2**48:x}" for each in found)])]


def judged_until(inputs: Inputs, dataset: str, now: Sequence[str]) -> datetime:
    made = inputs.version(dataset, inputs.hour)
    if not (now and inputs.may_extend and made and made.inputs[-1].startswith(_MARK)):
        return inputs.hour
    pairs = zip(made.inputs[-1].split(), now[0].split(), strict=True)
    same = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    return inputs.hour + max(same - 2, 0) * MINUTE
