"""Real TTLs, from seconds to a week, on a server whose date libfaketime sets."""

import os
from datetime import datetime, timedelta

import pytest
from cache_setup import ABSENT_ID, MEBIBYTE, get, ids_of, load, post, put, save, with_modules, xml
from harness import wait_until

pytestmark = pytest.mark.slow  # AddressSanitizer aborts under libfaketime.

START = datetime(2030, 1, 1)
HOUR, WEEK = 3600, 604800


@pytest.fixture
def set_time(tmp_path):
    """set_time(seconds) stops the date that long after the start. Timeouts still run on the real clock."""

    def set_to(seconds):
        (tmp_path / "next").write_text(f"{START + timedelta(seconds=seconds)}\n")
        os.replace(tmp_path / "next", tmp_path / "date")

    set_to(0)
    return set_to


@pytest.fixture
def start_dated(start_node, set_time, tmp_path):
    def start(kind, **store):
        config = with_modules({"store": "one", "timeout_ms": 20_000}, {"store": "one", "timeout_ms": 20_000})
        env = {
            "LD_PRELOAD": "/usr/$LIB/faketime/libfaketimeMT.so.1",
            "FAKETIME_TIMESTAMP_FILE": str(tmp_path / "date"),
            "FAKETIME_NO_CACHE": "1",
            "DONT_FAKE_MONOTONIC": "1",
            "TZ": "UTC",
        }
        return start_node(config | {"stores": {"one": {"type": kind} | store}}, env=env)

    return start


def ad_reads(node, outcome):
    return node.metric("adstate_cache_reads_total", application="adstorage", outcome=outcome)


@pytest.mark.parametrize("kind", ["memory", "disk"])
@pytest.mark.parametrize(
    ("members", "lifetime"),
    [
        ({"ttlseconds": 60}, 60),
        ({"expiry": 30}, 30),
        ({}, HOUR),
        ({"ttlseconds": 7500}, 7500),
        ({"ttlseconds": WEEK}, 3 * HOUR),
    ],
)
def test_an_ad_is_served_until_its_ttl_ends_and_no_longer(start_dated, set_time, kind, members, lifetime):
    node = start_dated(kind)
    key = put(node.public, xml(**members))
    set_time(lifetime - 1)
    assert get(node.public, key).status == 200
    set_time(lifetime + 1)
    assert [get(node.public, each).status for each in (key, ABSENT_ID)] == [404, 404]
    assert [ad_reads(node, outcome) for outcome in ("hit", "expired", "unknown")] == [1, 1, 1]
    assert node.metric("adstate_cache_ttl_lowered_total") == (members.get("ttlseconds") == WEEK)


def test_module_data_lasts_a_week_across_a_restart(start_dated, set_time):
    node = start_dated("disk")
    assert save(node.public, "k", "kept", ttlseconds=WEEK).status == 204
    set_time(WEEK - 1)
    assert load(node.restart().public, "k").json()["value"] == "kept"
    set_time(WEEK + 1)
    assert load(node.public, "k").status == 404


def test_an_hour_of_brief_ads_is_freed_by_expiry_and_not_by_eviction(start_dated, set_time):
    budget = 32 * MEBIBYTE
    node = start_dated("memory", max_bytes=budget, compression="none")
    first = put(node.public, xml(ttlseconds=10))
    for minute in range(3, 64):
        set_time(60 * minute)
        ids_of(post(node.public, *[xml("x" * 50_000, ttlseconds=10)] * 20))
        assert 0 < node.metric("adstate_store_used_bytes") <= budget
        assert get(node.public, first).status == 404
    assert node.metric("adstate_memory_evictions_total") == 0
    set_time(2 * HOUR)
    wait_until(lambda: node.metric("adstate_memory_entries") == 0, what="expired ads to be freed")
