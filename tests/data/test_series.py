"""`anomalies` on real cloud metrics, which were in view in development. Run with -s to see the figures."""

import pytest

from tests.commands import DATA, json_lines, needs_data

pytestmark = [needs_data, pytest.mark.long]


def test_the_labelled_windows_are_found_with_few_false_alarms():
    json_lines("ingest", "--tenant", "cloud", "--format", "metrics", *sorted((DATA / "series").glob("*.csv.gz")))
    (result,) = json_lines("exam", "--tenant", "cloud", "--cases", DATA / "cases" / "series.csv")
    print(result)
    assert result["score"] >= 65
