"""What the tests of Cassandra, Aerospike and Ignite share."""

import json
import os
import re
import subprocess

import pytest
from edge_setup import edge_config
from fleet import ads_on, check_each_reads_the_other, peer_path
from harness import BINARY, ROOT, Endpoint, Node, adstate, free_port

# A busy machine must not look like a failing store.
PATIENCE = {"connect_timeout_ms": 30000, "stall_timeout_ms": 30000}
PATIENT_ADS = {"applications": {"adstorage": {"timeout_ms": 20000}}}


def check_contract(store):
    """Runs the contract suite of tests/store_clusters on a block of `stores`."""
    program = BINARY.parent / "store_clusters_test"
    if not program.exists():
        pytest.skip(f"{program} has not been built")
    block = {key: value for key, value in store.items() if key != "type"}
    result = subprocess.run(
        [program, f"--gtest_filter=*/StoreContract.*/{store['type']}"],
        env=os.environ | {f"{store['type'].upper()}_BLOCK": json.dumps(block)},
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stdout[-8000:] + result.stderr[-2000:]
    assert int(re.search(r"PASSED  \] (\d+)", result.stdout)[1]) > 10, result.stdout


def why_identity_refuses(store, folder):
    unused = "http://127.0.0.1:1"
    node = Node(folder / "refused", edge_config(unused, unused, {"store": "fleet"}, stores={"fleet": store}))
    result = adstate("serve", "--config", node.config_file)
    assert result.returncode == 1
    return result.stderr


def check_with_java_cache(start_node, start_program, store, spring):
    """`spring` is Java Prebid Cache's settings for the same store."""
    java = Endpoint(free_port())
    settings = {f"spring.{store['type']}.{key}": value for key, value in spring.items()} | {
        "server.address": "127.0.0.1",
        "server.port": java.port,
        "cache.allow_external_UUID": "true",
        "cache.max_expiry": 3600,
        "cache.timeout_ms": 20000,
    }
    command = [
        peer_path("PEER_JAVA"),
        "-XX:TieredStopAtLevel=1",
        "--add-opens=java.base/java.nio=ALL-UNNAMED",
    ]
    command += [
        "-jar",
        peer_path("PREBID_CACHE_JAVA"),
        *(f"--{key}={value}" for key, value in settings.items()),
    ]
    start_program(command, java.port, 180)
    check_each_reads_the_other(start_node(ads_on(store, format="java") | {"dialect": "java"}).public, java)
