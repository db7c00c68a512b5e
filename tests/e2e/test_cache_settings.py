"""Deployments, ports, metrics, reloads, and configurations that are refused."""

import pytest
import yaml
from cache_setup import (
    ABSENT_ID,
    CALLERS,
    MEBIBYTE,
    PBS,
    VENDOR,
    check,
    get,
    granted_ttl,
    ids_of,
    load,
    post,
    put,
    save,
    text,
    with_modules,
    xml,
)
from harness import free_port, make_certificate
from vast import vast


def deployment(ad_store, module_store, **stores):
    return {
        "callers": CALLERS,
        "stores": {name: {"type": kind} for name, kind in stores.items()},
        "applications": {
            "adstorage": {"store": ad_store, "callers": ["pbs"]},
            "moduledata": {"store": module_store, "callers": ["pbs"]},
        },
    }


def exercise(ads, modules):
    """The same key holds an ad and a module's value, each within its own maximum TTL."""
    assert granted_ttl(ads, xml(vast(), key="k", ttlseconds=604800), headers=PBS) == 10800
    for value in ("old", "new"):
        week = text(value, key="k", application="moduledata", ttlseconds=604800)
        assert granted_ttl(modules, week, headers=PBS) == 604800
    assert get(ads.public, "k").text == vast()
    assert load(modules.public, "k").json()["value"] == "new"
    assert load(modules.public, "k", headers={}).status == 401


@pytest.mark.parametrize("kind", ["memory", "disk"])
def test_ads_and_module_data_in_one_store(start_node, kind):
    node = start_node(deployment("both", "both", both=kind))
    exercise(node, node)
    assert node.metric("adstate_store_operations_total", store="both", op="put") == 3
    save(node.public, "user", "private")
    for separator in ("", ":", "/", ".", "\0", "_"):
        for spelling in (f"moduledata{separator}user", f"../moduledata{separator}user"):
            assert get(node.public, spelling, PBS).status == 404


def test_a_second_server_for_modules_alone(start_node):
    ads = start_node({"request_limits": {"allow_setting_keys": True}})
    closed = {"routes": {"allow_public_write": False}, "admin_bind": "127.0.0.1"}
    modules = start_node({"callers": CALLERS, "applications": {"moduledata": {"callers": ["pbs"]}}} | closed)
    exercise(ads, modules)
    assert post(ads.public, text(application="moduledata"), headers=PBS).status == 400
    assert post(modules.public, xml()).status == 401


def test_one_server_with_separate_stores(start_node):
    node = start_node(deployment("ads", "durable", ads="memory", durable="disk"))
    exercise(node, node)
    puts = [
        node.metric("adstate_store_operations_total", store=name, op="put") for name in ("ads", "durable")
    ]
    assert puts == [1, 2]
    node.kill()
    assert load(node.start().public, "k").json()["value"] == "new"


def test_one_application_cannot_evict_another(start_node):
    config = deployment("both", "both")
    config["stores"] = {"both": {"type": "memory", "max_bytes": 32 * MEBIBYTE, "compression": "none"}}
    node = start_node(config)
    save(node.public, "k", "kept")
    first = put(node.public, xml())
    for _ in range(20):
        ids_of(post(node.public, *[xml("x" * 200_000)] * 10))
    assert get(node.public, first).status == 404
    assert load(node.public, "k").json()["value"] == "kept"


def test_a_publisher_keeps_the_path_of_a_hosted_cache_and_uses_tls(start_node, tmp_path):
    routes = {"cache_paths": ["/pbc/v1/cache"], "storage_paths": ["/pbc/v1/storage/"]}
    node = start_node(with_modules(routes=routes, tls=make_certificate(tmp_path / "tls")))
    assert node.public.url.startswith("https://") and node.admin.url.startswith("http://")
    key = put(node.public, xml(vast(53383)), path="/pbc/v1/cache")
    for path in ("/pbc/v1/cache", "/pbc/v1/cache/", "/cache", "/Cache"):
        assert node.public.get(f"{path}?uuid={key}").text == vast(53383)
    many = {"application": "moduledata", "keys": ["k"]}
    assert node.public.post("/pbc/v1/storage/read", json=many, headers=PBS).json() == {"entries": [None]}
    assert node.public.get(f"/pbc/v2/cache?uuid={key}").status == 404


def test_index_and_status_texts(start_node):
    node = start_node({"index_response": "100% here", "status_response": "ok"})
    assert [node.public.get(path).text for path in ("/", "/status")] == ["100% here", "ok"]


def test_gos_series_are_served_on_its_port_under_its_prefix(start_node):
    prometheus = {"enabled": True, "port": free_port(), "namespace": "pbc", "subsystem": "east"}
    limits = {"allow_setting_keys": True}
    node = start_node({"metrics": {"prometheus": prometheus}, "request_limits": limits})
    post(node.public, xml("12345", key="k", ttlseconds=60), xml(key="k"), {"type": "json", "value": 1})
    post(node.public, {})
    for key in ("k", ABSENT_ID, ""):
        get(node.public, key)
    lines = node.prometheus.get("/any/path").text.splitlines()
    for series in """
        puts_request{status="total"} 2
        puts_request{status="bad_request"} 1
        puts_request{status="error"} 0
        puts_request{status="custom_key"} 2
        puts_request_duration_count 1
        puts_backend{format="xml"} 2
        puts_backend{format="json"} 1
        puts_backend{format="error"} 1
        puts_backend{format="invalid_format"} 0
        puts_backend_duration_count 2
        puts_backend_request_size_bytes_sum 23
        puts_backend_request_ttl_bucket{le="60"} 1
        gets_request{status="total"} 3
        gets_request{status="bad_request"} 2
        gets_request_duration_count 1
        gets_backend{status="total"} 2
        gets_backend{status="error"} 1
        gets_backend_duration_count 1
        gets_backend_error{type="key_not_found"} 1
        gets_backend_error{type="missing_key"} 0
    """.strip().splitlines():
        assert "pbc_east_" + series.strip() in lines


