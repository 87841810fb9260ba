import json

import pytest

from observability_assets.exam.keys import read_key
from resources.config.clock import iso
from resources.config.errors import InputError

QUERY = """task_index,instruction,scoring_points
task_1,"March 6, 2021, 23:30 to March 7, 2021, 00:00","The only predicted root cause reason is network latency
"
"""
INJECTION = {"inject_time": "2023-01-30 12:06:12", "inject_pod": "cart-7d9f8c6b5-x2x4k", "inject_type": "cpu_consumed"}


def key_from(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (case,) = read_key(folder)
    return iso(case.question.comparison.window.start), case.faults[0].component, case.faults[0].reason


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"day/day-fault_list.json": json.dumps({"12": [INJECTION]})}, ("2023-01-30T12:06:12Z", "cart", "cpu")),
        ({"RE1/front-end_loss/2/inject_time.txt": "1692569339\n"}, ("2023-08-20T22:08:59Z", "front-end", "network")),
        (
            {
                "Bank/query.csv": QUERY,
                "Bank/record.csv": "component,datetime,reason\nMG01,2021-03-06 23:36:00,network latency\n",
            },
            ("2021-03-06T15:30:00Z", "MG01", "network"),
        ),
    ],
    ids=["nezha", "rcaeval", "openrca"],
)
def test_a_sets_own_key_is_read_as_downloaded(tmp_path, files, expected):
    assert key_from(tmp_path, files) == expected


@pytest.mark.parametrize(
    "files",
    [{"a-fault_list.json": "[1]"}, {"a_cpu/1/inject_time.txt": "noon"}, {"case/1/inject_time.txt": "1692569339"}],
)
def test_a_damaged_key_names_its_file(tmp_path, files):
    with pytest.raises(InputError, match=next(iter(files))):
        key_from(tmp_path, files)
