"""The real Prebid Servers, and Java's real storage client, with adstate as their cache."""

import json
import subprocess
import zipfile
from pathlib import Path

import pytest
from cache_setup import CALLERS, PBS, get, ids_of, put, text, xml
from fleet import peer_path, start_go_cache
from prebid_servers import java_server, server_java, start_go_server, start_java_cache
from redis_servers import Redis
from vast import vast

pytestmark = pytest.mark.slow

API_KEY = PBS["x-pbc-api-key"]
BANNER = "<b>é & ad</b>"
TRACKED = vast(2_000)
AUCTIONS = 20
STORAGE_ROUNDS = 1000
VIDEO_SIZES = [
    2_000,
    4_000,
    8_000,
    13_000,
    53_000,
    176_000,
]  # With the banner, 13 puts: past Go's own limits.


def bid_on_each_slot(request):
    auction = request.json()
    bids = [
        {"id": f"bid-{imp['id']}", "impid": imp["id"], "price": 1.5, "crid": "c1", "w": 300, "h": 250}
        | {"adm": vast(int(imp["id"])) if "video" in imp else BANNER}
        | {"ext": {"appnexus": {"bid_ad_type": int("video" in imp)}}}
        for imp in auction["imp"]
    ]
    body = {"id": auction["id"], "cur": "USD", "seatbid": [{"bid": bids}]}
    return 200, {"Content-Type": "application/json"}, json.dumps(body)


@pytest.fixture
def mocks(start_mock):
    """The bidder's URL, and one that leads nowhere."""
    return start_mock(bid_on_each_slot).url, start_mock(lambda _: (502, {}, "")).url


def check_auctions(server, node):
    slot = {"ext": {"prebid": {"bidder": {"appnexus": {"placement_id": 1}}}}}
    slots = [
        slot | {"id": str(size), "video": {"mimes": ["video/mp4"], "w": 300, "h": 250}}
        for size in VIDEO_SIZES
    ]
    slots.append(slot | {"id": "banner", "banner": {"format": [{"w": 300, "h": 250}]}})
    auction = {"id": "a", "tmax": 5000, "imp": slots, "site": {"page": "https://news.example/"}}
    auction["ext"] = {"prebid": {"targeting": {}, "cache": {"bids": {}, "vastxml": {}}}}
    for _ in range(AUCTIONS):
        reply = server.post("/openrtb2/auction", json=auction)
        assert reply.status == 200 and "seatbid" in reply.json(), reply.text[:2000]
        (seat,) = reply.json()["seatbid"]
        assert len(seat["bid"]) == len(slots)
        for bid in seat["bid"]:
            targeting = bid["ext"]["prebid"]["targeting"]
            markup = BANNER if bid["impid"] == "banner" else vast(int(bid["impid"]))
            cached = get(node.public, targeting["hb_cache_id"]).json()
            assert (cached["id"], cached["adm"]) == (bid["id"], markup)
            assert targeting["hb_cache_host"] == f"127.0.0.1:{node.public.port}"
            if bid["impid"] != "banner":
                played = get(node.public, targeting["hb_uuid"])
                assert (played.headers["Content-Type"], played.text) == ("application/xml", markup)
    assert node.metric("adstate_cache_writes_total", outcome="stored") == AUCTIONS * (2 * len(slots) - 1)


def track(server, bidder, value=TRACKED, **members):
    puts = [xml(value, bidid="b1", bidder=bidder, timestamp=1, ttlseconds=300, **members)]
    return server.post("/vtrack?a=news", json={"puts": puts})


def check_vtrack_keeps_an_ad(server, node):
    key = "12.00_30s_pod"
    assert ids_of(track(server, "appnexus", "<VAST>first</VAST>", key=key)) == [key]
    assert ids_of(track(server, "appnexus", "<VAST>a browser's forgery</VAST>", key=key)) == [""]
    assert get(node.public, key).text == "<VAST>first</VAST>"


@pytest.fixture
def go_server_for(start_program, tmp_path, mocks):
    def start(cache):
        where = {"scheme": "http", "host": f"127.0.0.1:{cache.port}"}
        settings = {
            "cache": where | {"query": "uuid=%PBS_CACHE_UUID%"},
            "external_cache": where | {"path": "/cache"},
        }
        return start_go_server(
            start_program, tmp_path, *mocks, vtrack={"allow_unknown_bidder": False}, **settings
        )

    return start