def test_metrics_show_who_writes_what_and_whether_it_is_read(start_node):
    node = start_node(with_modules({"max_value_bytes": 1000}))
    keys = [put(node.public, xml("x" * 100), headers=PBS) for _ in range(5)]
    assert {post(node.public, xml("x" * 1001), headers=PBS).status for _ in range(5)} == {400}
    post(node.public, xml(), {})
    put(node.public, xml("x" * 7))
    save(node.public, "k", "abc", headers=VENDOR)
    post(node.public, text(application="moduledata"))
    for key in (*keys[:2], ABSENT_ID):
        get(node.public, key)

    def writes(application, caller, outcome):
        return node.metric(
            "adstate_cache_writes_total", application=application, caller=caller, outcome=outcome
        )

    assert [writes("adstorage", "pbs", outcome) for outcome in ("stored", "too_large")] == [5, 5]
    assert [writes("adstorage", "anonymous", why) for why in ("stored", "invalid", "batch_refused")] == [
        1,
        1,
        1,
    ]
    assert [writes("moduledata", "vendor", "stored"), writes("moduledata", "anonymous", "unauthorized")] == [
        1,
        1,
    ]
    assert node.metric("adstate_cache_writes_total") == 15
    written = [
        node.metric("adstate_cache_written_bytes_total", caller=who) for who in ("pbs", "anonymous", "vendor")
    ]
    assert written == [500, 7, 3]
    assert node.metric("adstate_cache_reads_total", application="adstorage", outcome="hit") == 2
    assert node.metric("adstate_cache_read_age_seconds_count", application="adstorage") == 2
    assert node.metric("adstate_cache_reads_total", application="moduledata") == 0


def test_a_reload_changes_callers_and_limits_on_open_connections(start_node):
    node = start_node(with_modules())
    save(node.public, "k", "kept")
    connection = node.public.connect()

    def status_with(headers):
        connection.request("GET", "/storage?k=k&a=moduledata", headers=headers)
        with connection.getresponse() as response:
            response.read()
            return response.status

    newer = {"x-pbc-api-key": "a-newer-key-0123456789"}
    assert [status_with(who) for who in (PBS, newer, VENDOR)] == [200, 401, 200]
    opened = connection.sock
    both = {"pbs": {"api_key": [*PBS.values(), *newer.values()]}}
    assert node.reload(
        with_modules(modules={"callers": ["pbs"], "max_value_bytes": 3}, callers=CALLERS | both)
    )
    assert [status_with(who) for who in (PBS, newer, VENDOR)] == [200, 200, 403]
    assert save(node.public, "k", "four").status == 400
    assert not node.reload(with_modules(callers={"pbs": {}}))
    assert status_with(newer) == 200
    assert connection.sock is opened
    connection.close()


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ("routes: {allow_public_write: false}", "set admin_bind"),
        ("callers: {pbs: {api_key: API_KEY}}", "anyone can guess"),
        ("callers: {pbs: {}}", "needs a proof"),
        ("callers: {anonymous: {api_key: k}}", "choose another"),
        ("callers: {a: {api_key: same}, b: {api_key: same}}", "is also the key of a"),
        ("callers: {a: {public_key: AAAA}}", "must be an Ed25519 public key"),
        ("applications: {app: {callers: [nobody]}}", "names nobody"),
        ("applications: {'@identity': {callers: []}}", "must be named with"),
        ("applications: {app: {max_ttl_seconds: 0}}", "max_ttl_seconds"),
        ("applications: {app: {max_ttl_seconds: 60, default_ttl_seconds: 61}}", "must not be above"),
        ("applications: {adstorage: {format: go}}", "only to a remote store"),
        ("request_limits: {max_size_bytes: -1}", "max_size_bytes"),
        ("routes: {cache_paths: [cache]}", "plain paths"),
        ("routes: {cache_paths: [/storage]}", "one path to both"),
        ("metrics: {prometheus: {enabled: true}}", "needs a port"),
        ("metrics: {prometheus: {namespace: a-b}}", "letters, digits and underscores"),
        ("peer_secrets: [s]", "needs peer_name"),
        ("peers: {east: {}}", "needs a url"),
        ("peers: {east: {url: 'http://127.0.0.1:1', replicate: true}}", "needs peer_secrets"),
        (
            "{peers: {east: {url: 'http://127.0.0.1:1'}}, applications: {app: {callers: []}}}",
            "belongs to one node",
        ),
    ],
)
def test_refused_configurations(tmp_path, config, complaint):
    result = check(tmp_path, yaml.safe_load(config))
    assert result.returncode == 1 and complaint in result.stderr, result.stderr


@pytest.mark.parametrize(("key", "blank"), [("api_key", []), ("public_key", ""), ("networks", "")])
def test_a_proof_that_was_left_blank_is_pointed_out(tmp_path, key, blank):
    caller = CALLERS["pbs"] | {"networks": ["10.2.0.0/16"]}
    assert check(tmp_path, {"callers": {"pbs": caller}}).stderr == ""
    assert (
        f"callers.pbs.{key} is empty" in check(tmp_path, {"callers": {"pbs": caller | {key: blank}}}).stderr
    )


def test_influxdb_is_named_with_what_to_use_instead(tmp_path):
    result = check(tmp_path, {"metrics": {"type": "influx", "influx": {"host": "h", "password": "hunter2"}}})
    assert result.returncode == 0 and "metrics.influx" in result.stderr and "Prometheus" in result.stderr
    assert "hunter2" not in result.stdout + result.stderr
