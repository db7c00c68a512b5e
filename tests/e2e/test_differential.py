"""The differential run, against the real servers that PREBID_CACHE_GO and PREBID_CACHE_JAVA name."""

import pytest
import yaml
from fleet import start_go_cache
from harness import Endpoint, accepts, adstate, free_port, wait_until
from prebid_servers import start_java_cache
from redis_servers import Redis

from tests.differential.compare import Server
from tests.differential.known import RULES, listed_names
from tests.differential.run import run

API_KEY = "a-key-that-is-long-enough"
CASES = 2000
GO_LIMITS = {"max_size_bytes": 10240, "max_num_values": 10, "max_ttl_seconds": 3600}


@pytest.mark.parametrize("dialect", RULES)
def test_the_page_lists_exactly_the_differences_that_the_run_accepts(dialect):
    assert listed_names(dialect) == {rule.name for rule in RULES[dialect]}


def test_an_unlisted_difference_fails_the_run(start_node):
    one, same, stricter = (start_node({"request_limits": {"max_num_values": most}}) for most in (10, 10, 2))

    def against(other):
        return run("go", *(Server(n.public.url, n.admin.url + "/metrics") for n in (one, other)), 60, seed=1)

    assert not against(same).unlisted
    assert ("none", "POST /cache", "status", ("200", "400")) in against(stricter).unlisted


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "allow_keys", "prefix"), [(1, True, "prebid"), (2, False, "")])
def test_against_go(start_node, start_program, tmp_path, seed, allow_keys, prefix):
    def config(metrics_port):
        prometheus = {
            "enabled": True,
            "port": metrics_port,
            "namespace": prefix,
            "subsystem": prefix and "cache",
        }
        limits = GO_LIMITS | {"allow_setting_keys": allow_keys}
        return {"request_limits": limits, "metrics": {"prometheus": prometheus}}

    go_metrics = Endpoint(free_port())
    go = start_go_cache(start_program, tmp_path, config(go_metrics.port))
    wait_until(lambda: accepts(go_metrics.port))
    node = start_node(config(0))
    outcome = run(
        "go", Server(go.url, go_metrics.url), Server(node.public.url, node.prometheus.url), CASES, seed
    )
    print(outcome)
    assert not outcome.unlisted, str(outcome)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "access"),
    [
        (1, {"cache.allow_external_UUID": True, "cors.enabled": True}),
        (2, {"cache.allow_external_UUID": True, "api.external-UUID-secured": True}),
        (3, {"api.cache-write-secured": True}),
    ],
)
def test_against_java_with_its_settings_imported(start_node, start_program, tmp_path, seed, access):
    redis = {"host": "127.0.0.1", "port": "${redis}", "timeout": 20000}
    settings = {"api.api-key": API_KEY, "spring.redis": redis, "storage.redis.modules": redis} | access
    settings |= {"cache": {"min_expiry": 300, "max_expiry": 3600, "timeout_ms": 20000}}
    theirs, ours = (Redis(start_program, tmp_path).start() for _ in range(2))
    java = start_java_cache(start_program, tmp_path, settings, f"--redis={theirs.port}")
    file = tmp_path / "application.yml"
    imported = adstate("import-config", file, "--set", "server.port=0", "--set", f"redis={ours.port}")
    node = start_node(yaml.safe_load(imported.stdout))
    wait_until(lambda: node.metric("adstate_store_up") == 2)

    outcome = run("java", Server(java.url), Server(node.public.url), CASES, seed, API_KEY)
    print(outcome)
    assert not outcome.unlisted, str(outcome)
    assert ("Callers choose keys" in outcome.listed) == ("cache.allow_external_UUID" not in access)
