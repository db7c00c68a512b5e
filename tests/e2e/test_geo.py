"""A location database behind a running edge."""

import shutil

from edge_setup import ec_cookie
from harness import ROOT, wait_until

DATABASES = ROOT / "tests/fixtures/geo"


def from_address(address):
    return {"X-Forwarded-For": address}


def start_with_database(start_edge, tmp_path):
    path = shutil.copy(DATABASES / "city.mmdb", tmp_path / "places.mmdb")
    return start_edge(
        {"geo": {"database": str(path), "database_check_seconds": 1, "default_country": None}}
    ), path


def test_the_database_decides_the_jurisdiction_and_fills_the_bid_request(start_edge, tmp_path):
    edge, _ = start_with_database(start_edge, tmp_path)
    california = {"headers": from_address("203.0.113.7")}
    assert ec_cookie(edge.navigate(**california)) is None
    ec = edge.mint(cookies={"us_privacy": "1YNN"}, **california)
    geo = edge.bid_request(ec, **california).json()["device"]["geo"]
    assert (geo["region"], geo["city"], geo["lat"], geo["lon"]) == ("CA", "San José", 37.5, -121.75)

    assert (
        ec_cookie(edge.navigate(cookies={"us_privacy": "1YNN"}, headers=from_address("198.51.100.1"))) is None
    )
    assert edge.node.metric("adstate_geo_lookups_total", source="unknown") == 1
    assert edge.node.metric("adstate_identity_decisions_total", reason="unknown_location") == 1


def test_a_database_overwritten_in_place_is_reloaded_also_after_a_sighup(start_edge, tmp_path):
    edge, path = start_with_database(start_edge, tmp_path)
    moved = from_address("192.0.2.1")  # From Germany to Japan, where an ID needs no signal.
    assert edge.node.reload()

    path.write_bytes(b"")
    wait_until(lambda: edge.node.metric("adstate_geo_database_reloads_total", outcome="error"))
    assert ec_cookie(edge.navigate(headers=moved)) is None
    assert edge.node.metric("adstate_geo_lookups_total", source="database") == 1
    assert not edge.node.reload()

    path.write_bytes((DATABASES / "city-updated.mmdb").read_bytes())
    wait_until(lambda: ec_cookie(edge.navigate(headers=moved)), what="the new database")
