"""Answer keys: our CSV, and each public data set's own."""

from collections.abc import Callable
from pathlib import Path

from pydantic import ValidationError

from observability_assets.exam.case import Case, Fault
from observability_assets.exam.keys import nezha, openrca, petshop, rcaeval, table
from observability_assets.feedback.confirmed import confirmed
from resources.config.errors import InputError
from resources.lake.tenant import Tenant

# Each by the name of the file that marks its layout.
READERS = {
    "*fault_list.json": nezha.read,
    "target.json": petshop.read,
    "inject_time.txt": rcaeval.read,
    "query.csv": openrca.read,
}


def read_key(path: Path) -> list[Case]:
    """A CSV of cases, a data set's key file, or a folder that holds such files at any depth."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    for pattern, reader in READERS.items():
        files = sorted(path.rglob(pattern)) if path.is_dir() else [path] if path.match(pattern) else []
        if files:
            return [case for file in files for case in _read(reader, file)]
    if path.is_dir():
        raise InputError(
            f"{path} holds no answer key; it needs files named {', '.join(READERS)}, or give a CSV of cases"
        )
    return table.read(path)


def confirmed_cases(tenant: Tenant) -> list[Case]:
    """What people have confirmed is an answer key too."""
    if not (known := confirmed(tenant)):
        raise InputError(f"{tenant.name} has no confirmed incidents; give --cases")
    return [
        Case(
            name=each.incident or str(each.question.comparison.window),
            question=each.question,
            faults=[Fault(component=each.component, reason=each.reason)],
        )
        for each in known
    ]


def _read(reader: Callable[[Path], list[Case]], file: Path) -> list[Case]:
    try:
        return reader(file.absolute())
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"{file} is not a key of its kind: {'.'.join(map(str, first['loc']))} {first['msg']}"
        ) from None
