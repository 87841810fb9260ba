import pytest

from resources.config.retry_after import retry_after


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"Retry-After": "2", "retry-after-ms": "1500"}, 1.5),
        ({"Retry-After": "Wed, 01 May 2024 10:00:30 GMT", "Date": "Wed, 01 May 2024 10:00:00 GMT"}, 30),
        ({"Retry-After": "Wed May  1 10:00:30 2024"}, 0),
        *(({"Retry-After": text}, None) for text in ("", "soon", "-1", "nan", "Wed, 41 May 2024 10:00:30 GMT")),
    ],
)
def test_a_pause_is_read_in_each_of_its_forms(headers, seconds):
    assert retry_after(headers) == seconds
