"""What senders are told when the store fails, or cannot do what they ask."""

import socket

import pytest
import yaml
from cache_setup import ABSENT_ID, PBS, check, get, load, post, put, save, text, with_modules, xml
from harness import wait_until


@pytest.fixture
def silent_port():
    """Takes connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


def on_memcached(port, ads=None, **config):
    remote = {"store": "fleet", "timeout_ms": 50}
    stores = {"fleet": {"type": "memcached", "hosts": [f"127.0.0.1:{port}"], "stall_timeout_ms": 60_000}}
    return with_modules(remote | (ads or {}), remote, stores=stores, **config)


@pytest.mark.parametrize(("dialect", "put_status"), [("go", 597), ("java", 500)])
def test_a_store_that_does_not_answer_in_time(start_node, silent_port, dialect, put_status):
    node = start_node(on_memcached(silent_port, dialect=dialect))
    reply = post(node.public, xml(), xml())
    assert reply.status == put_status and "timeout writing value to the backend." in reply.text
    assert get(node.public, ABSENT_ID).status == 500
    assert save(node.public, "k").status == load(node.public, "k").status == 504
    assert node.metric("adstate_cache_writes_total", outcome="error") == 3
    assert node.metric("adstate_cache_reads_total", outcome="error") == 2
    assert node.metric("puts_request", status="error") == 1


def test_a_store_that_is_down_is_no_miss_and_its_details_stay_in_the_log(start_node, closed_port):
    node = start_node(on_memcached(closed_port, {"timeout_ms": 20_000}, log={"level": "debug"}))
    many = {"application": "adstorage", "keys": ["USER-SECRET"]}
    replies = [
        post(node.public, xml()),
        get(node.public, ABSENT_ID),
        load(node.public, "USER-SECRET", "adstorage"),
        load(node.public, "USER-SECRET", "adstorage", method="DELETE"),
        node.public.post("/storage/read", json=many, headers=PBS),
    ]
    for reply in replies:
        assert reply.status == 503 and "The store is unavailable." in reply.text
        assert "127.0.0.1" not in reply.text and "x-adstate-miss" not in reply.headers
    assert node.public.get("/status").status == 204
    assert "store fleet failed to write for adstorage" in node.log and "USER-SECRET" not in node.log


def test_what_a_prebid_cache_format_cannot_express_is_refused_before_any_write(start_node, closed_port):
    config = on_memcached(closed_port, {"format": "go"})
    del config["applications"]["moduledata"]
    node = start_node(config)
    assert post(node.public, xml(), text()).status == 400
    assert save(node.public, "k", application="adstorage").status == 400
    assert load(node.public, "k", "adstorage", PBS | {"If-Match": "*"}, "DELETE").status == 501
    assert node.metric("adstate_store_operations_total") == 0


def test_duplicates_are_not_taken_for_an_outage(start_node):
    node = start_node(with_modules())
    assert [put(node.public, xml(key="k"), headers=PBS) for _ in range(30)] == ["k"] + [""] * 29
    assert get(node.public, "k").status == 200
    assert node.metric("adstate_cache_writes_total", outcome="duplicate") == 29


def test_liveness_holds_while_readiness_fails_in_a_drain(start_node):
    node = start_node({"server": {"drain_delay_ms": 60_000}})
    node.process.terminate()
    wait_until(lambda: node.public.get("/ready").status == 503)
    assert node.public.get("/status").status == 204
    node.kill()


def test_gos_backend_block_implies_its_format_and_its_hidden_ttl_cap(tmp_path):
    backend = {"type": "redis", "redis": {"host": "127.0.0.1", "port": 1, "expiration": 10}}
    result = check(tmp_path, {"backend": backend, "request_limits": {"max_ttl_seconds": 7200}})
    effective = yaml.safe_load(result.stdout)
    ads = effective["applications"]["adstorage"]
    assert (ads["format"], ads["max_ttl_seconds"], ads["default_ttl_seconds"]) == ("go", 600, 600)
    assert effective["admin_bind"] == "127.0.0.1"