def test_prebid_server_go(start_node, go_server_for):
    node = start_node({"request_limits": {"allow_setting_keys": True}})
    server = go_server_for(node.public)
    check_auctions(server, node)
    (uuid,) = ids_of(track(server, "gets-no-tracker"))
    assert get(node.public, uuid).text == TRACKED
    check_vtrack_keeps_an_ad(server, node)


@pytest.mark.parametrize("cache", ["adstate", "go"])
def test_gos_vtrack_sends_broken_json_once_it_adds_a_tracker(
    start_node, start_program, tmp_path, go_server_for, cache
):
    server = go_server_for(
        start_node().public if cache == "adstate" else start_go_cache(start_program, tmp_path, {})
    )
    reply = track(server, "appnexus")
    assert reply.status == 500 and "returned 400" in reply.text, "it is fixed: update the docs"


def test_prebid_server_java_with_secured_writes(start_node, mocks):
    config = {"dialect": "java", "routes": {"allow_public_write": False}, "callers": CALLERS}
    node = start_node(config | {"applications": {"adstorage": {"callers": ["pbs"]}}})
    cache = {"scheme": "http", "host": f"127.0.0.1:{node.public.port}", "path": "/cache", "query": "uuid="}
    with java_server(*mocks, {"cache": cache | {"api-key-secured": True}, "pbc.api.key": API_KEY}) as server:
        check_auctions(server, node)
        check_vtrack_keeps_an_ad(server, node)
        (uuid,) = ids_of(track(server, "appnexus"))
        assert "/event?t=imp&b=b1&a=news" in get(node.public, uuid).text
        assert server.get(f"/vtrack?uuid={uuid}").body == get(node.public, uuid).body
        assert server.get("/vtrack?uuid=absent").status == 404
        put(node.public, text(key="private"), headers=PBS)
        for query in ("private", "private&application=adstorage", "private%26application%3Dadstorage"):
            assert server.get(f"/vtrack?uuid={query}", headers={"Accept": "*/*"}).status == 404
    assert node.metric("adstate_cache_writes_total", caller="anonymous") == 0


def run_storage_client(folder, cache):
    with zipfile.ZipFile(peer_path("PREBID_SERVER_JAVA")) as jar:
        jar.extractall(folder, [name for name in jar.namelist() if name.startswith("BOOT-INF/")])
    command = [server_java(), "-XX:TieredStopAtLevel=1", "-Dstdout.encoding=UTF-8"]
    command += [
        "-cp",
        "BOOT-INF/classes:BOOT-INF/lib/*",
        Path(__file__).parent / "java/StorageClientRun.java",
    ]
    command += [cache.url + "/storage", API_KEY, str(STORAGE_ROUNDS)]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=240)
    assert result.returncode == 0, result.stderr
    printed = dict(line.split("=", 1) for line in result.stdout.splitlines() if "=" in line)
    assert "404" in printed["miss"] and printed["escaped"] == "audience"
    assert [printed[kind] for kind in ("JSON", "XML", "TEXT")] == ['{"a":"<é>"}'] * 3
    assert int(printed["headers"]) > 2 * STORAGE_ROUNDS, "the header no longer multiplies: update the docs"
    print(f"{printed['rounds']} rounds succeeded; the last call had {printed['headers']} API key headers")
    return int(printed["rounds"])


def test_javas_storage_client_with_its_multiplying_header(start_node, tmp_path):
    node = start_node(
        {"callers": CALLERS, "applications": {"prebid-Java": {"callers": ["pbs"], "timeout_ms": 20000}}}
    )
    assert run_storage_client(tmp_path, node.public) == STORAGE_ROUNDS


def test_that_header_soon_passes_the_limit_of_javas_own_cache(start_program, tmp_path):
    redis = {"host": "127.0.0.1", "timeout": 20000}
    redis["port"] = Redis(start_program, tmp_path).start().port
    settings = {"api.api-key": API_KEY, "spring.redis": redis, "storage.redis.prebid-Java": redis}
    java = start_java_cache(start_program, tmp_path, settings)
    assert run_storage_client(tmp_path, java) < STORAGE_ROUNDS / 2
