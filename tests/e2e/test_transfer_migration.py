"""Readers who withdraw, or are erased, before an import brings their record."""

import pytest
from edge_setup import OPTED_OUT, ec_cookie
from transfer_setup import as_lines, ec_id, exported, import_text, upstream_record


@pytest.fixture
def migrating(start_edge):
    return start_edge({"mints_per_minute": 1, "ec": {"remint_unknown": False}})


def test_the_import_does_not_bring_them_back(migrating):
    withdrawn, erased, staying = map(ec_id, range(3))
    assert ec_cookie(migrating.navigate(withdrawn, headers=OPTED_OUT)) == ""
    assert migrating.admin(f"readers/{erased}", "DELETE").status == 200
    import_text(migrating.node, as_lines((ec, upstream_record()) for ec in (withdrawn, erased, staying)))
    consents = {ec: entry["consent"]["ok"] for ec, entry in exported(migrating.node).items()}
    assert consents == {withdrawn: False, erased: False, staying: True}


def test_past_the_mint_limit_no_tombstone_is_written_and_the_cookie_stays(migrating):
    headers = OPTED_OUT | {"X-Forwarded-For": "203.0.113.7"}
    cookies = [ec_cookie(migrating.navigate(ec_id(number), headers=headers)) for number in range(2)]
    assert cookies == ["", None]
    assert list(exported(migrating.node)) == [ec_id(0)]
