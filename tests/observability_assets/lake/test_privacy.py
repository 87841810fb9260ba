import re

import polars as pl
import pytest

from tests.telemetry import at, configured, land, land_texts, line, stored


def said(tenant, *messages, author="nick_one"):
    land(tenant, chat=[{"time": at(n), "author": author, "message": text} for n, text in enumerate(messages)])
    return stored(tenant, "chat")


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("use password=hunter22 now", "use password=[secret] now"),
        ('{"api_key": "abcdef123"}', '{"api_key": "[secret]"}'),
        ("postgres://app:s3cret@db/shop", "postgres://app:[secret]@db/shop"),
        ("Authorization: Bearer abcdefgh12345", "Authorization: Bearer [secret]"),
        ("key AKIA" + "A" * 16 + " and ghp_" + "x" * 36, "key [secret] and [secret]"),
        ("-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY----- ok", "[secret] ok"),
        ("the token is expired, and the password is wrong", "the token is expired, and the password is wrong"),
    ],
)
def test_secrets_are_scrubbed_from_chat_and_logs(tenant, text, kept):
    land(tenant, logs=[line(0, "web", text)])
    assert (said(tenant, text)["message"][0], stored(tenant, "logs")["message"][0]) == (kept, kept)


def test_one_person_is_one_pseudonym_as_author_and_in_text(tenant):
    rows = said(
        configured(tenant, 'people = ["Duty Manager"]'),
        "NICK_ONE: ask @nick_two, duty manager or ops@example.org about nick_one-db",
    )
    author, text = rows["author"][0], rows["message"][0]
    assert text.startswith(f"{author}: ask @person-")
    assert re.sub(r"person-[0-9a-f]{10}", "P", text) == "P: ask @P, P or P about nick_one-db"


def test_pseudonyms_are_stable_within_a_tenant_and_unrelated_between_tenants(lake):
    first, other = lake.tenant_to_fill("a"), lake.tenant_to_fill("b")
    said(first, "hello")
    assert said(first, "again")["author"].n_unique() == 1
    assert said(other, "hello")["author"][0] != stored(first, "chat")["author"][0]


def test_a_rejected_row_keeps_neither_name_nor_secret(tenant):
    text = f"time,author,message\nsoon,nick_one,token=abcdef123\n{at(0)},nick_two,a,ragged row\n{at(0)},nick_one,hi\n"
    assert land_texts(tenant, "chat", {"c.csv": text}).rejected == 2
    kept = str(pl.read_parquet(tenant.rejects_folder / "*.parquet").rows())
    assert not re.search("nick_|abcdef123", kept)
